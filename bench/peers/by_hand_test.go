package peers

import (
	"bytes"
	"runtime"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/bench/rowwise"
)

// A byHand is one query as a Go programmer would write it over a reader: typed loops and
// a map for each core. Only making the answer's rows is left for later, and is not timed.
type byHand func(tb testing.TB, r reader) (rows func() [][]rowwise.Value)

func maxPhoneByHand(tb testing.TB, r reader) func() [][]rowwise.Value {
	keep := func(greatest map[string]*[]byte, segment, phone []byte) {
		if best := greatest[string(segment)]; best == nil {
			greatest[string(segment)] = new(bytes.Clone(phone))
		} else if bytes.Compare(phone, *best) > 0 {
			*best = append((*best)[:0], phone...)
		}
	}
	partials := onAllCores(tb, r, func(greatest map[string]*[]byte, group int) error {
		return zip(r.texts(group, "C_MKTSEGMENT"), r.texts(group, "C_PHONE"), func(segments, phones []text) {
			for i, segment := range segments {
				keep(greatest, segment, phones[i])
			}
		})
	})
	for _, other := range partials[1:] {
		for segment, phone := range other {
			keep(partials[0], []byte(segment), *phone)
		}
	}
	return func() (rows [][]rowwise.Value) {
		for segment, phone := range partials[0] {
			rows = append(rows, []rowwise.Value{rowwise.ValueOf([]byte(segment)), rowwise.ValueOf(*phone)})
		}
		return rows
	}
}

func sumByIDByHand(tb testing.TB, r reader) func() [][]rowwise.Value {
	type total struct{ sum, count int64 }
	add := func(totals map[int64]total, id int64, more total) {
		t := totals[id]
		totals[id] = total{t.sum + more.sum, t.count + more.count}
	}
	partials := onAllCores(tb, r, func(totals map[int64]total, group int) error {
		return zip(r.int64s(group, "id"), r.int32s(group, "amount"), func(ids []int64, amounts []int32) {
			for i, id := range ids {
				add(totals, id, total{int64(amounts[i]), 1})
			}
		})
	})
	for _, other := range partials[1:] {
		for id, t := range other {
			add(partials[0], id, t)
		}
	}
	return func() (rows [][]rowwise.Value) {
		for id, t := range partials[0] {
			rows = append(rows, []rowwise.Value{rowwise.ValueOf(id), rowwise.ValueOf(t.sum), rowwise.ValueOf(t.count)})
		}
		return rows
	}
}

// onAllCores deals the row groups out to workers, and returns the map of each.
func onAllCores[K comparable, V any](tb testing.TB, r reader, add func(groups map[K]V, rowGroup int) error) []map[K]V {
	partials := make([]map[K]V, runtime.GOMAXPROCS(0))
	var workers errgroup.Group
	for worker := range partials {
		partials[worker] = make(map[K]V)
		workers.Go(func() (err error) {
			for group := worker; group < r.rowGroups() && err == nil; group += len(partials) {
				err = add(partials[worker], group)
			}
			return err
		})
	}
	must(tb, workers.Wait())
	return partials
}

// zip passes equally many values of two columns to visit, until they end.
func zip[X, Y any](first column[X], second column[Y], visit func([]X, []Y)) (err error) {
	var xs []X
	var ys []Y
	for {
		if len(xs) == 0 {
			if xs, err = first(); err != nil {
				return err
			}
		}
		if len(ys) == 0 {
			if ys, err = second(); err != nil {
				return err
			}
		}
		n := min(len(xs), len(ys))
		if n == 0 {
			return nil
		}
		visit(xs[:n], ys[:n])
		xs, ys = xs[n:], ys[n:]
	}
}
