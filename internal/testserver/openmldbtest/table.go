package openmldbtest

import (
	"cmp"
	"fmt"
	"slices"
)

// Table defines a table. Its JSON is that of the reference vectors.
type Table struct {
	Database, Name string
	ID             int `json:"tid"`
	Partitions     int `json:"partition_num"`
	Segments       int `json:"seg_cnt"` // 0 means 8
	Columns        []Column
	Added          int // how many of the last columns came later, one by one
	Indexes        []Index

	OnDisk, Snappy bool
	Base           int // the table whose long windows this one holds
}

// Column is a column of a table. Its type is a name in SQL, such as "bigint".
type Column struct {
	Name, Type string
	NotNull    bool `json:"not_null"`
	Default    *string
}

// Index is an index of a table.
type Index struct {
	Key       []string
	Time      string `json:"ts"`
	Deleted   bool
	Clustered bool
	// Remade was dropped and made again under another name, since the tablets started.
	Remade bool
	// From, if not 0, is the least time that has not expired.
	From int64
}

var columnTypes = map[string]struct{ code, width int }{
	"bool": {1, 1}, "smallint": {2, 2}, "int": {3, 4}, "bigint": {4, 8}, "float": {5, 4}, "double": {6, 8},
	"date": {7, 4}, "timestamp": {8, 8}, "varchar": {13, 0}, "string": {14, 0}, "array": {15, 0},
}

// A table is a definition with all that follows from it, and its rows.
type table struct {
	Table
	widths     []int   // of the columns that SQL knows, which are not the added ones
	keys       [][]int // each index's columns
	times      []int   // each index's ts column, or -1
	inner      [][]int // each inner index's indexes
	innerOf    []int
	stale      int // the inner index that a remade index has left, or -1
	partitions []*partition
}

func newTable(definition Table) *table {
	t := &table{Table: definition, stale: -1}
	t.Segments = cmp.Or(t.Segments, 8)
	for _, c := range t.Columns[:len(t.Columns)-t.Added] {
		t.widths = append(t.widths, columnTypes[c.Type].width)
	}
	find := func(name string) int {
		return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	}
	for number, index := range t.Indexes {
		var key []int
		for _, name := range index.Key {
			key = append(key, find(name))
		}
		inner := slices.IndexFunc(t.inner, func(indexes []int) bool { return slices.Equal(t.keys[indexes[0]], key) })
		if inner < 0 {
			inner, t.inner = len(t.inner), append(t.inner, nil)
		}
		t.keys, t.times = append(t.keys, key), append(t.times, find(index.Time))
		t.inner[inner], t.innerOf = append(t.inner[inner], number), append(t.innerOf, inner)
	}
	for number, index := range t.Indexes {
		if index.Remade { // a tablet gives it a new inner index, and notes that for the last index
			t.stale = t.innerOf[number]
			t.innerOf[len(t.innerOf)-1], t.inner = len(t.inner), append(t.inner, []int{number})
		}
	}
	for id := range t.Partitions {
		t.partitions = append(t.partitions, &partition{table: t, id: id, expires: true})
	}
	return t
}

func indexName(number int) string { return fmt.Sprint("INDEX_", number) }

// columnKeys writes the indexes as ColumnKey messages.
func (t *table) columnKeys(withDeleted bool) (keys []builder) {
	for number, index := range t.Indexes {
		key := fields().text(1, indexName(number))
		for _, name := range index.Key {
			key = key.text(2, name)
		}
		if index.Time != "" {
			key = key.text(3, index.Time)
		}
		if withDeleted || !index.Deleted {
			keys = append(keys, key.flag(4, index.Deleted).flag(6, index.Clustered))
		}
	}
	return keys
}

// info writes a TableInfo. Each partition also has a dead leader and a follower, which
// have no address that could be dialled.
func (t *table) info(leader func(partition int) string, withDeleted bool) builder {
	b := fields().text(1, t.Name).number(2, t.Segments).number(4, t.ID).text(13, t.Database).flag(7, t.Snappy).number(18, t.Base)
	if t.OnDisk {
		b = b.number(17, 2)
	}
	for _, p := range slices.Backward(t.partitions) {
		b = b.child(3, fields().number(1, p.id).
			child(2, fields().text(1, leader(p.id)).flag(2, true)).
			child(2, fields().text(1, "dead").flag(2, true).flag(3, false)).
			child(2, fields().text(1, "follower").flag(2, false).flag(3, true)))
	}
	for i, c := range t.Columns {
		column := fields().text(1, c.Name).number(2, columnTypes[c.Type].code).flag(3, c.NotNull)
		if c.Default != nil {
			column = column.text(5, *c.Default)
		}
		if added := i + 1 - (len(t.Columns) - t.Added); added > 0 {
			b = b.child(11, column).child(15, fields().number(1, 1+added).number(2, i+1))
		} else {
			b = b.child(9, column)
		}
	}
	for _, key := range t.columnKeys(withDeleted) {
		b = b.child(10, key)
	}
	return b
}

func (t *table) bulkLoadInfo() builder {
	if t.OnDisk {
		return answer(701, "disk table doesn't support bulk load")
	}
	b := answer(0, "ok")
	if t.Indexes[0].Clustered {
		return b
	}
	b = b.number(3, t.Segments)
	for _, inner := range t.innerOf {
		b = b.number(4, inner)
	}
	var segments builder
	for inner, indexes := range t.inner {
		definitions, segment := fields(), fields().number(1, len(indexes))
		for _, number := range indexes {
			definitions = definitions.child(1, fields().number(1, t.times[number]).flag(2, !t.Indexes[number].Deleted && inner != t.stale))
		}
		byColumn := func(a, b int) int { return cmp.Compare(uint32(t.times[a]), uint32(t.times[b])) }
		for _, number := range slices.SortedFunc(slices.Values(indexes), byColumn) {
			segment = segment.child(2, fields().number(1, int(uint32(t.times[number]))).number(2, slices.Index(indexes, number)))
		}
		b, segments = b.child(5, definitions), segments.child(6, slices.Repeat(fields().child(1, segment), t.Segments))
	}
	return append(b, segments...)
}
