package vector

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
)

// fillNested gives v the children of a, and what refers to them.
func (v *Vector) fillNested(a arrow.Array) (err error) {
	fields := v.Type.(arrow.NestedType).Fields()
	v.Children = make([]*Vector, len(fields))
	for i, field := range fields {
		var child arrow.Array
		if lists, ok := a.(array.ListLike); ok {
			child = lists.ListValues()
		} else {
			child = a.(interface{ Field(int) arrow.Array }).Field(i)
		}
		if v.Children[i], err = fromArrow(child, field.Type); err != nil {
			return err
		}
	}
	switch a := a.(type) {
	case array.ListLike:
		return v.fillSpans(a)
	case array.Union:
		return v.fillUnion(a)
	default:
		return nil
	}
}

func (v *Vector) fillSpans(a array.ListLike) error {
	items := int64(v.Children[0].Len)
	if items > math.MaxInt32 {
		return ErrTooLarge
	}
	v.Starts, v.Ends = make([]uint32, v.Len), make([]uint32, v.Len)
	for row := range v.Len {
		start, end := a.ValueOffsets(row)
		if start < 0 || start > end || end > items {
			return fmt.Errorf("row %d refers to items %d to %d of %d", row, start, end, items)
		}
		v.Starts[row], v.Ends[row] = uint32(start), uint32(end)
	}
	return nil
}

func (v *Vector) fillUnion(a array.Union) error {
	var b Buffer
	out := b.Fields(v.Type, v.Len, len(v.Children))
	copy(out.Children, v.Children)
	for row := range v.Len {
		if code := a.TypeCode(row); code < 0 || a.ChildID(row) < 0 {
			return fmt.Errorf("row %d has the type code %d, which its union lacks", row, code)
		}
		out.Data[row] = byte(a.ChildID(row))
	}
	if dense, ok := a.(*array.DenseUnion); ok {
		if err := out.spreadFields(dense); err != nil {
			return err
		}
	}
	b.UniteNulls()
	*v = *out
	return nil
}

// spreadFields gives the children of a dense union a row for each of its own.
func (v *Vector) spreadFields(a *array.DenseUnion) error {
	for i, child := range v.Children {
		held := make(Bitmap, (v.Len+63)/64)
		var rows []uint32
		for row, field := range v.Data {
			if int(field) != i {
				continue
			}
			at := int(a.RawValueOffsets()[row])
			if at < 0 || at >= child.Len {
				return fmt.Errorf("row %d refers to value %d of %d", row, at, child.Len)
			}
			held.Set(row)
			rows = append(rows, uint32(at))
		}
		v.Children[i] = new(Buffer).Nulls(child.Type, v.Len)
		if rows != nil {
			v.Children[i] = new(Buffer).Expand(new(Buffer).Take(child, rows), held, v.Len)
		}
	}
	return nil
}
