package peers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
)

// sweep lists the cases. Those that time a decoder or a function end in an aggregate
// that no footer can answer.
func sweep() []area {
	const eachEncoding = `bool_plain int32_plain int32_dict int32_runs int32_delta int64_plain int64_dict int64_delta
		float_split double_plain double_dict double_split string_plain string_dict string_delta_length string_delta`
	const flatTypes = `bool int8 int16 int32 int64 uint64 float double decimal9 decimal18 decimal38 date time timestamp
		string binary uuid`
	return []area{
		{"encoding", forEach(encodings, "SELECT max(%s) FILTER (WHERE true) FROM t", eachEncoding)},
		{"codec", codecCases()},
		{"type", forEach(typed, "SELECT t_%s FROM t", flatTypes+" list struct map")},
		{"nulls", nullCases()},
		{"selectivity", selectivityCases()},
		{"groups", slices.Concat(
			forEach(keys, "SELECT %s, sum(amount), count(*) FROM t GROUP BY ALL", `uniform_1 uniform_100 uniform_10000
				uniform_tenth uniform_all dense_tenth skewed one_heavy sorted_runs sorted_quarter float_tenth decimal38_tenth
				string_100 string_tenth long_tenth long_all`),
			named(keys, "SELECT %s, sum(amount), count(*) FROM t GROUP BY ALL", `
				composite_small  string_100, uniform_100
				composite_mixed  string_100, sorted_runs, amount
				composite_wide   uniform_tenth, dense_tenth, uniform_1
				composite_long   long_tenth, string_tenth, uniform_100`),
			named(keys, "%s", `
				distinct  SELECT DISTINCT string_100, uniform_100 FROM t
				having    SELECT uniform_tenth FROM t GROUP BY ALL HAVING sum(amount) > 1000`))},
		{"collisions", slices.Concat(
			forEach(keys, "SELECT %s, count(*) FROM t GROUP BY ALL", "low_bits_zero top_bits_only multiples same_ends"),
			named(keys, "SELECT %s, count(*) FROM t GROUP BY ALL", `
				swapped_pairs  twin_a, twin_b
				equal_pairs    uniform_tenth, uniform_tenth // 1`))},
		{"aggregate", aggregateCases()},
		{"holistic", holisticCases()},
		{"join", joinCases()},
		{"window", windowCases()},
		{"nested", nestedCases()},
		{"json", jsonCases()},
		{"predicate", predicateCases()},
		{"number", numberCases()},
		{"string", stringCases()},
		{"time", timeCases()},
		{"cast", castCases()},
		{"sort", slices.Concat(
			forEach(typed, "SELECT t_%s FROM t ORDER BY 1", "int8 int32 int64 double decimal38 string uuid"),
			named(events, "SELECT %s", `
				long_strings  url FROM t ORDER BY url
				few_strings   kind FROM t ORDER BY kind
				three_keys    kind, day, qty FROM t ORDER BY kind, day DESC, qty
				in_order      id, name FROM t ORDER BY id
				reversed      id, name FROM t ORDER BY id DESC
				all_columns   * FROM t ORDER BY token
				groups        qty, count(*) FROM t GROUP BY qty ORDER BY 2 DESC, 1`),
			forEach(keys, "SELECT %s FROM t ORDER BY 1", "same_ends one_heavy"))},
		{"top", named(events, "SELECT * FROM t %s", `
			10           ORDER BY token LIMIT 10
			1000         ORDER BY score DESC LIMIT 1000
			100000       ORDER BY token LIMIT 100000
			string       ORDER BY url, id LIMIT 10
			two_keys     ORDER BY kind DESC, token LIMIT 10
			in_order     ORDER BY id LIMIT 10
			reversed     ORDER BY id DESC LIMIT 10
			filtered     WHERE qty < 100000 ORDER BY token LIMIT 10
			offset       ORDER BY token LIMIT 10 OFFSET 4000
			unordered    LIMIT 10
			far_offset   LIMIT 10 OFFSET 900000`)},
		{"footer", named(events, "SELECT %s", `
			count         count(*) FROM t
			count_column  count(name) FROM t
			min_max       min(qty), max(qty), min(seen), max(price) FROM t
			max_string    max(name) FROM t
			count_range   count(*) FROM t WHERE id >= 1000
			one_row       * FROM t WHERE id = 4321
			no_rows       * FROM t WHERE qty < 0`)},
		{"spill", within(128<<20, slices.Concat(
			named(events, "%s", `
				sort   SELECT * FROM t ORDER BY token
				group  SELECT url, count(*), max(name), sum(price) FROM t GROUP BY url`),
			named(keys, "%s", `distinct  SELECT count(DISTINCT long_all), count(DISTINCT uniform_all) FROM t`)))},
		{"columns", named(wide, "SELECT %s", `
			one  sum(c500) FROM t
			all  * FROM t
			top  * FROM t ORDER BY c1 LIMIT 10
			sum  `+repeated("sum(c%d)", 0, 1000, 2)+` FROM t`)},
		{"files", named(files, "SELECT %s", `
			group      region, sum(qty), avg(price) FROM t GROUP BY region
			count      count(*) FROM t
			partition  sum(qty) FROM t WHERE part = 7`)},
		{"csv", named(eventsCSV, "SELECT %s", `
			group  kind, sum(qty), max(day) FROM t GROUP BY kind
			all    * FROM t`)},
		{"output", outputCases()},
		{"rows", []sweepCase{
			{name: "struct", table: events, query: "SELECT id, score, seen, kind, name FROM t", sink: eventRows},
			{name: "any", table: events, query: "SELECT id, score, seen, kind, name FROM t", sink: anyRows},
			{name: "nested", table: typed, query: "SELECT t_list, t_struct FROM t", sink: anyRows},
		}},
	}
}

