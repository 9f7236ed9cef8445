package rowwise

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/sql"
)

const (
	rowsPerRead     = 256
	julianUnixEpoch = 2440588
)

type table struct {
	source  *os.File
	file    *parquet.File
	columns []*column
	needed  []*column // in the order that a row has them
	loaded  [][]byte  // the packed rows of each row group, if they are in memory
}

type column struct {
	name   string
	leaf   int
	typ    Type                      // zero if the column is nested
	decode func(parquet.Value) Value // unless it is a string or binary
}

func openTable(path string) (*table, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	t := &table{source: source}
	info, err := source.Stat()
	if err == nil {
		t.file, err = parquet.OpenFile(source, info.Size(),
			parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(256<<10))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), source.Close())
	}
	for _, field := range t.file.Root().Columns() {
		c := &column{name: field.Name(), leaf: field.Index()}
		if field.Leaf() && !field.Repeated() {
			c.typ = typeOfLeaf(field.Type())
			if !c.typ.isBytes() {
				c.decode = decoder(field.Type().Kind(), c.typ)
			}
		}
		t.columns = append(t.columns, c)
	}
	return t, nil
}

// column finds a name exactly, or else without regard to case, or returns nil.
func (t *table) column(name string) (found *column) {
	for _, c := range t.columns {
		if c.name == name || found == nil && strings.EqualFold(c.name, name) {
			found = c
		}
	}
	return found
}

// inRow is the scope of the table's rows. It notes which columns must be read.
func (t *table) inRow(e *sql.Expr) (*node, error) {
	if !isColumn(e) {
		return nil, nil
	}
	c := t.column(e.Name)
	if c == nil || c.typ == (Type{}) {
		return nil, fmt.Errorf("there is no flat column %q", e.Name)
	}
	if !slices.Contains(t.needed, c) {
		t.needed = append(t.needed, c)
	}
	return slotNode(c.typ, slices.Index(t.needed, c)), nil
}

// read passes on the needed columns of each row of a row group.
func (t *table) read(index int, next sink) error {
	rowGroup := t.file.RowGroups()[index]
	if len(t.needed) == 0 {
		for range rowGroup.NumRows() {
			if err := next(nil); err != nil {
				return err
			}
		}
		return nil
	}
	if t.loaded != nil {
		return readPacked(t.loaded[index], len(t.needed), next)
	}
	chunks := make([]parquet.ColumnChunk, len(t.needed))
	for i, c := range t.needed {
		chunks[i] = rowGroup.ColumnChunks()[c.leaf]
	}
	reader := parquet.NewColumnChunkRowReader(chunks)
	defer reader.Close()
	stored, row, views := make([]parquet.Row, rowsPerRead), make([]Value, len(chunks)), make([][]byte, len(chunks))
	for {
		n, err := reader.ReadRows(stored)
		for _, values := range stored[:n] {
			t.decode(row, views, values)
			if err := next(row); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// decode leaves strings in their page, and points to them through views.
func (t *table) decode(row []Value, views [][]byte, stored parquet.Row) {
	for i, v := range stored {
		switch decode := t.needed[i].decode; {
		case v.IsNull():
			row[i] = Value{}
		case decode == nil:
			views[i] = v.ByteArray()
			row[i] = Value{tag: bytesTag, bytes: &views[i]}
		default:
			row[i] = decode(v)
		}
	}
}

func typeOfLeaf(t parquet.Type) Type {
	if logical := t.LogicalType(); logical != nil {
		switch l := logical.Value.(type) {
		case *format.StringType, *format.EnumType, *format.JsonType:
			return varchar
		case *format.IntType:
			return Type{kind: intKind, bits: int(l.BitWidth), unsigned: !l.IsSigned}
		case *format.DecimalType:
			return decimal(int(l.Precision), int(l.Scale))
		case *format.DateType:
			return date
		case *format.TimeType:
			return Type{kind: clockKind, unit: l.Unit.Value.Duration()}
		case *format.TimestampType:
			return Type{kind: instantKind, unit: l.Unit.Value.Duration(), zoned: l.IsAdjustedToUTC}
		}
	}
	return map[parquet.Kind]Type{
		parquet.Boolean: boolean, parquet.Int32: integer, parquet.Int64: bigint,
		parquet.Int96: {kind: instantKind, unit: time.Nanosecond},
		parquet.Float: float, parquet.Double: double, parquet.ByteArray: blob, parquet.FixedLenByteArray: blob,
	}[t.Kind()]
}

func decoder(stored parquet.Kind, t Type) func(parquet.Value) Value {
	switch {
	case t == boolean:
		return func(v parquet.Value) Value { return boolValue(v.Boolean()) }
	case t == float:
		return func(v parquet.Value) Value { return floatValue(float64(v.Float())) }
	case t == double:
		return func(v parquet.Value) Value { return floatValue(v.Double()) }
	case stored == parquet.Int32 && t.unsigned:
		return func(v parquet.Value) Value { return intValue(int64(v.Uint32())) }
	case stored == parquet.Int32:
		return func(v parquet.Value) Value { return intValue(int64(v.Int32())) }
	case stored == parquet.Int64 && t.unsigned:
		return func(v parquet.Value) Value { return exactValue(int128{lo: v.Uint64()}) }
	case stored == parquet.Int64:
		return func(v parquet.Value) Value { return intValue(v.Int64()) }
	case stored == parquet.Int96:
		return decodeInt96
	}
	return decodeBigEndian
}

func decodeInt96(v parquet.Value) Value {
	words := v.Int96()
	return intValue((int64(words[2])-julianUnixEpoch)*int64(day) + int64(words[1])<<32 + int64(words[0]))
}

func decodeBigEndian(v parquet.Value) Value {
	var n int128
	for i, b := range v.ByteArray() {
		if i == 0 && b >= 0x80 {
			n = wide(-1)
		}
		n = int128{n.hi<<8 | int64(n.lo>>56), n.lo<<8 | uint64(b)}
	}
	return exactValue(n)
}
