package clickhouse

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// writer adds the streams of a type to the block. It returns nil if no value can be converted.
func (b *block) writer(from arrow.DataType, to columnType) writer {
	values, isCoded := to.unwrap("LowCardinality")
	values, isNullable := values.unwrap("Nullable")
	var write writer
	switch kind := vector.KindOf(from); {
	case isCoded:
		write = b.coded(from, values)
	case isNullable:
		nulls := b.newStream()
		write = markNulls(nulls, b.scalars(from, values))
	case to.name == "Array" && kind == vector.List:
		write = b.lists(from, to.inner(0))
	case to.name == "Map" && from.ID() == arrow.MAP, to.name == "Nested" && kind == vector.List:
		write = b.lists(from, columnType{text: to.text, name: "Tuple", arguments: to.arguments})
	case to.name == "Tuple" && kind == vector.Struct:
		write = b.tuples(from.(*arrow.StructType), to)
	case from.ID() == arrow.NULL: // whose rows are all refused, but which may be the items of empty lists
		write = unused(to)
	default:
		write = b.scalars(from, to)
	}
	if write == nil || isNullable {
		return write
	}
	return refuseNulls(to, write)
}

// unused returns a writer for vectors without rows, unless the type needs a preamble even so.
func unused(to columnType) writer {
	if strings.Contains(to.text, "LowCardinality(") {
		return nil
	}
	return func(*vector.Vector) *fault { return nil }
}

// refuseNulls is needed since the server would store a zero.
func refuseNulls(to columnType, write writer) writer {
	cause := fmt.Errorf("%w; give it a value with coalesce in the query", to.misfit())
	return func(v *vector.Vector) *fault {
		if v.Nulls() == 0 {
			return write(v)
		}
		row := 0
		for !v.IsNull(row) {
			row++
		}
		return &fault{row, cause}
	}
}

func markNulls(nulls *stream, write writer) writer {
	if write == nil {
		return nil
	}
	return func(v *vector.Vector) *fault {
		marks := nulls.extend(v.Len)
		clear(marks)
		for row := range nullRows(v) {
			marks[row] = 1
		}
		return write(v)
	}
}

// extend returns room for n more bytes.
func (s *stream) extend(n int) []byte {
	s.data = mem.Extend(s.data, n)
	return s.data[len(s.data)-n:]
}

func (b *block) lists(from arrow.DataType, item columnType) writer {
	ends := b.newStream()
	write := b.writer(format.TypeOf(from.(arrow.NestedType).Fields()[0]), item)
	if write == nil {
		return nil
	}
	var flattened, packed vector.Buffer
	return func(v *vector.Vector) *fault {
		v, err := packed.Pack(flattened.Flatten(v))
		if err != nil {
			return &fault{0, err}
		}
		var before uint64
		if len(ends.data) > 0 {
			before = binary.LittleEndian.Uint64(ends.data[len(ends.data)-8:])
		}
		for _, end := range v.Ends {
			ends.data = binary.LittleEndian.AppendUint64(ends.data, before+uint64(end))
		}
		bad := write(v.Children[0])
		if bad != nil {
			bad.blameInside(v.Children[0])
			bad.row, _ = slices.BinarySearch(v.Ends, uint32(bad.row+1))
		}
		return bad
	}
}

// tuples matches fields by name, or by position if the tuple's have none.
func (b *block) tuples(from *arrow.StructType, to columnType) writer {
	var names []string
	for _, field := range from.Fields() {
		names = append(names, field.Name)
	}
	if len(to.arguments) != len(names) || len(names) == 0 {
		return nil
	}
	writers, children := make([]writer, len(names)), make([]int, 0, len(names))
	for i := range names {
		name, t := to.field(i)
		child, err := i, error(nil)
		if name != "" {
			child, err = value.FindName(name, names)
		}
		if err != nil || slices.Contains(children, child) {
			return nil
		}
		children = append(children, child)
		writers[i] = b.writer(format.TypeOf(from.Field(child)), t)
		if writers[i] == nil {
			return nil
		}
	}
	var flattened vector.Buffer
	return func(v *vector.Vector) *fault {
		v = flattened.Flatten(v)
		for i, child := range children {
			if bad := writers[i](v.Children[child]); bad != nil {
				bad.blameInside(v.Children[child])
				return bad
			}
		}
		return nil
	}
}

// blameInside makes the cause for a row of a child one for the value that holds it.
func (f *fault) blameInside(child *vector.Vector) {
	if !child.Kind.Nested() || child.IsNull(f.row) {
		f.cause = fmt.Errorf("holds %s, which %w", value.Describe(child, f.row), f.cause)
	}
}
