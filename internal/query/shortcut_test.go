package query_test

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/parquet"
)

const fileRows, groupRows = 1000, 250

type row struct {
	ID    int64    `parquet:"id"`
	Step  int32    `parquet:"step"`
	Gappy *int64   `parquet:"gappy"` // NULL in every tenth row
	Text  string   `parquet:"text"`
	Ratio *float64 `parquet:"ratio"`
	Price int64    `parquet:"price,decimal(2:12)"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeTable writes two partitions of four groups each, whose columns mostly rise.
func writeTable(t *testing.T) string {
	folder := t.TempDir()
	for part := range 2 {
		rows := make([]row, fileRows)
		for i := range rows {
			id := int64(part*fileRows + i)
			rows[i] = row{id, int32(id / 600), &id, fmt.Sprintf("%x", 1500-id), new(float64(id)), id * 7 % 1900}
			if i%10 == 3 {
				rows[i].Gappy = nil
			} else if id == 300 {
				rows[i].Ratio = new(math.NaN())
			}
		}
		path := filepath.Join(folder, fmt.Sprint("part=", part), "rows.parquet")
		must(0, os.Mkdir(filepath.Dir(path), 0o777))
		must(0, pq.WriteFile(path, rows, pq.MaxRowsPerRowGroup(groupRows)))
	}
	return folder
}

// An exactFile vouches for the statistics that parquet-go writes, and counts its decoders.
type exactFile struct {
	scan.File
	opened *atomic.Int64
}

func (f exactFile) Exact(_, column int) (nulls int64, ok bool) {
	if f.Schema().Field(column).Name == "gappy" {
		nulls = groupRows / 10
	}
	return nulls, true
}

func (f exactFile) OpenColumn(group, column int, used scan.Column) (scan.Column, error) {
	f.opened.Add(1)
	return f.File.OpenColumn(group, column, used)
}

// run returns a query's result as CSV, and how many column chunks it decoded.
func run(t *testing.T, text string, options physical.Env) (string, int64) {
	var opened atomic.Int64
	format := parquet.Format
	format.Open = func(r io.ReaderAt, size int64, options scan.FileOptions) (scan.File, error) {
		file, err := parquet.Format.Open(r, size, options)
		return exactFile{file, &opened}, err
	}
	s := query.Settings{Env: options, Table: scan.Options{Formats: []scan.Format{format}}}
	statement := must(query.Parse(text, &s))
	q := must(query.Prepare(t.Context(), statement, s))
	defer q.Close()
	run := must(q.Start(nil))
	var out strings.Builder
	must(bridge.Write(t.Context(), &out, bridge.CSV, run.Result, run.Limits))
	return out.String(), opened.Load()
}

// With batches this small, the table is large enough for a top-N to take two passes. The first
// decodes its keys and its filter in all 8 groups, and the second every column of the groups with a row.
func TestTopNDecodesOtherColumnsOnlyForItsRows(t *testing.T) {
	from := "FROM '" + writeTable(t) + "'"
	for rest, chunks := range map[string]int64{
		"* FROM t ORDER BY ratio DESC LIMIT 1":                                   8 + 6,
		"id, price FROM t ORDER BY -ratio LIMIT 4 OFFSET 248":                    8 + 2*3,
		"text, part FROM t WHERE id % 7 = 0 ORDER BY step % 2, -gappy LIMIT 9":   8*3 + 2*3,
		"id FROM t ORDER BY part % 2 DESC LIMIT 3":                               1,
		"id FROM t WHERE id % 7 = 8 ORDER BY ratio LIMIT 3":                      8 * 2,
		"id, text FROM t WHERE id % 250 < 2 ORDER BY id % 250, step + 0 LIMIT 9": 8*2 + 8*3,
	} {
		text := "SELECT " + strings.Replace(rest, "FROM t", from, 1)
		want, _ := run(t, text, physical.Env{NoPruning: true})
		if got, opened := run(t, text, physical.Env{BatchRows: 10}); got != want || opened != chunks {
			t.Errorf("%s: decoded %d chunks, want %d; got\n%s\nwant\n%s", rest, opened, chunks, got, want)
		}
	}
}

func TestFootersStandInForRows(t *testing.T) {
	from := "FROM '" + writeTable(t) + "'"
	for rest, chunks := range map[string]int64{
		"min(id), max(id), count(*), min(text), max(text), max(price) FROM t": 0,
		"count(gappy), min(gappy), max(gappy) + 1 FROM t":                     0,
		"max(id), sum(step) FROM t":                                           8,
		"max(id), sum(id) FROM t":                                             8,
		"max(id) FROM t HAVING avg(id) > 900":                                 8,
		"max(id) FILTER (WHERE step = 1) FROM t":                              16,
		"max(price), count(*) FILTER (WHERE price > 9) FROM t":                8,
		"count(DISTINCT step) FROM t":                                         8,
		"max(ratio) FROM t":                                                   8,
		"max(id) FROM t GROUP BY step ORDER BY 1":                             16,
		"min(id), count(gappy) FROM t WHERE id > 600":                         2,
		"id FROM t ORDER BY id DESC LIMIT 250":                                1,
		"id FROM t ORDER BY id DESC LIMIT 2 OFFSET 249":                       2,
		"id FROM t ORDER BY step LIMIT 3":                                     6,
		"id FROM t ORDER BY step, id DESC LIMIT 1":                            6,
		"id FROM t ORDER BY part DESC, id LIMIT 3":                            4,
		"id FROM t WHERE id < 700 ORDER BY id DESC LIMIT 230":                 2,
		"id FROM t WHERE id % 100 = 0 ORDER BY id LIMIT 5":                    8,
		"text FROM t ORDER BY text DESC LIMIT 3":                              4,
		"text FROM t ORDER BY text LIMIT 3":                                   2,
		"gappy FROM t ORDER BY gappy LIMIT 240":                               8,
		"id FROM t ORDER BY gappy NULLS FIRST LIMIT 100":                      16,
		"ratio FROM t ORDER BY ratio DESC LIMIT 2":                            8,
		"DISTINCT step FROM t ORDER BY step LIMIT 3":                          8,
		"id FROM t OFFSET 1499":                                               3,
		"id FROM t OFFSET 1000":                                               4,
		"id FROM t OFFSET 2000":                                               0,
		"id FROM t LIMIT 5 OFFSET 9000":                                       0,
		"id FROM t WHERE id % 2 = 0 OFFSET 990":                               8,
	} {
		text := "SELECT " + strings.Replace(rest, "FROM t", from, 1)
		want, _ := run(t, text, physical.Env{NoPruning: true})
		if got, opened := run(t, text, physical.Env{BatchRows: 200}); got != want || opened != chunks {
			t.Errorf("%s: decoded %d chunks, want %d; got\n%.200s\nwant\n%.200s", rest, opened, chunks, got, want)
		}
	}
}
