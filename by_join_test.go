package sluice

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/query/logical"
)

type storeSale struct {
	ID    int64   `parquet:"id"`
	Store *int64  `parquet:"store"`
	City  *string `parquet:"city"`
	Qty   *int64  `parquet:"qty"`
}

func storeSales(t *testing.T) Option {
	return fileOf(t, 30_000, func(i int) storeSale {
		sale := storeSale{ID: int64(i)}
		if i%7 > 0 {
			sale.Store = new(int64(i % 20))
		}
		if i%11 > 0 {
			sale.City = new(fmt.Sprint("the city of ", i%5))
		}
		if i%20 > 0 {
			sale.Qty = new(int64(i % 13))
		}
		return sale
	})
}

// A run with a file for rejects is in a mode, so it keeps its window or its counts.
func TestJoinsGiveTheRowsOfWindowsAndIntersections(t *testing.T) {
	file := storeSales(t)
	for _, query := range []string{
		"SELECT id, sum(qty) OVER w, avg(qty) OVER w, count(*) OVER w, min(city) OVER w FROM 't' WINDOW w AS (PARTITION BY store)",
		"SELECT id, count(qty) OVER (PARTITION BY city ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM 't'",
		"SELECT id, qty / sum(qty) OVER () FROM 't'",
		"SELECT id, qty FROM 't' QUALIFY qty = max(qty) OVER (PARTITION BY store) AND id < 100",
		"SELECT id, store, city FROM 't' INTERSECT SELECT id - id % 2, store, city FROM 't' WHERE id < 500",
		"(SELECT store, id FROM 't' LIMIT 100) INTERSECT SELECT store, id FROM 't'",
		"SELECT city FROM 't' INTERSECT SELECT * FROM (VALUES ('the city of 1'), (NULL), ('none'), (NULL))",
	} {
		query += " ORDER BY ALL"
		want, _, _, err := writeWithin(t.Context(), query, file, Rejects(1, filepath.Join(t.TempDir(), "bad")))
		if err != nil || strings.Count(want, "\n") < 3 {
			t.Fatalf("%s: got %v and the rows %q", query, err, want)
		}
		if got, _, _, err := writeWithin(t.Context(), query, file); err != nil || got != want {
			t.Errorf("%s: got %v and\n%.200s\nwant\n%.200s", query, err, got, want)
		}
		result, err := Query(t.Context(), query, file)
		if err != nil {
			t.Fatal(err)
		}
		_, joins := logical.Find[*logical.Join](result.query.Latest().Tree)
		inMode, err := result.query.Build(func(tree logical.Node) logical.Node { return tree })
		if err != nil {
			t.Fatal(err)
		}
		if _, joinsInMode := logical.Find[*logical.Join](inMode.Tree); !joins || joinsInMode {
			t.Errorf("%s: has a join: %t, and in a mode: %t", query, joins, joinsInMode)
		}
		result.Close()
	}
}
