WITH requests AS (
  SELECT date_trunc('hour', "@timestamp") AS hour,
         regexp_replace(split_part(req.path, '?', 1), '[0-9]+', ':id', 'g') AS route,
         status,
         try_cast(ms AS double) AS ms
  FROM read_json('access')
  WHERE req.path IS NOT NULL
)
SELECT hour, route, count(*) AS requests,
       count(*) FILTER (status >= 500) AS errors,
       quantile_disc(ms, 0.5) AS p50,
       quantile_disc(ms, 0.99) AS p99
FROM requests
GROUP BY hour, route
