package peers

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

// A sink takes a whole result from either engine. It may write in the folder.
type sink interface {
	fromSluice(tb testing.TB, result *sluice.Result, folder string) (rows int64)
	fromDuckDB(d duck, query, folder string)
}

// vectors takes Arrow records from sluice. DuckDB makes its result, and hands none of it to Go.
type vectors struct{}

func (vectors) fromSluice(tb testing.TB, result *sluice.Result, _ string) (rows int64) {
	records, err := result.Records(tb.Context())
	must(tb, err)
	defer records.Release()
	for records.Next() {
		rows += records.Record().NumRows()
	}
	must(tb, records.Err())
	return rows
}

func (vectors) fromDuckDB(d duck, query, _ string) { d.exec(query) }

// An output is a file. Where DuckDB lacks the format, it only makes its result.
type output struct {
	format      bridge.Format
	copyOptions string
}

func (o output) fromSluice(tb testing.TB, result *sluice.Result, folder string) int64 {
	path := filepath.Join(folder, "output")
	defer os.Remove(path)
	return writeFile(tb, result, path, o.format)
}

func (o output) fromDuckDB(d duck, query, folder string) {
	if o.copyOptions == "" {
		d.exec(query)
		return
	}
	path := filepath.Join(folder, "output")
	defer os.Remove(path)
	d.copyTo(path, query, o.copyOptions)
}

// writeFile does not wait for the disk, as Result.WriteFile would and DuckDB does not.
func writeFile(tb testing.TB, result *sluice.Result, path string, format bridge.Format) int64 {
	file, err := os.Create(path)
	must(tb, err)
	defer file.Close()
	rows, err := result.Write(tb.Context(), file, format)
	must(tb, err)
	return rows
}

// goRows takes each row as a T. Its function lists the places that database/sql scans into.
type goRows[T any] func(row *T, columns int) []any

func (goRows[T]) fromSluice(tb testing.TB, result *sluice.Result, _ string) (rows int64) {
	for _, err := range sluice.Rows[T](tb.Context(), result) {
		must(tb, err)
		rows++
	}
	return rows
}

func (placesOf goRows[T]) fromDuckDB(d duck, query, _ string) {
	rows, err := d.QueryContext(d.t.Context(), query)
	must(d.t, err)
	defer rows.Close()
	placesOf.scan(d.t, rows)
	must(d.t, rows.Err())
}

func (placesOf goRows[T]) scan(tb testing.TB, rows *sql.Rows) {
	names, err := rows.Columns()
	must(tb, err)
	for places := placesOf(new(T), len(names)); rows.Next(); {
		must(tb, rows.Scan(places...))
	}
}

type event struct {
	ID         int64
	Score      float64
	Seen       time.Time
	Kind, Name string
}

var (
	eventRows = goRows[event](func(e *event, _ int) []any { return []any{&e.ID, &e.Score, &e.Seen, &e.Kind, &e.Name} })
	anyRows   = goRows[[]any](func(_ *[]any, columns int) (places []any) {
		for range columns {
			places = append(places, new(any))
		}
		return places
	})
)
