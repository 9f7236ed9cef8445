package expr

import (
	"runtime/debug"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// A Kernel computes a function for the rows of one batch. The arguments are flat,
// and hold arbitrary values under their NULLs: whatever it computes or fails for
// such a row, the result is NULL there. It returns a vector that it got from s.
// Several goroutines run it at once, each with its own Step.
type Kernel func(s *Step, args []*vector.Vector) *vector.Vector

// A Step is one goroutine's work on one part of an expression. It holds the result
// for the current batch, in memory that it reuses for the next.
type Step struct {
	node    *node
	program *program
	args    []*Step

	round, flatRound uint64
	cheapRound       uint64 // in which it was found to have no costly work
	out, flatOut     *vector.Vector
	failed           vector.Bitmap // the rows that have no value; nil if there is none
	valid            vector.Bitmap // while a kernel runs, the rows that are not NULL; nil for all

	buffer, flatBuffer vector.Buffer
	scalar             vector.Vector // a kernel's result, with valid
	operands           []*vector.Vector
	failures, validity vector.Bitmap  // memory for failed and for valid
	text               []byte         // memory for strings
	repeated           *vector.Vector // a constant, for the longest batch so far
	branches           []branch       // for each argument, if it may be needed for only some rows
	entries            *entryCache
	documents          *documents // the paths that other steps seek in its JSON
	state              any        // what a kernel keeps between batches
	scratch
}

// scratch is memory that a kernel may use while it runs.
type scratch struct {
	bits   vector.Bitmap
	words  []uint64
	view   vector.Buffer
	picked []uint32
	parts  parts

	cursors []kernel.Cursor
}

// stateOf returns the step's state, which starts as zero.
func stateOf[T any](s *Step) *T {
	if s.state == nil {
		s.state = new(T)
	}
	return s.state.(*T)
}

func (s *Step) rows() int { return s.program.batch.Len }

// Result returns a vector of the function's type, if that is not a string, for the
// kernel to fill: through [vector.Values], or every word of its Bits.
func (s *Step) Result() *vector.Vector { return s.buffer.Flat(s.node.typ, s.rows()) }

// Text returns a vector of strings. It calls write for each row that has no NULL
// argument, to append the row's string to dst.
func (s *Step) Text(write func(dst []byte, row int) []byte) *vector.Vector {
	out, offsets := s.buffer.Offsets(s.node.typ, s.rows(), nil)
	text, valid, room := s.text[:0], s.valid, s.room()
	offsets[0] = 0
	for row := range out.Len {
		if valid == nil || valid.Get(row) {
			text = write(text, row)
			if len(text) > room {
				return s.overflow()
			}
		}
		offsets[row+1] = uint32(len(text))
	}
	return s.keepText(out, text)
}

const mostText = 256 << 20

// maxText returns the most bytes of strings that expressions may make for one batch. Expressions are
// also computed where no query's pool is at hand, as constants are, so it goes by the limit of the process.
func maxText() int { return int(min(debug.SetMemoryLimit(-1)/2, mostText)) }

// room returns how many bytes of strings the step may make.
func (s *Step) room() int { return s.program.maxText - s.program.text }

func (s *Step) keepText(out *vector.Vector, text []byte) *vector.Vector {
	s.text, out.Data = text, text
	s.program.text += len(text)
	return out
}

// spend counts memory that a nested result takes as text, and reports whether there was room.
func (s *Step) spend(bytes int) bool {
	if bytes > s.room() {
		return false
	}
	s.program.text += bytes
	return true
}

// overflow fails all rows, for making more than maxText, and returns their result.
func (s *Step) overflow() *vector.Vector {
	s.program.overflowed = s.node
	setAll(s.marks(), s.rows())
	out := s.buffer.Nulls(s.node.typ, s.rows())
	out.Valid = nil
	return out
}

// Fail marks a row as having no value. That ends the query with a [*DataError],
// unless the row turns out not to be needed.
func (s *Step) Fail(row int) { s.marks().Set(row) }

// SetNull makes a row's result NULL.
func (s *Step) SetNull(row int) {
	if len(s.valid) == 0 || len(s.validity) == 0 || &s.valid[0] != &s.validity[0] {
		s.validity = s.validity.Resize(s.rows())
		setAll(s.validity, s.rows())
		copy(s.validity, s.valid)
		s.valid = s.validity
	}
	s.valid.Clear(row)
}

// isNull reports whether a kernel can skip a row.
func (s *Step) isNull(row int) bool { return s.valid != nil && !s.valid.Get(row) }

// narrow makes the rows NULL where valid is clear.
func (s *Step) narrow(valid vector.Bitmap) {
	switch {
	case valid == nil:
	case s.valid == nil:
		s.valid = valid
	default:
		s.validity = s.validity.Resize(s.rows())
		s.validity.And(s.valid, valid)
		s.valid = s.validity
	}
}

// marks returns the bitmap of failed rows, for adding to.
func (s *Step) marks() vector.Bitmap {
	if s.failed == nil {
		s.failures = s.failures.Resize(s.rows())
		s.failed = s.failures
		clear(s.failed)
	}
	return s.failed
}

// inherit fails the rows that an argument failed.
func (s *Step) inherit(arg *Step) {
	if arg.failed != nil {
		s.marks().Or(s.marks(), arg.failed)
	}
}

func (s *Step) runScalar(compute Kernel) *vector.Vector {
	s.valid = nil
	for i, arg := range s.args {
		s.operands[i] = arg.flat()
		s.narrow(s.operands[i].Valid)
	}
	s.scalar = *compute(s, s.operands)
	s.narrow(s.scalar.Valid)
	s.scalar.Valid = s.valid
	if s.failed != nil && s.valid != nil {
		s.failed.And(s.failed, s.valid)
	}
	for _, arg := range s.args {
		s.inherit(arg)
	}
	return &s.scalar
}
