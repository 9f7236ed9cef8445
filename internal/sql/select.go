// Package sql parses a SELECT statement over one table.
package sql

import (
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/lex"
)

// Select is a statement as it was written. A clause that is absent is nil.
type Select struct {
	Distinct      bool
	Items         []Item
	From          string
	Where         *expr.Expr
	GroupBy       []*expr.Expr
	GroupByAll    bool
	Having        *expr.Expr
	OrderBy       []Order
	Limit, Offset *expr.Expr
}

// Item is an entry of the select list.
type Item struct {
	Expr    *expr.Expr // nil for a star
	Alias   string
	Exclude []*expr.Expr // the columns that a star leaves out
}

// Order is a sort key.
type Order struct {
	Expr                   *expr.Expr // nil for ALL
	Descending, NullsFirst bool
}

// Parse reads one statement, and gives its parameters the values. Its error is an
// *expr.Error.
func Parse(text string, values ...any) (*Select, error) {
	p := parser{Scanner: lex.Scanner{Source: text}, params: expr.NewParams(values...)}
	p.Seek(0)
	s := p.statement()
	if p.err == nil {
		p.err = p.params.CheckUsed()
	}
	if p.err == nil {
		return s, nil
	}
	// In a join, something else may fail first that is not the cause.
	for p.Seek(0); p.Kind != lex.End; p.Take() {
		if p.Is("JOIN") {
			return nil, expr.ErrorAt(text, p.Start, noJoins)
		}
	}
	return nil, p.err
}

const noJoins = "joins are not supported"

// A parser keeps its first error and sees no more tokens after it.
type parser struct {
	lex.Scanner
	params     *expr.Params
	starTables []lex.Token // the name in each name.*
	err        error
}

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.Seek(len(p.Source))
}

func (p *parser) fail(message string) { p.stop(expr.ErrorAt(p.Source, p.Start, message)) }

func (p *parser) expect(text string) {
	if !p.Accept(text) {
		p.fail(p.Unexpected(text))
	}
}

func (p *parser) expr() *expr.Expr {
	e, end, err := expr.ParseAt(p.Source, p.Start, p.params)
	if err != nil {
		p.stop(err)
		return nil
	}
	p.Seek(end)
	return e
}

// clause reads the expression after a keyword, if that keyword is next.
func (p *parser) clause(keyword string) *expr.Expr {
	if !p.Accept(keyword) {
		return nil
	}
	return p.expr()
}

// key reads what to group or sort by. A parameter there would be taken for a
// constant or a position, though a name is usually meant.
func (p *parser) key() *expr.Expr {
	at := p.Token
	e := p.expr()
	if at.Kind == lex.Parameter && e != nil && e.Kind == expr.KindLiteral {
		p.stop(e.Errorf("a parameter is a value, and cannot stand for a column"))
	}
	return e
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
		p.fail(lex.Shorten(p.Text) + " is not supported: a query begins with SELECT")
	}
	p.expect("SELECT")
	s := &Select{Distinct: !p.Accept("ALL") && p.Accept("DISTINCT")}
	if s.Distinct && p.Is("ON") {
		p.fail("DISTINCT ON is not supported")
	}
	s.Items = list(p, p.item)
	s.From = p.from()
	alias := p.tableAlias()
	if p.Is(",") {
		p.fail(noJoins)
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
			s.OrderBy = list(p, func() Order { return p.direction(p.key()) })
		}
	}
	s.Offset, s.Limit = p.clause("OFFSET"), p.clause("LIMIT")
	if s.Offset == nil {
		s.Offset = p.clause("OFFSET")
	}
	if p.Accept(";") && p.Kind != lex.End && p.Kind != lex.Invalid {
		p.fail("more than one statement is not supported")
	}
	if p.Kind != lex.End {
		p.fail(p.Unexpected("the end of the query"))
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
	item.Expr = p.expr()
	if named := p.Accept("AS"); named || p.IsName() {
		if p.Kind != lex.Word && p.Kind != lex.Quoted && p.Kind != lex.String || p.Text == "" {
			p.fail(p.Unexpected("a name"))
		}
		item.Alias = p.Take().Text
	}
	return item
}

func (p *parser) exclude() []*expr.Expr {
	switch {
	case !p.Accept("EXCLUDE"):
		return nil
	case !p.Accept("("):
		return []*expr.Expr{p.column()}
	}
	columns := list(p, p.column)
	p.expect(")")
	return columns
}

func (p *parser) column() *expr.Expr {
	e := p.expr()
	if e != nil && e.Kind != expr.KindColumn {
		p.stop(e.Errorf("expected the name of a column"))
	}
	return e
}

func (p *parser) from() string {
	p.expect("FROM")
	switch {
	case p.Is("("):
		p.fail("subqueries are not supported")
	case p.Kind == lex.End, p.Kind == lex.Invalid:
		p.fail(p.Unexpected("a path in single quotes"))
	case p.Kind != lex.String && p.Kind != lex.Quoted && p.Kind != lex.Parameter:
		p.fail("FROM takes a path in single quotes, such as FROM 'sales.parquet'")
	}
	return p.path()
}

func (p *parser) path() string {
	if p.Kind != lex.Parameter {
		return p.Take().Text
	}
	e := p.expr()
	if e == nil {
		return ""
	}
	path, ok := e.Value.([]byte)
	if !ok {
		p.stop(e.Errorf("a parameter after FROM must be a path, as a string"))
	}
	return string(path)
}

func (p *parser) direction(key *expr.Expr) Order {
	order := Order{Expr: key}
	order.Descending = !p.Accept("ASC") && p.Accept("DESC")
	if p.Accept("NULLS") {
		if order.NullsFirst = p.Accept("FIRST"); !order.NullsFirst && !p.Accept("LAST") {
			p.fail(p.Unexpected("FIRST or LAST"))
		}
	}
	return order
}
