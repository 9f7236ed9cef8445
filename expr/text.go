package expr

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// textFunctions make new strings.
func textFunctions() table {
	padder := func(left bool) function {
		return typed(takes(varchar, bigint, varchar).gives(varchar, pad(left)).or("has nothing to pad with"))
	}
	return table{
		"lower,lcase":   typed(takes(varchar).gives(varchar, changeCase(chars.Lower))),
		"upper,ucase":   typed(takes(varchar).gives(varchar, changeCase(chars.Upper))),
		"replace":       typed(takes(varchar, varchar, varchar).gives(varchar, replace)),
		"repeat":        typed(takes(varchar, bigint).gives(varchar, repeat)),
		"lpad":          padder(true),
		"rpad":          padder(false),
		"chr":           typed(takes(integer).gives(varchar, character).or("is no character")),
		"decode":        typed(takes(blob).gives(varchar, decode).or("finds no valid UTF-8")),
		"encode":        typed(takes(varchar).gives(blob, relabel)),
		"||":            function{2, 2, bindJoin}.orForLists(bindListConcat),
		"concat":        {1, unlimited, bindConcat},
		"concat_ws":     {2, unlimited, bindConcat},
		"printf,format": {1, unlimited, bindFormat},
	}
}

func changeCase(to chars.Case) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		v, mixed := args[0], stateOf[bool](s) // the last batch was not all ASCII
		if !*mixed || isASCII(v) {
			out := s.copyOf(v)
			*mixed = out == nil || !to.ConvertASCII(out.Data)
			if !*mixed {
				return s.keepText(out, out.Data)
			}
		}
		return s.Text(func(dst []byte, row int) []byte { return to.Append(dst, v.Bytes(row)) })
	}
}

// copyOf puts the strings of v side by side, or returns nil if there is no room.
func (s *Step) copyOf(v *vector.Vector) *vector.Vector {
	out, offsets := s.buffer.Offsets(v.Type, v.Len, nil)
	size := 0
	offsets[0] = 0
	for row, start := range v.Starts[:v.Len] {
		size += int(v.Ends[row] - start)
		offsets[row+1] = uint32(size)
	}
	if size > s.room() {
		return nil
	}
	s.text = mem.Resize(s.text, size)
	out.Data = s.text
	kernel.Concatenate(out.Data, v.Data, v.Starts[:v.Len], v.Ends)
	return out
}

func replace(s *Step, args []*vector.Vector) *vector.Vector {
	room, fits := s.room(), true
	out := s.Text(func(dst []byte, row int) []byte {
		text, old, with := args[0].Bytes(row), args[1].Bytes(row), args[2].Bytes(row)
		if len(old) > 0 && len(text)*len(with) > room && bytes.Count(text, old)*len(with) > room {
			fits = false
		}
		for len(old) > 0 && fits {
			at := chars.Index(text, old)
			if at < 0 {
				break
			}
			dst, text = chars.Append(chars.Append(dst, text[:at]), with), text[at+len(old):]
		}
		return append(dst, text...)
	})
	if !fits {
		return s.overflow()
	}
	return out
}

// fitsText reports whether the step has room for so many copies of each string of v,
// or for so many of its characters.
func (s *Step) fitsText(v *vector.Vector, counts []int64, perChar bool) bool {
	size := 0.0
	for row, count := range counts {
		if width := int(v.Ends[row] - v.Starts[row]); !s.isNull(row) {
			if perChar {
				width = min(width, 1)
			}
			size += float64(width) * float64(max(count, 0))
		}
	}
	return size <= float64(s.room())
}

// appendCopies appends size bytes that repeat text.
func appendCopies(dst, text []byte, size int) []byte {
	dst = mem.Extend(dst, size)
	copies := dst[len(dst)-size:]
	for done := copy(copies, text); done < size; {
		done += copy(copies[done:], copies[:done])
	}
	return dst
}

func repeat(s *Step, args []*vector.Vector) *vector.Vector {
	counts := valuesOf[int64](args[1])
	if !s.fitsText(args[0], counts, false) {
		return s.overflow()
	}
	return s.Text(func(dst []byte, row int) []byte {
		text := args[0].Bytes(row)
		return appendCopies(dst, text, len(text)*int(max(counts[row], 0)))
	})
}

