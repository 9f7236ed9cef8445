package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/agg/state/internal/pages"
	"github.com/sluice/sluice/vector"
)

// ErrPosition reports an input that is not the one that has to come next.
var ErrPosition = errors.New("the input is out of turn")

// Input is what one trigger reads. The zero Input makes an empty trigger, which only
// lets deadlines pass.
type Input struct {
	Rows vector.Stream
	// Position says how far the caller's source has been read once these rows are
	// done: a file's name, say, or an offset. If it is empty, the last one stays.
	Position string
}

// Output is all that one trigger gives.
type Output[O any] struct {
	// Trigger counts from 1, and is the same in a replay. A target that stores it
	// with the rows, and skips a number that it has, gets each row exactly once.
	Trigger int64
	// Rows are the caller's to keep. Those of timeouts come last. The same input and
	// states give the same order.
	Rows []O
	Late int64 // rows of the input that were dropped
}

// Position returns that of the last input that has committed, or "".
func (o *Operator[K, S, O]) Position() string { return o.ledger.Load().Position }

// Pending returns the position of an input whose trigger has begun but not committed,
// in this process or an earlier one. That input has to come next.
func (o *Operator[K, S, O]) Pending() (position string, ok bool) {
	if begun := o.ledger.Load().Begun; begun != nil && !begun.Empty {
		return begun.Position, true
	}
	return "", false
}

// Trigger calls the function for each key that has rows in the input or a deadline that
// has passed, hands the outputs to deliver, and then commits. So outputs count as
// delivered once deliver returns nil: none is ever lost, but a failure or a kill before
// the commit repeats them. A nil deliver drops them. It must not start a trigger, or
// close the operator.
//
// A trigger that fails changes no state. The next is its replay, with the same number,
// watermark and processing time, and must have the same position. An empty trigger that
// failed is replayed unasked. To skip an input, give its position with no rows.
func (o *Operator[K, S, O]) Trigger(ctx context.Context, in Input, deliver func(Output[O]) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stopped != nil {
		return o.stopped
	}
	if begun := o.ledger.Load().Begun; begun != nil && begun.Empty && !in.empty() {
		if err := o.trigger(ctx, Input{}, deliver); err != nil {
			return err
		}
	}
	return o.trigger(ctx, in, deliver)
}

func (in Input) empty() bool { return in.Rows == nil && in.Position == "" }

func (o *Operator[K, S, O]) trigger(ctx context.Context, in Input, deliver func(Output[O]) error) error {
	p, err := o.newPass(ctx, in.Rows)
	if err != nil {
		return err
	}
	l, err := o.begin(in)
	if err != nil {
		return err
	}
	if p.fields, err = l.columns(in.Rows); err != nil {
		return err
	}
	p.store, p.roots = o.spec.Store, &l.Roots
	p.now, p.watermark, p.hasWatermark = l.Begun.Now, l.Watermark, o.spec.EventTime != ""
	if p.timeouts == EventTime {
		p.cutoff = l.Previous
	}
	if l.Triggers == 0 {
		p.seeds = &o.seeds
	}
	rows, err := p.run(ctx)
	if err == nil && deliver != nil {
		err = deliver(Output[O]{l.Triggers + 1, rows, p.late})
	}
	if err != nil {
		return fmt.Errorf("trigger %d: %w", l.Triggers+1, err)
	}
	l.Triggers, l.Position, l.Begun = l.Triggers+1, cmp.Or(in.Position, l.Position), nil
	l.Previous, l.Watermark = l.Watermark, max(l.Watermark, instantOf(p.latest.time().Add(-o.spec.Delay)))
	return o.save(l, p.writes[:]...)
}

// begin stores the intent of a trigger, unless it is a replay, and returns the ledger.
func (o *Operator[K, S, O]) begin(in Input) (ledger, error) {
	l := *o.ledger.Load()
	switch {
	case l.Begun != nil && (in.Position != l.Begun.Position || in.empty() != l.Begun.Empty):
		return l, fmt.Errorf("%w: trigger %d began with the input at position %q, and must be replayed with it",
			ErrPosition, l.Triggers+1, l.Begun.Position)
	case l.Begun != nil:
		return l, nil
	case in.Rows != nil && in.Position != "" && in.Position == l.Position:
		return l, fmt.Errorf("%w: position %q has already committed", ErrPosition, in.Position)
	}
	l.Begun = &intent{in.Position, instantOf(o.spec.Now()), in.empty()}
	return l, o.save(l)
}

// save stops the operator if it fails, since the write may have happened all the same.
func (o *Operator[K, S, O]) save(l ledger, writes ...[]pages.Write) error {
	if err := l.write(o.spec.Store, writes...); err != nil {
		o.stopped = fmt.Errorf("cannot write the store, so the operator must be closed and made anew: %w", err)
		return o.stopped
	}
	o.ledger.Store(&l)
	return nil
}

// Run makes a trigger of each input, until the channel is closed or a trigger fails.
// It adds the empty triggers that let deadlines pass: under [EventTime] whenever the
// watermark has advanced, and under [ProcessingTime] after each second without input.
func (o *Operator[K, S, O]) Run(ctx context.Context, inputs <-chan Input, deliver func(Output[O]) error) error {
	for {
		var in Input
		var idle <-chan time.Time
		_, pending := o.Pending()
		if o.spec.Timeouts == ProcessingTime && !pending {
			idle = time.After(time.Second)
		}
		if l := o.ledger.Load(); o.spec.Timeouts != EventTime || l.Watermark == l.Previous || pending {
			var open bool
			select {
			case in, open = <-inputs:
				if !open {
					return nil
				}
			case <-idle:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if err := o.Trigger(ctx, in, deliver); err != nil {
			return err
		}
	}
}

// Batch calls the function once for each key of an input that is complete, and returns
// the outputs. It starts from the seeds alone and stores nothing. No deadline passes
// and no row is late.
func (o *Operator[K, S, O]) Batch(ctx context.Context, rows vector.Stream) ([]O, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stopped != nil {
		return nil, o.stopped
	}
	p, err := o.newPass(ctx, rows)
	if err != nil {
		return nil, err
	}
	p.now, p.seeds, p.eventColumn = instantOf(o.spec.Now()), &o.seeds, none
	return p.run(ctx)
}
