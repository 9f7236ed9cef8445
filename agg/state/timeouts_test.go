package state_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/vector"
)

func TestDeadlineIsPerKey(t *testing.T) {
	op := traced(t, byEvents, countUntil(map[string]int64{"a": 2000, "b": 5000}))
	expect(t, op, "a@4000 b@4000", "a+1 b+1")
	expect(t, op, "c@7000", "a!=1 c+1")
	expect(t, op, "", "b!=1")
}

func TestDurationNeedsProcessingTimeAndTimestampEventTime(t *testing.T) {
	for _, spec := range []state.Spec{watermarked, byClock(new(int64)), byEvents} {
		within(t, spec, func(h *handle) {
			for needs, err := range map[state.Timeouts]error{
				state.ProcessingTime: h.TimeoutAfter(time.Second), state.EventTime: h.TimeoutAt(ms(1)),
			} {
				if needs == spec.Timeouts {
					is(t, err, nil)
				} else {
					is(t, err, state.ErrTimeout)
				}
			}
		})
	}
}

func TestZeroOrNegativeTimeoutIsAnError(t *testing.T) {
	within(t, byClock(new(int64)), func(h *handle) {
		is(t, h.TimeoutAfter(0), state.ErrTimeout)
		is(t, h.TimeoutAfter(-time.Second), state.ErrTimeout)
	})
	within(t, byEvents, func(h *handle) {
		is(t, h.TimeoutAt(time.Time{}), state.ErrTimeout)
		is(t, h.TimeoutAt(time.Time{}.Add(-time.Hour)), state.ErrTimeout)
	})
}

func TestTimestampBelowTheWatermarkIsAnErrorButEqualIsNot(t *testing.T) {
	op := traced(t, byEvents, countUntil(map[string]int64{"equal": 2000, "below": 1999}))
	expect(t, op, "a@3000", "a+1")
	expect(t, op, "equal@3000", "equal+1")
	_, err := fire(t.Context(), op, input("below@3000"))
	is(t, err, state.ErrTimeout)
}

func TestProcessingDeadlineIsTheTriggersStartPlusTheDuration(t *testing.T) {
	now := int64(1000)
	spec := byClock(&now)
	spec.Workers = 1
	op := traced(t, spec, func(key string, rows *vector.Batch, h *handle) error {
		now += 100
		if !h.TimedOut() && !h.Now().Equal(ms(1000)) {
			t.Errorf("%s sees %s", key, h.Now())
		}
		return countFor(time.Second)(key, rows, h)
	})
	expect(t, op, "a b", "a+1 b+1")
	now = 2000
	expect(t, op, "", "")
	now = 2001
	expect(t, op, "", "a!=1 b!=1")
}

func TestKeyTimesOutOnlyOnceTheWatermarkIsPastItsDeadline(t *testing.T) {
	op := traced(t, byEvents, countUntil(map[string]int64{"a": 2000}))
	expect(t, op, "a@3000", "a+1")
	expect(t, op, "b@3001", "b+1")
	expect(t, op, "", "a!=1")
}

func TestTimeoutCallHasNoRowsAndTheStoredState(t *testing.T) {
	op := traced(t, byEvents, func(key string, rows *vector.Batch, h *handle) error {
		if key == "a" && h.TimedOut() != (len(vector.Values[int64](rows.Columns[1])) == 0) {
			t.Error("the column does not match the call")
		}
		return countUntil(map[string]int64{"a": 2000})(key, rows, h)
	})
	expect(t, op, "a@1 a@9000", "a+2")
	expect(t, op, "", "a!=2")
}

func TestTimeoutKeepsTheStateAndFiresOnce(t *testing.T) {
	now := int64(0)
	op := traced(t, byClock(&now), countFor(time.Second))
	expect(t, op, "a", "a+1")
	now = 5000
	expect(t, op, "", "a!=1")
	expect(t, op, "", "")
	expect(t, op, "a", "a+1=1")
}

