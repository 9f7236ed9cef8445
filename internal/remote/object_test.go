package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/scan"
)

const roundTrip = 20 * time.Millisecond

// A server has a file of any size, in which every 64th byte is a hash of its offset.
type server struct {
	pool Pool
	wrap func(io.Reader) io.Reader

	requests, sent, peak int64 // under the mutex of the pool
}

type pattern struct{}

func (pattern) ReadAt(dst []byte, offset int64) (int, error) {
	clear(dst)
	for i := -offset & 63; i < int64(len(dst)); i += 64 {
		dst[i] = byte(uint64(offset+i) * 0x9e3779b97f4a7c15 >> 56)
	}
	return len(dst), nil
}

func (s *server) open(ctx context.Context, size int64) *Object {
	return s.pool.Open(ctx, size, Streamed(func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		s.pool.mutex.Lock()
		s.requests, s.sent, s.peak = s.requests+1, s.sent+length, max(s.peak, s.pool.memory)
		s.pool.mutex.Unlock()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(roundTrip):
		}
		var body io.Reader = io.NewSectionReader(pattern{}, offset, min(length, size-offset))
		if s.wrap != nil {
			body = s.wrap(body)
		}
		return io.NopCloser(body), nil
	}))
}

func check(t *testing.T, o *Object, offset, length int64) {
	t.Helper()
	got, want := make([]byte, length), make([]byte, length)
	_, _ = pattern{}.ReadAt(want, offset)
	if err := scan.ReadAt(o, got, offset); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%d bytes at %d are wrong, or %v", length, offset, err)
	}
}

// measure runs use on a file, on a clock that only requests advance.
func measure(t *testing.T, s *server, size int64, use func(*Object)) (roundTrips int64) {
	synctest.Test(t, func(t *testing.T) {
		o, start := s.open(t.Context(), size), time.Now()
		use(o)
		roundTrips = int64(time.Since(start) / roundTrip)
		o.Close()
		if s.pool.memory != 0 || s.pool.requests != 0 || len(s.pool.waiting) != 0 {
			t.Errorf("%d bytes and %d requests are left", s.pool.memory, s.pool.requests)
		}
	})
	return roundTrips
}

func TestHeadAndFooterTakeOneRoundTrip(t *testing.T) {
	for size, requests := range map[int64]int64{100_000: 1, wholeSize: 1, 3 << 20: 2, 1 << 40: 2} {
		var s server
		trips := measure(t, &s, size, func(o *Object) {
			check(t, o, 0, 4096)
			check(t, o, size-8, 8)
			check(t, o, size-100_000, 99_992)
			if n, err := o.ReadAt(make([]byte, 5), size-3); n != 3 || !errors.Is(err, io.EOF) {
				t.Errorf("past the end: %d, %v", n, err)
			}
		})
		if trips != 1 || s.requests != requests {
			t.Errorf("%d bytes: %d round trips, %d requests", size, trips, s.requests)
		}
	}
}

func TestPrefetchJoinsNeighboursAndFetchesNothingTwice(t *testing.T) {
	ranges := []scan.Range{{Offset: 50 << 20, Length: 10 << 20}}
	for i := range int64(30) {
		ranges = append(ranges, scan.Range{Offset: 1<<20 + i*100_000, Length: 1000})
	}
	var s server
	trips := measure(t, &s, 1<<30, func(o *Object) {
		first, second := o.Prefetch(ranges), o.Prefetch(ranges[:9])
		first()
		first()
		for _, r := range ranges {
			check(t, o, r.Offset, r.Length)
		}
		second()
		synctest.Wait()
		if s.pool.memory != 0 { // a request lets go of its bytes just after it ends
			t.Errorf("%d bytes are held after their release", s.pool.memory)
		}
	})
	if trips != 1 || s.requests != 4 {
		t.Errorf("%d round trips, %d requests", trips, s.requests)
	}
}

func TestLongReadsStreamWithinBoundedMemory(t *testing.T) {
	const size, step = maxMemory + 100<<20, 200 << 10
	var s server
	trips := measure(t, &s, size, func(o *Object) {
		defer o.Prefetch([]scan.Range{{Length: size}})()
		buffer := make([]byte, step)
		for offset := int64(0); offset < size-2*step; offset += step + 100 {
			if err := scan.ReadAt(o, buffer, offset); err != nil {
				t.Error(err)
			}
			check(t, o, offset+step, 100)
		}
	})
	if trips > 30 || s.requests > 110 || s.sent > size || s.peak > maxMemory {
		t.Errorf("%d round trips, %d requests for %d bytes, %d held", trips, s.requests, s.sent, s.peak)
	}
}

func TestAnyConcurrentReadsAreRight(t *testing.T) {
	const size = 2 * maxMemory
	var s server
	measure(t, &s, size, func(o *Object) {
		defer o.Prefetch([]scan.Range{{Offset: 100 << 20, Length: maxMemory - 20<<20}})()
		var readers sync.WaitGroup
		for seed := range uint64(8) {
			readers.Go(func() {
				r := rand.New(rand.NewPCG(seed, 0))
				for range 30 {
					offset := r.Int64N(1 << r.IntN(29))
					release := o.Prefetch([]scan.Range{{Offset: offset - 1<<r.IntN(20), Length: 1 << r.IntN(23)}})
					check(t, o, offset, 1+r.Int64N(1<<r.IntN(21)))
					release()
				}
			})
		}
		readers.Wait()
	})
	if s.peak > maxMemory {
		t.Errorf("held %d bytes", s.peak)
	}
}

func TestCutBodiesAreResumedButNotForEver(t *testing.T) {
	s := server{wrap: func(body io.Reader) io.Reader {
		return io.MultiReader(io.LimitReader(body, 1000), iotest.ErrReader(io.ErrUnexpectedEOF))
	}}
	measure(t, &s, 20_000, func(o *Object) { check(t, o, 0, 20_000) })
	s.wrap = func(io.Reader) io.Reader { return strings.NewReader("") }
	measure(t, &s, 20_000, func(o *Object) {
		if _, err := o.ReadAt(make([]byte, 1), 0); errors.Is(err, io.EOF) || !strings.Contains(fmt.Sprint(err), "broke off") {
			t.Errorf("got %v, want word that it broke off, and no EOF", err)
		}
	})
}

func TestASilentServerIsGivenUpAndACancelledReadEnds(t *testing.T) {
	silent := func(ctx context.Context, _, _ int64) (io.ReadCloser, error) {
		r, w := io.Pipe()
		context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
		return r, nil
	}
	for patience, want := range map[time.Duration]string{time.Hour: errStalled.Error(), time.Second: "deadline exceeded"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			o := new(Pool).Open(ctx, 100, Streamed(silent))
			defer o.Close()
			if _, err := o.ReadAt(make([]byte, 1), 0); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}
