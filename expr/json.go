package expr

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func jsonFunctions() table {
	extractor := func(asText bool) function {
		return function{2, 2, func(e *sql.Expr, args []*node) (*node, error) {
			return bindPath(e, args, func(x *node, path jsontext.Path) *node { return extractJSON(e, x, path, asText) })
		}}
	}
	return table{
		"->,json_extract,json_extract_path":              extractor(false),
		"->>,json_extract_string,json_extract_path_text": extractor(true),

		"json_array_length": {1, 2, bindArrayLength},
		"json_valid":        {1, 1, bindValidJSON},
		"to_json":           {1, 1, bindToJSON},
		sql.CastToJSON + ",try_" + sql.CastToJSON: {1, 1, bindCastToJSON},
	}
}

var notJSON = says(fmt.Sprintf("finds no valid JSON of up to %d levels", jsontext.MaxDepth))

// documents is a step's strings as JSON. They are parsed once a batch, for all steps that seek
// a path in them. With $.kind in slot 1 and $.n in slot 2:
//
//	{"kind":"view","n":7}     found[0:3] = 0-21   8-14  19-20
//	{"n":null}                found[3:6] = 21-31  none  26-30
type documents struct {
	finder        jsontext.Column
	round         uint64
	found         []jsontext.Span // each row's slots, in the vector's data
	rows, invalid []uint32
}

// A search is the state of a step whose node has a path.
type search struct {
	slot  int
	rest  jsontext.Path // what is left to walk from the slot's value
	found []jsontext.Span
	parts []parts
}

// seekPath is called before the first batch.
func (s *Step) seekPath() {
	arg, m := s.args[0], stateOf[search](s)
	if arg.documents == nil {
		arg.documents = new(documents)
	}
	m.slot, m.rest = arg.documents.finder.Add(*s.node.path)
}

// parse finds the paths in the first argument, and fails the rows that are not JSON.
func (s *Step) parse() *documents {
	d := s.documentsOf()
	for _, row := range d.invalid {
		s.Fail(int(row))
	}
	return d
}

func (s *Step) documentsOf() *documents {
	d, v := s.args[0].documents, s.operands[0]
	if slots := len(d.finder.Found()); d.round != s.program.round {
		d.round, d.found, d.rows = s.program.round, mem.Resize(d.found, slots*v.Len), d.rows[:0]
		clear(d.found)
		for row := range v.Len {
			if !v.IsNull(row) {
				d.rows = append(d.rows, uint32(row))
			}
		}
		d.invalid = d.finder.FindAll(d.invalid[:0], d.found, v.Data, v.Starts, v.Ends, d.rows)
	}
	return d
}

// values returns what a step's path leads to in a row, as places in that row's text.
func (d *documents) values(m *search, v *vector.Vector, row int) []jsontext.Span {
	found := d.found[row*len(d.finder.Found())+m.slot]
	if found == (jsontext.Span{}) {
		return nil
	}
	m.found = m.rest.Walk(m.found[:0], v.Bytes(row), jsontext.Span{From: found.From - v.Starts[row], To: found.To - v.Starts[row]})
	return m.found
}

// eachValue calls use with the value that the step's path leads to in each row. A row without
// one is NULL.
func (s *Step) eachValue(use func(text []byte, value jsontext.Span, row int)) {
	d, m, v := s.parse(), stateOf[search](s), s.operands[0]
	for row := range v.Len {
		if values := d.values(m, v, row); len(values) > 0 {
			use(v.Bytes(row), values[0], row)
		} else if s.failed == nil || !s.failed.Get(row) {
			s.SetNull(row)
		}
	}
}

// bindPath takes a string and a constant path or index. Without one, the path leads to all of it.
func bindPath(e *sql.Expr, args []*node, bind func(*node, jsontext.Path) *node) (*node, error) {
	x := args[0]
	if !converts(x, varchar) && !isNested(x) {
		return nil, refuse(e, args)
	}
	x = convert(e, x, varchar)
	if len(args) == 1 {
		return bind(x, nil), nil
	}
	index, isInteger := args[1].value.(int64)
	switch {
	case args[1].isNull():
		return bind(constant(e, varchar, nil), nil), nil
	case isInteger && familyOf(args[1].typ) == integers:
		return bind(x, jsontext.Path{{Kind: jsontext.Item, Index: int(index)}}), nil
	case !isTextLiteral(args[1]):
		return nil, args[1].source.Errorf("a JSON path must be a constant text or number; to look up a key that varies, cast to map(string, json)")
	}
	path, ok := jsontext.ParsePath(args[1].text())
	if !ok {
		return nil, args[1].source.Errorf(`expected a JSON path of .key, ."key", .*, [0], [#-1] and [*]`)
	}
	return bind(x, path), nil
}

func memberPath(key string) jsontext.Path { return jsontext.Path{{Key: key}} }

