package vector

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/decimal128"
	"github.com/apache/arrow/go/v14/arrow/memory"
	"github.com/x448/float16"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/nested"
)

// ToArrow returns an array of type v.Type over the memory of v, valid for as long
// as v is. It copies only what Arrow lays out differently: dictionary entries,
// scattered strings and lists, short decimals, intervals and half-precision floats. It refuses
// maps that are nested more than 10 deep.
func (v *Vector) ToArrow() (arrow.Array, error) {
	if err := nested.CheckArrays(v.Type); err != nil {
		return nil, err
	}
	data, err := v.toData()
	if err != nil {
		return nil, err
	}
	defer data.Release()
	return array.MakeFromData(data), nil
}

func (v *Vector) toData() (_ *array.Data, err error) {
	switch {
	case v.Type.ID() == arrow.NULL:
		return array.NewData(v.Type, v.Len, []*memory.Buffer{nil}, nil, v.Len, 0), nil
	case v.Dict != nil || v.Kind == Bytes && !v.contiguous():
		v, err = v.Clone()
	case v.Kind == List:
		v, err = new(Buffer).Pack(v)
	}
	if err != nil {
		return nil, err
	}
	buffers := []*memory.Buffer{nil}
	nulls := v.Nulls()
	if nulls > 0 {
		buffers[0] = memory.NewBufferBytes(v.Valid.Bytes())
	}
	if v.Kind.Nested() {
		return v.nestedData(buffers, nulls)
	}
	values := v.Data
	switch id := v.Type.ID(); {
	case id == arrow.FIXED_SIZE_BINARY:
		values = v.fixedSizeValues()
	case v.Kind == Bytes:
		buffers = append(buffers, memory.NewBufferBytes(mem.Cast[byte](v.Starts[:v.Len+1])))
	case id == arrow.INTERVAL_MONTH_DAY_NANO:
		values = convert(Values[decimal128.Num](v), toArrowInterval)
	case id == arrow.FLOAT16:
		values = convert(Values[float32](v), float16.Fromfloat32)
	case id == arrow.DECIMAL128 && v.Kind == Int64:
		values = convert(Values[int64](v), decimal128.FromI64)
	}
	return array.NewData(v.Type, v.Len, append(buffers, memory.NewBufferBytes(values)), nil, nulls, 0), nil
}

func (v *Vector) nestedData(buffers []*memory.Buffer, nulls int) (*array.Data, error) {
	children := make([]arrow.ArrayData, len(v.Children))
	for i, child := range v.Children {
		if v.Kind == Union && nulls > 0 { // in Arrow, only its fields can be NULL
			child = child.within(v.Valid)
		}
		data, err := child.toData()
		if err != nil {
			return nil, err
		}
		defer data.Release()
		children[i] = data
	}
	switch v.Kind {
	case List:
		buffers = append(buffers, memory.NewBufferBytes(mem.Cast[byte](v.Starts[:v.Len+1])))
	case Union:
		buffers, nulls = []*memory.Buffer{nil, memory.NewBufferBytes(v.Data)}, 0
	}
	return array.NewData(v.Type, v.Len, buffers, children, nulls, 0), nil
}

// within returns v with NULLs also where valid is clear.
func (v *Vector) within(valid Bitmap) *Vector {
	out := *v
	out.Valid = valid
	if v.Valid != nil {
		out.Valid = make(Bitmap, len(valid))
		out.Valid.And(v.Valid, valid)
	}
	return &out
}

// ToRecord returns a record over the memory of b, as ToArrow does.
func (b *Batch) ToRecord(schema *arrow.Schema) (arrow.Record, error) {
	columns := make([]arrow.Array, len(b.Columns))
	for i, column := range b.Columns {
		a, err := column.ToArrow()
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", schema.Field(i).Name, err)
		}
		defer a.Release()
		columns[i] = a
	}
	return array.NewRecord(schema, columns, int64(b.Len)), nil
}

// fixedSizeValues gives every row its full width, which a NULL may lack.
func (v *Vector) fixedSizeValues() []byte {
	width := fixedWidth(v.Type)
	if v.Len > 0 && v.Valid == nil {
		return v.Data[v.Starts[0]:v.Ends[v.Len-1]]
	}
	values := make([]byte, v.Len*width)
	for row := range v.Len {
		copy(values[row*width:(row+1)*width], v.Bytes(row))
	}
	return values
}
