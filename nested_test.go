package sluice_test

import (
	"slices"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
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
