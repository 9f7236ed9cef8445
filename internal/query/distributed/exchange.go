package distributed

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

// An exchanger is one worker that sends the rows of a table to their divisions. It gathers
// them first, since small blocks are slow to merge.
type exchanger struct {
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

func (e *exchanger) drain(ctx context.Context, states vector.Stream) error {
	e.gathered = make([]batches.Pool, len(e.writers))
	err := vector.Drain(ctx, states, e.add)
	for division := 0; division < len(e.writers) && err == nil; division++ {
		err = e.flush(division)
	}
	return err
}

func (e *exchanger) add(batch *vector.Batch) error {
	if len(e.writers) == 1 {
		return e.write(0, batch)
	}
	e.hashes, e.places = mem.Resize(e.hashes, batch.Len), mem.Resize(e.places, batch.Len)
	agg.StableHash(e.hashes, batch.Columns[:e.keys])
	for row, hash := range e.hashes {
		e.places[row] = uint32(hash % uint64(len(e.writers)))
	}
	e.router.Route(e.places, len(e.writers))
	for division := range e.writers {
		if rows := e.router.Rows(division); len(rows) > 0 {
			if err := e.gather(division, batch, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *exchanger) gather(division int, batch *vector.Batch, rows []uint32) error {
	pool := &e.gathered[division]
	if pool.Len()+len(rows) > vector.BatchRows {
		if err := e.flush(division); err != nil {
			return err
		}
	}
	if err := pool.Add(e.mover.Take(batch.Columns, rows)); err != nil || pool.Size() <= min(e.room, scan.BatchBytes) {
		return err
	}
	return e.flush(division)
}

func (e *exchanger) flush(division int) error {
	pool := &e.gathered[division]
	if pool.Len() == 0 {
		return nil
	}
	defer pool.Reset()
	return e.write(division, pool.Rows())
}

func (e *exchanger) write(division int, batch *vector.Batch) (err error) {
	e.frame, err = block.AppendFrame(e.frame[:0], func(dst []byte) ([]byte, error) {
		return e.encoder.Append(binary.LittleEndian.AppendUint64(dst, uint64(e.table)), batch)
	})
	if err != nil {
		return err
	}
	return e.writers[division].write(e.frame)
}
