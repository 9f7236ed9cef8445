package ipc

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/vector"
)

// markForeign notes a type that no vector has. An extension that is stored as text or
// bytes is read as those, which pretend to be nothing else.
func (f *field) markForeign(extension string, asStored bool) {
	switch t := f.Type.(type) {
	case *arrow.DurationType:
		if asStored {
			f.Type = arrow.PrimitiveTypes.Int64
		}
	case *arrow.Decimal256Type:
		f.foreign = columnar.LongDecimal(t.Precision, t.Scale, true)
	}
	if f.foreign != nil {
		f.Type = arrow.BinaryTypes.String
	} else if extension != "" && !asStored && vector.KindOf(vector.ValueType(f.Type)) != vector.Bytes {
		f.foreign = format.Foreign(extension, vector.ValueType(f.Type), nil)
	}
}

// cutNanoseconds returns the values of a duration or an interval in whole microseconds, and any others as they are.
func (f *field) cutNanoseconds(values []byte) []byte {
	if t, ok := f.Type.(*arrow.DurationType); !interval.Is(f.Type) && (!ok || t.Unit != arrow.Nanosecond) {
		return values
	}
	values = slices.Clone(values)
	for value := range slices.Chunk(values, f.width) {
		nanos := int64(binary.LittleEndian.Uint64(value[f.width-8:]))
		binary.LittleEndian.PutUint64(value[f.width-8:], uint64(nanos-nanos%1000))
	}
	return values
}

// spell turns the buffers of n values into those of their texts.
func (f *field) spell(buffers [][]byte, n int) ([][]byte, error) {
	texts, offsets, err := columnar.Spell(f.foreign, n, func(row int) []byte { return buffers[1][row*f.width:][:f.width] })
	return [][]byte{buffers[0], mem.Cast[byte](offsets), texts}, err
}

// listedType returns the type that the schema gives for a field.
func (f *field) listedType() arrow.DataType {
	children := f.children
	switch {
	case f.foreign != nil:
		return f.foreign
	case f.values != nil:
		return f.values.listedType()
	case f.Type.ID() == arrow.NULL, f.Type.ID() == arrow.DURATION: // whose unit a Parquet file needs
		return f.Type
	case len(children) == 0:
		return vector.ValueType(f.Type)
	case f.Type.ID() == arrow.MAP:
		children = children[0].children
	}
	return nested.MapFields(f.Type, func(child arrow.Field) arrow.Field {
		child.Type, children = children[0].listedType(), children[1:]
		return child
	})
}

// list returns the columns, with any range index of pandas. Its values depend on
// a count of rows that a stream gives only at its end, so it cannot be read.
func (fs *fields) list() *arrow.Schema {
	columns := make([]arrow.Field, len(fs.columns))
	for i, f := range fs.columns {
		columns[i] = f.Field
		columns[i].Type = f.listedType()
	}
	index, ok := columnar.NamedRangeIndex(fs.pandas)
	if ok && !slices.ContainsFunc(columns, func(f arrow.Field) bool { return f.Name == index.Name }) {
		columns = append(columns, arrow.Field{Name: index.Name, Type: format.Foreign("pandas range index", nil, nil)})
	}
	return arrow.NewSchema(columns, nil)
}
