package openmldb

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
)

// Type is the type of a column. Its values are OpenMLDB's own.
type Type int

// The types that rows can hold.
const (
	Bool      Type = 1
	SmallInt  Type = 2
	Int       Type = 3
	BigInt    Type = 4
	Float     Type = 5
	Double    Type = 6
	Date      Type = 7
	Timestamp Type = 8
	Varchar   Type = 13
	String    Type = 14
)

// types has each type's name, and the Arrow type whose values are the bytes in a row.
var types = [...]struct {
	name   string
	stored arrow.DataType
}{
	Bool:      {"bool", arrow.PrimitiveTypes.Int8},
	SmallInt:  {"smallint", arrow.PrimitiveTypes.Int16},
	Int:       {"int", arrow.PrimitiveTypes.Int32},
	BigInt:    {"bigint", arrow.PrimitiveTypes.Int64},
	Float:     {"float", arrow.PrimitiveTypes.Float32},
	Double:    {"double", arrow.PrimitiveTypes.Float64},
	Date:      {"date", arrow.PrimitiveTypes.Int32},
	Timestamp: {"timestamp", arrow.PrimitiveTypes.Int64},
	Varchar:   {"varchar", arrow.BinaryTypes.Binary},
	String:    {"string", arrow.BinaryTypes.Binary},
}

func (t Type) isKnown() bool { return 0 <= t && int(t) < len(types) && types[t].stored != nil }

func (t Type) isString() bool { return t == Varchar || t == String }

func (t Type) String() string {
	if !t.isKnown() {
		return fmt.Sprintf("type %d", int(t))
	}
	return types[t].name
}

// Table describes a table, as its TableInfo and a tablet's GetBulkLoadInfo do.
type Table struct {
	ID         uint32 // the tid
	Partitions int
	Segments   int      // seg_cnt; 0 means 8
	Columns    []Column // of that version of the schema
	// SchemaVersion is an id of schema_versions; 0 means 1, which has column_desc and no
	// added column. OpenMLDB's SQL decodes every row as one of version 1, and so misreads others.
	SchemaVersion uint8
	Indexes       []Index // all of column_key, in order
	// InnerIndexes is inner_index_pos. Nil gives each index the inner index of its own number.
	InnerIndexes []int
}

// Column is a column of a [Table].
type Column struct {
	Name    string
	Type    Type
	NotNull bool
	Default *string // default_value, for rows that lack the column
}

// Index is an index of a [Table].
type Index struct {
	Key     []string // columns
	Time    string   // the ts column, or "" for the time of loading
	Deleted bool
}

const (
	defaultSegments = 8
	// segmentBits is the room for a segment beside an index's position, in one word.
	segmentBits = 16
	// automatic stands for the ts column of an index that has none.
	automatic = -1
)

// A liveIndex is an index that takes rows, with its columns as positions.
type liveIndex struct {
	number int
	key    []int
	time   int
}

func (t *Table) column(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

func (t *Table) segments() int { return cmp.Or(t.Segments, defaultSegments) }

// liveIndexes also checks all that the codec takes for granted.
func (t *Table) liveIndexes() (live []liveIndex, err error) {
	if t.Partitions < 1 || t.Segments < 0 || max(t.Partitions, t.Segments, len(t.Indexes)) > 1<<segmentBits {
		return nil, fmt.Errorf("a table cannot have %d partitions, %d segments and %d indexes", t.Partitions, t.Segments, len(t.Indexes))
	}
	for _, c := range t.Columns {
		if !c.Type.isKnown() {
			return nil, fmt.Errorf("column %q is of %s, which sluice cannot put into OpenMLDB's rows", c.Name, c.Type)
		}
	}
	for number, index := range t.Indexes {
		if index.Deleted {
			continue
		}
		l := liveIndex{number: number, time: automatic}
		if len(index.Key) == 0 {
			return nil, fmt.Errorf("index %d has no key", number)
		}
		for _, name := range index.Key {
			c := t.column(name)
			if c < 0 || t.Columns[c].Type == Float || t.Columns[c].Type == Double {
				return nil, fmt.Errorf("index %d: the table has no column %q that can be in a key", number, name)
			}
			l.key = append(l.key, c)
		}
		if index.Time != "" {
			l.time = t.column(index.Time)
			if l.time < 0 || t.Columns[l.time].Type != BigInt && t.Columns[l.time].Type != Timestamp {
				return nil, fmt.Errorf("index %d: the table has no bigint or timestamp column %q", number, index.Time)
			}
		}
		live = append(live, l)
	}
	if len(live) == 0 {
		return nil, errors.New("the table has no index")
	}
	return live, nil
}

func (t *Table) innerIndex(number int) int {
	if t.InnerIndexes == nil {
		return number
	}
	return t.InnerIndexes[number]
}

// checkInnerIndexes refuses a table on which BulkLoad would crash a tablet.
func (t *Table) checkInnerIndexes() error {
	if t.InnerIndexes != nil && (len(t.InnerIndexes) != len(t.Indexes) || slices.Min(t.InnerIndexes) < 0) {
		return fmt.Errorf("%v are not the inner indexes of %d indexes", t.InnerIndexes, len(t.Indexes))
	}
	for i, index := range t.Indexes {
		for j, other := range t.Indexes[:i] {
			shares := t.innerIndex(i) == t.innerIndex(j) || t.InnerIndexes == nil && slices.Equal(index.Key, other.Key)
			if shares && (!index.Deleted || !other.Deleted) {
				return fmt.Errorf("two indexes share the key %q, on which BulkLoad crashes the tablet", index.Key)
			}
		}
	}
	return nil
}
