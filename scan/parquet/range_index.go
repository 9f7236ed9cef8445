package parquet

import (
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/vector"
)

// addRangeIndex makes a last column of a named range index. Like pandas, it ignores a range
// of another length, which is left from the table that the file's rows were taken from.
func (f *file) addRangeIndex(root *node) {
	pandas, _ := f.footer.lookup(columnar.PandasKey)
	index, ok := columnar.NamedRangeIndex(pandas)
	if ok && index.Rows() == f.rowsBefore(len(f.footer.RowGroups)) &&
		!slices.ContainsFunc(root.children, func(n *node) bool { return n.field.Name == index.Name }) {
		field := arrow.Field{Name: index.Name, Type: arrow.PrimitiveTypes.Int64}
		root.children = append(root.children, &node{field: field, index: &index})
	}
}

func (f *file) rowsBefore(group int) (rows int64) {
	for _, g := range f.footer.RowGroups[:group] {
		rows += g.Rows
	}
	return rows
}

// A rangeColumn counts from first, by step.
type rangeColumn struct {
	first, step int64
	all, picked vector.Buffer
}

func (*rangeColumn) Span(int64) (int, error) { return math.MaxInt, nil }

func (c *rangeColumn) Read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	v := c.all.Flat(arrow.PrimitiveTypes.Int64, n)
	values := vector.Values[int64](v)
	for i := range values {
		values[i] = c.first + (row+int64(i))*c.step
	}
	return c.picked.Select(v, picked), nil
}
