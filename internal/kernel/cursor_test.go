package kernel

import (
	"bytes"
	"slices"
	"testing"
)

// randomCursors returns a text of a few different bytes, and cursors in it.
func randomCursors(c *trial, longest uint32) ([]byte, []Cursor) {
	const size = 2000
	src, cursors := noise[byte](c, size), noise[Cursor](c, c.n)
	for i := range src {
		src[i] = src[i] % (2 + byte(c.n%3)) * 77
	}
	starts, ends := randomSpans(c, size, longest)
	for i := range cursors {
		cursors[i].At, cursors[i].End = starts[i], ends[i]
	}
	return src, cursors
}

// moved returns the cursors after a step, which gives -1 for those to drop.
func moved(cursors []Cursor, src []byte, step func(text []byte) int) (kept []Cursor) {
	for _, cursor := range cursors {
		if n := step(src[cursor.At:cursor.End]); n >= 0 {
			cursor.At += uint32(n)
			kept = append(kept, cursor)
		}
	}
	return kept
}

func TestSeek(t *testing.T) {
	forLengths(t, func(c *trial) {
		src, cursors := randomCursors(c, 200)
		sought := guarded(c, src[c.IntN(len(src)-40):][:c.n%35])
		want := moved(cursors, src, func(text []byte) int { return bytes.Index(text, sought) })
		same(c, Seek(cursors, src, sought), want)
	})
}

func TestSkip(t *testing.T) {
	forLengths(t, func(c *trial) {
		src, cursors := randomCursors(c, 300)
		copy(src, noise[byte](c, len(src)))
		set, passed := NewByteSet(func(byte) bool { return c.IntN(1+c.n) > 0 }), 0
		want := moved(cursors, src, func(text []byte) int {
			n := slices.IndexFunc(text, func(b byte) bool { return !set.Has(b) })
			if n < 0 {
				n = len(text)
			}
			passed += n
			return n
		})
		same(c, []int{Skip(cursors, src, set)}, []int{passed})
		same(c, cursors, want)
	})
}

func TestExpect(t *testing.T) {
	forLengths(t, func(c *trial) {
		src, cursors := randomCursors(c, 40)
		var stencil Stencil
		var ranges [][2]byte
		for range c.n % 33 {
			r := [][2]byte{{0, 0}, {77, 154}, {0, 255}}[min(c.IntN(2+c.n%33), 2)]
			stencil.Add(r[0], r[1])
			ranges = append(ranges, r)
		}
		want := moved(cursors, src, func(text []byte) int {
			for i, r := range ranges {
				if i == len(text) || text[i] < r[0] || text[i] > r[1] {
					return -1
				}
			}
			return len(ranges)
		})
		same(c, Expect(cursors, src, &stencil), want)
	})
}

func TestCursorsPastTheirEndPanic(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		c := newTrial(t, 1, true)
		src, cursors := noise[byte](c, 1000), []Cursor{{At: 9, End: 8}}
		panics(c, func() { Seek(cursors, src, src[:1]) })
		panics(c, func() { Skip(cursors, src, new(ByteSet)) })
		panics(c, func() { Expect(cursors, src, new(Stencil)) })
	})
}

func BenchmarkCursors(b *testing.B) {
	set, stencil := NewByteSet(func(b byte) bool { return b > 9 }), new(Stencil)
	stencil.Add(0, 127)
	for name, step := range map[string]func([]Cursor, []byte){
		"Seek":   func(cursors []Cursor, src []byte) { Seek(cursors, src, src[:6]) },
		"Skip":   func(cursors []Cursor, src []byte) { Skip(cursors, src, set) },
		"Expect": func(cursors []Cursor, src []byte) { Expect(cursors, src, stencil) },
	} {
		benchmark(b, name, func(c *trial) func() {
			src, cursors := randomCursors(c, 60)
			copy(src, noise[byte](c, len(src)))
			fresh := slices.Clone(cursors)
			return func() {
				copy(cursors, fresh)
				step(cursors, src)
			}
		})
	}
}
