package openmldb

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/kernel"
	standin "github.com/sluice/sluice/internal/testserver/openmldbtest"
	"github.com/sluice/sluice/vector"
)

func TestConversions(t *testing.T) {
	p, f := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	cents := &arrow.Decimal128Type{Precision: 12, Scale: 2}
	for _, c := range []struct {
		from        arrow.DataType
		value, to   string
		want, fault string
	}{
		{p.Int64, `-32768`, "smallint", "-32768", ""},
		{p.Int64, `32768`, "smallint", "", "32768 does not fit smallint"},
		{p.Uint32, `2147483648`, "int", "", "does not fit int"},
		{p.Uint64, `9223372036854775808`, "bigint", "", "does not fit bigint"},
		{p.Float64, `3`, "int", "3", ""},
		{p.Float64, `3.5`, "int", "", "does not fit int"},
		{p.Float64, `0.1`, "float", "0.1", ""},
		{p.Float64, `0.123456789`, "float", "", "does not fit float"},
		{p.Int64, `9007199254740993`, "double", "", "does not fit double"},
		{cents, `"12.00"`, "bigint", "12", ""},
		{cents, `"12.50"`, "bigint", "", "does not fit bigint"},
		{cents, `"12.50"`, "double", "12.5", ""},
		{cents, `"12.50"`, "string", "12.50", ""},
		{arrow.ListOf(p.Int32), `[1, 2]`, "varchar", "[1,2]", ""},
		{f.Boolean, `true`, "bool", "true", ""},
		{f.Date32, `"1900-01-01"`, "date", "1900-01-01", ""},
		{f.Date32, `"1899-12-31"`, "date", "", "years from 1900"},
		{f.Date32, `"1970-01-02"`, "timestamp", "86400000", ""},
		{f.Timestamp_s, `2`, "timestamp", "2000", ""},
		{f.Timestamp_s, `9223372036854776`, "timestamp", "", "does not fit timestamp"},
		{f.Timestamp_us, `2000`, "timestamp", "2", ""},
		{f.Timestamp_us, `2001`, "timestamp", "", "whole milliseconds"},
		{f.Timestamp_ns, `2000000`, "timestamp", "2", ""},
		{f.Timestamp_ns, `-1000000`, "timestamp", "", "from 1970"},
		{arrow.BinaryTypes.String, `"1"`, "int", "", "cannot be loaded into one of type int"},
		{p.Int32, `1`, "bool", "", "cannot be loaded"},
		{f.Timestamp_s, `0`, "date", "", "cannot be loaded"},
	} {
		t.Run(fmt.Sprint(c.from, " ", c.value, " to ", c.to), func(t *testing.T) {
			table := standin.Table{
				Partitions: 1, Columns: []standin.Column{{Name: "k", Type: "int"}, {Name: "v", Type: c.to}}, Indexes: []standin.Index{{Key: []string{"k"}}},
			}
			record := recordOf(t, []arrow.Field{{Name: "v", Type: c.from, Nullable: true}}, `[{"v": null}, {"v": `+c.value+`}]`)
			e, err := NewEncoder(describe(table), record.Schema(), Options{})
			if err == nil {
				if err = e.Add(batchOf(t, record)); err != nil {
					wantText(t, err, `row 2, column "v"`)
				}
			}
			if c.fault != "" {
				wantText(t, err, c.fault)
				return
			}
			must(t, err)
			cluster := standin.Start(t, standin.Options{}, table)
			deliver(t, e, cluster, defaultPartBytes)
			sameRows(t, cluster.Rows(0, 0), []string{"NULL|NULL", "NULL|" + c.want})
		})
	}
}