func TestEveryCallClearsTheDeadline(t *testing.T) {
	deadlines := map[string]int64{"a": 2000}
	op := traced(t, byEvents, countUntil(deadlines))
	expect(t, op, "a@1", "a+1")
	clear(deadlines)
	expect(t, op, "a@9000", "a+1=1")
	expect(t, op, "", "")
}

func TestDataCallsComeFirstAndADueKeyWithRowsGetsOnlyThat(t *testing.T) {
	now := int64(0)
	op := traced(t, byClock(&now), countFor(time.Second))
	expect(t, op, "a b c d", "a+1 b+1 c+1 d+1")
	now = 5000
	got := outputs(t, op, events("b e f"))
	same(t, sorted(got[:3])+", "+sorted(got[3:]), "b+1=1 e+1 f+1, a!=1 c!=1 d!=1")
}

// awaitOnly leaves keys with a deadline and no state, after one trigger or two.
func awaitOnly(key string, rows *vector.Batch, h *handle) error {
	if h.TimedOut() {
		return nil
	}
	h.Remove()
	if rows.Len == 2 {
		h.Update(len(key))
	}
	return h.TimeoutAfter(time.Second)
}

func TestDeadlineNeedsNoState(t *testing.T) {
	now := int64(0)
	op := traced(t, byClock(&now), awaitOnly)
	expect(t, op, "old old", "old+2")
	expect(t, op, "old new", "new+1 old+1=3")
	now = 5000
	expect(t, op, "", "new! old!")
}

// Spark keeps a row for such a key.
func TestKeyWithNeitherStateNorDeadlineLeavesNothingBehind(t *testing.T) {
	now, store := int64(0), new(spy)
	op := traced(t, with(byClock(&now), store), awaitOnly)
	outputs(t, op, events(manyKeys(20_000)))
	now = 5000
	same(t, len(outputs(t, op, nil)), 20_000)
	// Each partition keeps an empty page, and the one that vouches for it.
	if size := len(slices.Concat(store.values.Values()[1:]...)); size > 64*150 {
		t.Errorf("%d bytes are left", size)
	}
}

// runAll gives the outputs of each trigger of a Run.
func runAll(t *testing.T, op *operator, feed func(chan<- state.Input)) string {
	inputs := make(chan state.Input)
	go func() {
		defer close(inputs)
		feed(inputs)
	}()
	var all []string
	must(t, op.Run(t.Context(), inputs, func(out state.Output[string]) error {
		all = append(all, sorted(out.Rows))
		return nil
	}))
	return strings.Join(all, " | ")
}

func TestRunAddsAnEmptyTriggerWhenTheWatermarkAdvances(t *testing.T) {
	op := traced(t, byEvents, countUntil(map[string]int64{"a": 2000}))
	same(t, runAll(t, op, func(inputs chan<- state.Input) {
		inputs <- input("a@9000")
		inputs <- input("b@8001 late@8000")
	}), "a+1 | a!=1 | b+1")
}

func TestRunAddsEmptyTriggersAsProcessingTimePasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		op := traced(t, state.Spec{Keys: plain.Keys, Timeouts: state.ProcessingTime}, countFor(1500*time.Millisecond))
		same(t, runAll(t, op, func(inputs chan<- state.Input) {
			inputs <- input("a")
			time.Sleep(2500 * time.Millisecond)
		}), "a+1 |  | a!=1")
	})
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	is(t, traced(t, plain, count).Run(ctx, nil, nil), context.Canceled)
}

func TestEventTimeoutsWithoutAWatermarkAreRefused(t *testing.T) {
	is(t, refusal[string, int](state.Spec{Keys: plain.Keys, Timeouts: state.EventTime}), state.ErrNoWatermark)
}

func TestUndeclaredWatermarkIsAnError(t *testing.T) {
	within(t, plain, func(h *handle) {
		_, err := h.Watermark()
		is(t, err, state.ErrNoWatermark)
	})
}

