package sql

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/lex"
)

// Query is a SELECT as it was written: a block. A clause that is absent is nil. A set operation
// or VALUES is a SELECT * from that, and the queries that WITH names are where they are used.
type Query struct {
	Distinct      bool
	DistinctOn    []*Expr
	Items         []Item
	From          Table
	Where         *Expr
	GroupBy       []*Expr
	GroupByAll    bool
	GroupingSets  [][]int // of places in GroupBy, if there is more to it than one set
	Having        *Expr
	Qualify       *Expr
	OrderBy       []Order
	Limit, Offset *Expr

	// Blocks, of a whole statement, has all its blocks but those of a WITH that is never used.
	Blocks []*Query
	// Functions are those of the program that the whole statement calls.
	Functions []*Function

	windows map[string]*Expr // those of WINDOW, by lower-case name
}

// Item is an entry of the select list.
type Item struct {
	Expr    *Expr // nil for a star
	Alias   string
	Table   *Expr   // the table or struct before a star, as a column or a field; or nil
	Exclude []*Expr // the columns that a star leaves out
	// Changes counts the items after a star that come of its REPLACE and RENAME. Each is InPlaceOf a column.
	Changes   int
	InPlaceOf *Expr
}

// Order is a sort key.
type Order struct {
	Expr                   *Expr // nil for ALL
	Descending, NullsFirst bool
	spelling               string // of those
}

// ParseItems reads a select list that has no star.
func ParseItems(text string, values ...any) ([]Item, error) {
	p := newParser(text, values)
	items := list(p, p.computed)
	return items, p.finish("a comma")
}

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

// block reads a SELECT up to its ORDER BY. Its FROM may come first, and then needs no SELECT.
func (p *parser) block() *Query {
	s := p.selectAll(nil)
	if p.Accept("FROM") {
		s.From = p.from()
	}
	if s.From == nil || p.Is("SELECT") {
		p.selectList(s)
	}
	if s.From == nil && p.Accept("FROM") {
		s.From = p.from()
	} else if s.From == nil && p.IsName() && !p.atFetch() {
		p.fail(p.Start, p.Unexpected("FROM"))
	}
	s.Where = p.clause("WHERE")
	if p.Accept("GROUP") {
		p.expect("BY")
		s.GroupByAll = p.Accept("ALL")
		if !s.GroupByAll {
			p.groupBy(s)
		}
	}
	s.Having = p.clause("HAVING")
	p.windowClauses(s)
	return s
}

func (p *parser) selectList(s *Query) {
	p.expect("SELECT")
	s.Distinct = !p.Accept("ALL") && p.Accept("DISTINCT")
	if s.Distinct && p.Is("ON") {
		s.Distinct, s.DistinctOn = false, enclosed(p, p.key)
	}
	s.Items = slices.Concat(list(p, p.item)...)
}

func (p *parser) orderAndLimit(s *Query) {
	if p.Accept("ORDER") {
		p.expect("BY")
		if p.Accept("ALL") {
			s.OrderBy = []Order{p.direction(nil)}
		} else {
			s.OrderBy = list(p, p.sortKey)
		}
	}
	p.limits(s)
}

// atQualifiedStar reports whether name.* is next, perhaps with several names.
func (p *parser) atQualifiedStar() bool {
	ahead := p.Scanner
	for ahead.Take().IsName() && ahead.Accept(".") {
		if ahead.Is("*") {
			return true
		}
	}
	return false
}

// item reads an entry of the select list, which for a star may make several items.
func (p *parser) item() []Item {
	var table *Expr
	if p.atQualifiedStar() {
		at := p.Take()
		table = p.place(at, Col(at.Text))
		for p.Accept(".") && !p.Is("*") {
			at = p.Take()
			table = p.place(at, Call(".", table, Lit(at.Text)))
		}
	}
	if p.Accept("*") {
		return p.star(table)
	}
	return []Item{p.computed()}
}

// computed reads an item that is no star.
func (p *parser) computed() (item Item) {
	item.Expr = p.expr(0)
	switch {
	case p.Is(":"):
		p.fail(p.Start, "an alias before a colon is not supported; write it after AS")
	case p.Is("OVER"):
		p.fail(p.Start, p.Unexpected("a name"))
	case p.atFetch():
		return item
	case p.NeedsAs(false):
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

func (p *parser) column() *Expr {
	e := p.expr(0)
	if _, _, ok := e.Qualified(); !ok && e.Kind != KindColumn {
		p.fail(e.offset, "expected the name of a column")
	}
	return e
}

func (p *parser) direction(key *Expr) Order {
	order := Order{Expr: key}
	if p.Is("ASC") || p.Is("DESC") {
		order.Descending = p.Is("DESC")
		order.spelling = " " + strings.ToUpper(p.Take().Text)
	}
	if p.Accept("NULLS") {
		order.spelling += " NULLS " + strings.ToUpper(p.Text)
		order.NullsFirst = p.Accept("FIRST")
		if !order.NullsFirst && !p.Accept("LAST") {
			p.fail(p.Start, p.Unexpected("FIRST or LAST"))
		}
	}
	return order
}
