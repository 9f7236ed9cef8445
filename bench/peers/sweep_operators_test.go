package peers

import "slices"

// joinCases join the events with a table u, which has a tenth of their rows.
func joinCases() []sweepCase {
	return beside(lookup, named(events, "SELECT %s", `
		dense        plan, sum(price) FROM t a JOIN u b ON a.qty = b.number GROUP BY plan
		scattered    plan, sum(price) FROM t a JOIN u b ON a.token = b.token GROUP BY plan
		string       plan, sum(price) FROM t a JOIN u b ON a.name = b.name GROUP BY plan
		two_keys     count(*), sum(weight) FROM t a JOIN u b ON a.qty = b.number AND a.kind <> b.plan
		left_rows    a.id, url, email FROM t a LEFT JOIN u b ON a.qty = b.number
		right        count(a.id), count(*) FROM t a RIGHT JOIN u b ON a.token = b.token
		full         count(a.id), count(email) FROM t a FULL JOIN u b ON a.token = b.token
		many         count(*), sum(weight) FROM t a JOIN u b ON a.qty = b.number // 20
		semi         sum(qty) FROM t a WHERE token IN (SELECT token FROM u b)
		anti         sum(qty) FROM t a WHERE NOT EXISTS (SELECT 1 FROM u b WHERE b.name = a.name)
		scalar       sum(qty) FROM t a WHERE qty > (SELECT avg(weight) FROM u b WHERE b.number = a.qty)
		as_of        sum(weight) FROM t a ASOF JOIN u b ON a.qty >= b.number
		range        count(*) FROM t a JOIN u b ON b.number < 50 AND a.qty BETWEEN b.number * 20000 AND b.number * 20000 + 9999
		union_all    max(name) FROM (SELECT name FROM t a UNION ALL SELECT name FROM u b)
		union        count(*) FROM (SELECT name FROM t a UNION SELECT name FROM u b)
		except       count(*) FROM (SELECT token FROM t a EXCEPT SELECT token FROM u b)
		intersect    count(*) FROM (SELECT name FROM t a INTERSECT SELECT name FROM u b)`))
}

func windowCases() []sweepCase {
	return slices.Concat(
		named(events, "SELECT max(w) FROM (SELECT %s AS w FROM t)", `
			row_number   row_number() OVER (PARTITION BY qty ORDER BY token)
			whole_rank   rank() OVER (ORDER BY qty)
			lag_string   lag(name) OVER (PARTITION BY day ORDER BY token)
			running_sum  sum(price) OVER (PARTITION BY kind ORDER BY token)
			share        price / sum(price) OVER (PARTITION BY day)
			moving_max   max(score) OVER (PARTITION BY kind ORDER BY token ROWS 50 PRECEDING)
			range_count  count(*) OVER (PARTITION BY kind ORDER BY seen RANGE INTERVAL 1 DAY PRECEDING)
			first_value  first_value(url) OVER (PARTITION BY day ORDER BY token)
			ntile        ntile(10) OVER (PARTITION BY kind ORDER BY token)`),
		named(events, "SELECT %s", `
			latest       * FROM t QUALIFY row_number() OVER (PARTITION BY qty ORDER BY token DESC) = 1
			distinct_on  DISTINCT ON (day) day, name FROM t ORDER BY day, token
			cube         kind, day, sum(price) FROM t GROUP BY CUBE (kind, day)`))
}

// holisticCases have the aggregates that keep values, and others that need more than a sum.
func holisticCases() []sweepCase {
	return slices.Concat(
		named(events, "SELECT kind, %s FROM t GROUP BY kind", `
			median           median(score)
			quantiles        quantile_disc(qty, [0.5, 0.9, 0.99])
			approx_distinct  approx_count_distinct(name) >= 0
			approx_quantile  approx_quantile(score, 0.9) >= 0
			list             len(list(qty))
			string_agg       md5(string_agg(name, ',' ORDER BY token))
			first            first(name ORDER BY token)
			max_n            max(qty, 5)
			count_if         count_if(score > 500)
			mode             mode(qty % 1000) >= 0
			corr             round(corr(score, qty), 4)`),
		named(events, "SELECT qty, %s FROM t GROUP BY qty", `
			many_medians  median(score)
			many_lists    list(name ORDER BY token)`))
}

func nestedCases() []sweepCase {
	return slices.Concat(
		named(typed, greatest, `
			len              len(t_list)
			subscript        t_list[2] + t_struct.a + t_map['x']
			slice            len(t_list[2:4])
			list_contains    list_contains(t_list, t_int8 % 6)
			list_sort        list_sort([t_int32, t_int16, t_int8])[2]
			list_distinct    len(list_distinct(t_list))
			array_to_string  array_to_string(t_list, ',')
			map_keys         map_keys(t_map)[1]
			to_json          to_json(t_struct)::varchar`),
		named(typed, "SELECT %s", `
			unnest  item, sum(t_int32) FROM (SELECT unnest(t_list) AS item, t_int32 FROM t) GROUP BY item
			group   t_struct, count(*) FROM t GROUP BY t_struct`),
		named(events, greatest, `
			string_split        string_split(url, '/')[4]
			regexp_extract_all  len(regexp_extract_all(url, '[a-z]+'))`))
}

func jsonCases() []sweepCase {
	return slices.Concat(
		named(eventsJSON, "SELECT %s", `
			group  kind, sum(qty), max(day) FROM t GROUP BY kind
			all    id, qty, score, day, kind, name, url FROM t`),
		named(documents, greatest, `
			one_path      body->>'$.user.name'
			three_paths   concat(body->>'kind', body->>'$.user.id', body->>'$.tags[0]')
			valid         json_valid(body)
			array_length  json_array_length(body, '$.tags')`))
}

// beside gives the cases a second table.
func beside(other table, cases []sweepCase) []sweepCase {
	for i := range cases {
		cases[i].other = &other
	}
	return cases
}
