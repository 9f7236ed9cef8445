package agg

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Recipe is the implementation of an aggregate function. It builds that from one or more
// accumulators and a last step.
type Recipe struct {
	Result arrow.DataType
	Parts  []Part
	// Finish computes the results of some groups from the state of each part, in
	// dst or in the states' memory. For a group that a part has had no row of, the
	// first vector of its state is NULL. Without Finish, that vector is the result.
	Finish func(dst *vector.Buffer, parts []State) (*vector.Vector, error)

	// stream takes the place of Finish for one group, if the values that the only part collects do not fit in memory.
	stream func(*runValues) (*vector.Vector, error)
}

// Part is one accumulator of a function. It is fed the rows in which no argument
// is NULL.
type Part struct {
	New func() Accumulator

	name  string // parts with the same name and intake are shared
	rows  rowChoice
	grows bool // whether its state grows with the rows of a group
}

type rowChoice uint8

const (
	presentRows rowChoice = iota // where no argument is NULL, with the arguments
	nullRows                     // the others, without the arguments
	allRows                      // without the arguments
	rankedRows                   // where only the first argument may be NULL, with the arguments
	valuedRows                   // where the first argument is not NULL, with the arguments
	wholeRows                    // all, with the arguments
)

func (c rowChoice) hasArguments() bool { return c != nullRows && c != allRows }

// needs reports whether it matters if an argument is NULL.
func (c rowChoice) needs(argument int) bool {
	return c != wholeRows && (c != rankedRows || argument > 0) && (c != valuedRows || argument == 0)
}

// State is an accumulator's partial results: always the same number of flat
// vectors, with a row for each group. It is all that travels between workers and
// machines, and to disk. After the first vector, nil may stand for one of int64 zeros.
type State []*vector.Vector

// Accumulator folds values into arrays that are indexed by group id, for one
// goroutine. The vectors that it is given are flat, have no NULLs, and last only
// for the call.
type Accumulator interface {
	// Resize makes the groups number n, by adding new ones or by dropping all.
	Resize(n int)
	// Update folds row i of args into group ids[i], for each i.
	Update(ids []uint32, args []*vector.Vector) error
	// Merge does so for the rows of another accumulator's state.
	Merge(ids []uint32, other State) error
	// State is valid until the next Resize, Update or Merge.
	State() State
	// Size returns about the bytes that the groups take.
	Size() int
}

// A reducer is an accumulator with a faster way for n rows of group 0.
type reducer interface {
	reduce(n int, args []*vector.Vector)
}

// Array is a value for each group. An [Accumulator] that embeds one needs only
// Update and Merge.
type Array[T vector.Fixed] struct {
	Type    arrow.DataType // of a kind that is stored as T
	Initial T              // the value of a new group
	Values  []T

	view vector.Buffer
	out  [1]*vector.Vector
}

// Resize implements [Accumulator].
func (a *Array[T]) Resize(n int) {
	old := min(n, len(a.Values))
	a.Values = mem.Extend(a.Values[:old], n-old)
	kernel.Fill(a.Values[old:], a.Initial)
}

// State implements [Accumulator].
func (a *Array[T]) State() State {
	a.out[0] = a.view.View(a.Type, len(a.Values), mem.Cast[byte](a.Values))
	return a.out[:]
}

// Size implements [Accumulator].
func (a *Array[T]) Size() int { return len(a.Values) * mem.SizeOf[T]() }

// resized is Resize for a plain slice whose groups start as zero.
func resized[T any](array []T, n int) []T { return mem.ExtendTo(array[:min(n, len(array))], n) }
