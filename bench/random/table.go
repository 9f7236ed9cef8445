// Package random makes tables and queries for differential tests. A seed decides
// everything: the types, the values, how the file stores them, and the queries.
package random

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"
)

// Scope says what tables and queries may have.
type Scope int

const (
	// Everything includes what docs/sql.md promises beyond DuckDB, or against it.
	Everything Scope = iota
	// LikeDuckDB leaves that out, and the cases where DuckDB 2.0 is at fault.
	LikeDuckDB
)

type source struct {
	*rand.Rand
	likeDuckDB bool
}

func (s source) oneIn(n int) bool { return s.IntN(n) == 0 }

func pick[T any](s source, choices ...T) T { return choices[s.IntN(len(choices))] }

func shuffled[T any](s source, items []T) []T {
	items = slices.Clone(items)
	s.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// rowID is the column that no two rows share a value of.
const rowID = "id"

// Table is a Parquet file or a folder of them, and the source of queries over it.
type Table struct {
	source
	path    string
	rows    int
	columns []*column
}

type column struct {
	domain
	name    string
	samples []sample
	values  []parquet.Value
	nulls   float64 // their share of the rows
}

func draw(path string, seed uint64, scope Scope) *Table {
	s := source{rand.New(rand.NewPCG(seed, 0)), scope == LikeDuckDB}
	t := &Table{source: s, path: path}
	t.rows = pick(s, s.IntN(3), s.IntN(70), s.IntN(300), s.IntN(300), s.IntN(1500), s.IntN(1500), s.IntN(6000))
	if s.oneIn(40) {
		t.rows = 20_000 + s.IntN(60_000)
	}
	makers := slices.Concat(domains, []func(source) domain{
		source.integers, source.integers, source.decimals, source.texts, pick(s, domains...), pick(s, domains...),
	})
	for i, maker := range makers {
		t.columns = append(t.columns, t.newColumn(fmt.Sprintf("c%02d", i), maker(s)))
	}
	t.columns = append(t.columns, t.idColumn())
	return t
}

// NewTable writes the table of a seed to path.
func NewTable(path string, seed uint64, scope Scope) (*Table, error) {
	t := draw(path, seed, scope)
	return t, t.write(path, 0, t.rows)
}

// NewFolder writes the table of a seed as several files in a folder, and returns their
// paths in the order of their rows. Each has its own encodings, and some have no rows.
func NewFolder(folder string, seed uint64, scope Scope) (*Table, []string, error) {
	t := draw(folder, seed, scope)
	cuts := []int{0, t.rows}
	for range 1 + t.IntN(4) {
		cuts = append(cuts, t.IntN(t.rows+1))
	}
	if t.oneIn(4) {
		cuts = append(cuts, pick(t.source, cuts...))
	}
	slices.Sort(cuts)
	paths := make([]string, len(cuts)-1)
	for i := range paths {
		paths[i] = filepath.Join(folder, fmt.Sprintf("part-%d.parquet", i))
		if err := t.write(paths[i], cuts[i], cuts[i+1]); err != nil {
			return nil, nil, err
		}
	}
	return t, paths, nil
}

// Rows returns the number of rows.
func (t *Table) Rows() int { return t.rows }

func (t *Table) newColumn(name string, d domain) *column {
	c := &column{domain: d, name: name, nulls: pick(t.source, 0, 0, 0, 0, 0.01, 0.1, 0.1, 0.5, 0.95, t.Float64())}
	if t.oneIn(25) {
		c.nulls = 1
	}
	for range pick(t.source, 1, 2, 5, 5, 40, 300, 1+t.rows, 1+t.rows) {
		c.samples = append(c.samples, d.draw())
	}
	run := pick(t.source, 1, 1, 1, 4, 100)
	for len(c.values) < t.rows {
		value := pick(t.source, c.samples...).value
		if t.Float64() < c.nulls {
			value = parquet.NullValue()
		}
		for range min(1+t.IntN(run), t.rows-len(c.values)) {
			c.values = append(c.values, value)
		}
	}
	if t.oneIn(3) { // so that statistics can prune
		slices.SortStableFunc(c.values, parquet.CompareNullsLast(d.node.Type().Compare))
	}
	return c
}

func (t *Table) idColumn() *column {
	id := func(n int) sample { return sample{parquet.Int32Value(int32(n)), strconv.Itoa(n)} }
	c := &column{name: rowID, domain: domain{node: parquet.Int(32), family: numbers, integer: true, tame: true}}
	c.draw = func() sample { return id(t.IntN(t.rows + 1)) }
	c.samples = []sample{c.draw(), c.draw(), c.draw()}
	for n := range t.rows {
		c.values = append(c.values, id(n).value)
	}
	if t.oneIn(2) {
		c.values = shuffled(t.source, c.values)
	}
	return c
}

// WritePlain writes the same rows in Parquet's simplest form.
func (t *Table) WritePlain(path string) error {
	fields := make(parquet.Group)
	for _, c := range t.columns {
		fields[c.name] = parquet.Optional(parquet.Encoded(c.node, &parquet.Plain))
	}
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("table", fields))
	for i, c := range t.columns {
		if _, err := w.ColumnWriters()[i].WriteRowValues(leveled(c.values, i, true)); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o600)
}