// pad fills or cuts strings to a number of characters.
func pad(left bool) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		lengths := valuesOf[int64](args[1])
		if !s.fitsText(args[2], lengths, true) {
			return s.overflow()
		}
		return s.Text(func(dst []byte, row int) []byte {
			text, filler, length := args[0].Bytes(row), args[2].Bytes(row), clampCount(lengths[row])
			missing, perCopy := length-chars.Count(text), chars.Count(filler)
			if missing <= 0 || perCopy == 0 {
				if missing > 0 {
					s.Fail(row)
				}
				return chars.Append(dst, text[:chars.Skip(text, length)])
			}
			size := min(missing/perCopy*len(filler)+chars.Skip(filler, missing%perCopy), s.room()+1)
			if left {
				return chars.Append(appendCopies(dst, filler, size), text)
			}
			return appendCopies(chars.Append(dst, text), filler, size)
		})
	}
}

func character(s *Step, args []*vector.Vector) *vector.Vector {
	codes := valuesOf[rune](args[0])
	return s.Text(func(dst []byte, row int) []byte {
		if !utf8.ValidRune(codes[row]) {
			s.Fail(row)
		}
		return utf8.AppendRune(dst, codes[row])
	})
}

func decode(s *Step, args []*vector.Vector) *vector.Vector {
	for row := range args[0].Len {
		if !utf8.Valid(args[0].Bytes(row)) {
			s.Fail(row)
		}
	}
	return relabel(s, args)
}

// asTexts converts values of any type to strings, or leaves them binary if all are.
func asTexts(args []*node) ([]*node, arrow.DataType) {
	t := arrow.DataType(blob)
	if slices.ContainsFunc(args, func(n *node) bool { return n.uuid || familyOf(n.typ) != texts || hasType(n, varchar) }) {
		t = varchar
	}
	for i, arg := range args {
		args[i] = convert(arg.source, arg, t)
	}
	return args, t
}

// refuseNested keeps nested values from being joined as JSON, where DuckDB would join
// the items of lists, and spell the others in its own way.
func refuseNested(e *sql.Expr, args []*node) error {
	for _, arg := range args {
		if vector.KindOf(arg.typ).Nested() {
			return e.Errorf("cannot apply %s to %s; cast it to string to join its JSON", e.Name, typeName(arg.typ))
		}
	}
	return nil
}

// bindJoin makes one call of a chain of ||.
func bindJoin(e *sql.Expr, args []*node) (*node, error) {
	const longest = 64
	if err := refuseNested(e, args); err != nil {
		return nil, err
	}
	args, t := asTexts(args)
	if first := args[0]; first.name == "||" && len(first.args) < longest {
		args = append(slices.Clone(first.args), args[1])
	}
	return newScalar(node{source: e, name: "||", typ: t, args: args, costly: true}, join), nil
}

func join(s *Step, args []*vector.Vector) *vector.Vector {
	room := s.room()
	return s.Text(func(dst []byte, row int) []byte {
		for _, arg := range args {
			dst = chars.Append(dst, arg.Bytes(row))
			if len(dst) > room {
				break
			}
		}
		return dst
	})
}

// bindConcat leaves out NULLs. The first argument of concat_ws goes between the others.
func bindConcat(e *sql.Expr, args []*node) (*node, error) {
	if err := refuseNested(e, args); err != nil {
		return nil, err
	}
	if e.Name == "concat" {
		args = append([]*node{constant(e, varchar, []byte{})}, args...)
	}
	for i, arg := range args {
		args[i] = convert(arg.source, arg, varchar)
	}
	return newCall(node{source: e, name: "concat", typ: varchar, args: args, costly: true, run: concat}), nil
}

func concat(s *Step) *vector.Vector {
	s.flatArgs()
	separators, parts, room := s.operands[0], s.operands[1:], s.room()
	s.valid = separators.Valid
	out := s.Text(func(dst []byte, row int) []byte {
		var between []byte
		for _, part := range parts {
			if part.IsNull(row) || len(dst) > room {
				continue
			}
			if len(between) > 0 {
				dst = chars.Append(dst, between)
			}
			dst, between = chars.Append(dst, part.Bytes(row)), separators.Bytes(row)
		}
		return dst
	})
	out.Valid = separators.Valid
	return out
}
