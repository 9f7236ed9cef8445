package bridge_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
)

// Tests in a synctest bubble fail if a goroutine outlives them.

type counted struct{ N int64 }

func TestOrderUnderAnyWorkers(t *testing.T) {
	s := fixture.Counting(slices.Repeat([]int{0, 1, 70000, 5, 0, 0, 4096, 300}, 5)...)
	for _, workers := range []int{0, 1, 2, 7, 100} {
		var next int64
		for row, err := range bridge.Rows[counted](t.Context(), s.Rewind(), bridge.Limits{Workers: workers}) {
			if err != nil || row.N != next {
				t.Fatalf("%d workers: got %d, want %d; error %v", workers, row.N, next, err)
			}
			next++
		}
		if next != 5*74402 {
			t.Errorf("%d workers: got %d rows, want %d", workers, next, 5*74402)
		}
	}
}

func TestRecordsOwnTheirMemory(t *testing.T) {
	r := bridge.Records(t.Context(), fixture.Counting(slices.Repeat([]int{5000}, 100)...), bridge.Limits{Workers: 2})
	var kept []arrow.Record
	for r.Next() {
		r.Record().Retain()
		kept = append(kept, r.Record())
	}
	r.Release()
	var next int64
	for _, record := range kept {
		for _, n := range record.Column(0).(*array.Int64).Int64Values() {
			next++
			if n != next-1 {
				t.Fatalf("got %d, want %d", n, next-1)
			}
		}
	}
	if next != 500000 || r.Err() != nil {
		t.Errorf("got %d rows, error %v, want 500000 rows", next, r.Err())
	}
}

func TestRecordsReuseOnlyWhatIsReleased(t *testing.T) {
	r := bridge.Records(t.Context(), fixture.Counting(slices.Repeat([]int{5000}, 300)...), bridge.Limits{Workers: 1})
	defer r.Release()
	kept, places := map[int64]arrow.Array{}, map[*int64]bool{}
	for first := int64(0); r.Next(); first += 5000 {
		column := r.Record().Column(0).(*array.Int64)
		if values := column.Int64Values(); values[0] != first || values[4999] != first+4999 {
			t.Fatalf("got %d to %d, want 5000 numbers from %d", values[0], values[4999], first)
		}
		if places[&column.Int64Values()[0]] = true; first%50000 == 0 {
			kept[first+7] = array.NewSlice(column, 7, 9) // which retains only the buffers
		}
	}
	for want, slice := range kept {
		if got := slice.(*array.Int64).Value(0); got != want {
			t.Errorf("a slice has %d, want %d", got, want)
		}
	}
	if len(kept) != 30 || len(places) > 150 { // 300 without reuse; with it, the number varies
		t.Errorf("300 records, of which %d were kept, lay in %d places", len(kept), len(places))
	}
}

func TestStringsOutliveTheirRecords(t *testing.T) {
	s := fixture.Repeat(0, 1, fixture.Of("s", arrow.BinaryTypes.String, ""))
	var got, want []string
	for i := range 50 {
		want = append(want, strconv.Itoa(100+i))
		s.Parts = append(s.Parts, fixture.Repeat(1, 1, fixture.Of("s", arrow.BinaryTypes.String, want[i])).Parts[0])
	}
	r := bridge.Records(t.Context(), s, bridge.Limits{Workers: 1})
	defer r.Release()
	for r.Next() {
		got = append(got, r.Record().Column(0).(*array.String).Value(0))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// endless has 32 KiB a batch and 320 MiB a part.
func endless() *fixture.Batches {
	return fixture.Repeat(1000, 10000, fixture.Of("n", bigint, slices.Repeat([]any{1}, 4096)...))
}

func TestWorkersWaitWithBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var batches [2]atomic.Int64
		s := endless()
		s.Before = func(_ context.Context, part, _ int) error { batches[part].Add(1); return nil }
		r := bridge.Records(t.Context(), s, bridge.Limits{Workers: 2})
		defer r.Release()
		for range 50 { // more than a worker that is ahead may hold
			if !r.Next() {
				t.Fatal(r.Err())
			}
		}
		synctest.Wait()
		if oldest, ahead := batches[0].Load()/32, batches[1].Load()/32; oldest > 54 || ahead < 16 || ahead > 33 {
			t.Errorf("the workers have read %d and %d MiB", oldest, ahead)
		}
	})
}

func TestLeavingEarlyStopsWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := endless()
		for _, err := range bridge.Rows[counted](context.Background(), s, bridge.Limits{Workers: 3}) {
			fixture.Must(0, err)
			break
		}
		if s.Claimed.Load() > 3 {
			t.Errorf("%d parts were claimed", s.Claimed.Load())
		}
	})
}

func TestFailuresStopEverything(t *testing.T) {
	for want, fail := range map[string]func() error{
		"bad page":         func() error { return errors.New("bad page") },
		"panicked: oops":   func() error { panic("oops") },
		"context canceled": nil,
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s := endless()
			s.Before = func(ctx context.Context, part, _ int) error {
				switch part {
				case 0:
					<-ctx.Done()
				case 2:
					synctest.Wait() // until the worker on part 1 waits for room
					if fail != nil {
						return fail()
					}
					cancel()
				}
				return nil
			}
			_, err := bridge.Write(ctx, io.Discard, bridge.ArrowStream, s, bridge.Limits{Workers: 3})
			fixture.WantError(t, err, want)
		})
	}
}

func TestFirstBadRowWins(t *testing.T) {
	s := fixture.Counting(30000, 0, 30000, 30000, 30000)
	var last error
	for _, last = range bridge.Rows[struct{ N uint16 }](t.Context(), s, bridge.Limits{Workers: 5}) {
		continue
	}
	if bad, ok := errors.AsType[*bridge.RowError](last); !ok || bad.Row != 65537 || bad.Value != "65536" {
		t.Errorf("got %v, want a RowError for row 65537 and its value", last)
	}
}
