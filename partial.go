package sluice

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/route"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// A grouper stands in for a query's first grouping.
type grouper = func(input vector.Stream, spec agg.Spec) (vector.Stream, error)

// Partial reads the splits from one up to another, which it leaves out, and writes their
// groups' states as a piece for each division. A group belongs to the division that is
// the remainder of its keys' [agg.StableHash]. A file that is not as it was planned is
// an error that matches [scan.ErrChanged].
//
// The options give stores, threads and memory. Those for reading files are the plan's.
func (p *Plan) Partial(ctx context.Context, from, to int, pieces []io.Writer, options ...Option) (scan.Stats, error) {
	if from < 0 || from >= to || to > p.Splits() {
		return scan.Stats{}, fmt.Errorf("the plan has %s, not %s", nameSplits(0, p.Splits()), nameSplits(from, to))
	} else if len(pieces) != p.Divisions() {
		return scan.Stats{}, fmt.Errorf("the plan has %d divisions, not %d", p.Divisions(), len(pieces))
	}
	var rows vector.Stream
	var spec agg.Spec
	r, err := p.open(ctx, from, to, func(input vector.Stream, s agg.Spec) (vector.Stream, error) {
		rows, spec = input, s
		return agg.Group(input, s) // which is never read
	}, options)
	if err != nil {
		return scan.Stats{}, err
	}
	defer r.Close()
	head := pieceHead{Plan: p.id, From: from, To: to}
	if !p.Shuffles() {
		return scan.Stats{}, writePieces(pieces, head, func([]pieceWriter) error { return nil })
	}
	steps, err := agg.NewSteps(rows.Schema(), spec)
	if err != nil {
		return scan.Stats{}, err
	}
	head.States = describeStates(steps.Tables(), len(spec.Keys))
	workers := work.Threads(spec.Workers)
	// Builders take up to twice their size as they grow.
	room := int(cmp.Or(r.plan().Limits.Memory, math.MaxInt32) / int64(2*workers*len(pieces)))
	err = steps.Reduce(ctx, rows, func(partial agg.Partial) error {
		return writePieces(pieces, head, func(writers []pieceWriter) (err error) {
			for table := 0; table < len(partial) && err == nil; table++ {
				err = work.Run(ctx, workers, func(ctx context.Context, _ int) error {
					d := divider{writers: writers, table: table, keys: len(spec.Keys), room: room}
					return d.drain(ctx, partial[table])
				})
			}
			return err
		})
	})
	return r.Stats(), err
}

// writePieces begins a piece for each division, and ends them if fill succeeds.
func writePieces(pieces []io.Writer, head pieceHead, fill func([]pieceWriter) error) error {
	writers := make([]pieceWriter, len(pieces))
	for head.Division = range pieces {
		w := &writers[head.Division]
		w.w = pieces[head.Division]
		if err := w.begin(head); err != nil {
			return err
		}
	}
	err := fill(writers)
	for i := 0; i < len(writers) && err == nil; i++ {
		err = writers[i].end()
	}
	return err
}

// A divider is one worker that sends the rows of a table to their divisions. It gathers
// them first, since small blocks are slow to merge.
type divider struct {
	writers     []pieceWriter
	table, keys int
	room        int // the bytes that it may gather for each division

	gathered [][]vector.Builder // by division and column
	hashes   []uint64
	places   []uint32
	router   route.Router
	taken    vector.Buffer
	encoder  block.Encoder
	frame    []byte
}

func (d *divider) drain(ctx context.Context, states vector.Stream) error {
	d.gathered = make([][]vector.Builder, len(d.writers))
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
	if d.gathered[division] == nil {
		d.gathered[division] = make([]vector.Builder, len(batch.Columns))
		for i, column := range batch.Columns {
			d.gathered[division][i].Reset(column.Type)
		}
	}
	builders, size := d.gathered[division], 0
	if builders[0].Len()+len(rows) > vector.BatchRows {
		if err := d.flush(division); err != nil {
			return err
		}
	}
	for i, column := range batch.Columns {
		if err := builders[i].Append(d.taken.Take(column, rows)); err != nil {
			return err
		}
		size += builders[i].Size()
	}
	if size > min(d.room, scan.BatchBytes) {
		return d.flush(division)
	}
	return nil
}

func (d *divider) flush(division int) error {
	builders := d.gathered[division]
	if builders == nil || builders[0].Len() == 0 {
		return nil
	}
	batch := vector.Batch{Len: builders[0].Len()}
	for i := range builders {
		batch.Columns = append(batch.Columns, builders[i].Vector())
	}
	err := d.write(division, &batch)
	for i, column := range batch.Columns {
		builders[i].Reset(column.Type)
	}
	return err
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