var encodings = map[parquet.Kind][]encoding.Encoding{
	parquet.Boolean:           {&parquet.RLE},
	parquet.Int32:             {&parquet.DeltaBinaryPacked, &parquet.ByteStreamSplit},
	parquet.Int64:             {&parquet.DeltaBinaryPacked, &parquet.ByteStreamSplit},
	parquet.Float:             {&parquet.ByteStreamSplit},
	parquet.Double:            {&parquet.ByteStreamSplit},
	parquet.ByteArray:         {&parquet.DeltaLengthByteArray, &parquet.DeltaByteArray},
	parquet.FixedLenByteArray: {&parquet.DeltaByteArray, &parquet.ByteStreamSplit},
}

// stored chooses a column's encoding and codec. The slow codecs are rare.
func (t *Table) stored(c *column) parquet.Node {
	choices := append([]encoding.Encoding{&parquet.Plain}, encodings[c.node.Type().Kind()]...)
	chosen := pick(t.source, choices...)
	if c.family != booleans && t.oneIn(2) {
		chosen = &parquet.RLEDictionary
	}
	codec := pick[compress.Codec](t.source, &parquet.Uncompressed, &parquet.Snappy, &parquet.Snappy, &parquet.Lz4Raw)
	if t.oneIn(8) {
		codec = pick[compress.Codec](t.source, &parquet.Zstd, &parquet.Gzip, &parquet.Brotli)
	}
	node := parquet.Compressed(parquet.Encoded(c.node, chosen), codec)
	if c.nulls > 0 || t.oneIn(2) {
		return parquet.Optional(node)
	}
	return node
}

// write stores the rows from one up to another, which it leaves out.
func (t *Table) write(path string, from, to int) error {
	fields := make(parquet.Group)
	for _, c := range t.columns {
		fields[c.name] = t.stored(c)
	}
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("table", fields),
		parquet.DataPageVersion(1+t.IntN(2)),
		parquet.DataPageStatistics(t.oneIn(2)),
		parquet.DictionaryMaxBytes(pick[int64](t.source, 0, 0, 100, 2000))) // past it, pages are plain
	groupRows := 1 + (to-from)/pick(t.source, 1, 2, 3, 7)
	for start := from; start < to; {
		end := min(to, start+pick(t.source, groupRows, groupRows, 1+t.IntN(groupRows)))
		for i, c := range t.columns {
			values := leveled(c.values[start:end], i, fields[c.name].Optional())
			if err := t.writeChunk(w.ColumnWriters()[i], values); err != nil {
				return err
			}
		}
		if err := w.Flush(); err != nil {
			return err
		}
		start = end
	}
	if err := w.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o600)
}

// leveled prepares values for the column at an index.
func leveled(values []parquet.Value, index int, optional bool) []parquet.Value {
	for i, v := range values {
		level := 0
		if optional && !v.IsNull() {
			level = 1
		}
		values[i] = v.Level(0, level, index)
	}
	return values
}

// writeChunk cuts pages at random, so that those of different columns do not line up.
func (t *Table) writeChunk(w *parquet.ColumnWriter, values []parquet.Value) error {
	longest := 3 + len(values)/pick(t.source, 1, 1, 3, 10)*2
	for len(values) > 0 {
		n := min(len(values), 1+t.IntN(longest))
		if _, err := w.WriteRowValues(values[:n]); err != nil {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
		values = values[n:]
	}
	return nil
}
