SELECT day,
       coalesce(manager, 'unknown') AS manager,
       coalesce(carrier, 'unknown') AS carrier,
       count(*) AS orders,
       sum(qty * price) AS revenue
FROM read_csv('incoming', types = {price: 'decimal(12,2)'})
LEFT JOIN 'regions.csv' USING (region)
LEFT JOIN 'carriers.csv' USING (mode)
GROUP BY ALL
