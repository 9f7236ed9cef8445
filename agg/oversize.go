package agg

import (
	"context"
	"errors"
	"math"
	"math/bits"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// States that grow with their rows can make a share larger than its table. It is then halved
// until the large group is alone. That group's quantiles are found by passes over the runs, and
// whatever else it collects must fit the pool.

var errShareTooLarge = errors.New("a share must be halved")

func (p mergePart) halves() []mergePart {
	p.share, p.shares, p.rows = 2*p.share, 2*p.shares, p.rows/2
	other := p
	other.share++
	return []mergePart{p, other}
}

func (c *cursor) checkSize() error {
	const (
		leastBytes = 256 << 10
		mostShares = 1 << 30
		copies     = 4 // as they come, their old memory, by group, and in order
	)
	isLarge := c.size() > max(c.tableSize+c.tableSize/4, leastBytes)
	switch {
	case c.groups > 1 && (c.streaming || isLarge && c.part.shares < mostShares):
		return errShareTooLarge
	case !isLarge:
		return nil
	case c.groups == 1 && c.part.shares < mostShares && !c.unfinished:
		c.setStreaming(true)
	}
	check := func(size int) error {
		if c.layout != nil {
			size *= c.Workers
		}
		return c.budget.Account.Check("collecting the values of the largest group", copies*int64(size))
	}
	if check(c.size()) == nil {
		return nil
	}
	return check(max(c.size(), c.part.size)) // which is about what it would come to
}

// setStreaming has the collectors of quantiles drop their values, or keep them again.
func (c *cursor) setStreaming(on bool) {
	for _, result := range c.results {
		if result.stream != nil {
			at := result.states[0]
			c.inputs[at.input].accumulators[at.part].(*collector).setDropping(on)
			c.streaming = on
		}
	}
}

// streamResults sets the results that setStreaming has left without their values.
func (c *cursor) streamResults(ctx context.Context) (err error) {
	c.streamed = make([]*vector.Vector, len(c.results))
	for call, result := range c.results {
		if !c.streaming || result.stream == nil {
			continue
		}
		values := runValues{each: func(visit func(*vector.Vector) error) error {
			return c.eachBatch(ctx, func(p *groupBatch) error { return eachItem(c.stateAt(p.states, result.states[0])[0], visit) })
		}, most: max(c.tableSize/16, vector.BatchRows)}
		if c.streamed[call], err = result.stream(&values); err != nil {
			return err
		}
	}
	return nil
}

// eachItem visits the items of some lists, which may be nil, a batch at a time.
func eachItem(lists *vector.Vector, visit func(*vector.Vector) error) error {
	var sliced vector.Buffer
	for row := 0; lists != nil && row < lists.Len; row++ {
		for from, end := int(lists.Starts[row]), int(lists.Ends[row]); from < end && !lists.IsNull(row); from += vector.BatchRows {
			if err := visit(sliced.Slice(lists.Children[0], from, min(end-from, vector.BatchRows))); err != nil {
				return err
			}
		}
	}
	return nil
}

// runValues are the values of one group, where they lie. Their prefixes tell them all apart.
type runValues struct {
	each   func(visit func(*vector.Vector) error) error
	most   int // that fit in memory
	sorter sorting.Sorter
}

func hasExactPrefixes(t arrow.DataType) bool {
	kind := vector.KindOf(t)
	return kind != vector.Bytes && kind != vector.Int128
}

func (v *runValues) count() (n int, err error) {
	err = v.each(func(items *vector.Vector) error {
		n += items.Len
		return nil
	})
	return n, err
}

// A band is the values whose prefixes lie in [least, greatest], and a rank among them.
type band struct {
	least, greatest uint64
	count, rank     int
}

// find returns the value of a rank among count, by radix selection.
func (v *runValues) find(t arrow.DataType, rank, count int) (_ *vector.Vector, err error) {
	b := band{0, math.MaxUint64, count, rank}
	for b.count > v.most && b.least < b.greatest {
		if b, err = v.narrow(b); err != nil {
			return nil, err
		}
	}
	var (
		kept   vector.Builder
		inside vector.Bitmap
		picked vector.Selection
		dense  vector.Buffer
	)
	kept.Reset(t)
	err = v.each(func(items *vector.Vector) error {
		if kept.Len() >= v.most { // so they are all equal
			return nil
		}
		inside = inside.Resize(items.Len)
		kernel.InRange(inside, v.sorter.Prefixes(sorting.Key{}, items), b.least, b.greatest)
		picked.Reset(inside, items.Len)
		return kept.Append(dense.Select(items, &picked))
	})
	if err != nil {
		return nil, err
	}
	rank = min(b.rank, kept.Len()-1)
	value, _ := selectRanks(kept.Vector(), []rankPair{{0, uint32(kept.Len()), rank, rank}})
	return value, nil
}

// narrow cuts a band into bins, and returns the one that has its rank.
func (v *runValues) narrow(b band) (band, error) {
	const binBits = 16
	shift := max(bits.Len64(b.greatest-b.least)-binBits, 0)
	counts := make([]int, 1<<binBits)
	least, greatest := b.greatest, b.least
	err := v.each(func(items *vector.Vector) error {
		for _, prefix := range v.sorter.Prefixes(sorting.Key{}, items) {
			if b.least <= prefix && prefix <= b.greatest {
				counts[(prefix-b.least)>>shift]++
				least, greatest = min(least, prefix), max(greatest, prefix)
			}
		}
		return nil
	})
	if err != nil {
		return b, err
	}
	bin := 0
	for ; b.rank >= counts[bin]; bin++ {
		b.rank -= counts[bin]
	}
	start := b.least + uint64(bin)<<shift
	return band{max(start, least), start + min(1<<shift-1, greatest-start), counts[bin], b.rank}, nil
}
