package agg

import (
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// count(x) is the rows less the NULLs. All calls share the first, and the second
// costs nothing in a column without NULLs.
var (
	rowCount  = Part{name: "count", rows: allRows, New: newCounter}
	nullCount = Part{name: "count", rows: nullRows, New: newCounter}
)

func count(args []arrow.DataType) (Recipe, error) {
	if len(args) > 1 {
		return Recipe{}, errors.New("takes * or one argument")
	}
	return Recipe{
		Result: arrow.PrimitiveTypes.Int64,
		Parts:  []Part{rowCount, nullCount}[:1+len(args)],
		Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
			out := dst.Flat(arrow.PrimitiveTypes.Int64, parts[0][0].Len)
			counts := vector.Values[int64](out)
			copy(counts, vector.Values[int64](parts[0][0]))
			for _, nulls := range parts[1:] {
				for i, n := range vector.Values[int64](nulls[0]) {
					counts[i] -= n
				}
			}
			return out, nil
		},
	}, nil
}

type counter struct {
	Array[int64]
	lanes lanes[int64]
}

func newCounter() Accumulator { return &counter{Array: Array[int64]{Type: arrow.PrimitiveTypes.Int64}} }

func (c *counter) Update(ids []uint32, _ []*vector.Vector) error {
	counts := c.Values
	if !suitsLanes(len(counts), len(ids)) {
		kernel.CountAt(counts, ids)
		return nil
	}
	for id, n := range countInLanes(&c.lanes, len(counts), ids) {
		counts[id] += n
	}
	return nil
}

func (c *counter) reduce(n int, _ []*vector.Vector) {
	c.Values[0] += int64(n)
}

func (c *counter) Merge(ids []uint32, other State) error {
	if _, wrapped := kernel.AddAt(c.Values, ids, vector.Values[int64](other[0])); wrapped {
		return ErrOverflow
	}
	return nil
}
