package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

var afterTable = []string{"WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", ";", ","}

// tableAlias takes a name without AS only if a clause follows, so that a misspelt
// keyword is reported as one.
func (p *parser) tableAlias() string {
	next := p.Peek()
	if !p.Accept("AS") {
		if !p.IsName() || next.Kind != lex.End && !slices.ContainsFunc(afterTable, next.Is) {
			return ""
		}
		if p.NeedsAs(true) {
			p.failAlias()
		}
	}
	if !p.IsName() {
		p.fail(p.Start, p.Unexpected("a name"))
	}
	return p.Take().Text
}

func (p *parser) failAlias() {
	p.fail(p.Start, fmt.Sprintf("%s is not supported here; if it is meant as a name, write AS %s", strings.ToUpper(p.Text), p.Text))
}

// atQualifiedStar reports whether name.* is next.
func (p *parser) atQualifiedStar() bool {
	ahead := p.Scanner
	return ahead.Take().IsName() && ahead.Accept(".") && ahead.Is("*")
}

// applyAlias makes a column of each alias.name, which was read as a field of a struct.
func (p *parser) applyAlias(s *Select, alias string) {
	for _, table := range p.starTables {
		if !strings.EqualFold(table.Text, alias) {
			p.fail(table.Start, lex.Shorten(lex.Quote(table.Text))+" is not an alias of the table")
		}
	}
	if alias == "" {
		return
	}
	var visit func(e *Expr)
	visit = func(e *Expr) {
		if e == nil {
			return
		}
		if e.Kind == KindCall && e.Name == "." && len(e.Args) == 2 {
			name, isText := e.Args[1].Value.([]byte)
			if table := e.Args[0]; isText && table.Kind == KindColumn && strings.EqualFold(table.Name, alias) {
				e.Kind, e.Table, e.Name, e.Args = KindColumn, table.Name, string(name), nil
			}
		}
		for _, arg := range e.Args {
			visit(arg)
		}
		visit(e.Filter)
	}
	for _, item := range s.Items {
		visit(item.Expr)
	}
	for _, order := range s.OrderBy {
		visit(order.Expr)
	}
	for _, e := range append([]*Expr{s.Where, s.Having}, s.GroupBy...) {
		visit(e)
	}
}
