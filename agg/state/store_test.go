package state_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/agg/state/bolt"
	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/vector"
)

// A spy is a store that counts what it is asked, and outlasts its operator.
type spy struct {
	values       btree.Map[string, []byte]
	seeks        atomic.Int64
	pagesWritten int
	err          error
}

const ledgerKey = "\x00"

func (s *spy) Open() error  { return nil }
func (s *spy) Close() error { return nil }

func (s *spy) Seek(key []byte) ([]byte, error) {
	s.seeks.Add(1)
	if at := s.values.Iter(); at.Seek(string(key)) {
		return at.Value(), nil
	}
	return nil, nil
}

func (s *spy) Write(changes iter.Seq2[[]byte, []byte]) error {
	if s.err != nil {
		return s.err
	}
	for key, value := range changes {
		s.values.Set(string(key), value)
		if value == nil {
			s.values.Delete(string(key))
		}
		s.pagesWritten++
	}
	s.pagesWritten-- // for the ledger
	return nil
}

func with(spec state.Spec, store state.Store) state.Spec {
	spec.Store = store
	return spec
}

func file(t *testing.T) state.Store { return bolt.File(filepath.Join(t.TempDir(), "state")) }

func manyKeys(n int) string {
	var rows strings.Builder
	for i := range n {
		fmt.Fprint(&rows, "k", i, " ")
	}
	return rows.String()
}

// refusal returns why no operator of these types can be made.
func refusal[K comparable, S any](spec state.Spec) error {
	op, err := state.Map(spec, func(K, *vector.Batch, *state.Handle[S]) (int, error) { return 0, nil })
	if err != nil {
		return err
	}
	return op.Close()
}

func TestTriggerCostsItsRowsAndDueTimeoutsNotTheStoredKeys(t *testing.T) {
	now, store := int64(0), new(spy)
	op := traced(t, with(byClock(&now), store), countFor(time.Second))
	expect(t, op, "due", "due+1")
	now = 1000
	outputs(t, op, events(manyKeys(50_000)))
	must(t, op.Close())
	now, store.pagesWritten = 1500, 0
	store.seeks.Store(0)
	expect(t, traced(t, with(byClock(&now), store), countFor(time.Second)), "k7", "due!=1 k7+1=1")
	// Each of the 64 partitions is asked for its first deadline.
	if seeks := store.seeks.Load(); seeks > 200 || store.pagesWritten > 12 || store.values.Len() < 900 {
		t.Errorf("%d seeks and %d writes, of %d pages", seeks, store.pagesWritten, store.values.Len())
	}
}

func TestStoreOfAnotherOperatorIsRefused(t *testing.T) {
	type first struct{ Count, Sum int }
	type renamed struct{ Count, Sum int }
	type swapped struct{ Sum, Count int }
	store := file(t)
	spec := with(plain, store)
	must(t, refusal[string, first](spec))
	for want, err := range map[string]error{
		"key type string, not int":                 refusal[int, first](spec),
		"Sum int}, not struct{Sum int; Count int}": refusal[string, swapped](spec),
		`key columns ["key"], not ["other"]`:       refusal[string, first](state.Spec{Keys: []string{"other"}, Store: store}),
		"timeouts NoTimeouts, not EventTime":       refusal[string, first](with(byEvents, store)),
	} {
		is(t, err, state.ErrMismatch)
		says(t, err, want)
	}
	must(t, refusal[string, renamed](spec))
}

func TestStoreOfALaterVersionIsRefused(t *testing.T) {
	store := new(spy)
	frame, err := block.AppendFrame(nil, func(dst []byte) ([]byte, error) { return append(dst, ledgerKey+"\x02"...), nil })
	must(t, err)
	store.values.Set(ledgerKey, frame)
	is(t, refusal[string, int](with(plain, store)), state.ErrVersion)
}

func TestChangedMissingOrOutdatedValueIsReported(t *testing.T) {
	store := new(spy)
	op := traced(t, with(plain, store), count)
	outputs(t, op, events(manyKeys(10_000)))
	outdated := store.values.Copy()
	outputs(t, op, events(manyKeys(10_000)))
	keys := store.values.Keys()
	for _, key := range []string{ledgerKey, keys[1], keys[2], keys[len(keys)-1]} {
		sound, _ := store.values.Get(key)
		changed := slices.Clone(sound)
		changed[len(changed)/2]++
		old, _ := outdated.Get(key)
		for _, value := range [][]byte{changed, nil, old} {
			must(t, store.Write(func(yield func(k, v []byte) bool) { yield([]byte(key), value) }))
			op, err := state.Map(with(plain, store), showKey[string])
			if err == nil {
				err = op.Trigger(t.Context(), input(manyKeys(10_000)), nil)
			}
			is(t, err, state.ErrDamaged)
		}
		store.values.Set(key, sound)
	}
}

// The model is two maps. States of all sizes come and go, so that pages split and vanish.
func TestRandomTriggersAgreeWithAModel(t *testing.T) {
	for name, store := range map[string]state.Store{"memory": nil, "file": file(t)} {
		r, now := rand.New(rand.NewPCG(1, uint64(len(name)))), int64(0)
		// decide picks what a call does from what it sees.
		decide := func(key string, rows int, old string) (state string, wait int64) {
			n := len(key) + int(key[len(key)-1]) + rows + len(old) + int(now)
			return strings.Repeat("x", []int{0, 0, 1, 5, 40, 300, n % 7 * 500}[n%7]+n%97/96*5000), int64(n%5) * 20
		}
		open := func() *state.Operator[string, string, string] {
			return mapped(t, with(byClock(&now), store), func(key string, rows *vector.Batch, h *state.Handle[string]) (_ string, err error) {
				old, _ := h.Get()
				next, wait := decide(key, rows.Len, old)
				h.Update(next)
				if next == "" {
					h.Remove()
				}
				if wait > 0 {
					err = h.TimeoutAfter(time.Duration(wait) * time.Millisecond)
				}
				return fmt.Sprint(key, "/", rows.Len, len(old), h.TimedOut()), err
			})
		}
		op, states, deadlines := open(), map[string]string{}, map[string]int64{}
		for range 25 {
			now += r.Int64N(40)
			var rows []string
			called := map[string]int{}
			for range []int{1, 30, 3000}[r.IntN(3)] {
				id := r.IntN(3000)
				key := fmt.Sprint(strings.Repeat("long", id%6), id)
				rows = append(rows, key)
				called[key]++
			}
			for key, deadline := range deadlines {
				if deadline < now {
					called[key] += 0
				}
			}
			var want []string
			for key := range called {
				want = append(want, fmt.Sprint(key, "/", called[key], len(states[key]), called[key] == 0))
				var wait int64
				states[key], wait = decide(key, called[key], states[key])
				delete(deadlines, key)
				if wait > 0 {
					deadlines[key] = now + wait
				}
			}
			if r.IntN(4) == 0 {
				is(t, op.Trigger(t.Context(), input(strings.Join(rows, " ")), refuse), errBroken)
			}
			if store != nil && r.IntN(3) == 0 {
				must(t, op.Close())
				op = open()
			}
			expect(t, op, strings.Join(rows, " "), sorted(want))
		}
	}
}
