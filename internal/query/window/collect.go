package window

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

const (
	// bucketBits and [dealer.hash] decide the order of the result, so they never change.
	bucketBits = 8
	// The rows that a worker deals out at once stay in its cache. More at once make fewer pages on disk.
	dealRows, dealBytes       = 64 << 10, 2 << 20
	spilledDealBytes          = 64 << 20
	rowCopies, bytesToArrange = 7, 48 // of a long row, from its page to the output; for each row
)

// A sink takes one worker's batches, each with the number of its part.
type sink interface {
	add(batch *vector.Batch, part int) error
	finish() error
}

// collect reads a stream into buckets, whose pages are in its order. Without keys there is one.
func (p *plan) collect(ctx context.Context, input vector.Stream, keys []sorting.Key, top Top, account *memory.Account) ([]*table, error) {
	buckets := 1
	if len(keys) > 0 {
		buckets <<= bucketBits
	}
	dealt := make([][][]page, p.Workers)
	err := work.Recruit(ctx, p.Workers, func(ctx context.Context, worker int) error {
		dealt[worker] = make([][]page, buckets)
		d := &dealer{plan: p, keys: keys, buckets: dealt[worker], reserved: p.Account.NewReservation()}
		d.shelf = shelf{account: account, file: p.space.File}
		if top.N > 0 {
			return p.drain(ctx, input, newPruner(p, d))
		}
		return p.drain(ctx, input, d)
	})
	if err != nil {
		return nil, err
	}
	dealt = slices.DeleteFunc(dealt, func(own [][]page) bool { return own == nil })
	tables := make([]*table, buckets)
	for bucket := range tables {
		var pages []page
		for _, own := range dealt {
			pages, own[bucket] = append(pages, own[bucket]...), nil
		}
		slices.SortStableFunc(pages, func(a, b page) int { return cmp.Compare(a.part, b.part) })
		tables[bucket] = newTable(p.types, p.space.File, pages)
	}
	return tables, nil
}

func (p *plan) drain(ctx context.Context, input vector.Stream, to sink) error {
	cursor := input.Open()
	defer cursor.Close()
	for {
		part, ok, err := cursor.Claim(ctx)
		if err != nil {
			return err
		} else if !ok {
			return to.finish()
		}
		err = vector.DrainPart(ctx, cursor, func(batch *vector.Batch) error {
			if err := batches.CheckRows(p.Account, "a window over the longest row", batch, rowCopies); err != nil {
				return err
			}
			return to.add(batch, part)
		})
		if err != nil {
			return err
		}
	}
}

// A dealer turns one worker's rows into a page for each bucket, a handful at a time.
type dealer struct {
	*plan
	shelf
	keys    []sorting.Key
	buckets [][]page

	hand     batches.Pool
	part     int // that the rows in hand are of
	reserved memory.Reservation

	hashes []uint64
	places []uint32
	router batches.Router
	sorter sorting.Sorter
	taken  batches.Mover
}

func (d *dealer) add(batch *vector.Batch, part int) error {
	if part != d.part {
		if err := d.deal(); err != nil {
			return err
		}
		d.part = part
	}
	if err := d.hand.Add(batch); err != nil {
		return err
	}
	size := d.hand.Size() + d.hand.Len()*bytesToArrange/2
	d.reserved.Resize(max(d.reserved.Size(), 2*int64(size)))
	var isFull bool
	switch {
	case len(d.keys) == 0:
		isFull = size >= min(d.workerBytes(128), dealBytes) // since each function holds a few such pages
	case d.spilling:
		isFull = size >= min(d.workerBytes(8), spilledDealBytes)
	default:
		isFull = size >= d.workerBytes(8) || d.hand.Size() >= dealBytes || d.hand.Len() >= dealRows
	}
	if isFull {
		return d.deal()
	}
	return nil
}

func (d *dealer) finish() error {
	defer d.reserved.Free()
	return d.deal()
}

func (d *dealer) deal() error {
	if d.hand.Len() == 0 {
		return nil
	}
	defer d.hand.Reset()
	rows, rowBytes := d.hand.Rows(), d.hand.Size()/d.hand.Len()+1
	d.route(rows)
	var kept *vector.Batch
	if d.keep(d.hand.Size()) {
		var err error
		if kept, err = copyRows(&d.taken, rows, d.router.Order()); err != nil {
			return err
		}
	}
	from := 0
	for bucket := range d.buckets {
		picked := d.router.Rows(bucket)
		if len(picked) == 0 {
			continue
		}
		next := page{batch: kept, from: int32(from), rows: int32(len(picked)), part: int32(d.part), bytes: int32(min(rowBytes*len(picked), 1<<30))}
		if kept == nil {
			if err := d.write(&next, d.taken.Take(rows.Columns, picked)); err != nil {
				return err
			}
		}
		d.buckets[bucket] = append(d.buckets[bucket], next)
		from += len(picked)
	}
	d.account.Grow(int64(min(len(d.buckets), rows.Len) * mem.SizeOf[page]()))
	return nil
}

func (d *dealer) route(rows *vector.Batch) {
	d.hashes, d.places = mem.Resize(d.hashes, rows.Len), mem.Resize(d.places, rows.Len)
	clear(d.hashes)
	for _, key := range d.keys {
		d.hash(rows.Columns[key.Column])
	}
	for row, hash := range d.hashes {
		d.places[row] = uint32(hash >> (64 - bucketBits))
	}
	d.router.Route(d.places, len(d.buckets))
}

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// hash mixes one more key into d.hashes. Keys that are made to collide only make a bucket large.
func (d *dealer) hash(v *vector.Vector) {
	const multiplier = 0x9e3779b97f4a7c15
	words := d.sorter.Prefixes(sorting.Key{}, v)
	switch v.Kind {
	case vector.Bytes:
		table := castagnoli()
		for row := range words {
			if text := v.Bytes(row); len(text) > 7 && !v.IsNull(row) {
				words[row] ^= uint64(crc32.Checksum(text, table))
			}
		}
	case vector.Int128:
		for row, halves := range mem.Cast[[2]uint64](v.Data)[:v.Len] {
			words[row] ^= halves[0] * kernel.Bit(!v.IsNull(row))
		}
	default:
	}
	for row, word := range words {
		mixed := (d.hashes[row] ^ word ^ word>>32) * multiplier
		d.hashes[row] = (mixed ^ mixed>>32) * multiplier
	}
}

// copyRows returns some rows in memory of their own.
func copyRows(mover *batches.Mover, batch *vector.Batch, rows []uint32) (_ *vector.Batch, err error) {
	copied := &vector.Batch{Len: len(rows), Columns: make([]*vector.Vector, len(batch.Columns))}
	for i, v := range batch.Columns {
		if v.Kind.Width() > 0 {
			copied.Columns[i] = new(vector.Buffer).Take(v, rows)
		} else if copied.Columns[i], err = mover.Take(batch.Columns[i:i+1], rows).Columns[0].Clone(); err != nil {
			return nil, err
		}
	}
	return copied, nil
}