func codecCases() (cases []sweepCase) {
	for codec := range strings.FieldsSeq("uncompressed snappy lz4_raw zstd gzip brotli") {
		cases = append(cases, named(compressed(codec), "%s", codec+" SELECT sum(qty), sum(strlen(name)) FROM t")...)
	}
	return cases
}

func nullCases() (cases []sweepCase) {
	for _, percent := range []int{0, 5, 90} {
		cases = append(cases, named(withNulls(percent), "SELECT %s", fmt.Sprintf(`
			%[1]d_sum     sum(qty), avg(score) FROM t
			%[1]d_group   kind, sum(qty), max(name) FROM t GROUP BY kind
			%[1]d_filter  name, score FROM t WHERE qty < 500000000 OR kind IS NULL
			%[1]d_sort    qty FROM t ORDER BY qty`, percent))...)
	}
	return cases
}

func selectivityCases() (cases []sweepCase) {
	for _, percent := range []float64{0.01, 1, 10, 50, 100} {
		cases = append(cases, named(events, "SELECT %s", fmt.Sprintf(`
			%[1]g_sum   sum(price), avg(score) FROM t WHERE qty < %[2]d
			%[1]g_rows  seen, kind, name FROM t WHERE qty < %[2]d`, percent, int(percent*10_000)))...)
	}
	return cases
}

func outputCases() (cases []sweepCase) {
	for _, o := range []struct {
		name string
		output
	}{
		{"csv", output{bridge.CSV, asCSV}}, {"jsonl", output{bridge.JSONLines, "FORMAT json"}},
		{"parquet", output{parquet.Format, asParquet}},
		{"parquet_zstd", output{bridge.Compressed(parquet.Format, bridge.Zstd), asParquet + ", COMPRESSION zstd"}},
		{"csv_gzip", output{bridge.Compressed(bridge.CSV, bridge.Gzip), asCSV + ", COMPRESSION gzip"}},
		{"arrow", output{format: bridge.ArrowStream}}, {"table", output{format: bridge.Table}},
	} {
		cases = append(cases, sweepCase{name: o.name, table: events, query: "SELECT * FROM t", sink: o.output})
		if o.copyOptions != "" {
			cases = append(cases,
				sweepCase{name: o.name + "_nested", table: typed, query: "SELECT t_list, t_struct, t_map FROM t", sink: o.output},
				sweepCase{name: o.name + "_wide", table: wide, query: "SELECT * FROM t", sink: o.output})
		}
	}
	return cases
}

// named makes a case of each line: its name, and then what goes into the query.
func named(t table, query, lines string) (cases []sweepCase) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		name, part, _ := strings.Cut(strings.TrimSpace(line), " ")
		cases = append(cases, sweepCase{name: name, table: t, query: fmt.Sprintf(query, strings.TrimSpace(part))})
	}
	return cases
}

// forEach makes a case of each word, which is its name and goes into the query.
func forEach(t table, query, words string) (cases []sweepCase) {
	for word := range strings.FieldsSeq(words) {
		cases = append(cases, named(t, query, word+" "+word)...)
	}
	return cases
}

func within(memory int64, cases []sweepCase) []sweepCase {
	for i := range cases {
		cases[i].memory = memory
	}
	return cases
}

// repeated lists a format's text for a range of numbers.
func repeated(format string, from, to, step int) string {
	var items []string
	for i := from; i < to; i += step {
		items = append(items, fmt.Sprintf(format, i))
	}
	return strings.Join(items, ", ")
}
