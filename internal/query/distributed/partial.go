package distributed

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
)

// Partial reduces the splits [from, to), and writes their groups' states as a piece for each division.
func (p *Plan) Partial(ctx context.Context, from, to int, pieces []io.Writer, s query.Settings) (scan.Stats, error) {
	if from < 0 || from >= to || to > p.Splits() {
		return scan.Stats{}, fmt.Errorf("the plan has %s, not %s", nameSplits(0, p.Splits()), nameSplits(from, to))
	} else if len(pieces) != p.Divisions() {
		return scan.Stats{}, fmt.Errorf("the plan has %d divisions, not %d", p.Divisions(), len(pieces))
	}
	q, err := p.open(ctx, from, to, nil, s)
	if err != nil {
		return scan.Stats{}, err
	}
	defer q.Close()
	head := pieceHead{Plan: p.id, From: from, To: to}
	if !p.Shuffles() {
		return scan.Stats{}, writePieces(pieces, head, func([]pieceWriter) error { return nil })
	}
	run, err := q.Start(belowExchange)
	if err != nil {
		return scan.Stats{}, err
	}
	groups, _ := logical.FirstAggregate(q.Tree)
	rows, spec := run.Result, run.Spec(groups)
	steps, err := agg.NewSteps(rows.Schema(), spec)
	if err != nil {
		return scan.Stats{}, err
	}
	head.States = describeStates(steps.Tables(), len(spec.Keys))
	workers := work.Threads(spec.Workers)
	// Builders take up to twice their size as they grow.
	room := int(cmp.Or(run.Limits.Memory, math.MaxInt32) / int64(2*workers*len(pieces)))
	err = steps.Reduce(ctx, rows, func(partial agg.Partial) error {
		return writePieces(pieces, head, func(writers []pieceWriter) (err error) {
			for table := 0; table < len(partial) && err == nil; table++ {
				err = work.Run(ctx, workers, func(ctx context.Context, _ int) error {
					d := exchanger{writers: writers, table: table, keys: len(spec.Keys), room: room}
					return d.drain(ctx, partial[table])
				})
			}
			return err
		})
	})
	return run.Stats(), err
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
