package expr

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/expr/internal/pattern"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func likeFunctions() table {
	finder := func(shape pattern.Shape) function {
		return function{2, 2, func(e *sql.Expr, args []*node) (*node, error) {
			args, err := coerce(e, args, varchar, varchar)
			if err != nil {
				return nil, err
			}
			return findText(e, shape, args[0], args[1]), nil
		}}
	}
	return table{
		"like,ilike":         {2, 3, bindLike},
		"starts_with,prefix": finder(pattern.Prefix),
		"ends_with,suffix":   finder(pattern.Suffix),
		"contains":           finder(pattern.Contains).orForLists(bindListSearch),
	}
}

// findText tests whether x begins with, ends with or contains a text.
func findText(e *sql.Expr, shape pattern.Shape, x, sought *node) *node {
	n := node{source: e, name: callName("find", shape), typ: boolean, args: []*node{x, sought}, costly: true}
	isLiteral := isTextLiteral(sought)
	if shape == pattern.Prefix && isLiteral {
		n.judge = judgePrefix(x, sought.text())
	}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out, v, texts := s.Result(), args[0], args[1]
		switch {
		case shape == pattern.Prefix && isLiteral && v.Len > 0:
			startWith(out.Bits(), v, texts.Bytes(0), &s.scratch)
		case shape == pattern.Prefix:
			fillBits(out.Bits(), v.Len, func(row int) bool { return bytes.HasPrefix(v.Bytes(row), texts.Bytes(row)) })
		case shape == pattern.Suffix && isLiteral:
			return s.filter(v, func(cursors []kernel.Cursor, src []byte) []kernel.Cursor {
				return chars.CutSuffix(cursors, src, texts.Bytes(0))
			})
		case shape == pattern.Suffix:
			fillBits(out.Bits(), v.Len, func(row int) bool { return bytes.HasSuffix(v.Bytes(row), texts.Bytes(row)) })
		case isLiteral:
			return s.filter(v, func(cursors []kernel.Cursor, src []byte) []kernel.Cursor {
				return kernel.Seek(cursors, src, texts.Bytes(0))
			})
		default:
			fillBits(out.Bits(), v.Len, func(row int) bool { return chars.Index(v.Bytes(row), texts.Bytes(row)) >= 0 })
		}
		return out
	})
}

// filter returns a vector of booleans, which is true for the strings of v whose cursors keep returns.
func (s *Step) filter(v *vector.Vector, keep func(cursors []kernel.Cursor, src []byte) []kernel.Cursor) *vector.Vector {
	out := s.Result()
	kept := out.Bits()
	clear(kept)
	for first, cursors := range chars.Stretches(&s.cursors, v) {
		for _, c := range keep(cursors, v.Data) {
			kept.Set(first + int(c.Row))
		}
	}
	return out
}

// startWith tests the strings' first eight bytes as numbers, and then the bytes of those that pass.
func startWith(dst vector.Bitmap, v *vector.Vector, prefix []byte, scratch *scratch) {
	scratch.words = mem.Resize(scratch.words, v.Len)
	kernel.Prefixes(scratch.words, v.Data, v.Starts, v.Ends)
	least := bits.ReverseBytes64(kernel.LoadWord(prefix, 0))
	kernel.InRange(dst, scratch.words, least, least|math.MaxUint64>>(8*len(prefix)))
	if len(prefix) <= 8 && bytes.IndexByte(prefix, 0) < 0 { // zeros pad short strings
		return
	}
	for row := range dst.Ones() {
		if !bytes.HasPrefix(v.Bytes(row), prefix) {
			dst.Clear(row)
		}
	}
}

// judgePrefix judges by the range of strings that begin with a text.
func judgePrefix(x *node, prefix string) func(boundsOf) outcomes {
	set := &valueSet{edges: []point{{text: prefix}}}
	for past := []byte(prefix); len(past) > 0; past = past[:len(past)-1] {
		past[len(past)-1]++
		if past[len(past)-1] != 0 {
			set.edges = append(set.edges, point{text: string(past)})
			break
		}
	}
	return func(bounds boundsOf) outcomes { return set.outcomes(varchar, x.boundsOn(bounds)) }
}

func bindLike(e *sql.Expr, args []*node) (*node, error) {
	args, err := coerce(e, args, varchar, varchar, varchar)
	if err != nil {
		return nil, err
	}
	if len(args) == 2 {
		args = append(args, constant(e, varchar, []byte{}))
	}
	for i := 0; i < len(args) && e.Name == "ilike"; i++ {
		lower := node{source: args[i].source, typ: varchar, args: []*node{args[i]}, costly: true}
		lower.name = callName("scalar", "lower")
		args[i] = newScalar(lower, changeCase(chars.Lower))
	}
	n := node{source: e, name: "like", typ: boolean, args: args, costly: true}
	if !isTextLiteral(args[1]) || !isTextLiteral(args[2]) {
		n.fault = func(operands []any) string {
			return "is not valid: " + new(pattern.Like).Reset(operands[1].([]byte), operands[2].([]byte)).Error()
		}
		return newScalar(n, likeEach), nil
	}
	like := new(pattern.Like)
	if err := like.Reset([]byte(args[1].text()), []byte(args[2].text())); err != nil {
		return nil, args[1].source.Errorf("%v", err)
	}
	switch shape, text := like.Shape(); shape {
	case pattern.General:
		judge := judgePrefix(args[0], string(text))
		n.judge = func(bounds boundsOf) outcomes { return judge(bounds) | mayBeFalse }
	case pattern.Equal:
		return compare(e, "=", args[0], constant(e, varchar, text))
	default:
		return findText(e, shape, args[0], constant(e, varchar, text)), nil
	}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector { return s.filter(args[0], like.Filter) }), nil
}

// likeEach has a pattern for each row.
func likeEach(s *Step, args []*vector.Vector) *vector.Vector {
	like := stateOf[pattern.Like](s)
	return s.test(func(row int) bool {
		if like.Reset(args[1].Bytes(row), args[2].Bytes(row)) != nil {
			s.Fail(row)
			return false
		}
		return like.Match(args[0].Bytes(row))
	})
}
