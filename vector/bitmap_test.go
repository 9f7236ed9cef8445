package vector_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/vector"
)

func bitmapOf(n int, set func(row int) bool) vector.Bitmap {
	b := make(vector.Bitmap, (n+63)/64)
	for row := range n {
		if set(row) {
			b.Set(row)
		}
	}
	return b
}

func drawBitmap(t *rapid.T, n int) (vector.Bitmap, []uint32) {
	return randomBits(n, rapid.IntRange(0, 100).Draw(t, "percent"))
}

func sameBits(t *rapid.T, got vector.Bitmap, n int, set func(row int) bool) {
	t.Helper()
	if want := bitmapOf(n, set); !slices.Equal(got, want) {
		t.Fatalf("got %x, want %x", got, want)
	}
}

func TestPutAndSetRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at, offset := rapid.IntRange(0, 130).Draw(t, "at"), rapid.IntRange(0, 130).Draw(t, "offset")
		src, _ := drawBitmap(t, offset+200)
		for n := range 200 {
			before := func(row int) bool { return row < at && row%3 == 0 }
			got := bitmapOf(at+n, before)
			got.Put(at, slices.Clip(src.Bytes()[:(offset+n+7)/8]), offset, n)
			sameBits(t, got, at+n, func(row int) bool { return before(row) || row >= at && src.Get(offset+row-at) })
			got.SetRange(at, at+n)
			sameBits(t, got, at+n, func(row int) bool { return before(row) || row >= at })
		}
	})
}

func TestBitmapLogic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 200).Draw(t, "n")
		x, rows := drawBitmap(t, n)
		y, _ := drawBitmap(t, n)
		got := vector.Bitmap(nil).Resize(n)
		got.And(x, y)
		sameBits(t, got, n, func(row int) bool { return x.Get(row) && y.Get(row) })
		got.AndNot(x, y)
		sameBits(t, got, n, func(row int) bool { return x.Get(row) && !y.Get(row) })
		got.Not(x, n)
		sameBits(t, got, n, func(row int) bool { return !x.Get(row) })
		got.Or(x, y)
		sameBits(t, got, n, func(row int) bool { return x.Get(row) || y.Get(row) })
		for row := range x.Ones() {
			got.Clear(row)
		}
		sameBits(t, got, n, func(row int) bool { return !x.Get(row) && y.Get(row) })
		if x.Count() != len(rows) {
			t.Fatalf("counted %d of %d", x.Count(), len(rows))
		}
	})
}

func TestSelection(t *testing.T) {
	var whole, part vector.Selection
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 600).Draw(t, "n")
		bits, rows := drawBitmap(t, n)
		whole.Reset(bits, n)
		clear(bits)
		picks(t, &whole, n, rows)

		keep, kept := drawBitmap(t, len(rows))
		whole.Narrow(keep)
		rows = at(rows, kept)
		picks(t, &whole, n, rows)

		from := rapid.IntRange(0, n).Draw(t, "from")
		length := rapid.IntRange(0, n-from).Draw(t, "length")
		part.ResetRange(&whole, from, length)
		var inside []uint32
		for _, row := range rows {
			if int(row) >= from && int(row) < from+length {
				inside = append(inside, row-uint32(from))
			}
		}
		picks(t, &part, length, inside)
	})
}

func picks(t *rapid.T, s *vector.Selection, n int, rows []uint32) {
	t.Helper()
	numbers, picked := make([]uint32, n), make([]uint32, s.Count)
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	batches.Pick(picked, numbers, s)
	if s.Len != n || !slices.Equal(s.Rows(), rows) || !slices.Equal(picked, rows) {
		t.Fatalf("lists %v and picks %v of %d, want %v of %d", s.Rows(), picked, s.Len, rows, n)
	}
}
