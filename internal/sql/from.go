package sql

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

// PathHint says how a path is written.
const PathHint = "FROM takes a path in single quotes, such as FROM 'sales.parquet'"

// maxTables bounds the joins, WITHs and set operators of a statement, each of which deepens its tree.
const maxTables = 1000

var (
	joinKinds  = []string{"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"}
	joinWords  = append([]string{"JOIN", "OUTER", "CROSS", "NATURAL", "ASOF", "POSITIONAL"}, joinKinds...)
	afterTable = append([]string{
		"SELECT", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT", "OFFSET", "FETCH",
		"UNION", "EXCEPT", "INTERSECT", "ON", "USING", "AT", "TABLESAMPLE", "PIVOT", "UNPIVOT", ";", ",", "(", ")",
	}, joinWords...)
	readers = map[string]string{
		"read_csv": "csv", "read_csv_auto": "csv", "read_parquet": "parquet", "parquet_scan": "parquet",
		"read_json": "json", "read_json_auto": "json", "read_ndjson": "json", "read_ndjson_auto": "json",
	}
)

func (p *parser) countTable() {
	p.tables++
	if p.tables > maxTables {
		p.fail(p.Start, fmt.Sprintf("the query has more than %d joins, WITHs and set operations", maxTables))
	}
}

// from reads what follows FROM. A comma binds less tightly than JOIN.
func (p *parser) from() Table {
	t := p.joins()
	for p.Is(",") {
		p.countTable()
		at := p.mark(p.Take())
		if p.atUnnest() { // which belongs to what is on its left, also where a JOIN follows
			t = p.joinsTo(&Join{At: at, Kind: "INNER", Left: t, Right: p.table()})
		} else {
			t = &Join{At: at, Kind: "INNER", Left: t, Right: p.joins()}
		}
	}
	return t
}

func (p *parser) joins() Table { return p.joinsTo(p.table()) }

func (p *parser) joinsTo(t Table) Table {
	for p.atJoin() {
		p.countTable()
		t = p.join(t)
	}
	return t
}

func (p *parser) atJoin() bool {
	return p.Is("JOIN") || slices.ContainsFunc(joinWords, p.Is) && slices.ContainsFunc(joinWords, p.Peek().Is)
}

func (p *parser) join(left Table) Table {
	if p.Is("POSITIONAL") {
		p.fail(p.Start, "POSITIONAL JOIN is not supported")
	}
	j := &Join{At: p.mark(p.Token), Kind: "INNER", Left: left}
	isCross := p.Accept("CROSS")
	if !isCross {
		j.Natural = p.Accept("NATURAL")
		j.AsOf = !j.Natural && p.Accept("ASOF")
		if slices.ContainsFunc(joinKinds, p.Is) {
			j.Kind = strings.ToUpper(p.Take().Text)
		}
	}
	if j.Kind == "LEFT" || j.Kind == "RIGHT" || j.Kind == "FULL" {
		p.Accept("OUTER")
	}
	p.expect("JOIN")
	j.Right = p.table()
	switch {
	case isCross, j.Natural:
	case p.Accept("ON"):
		j.On = p.expr(0)
	case p.Accept("USING"):
		p.expect("(")
		j.Using = list(p, func() *Expr {
			at := p.Token
			return p.place(at, Col(p.name()))
		})
		p.expect(")")
	default:
		p.fail(p.Start, p.Unexpected("ON or USING"))
	}
	return j
}

// table reads one table, and its alias.
func (p *parser) table() Table {
	defer p.descend()()
	a := &Aliased{At: p.mark(p.Token)}
	switch next := p.Peek(); {
	case p.atUnnest():
		a.Table, a.Name = p.unnest(), UnnestName
	case p.Is("LATERAL"):
		p.fail(p.Start, "lateral joins are not supported")
	case p.Accept("("):
		if p.atQuery() {
			a.Table = &Subquery{Query: p.query()}
		} else {
			a.Table = p.from()
		}
		p.expect(")")
	case p.Kind == lex.Word && next.Is("("):
		a.Name = p.Text
		a.Table = p.tableFunction()
	case p.IsName() && findWith(p.withs, p.Text) != nil:
		w := findWith(p.withs, p.Take().Text)
		a.Table, a.Name = &Subquery{w.Query, w}, w.Name
	case p.Kind == lex.String, p.Kind == lex.Quoted, p.Kind == lex.Parameter:
		source := &Source{At: a.At}
		if p.Kind == lex.Quoted {
			source.Name = p.Text
		}
		source.Paths = p.paths()
		a.Table, a.FromPath = source, true
		a.Name, _, _ = strings.Cut(path.Base(source.Paths[0]), ".")
	case p.IsName() && !next.Is(".") && !next.Is("/") && !next.Is(":") && !next.Is("-"):
		a.Name = p.Take().Text
		a.Table = &Source{At: a.At, Name: a.Name}
	case p.Kind == lex.End, p.Kind == lex.Invalid:
		p.fail(p.Start, p.Unexpected("a path in single quotes"))
	default:
		p.fail(p.Start, PathHint)
	}
	p.version(a.Table)
	if p.atAlias() {
		a.Name, a.FromPath = p.name(), false
		a.Columns = p.columnNames()
		p.version(a.Table)
	} else if a.Name == "" {
		return a.Table
	}
	return a
}

