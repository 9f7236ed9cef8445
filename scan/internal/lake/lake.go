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
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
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
	key.Name, value.Name = "key", "value"
	t := arrow.MapOfWithMetadata(key.Type, key.Metadata, value.Type, value.Metadata)
	entry := Field{Field: t.ElemField(), Children: []Field{key, value}}
	return Field{Field: arrow.Field{Type: t}, Children: []Field{entry}}
}

// Table is the columns with which some data files are read.
type Table struct {
	fields  []Field
	schema  *arrow.Schema
	byID    bool
	unit    scan.TimestampUnit
	options scan.FeedOptions
}

// NewTable returns one whose fields are found by their ids where a file has those, or else by names alone.
func NewTable(fields []Field, byID bool, options scan.FeedOptions) *Table {
	columns := make([]arrow.Field, len(fields))
	for i, field := range fields {
		columns[i] = field.Field
	}
	t := &Table{fields: fields, schema: arrow.NewSchema(columns, nil), byID: byID, unit: scan.MicrosecondTimestamps, options: options}
	if slices.ContainsFunc(fields, hasNanoseconds) {
		t.unit = scan.NanosecondTimestamps
	}
	return t
}

// Schema is for [scan.Snapshot].
func (t *Table) Schema() *arrow.Schema { return t.schema }

// DataFile is what a log says of a file. Its functions may be nil. They are called only if
// need be, at any time until the feed is closed, more than once and concurrently.
type DataFile struct {
	Path     string // whole, for [scan.FeedOptions.StoreOf]
	Size     int64
	Rows     int64  // with the deleted ones; 0 if unknown
	Format   string // Parquet or ORC, in any case; any other is refused by name
	Constant Constants
	// Bounds is as in [scan.FeedFile]. It is not asked about constants.
	Bounds func(column int) expr.Bounds
	// Deleted returns the positions of the deleted rows, which count from the file's start.
	// Nothing changes the bitmap, and nil is an empty one.
	Deleted func(ctx context.Context) (*roaring64.Bitmap, error)
}

// Constants gives the value that a field at any depth has in all rows of a file, if it is a partition's.
type Constants func(field *Field) (value any, ok bool)

func (c Constants) of(field *Field) (value any, ok bool) {
	if c == nil {
		return nil, false
	}
	return c(field)
}

// File describes a data file for a [scan.Snapshot]. It reads nothing.
func (t *Table) File(data DataFile) (file scan.FeedFile, err error) {
	at := slices.IndexFunc(t.options.Formats, func(f scan.Format) bool { return f.Open != nil && strings.EqualFold(f.Name, data.Format) })
	if at < 0 {
		return file, Blame(data.Path, fmt.Errorf("a table's files must be Parquet or ORC, and %q is not supported", data.Format))
	} else if data.Size <= 0 {
		return file, Blame(data.Path, fmt.Errorf("the log gives the file a size of %d bytes", data.Size))
	} else if file.Store, file.Path, err = t.options.StoreOf(data.Path); err != nil {
		return file, err
	}
	// The table keeps the format, which therefore must not keep the log's statistics.
	stored, constant, deleted := &t.options.Formats[at], data.Constant, data.Deleted
	loggedSize, loggedRows := data.Size, data.Rows
	file.Size, file.Format = data.Size, new(*stored)
	file.Format.Open = func(r io.ReaderAt, size int64, options scan.FileOptions) (scan.File, error) {
		f, err := t.openStored(stored, r, size, options.Memory)
		// Some writers miscount a file's bytes, and so do tools that rewrite the paths in files of deletes.
		if size != loggedSize && (err != nil || loggedRows == 0 || rowsOf(f) != loggedRows) {
			return nil, fmt.Errorf("the file has %d bytes, and the table's log says %d: it was cut short or replaced", size, loggedSize)
		} else if err == nil && deleted != nil {
			f, err = withoutDeleted(r.(interface{ Context() context.Context }).Context(), f, deleted)
		}
		if err != nil {
			return nil, err
		}
		return t.mapped(f, constant)
	}
	bounds := data.Bounds
	file.Bounds = func(column int) expr.Bounds {
		if value, ok := constant.of(&t.fields[column]); ok {
			return boundsOfConstant(value)
		} else if bounds == nil {
			return expr.Bounds{}
		}
		return bounds(column)
	}
	return file, nil
}

func rowsOf(file scan.File) (rows int64) {
	for _, group := range file.Groups() {
		rows += group.Rows
	}
	return rows
}

// openStored leaves it to the table to say what a column's values mean, and in which unit.
func (t *Table) openStored(stored *scan.Format, r io.ReaderAt, size, memory int64) (storedFile, error) {
	options := scan.FileOptions{Timestamps: t.unit, Memory: memory}
	file, err := stored.Open(r, size, options)
	if err != nil {
		return nil, err
	}
	if foreign := slices.DeleteFunc(file.Schema().Fields(), isNative); len(foreign) > 0 {
		options.Columns = arrow.NewSchema(foreign, nil)
		if file, err = stored.Open(r, size, options); err != nil {
			return nil, err
		}
	}
	capable, ok := file.(storedFile)
	if !ok {
		return nil, fmt.Errorf("this reader of %s cannot read a lake table's files", stored.Name)
	}
	return capable, nil
}

func isNative(field arrow.Field) bool { return format.FindForeign(field.Type) == nil }

func hasNanoseconds(field Field) bool {
	t, ok := field.Type.(*arrow.TimestampType)
	return ok && t.Unit == arrow.Nanosecond || slices.ContainsFunc(field.Children, hasNanoseconds)
}

// Read visits a file's rows in order, on the caller's goroutine. It is for files of deletes, and
// for the columns of a data file that those are about, which make a table of their own.
func (t *Table) Read(ctx context.Context, data DataFile, visit func(*vector.Batch) error) error {
	file, err := t.File(data)
	if err != nil {
		return err
	}
	kind := scan.FeedKind{Names: func(string) bool { return true }}
	kind.Open = func(context.Context, string, scan.FeedOptions) (scan.Feed, error) {
		return oneFile{t.schema, file}, nil
	}
	table, err := scan.Open(ctx, data.Path, scan.Options{Feeds: []scan.FeedKind{kind}, File: scan.FileOptions{Memory: t.options.File.Memory}})
	if err != nil {
		return err
	}
	defer table.Close()
	request := scan.Request{Workers: 1}
	for column := range t.fields {
		request.Columns = append(request.Columns, column)
	}
	rows, err := table.Scan(request)
	if err != nil {
		return err
	}
	return vector.Drain(ctx, rows, visit)
}

// oneFile is a feed that never changes.
type oneFile struct {
	schema *arrow.Schema
	file   scan.FeedFile
}

func (f oneFile) ID() string { return f.file.Path }

func (f oneFile) Read(context.Context, string, string) (*scan.Snapshot, error) {
	return &scan.Snapshot{Version: "0", Schema: f.schema, Files: []scan.FeedFile{f.file}}, nil
}

func (oneFile) Close() error { return nil }