func showWatermark(key string, rows *vector.Batch, h *handle) (string, error) {
	watermark, err := h.Watermark()
	if watermark.IsZero() {
		return fmt.Sprintf("%s+%d:none", key, rows.Len), err
	}
	return fmt.Sprintf("%s+%d:%d", key, rows.Len, watermark.UnixMilli()), err
}

func TestWatermarkFollowsEarlierTriggersAndNeverFalls(t *testing.T) {
	op := mapped(t, watermarked, showWatermark)
	expect(t, op, "a", "a+1:none")
	expect(t, op, "a@2000 b@5000", "a+1:none b+1:none")
	expect(t, op, "a@3000 c", "a+1:4000 c+1:4000")
	expect(t, op, "a@9000 b@1", "a+1:4000 b+1:4000")
	expect(t, op, "a", "a+1:8000")
}

func TestTimesBefore1970AreNotLateAtTheStart(t *testing.T) {
	op := mapped(t, byEvents, showWatermark)
	expect(t, op, "a@-5000", "a+1:none")
	expect(t, op, "a@-5000", "a+1:-6000")
	expect(t, op, "a@-5999 b@-6000", "a+1:-6000")
}

func TestLateRowsAreDroppedOnlyUnderEventTimeouts(t *testing.T) {
	for want, spec := range map[string]state.Spec{"a+1": watermarked, "": byEvents} {
		op := traced(t, spec, count)
		expect(t, op, "b@9000", "b+1")
		expect(t, op, "", "")
		expect(t, op, "a@1", want)
	}
}

func TestRowIsLateUpToThePreviousTriggersWatermark(t *testing.T) {
	op := mapped(t, byEvents, showWatermark)
	expect(t, op, "a@2000", "a+1:none")
	expect(t, op, "a@4000", "a+1:1000")
	out, err := fire(t.Context(), op, input("late@1000 passes@1500 passes@1001 untimed"))
	must(t, err)
	same(t, fmt.Sprint(sorted(out.Rows), " ", out.Late), "passes+2:3000 untimed+1:3000 1")
}

func TestKeyWithOnlyLateRowsIsNotCalledAndKeepsItsDeadline(t *testing.T) {
	op := traced(t, byEvents, countUntil(map[string]int64{"a": 6000}))
	expect(t, op, "a@5000", "a+1")
	expect(t, op, "", "")
	expect(t, op, "a@100 b@9000", "b+1")
	expect(t, op, "", "a!=1")
}

func TestEventTimesOfEveryUnit(t *testing.T) {
	units := arrow.FixedWidthTypes
	for unit, times := range map[arrow.DataType][2]string{
		units.Date32:       {"1969-03-01", "1969-03-02"},
		units.Timestamp_s:  {"9000-03-01 10:00:00", "9000-03-01 10:00:01"},
		units.Timestamp_us: {"1969-03-01 10:00:00.000001", "1969-03-01 10:00:00.000002"},
		units.Timestamp_ns: {"2024-03-01 10:00:00.000001", "2024-03-01 10:00:00.000001001"},
	} {
		spec := byEvents
		spec.Delay = 0
		op := traced(t, spec, count)
		outputs(t, op, streamOf(1, column(arrow.BinaryTypes.String, "a"), column(unit, times[0])))
		expect(t, op, "", "")
		same(t, outputs(t, op, streamOf(2, column(arrow.BinaryTypes.String, "late", "b"), column(unit, times[:]...))), []string{"b+1"})
	}
}

func TestEventTimeBeyondTheCalendarIsAnError(t *testing.T) {
	stamps := array.NewTimestampBuilder(memory.DefaultAllocator, &arrow.TimestampType{Unit: arrow.Nanosecond})
	stamps.Append(math.MaxInt64)
	_, err := fire(t.Context(), traced(t, byEvents, count), state.Input{Rows: streamOf(1, column(arrow.BinaryTypes.String, "a"), stamps.NewArray())})
	says(t, err, `column "at": an event time is after the year 9999`)
}
