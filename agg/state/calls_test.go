package state_test

import (
	"database/sql"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/vector"
)

func TestKeyWithRowsGetsOneCallWithAllOfThem(t *testing.T) {
	expect(t, traced(t, plain, count), "a b a c a b", "a+3 b+2 c+1")
}

func TestKeyWithStateButNoRowsIsNotCalled(t *testing.T) {
	op := traced(t, plain, count)
	expect(t, op, "a b", "a+1 b+1")
	expect(t, op, "b", "b+1=1")
	expect(t, op, "", "")
}

func TestRowsKeepTheirOrderAndOutputsRepeatWithAnyWorkers(t *testing.T) {
	var rows strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&rows, "k%d@%d ", i%300, i)
	}
	run := func(workers int) []string {
		op := mapped(t, state.Spec{Keys: plain.Keys, Workers: workers}, func(key string, rows *vector.Batch, _ *handle) (string, error) {
			return fmt.Sprint(key, vector.Values[int64](rows.Columns[1])), nil
		})
		return outputs(t, op, events(rows.String()))
	}
	several := run(4)
	same(t, several, run(1))
	same(t, strings.Contains(sorted(several), "k7[7 307 607 907 1207 1507 1807 2107 2407 2707]"), true)
}

func TestNullKeyIsAGroupAndKeepsItsState(t *testing.T) {
	op := mapped(t, plain, func(key sql.Null[string], rows *vector.Batch, h *handle) (string, error) {
		err := count("", rows, h)
		n, _ := h.Get()
		return fmt.Sprintf("%s/%v=%d", key.V, key.Valid, n), err
	})
	expect(t, op, "a @1 null null", "/false=2 /true=1 a/true=1")
	expect(t, op, "null", "/false=3")
}

func TestMapGivesOneOutputForEachCallTimeoutsIncluded(t *testing.T) {
	now := int64(1000)
	op := traced(t, byClock(&now), countFor(time.Second))
	expect(t, op, "a a", "a+2")
	now = 5000
	expect(t, op, "b", "a!=2 b+1")
}

func TestFlatMapGivesAnyNumberOfOutputs(t *testing.T) {
	op, err := state.FlatMap(plain, func(key string, rows *vector.Batch, _ *handle, emit func(string)) error {
		for range rows.Len - 1 {
			emit(key)
		}
		return nil
	})
	must(t, err)
	expect(t, op, "a b b c c c", "b c c")
}

// There is no output mode to declare: the receiver appends or upserts as it likes.
func TestTriggerDeliversOnlyItsOwnOutputs(t *testing.T) {
	op := traced(t, plain, count)
	first := outputs(t, op, events("a b"))
	expect(t, op, "a", "a+1=1")
	same(t, sorted(first), "a+1 b+1")
}

func TestNewKeyHasNoState(t *testing.T) {
	within(t, plain, func(h *handle) {
		if _, ok := h.Get(); ok || h.Exists() {
			t.Error("a state exists")
		}
	})
}

func TestUpdateShowsAtOnceAndLater(t *testing.T) {
	op := mapped(t, plain, func(_ string, _ *vector.Batch, h *handle) (string, error) {
		before := fmt.Sprint(h.Get())
		h.Update(7)
		return before + " " + fmt.Sprint(h.Get()), nil
	})
	expect(t, op, "a", "0 false 7 true")
	expect(t, op, "a", "7 true 7 true")
}

// Spark refuses null because it means absent there. Get's second result says that here.
func TestNilIsAStateLikeAnyOther(t *testing.T) {
	op := mapped(t, plain, func(_ string, _ *vector.Batch, h *state.Handle[*int]) (string, error) {
		defer h.Update(nil)
		return fmt.Sprint(h.Get()), nil
	})
	expect(t, op, "a", "<nil> false")
	expect(t, op, "a", "<nil> true")
}

// play takes steps such as "ur: 0 false": a trigger that updates and then removes one
// key's state, and what Get then returns.
func play(t *testing.T, steps ...string) {
	t.Helper()
	var letters, want string
	op := mapped(t, plain, func(_ string, _ *vector.Batch, h *handle) (string, error) {
		for i, letter := range letters {
			if letter == 'u' {
				h.Update(i + 1)
			} else {
				h.Remove()
			}
		}
		return fmt.Sprint(h.Get()), nil
	})
	for _, step := range steps {
		letters, want, _ = strings.Cut(step, ": ")
		expect(t, op, "a", want)
	}
}

func TestRemoveShowsAtOnceAndLaterAndMayRemoveNothing(t *testing.T) {
	play(t, "r: 0 false", "u: 1 true", "r: 0 false", ": 0 false")
}

func TestLastOfUpdateAndRemoveCounts(t *testing.T) {
	play(t, "uru: 3 true", ": 3 true", "rur: 0 false", ": 0 false")
}

