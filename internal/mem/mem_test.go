package mem_test

import (
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/mem"
)

func TestCastSharesMemoryAndKeepsWholeElements(t *testing.T) {
	words := []uint32{0x04030201, 0x08070605, 0}[:2]
	bytes := mem.Cast[byte](words)
	if !slices.Equal(bytes, []byte{1, 2, 3, 4, 5, 6, 7, 8}) || cap(bytes) != 12 {
		t.Fatalf("got %v with capacity %d, want 1 to 8 with 12", bytes, cap(bytes))
	}
	bytes[4] = 0xff
	if back := mem.Cast[uint32](bytes[4:11:11]); !slices.Equal(back, []uint32{0x080706ff}) || cap(back) != 1 {
		t.Errorf("got %x with capacity %d, want 80706ff with 1", back, cap(back))
	}
	if mem.Cast[uint64](bytes[:7:7]) != nil || mem.Cast[byte]([]uint64(nil)) != nil {
		t.Error("less than one element is not nil")
	}
}

func TestStringSharesMemory(t *testing.T) {
	b := []byte("abc")
	s := mem.String(b[1:])
	b[2] = 'x'
	if s != "bx" || mem.String(nil) != "" {
		t.Errorf("got %q, want bx", s)
	}
}

func TestMakeZeroes(t *testing.T) {
	for _, n := range []int{0, 1, 1 << 20} {
		if got := mem.Make[uint64](n); !slices.Equal(got, make([]uint64, n)) {
			t.Errorf("%d elements are not %d zeros", len(got), n)
		}
	}
}

func TestResizeReusesMemory(t *testing.T) {
	s := make([]int, 2, 8)
	if got := mem.Resize(s, 8); len(got) != 8 || &got[0] != &s[0] {
		t.Error("enough memory was not reused")
	}
	if got := mem.Resize(s, 9); len(got) != 9 || cap(got) < 12 {
		t.Errorf("grew to length %d and capacity %d", len(got), cap(got))
	}
}

func TestExtendKeepsContentAndGrowsGeometrically(t *testing.T) {
	var s, want []int
	moves := 0
	for i := range 1000 {
		before := cap(s)
		s = mem.Extend(s, 1)
		if cap(s) != before {
			moves++
		}
		s[i], want = i, append(want, i)
	}
	if !slices.Equal(s, want) || moves > 11 {
		t.Errorf("got %v after %d moves, want %v after at most 11", s, moves, want)
	}
}

func TestExtendToZeroesWhatItAdds(t *testing.T) {
	for n, want := range map[int][]int{0: {1}, 2: {1, 0}, 5: {1, 0, 0, 0, 0}} {
		if got := mem.ExtendTo([]int{1, 2, 3}[:1], n); !slices.Equal(got, want) {
			t.Errorf("to %d: got %v, want %v", n, got, want)
		}
	}
}
