package delta_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/deltatest"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/delta"
	"github.com/sluice/sluice/scan/parquet"
	"github.com/sluice/sluice/vector"
)

func TestFilesThatTheLogRulesOutAreNotOpened(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "id long, word string, day date", "day")
	table.Append([]any{1, "a", "2025-12-31"}, []any{2, nil, "2025-12-31"})
	check(t, os.Remove(filepath.Join(table.Folder, lastAction(table, 1, "add")["path"].(string))))
	table.Append([]any{5, "x", "2026-01-01"}, []any{7, "z", "2026-01-01"})
	for range 2 {
		for filter, answer := range map[string]string{
			"id > 2": "2", "word = 'x' OR id = 7": "2", "day >= '2026-01-01' AND id <> 5": "1", "month(day) = 1": "2",
			"day::text LIKE '%-01'": "2", "id = 3": "0",
		} {
			got, stats := ask(t, table.Folder, "SELECT count(*) FROM t WHERE "+filter)
			if got != answer || stats.Files != 2 || stats.FilesPruned == 0 {
				t.Errorf("%s: got %s and %+v, want %s", filter, got, stats, answer)
			}
		}
		table.Expire()
	}
	query := "SELECT * FROM '" + table.Folder + "' WHERE id > 2"
	if got := must(sluice.Explain(t.Context(), query)); !strings.Contains(got, "Parquet: 1 of 2 files") {
		t.Errorf("got %s", got)
	}
	if got, _ := ask(t, table.Folder, query, sluice.NoPruning()); !strings.Contains(got, "no such file") {
		t.Errorf("without pruning: got %s, want the missing file", got)
	}
}

func TestBoundsAreAsLooseAsTheirWriters(t *testing.T) {
	for _, c := range []struct{ kind, least, greatest, kept, ruledOut string }{
		{"timestamp", `"2026-01-01T00:00:00.000Z"`, `"2026-01-01T02:00:00.123+01:00"`, "= '2026-01-01 01:00:00.123999'", "> '2026-01-01 01:00:01'"},
		{"string", `"b"`, "\"c\ufffd\"", "= 'c😀'", "= 'd'"},
		{"string", `"b"`, `"cd"`, "= 'cde'", "= 'ce'"},
		{"decimal(38,20)", "0.1", "0.3", "= 0.30000000000000000001", "> 0.31"},
		{"decimal(18,0)", "1e17", "1.0e17", "= 99999999999999999", "< 5"},
		{"decimal(38,0)", "12345678901234567890123456789012345678", "null", "= 12345678901234567890123456789012345678", "< 5"},
		{"decimal(38,0)", "1", "9223372036854775807", "= 99999999999999999999", "< 1"},
		{"double", "1.5", `"NaN"`, "> 9", "< 1"},
		{"float", "1.1", "1.1", "= 1.1::float", "< 1"},
		{"long", `"many"`, "7", "= 1", "= 8"},
	} {
		table := deltatest.Create(t, t.TempDir(), "id long")
		declare(table, nil, field("v", c.kind, "col-1"))
		stats := fmt.Sprintf(`{"numRecords":2,"minValues":{"v":0,"col-1":%s},"maxValues":{"col-1":%s},"nullCount":{"col-1":0}}`, c.least, c.greatest)
		table.Commit(object{"add": object{"path": "absent", "size": 99, "stats": stats}})
		for filter, isKept := range map[string]bool{c.kept: true, c.ruledOut: false, "IS NULL": false} {
			got, _ := ask(t, table.Folder, "SELECT count(*) FROM t WHERE v "+filter)
			if strings.Contains(got, "absent: no such file") != isKept || !isKept && got != "0" {
				t.Errorf("%s within %s and %s, %s: got %s", c.kind, c.least, c.greatest, filter, got)
			}
		}
	}
}

func TestTheNullsOfAMapAreNotThoseOfAColumnOfTheSameName(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "key long")
	table.Append([]any{nil})
	declare(table, nil, field("key", "long"), field("m", object{"type": "map", "keyType": "string", "valueType": "long"}))
	restate(table, 1, object{"stats": `{"numRecords":1,"nullCount":{"key":0,"value":0}}`})
	want(t, table.Folder, "SELECT count(*) FROM t WHERE key IS NULL", "1")
}

// A load that is resumed may have other statistics than its first run had, or be told to use none.
func TestAPlaceHoldsWhicheverFilesAreRuledOut(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "id long")
	table.GroupRows = 2
	for _, first := range []int{0, 100, 10, 200, 20} {
		table.Append(ids(first, first+4)...)
	}
	table.DeleteByVector(idIs(200))
	filter := must(expr.Parse("id >= 100"))
	read := func(prunes bool, from []byte) (rows [][]int64, places [][]byte) {
		options := scan.Options{Formats: []scan.Format{parquet.Format}, Feeds: []scan.FeedKind{delta.Kind}}
		if prunes {
			options.Filter = filter
		}
		opened := must(scan.Open(t.Context(), table.Folder, options))
		defer opened.Close()
		request := scan.Request{Columns: []int{0}, Filter: must(expr.BindPredicate(filter, opened.Schema())), NoPruning: !prunes}
		s := must(private.Of(opened).Scan(opened, request, pushdown.Options{Places: true, From: from}))
		cursor := s.Open()
		defer cursor.Close()
		for part, ok, err := cursor.Claim(t.Context()); ok || err != nil; part, ok, err = cursor.Claim(t.Context()) {
			check(t, err)
			rows, places = append(rows, nil), append(places, s.Place(part))
			check(t, vector.DrainPart(t.Context(), cursor, func(b *vector.Batch) error {
				rows[part] = append(rows[part], vector.Values[int64](must(b.Columns[0].Clone()))...)
				return nil
			}))
		}
		return rows, places
	}
	for _, prunes := range []bool{true, false} {
		rows, places := read(prunes, nil)
		if got := fmt.Sprint(slices.Concat(rows...)); got != "[100 101 102 103 201 202 203]" {
			t.Fatalf("got %s", got)
		}
		for part, place := range places {
			if rest, _ := read(!prunes, place); !slices.Equal(slices.Concat(rest...), slices.Concat(rows[part:]...)) {
				t.Errorf("from %v: got %v, want %v", place, rest, rows[part:])
			}
		}
	}
}
