// Package lake reads the data files of Delta Lake and Iceberg tables as their logs describe them.
//
// A data file is Parquet or ORC, and was written under the schema of its day. For a table whose
// column 1 has since been renamed and widened, and that has gained column 3:
//
//	the table   1 total int64   2 day date           3 note string
//	a file      1 sum int32     a partition value    none, so its default or NULL
//
// [Table.File] gives such a file the table's columns, and leaves out its deleted rows.
package lake

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Field is a column of a table, or a field inside one. A nested one starts from [StructOf],
// [ListOf] or [MapOf]. Its values have the Go types of [vector.Vector.Scalar], and nil is NULL.
type Field struct {
	arrow.Field
	// ID finds it among those fields of a file that have ids, if the table goes by them.
	ID int32
	// Names find it among the others: its physical name, or those of a name mapping.
	// Items, keys and values are found by their places.
	Names []string
	// Default is its value in a file that lacks it.
	Default  any
	Children []Field
}

// StructOf returns a field that has only a type so far.
func StructOf(fields ...Field) Field {
	members := make([]arrow.Field, len(fields))
	for i, field := range fields {
		members[i] = field.Field
		members[i].Nullable = true // as it is wherever the struct is NULL
	}
	return Field{Field: arrow.Field{Type: arrow.StructOf(members...)}, Children: fields}
}

// ListOf is like [StructOf].
func ListOf(item Field) Field {
	item.Name, item.Nullable = "item", true
	return Field{Field: arrow.Field{Type: arrow.ListOfField(item.Field)}, Children: []Field{item}}
}

// MapOf is like [StructOf]. Its one child is a struct of the key and the value.
func MapOf(key, value Field) Field {
	t := arrow.MapOfWithMetadata(key.Type, key.Metadata, value.Type, value.Metadata)
	entry := Field{Field: t.ElemField(), Children: []Field{key, value}}
	return Field{Field: arrow.Field{Type: t}, Children: []Field{entry}}
}

// Table is the columns with which some data files are read.
type Table struct {
	fields  []Field
	schema  *arrow.Schema
	byID    bool
	options scan.FeedOptions
}

// NewTable returns one whose fields are found by their ids where a file has those, or else by names alone.
func NewTable(fields []Field, byID bool, options scan.FeedOptions) *Table {
	columns := make([]arrow.Field, len(fields))
	for i, field := range fields {
		columns[i] = field.Field
	}
	return &Table{fields: fields, schema: arrow.NewSchema(columns, nil), byID: byID, options: options}
}

// Schema is for [scan.Snapshot].
func (t *Table) Schema() *arrow.Schema { return t.schema }

// DataFile is what a log says of a file. Its functions may be nil. They are called only if
// need be, at any time until the feed is closed, more than once and concurrently.
type DataFile struct {
	Path   string // whole, for [scan.FeedOptions.StoreOf]
	Size   int64
	Format string // Parquet or ORC, in any case; any other is refused by name
	// Constant gives the value that a field at any depth has in all rows, if it is a partition's.
	Constant func(field *Field) (value any, ok bool)
	// Bounds is as in [scan.FeedFile]. It is not asked about constants.
	Bounds func(column int) expr.Bounds
	// Deleted returns the positions of the deleted rows, which count from the file's start.
	// Nothing changes the bitmap, and nil is an empty one.
	Deleted func(ctx context.Context) (*roaring64.Bitmap, error)
}

// File describes a data file for a [scan.Snapshot]. It reads nothing.
func (t *Table) File(data DataFile) (scan.FeedFile, error) {
	return scan.FeedFile{}, errors.ErrUnsupported
}

// Read visits a file's rows in order, on the caller's goroutine. It is for files of deletes, and
// for the columns of a data file that those are about, which make a table of their own.
func (t *Table) Read(ctx context.Context, data DataFile, visit func(*vector.Batch) error) error {
	return errors.ErrUnsupported
}
