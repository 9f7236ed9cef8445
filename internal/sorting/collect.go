package sorting

import (
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

const (
	// runRows keeps the items and any one column of a run in memory within cache.
	runRows = 128 << 10
	// mostRows bounds a run on disk, where fewer runs are better, and a top-N.
	mostRows = 4 << 20
)

// A collector turns one worker's share of the input into runs. The worker meets
// rows in the input's order, so its own ties need no part numbers.
type collector struct {
	*workspace
	runs     []*run
	evicted  int // runs that are known to be on disk
	most     int // bytes in hand: less than the budget allows, after a refusal
	presized bool

	cutoff   cutoff
	filtered bool // the input drops the rows that the cutoff does not admit
	probe    vector.Batch
	admitted vector.Selection
	best     batches.Pool

	coders   []coder // one for each of the input's columns, unless there is a limit
	numbers  vector.Buffer
	numbered vector.Batch
}

func (c *collector) read(ctx context.Context, input vector.Stream) error {
	cursor := input.Open()
	defer cursor.Close()
	if filterable, ok := cursor.(batches.Filterable); ok && c.Limit >= 0 {
		c.offer(filterable)
	} else if c.Limit < 0 {
		c.coders = make([]coder, c.inputs)
	}
	for {
		part, ok, err := cursor.Claim(ctx)
		if err != nil {
			return err
		} else if !ok {
			return c.flush(true)
		}
		err = vector.DrainPart(ctx, cursor, func(batch *vector.Batch) error { return c.add(batch, part) })
		if err != nil {
			return err
		}
	}
}

func (c *collector) offer(to batches.Filterable) {
	var columns []int
	for _, key := range c.Keys {
		columns = append(columns, key.Column)
	}
	to.SetDynamicFilter(columns, func(keys *vector.Batch) vector.Bitmap {
		c.filtered = true
		return c.admit(keys)
	})
}

func (c *collector) admit(keys *vector.Batch) vector.Bitmap {
	return c.cutoff.admit(keys, &c.sorter, int(min(c.end(), int64(keys.Len))))
}

func (c *collector) add(batch *vector.Batch, part int) error {
	if err := batches.CheckRows(c.Account, "sorting the longest row", batch, rowCopies); err != nil {
		return err
	}
	if c.cutoff.isSet() && !c.filtered {
		c.probe.Len, c.probe.Columns = batch.Len, c.keys.of(c.Keys, batch.Columns).vectors
		c.admitted.Reset(c.admit(&c.probe), batch.Len)
		if c.admitted.Count == 0 {
			return nil
		}
		batch = c.taken.Take(batch.Columns, c.admitted.Rows())
	}
	c.numbered.Len, c.numbered.Columns = batch.Len, append(c.numbered.Columns[:0], batch.Columns...)
	if err := c.code(c.numbered.Columns); err != nil {
		return err
	}
	if len(c.types) > c.inputs {
		numbers := c.numbers.Flat(arrow.PrimitiveTypes.Uint32, batch.Len)
		kernel.Fill(vector.Values[uint32](numbers), uint32(part))
		c.numbered.Columns = append(c.numbered.Columns, numbers)
	}
	if err := c.hand.Add(&c.numbered); err != nil {
		return err
	}
	bytes := c.hand.Size() + c.hand.Len()*sortBytes
	if err := c.reserve(bytes); err != nil {
		return err
	}
	room := min(float64(c.handRows())/float64(c.hand.Len()), float64(c.most)/float64(bytes))
	if room <= 1 {
		return c.flush(false)
	}
	if !c.presized && room < 16 && c.reserved.TryGrowTo(int64(handSlack*room*float64(bytes))) {
		c.hand.Reserve(1.1 * room) // which spares the garbage of growing by steps
		c.presized = true
	}
	return nil
}

// code replaces the columns that are held as codes. Where one no longer can be, the rows in hand become a run.
func (c *collector) code(columns []*vector.Vector) (err error) {
	for i := range c.coders {
		if coder := &c.coders[i]; !coder.isOff && !coder.takes(columns[i]) {
			if err := c.flush(true); err != nil {
				return err
			}
			c.hand.Reset() // which forgets its types
			coder.isOff = true
		}
	}
	for i := 0; i < len(c.coders) && err == nil; i++ {
		if coder := &c.coders[i]; !coder.isOff {
			columns[i], err = coder.recoding.Recode(columns[i], &coder.strings)
		}
	}
	return err
}

// sortCoded is sort for a hand that may have codes.
func (c *collector) sortCoded(keep int) (err error) {
	c.columns = append(c.columns[:0], c.hand.Rows().Columns...)
	for i := range c.coders {
		if !c.coders[i].isOff {
			if c.columns[i], err = c.coders[i].decode(c.columns[i], &c.sorter); err != nil {
				return err
			}
		}
	}
	keys := c.keys.of(c.Keys, c.columns)
	for i, v := range keys.vectors {
		if v.Dict != nil {
			keys.vectors[i] = c.coders[c.Keys[i].Column].rank(v)
		}
	}
	c.order = c.sorter.order(keys, c.hand.Len(), keep)
	return nil
}

// reserve accounts for the bytes in hand, and lowers c.most if the pool has no more.
func (c *collector) reserve(bytes int) error {
	needed := handSlack * int64(bytes)
	for !c.reserved.TryGrowTo(needed) {
		if c.evicted == len(c.runs) {
			c.most = min(c.most, max(int(c.reserved.Size()/handSlack), c.leastHand))
			c.reserved.Resize(needed)
			break
		}
		if err := c.evict(c.runs[c.evicted]); err != nil {
			return err
		}
		c.evicted++
	}
	return nil
}

// handRows returns how many rows to collect before ordering them.
func (c *collector) handRows() int {
	switch {
	case c.end() <= mostRows/4:
		return 2 * int(c.end())
	case c.spilling.Load():
		return mostRows
	default:
		return runRows
	}
}

// flush orders the rows in hand, and drops those past the window. The others become
// a run unless they are few and more may come.
func (c *collector) flush(last bool) error {
	n := c.hand.Len()
	if n == 0 {
		return nil
	}
	keep := int(min(int64(n), c.end()))
	if err := c.sortCoded(keep); err != nil {
		return err
	}
	if int64(keep) == c.end() {
		if err := c.cutoff.set(&c.keys, c.order[keep-1]); err != nil {
			return err
		}
	}
	if !last && keep <= n/2 {
		return c.shrink()
	}
	defer c.hand.Reset()
	if c.Account.Available() > c.reserved.Size() { // the pool has room again
		c.most = c.handBytes
	}
	if bytes := c.hand.Size()/n*keep + keep; c.keep(bytes) {
		r, err := c.store(bytes)
		c.runs = append(c.runs, r)
		return err
	}
	c.runs = append(c.runs, new(run))
	return c.spill(c.runs[len(c.runs)-1])
}

// shrink leaves only the rows of c.order in hand.
func (c *collector) shrink() error {
	c.best.Reset()
	for batch := c.next(len(c.types)); batch != nil; batch = c.next(len(c.types)) {
		if err := c.best.Add(batch); err != nil {
			return err
		}
	}
	c.hand.Reset()
	return c.hand.Add(c.best.Rows())
}