// TestRandomRows varies the layout, the limits and the forms of vectors. The stand-in
// checks the routing and the order.
func TestRandomRows(t *testing.T) {
	cluster := standin.Start(t, standin.Options{})
	words := []string{"", "a", "a|b", "Zoë", "\xff\x00", strings.Repeat("long", 70)}
	fields := []arrow.Field{{Name: "card", Type: arrow.BinaryTypes.String}, {Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "at", Type: arrow.PrimitiveTypes.Int64}}
	rapid.Check(t, func(r *rapid.T) {
		draw := func(least, most int) int { return rapid.IntRange(least, most).Draw(r, "") }
		table := cards()
		table.Partitions, table.Segments = draw(1, 9), draw(1, 9)
		table.Indexes = append(table.Indexes, standin.Index{Key: []string{"at"}, Deleted: true}, standin.Index{Key: []string{"n"}, Time: "at"})[:draw(1, 4)]
		cluster.Create(table)
		options := Options{PartBytes: draw(1100, 3000), Memory: int64(draw(0, 3) * draw(1, 20) * 2000), TempDir: t.TempDir()}
		e, err := NewEncoder(describe(table), arrow.NewSchema(fields, nil), options)
		must(t, err)
		var buffers [3]vector.Buffer
		entries := []*vector.Vector{buffers[0].Spans(fields[0].Type, len(words), []byte(strings.Join(words, ""))), buffers[1].Flat(fields[1].Type, len(words))}
		for i, at := 0, 0; i < len(words); i, at = i+1, at+len(words[i]) {
			entries[0].Starts[i], entries[0].Ends[i], vector.Values[int64](entries[1])[i] = uint32(at), uint32(at+len(words[i])), int64(i-2)
		}
		var dictionaries [2]vector.Dictionary
		var want []string
		for i := range draw(0, 4) {
			batch := &vector.Batch{Len: draw(0, 150)}
			for c := range dictionaries {
				if i == 0 || draw(0, 1) == 0 {
					dictionaries[c].Reset(entries[c], 1000)
				}
				buffer := new(vector.Buffer)
				v, valid := buffer.Coded(&dictionaries[c], batch.Len), buffer.Validity()
				clear(valid)
				for row := range v.Codes {
					code := draw(0, len(words))
					v.Codes[row] = uint32(code % len(words))
					if code < len(words) {
						valid.Set(row)
					}
				}
				if draw(0, 1) == 0 {
					v = new(vector.Buffer).Flatten(v)
				}
				batch.Columns = append(batch.Columns, v)
			}
			batch.Columns = append(batch.Columns, buffers[2].Flat(fields[2].Type, batch.Len))
			for row := range batch.Len {
				vector.Values[int64](batch.Columns[2])[row] = int64(draw(0, 3)) << 40
				line := fmt.Sprintf("%s|%v|%v", batch.Columns[0].Scalar(row), batch.Columns[1].Scalar(row), batch.Columns[2].Scalar(row))
				want = append(want, strings.NewReplacer("%!s(<nil>)", "NULL", "<nil>", "NULL").Replace(line))
			}
			must(t, e.Add(batch))
		}
		deliver(t, e, cluster, options.PartBytes)
		sameRows(t, cluster.Rows(table.ID, 0), want)
	})
}

func TestEntryThatNoRowHas(t *testing.T) {
	record := recordOf(t, []arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "at", Type: arrow.PrimitiveTypes.Int64}},
		`[{"n": 7, "at": 1}, {"n": 9000000000, "at": 2}]`)
	batch, dictionary := batchOf(t, record), new(vector.Dictionary)
	dictionary.Reset(batch.Columns[0], 100)
	batch.Columns[0] = new(vector.Buffer).Constant(dictionary, 2)
	e, err := NewEncoder(describe(cards()), record.Schema(), Options{})
	must(t, err)
	must(t, e.Add(batch))
	batch.Columns[0].Codes[1] = 1
	wantText(t, e.Add(batch), `row 2, column "n": 9000000000 does not fit int`)
	cluster := standin.Start(t, standin.Options{}, cards())
	deliver(t, e, cluster, defaultPartBytes)
	sameRows(t, cluster.Rows(5, 0), []string{"NULL|7|1", "NULL|7|2"})
}

func TestOneKeySpansPartsAndDisk(t *testing.T) {
	table := cards()
	table.Partitions, table.Columns = 2, append(table.Columns, standin.Column{Name: "one", Type: "bool"})
	table.Indexes = []standin.Index{{Key: []string{"one"}, Time: "at"}}
	record, _ := cardRows(30_000)
	options := Options{PartBytes: 20_000, Memory: 200_000, TempDir: t.TempDir()}
	e, err := NewEncoder(describe(table), record.Schema(), options)
	must(t, err)
	for from := int64(0); from < record.NumRows(); from += 5000 {
		must(t, e.Add(batchOf(t, record.NewSlice(from, from+5000))))
	}
	same(t, "spilled", e.hold.file.Size() > 1_000_000, true)
	cluster, indexParts := standin.Start(t, standin.Options{}, table), 0
	cluster.Inject(func(call standin.Call) (none standin.Fault) {
		if call.IsIndex {
			indexParts++
		}
		return none
	})
	deliver(t, e, cluster, options.PartBytes)
	same(t, "rows", len(cluster.Rows(table.ID, 0)), 30_000)
	same(t, "several index parts", indexParts > 5, true)

	options.TempDir = filepath.Join(options.TempDir, "missing")
	e, err = NewEncoder(describe(table), record.Schema(), options)
	must(t, err)
	wantText(t, e.Add(batchOf(t, record)), "temporary file", "missing")
	same(t, "Finish after a failure", e.Finish(t.Context(), nil), errEnded)
}

