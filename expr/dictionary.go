package expr

import (
	"math/bits"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// An entryCache holds the result of a call on each entry of a dictionary. It
// serves every call that reads one column, whatever the functions in it.
type entryCache struct {
	program *program
	batch   vector.Batch
	id      uint64 // of the dictionary that was evaluated
	refused uint64 // of one whose results were too large

	// A call that may make a value of NULL sees NULL as one more entry.
	withNull vector.Builder
	null     vector.Buffer
	codes    []uint32

	results       vector.Dictionary
	valid, failed vector.Bitmap
	// A boolean result is true for count entries, which lie in [first, last].
	count       int
	first, last uint32
}

// codedColumn returns the one column that the step reads, if that has a dictionary
// so small that evaluating it is cheaper than evaluating the rows.
func (s *Step) codedColumn() *vector.Vector {
	const rowsPerEntry = 2
	n := s.node
	if len(n.columns) != 1 || sql.IsNullTest(n.name) && n.args[0].kind == sql.KindColumn {
		return nil
	}
	v := s.program.batch.Columns[n.columns[0]]
	if v.IsConstant() || v.Dict != nil && v.Dict.Values.Len*rowsPerEntry <= max(v.Dict.Rows, v.Len) {
		return v
	}
	return nil
}

func (s *Step) runPerEntry(column *vector.Vector) *vector.Vector {
	if s.entries == nil {
		s.entries = &entryCache{program: newProgram(s.node)}
		s.entries.program.depth = s.program.depth
		s.entries.batch.Columns = make([]*vector.Vector, s.node.columns[0]+1)
	}
	c := s.entries
	if c.id != column.Dict.ID && (c.refused == column.Dict.ID || !c.evaluate(s.node, column.Dict)) {
		return s.node.run(s)
	}
	codes, valid := column.Codes[:column.Len], column.Valid
	if valid != nil && !s.node.keepsNull {
		codes, valid = c.codeNulls(column, &s.scratch), nil
	}
	var out *vector.Vector
	if c.results.Values.Kind == vector.Bool {
		out = s.Result()
		c.spread(out.Bits(), codes)
	} else {
		out = s.buffer.Coded(&c.results, 0)
		out.Len, out.Codes = len(codes), codes
	}
	if c.valid != nil {
		kernel.GatherBits(s.buffer.Validity(), c.valid, codes)
	}
	s.restrict(out, valid)
	if c.failed != nil {
		kernel.GatherBits(s.marks(), c.failed, codes)
		if valid != nil {
			s.failed.And(s.failed, valid)
		}
	}
	return out
}

// evaluate fills the cache, unless the entries or their results are too large.
func (c *entryCache) evaluate(n *node, dict *vector.Dictionary) bool {
	entries := &dict.Values
	if !n.keepsNull {
		c.id = 0
		c.withNull.Reset(entries.Type)
		if c.withNull.Append(entries) != nil || c.withNull.Append(c.null.Nulls(entries.Type, 1)) != nil {
			return false
		}
		entries = c.withNull.Vector()
	}
	c.batch.Len, c.batch.Columns[n.columns[0]] = entries.Len, entries
	root := c.program.runOne(&c.batch)
	c.id = 0
	if c.program.overflowed != nil {
		c.refused = dict.ID
		return false
	}
	results := root.flat()
	c.id, c.valid, c.failed = dict.ID, results.Valid, root.failed
	if results.Nulls() == 0 {
		c.valid = nil
	}
	c.results.Reset(results, dict.Rows)
	if results.Kind == vector.Bool {
		c.count, c.first, c.last = results.Bits().Count(), firstOne(results.Bits()), lastOne(results.Bits())
	}
	return true
}

// codeNulls returns the column's codes, with that of the extra entry for NULLs.
func (c *entryCache) codeNulls(column *vector.Vector, scratch *scratch) []uint32 {
	c.codes = mem.Resize(c.codes, column.Len)
	copy(c.codes, column.Codes)
	scratch.bits = scratch.bits.Resize(column.Len)
	scratch.bits.Not(column.Valid, column.Len)
	for row := range scratch.bits.Ones() {
		c.codes[row] = uint32(column.Dict.Values.Len)
	}
	return c.codes
}

// spread gives each row the boolean result of its entry.
func (c *entryCache) spread(dst vector.Bitmap, codes []uint32) {
	switch c.count {
	case 0:
		clear(dst)
	case c.results.Values.Len:
		setAll(dst, len(codes))
	case int(c.last-c.first) + 1:
		kernel.InRange(dst, codes, c.first, c.last)
	default:
		kernel.GatherBits(dst, c.results.Values.Bits(), codes)
	}
}

// firstOne returns the first row whose bit is set, if there is one.
func firstOne(b vector.Bitmap) uint32 {
	for row := range b.Ones() {
		return uint32(row)
	}
	return 0
}

func lastOne(b vector.Bitmap) uint32 {
	for w := len(b) - 1; w >= 0; w-- {
		if b[w] != 0 {
			return uint32(w*64 + bits.Len64(b[w]) - 1)
		}
	}
	return 0
}
