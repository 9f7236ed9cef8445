package window

import (
	"context"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A function computes one call, for one goroutine.
type function struct {
	*Call
	index int // among the calls
	plan  *plan

	frames   spans
	seekers  [2]seeker
	folders  []*folder      // of an aggregate, by level of its tree
	builders []*folder      // that make levels: from rows, and from states
	results  *vector.Vector // of the last batch's frames
	out      vector.Buffer

	// For an NthValue, or an aggregate of whole partitions.
	pager   pager
	sources []int         // the rows whose values are wanted,
	found   vector.Bitmap // and the frames that have one
	crossed vector.Bitmap
	values  vector.Builder
	copied  [2]int // the partitions [first, end) whose results are in values
	choices []uint32
}

func (f *function) open(o *ordered) {
	f.results, f.copied = nil, [2]int{}
	f.pager.open(o.table)
	for i := range f.seekers {
		f.seekers[i].open(o.table)
	}
	for _, folder := range f.folders {
		folder.open(nil)
	}
}

func (f *function) compute(ctx context.Context, rows *neighbours) (*vector.Vector, error) {
	switch f.Function {
	case RowNumber, Rank, DenseRank, Ntile:
		out := f.out.Flat(f.Type, rows.batch.Len)
		number(vector.Values[int64](out), rows, f.Function, f.N)
		return out, nil
	case PercentRank, CumeDist:
		out := f.out.Flat(f.Type, rows.batch.Len)
		f.share(vector.Values[float64](out), rows)
		return out, nil
	}
	if shift, ok := f.shift(); ok {
		return f.shifted(rows, shift)
	}
	if f.Function != NthValue && IsWhole(f.Start, f.End, len(f.plan.Order) > 0) {
		return f.aggregateWhole(ctx, rows)
	}
	if err := f.frame(rows); err != nil {
		return nil, err
	}
	if f.Function == NthValue {
		return f.nthValue(rows)
	}
	return f.aggregate(ctx, rows)
}

func number(dst []int64, rows *neighbours, function string, tiles int) {
	starts, ends := rows.whole().starts, rows.whole().ends
	switch function {
	case RowNumber:
		for i, start := range starts {
			dst[i] = int64(rows.first + i - start + 1)
		}
	case Rank:
		for i, tie := range rows.ties().starts {
			dst[i] = int64(tie - starts[i] + 1)
		}
	case DenseRank:
		for i, start := range starts {
			dst[i] = int64(rows.peers.rank(rows.first+i+1) - rows.peers.rank(start))
		}
	default:
		for i, start := range starts {
			dst[i] = int64(tile(rows.first+i-start, ends[i]-start, tiles) + 1)
		}
	}
}

// tile returns which of n tiles a row is in. The first ones each take one of the rows that are left over.
func tile(row, rows, n int) int {
	size, larger := rows/n, rows%n
	if row < larger*(size+1) {
		return row / (size + 1)
	}
	return (row - larger) / size
}

func (f *function) share(dst []float64, rows *neighbours) {
	whole, ties := rows.whole(), rows.ties()
	for i, start := range whole.starts {
		size := whole.ends[i] - start
		if f.Function == CumeDist {
			dst[i] = float64(ties.ends[i]-start) / float64(size)
		} else {
			dst[i] = float64(ties.starts[i]-start) / float64(max(size-1, 1))
		}
	}
}

func (f *function) nthValue(rows *neighbours) (*vector.Vector, error) {
	n := rows.batch.Len
	f.findSources(rows)
	f.values.Reset(f.Type)
	err := f.pager.each(f.sources, f.Args[:1], func(_ int, batch *vector.Batch) error {
		return f.values.Append(batch.Columns[f.Args[0]])
	})
	switch {
	case err != nil:
		return nil, err
	case len(f.Args) == 1 && len(f.sources) == 0:
		return f.out.Nulls(f.Type, n), nil
	case len(f.Args) == 1:
		return f.out.Expand(f.values.Vector(), f.found, n), nil
	}
	f.choices = mem.Resize(f.choices, n)
	for i := range f.choices {
		f.choices[i] = uint32(len(f.sources) + i)
	}
	source := uint32(0)
	for i := range f.found.Ones() {
		f.choices[i] = source
		source++
	}
	return f.chooseOrDefault(rows)
}

// chooseOrDefault takes f.choices from f.values, after which come the rows' own defaults.
func (f *function) chooseOrDefault(rows *neighbours) (*vector.Vector, error) {
	if err := f.values.Append(rows.batch.Columns[f.Args[1]]); err != nil {
		return nil, err
	}
	return f.out.Take(f.values.Vector(), f.choices), nil
}

func (f *function) findSources(rows *neighbours) {
	starts, ends := f.frames.starts, f.frames.ends
	anchors, step := starts, f.N-1
	if f.N < 0 {
		anchors, step = ends, f.N
	}
	sources, n := mem.Resize(f.sources, len(anchors)), 0
	f.found = f.found.Resize(len(anchors))
	clear(f.found)
	present, row := &rows.present[f.index], rows.first
	for i, anchor := range anchors {
		if f.IgnoreNulls {
			row = present.find(present.rank(anchor)+step, row)
		} else {
			row = anchor + step
		}
		isInside := kernel.Bit(uint(row-starts[i]) < uint(ends[i]-starts[i]))
		f.found[i/64] |= isInside << (i & 63)
		sources[n] = row
		n += int(isInside)
	}
	f.sources = sources[:n]
}
