package sorting

import (
	"slices"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

// memoryBlockRows sets how far apart the fences of a run in memory are.
const memoryBlockRows = 128

// A run is rows in order.
type run struct {
	rows   *vector.Batch // nil if they are on disk
	bytes  int           // that are reserved for those
	blocks []block
	widest int // the bytes of the largest block

	fences     batches.Pool // the ranks of each block's last row
	fenceBytes int          // that are reserved for those
	unfenced   bool         // whether there was no room for them
}

type block struct {
	stored spill.Block
	end    int64 // rows of the run up to its last
	bytes  int   // that its rows take in hand
}

// start returns the number of rows before a block.
func (r *run) start(block int) int64 {
	if block == 0 {
		return 0
	}
	return r.blocks[block-1].end
}

// A workspace is the memory of one worker, in either phase of a sort.
type workspace struct {
	*config
	reserved memory.Reservation // for the most that the hand has held, since it keeps that memory
	hand     batches.Pool
	columns  []*vector.Vector // the hand's as they were ordered, with any codes as strings
	keys     keyColumns
	sorter   sorter
	order    []uint32 // the rows in hand that are still to be given out

	stretches []stretch // if there are any, each row in hand stands for one
	leading   vector.Batch

	taken, sliced, fenced, flat batches.Mover
	lasts                       []uint32
	writer                      spill.Writer
	reader                      spill.Reader
}

func (p *config) newWorkspace() *workspace {
	return &workspace{config: p, reserved: p.Account.NewReservation()}
}

// sort puts the first keep of the rows in hand into w.order.
func (w *workspace) sort(keys []Key, keep int) {
	w.columns = append(w.columns[:0], w.hand.Rows().Columns...)
	w.order = w.sorter.order(w.keys.of(keys, w.columns), w.hand.Len(), keep)
}

// next gives out the leading columns of some rows of w.order, or nil at its end.
func (w *workspace) next(columns int) *vector.Batch {
	n := min(len(w.order), vector.BatchRows)
	if n == 0 {
		return nil
	} else if len(w.stretches) > 0 {
		return w.nextOfStretch(columns)
	}
	batch := w.taken.Take(w.columns[:columns], w.order[:n])
	w.order = w.order[n:]
	return batch
}

// store gives out all of w.order as a run in memory. It goes column by column, so
// that what it reads at random stays in cache.
func (w *workspace) store(bytes int) (_ *run, err error) {
	r := &run{bytes: bytes, rows: &vector.Batch{Len: len(w.order), Columns: make([]*vector.Vector, len(w.types))}}
	for i, v := range w.columns {
		isKey := slices.ContainsFunc(w.Keys, func(key Key) bool { return key.Column == i })
		if v.Kind.Width() > 0 || v.Dict != nil && !isKey {
			r.rows.Columns[i] = new(vector.Buffer).Take(v, w.order)
		} else if v = w.fenced.Take([]*vector.Vector{v}, w.order).Columns[0]; v.Dict != nil {
			r.rows.Columns[i] = new(vector.Buffer).Flatten(v)
			r.rows.Columns[i].Valid = slices.Clone(v.Valid)
		} else if r.rows.Columns[i], err = v.Clone(); err != nil {
			return nil, err
		}
	}
	return r, w.extend(r, r.rows)
}

// spill gives out all of w.order to the end of a run on disk.
func (w *workspace) spill(r *run) error {
	for batch := w.next(len(w.types)); batch != nil; batch = w.next(len(w.types)) {
		if err := w.extend(r, w.flat.Flatten(batch.Columns, batch.Len)); err != nil {
			return err
		}
	}
	return nil
}

// evict moves a run to disk, unless it is there.
func (w *workspace) evict(r *run) error {
	rows := r.rows
	if rows == nil {
		return nil
	}
	w.spilling.Store(true)
	w.unfence(r)
	defer w.Account.Shrink(int64(r.bytes))
	*r = run{}
	return w.extend(r, rows)
}

// unfence drops a run's fences.
func (w *workspace) unfence(r *run) {
	w.dropFences(r.fenceBytes)
	r.fences, r.fenceBytes, r.unfenced = batches.Pool{}, 0, true
}

// extend adds a batch to a run's blocks.
func (w *workspace) extend(r *run, batch *vector.Batch) (err error) {
	w.lasts = w.lasts[:0]
	for from, n := 0, 0; from < batch.Len; from += n {
		b := block{}
		if r.rows != nil {
			n, b.bytes = w.fit(batch, from, memoryBlockRows)
		} else {
			n, b.bytes = w.fit(batch, from, batch.Len)
			if b.stored, err = w.writer.Write(w.File, w.sliced.Slice(batch, from, n)); err != nil {
				return err
			}
		}
		b.end = r.start(len(r.blocks)) + int64(n)
		r.blocks, r.widest = append(r.blocks, b), max(r.widest, b.bytes)
		w.lasts = append(w.lasts, uint32(from+n-1))
	}
	if r.unfenced {
		return nil
	}
	fences := w.fenced.Take(w.keys.of(w.ranks, batch.Columns).vectors, w.lasts)
	bytes := batches.Size(fences.Columns, 0, fences.Len)
	if !w.keepFences(bytes) {
		w.unfence(r)
		return nil
	}
	r.fenceBytes += bytes
	return r.fences.Add(fences)
}

// fit returns the size of a block of at most n rows that starts at a row.
func (w *workspace) fit(batch *vector.Batch, from, n int) (rows, bytes int) {
	const leastRows = 64 // or the fences of long keys would fill the memory
	size := func(n int) int { return batches.Size(batch.Columns, from, from+n) + n*sortBytes }
	n = min(n, batch.Len-from)
	few := min(n, leastRows)
	fewBytes := size(few)
	goal := min(max(w.blockBytes, fewBytes), w.leastHand/8)
	n = min(n, max(goal*few/fewBytes, 1))
	for bytes = size(n); bytes > goal+goal/4 && n > 1; bytes = size(n) {
		n /= 2
	}
	return n, bytes
}
