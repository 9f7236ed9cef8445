package kernel

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"

	"github.com/sluice/sluice/internal/mem"
)

const batchRows = 4096

// onEachPath runs body as a subtest or sub-benchmark for each path that this
// machine can take.
func onEachPath[T interface{ Run(string, func(T)) bool }](t T, body func(T)) {
	defer restorePath(useAVX2, useAVX512)
	if useAVX512 {
		t.Run("cpu=avx512", body)
	}
	useAVX512 = false
	if useAVX2 {
		t.Run("cpu=avx2", body)
	}
	useAVX2 = false
	t.Run("cpu=portable", body)
}

func restorePath(avx2, avx512 bool) { useAVX2, useAVX512 = avx2, avx512 }

// portably runs body on the Go twins.
func portably(body func()) {
	defer restorePath(useAVX2, useAVX512)
	useAVX2, useAVX512 = false, false
	body()
}

// A trial is one run of a kernel on n rows of seeded data.
type trial struct {
	testing.TB
	*rand.Rand
	n      int
	atEnd  bool // whether buffers touch the guard page after them, or the one before
	fenced int  // buffers handed out
}

func newTrial(tb testing.TB, n int, atEnd bool) *trial {
	return &trial{TB: tb, Rand: rand.New(rand.NewPCG(uint64(n), Bit(atEnd))), n: n, atEnd: atEnd}
}

// forLengths runs body on each path, for every length to past three bitmap words
// and for some long ones, with guard pages on either side.
func forLengths(t *testing.T, body func(c *trial)) {
	lengths := []int{504, 1000, batchRows, batchRows + 77}
	for n := range 200 {
		lengths = append(lengths, n)
	}
	onEachPath(t, func(t *testing.T) {
		debug.SetPanicOnFault(true)
		for _, n := range lengths {
			body(newTrial(t, n, true))
			body(newTrial(t, n, false))
		}
	})
}

// benchmark times, on each path, the call that prepare returns for a batch.
func benchmark(b *testing.B, name string, prepare func(c *trial) func()) {
	b.Run(name, func(b *testing.B) {
		onEachPath(b, func(b *testing.B) {
			call := prepare(newTrial(b, batchRows, true))
			for b.Loop() {
				call()
			}
		})
	})
}

// fences are reused by each trial, so tests in this package cannot be parallel.
var fences [][]byte

// guarded copies values next to a page that faults when touched.
func guarded[T any](c *trial, values []T) []T {
	const fenceSize = 1 << 20
	if c.fenced == len(fences) {
		fences = append(fences, newFence(c, fenceSize))
	}
	room := mem.Cast[T](fences[c.fenced])
	c.fenced++
	if c.atEnd {
		room = room[len(room)-len(values):]
	}
	return room[:copy(room, values):len(values)]
}

// noise returns n guarded elements of random bits. As an output, it shows what a
// kernel fails to write.
func noise[T any](c *trial, n int) []T {
	words := make([]uint64, n*mem.SizeOf[T]()/8+1)
	for i := range words {
		words[i] = c.Uint64()
	}
	return guarded(c, mem.Cast[T](words)[:n])
}

// numbers returns n guarded values, of which half are small or extreme.
func numbers[T Number](c *trial, n int) []T {
	values, special := noise[T](c, n), extremes[T]()
	for i := range values {
		if c.IntN(2) == 0 {
			values[i] = special[c.IntN(len(special))]
		}
	}
	return values
}

func extremes[T Number]() []T {
	if isFloat[T]() {
		inf := math.Inf(1)
		return []T{0, 1, -T(1), T(math.Copysign(0, -1)), T(inf), T(-inf), T(math.NaN()), -T(math.NaN())}
	}
	top := uint64(1) << (8*mem.SizeOf[T]() - 1)
	return []T{0, 1, 2, T(top - 1), T(top), T(top + 1), T(2*top - 2), T(2*top - 1)}
}

// bitmapOf returns a guarded bitmap of the rows among n for which set is true.
func bitmapOf(c *trial, n int, set func(row int) bool) []uint64 {
	bitmap := make([]uint64, Words(n))
	for row := range n {
		bitmap[row/64] |= Bit(set(row)) << (row % 64)
	}
	return guarded(c, bitmap)
}

// same requires got and want to hold the same bits.
func same[T any](c *trial, got, want []T) {
	if bytes.Equal(mem.Cast[byte](got), mem.Cast[byte](want)) {
		return
	}
	c.Helper()
	for i := range min(len(got), len(want)) {
		if !bytes.Equal(mem.Cast[byte](got[i:i+1]), mem.Cast[byte](want[i:i+1])) {
			c.Fatalf("%d rows: element %d of %T is %#v, want %#v", c.n, i, got, got[i], want[i])
		}
	}
	c.Fatalf("%d rows: got %d elements, want %d", c.n, len(got), len(want))
}

// panics requires call to be stopped by a check, and not by a guard page.
func panics(c *trial, call func()) {
	c.Helper()
	defer func() {
		cause := recover()
		if _, faulted := cause.(interface{ Addr() uintptr }); cause == nil || faulted {
			c.Fatalf("%d rows: want a panic from a check, got %v", c.n, cause)
		}
	}()
	call()
}
