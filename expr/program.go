package expr

import (
	"slices"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// A program evaluates nodes for one goroutine. It has one step for each distinct
// node, which runs when its result is first asked for in a batch.
//
// Steps compute every row, wanted or not, and raise no errors. They mark rows as
// failed, and the marks travel up with the values until a NULL, an operand that
// decides the row, or a dictionary entry that no row uses drops them. Only a mark
// that reaches a root is an error. So no kernel needs a selection, and a result
// can be shared by all who ask for it. Where that would waste much, a [branch]
// makes a smaller batch.
type program struct {
	roots []*Step
	batch *vector.Batch
	round uint64 // counts batches
	depth int    // the branches that it lies within

	text, maxText int   // the bytes of strings made for this batch, and their limit
	overflowed    *node // a call that found no room for more
}

func newProgram(roots ...*node) *program {
	p := &program{maxText: maxText()}
	steps := map[string]*Step{}
	for _, root := range roots {
		p.roots = append(p.roots, p.compile(root, steps))
	}
	return p
}

func (p *program) compile(n *node, steps map[string]*Step) *Step {
	key := n.key()
	if s := steps[key]; s != nil {
		return s
	}
	s := &Step{node: n, program: p, operands: make([]*vector.Vector, len(n.args))}
	for _, arg := range n.args {
		s.args = append(s.args, p.compile(arg, steps))
	}
	if n.path != nil {
		s.seekPath()
	}
	steps[key] = s
	return s
}

func (p *program) begin(batch *vector.Batch) {
	p.batch, p.text, p.overflowed = batch, 0, nil
	p.round++
}

// runOne evaluates the only root.
func (p *program) runOne(batch *vector.Batch) *Step {
	p.begin(batch)
	p.roots[0].eval()
	return p.roots[0]
}

// eval returns the result, flat or coded.
func (s *Step) eval() *vector.Vector {
	if s.round == s.program.round {
		return s.out
	}
	s.round, s.failed = s.program.round, nil
	switch s.node.kind {
	case sql.KindColumn:
		s.out = s.program.batch.Columns[s.node.columns[0]]
	case sql.KindLiteral:
		s.out = s.repeat()
	default:
		if column := s.codedColumn(); column != nil {
			s.out = s.runPerEntry(column)
		} else {
			s.out = s.node.run(s)
		}
		if s.failed != nil && isEmpty(s.failed) {
			s.failed = nil
		}
	}
	return s.out
}

// flat returns the result without a dictionary.
func (s *Step) flat() *vector.Vector {
	if s.flatRound != s.program.round {
		s.flatRound, s.flatOut = s.program.round, s.flatBuffer.Flatten(s.eval())
	}
	return s.flatOut
}

func (s *Step) repeat() *vector.Vector {
	if s.repeated == nil || s.repeated.Len < s.rows() {
		s.repeated = new(vector.Buffer).Take(s.node.vector(), make([]uint32, 2*s.rows()))
	}
	return s.buffer.Slice(s.repeated, 0, s.rows())
}

// restrict makes out, the vector of s.buffer, NULL where valid is clear.
func (s *Step) restrict(out *vector.Vector, valid vector.Bitmap) {
	switch before := out.Valid; {
	case valid == nil:
	case before == nil:
		out.Valid = valid
	default:
		s.buffer.Validity().And(before, valid)
	}
}

func isEmpty(b vector.Bitmap) bool {
	return !slices.ContainsFunc(b, func(word uint64) bool { return word != 0 })
}

// setAll sets the bits of all n rows.
func setAll(b vector.Bitmap, n int) {
	clear(b)
	b.Not(b, n)
}

// valuesOf views a flat vector as any type of its width.
func valuesOf[T any](v *vector.Vector) []T { return mem.Cast[T](v.Data)[:v.Len] }
