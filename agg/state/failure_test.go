package state_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/vector"
)

func TestErrorFromTheFunctionFailsTheTriggerAndStopsTheRun(t *testing.T) {
	op := traced(t, plain, func(string, *vector.Batch, *handle) error { return errBroken })
	inputs := make(chan state.Input, 2)
	inputs <- input("a\x1b")
	inputs <- input("b")
	err := op.Run(t.Context(), inputs, func(state.Output[string]) error { panic("delivered") })
	is(t, err, errBroken)
	says(t, err, `trigger 1: key a\x1b: broken`)
	same(t, len(inputs), 1)
}

func TestNoChangeOfAFailedTriggerSurvives(t *testing.T) {
	for want, fail := range map[string]func(cancel func()) error{
		"broken":               func(func()) error { return errBroken },
		"panic: oops":          func(func()) error { panic("oops") },
		"ended its goroutine":  func(func()) error { runtime.Goexit(); return nil },
		"context canceled":     func(cancel func()) error { cancel(); return nil }, //nolint:unparam // the table sets its type
		"panic: runtime error": func(func()) error { return []error{}[len(t.Name())] },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		op := mapped(t, state.Spec{Keys: plain.Keys, Workers: 1}, func(_ string, _ *vector.Batch, h *state.Handle[[]int]) (string, error) {
			counts, ok := h.Get()
			if !ok {
				counts = []int{0}
			}
			counts[0]++
			h.Update(counts)
			if calls == 5 { // two keys have finished
				calls++
				return "", fail(cancel)
			}
			calls++
			return fmt.Sprint(counts[0]), nil
		})
		expect(t, op, "a b c", "1 1 1")
		_, err := fire(ctx, op, input("a b c"))
		says(t, err, want)
		expect(t, op, "a b c", "2 2 2")
		cancel()
	}
}

func at(position, rows string) state.Input {
	return state.Input{Rows: events(rows), Position: position}
}

func refuse(state.Output[string]) error { return errBroken }

func TestReplaySeesTheSameStateWatermarkAndProcessingTime(t *testing.T) {
	now, spec := int64(100), with(watermarked, file(t))
	spec.Now = func() time.Time { now += 100; return ms(now) }
	open := func() *operator {
		return mapped(t, spec, func(key string, rows *vector.Batch, h *handle) (string, error) {
			before, _ := h.Get()
			h.Update(before + rows.Len)
			call, err := showWatermark(key, rows, h)
			return fmt.Sprint(call, " state ", before, " at ", h.Now().UnixMilli()), err
		})
	}
	op := open()
	must(t, op.Trigger(t.Context(), at("first", "a@5000"), nil))
	want := state.Output[string]{Trigger: 2, Rows: []string{"a+1:4000 state 1 at 300"}}
	is(t, op.Trigger(t.Context(), at("second", "a@9000"), func(out state.Output[string]) error {
		same(t, out, want)
		return errBroken
	}), errBroken)
	must(t, op.Close())

	op = open()
	same(t, op.Position()+" "+fmt.Sprint(op.Pending()), "first secondtrue")
	replay, err := fire(t.Context(), op, at("second", "a@9000"))
	must(t, err)
	same(t, replay, want)
	same(t, op.Position()+" "+fmt.Sprint(op.Pending()), "second false")
	expect(t, op, "a", "a+1:8000 state 2 at 400")
	same(t, op.Position(), "second")
}

func TestOnlyTheFailedInputMayComeNext(t *testing.T) {
	op := traced(t, plain, count)
	is(t, op.Trigger(t.Context(), at("1", "a"), refuse), errBroken)
	is(t, op.Trigger(t.Context(), at("2", "a"), nil), state.ErrPosition)
	is(t, op.Trigger(t.Context(), state.Input{}, nil), state.ErrPosition)
	must(t, op.Trigger(t.Context(), state.Input{Position: "1"}, nil))
	expect(t, op, "a", "a+1")
}

func TestCommittedInputIsNotTakenAgain(t *testing.T) {
	op := traced(t, plain, count)
	must(t, op.Trigger(t.Context(), at("1", "a"), nil))
	is(t, op.Trigger(t.Context(), at("1", "a"), nil), state.ErrPosition)
	expect(t, op, "a", "a+1=1")
}

func TestFailedEmptyTriggerIsReplayedUnasked(t *testing.T) {
	now := int64(0)
	op := traced(t, byClock(&now), countFor(time.Second))
	expect(t, op, "a", "a+1")
	now = 5000
	is(t, op.Trigger(t.Context(), state.Input{}, refuse), errBroken)
	var got []string
	must(t, op.Trigger(t.Context(), at("1", "a"), func(out state.Output[string]) error {
		got = append(got, fmt.Sprint(out.Trigger, out.Rows))
		return nil
	}))
	same(t, got, []string{"2 [a!=1]", "3 [a+1=1]"})
}

func TestFailedWriteStopsTheOperator(t *testing.T) {
	store := new(spy)
	op := traced(t, with(plain, store), count)
	is(t, op.Trigger(t.Context(), input("a"), func(state.Output[string]) error { store.err = errBroken; return nil }), errBroken)
	store.err = nil
	says(t, op.Trigger(t.Context(), input("a"), nil), "must be closed and made anew")
	must(t, op.Close())
	is(t, op.Trigger(t.Context(), input("a"), nil), state.ErrClosed)
	expect(t, traced(t, with(plain, store), count), "a", "a+1")
}

func TestStateThatContainsItselfFailsTheTrigger(t *testing.T) {
	type ring struct{ Next *ring }
	op := mapped(t, plain, func(_ string, _ *vector.Batch, h *state.Handle[*ring]) (string, error) {
		r := new(ring)
		r.Next = r
		h.Update(r)
		return "", nil
	})
	says(t, op.Trigger(t.Context(), input("a"), nil), "key a: cannot store its state: a state_test.ring contains itself")
}
