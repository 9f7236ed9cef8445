package distributed

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Partial reduces the splits [from, to), and writes their groups' states, or a window's rows, as a piece for each division.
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
	// Builders take up to twice their size as they grow.
	room := func(workers int) int {
		return int(cmp.Or(run.Limits.Memory, math.MaxInt32) / int64(2*workers*len(pieces)))
	}
	exchange := func(tables []vector.Stream, keys, workers int) error {
		return writePieces(pieces, head, func(writers []pieceWriter) (err error) {
			for table := 0; table < len(tables) && err == nil; table++ {
				err = work.Run(ctx, workers, func(ctx context.Context, _ int) error {
					e := exchanger{writers: writers, table: table, keys: keys, room: room(workers)}
					return e.drain(ctx, tables[table])
				})
			}
			return err
		})
	}
	switch n := exchangeIn(q.Tree).(type) {
	case *logical.Window: // one worker keeps the rows in their order, which breaks ties
		head.States = describeStates([]*arrow.Schema{logical.NewLayout(exchanged(q.Tree, n), nil).Schema}, 0)
		err = exchange([]vector.Stream{run.Result}, len(slices.Compact(slices.Sorted(slices.Values(n.Partition)))), 1)
	case *logical.Aggregate:
		var steps *agg.Steps
		if steps, err = agg.NewSteps(run.Result.Schema(), run.Spec(n)); err != nil {
			return scan.Stats{}, err
		}
		head.States = describeStates(steps.Tables(), len(n.Keys))
		err = steps.Reduce(ctx, run.Result, func(partial agg.Partial) error {
			return exchange(partial, len(n.Keys), work.Threads(run.Workers))
		})
	}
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
