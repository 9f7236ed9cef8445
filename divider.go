package sluice

import (
	"context"
	"encoding/binary"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// A divider is one worker that sends the rows of a table to their divisions. It gathers
// them first, since small blocks are slow to merge.
type divider struct {
	writers     []pieceWriter
	table, keys int
	room        int // the bytes that it may gather for each division

	gathered []batches.Pool // by division
	hashes   []uint64
	places   []uint32
	router   batches.Router
	mover    batches.Mover
	encoder  block.Encoder
	frame    []byte
}

func (d *divider) drain(ctx context.Context, states vector.Stream) error {
	d.gathered = make([]batches.Pool, len(d.writers))
	err := vector.Drain(ctx, states, d.add)
	for division := 0; division < len(d.writers) && err == nil; division++ {
		err = d.flush(division)
	}
	return err
}

func (d *divider) add(batch *vector.Batch) error {
	if len(d.writers) == 1 {
		return d.write(0, batch)
	}
	d.hashes, d.places = mem.Resize(d.hashes, batch.Len), mem.Resize(d.places, batch.Len)
	agg.StableHash(d.hashes, batch.Columns[:d.keys])
	for row, hash := range d.hashes {
		d.places[row] = uint32(hash % uint64(len(d.writers)))
	}
	d.router.Route(d.places, len(d.writers))
	for division := range d.writers {
		if rows := d.router.Rows(division); len(rows) > 0 {
			if err := d.gather(division, batch, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *divider) gather(division int, batch *vector.Batch, rows []uint32) error {
	pool := &d.gathered[division]
	if pool.Len()+len(rows) > vector.BatchRows {
		if err := d.flush(division); err != nil {
			return err
		}
	}
	if err := pool.Add(d.mover.Take(batch.Columns, rows)); err != nil || pool.Size() <= min(d.room, scan.BatchBytes) {
		return err
	}
	return d.flush(division)
}

func (d *divider) flush(division int) error {
	pool := &d.gathered[division]
	if pool.Len() == 0 {
		return nil
	}
	defer pool.Reset()
	return d.write(division, pool.Rows())
}

func (d *divider) write(division int, batch *vector.Batch) (err error) {
	d.frame, err = block.AppendFrame(d.frame[:0], func(dst []byte) ([]byte, error) {
		return d.encoder.Append(binary.LittleEndian.AppendUint64(dst, uint64(d.table)), batch)
	})
	if err != nil {
		return err
	}
	return d.writers[division].write(d.frame)
}