func TestCallThatDoesNeitherKeepsTheStateAndStoresNothing(t *testing.T) {
	store := new(spy)
	op := traced(t, with(plain, store), func(_ string, rows *vector.Batch, h *handle) error {
		if rows.Len == 2 {
			h.Update(5)
		}
		return nil
	})
	expect(t, op, "a a", "a+2")
	store.pagesWritten = 0
	expect(t, op, "a new", "a+1=5 new+1")
	expect(t, op, "a new", "a+1=5 new+1")
	same(t, store.pagesWritten, 0)
}

func TestChangingTheStateWithoutUpdateStoresNothing(t *testing.T) {
	op := mapped(t, plain, func(_ string, _ *vector.Batch, h *state.Handle[map[string]int]) (string, error) {
		m, ok := h.Get()
		if !ok {
			h.Update(map[string]int{"n": 1})
			return "new", nil
		}
		m["n"]++
		return fmt.Sprint(m["n"]), nil
	})
	expect(t, op, "a", "new")
	expect(t, op, "a", "2")
	expect(t, op, "a", "2")
}

func TestChangesMadeWhileEmittingCount(t *testing.T) {
	op, err := state.FlatMap(plain, func(_ string, _ *vector.Batch, h *handle, emit func(string)) error {
		for range 2 {
			n, _ := h.Get()
			emit(fmt.Sprint(n))
			h.Update(n + 1)
		}
		return nil
	})
	must(t, err)
	expect(t, op, "a", "0 1")
	expect(t, op, "a", "2 3")
}

func TestCallsRunInParallelEachWithItsOwnHandle(t *testing.T) {
	meeting := make(chan *handle)
	var met sync.Once
	done := make(chan struct{})
	op := traced(t, state.Spec{Keys: plain.Keys, Workers: 2}, func(_ string, _ *vector.Batch, h *handle) error {
		select {
		case meeting <- h:
		case other := <-meeting:
			if other == h {
				t.Error("two calls share a handle")
			}
			met.Do(func() { close(done) })
		case <-done:
		case <-time.After(time.Minute):
			return errBroken
		}
		return nil
	})
	expect(t, op, "a b c d", "a+1 b+1 c+1 d+1")
}

func batch(t *testing.T, op *operator, rows string) string {
	t.Helper()
	got, err := op.Batch(t.Context(), events(rows))
	must(t, err)
	return sorted(got)
}

func TestBatchCallsEachKeyOnceWithNoStateAndStoresNothing(t *testing.T) {
	op := traced(t, plain, func(key string, rows *vector.Batch, h *handle) error {
		err := count(key, rows, h)
		if n, ok := h.Get(); !ok || n < rows.Len {
			t.Error("the handle lost an update")
		}
		return err
	})
	expect(t, op, "a", "a+1")
	same(t, batch(t, op, "a b a"), "a+2 b+1")
	expect(t, op, "a b", "a+1=1 b+1")
}

func TestBatchHasNoTimeoutsOrLateRowsButChecksTheKind(t *testing.T) {
	op := traced(t, byEvents, func(key string, rows *vector.Batch, h *handle) error {
		is(t, h.TimeoutAfter(time.Second), state.ErrTimeout)
		return countUntil(map[string]int64{"a": 1, "due": 9000})(key, rows, h)
	})
	expect(t, op, "due@9000", "due+1")
	expect(t, op, "b@99000", "b+1")
	same(t, batch(t, op, "a@1 b@999000"), "a+1 b+1")
}

func TestBatchHasNoWatermark(t *testing.T) {
	same(t, batch(t, traced(t, watermarked, func(_ string, _ *vector.Batch, h *handle) error {
		_, err := h.Watermark()
		is(t, err, state.ErrNoWatermark)
		return nil
	}), "a@1"), "a+1")
}

var seeds = maps.All(map[string]int{"a": 10, "b": 20})

func TestSeedsApplyInTheFirstTriggerAndTheirKeysAreCalled(t *testing.T) {
	op := traced(t, plain, func(string, *vector.Batch, *handle) error { return nil })
	must(t, op.Seed(seeds))
	expect(t, op, "a c", "a+1=10 b=20 c+1")
	must(t, op.Seed(maps.All(map[string]int{"b": 1, "d": 1})))
	expect(t, op, "b", "b+1=20")
}

func TestSeedsApplyInABatch(t *testing.T) {
	op := traced(t, plain, count)
	must(t, op.Seed(seeds))
	same(t, batch(t, op, "a c"), "a+1=10 b=20 c+1")
}

func TestQuietSeedsAreStoredWithoutACall(t *testing.T) {
	op := traced(t, state.Spec{Keys: plain.Keys, QuietSeeds: true}, count)
	must(t, op.Seed(seeds))
	expect(t, op, "a", "a+1=10")
	expect(t, op, "a b", "a+1=11 b+1=20")
}

func TestKeySeededTwiceIsAnError(t *testing.T) {
	err := traced(t, plain, count).Seed(func(yield func(string, int) bool) { _ = yield("a", 1) && yield("a", 2) })
	says(t, err, "key a: it has two initial states")
}