// Each batch is small, and all of its rows go to one partition.
func TestHoldTakesLittleBesideItsRoom(t *testing.T) {
	table := oneIndex()
	table.Partitions, table.Indexes[0].Key = 16, []string{"n"}
	record, _ := cardRows(100)
	e, err := NewEncoder(describe(table), record.Schema(), Options{Memory: 4 << 20, TempDir: t.TempDir()})
	must(t, err)
	batch := batchOf(t, record)
	const batches = 500
	for n := range int64(batches) {
		kernel.Fill(vector.Values[int64](batch.Columns[1]), n)
		must(t, e.Add(batch))
	}
	chunks, buffers := 0, 0
	for i, s := range e.packet.Body.([]share) {
		chunks, buffers = chunks+len(e.hold.partitions[i].chunks), buffers+cap(s.rows)
	}
	if chunks > batches/5 || buffers > 10_000 || e.hold.file.Size() == 0 {
		t.Errorf("got %d chunks, %d bytes of buffers and %d on disk, want up to %d chunks, up to 10,000 bytes and some on disk", chunks, buffers, e.hold.file.Size(), batches/5)
	}
	cluster := standin.Start(t, standin.Options{}, table)
	deliver(t, e, cluster, defaultPartBytes)
	same(t, "rows", len(cluster.Rows(table.ID, 0)), 100*batches)
}

func TestPartitionsLoadAtOnce(t *testing.T) {
	record, _ := cardRows(100)
	e, err := NewEncoder(describe(cards()), record.Schema(), Options{Workers: 4})
	must(t, err)
	must(t, e.Add(batchOf(t, record)))
	var all sync.WaitGroup
	all.Add(4)
	ctx, cancel := context.WithCancel(t.Context())
	same(t, "error", e.Finish(ctx, func(*Part) error {
		all.Done() // a fifth part would panic
		all.Wait()
		cancel()
		return nil
	}), context.Canceled)
}

func TestEncoderRefuses(t *testing.T) {
	record, _ := cardRows(5000)
	for fault, change := range map[string]func(*Table){
		"crashes the tablet":      func(t *Table) { t.Indexes[1].Key = []string{"card"} },
		"share the key":           func(t *Table) { t.InnerIndexes = []int{0, 0} },
		"not the inner indexes":   func(t *Table) { t.InnerIndexes = []int{0} },
		"0 partitions":            func(t *Table) { t.Partitions = 0 },
		"no index":                func(t *Table) { t.Indexes = nil },
		"type 15":                 func(t *Table) { t.Columns[0].Type = 15 },
		"that can be in a key":    func(t *Table) { t.Columns[1].Type = Double },
		"bigint or timestamp":     func(t *Table) { t.Indexes[0].Time = "n" },
		`has no column "n"`:       func(t *Table) { t.Columns[1].Name, t.Indexes = "N", t.Indexes[:1] },
		"NOT NULL and has no def": func(t *Table) { t.Columns = append(t.Columns, Column{Name: "x", Type: Int, NotNull: true}) },
		"cannot be used":          func(t *Table) { t.Columns = append(t.Columns, Column{Name: "x", Type: Int, Default: new("now")}) },
		"the time of an index":    func(t *Table) { t.Columns, t.Indexes[0].Time = append(t.Columns, Column{Name: "x", Type: BigInt}), "x" },
	} {
		table := describe(cards())
		change(&table)
		_, err := NewEncoder(table, record.Schema(), Options{})
		wantText(t, err, fault)
	}
	dropped := describe(cards())
	dropped.Indexes = append(dropped.Indexes, Index{Key: []string{"n"}, Deleted: true}, Index{Key: []string{"n"}, Deleted: true})
	e, err := NewEncoder(dropped, record.Schema(), Options{PartBytes: 300})
	must(t, err)
	defer e.Close()
	batch := batchOf(t, record)
	vector.Values[int64](batch.Columns[2])[4500] = -1
	if bad, ok := errors.AsType[*bridge.RowError](e.Add(batch)); !ok || bad.Row != 4501 {
		t.Errorf("got %v, want row 4501", bad)
	}
	same(t, "rows kept", e.hold.partitions[0].rows, 0)
	batch.Columns[1] = batch.Columns[0]
	wantText(t, e.Add(batch), `column "n" is of type utf8`)
	wantText(t, e.Add(batchOf(t, recordOf(t, record.Schema().Fields(), `[{"card": "`+strings.Repeat("x", 60)+`", "n": 1, "at": 1}]`))), "row 1: needs a request of")
}
