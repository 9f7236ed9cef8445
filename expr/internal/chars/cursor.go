package chars

import (
	"iter"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// StretchRows is how many strings go through all steps of a search together. They stay
// in the nearest cache meanwhile.
const StretchRows = 256

// Cursors returns one at the start of each of the rows [from, to) of v. Their Rows count from 0.
func Cursors(memory []kernel.Cursor, v *vector.Vector, from, to int) []kernel.Cursor {
	cursors, starts, ends := mem.Resize(memory, to-from), v.Starts[from:to], v.Ends[from:to]
	for i := range cursors {
		cursors[i] = kernel.Cursor{At: starts[i], End: ends[i], Row: uint32(i), Mark: starts[i]}
	}
	return cursors
}

// Stretches yields the first row and the [Cursors] of each stretch of v.
func Stretches(memory *[]kernel.Cursor, v *vector.Vector) iter.Seq2[int, []kernel.Cursor] {
	return func(yield func(int, []kernel.Cursor) bool) {
		for from := 0; from < v.Len; from += StretchRows {
			*memory = Cursors(*memory, v, from, min(from+StretchRows, v.Len))
			if !yield(from, *memory) {
				return
			}
		}
	}
}

// SeekPast moves the cursors past the next occurrence of a text, and drops those that have none.
func SeekPast(cursors []kernel.Cursor, src, sought []byte) []kernel.Cursor {
	cursors = kernel.Seek(cursors, src, sought)
	for i := range cursors {
		cursors[i].At += uint32(len(sought))
	}
	return cursors
}

// CutPrefix moves the cursors past a text, and drops those that are at another.
func CutPrefix(cursors []kernel.Cursor, src, prefix []byte) []kernel.Cursor {
	for len(prefix) > 0 && len(cursors) > 0 {
		var stencil kernel.Stencil
		for ; len(prefix) > 0 && stencil.Room() > 0; prefix = prefix[1:] {
			stencil.Add(prefix[0], prefix[0])
		}
		cursors = kernel.Expect(cursors, src, &stencil)
	}
	return cursors
}

// CutSuffix ends the cursors' strings before a last text, and drops those that lack it.
// It overwrites their Marks.
func CutSuffix(cursors []kernel.Cursor, src, suffix []byte) []kernel.Cursor {
	if len(suffix) == 0 {
		return cursors
	}
	size := uint32(len(suffix))
	for i := range cursors {
		c := &cursors[i]
		c.Mark, c.At = c.At, c.End-min(size, c.End-c.At)
	}
	cursors = CutPrefix(cursors, src, suffix)
	for i := range cursors {
		c := &cursors[i]
		c.At, c.End = c.Mark, c.End-size
	}
	return cursors
}
