package sql

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/lex"
)

// Select is a statement as it was written. A clause that is absent is nil.
type Select struct {
	Distinct      bool
	Items         []Item
	From          string
	Where         *Expr
	GroupBy       []*Expr
	GroupByAll    bool
	Having        *Expr
	OrderBy       []Order
	Limit, Offset *Expr
}

// Item is an entry of the select list.
type Item struct {
	Expr    *Expr // nil for a star
	Alias   string
	Exclude []*Expr // the columns that a star leaves out
}

// Order is a sort key.
type Order struct {
	Expr                   *Expr // nil for ALL
	Descending, NullsFirst bool
}

// Parse reads one statement, and gives its parameters the values.
func Parse(text string, values ...any) (*Select, error) {
	p := newParser(text, values)
	s := p.statement()
	err := p.finish("the end of the query")
	if err == nil {
		return s, nil
	}
	// In a join, something else may fail first that is not the cause.
	for p.Seek(0); p.Kind != lex.End; p.Take() {
		if p.Is("JOIN") {
			return nil, errorAt(text, p.Start, noJoins)
		}
	}
	return nil, err
}

// ParseItems reads a select list that has no star.
func ParseItems(text string, values ...any) ([]Item, error) {
	p := newParser(text, values)
	items := list(p, p.computed)
	return items, p.finish("a comma")
}

const noJoins = "joins are not supported"

// clause reads the expression after a keyword, if that keyword is next.
func (p *parser) clause(keyword string) *Expr {
	if !p.Accept(keyword) {
		return nil
	}
	return p.expr(0)
}

// key reads what to group or sort by. A parameter or a quoted text there would be
// taken for a constant or a position, though a name is usually meant.
func (p *parser) key() *Expr {
	at := p.Token
	e := p.expr(0)
	switch {
	case e.Kind != KindLiteral:
	case at.Kind == lex.Parameter:
		p.fail(e.offset, "a parameter is a value, and cannot stand for a column")
	case e.Type.ID() == arrow.STRING:
		p.fail(e.offset, "a text in single quotes is the same for all rows; a column's name takes double quotes")
	}
	return e
}

func (p *parser) sortKey() Order {
	e := p.key()
	if e.Kind == KindLiteral && !arrow.IsInteger(e.Type.ID()) {
		p.fail(e.offset, "sorting by a constant has no effect; give a column's name or position")
	}
	return p.direction(e)
}

func list[T any](p *parser, element func() T) []T {
	elements := []T{element()}
	for p.Accept(",") && !p.Is("FROM") {
		elements = append(elements, element())
	}
	return elements
}

func (p *parser) statement() *Select {
	if p.Kind == lex.Word && !p.Is("SELECT") && !p.Is("WITH") {
		p.fail(p.Start, lex.Shorten(p.Text)+" is not supported: a query begins with SELECT")
	}
	p.expect("SELECT")
	s := &Select{Distinct: !p.Accept("ALL") && p.Accept("DISTINCT")}
	if s.Distinct && p.Is("ON") {
		p.fail(p.Start, "DISTINCT ON is not supported")
	}
	s.Items = list(p, p.item)
	s.From = p.from()
	alias := p.tableAlias()
	if p.Is(",") {
		p.fail(p.Start, noJoins)
	}
	s.Where = p.clause("WHERE")
	if p.Accept("GROUP") {
		p.expect("BY")
		if s.GroupByAll = p.Accept("ALL"); !s.GroupByAll {
			s.GroupBy = list(p, p.key)
		}
	}
	s.Having = p.clause("HAVING")
	if p.Accept("ORDER") {
		p.expect("BY")
		if p.Accept("ALL") {
			s.OrderBy = []Order{p.direction(nil)}
		} else {
			s.OrderBy = list(p, p.sortKey)
		}
	}
	s.Offset, s.Limit = p.clause("OFFSET"), p.clause("LIMIT")
	if s.Offset == nil {
		s.Offset = p.clause("OFFSET")
	}
	if p.Accept(";") && p.Kind != lex.End && p.Kind != lex.Invalid {
		p.fail(p.Start, "more than one statement is not supported")
	}
	if p.Kind != lex.End {
		p.fail(p.Start, p.Unexpected("the end of the query"))
	}
	p.applyAlias(s, alias)
	return s
}

func (p *parser) item() (item Item) {
	if p.atQualifiedStar() {
		p.starTables = append(p.starTables, p.Take())
		p.Take()
	}
	if p.Accept("*") {
		item.Exclude = p.exclude()
		return item
	}
	return p.computed()
}

// computed reads an item that is no star.
func (p *parser) computed() (item Item) {
	item.Expr = p.expr(0)
	if p.Is("OVER") {
		p.fail(p.Start, p.Unexpected("a name"))
	} else if p.NeedsAs(false) {
		p.failAlias()
	}
	if named := p.Accept("AS"); named || p.IsName() {
		if p.Kind != lex.Word && p.Kind != lex.Quoted && p.Kind != lex.String || p.Text == "" {
			p.fail(p.Start, p.Unexpected("a name"))
		}
		item.Alias = p.Take().Text
	}
	return item
}

func (p *parser) exclude() []*Expr {
	switch {
	case !p.Accept("EXCLUDE"):
		return nil
	case !p.Accept("("):
		return []*Expr{p.column()}
	}
	columns := list(p, p.column)
	p.expect(")")
	return columns
}

func (p *parser) column() *Expr {
	e := p.expr(0)
	if e.Kind != KindColumn {
		p.fail(e.offset, "expected the name of a column")
	}
	return e
}

func (p *parser) from() string {
	p.expect("FROM")
	switch {
	case p.Is("("):
		p.fail(p.Start, "subqueries are not supported")
	case p.Kind == lex.End, p.Kind == lex.Invalid:
		p.fail(p.Start, p.Unexpected("a path in single quotes"))
	case p.Kind != lex.String && p.Kind != lex.Quoted && p.Kind != lex.Parameter:
		p.fail(p.Start, "FROM takes a path in single quotes, such as FROM 'sales.parquet'")
	}
	return p.path()
}

func (p *parser) path() string {
	if p.Kind != lex.Parameter {
		return p.Take().Text
	}
	e := p.expr(0)
	path, ok := e.Value.([]byte)
	if !ok {
		p.fail(e.offset, "a parameter after FROM must be a path, as a string")
	}
	return string(path)
}

func (p *parser) direction(key *Expr) Order {
	order := Order{Expr: key}
	order.Descending = !p.Accept("ASC") && p.Accept("DESC")
	if p.Accept("NULLS") {
		if order.NullsFirst = p.Accept("FIRST"); !order.NullsFirst && !p.Accept("LAST") {
			p.fail(p.Start, p.Unexpected("FIRST or LAST"))
		}
	}
	return order
}
