package expr

import (
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// splitFunctions cut strings into lists, and join lists into strings.
func splitFunctions() table {
	return table{
		"string_split,str_split,split,string_to_array": {2, 2, bindSplit},

		"array_to_string": ofList(2, 2, bindListJoin),
	}
}

// parts collects strings that lie within those of another vector.
type parts struct {
	vector vector.Vector
	base   uint32 // where the string that is being cut starts
	nulls  []int
	valid  vector.Bitmap
}

func (p *parts) reset(data []byte) {
	v := &p.vector
	*v = vector.Vector{Type: varchar, Kind: vector.Bytes, Data: data, Starts: v.Starts[:0], Ends: v.Ends[:0]}
	p.nulls = p.nulls[:0]
}

// add adds the bytes [from, to) of the string that is being cut, or NULL if from is negative.
func (p *parts) add(from, to int) {
	v := &p.vector
	if from < 0 {
		from, to, p.nulls = 0, 0, append(p.nulls, v.Len)
	}
	v.Starts, v.Ends = append(v.Starts, p.base+uint32(from)), append(v.Ends, p.base+uint32(to))
	v.Len++
}

func (p *parts) finish() *vector.Vector {
	if len(p.nulls) > 0 {
		p.valid = p.valid.Resize(p.vector.Len)
		setAll(p.valid, p.vector.Len)
		for _, row := range p.nulls {
			p.valid.Clear(row)
		}
		p.vector.Valid = p.valid
	}
	return &p.vector
}

// split makes lists of parts of v's strings, which it does not copy. It calls cut for each
// row that has no NULL argument.
func (s *Step) split(v *vector.Vector, cut func(p *parts, text []byte, row int)) *vector.Vector {
	const bytesPerPart = 8
	p := &s.parts
	p.reset(v.Data)
	out, offsets := s.buffer.Lists(s.node.typ, v.Len, nil)
	offsets[0] = 0
	for row := range v.Len {
		if !s.isNull(row) {
			p.base = v.Starts[row]
			cut(p, v.Bytes(row), row)
		}
		offsets[row+1] = uint32(p.vector.Len)
		if !s.spend(bytesPerPart * int(offsets[row+1]-offsets[row])) {
			return s.overflow()
		}
	}
	out.Children[0] = p.finish()
	return out
}

// bindSplit cuts into characters at an empty separator, and nowhere at NULL.
func bindSplit(e *sql.Expr, args []*node) (*node, error) {
	args, err := coerce(e, args, varchar, varchar)
	if err != nil {
		return nil, err
	}
	n := node{source: e, name: "split", typ: arrow.ListOf(varchar), args: args, costly: true}
	n.run = func(s *Step) *vector.Vector {
		args := s.flatArgs()
		s.valid = args[0].Valid
		out := s.split(args[0], func(p *parts, text []byte, row int) {
			if args[1].IsNull(row) {
				p.add(0, len(text))
			} else {
				splitAt(p, text, args[1].Bytes(row))
			}
		})
		out.Valid = s.valid
		return out
	}
	return newCall(n), nil
}

func splitAt(p *parts, text, separator []byte) {
	from := 0
	for {
		var size int
		if len(separator) > 0 {
			size = chars.Index(text[from:], separator)
		} else if _, size = utf8.DecodeRune(text[from:]); from+size == len(text) {
			break
		}
		if size < 0 {
			break
		}
		p.add(from, from+size)
		from += size + len(separator)
	}
	p.add(from, len(text))
}

// bindListJoin leaves out NULL items. It is NULL for a list that has only those.
func bindListJoin(e *sql.Expr, args []*node) (*node, error) {
	texts := convert(e, args[0], arrow.ListOf(varchar))
	args, err := coerce(e, []*node{texts, args[1]}, texts.typ, varchar)
	if err != nil {
		return nil, err
	}
	n := node{source: e, name: "join list", typ: varchar, args: args, costly: true}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		lists, items, room := args[0], s.view.Flatten(args[0].Children[0]), s.room()
		return s.Text(func(dst []byte, row int) []byte {
			var between []byte
			none := lists.Starts[row] < lists.Ends[row]
			for item := int(lists.Starts[row]); item < int(lists.Ends[row]) && len(dst) <= room; item++ {
				if !items.IsNull(item) {
					dst = chars.Append(chars.Append(dst, between), items.Bytes(item))
					between, none = args[1].Bytes(row), false
				}
			}
			if none {
				s.SetNull(row)
			}
			return dst
		})
	}), nil
}
