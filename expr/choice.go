package expr

import (
	"math"
	"slices"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A decider says which of the open rows take the value that is argument i, which is
// not the last. It sets the branch's taken rows, and its value if there are any.
type decider func(s *Step, i int, open vector.Bitmap, b *branch)

func decideCase(s *Step, i int, open vector.Bitmap, b *branch) {
	test := s.argFor(i-1, open)
	b.taken.And(open, test.Bits())
	if test.Valid != nil {
		b.taken.And(b.taken, test.Valid)
	}
	if !isEmpty(b.taken) {
		b.value = s.argFor(i, b.taken)
	}
}

func decideCoalesce(s *Step, i int, open vector.Bitmap, b *branch) {
	b.value = s.argFor(i, open)
	copy(b.taken, open)
	if b.value.Valid != nil {
		b.taken.And(open, b.value.Valid)
	}
}

// A choice gives each row the value of one of some arguments.
type choice struct {
	values []int // their positions
	decide decider
	kind   vector.Kind
	labels *vector.Dictionary // the values, if all are constant strings
}

// chosen is a choice's memory.
type chosen struct {
	open vector.Bitmap
	gatherer
	branches []*branch // those that gave some row a value, the one with most rows first
}

func newChoice(n node, values []int, decide decider) *node {
	n.typ = n.args[len(n.args)-1].typ
	c := &choice{values: values, decide: decide, kind: vector.KindOf(n.typ)}
	labels := make([]*node, len(values))
	for code, i := range values {
		labels[code] = n.args[i]
	}
	if familyOf(n.typ) == texts && !slices.ContainsFunc(labels, func(n *node) bool { return !n.isConstant() }) {
		c.labels = dictionaryOf(labels)
	}
	n.json = allOf(labels, func(n *node) bool { return n.json })
	n.run = c.run
	return newCall(n)
}

// dictionaryOf lists constants, or returns nil if they are too large.
func dictionaryOf(constants []*node) *vector.Dictionary {
	var entries vector.Builder
	entries.Reset(constants[0].typ)
	for _, n := range constants {
		if entries.Append(n.vector()) != nil {
			return nil
		}
	}
	dict := new(vector.Dictionary)
	dict.Reset(entries.Vector(), math.MaxInt32)
	return dict
}

func (c *choice) run(s *Step) *vector.Vector {
	branches := c.split(s)
	var out *vector.Vector
	switch {
	case c.labels != nil:
		out = s.buffer.Constant(c.labels, s.rows())
		for _, b := range branches {
			spread(out.Codes, b.code, b.taken, b == branches[0])
		}
	case c.kind.Nested():
		out = mergeNested(s, branches)
	case c.kind == vector.Bytes:
		out = mergeTexts(s, branches)
	default:
		out = s.Result()
		mergeFixed(out, branches)
	}
	valid := s.buffer.Validity()
	clear(valid)
	for _, b := range branches {
		valid.Or(valid, b.taken)
	}
	if out.Nulls() == 0 {
		out.Valid = nil
	}
	return out
}

// split evaluates the branches in turn, each for the rows that are still open. It
// leaves each with the taken rows in which it is not NULL.
func (c *choice) split(s *Step) []*branch {
	m := stateOf[chosen](s)
	m.open, m.branches = m.open.Resize(s.rows()), m.branches[:0]
	setAll(m.open, s.rows())
	most := 0
	for code, i := range c.values {
		if isEmpty(m.open) {
			break
		}
		b := s.branch(i)
		b.taken, b.value, b.code = b.taken.Resize(s.rows()), nil, uint32(code)
		if i < len(s.args)-1 {
			c.decide(s, i, m.open, b)
		} else {
			copy(b.taken, m.open)
			b.value = s.argFor(i, m.open)
		}
		m.open.AndNot(m.open, b.taken)
		if b.value != nil && b.value.Valid != nil {
			b.taken.And(b.taken, b.value.Valid)
		}
		if count := b.taken.Count(); count > 0 {
			b.constant = s.args[i].node.isConstant()
			m.branches = append(m.branches, b)
			if count > most {
				most, m.branches[0], m.branches[len(m.branches)-1] = count, b, m.branches[0]
			}
		}
	}
	return m.branches
}

// spread gives some rows one value. For the first branch, it may as well give it to all.
func spread(dst []uint32, value uint32, rows vector.Bitmap, first bool) {
	if first {
		kernel.Fill(dst, value)
		return
	}
	for row := range rows.Ones() {
		dst[row] = value
	}
}

// blend is spread for a value in each row.
func blend[T any](dst, src []T, rows vector.Bitmap, first bool) {
	if first {
		copy(dst, src)
		return
	}
	src = src[:len(dst)]
	for row := range rows.Ones() {
		dst[row] = src[row]
	}
}

func mergeFixed(out *vector.Vector, branches []*branch) {
	if len(branches) == 0 || out.Kind == vector.Bool {
		clear(out.Data)
	}
	for i, b := range branches {
		switch out.Kind.Width() {
		case 0:
			for w, taken := range b.taken {
				out.Bits()[w] |= taken & b.value.Bits()[w]
			}
		case 1:
			blend(out.Data, b.value.Data, b.taken, i == 0)
		case 2:
			blend(valuesOf[uint16](out), valuesOf[uint16](b.value), b.taken, i == 0)
		case 4:
			blend(valuesOf[uint32](out), valuesOf[uint32](b.value), b.taken, i == 0)
		case 8:
			blend(valuesOf[uint64](out), valuesOf[uint64](b.value), b.taken, i == 0)
		default:
			blend(valuesOf[[2]uint64](out), valuesOf[[2]uint64](b.value), b.taken, i == 0)
		}
	}
}

// mergeTexts points into the branches' strings if those lie in the same memory, and
// else copies them.
func mergeTexts(s *Step, branches []*branch) *vector.Vector {
	out := s.buffer.Spans(s.node.typ, s.rows(), nil)
	if len(branches) > 0 && !slices.ContainsFunc(branches, func(b *branch) bool {
		return !sameMemory(b.value.Data, branches[0].value.Data)
	}) {
		out.Data = branches[0].value.Data
		for i, b := range branches {
			blend(out.Starts, b.value.Starts, b.taken, i == 0)
			blend(out.Ends, b.value.Ends, b.taken, i == 0)
		}
		return out
	}
	clear(out.Starts)
	clear(out.Ends)
	text := s.text[:0]
	for _, b := range branches {
		if b.constant {
			spread(out.Starts, uint32(len(text)), b.taken, false)
			text = append(text, b.value.Bytes(0)...)
			spread(out.Ends, uint32(len(text)), b.taken, false)
			continue
		}
		for row := range b.taken.Ones() {
			out.Starts[row] = uint32(len(text))
			text = chars.Append(text, b.value.Bytes(row))
			if len(text) > s.room() {
				return s.overflow()
			}
			out.Ends[row] = uint32(len(text))
		}
	}
	return s.keepText(out, text)
}

// mergeNested copies the rows that each branch has taken.
func mergeNested(s *Step, branches []*branch) *vector.Vector {
	g := &stateOf[chosen](s).gatherer
	g.values.Reset(s.node.typ)
	g.rows = mem.Resize(g.rows, s.rows())
	clear(g.rows)
	for _, b := range branches {
		next := uint32(g.values.Len())
		for row := range b.taken.Ones() {
			g.rows[row] = next
			next++
		}
		b.picked.Reset(b.taken, s.rows())
		if !g.add(s, g.buffer.Select(b.value, &b.picked)) {
			return s.overflow()
		}
	}
	return takeOrNull(&s.buffer, g.values.Vector(), g.rows)
}

func sameMemory(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
