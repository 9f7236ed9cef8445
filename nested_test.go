package sluice_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
)

func TestListsLongerThanABatchAreUnnested(t *testing.T) {
	const query = `
		WITH t AS (SELECT range AS id, repeat('x', 3000) AS wide, string_split(repeat('a,', 5000 * range::int), ',') AS l FROM range(3))
		SELECT id, count(*) AS items, sum(n) AS positions, count(other) AS others, min(length(wide)) AS wide
		FROM (SELECT id, wide, unnest(l) AS item, unnest(l[4000:]) AS other, 0 AS n FROM t
		      UNION ALL SELECT id + 3, wide, item, NULL, n FROM t, unnest(l) WITH ORDINALITY u(item, n))
		GROUP BY id ORDER BY id`
	want := []string{
		"id | items | positions | others | wide",
		"0 | 1 | 0 | 0 | 3000", "1 | 5001 | 0 | 1002 | 3000", "2 | 10001 | 0 | 6002 | 3000",
		"3 | 1 | 1 | 0 | 3000", "4 | 5001 | 12507501 | 0 | 3000", "5 | 10001 | 50015001 | 0 | 3000",
	}
	if got := must(linesOf(t.Context(), query)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStateAddsUpItemsAndNestedKeys(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT a AS k, count(*) FILTER (b = 'x') AS n, min(b) AS m FROM 'e', unnest(string_split(s, ' ')) u(a), unnest(string_split(s, ' ')) v(b) GROUP BY a": "x|2|x y|2|x z|0|y",
		"SELECT list_sort(string_split(s, ' ')) AS k, count(*) AS n, max([id])[1] AS m FROM 'e' GROUP BY k":                                                    `["x","y"]|2|2 ["y","z"]|1|3`,
	} {
		t.Chdir(t.TempDir())
		table, to := newLoadedTable(t), sluice.Destination{Mode: bridge.Upsert, Key: []string{"k"}}
		save(t, "e/1.csv", "id,s\n1,x y\n")
		must(table.load(query, to, sluice.State("state")))
		save(t, "e/2.csv", "id,s\n2,y x\n3,z y\n")
		table.want(query, to, want, sluice.State("state"))
	}
}

func TestAnItemThatFailsIsOneBadRow(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "e.csv", "id,j\n1,\"[\"\"1\"\",\"\"x\"\",\"\"2\"\"]\"\n2,[oops\n3,[3]\n")
	newLoadedTable(t).want("SELECT id, unnest(j->>'$[*]')::int AS n FROM 'e.csv'", sluice.Destination{MaxRejects: 2, Rejects: "rejects"}, "1|1 1|2 3|3")
}

func TestUnnestOfSomeFieldsGivesWhatThatOfAllDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "a.jsonl", `{"id": 1, "s": {"l": [{"a": 1, "b": "x", "c": [{"d": 1, "e": 2}]}, null, {"b": "y", "c": []}]}}
{"id": 2, "s": {"l": []}}
{"id": 3}
{"id": 4, "s": {"l": [{"a": 4, "c": [{"d": 3}, {"e": 4}]}]}}
`)
	must(0, os.Mkdir("p", 0o700))
	for name, query := range map[string]string{
		"p/1": "SELECT * FROM 'a.jsonl'",
		"p/2": "SELECT 5 AS id, {'l': [{'c': [{'d': 5, 'e': 6}], 'a': 5::tinyint}]} AS s",
		"p/3": "SELECT 6 AS id",
	} {
		result, file := must(sluice.Query(t.Context(), query)), must(os.Create(name))
		must(result.Write(t.Context(), file, parquet.Format))
		must(0, errors.Join(file.Close(), result.Close()))
	}
	for _, query := range []string{
		"SELECT id, i.a FROM $, unnest(@) u(i)",
		"SELECT id, i.b, n FROM $ LEFT JOIN unnest(@) WITH ORDINALITY u(i, n) ON true",
		"SELECT count(*) FROM $, unnest(@) u(i)",
		"SELECT i.a, j.e FROM $, unnest(@) u(i), unnest(i.c) v(j) WHERE id > 1",
		"SELECT i.a, k.b FROM $, unnest(@) u(i), unnest(@) v(k)",
		"SELECT i.a, sum(r.range) FROM (SELECT id, unnest(@) AS i FROM $) JOIN range(9) r ON r.range = i.a AND r.range >= id GROUP BY 1 ORDER BY 1",
	} {
		for _, table := range []string{"'a.jsonl'", "'p/1'", "'p'"} {
			lines := func(list string) []string {
				return must(linesOf(t.Context(), strings.NewReplacer("$", table, "@", list).Replace(query)))
			}
			if got, want := lines("s.l"), lines("s.l[1:]"); !slices.Equal(got, want) {
				t.Errorf("%s on %s: got %q, want %q", query, table, got, want)
			}
		}
	}
}

func TestASharedParseFailsTheSameRows(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "e.csv", "id,j\n1,[1]\n2,[oops\n3,[3]\n4,\n")
	const query = "SELECT id, j->>0 AS n FROM 'e.csv' WHERE "
	for _, guarded := range []string{"json_valid(j) AND j->>0 > '1'", "id > 2 AND j->>0 > '1'", "id = 3 OR id = 1 AND j->>0 = '2'"} {
		if got, err := linesOf(t.Context(), query+guarded); len(got) != 2 || got[1] != "3 | 3" {
			t.Errorf("%s: got %q, %v", guarded, got, err)
		}
	}
	_, err := linesOf(t.Context(), query+"j->>0 > '1'")
	wantFault(t, err, "no valid JSON")
	newLoadedTable(t).want(query+"j->>0 > '1' AND id > 0", sluice.Destination{MaxRejects: 1, Rejects: "rejects"}, "3|3")
}