func (p *parser) atVersion() bool { return p.Is("AT") && p.Peek().Is("(") }

// version reads AT (VERSION => n), if that is next.
func (p *parser) version(of Table) {
	source, ok := of.(*Source)
	if !ok || !p.atVersion() || source.Version != nil {
		return
	}
	p.Seek(p.Peek().End)
	if !p.Accept("VERSION") {
		p.fail(p.Start, "AT takes only a version, as in AT (VERSION => 3)")
	}
	p.expect("=")
	p.expect(">")
	start := p.Start
	version, ok := p.operand().Value.(int64)
	if !ok {
		p.fail(start, "a version is a whole number")
	}
	source.Version = &version
	p.expect(")")
}

// atAlias passes any AS. It takes a name without that only if a clause follows, so that a
// misspelt keyword is reported as one.
func (p *parser) atAlias() bool {
	if p.Accept("AS") {
		return true
	}
	next := p.Peek()
	if !p.IsName() || p.atFetch() || p.atJoin() || p.Is("USING") || next.Kind != lex.End && !slices.ContainsFunc(afterTable, next.Is) {
		return false
	} else if p.NeedsAs(true) {
		p.failAlias()
	}
	return true
}

func (p *parser) failAlias() {
	p.fail(p.Start, fmt.Sprintf("%s is not supported here; if it is meant as a name, write AS %s", strings.ToUpper(p.Text), p.Text))
}

func (p *parser) name() string {
	if !p.IsName() {
		p.fail(p.Start, p.Unexpected("a name"))
	}
	return p.Take().Text
}

// columnNames reads a list in parentheses, if one is next.
func (p *parser) columnNames() []string {
	if !p.Accept("(") {
		return nil
	}
	names := list(p, p.name)
	p.expect(")")
	return names
}

func (p *parser) tableFunction() Table {
	at := p.Take()
	name := strings.ToLower(at.Text)
	p.expect("(")
	if name == "range" || name == "generate_series" {
		return &Series{p.place(at, Call(name, p.list()...))}
	} else if readers[name] == "" {
		p.fail(at.Start, fmt.Sprintf("unknown table function %q; there are read_csv, read_json, read_parquet, range, generate_series and unnest", lex.Shorten(name)))
	}
	s := &Source{At: p.mark(at), Format: readers[name], Paths: slices.Concat(oneOrList(p, p.paths)...)}
	for p.Accept(",") && !p.Is(")") {
		s.Options = append(s.Options, p.option())
	}
	p.expect(")")
	return s
}

// oneOrList reads an element, or a list of them in brackets.
func oneOrList[T any](p *parser, element func() T) []T {
	if !p.Accept("[") {
		return []T{element()}
	}
	elements := list(p, element)
	p.expect("]")
	return elements
}

func (p *parser) option() Option {
	o := Option{At: p.mark(p.Token), Name: strings.ToLower(p.name())}
	if !p.Accept(":=") {
		p.expect("=")
	}
	if !p.Accept("{") {
		o.Values = oneOrList(p, p.operand)
		return o
	}
	o.Values = list(p, func() *Expr {
		o.Keys = append(o.Keys, p.Take().Text)
		p.expect(":")
		return p.operand()
	})
	p.expect("}")
	return o
}

// paths reads a path, or a parameter that holds one or a slice of them.
func (p *parser) paths() (paths []string) {
	if p.Kind == lex.String || p.Kind == lex.Quoted {
		return []string{p.Take().Text}
	} else if p.Kind != lex.Parameter {
		p.fail(p.Start, p.Unexpected("a path in single quotes"))
		return []string{""}
	}
	values := []*Expr{p.operand()}
	if e := values[0]; e.isSlice() && len(e.Args) > 0 {
		values = e.Args
	}
	for _, e := range values {
		path, ok := e.Value.([]byte)
		if !ok {
			p.fail(e.offset, "a parameter after FROM must be a path, as a string, or a slice of one or more paths")
		}
		paths = append(paths, string(path))
	}
	return paths
}
