package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func bindToJSON(e *sql.Expr, args []*node) (*node, error) { return toJSON(e, args[0]), nil }

func toJSON(e *sql.Expr, x *node) *node {
	write := format.JSONOf(fieldFor("", x))
	n := node{source: e, name: "to json", typ: varchar, args: []*node{x}, json: true, costly: true}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.Text(func(dst []byte, row int) []byte { return write(dst, args[0], row) })
	})
}

func bindCastToJSON(e *sql.Expr, args []*node) (*node, error) {
	return asJSON(e, args[0], e.Name != sql.CastToJSON), nil
}

// asJSON checks that a string is JSON, and writes any other value as JSON.
func asJSON(e *sql.Expr, x *node, lenient bool) *node {
	switch {
	case x.json:
		return x
	case x.typ.ID() != arrow.STRING:
		return toJSON(e, x)
	}
	n := seeking(e, "check json", x, nil)
	n.typ, n.json = varchar, true
	checked := newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		s.parse()
		return args[0]
	})
	if lenient {
		return forgive(e, checked, x)
	}
	return checked
}

// openJSON reads the outermost level of JSON as a list, map or struct like t, whose parts are
// still JSON, and lie where they were.
func openJSON(e *sql.Expr, x *node, t arrow.DataType) *node {
	n := seeking(e, callName("open json", format.TypeName(t)), x, nil)
	n.fault = says("finds no JSON of the form " + typeName(t))
	switch t := t.(type) {
	case *arrow.StructType:
		fields := t.Fields()
		for i, field := range fields {
			fields[i] = format.JSONField(field.Name)
		}
		n.typ = arrow.StructOf(fields...)
		return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector { return openStructs(s, args[0], fields) })
	case *arrow.MapType:
		n.typ = mapOf(format.JSONField(""), format.JSONField(""))
		return newScalar(n, openMaps)
	default:
		n.typ = arrow.ListOfField(format.JSONField("item"))
		return newScalar(n, openLists)
	}
}

// children starts on a row's value if that opens with the bracket. For null the row is NULL,
// and for any other value it fails.
func (s *Step) children(d *documents, row int, bracket byte) (none jsontext.Children) {
	text := s.operands[0].Bytes(row)
	switch values := d.values(stateOf[search](s), s.operands[0], row); {
	case len(values) == 0 && s.failed != nil && s.failed.Get(row):
	case len(values) == 0, isJSONNull(values[0].Of(text)):
		s.SetNull(row)
	case text[values[0].From] == bracket:
		return jsontext.ChildrenOf(text, values[0])
	default:
		s.Fail(row)
	}
	return none
}

// addJSON adds a value of the text that is being cut, or NULL for null or for none.
func (p *parts) addJSON(text []byte, value jsontext.Span) {
	if value == (jsontext.Span{}) || isJSONNull(value.Of(text)) {
		p.add(-1, -1)
	} else {
		p.add(int(value.From), int(value.To))
	}
}

func openLists(s *Step, args []*vector.Vector) *vector.Vector {
	d := s.parse()
	return s.split(args[0], func(items *parts, text []byte, row int) {
		for c := s.children(d, row, '['); c.Next(); {
			items.addJSON(text, c.Value)
		}
	})
}

func openMaps(s *Step, args []*vector.Vector) *vector.Vector {
	d, m := s.parse(), stateOf[search](s)
	m.parts = mem.ExtendTo(m.parts, 1)
	values := &m.parts[0]
	values.reset(args[0].Data)
	out := s.split(args[0], func(keys *parts, text []byte, row int) {
		values.base = keys.base
		for c := s.children(d, row, '{'); c.Next(); {
			keys.addJSON(text, c.Key)
			values.addJSON(text, c.Value)
		}
	})
	if keys := out.Children[0]; keys.Kind == vector.Bytes { // or else there was no room
		entries := s.view.Fields(itemField(s.node).Type, keys.Len, 2)
		entries.Children[mapKeys], entries.Children[mapValues] = keys, values.finish()
		out.Children[0] = entries
	}
	return out
}

// openStructs fails a row with a key that is no field, whose value would be lost.
func openStructs(s *Step, v *vector.Vector, fields []arrow.Field) *vector.Vector {
	d, m := s.parse(), stateOf[search](s)
	m.parts = mem.ExtendTo(m.parts, len(fields))
	for i := range fields {
		m.parts[i].reset(v.Data)
	}
	for row := range v.Len {
		text, members := v.Bytes(row), s.children(d, row, '{')
		m.found = mem.Resize(m.found, len(fields))
		clear(m.found)
		for members.Next() {
			s.text = jsontext.AppendText(s.text[:0], members.Key.Of(text))
			if at := fieldNamed(fields, mem.String(s.text)); at < 0 {
				s.Fail(row)
			} else if m.found[at] == (jsontext.Span{}) {
				m.found[at] = members.Value
			}
		}
		for i, value := range m.found {
			m.parts[i].base = v.Starts[row]
			m.parts[i].addJSON(text, value)
		}
	}
	out := s.buffer.Fields(s.node.typ, v.Len, len(fields))
	for i := range fields {
		out.Children[i] = m.parts[i].finish()
	}
	return out
}
