package sorting_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// numbers returns 100 parts of 10 batches of 10 rows, and those rows.
func numbers() (*source, []string) {
	columns := []*vector.Vector{counting(10_000)}
	return cut(nil, columns, 10, 10), rowsOf(&vector.Batch{Len: 10_000, Columns: columns})
}

func TestLimitGivesItsWindow(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			n := r.IntN(3000)
			columns := []*vector.Vector{counting(n), drawColumn(r, flatTypes[r.IntN(len(flatTypes))], n)}
			input, window := cut(r, columns, 1+r.IntN(300), 1+r.IntN(5)), drawWindow(r, int64(n))
			input.before = func(context.Context, int, int) error { runtime.Gosched(); return nil }
			got, err := collect(t.Context(), sorting.Limit(input, window, accountOf(r.Int64N(2))), 1+r.IntN(5))
			if err != nil || input.open.Load() != 0 {
				t.Fatalf("%v, with %d cursors left open", err, input.open.Load())
			}
			checkRows(t, got, within(rowsOf(&vector.Batch{Len: n, Columns: columns}), window))
		})
	}
}

func TestLimitFailsOnlyForErrorsWithinIt(t *testing.T) {
	broken := errors.New("broken")
	for _, c := range []struct {
		batch int
		limit int64
		want  error
	}{{5, 350, nil}, {5, 351, broken}, {-1, 300, nil}, {-1, 301, broken}} {
		for cursors := 1; cursors < 8; cursors++ {
			input, rows := numbers()
			input.before = func(_ context.Context, part, batch int) error {
				runtime.Gosched()
				if part == 3 && batch == c.batch {
					return broken
				}
				return nil
			}
			got, err := collect(t.Context(), sorting.Limit(input, sorting.Range{Limit: c.limit}, nil), cursors)
			if !errors.Is(err, c.want) {
				t.Fatalf("%+v with %d cursors: %v", c, cursors, err)
			} else if err == nil {
				checkRows(t, got, rows[:c.limit])
			}
		}
	}
}

// The first part gives its rows only once the second is being read, which stalls
// with just enough rows, as all later ones do with none.
func TestLimitReadsInParallelAndInterrupts(t *testing.T) {
	input, rows := numbers()
	stalled := make(chan struct{})
	input.before = func(ctx context.Context, part, batch int) error {
		switch {
		case part == 0:
			<-stalled
		case part == 1 && batch == 2:
			close(stalled)
			fallthrough
		case part > 1:
			<-ctx.Done()
		}
		return ctx.Err()
	}
	got, err := collect(t.Context(), sorting.Limit(input, sorting.Range{Limit: 115}, nil), 4)
	if err != nil || input.open.Load() != 0 {
		t.Fatalf("%v, with %d cursors left open", err, input.open.Load())
	}
	checkRows(t, got, rows[:115])
}

func TestLimitReadsLittleAheadAndCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input := cut(nil, []*vector.Vector{counting(1 << 16)}, vector.BatchRows, 16)
		input.parts = slices.Repeat(input.parts, 1000)
		input.before = func(ctx context.Context, part, _ int) error {
			if part == 0 {
				<-ctx.Done()
			}
			return ctx.Err()
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			synctest.Wait()
			cancel()
		}()
		_, err := collect(ctx, sorting.Limit(input, sorting.Range{Limit: 1 << 40}, nil), 2)
		if held := 8 * input.rows.Load(); !errors.Is(err, context.Canceled) || held == 0 || held > 34<<20 {
			t.Errorf("got %v after reading %d bytes, want a cancellation after up to 34 MiB", err, held)
		}
		if input.open.Load() != 0 {
			t.Error("a cursor is left open")
		}
	})
}

func TestLimitWaitsForNoConsumer(t *testing.T) {
	input, rows := numbers()
	s := sorting.Limit(input, sorting.Range{Offset: 50, Limit: 333}, nil)
	first := s.Open()
	defer first.Close()
	if _, ok, err := first.Claim(t.Context()); !ok {
		t.Fatal(err)
	}
	var got []string
	err := vector.Drain(t.Context(), s, func(batch *vector.Batch) error {
		got = append(got, rowsOf(batch)...)
		return nil
	})
	if err != nil || input.rows.Load() != 390 {
		t.Fatalf("got %v after reading %d rows, want 390", err, input.rows.Load())
	}
	checkRows(t, got, rows[100:383])
}

func TestLimitDoesNotEndQuietlyOnceClosed(t *testing.T) {
	input, _ := numbers()
	s := sorting.Limit(input, sorting.Range{Limit: 5000}, nil)
	cursor := s.Open()
	if _, ok, err := cursor.Claim(t.Context()); !ok {
		t.Fatal(err)
	}
	cursor.Close()
	if _, err := collect(t.Context(), s, 1); err == nil || input.open.Load() != 0 {
		t.Errorf("%v, with %d cursors left open", err, input.open.Load())
	}
}