// seeking starts a call that seeks a path in x. If x is itself a part of some JSON, it seeks in that.
func seeking(e *sql.Expr, name string, x *node, path jsontext.Path) node {
	if x.json && x.path != nil && !path.HasWildcard() { // with one, a missing x would give an empty list
		x, path = x.args[0], slices.Concat(*x.path, path)
	}
	return node{source: e, name: callName(name, path), args: []*node{x}, path: &path, fault: notJSON, costly: true}
}

// extractJSON gives JSON or text, and with a wildcard a list of that.
func extractJSON(e *sql.Expr, x *node, path jsontext.Path, asText bool) *node {
	if path.HasWildcard() {
		n := seeking(e, "json values", x, path)
		n.typ = arrow.ListOfField(format.JSONField("item"))
		list := newScalar(n, allValues)
		item := extractJSON(e, itemOf(e, list), nil, asText)
		return mapItems(e, list, item, arrow.ListOfField(fieldFor("item", item)))
	}
	n := seeking(e, callName("json value", asText), x, path)
	n.typ, n.json = varchar, !asText
	if asText {
		return newScalar(n, textValues)
	}
	return newScalar(n, jsonValues)
}

// jsonText gives a JSON string without its quotes, and NULL for null.
func jsonText(e *sql.Expr, x *node) *node { return extractJSON(e, x, nil, true) }

// rewritten gives each row's value as write appends it.
func (s *Step) rewritten(write func(dst, value []byte, row int) []byte) *vector.Vector {
	out := s.buffer.Spans(varchar, s.rows(), nil)
	clear(out.Starts)
	clear(out.Ends)
	written, room := s.text[:0], s.room()
	s.eachValue(func(text []byte, value jsontext.Span, row int) {
		if len(written) <= room {
			out.Starts[row] = uint32(len(written))
			written = write(written, value.Of(text), row)
			out.Ends[row] = uint32(len(written))
		}
	})
	if len(written) > room {
		return s.overflow()
	}
	return s.keepText(out, written)
}

func jsonValues(s *Step, _ []*vector.Vector) *vector.Vector {
	return s.rewritten(func(dst, value []byte, _ int) []byte { return jsontext.AppendCompact(dst, value) })
}

func textValues(s *Step, _ []*vector.Vector) *vector.Vector {
	if out := plainTexts(s); out != nil {
		return out
	}
	return s.rewritten(func(dst, value []byte, row int) []byte {
		if isJSONNull(value) {
			s.SetNull(row)
		}
		return jsontext.AppendText(dst, value)
	})
}

// plainTexts leaves the texts where they are, or returns nil if any has to be rewritten.
func plainTexts(s *Step) *vector.Vector {
	d, m, text := s.parse(), stateOf[search](s), s.operands[0].Data
	if len(m.rest) > 0 || len(d.invalid) > 0 {
		return nil
	}
	out, slots := s.buffer.Spans(varchar, s.rows(), text), len(d.finder.Found())
	for row := range out.Len {
		value := d.found[row*slots+m.slot]
		if value.To == 0 || isJSONNull(value.Of(text)) {
			s.SetNull(row)
		} else if plain, ok := jsontext.PlainText(text, value); ok {
			value = plain
		} else {
			return nil
		}
		out.Starts[row], out.Ends[row] = value.From, value.To
	}
	return out
}

func isJSONNull(value []byte) bool { return string(value) == "null" }

func allValues(s *Step, args []*vector.Vector) *vector.Vector {
	d, m := s.parse(), stateOf[search](s)
	return s.split(args[0], func(p *parts, _ []byte, row int) {
		for _, value := range d.values(m, args[0], row) {
			p.add(int(value.From), int(value.To))
		}
	})
}

func bindArrayLength(e *sql.Expr, args []*node) (*node, error) {
	var length func(x *node, path jsontext.Path) *node
	length = func(x *node, path jsontext.Path) *node {
		n := seeking(e, "json array length", x, path)
		n.typ = arrow.PrimitiveTypes.Uint64
		if path.HasWildcard() {
			list := extractJSON(e, x, path, false)
			return mapItems(e, list, length(itemOf(e, list), nil), arrow.ListOf(n.typ))
		}
		return newScalar(n, func(s *Step, _ []*vector.Vector) *vector.Vector {
			out := s.Result()
			lengths := valuesOf[uint64](out)
			s.eachValue(func(text []byte, value jsontext.Span, row int) {
				lengths[row] = uint64(jsontext.ArrayLength(text, value))
			})
			return out
		})
	}
	return bindPath(e, args, length)
}

// bindValidJSON shares the parse of the calls that seek paths.
func bindValidJSON(e *sql.Expr, args []*node) (*node, error) {
	args, err := coerce(e, args, varchar)
	if err != nil {
		return nil, err
	}
	n := node{source: e, name: "json valid", typ: boolean, args: args, path: new(jsontext.Path), costly: true}
	return newScalar(n, func(s *Step, _ []*vector.Vector) *vector.Vector {
		out := s.Result()
		setAll(out.Bits(), out.Len)
		for _, row := range s.documentsOf().invalid {
			out.Bits().Clear(int(row))
		}
		return out
	}), nil
}
