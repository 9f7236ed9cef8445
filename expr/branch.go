package expr

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// A branch evaluates an argument for only the rows that need it. It copies those
// rows of the columns to a batch of their own, for a program of its own.
type branch struct {
	program *program
	picked  vector.Selection
	columns []vector.Buffer
	batch   vector.Batch
	spread  vector.Buffer
	failed  vector.Bitmap

	// What the branch of a choice gave, and the rows that took it.
	value    *vector.Vector
	code     uint32 // its place among the values
	constant bool
	taken    vector.Bitmap
}

// maxBranching is how deeply branches nest. Each computes again what it shares with
// the program around it, which would otherwise double at each level.
const maxBranching = 4

// flatFor returns the step's flat result and failed rows, which hold only for the
// wanted rows. They are valid until b is used again.
func (s *Step) flatFor(wanted vector.Bitmap, b *branch) (*vector.Vector, vector.Bitmap) {
	if s.program.depth == maxBranching || !s.hasCostlyWork() || 8*wanted.Count() > 7*s.rows() {
		return s.flat(), s.failed
	}
	columns := s.node.columns
	if b.program == nil {
		b.program, b.columns = newProgram(s.node), make([]vector.Buffer, len(columns))
		b.program.depth, b.batch.Columns = s.program.depth+1, make([]*vector.Vector, len(s.program.batch.Columns))
	}
	b.picked.Reset(wanted, s.rows())
	for i, column := range columns {
		b.batch.Columns[column] = b.columns[i].Select(s.program.batch.Columns[column], &b.picked)
	}
	b.batch.Len = b.picked.Count
	root := b.program.runOne(&b.batch)
	s.program.overflowed = cmp.Or(s.program.overflowed, b.program.overflowed)
	out := b.spread.Expand(root.flat(), wanted, s.rows())
	if root.failed == nil {
		return out, nil
	}
	b.failed = b.failed.Resize(s.rows())
	kernel.ExpandBits(b.failed, root.failed, wanted)
	return out, b.failed
}

// hasCostlyWork reports whether a costly call, this or one below it, has yet to be
// computed for each row of the batch.
func (s *Step) hasCostlyWork() bool {
	round := s.program.round
	if s.round == round || s.cheapRound == round || len(s.node.columns) == 0 || s.codedColumn() != nil {
		return false
	}
	if s.node.costly || slices.ContainsFunc(s.args, (*Step).hasCostlyWork) {
		return true
	}
	s.cheapRound = round
	return false
}

// argFor is flatFor for an argument, whose wanted rows that fail are failed for s.
func (s *Step) argFor(i int, wanted vector.Bitmap) *vector.Vector {
	v, failed := s.args[i].flatFor(wanted, s.branch(i))
	for w, word := range failed {
		s.marks()[w] |= word & wanted[w]
	}
	return v
}

func (s *Step) branch(i int) *branch {
	if s.branches == nil {
		s.branches = make([]branch, len(s.args))
	}
	return &s.branches[i]
}
