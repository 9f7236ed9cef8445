package join

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// An output makes the batches of the result, in memory that it reuses. Each method returns nil
// for no rows. Strings and the items of lists stay where they are.
type output struct {
	spec          *Spec
	out           vector.Batch
	moved, spread []vector.Buffer // by column
	present, keep vector.Bitmap
	kept          vector.Selection
	markBuffer    vector.Buffer
}

func newOutput(p *plan) output {
	n := len(p.Output)
	return output{spec: &p.Spec, out: vector.Batch{Columns: make([]*vector.Vector, n)}, moved: make([]vector.Buffer, n), spread: make([]vector.Buffer, n)}
}

// selected gives some probe rows, each with the next of buildRows. If hits is not nil, only
// the probe rows in it have one.
func (o *output) selected(probe *vector.Batch, s *vector.Selection, build *vector.Batch, buildRows []uint32, hits vector.Bitmap) *vector.Batch {
	if hits != nil && s.Count < s.Len {
		o.present = o.present.Resize(s.Count)
		kernel.CompactBits(o.present, hits, s.Bits)
		hits = o.present
	}
	return o.paired(s.Count, func(b *vector.Buffer, column int) *vector.Vector { return selectRows(b, probe.Columns[column], s) }, build, buildRows, hits)
}

func selectRows(b *vector.Buffer, v *vector.Vector, s *vector.Selection) *vector.Vector {
	if s.Count == s.Len {
		return v
	}
	return b.Select(v, s)
}

// taken is selected for a list of probe rows. present has a bit for each of the list.
func (o *output) taken(probe *vector.Batch, rows []uint32, build *vector.Batch, buildRows []uint32, present vector.Bitmap) *vector.Batch {
	return o.paired(len(rows), func(b *vector.Buffer, column int) *vector.Vector { return b.Take(probe.Columns[column], rows) }, build, buildRows, present)
}

func (o *output) paired(n int, probe func(*vector.Buffer, int) *vector.Vector, build *vector.Batch, buildRows []uint32, present vector.Bitmap) *vector.Batch {
	return o.fill(n, func(i int, column Column) *vector.Vector {
		switch {
		case column.From == FromProbe:
			return probe(&o.moved[i], column.Index)
		case len(buildRows) == 0:
			return nil
		case len(buildRows) == n:
			return o.moved[i].Take(build.Columns[column.Index], buildRows)
		default:
			return o.spread[i].Expand(o.moved[i].Take(build.Columns[column.Index], buildRows), present, n)
		}
	})
}

// alone gives those rows of one side that come without a row of the other.
func (o *output) alone(side Source, rows *vector.Batch, t *tally) *vector.Batch {
	which := o.spec.Probe.Alone
	if side == FromBuild {
		which = o.spec.Build.Alone
	}
	o.keep = zeros(o.keep, rows.Len)
	switch which {
	case Matched:
		copy(o.keep, t.matched)
	case Unmatched:
		o.keep.Or(t.matched, t.unknown)
		o.keep.Not(o.keep, rows.Len)
	default:
		o.keep.SetRange(0, rows.Len)
	}
	o.kept.Reset(o.keep, rows.Len)
	return o.fill(o.kept.Count, func(i int, column Column) *vector.Vector {
		switch column.From {
		case side:
			return selectRows(&o.moved[i], rows.Columns[column.Index], &o.kept)
		case FromMark:
			return o.markColumn(t, rows.Len)
		default:
			return nil
		}
	})
}

func (o *output) markColumn(t *tally, n int) *vector.Vector {
	v := o.markBuffer.Flat(arrow.FixedWidthTypes.Boolean, n)
	copy(v.Bits(), t.matched)
	if t.unknown.Count() > 0 {
		valid := o.markBuffer.Validity()
		valid.Not(t.unknown, n)
		valid.Or(valid, t.matched)
	}
	return v
}

// fill makes a batch of n rows, with NULLs for each column that is nil.
func (o *output) fill(n int, column func(int, Column) *vector.Vector) *vector.Batch {
	if n == 0 {
		return nil
	}
	o.out.Len = n
	for i, c := range o.spec.Output {
		v := column(i, c)
		if v == nil {
			v = o.moved[i].Nulls(o.spec.Schema.Field(i).Type, n)
		}
		o.out.Columns[i] = v
	}
	return &o.out
}
