package scan_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// A watched store counts what is asked of it. Its objects are Prefetchers.
type watched struct {
	scan.Store
	stall chan struct{} // if not nil, each read sends on it and then waits for its context

	mu               sync.Mutex
	listed           int
	opened           []string
	open, mostOpen   int
	held, mostHeld   int64 // prefetched bytes
	prefetched, cold int64 // bytes asked for ahead, and reads that began outside those
}

func watch(f files) *watched { return &watched{Store: scan.FS(f.fs())} }

func (w *watched) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.mostOpen, w.mostHeld = max(w.mostOpen, w.open), max(w.mostHeld, w.held)
}

func (w *watched) List(ctx context.Context, folder string) ([]scan.Entry, error) {
	w.update(func() { w.listed++ })
	return w.Store.List(ctx, folder)
}

func (w *watched) Open(ctx context.Context, file scan.Entry) (scan.Object, error) {
	object, err := w.Store.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	w.update(func() { w.open, w.opened = w.open+1, append(w.opened, file.Path) })
	return &watchedObject{Object: object, store: w, ctx: ctx}, nil
}

func (w *watched) requireIdle(t *testing.T) {
	t.Helper()
	w.update(func() {
		if w.open != 0 || w.held != 0 {
			t.Errorf("%d files are open and %d bytes are held", w.open, w.held)
		}
	})
}

type watchedObject struct {
	scan.Object
	store  *watched
	ctx    context.Context
	ranges []scan.Range
}

func (o *watchedObject) ReadAt(dst []byte, offset int64) (int, error) {
	if o.store.stall != nil {
		o.store.stall <- struct{}{}
		<-o.ctx.Done()
		return 0, errors.New("the connection was cut")
	}
	o.store.update(func() {
		if !slices.ContainsFunc(o.ranges, func(r scan.Range) bool { return r.Offset <= offset && offset < r.Offset+r.Length }) {
			o.store.cold++
		}
	})
	return o.Object.ReadAt(dst, offset)
}

func (o *watchedObject) Prefetch(ranges []scan.Range) func() {
	var size int64
	for _, r := range ranges {
		size += r.Length
	}
	w := o.store
	w.update(func() { w.held, w.prefetched, o.ranges = w.held+size, w.prefetched+size, append(o.ranges, ranges...) })
	return func() { w.update(func() { w.held -= size }) }
}

func (o *watchedObject) Close() error {
	o.store.update(func() { o.store.open-- })
	return o.Object.Close()
}

const pairRows = 100_000

// pairs returns a file of 20 groups, in which each of two columns takes 800 kB.
var pairs = sync.OnceValue(func() []byte {
	rows := make([]struct{ A, B int64 }, pairRows)
	for i := range rows {
		rows[i].A = int64(i)
	}
	return parquetOf(rows, parquet.MaxRowsPerRowGroup(pairRows/20))
})

// bothKinds has a long file with a footer and a long sequence, both of the numbers up to pairRows.
func bothKinds() files {
	return files{"pairs": pairs(), "lines": []byte(strings.ReplaceAll(numberLines(pairRows), "\n", "        \n"))}
}

func TestRangesAreFetchedAheadWithinTheMemory(t *testing.T) {
	for path, size := range map[string]int64{"pairs": 8 * pairRows, "lines": int64(len(bothKinds()["lines"]))} {
		for _, memory := range []int64{0, 150_000, 1000} {
			store := watch(bothKinds())
			table := openTable(t, path, scan.Options{Stores: map[string]scan.Store{"": store}})
			store.cold = 0
			requireNumbers(t, must(table.Scan(scan.Request{Columns: []int{0}, Memory: memory})), pairRows)
			store.requireIdle(t)
			if memory > 0 && store.mostHeld > memory {
				t.Errorf("%s: held %d of %d bytes", path, store.mostHeld, memory)
			}
			if memory != 1000 && (store.cold > 0 || store.prefetched < size || store.prefetched > size*3/2) {
				t.Errorf("%s within %d: fetched %d bytes ahead, and %d reads were not", path, memory, store.prefetched, store.cold)
			}
		}
	}
}

func TestAScanHoldsNothingWithoutCursorsAndCanGoOn(t *testing.T) {
	for path := range bothKinds() {
		store := watch(bothKinds())
		table := openTable(t, path, scan.Options{Stores: map[string]scan.Store{"": store}})
		s, rows := must(table.Scan(scan.Request{Columns: []int{0}})), 0
		for more := true; more; {
			cursor := s.Open()
			_, ok, err := cursor.Claim(t.Context())
			more = ok
			if ok {
				err = vector.DrainPart(t.Context(), cursor, func(b *vector.Batch) error {
					if first := vector.Values[int64](b.Columns[0])[0]; first != int64(rows) {
						return fmt.Errorf("row %d is %d", rows, first)
					}
					rows += b.Len
					return nil
				})
			}
			cursor.Close()
			if err != nil {
				t.Fatal(err)
			}
			store.requireIdle(t)
		}
		if rows != pairRows {
			t.Errorf("%s: got %d rows, want %d", path, rows, pairRows)
		}
	}
}

func TestCancellingOrClosingInterruptsReads(t *testing.T) {
	for path := range bothKinds() {
		for _, closing := range []bool{false, true} {
			store := watch(bothKinds())
			table := openTable(t, path, scan.Options{Stores: map[string]scan.Store{"": store}})
			store.stall = make(chan struct{}, 100)
			ctx, cancel := context.WithCancel(t.Context())
			var stopping sync.WaitGroup
			stopping.Go(func() {
				<-store.stall
				if closing {
					_ = table.Close()
				} else {
					cancel()
				}
			})
			err := vector.Drain(ctx, must(table.Scan(scan.Request{Columns: []int{0}})), func(*vector.Batch) error { return nil })
			stopping.Wait()
			if err == nil || errors.Is(err, context.Canceled) == closing {
				t.Errorf("%s, closing %v: got %v, want an error that is a cancellation unless closing", path, closing, err)
			}
			store.requireIdle(t)
			cancel()
		}
	}
}

func TestManyFilesShareFewDescriptors(t *testing.T) {
	// Their footers are too large for all to be kept.
	content := parquetOf([]numbered{{1}}, parquet.KeyValueMetadata("note", strings.Repeat("x", 50_000)))
	table := files{}
	for i := range 1000 {
		table[fmt.Sprint("t/", i)] = content
	}
	store := watch(table)
	got, _ := ask(t.Context(), "SELECT count(n) AS c FROM 't' WHERE n > 0", sluice.Store("", store), sluice.Threads(4))
	store.requireIdle(t)
	if got != "c int64: 1000" || store.mostOpen > 40 {
		t.Errorf("got %s with %d files open, want 1000 with up to 40", got, store.mostOpen)
	}
}
