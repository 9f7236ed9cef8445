package query_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/parquet"
)

func TestTreesOfLoads(t *testing.T) {
	t.Chdir(writeTable(t))
	for _, c := range []struct {
		query      string
		maxBadRows int64
		want       string
	}{
		{"SELECT id FROM '.' WHERE text::int > 0", 0, `
project id; tolerant
  filter (CAST("text" AS INTEGER) > 0); tolerant
    scan .: id, text; where (CAST("text" AS INTEGER) > 0); tolerant`},
		{"SELECT count(*) FROM '.' GROUP BY step LIMIT 2", 0, `
top 2 by step
  project count_star(), step
    aggregate count_star() by step
      project step
        scan .: step`},
		{"SELECT id FROM '.' ORDER BY step", 5, `
release bad rows
  project id; tolerant
    sort by step
      hold bad rows
        project id, step; tolerant
          scan .: id, step; tolerant`},
		{"SELECT id FROM '.' LIMIT 3 OFFSET 1990", 0, `
project id
  limit 3
    scan .: id; after 1990 rows`},
	} {
		s := query.Settings{Table: scan.Options{Formats: []scan.Format{parquet.Format}}}
		statement := must(query.Parse(c.query, &s))
		q := must(query.Prepare(t.Context(), statement, s))
		must(q.StartLoad(nil, query.Load{Seeks: true, MaxBadRows: c.maxBadRows}))
		if got := logical.Format(q.Latest().Tree, nil); strings.TrimSpace(got) != strings.TrimSpace(c.want) {
			t.Errorf("%s: got\n%s\nwant%s", c.query, got, c.want)
		}
		must(0, q.Close())
	}
}
