package sluice_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
)

// A top-N drops rows inside the scan, after the filter and through the projection.
func TestTopNIsTheStartOfTheWholeOrder(t *testing.T) {
	rows := slices.Repeat(sales, 10_000)
	for i := range rows {
		rows[i].Qty, rows[i].Price = int32(i*7919%1000), int64(i)
	}
	path := filepath.Join(t.TempDir(), "sales.parquet")
	if err := parquet.WriteFile(path, rows, parquet.MaxRowsPerRowGroup(9000)); err != nil {
		t.Fatal(err)
	}
	first := func(n int, query string) (got []string) {
		result := must(sluice.Query(t.Context(), fmt.Sprintf(query, quote(path)), sluice.Threads(2)))
		defer result.Close()
		for row, err := range sluice.Rows[[]any](t.Context(), result) {
			got = append(got, fmt.Sprint(must(row, err)))
			if len(got) == n {
				break
			}
		}
		return got
	}
	for _, query := range []string{
		"SELECT * FROM %s ORDER BY qty DESC",
		"SELECT qty, mode FROM %s ORDER BY price DESC",
		"SELECT price, region FROM %s WHERE qty > 300 AND region <> 'east' ORDER BY mode NULLS FIRST, qty",
		"SELECT price FROM %s WHERE qty %% 3 = 0 ORDER BY region, -qty",
	} {
		if got, want := first(-1, query+" LIMIT 25"), first(25, query); len(want) != 25 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", query, got, want)
		}
	}
}
