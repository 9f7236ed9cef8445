package scan

import (
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan/internal/convert"
	"github.com/sluice/sluice/vector"
)

// A summary describes a column of a group. Its made-up rows are the least value, the
// greatest up to a count of values, and then NULLs.
type summary struct {
	least, greatest any
	values          int64
}

func (s *scanner) metadataAggregateOf(t *task, file File, column int) (_ summary, ok bool) {
	wanted, c := s.pushed.MetadataAggregates[column], s.table.columns[column]
	exact, vouches := file.(ExactFile)
	if wanted == 0 || !vouches || slices.Contains(t.open, true) || !c.isStored(t.source) || c.converts(t.source.layout.index) {
		return summary{}, false
	}
	nulls, ok := exact.Exact(t.index, c.number(t.source, file))
	b := c.bounds(t.source, file, t.index)
	if least, _ := ranked(b); !ok || least == nil || nulls < 0 || nulls >= t.Rows {
		return summary{}, false
	}
	values := t.Rows - nulls
	if wanted == pushdown.Extremes { // NULLs cost the consumer least
		values = min(values, 2)
	}
	return summary{b.Min, b.Max, values}, true
}

// A summaryColumn gives the rows of a summary.
type summaryColumn struct {
	ends   [3]int64 // of the three kinds of row
	bounds [2]vector.Dictionary
	typ    arrow.DataType
	buffer vector.Buffer
	latest *vector.Vector
	kind   int // of the latest vector's rows
}

func (c *summaryColumn) reset(t arrow.DataType, s summary) error {
	c.typ, c.ends, c.latest = t, [3]int64{1, s.values, math.MaxInt64}, nil
	for i, value := range []any{s.least, s.greatest} {
		v, err := convert.Evaluate(sql.Constant(t, value))
		if err != nil {
			return err
		}
		c.bounds[i].Reset(v, int(s.values))
	}
	return nil
}

func (c *summaryColumn) kindAt(row int64) int {
	return slices.IndexFunc(c.ends[:], func(end int64) bool { return row < end })
}

func (c *summaryColumn) Span(row int64) (int, error) {
	return int(min(c.ends[c.kindAt(row)]-row, math.MaxInt32)), nil
}

// Read is never asked for more than Span, nor for picked rows: no condition is open.
func (c *summaryColumn) Read(row int64, n int, _ *vector.Selection) (*vector.Vector, error) {
	switch kind := c.kindAt(row); {
	case c.latest != nil && c.kind == kind && c.latest.Len == n:
	case kind < len(c.bounds):
		c.kind, c.latest = kind, c.buffer.Constant(&c.bounds[kind], n)
	default:
		c.kind, c.latest = kind, c.buffer.Nulls(c.typ, n)
	}
	return c.latest, nil
}
