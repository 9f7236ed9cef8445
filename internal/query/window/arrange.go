package window

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

var errOutOfOrder = errors.New("the rows of a window are out of order")

// An ordered is a table whose rows are in order, with what functions ask of it.
type ordered struct {
	*table
	partitions, peers marks
	present           []marks // by call that ignores NULLs: the rows that have a value
	trees             []tree  // by call of an aggregate
	account           *memory.Account
}

// An arranger puts rows in order, for one goroutine.
type arranger struct {
	ordering
	calls  []Call
	layout *hashtable.Layout

	encoder     hashtable.Encoder
	some        hashtable.Keys
	distinct    hashtable.Table
	ids, places []uint32
	firsts      []uint32
	columns     []*vector.Vector
	router      batches.Router
	sorter      sorting.Sorter
	taken       batches.Mover

	pager  pager
	starts vector.Bitmap
	last   batches.Pool // the row before the page that is being marked
	sliced batches.Mover
}

// arrange makes o a table of a batch's rows, and returns where each was. Both are valid
// until the next call.
func (a *arranger) arrange(ctx context.Context, o *ordered, batch *vector.Batch) (rows []uint32, err error) {
	partitions, err := a.group(batch)
	if err != nil {
		return nil, err
	}
	rows = a.router.Order()
	take := func() error {
		o.table = newTable(nil, nil, []page{{batch: a.taken.Take(batch.Columns, rows), rows: int32(batch.Len)}})
		return a.mark(ctx, o)
	}
	if err := take(); !errors.Is(err, errOutOfOrder) {
		return rows, err
	}
	keys := slices.Concat(a.order, a.ties)
	for partition := range partitions {
		if own := a.router.Rows(partition); len(own) > 1 {
			a.sorter.Reorder(own, keys, batch)
		}
	}
	return rows, take()
}

// group routes each row to its partition, and counts those. They are in the order of their keys.
func (a *arranger) group(batch *vector.Batch) (partitions int, _ error) {
	a.ids = mem.Resize(a.ids, batch.Len)
	if len(a.partition) == 0 {
		a.router.Route(a.ids, 1)
		return 1, nil
	}
	a.columns = appendKeys(a.columns[:0], a.partition, batch)
	keys := a.encoder.Encode(a.layout, a.columns)
	a.layout = keys.Layout
	a.distinct.Reset(a.layout, min(a.distinct.Len(), batch.Len))
	for from := 0; from < batch.Len; from += a.some.Len {
		a.some.Slice(keys, from, min(batch.Len-from, vector.BatchRows))
		if err := a.distinct.Intern(a.ids[from:from+a.some.Len], &a.some); err != nil {
			return 0, err
		}
	}
	partitions = a.distinct.Len()
	a.firsts, a.places = mem.Resize(a.firsts, partitions), mem.Resize(a.places, partitions)
	for row, id := range a.ids {
		a.firsts[id] = uint32(row)
	}
	for place, id := range a.sorter.Order(a.partition, a.taken.Take(batch.Columns, a.firsts)) {
		a.places[id] = uint32(place)
	}
	for row, id := range a.ids {
		a.ids[row] = a.places[id]
	}
	a.router.Route(a.ids, partitions)
	return partitions, nil
}

// mark sets the marks of o's table, or fails with errOutOfOrder.
func (a *arranger) mark(ctx context.Context, o *ordered) error {
	o.present = mem.ExtendTo(o.present, len(a.calls))
	all := []*marks{&o.partitions, &o.peers}
	for i, call := range a.calls {
		if call.IgnoreNulls {
			all = append(all, &o.present[i])
		}
	}
	for _, m := range all {
		m.reset(o.rows)
	}
	err := a.pager.scan(ctx, o.table, func(first int, batch *vector.Batch) error { return a.markPage(o, first, batch) })
	for _, m := range all {
		m.index()
	}
	return err
}

func (a *arranger) markPage(o *ordered, first int, batch *vector.Batch) error {
	a.starts = a.starts.Resize(batch.Len)
	clear(a.starts)
	if first == 0 {
		a.starts.Set(0)
	}
	if !a.split(a.partition, batch) {
		return errOutOfOrder
	}
	o.partitions.bits.Put(first, a.starts.Bytes(), 0, batch.Len)
	if !a.split(a.order, batch) {
		return errOutOfOrder
	}
	o.peers.bits.Put(first, a.starts.Bytes(), 0, batch.Len)
	if !a.split(a.ties, batch) {
		return errOutOfOrder
	}
	for i, call := range a.calls {
		if !call.IgnoreNulls {
			continue
		}
		if valid := batch.Columns[call.Args[0]].Valid; valid != nil {
			o.present[i].bits.Put(first, valid.Bytes(), 0, batch.Len)
		} else {
			o.present[i].bits.SetRange(first, first+batch.Len)
		}
	}
	a.last.Reset()
	return a.last.Add(a.sliced.Slice(batch, batch.Len-1, 1))
}

// split adds to a.starts the rows that differ from the one before in some keys.
func (a *arranger) split(keys []sorting.Key, batch *vector.Batch) (inOrder bool) {
	for _, key := range keys {
		v := batch.Columns[key.Column]
		if !a.starts.Get(0) {
			if order := key.Compare(a.last.Rows().Columns[key.Column], 0, v, 0); order > 0 {
				return false
			} else if order < 0 {
				a.starts.Set(0)
			}
		}
		if !a.sorter.Split(a.starts, key, v) {
			return false
		}
	}
	return true
}
