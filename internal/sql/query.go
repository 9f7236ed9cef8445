package sql

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

// Parse reads one statement, and gives its parameters the values.
func Parse(text string, values ...any) (*Query, error) { return ParseWith(text, nil, values) }

// ParseWith is Parse for a query that may call a program's functions.
func ParseWith(text string, functions []*Function, values []any) (*Query, error) {
	p := newParser(text, values)
	p.hasTables, p.functions = true, functions
	if p.Kind == lex.Word && !p.atQuery() {
		p.fail(p.Start, lex.Shorten(p.Text)+" is not supported: a query begins with SELECT")
	}
	q := p.query()
	if p.Accept(";") && p.Kind != lex.End && p.Kind != lex.Invalid {
		p.fail(p.Start, "more than one statement is not supported")
	}
	blocks := reach(p.blocks)
	p.spellOutWindows(blocks)
	if err := p.finish("the end of the query"); err != nil {
		return nil, err
	}
	q.Blocks, q.Functions = blocks, p.called
	return q, nil
}

// reach adds to some blocks those of each WITH that they use, and counts its uses.
func reach(blocks []*Query) []*Query {
	for i := 0; i < len(blocks); i++ {
		for _, table := range Leaves(blocks[i].From) {
			if sub, ok := table.(*Subquery); ok && sub.With != nil {
				sub.With.Uses++
				if sub.With.Uses == 1 {
					blocks = append(blocks, sub.With.blocks...)
				}
			}
		}
	}
	return blocks
}

// atQuery reports whether a query is next. One that is all in parentheses does not count.
func (p *parser) atQuery() bool {
	if !p.Is("(") {
		return slices.ContainsFunc([]string{"SELECT", "WITH", "VALUES", "FROM"}, p.Is) && (!p.Is("VALUES") || p.Peek().Is("("))
	}
	ahead := p.Scanner
	ahead.Take()
	for open := 1; open > 0 && open <= MaxDepth && ahead.Kind != lex.End && ahead.Kind != lex.Invalid; ahead.Take() {
		if ahead.Is("(") {
			open++
		} else if ahead.Is(")") {
			open--
		}
	}
	return slices.ContainsFunc([]string{"UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT", "OFFSET", "FETCH"}, ahead.Is)
}

// query reads WITH, one or more SELECTs, ORDER BY and LIMIT.
func (p *parser) query() *Query {
	defer p.descend()()
	outer := p.withs
	defer func() { p.withs = outer }()
	p.with()
	q := p.operands(p.intersection, "UNION", "EXCEPT")
	if !p.Is("ORDER") && !p.Is("LIMIT") && !p.Is("OFFSET") && !p.atFetch() {
		return q
	}
	if q.OrderBy != nil || q.Limit != nil || q.Offset != nil { // it was in parentheses
		q = p.selectAll(&Subquery{Query: q})
	}
	p.orderAndLimit(q)
	return q
}

// descend counts a level of nesting, and returns what undoes that.
func (p *parser) descend() (ascend func()) {
	if p.depth > MaxDepth {
		p.fail(p.Start, TooDeep())
	}
	p.depth++
	return func() { p.depth-- }
}

// with brings the names that a WITH defines into scope.
func (p *parser) with() {
	if !p.Accept("WITH") {
		return
	} else if p.Is("RECURSIVE") && !p.Peek().Is("AS") {
		p.fail(p.Start, "WITH RECURSIVE is not supported")
	}
	first := len(p.withs)
	for more := true; more; more = p.Accept(",") {
		at := p.Start
		w := &With{Name: p.name(), Columns: p.columnNames()}
		if findWith(p.withs[first:], w.Name) != nil {
			p.fail(at, "WITH defines "+lex.Shorten(lex.Quote(w.Name))+" twice")
		}
		p.expect("AS")
		if p.Accept("NOT") || p.Is("MATERIALIZED") { // only a hint
			p.expect("MATERIALIZED")
		}
		outer := p.blocks
		p.blocks = nil
		w.Query = p.parenthesized()
		w.blocks, p.blocks = p.blocks, outer
		p.withs = append(p.withs, w)
		p.countTable()
	}
}

func findWith(named []*With, name string) *With {
	for _, w := range slices.Backward(named) {
		if strings.EqualFold(w.Name, name) {
			return w
		}
	}
	return nil
}

func (p *parser) parenthesized() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

func (p *parser) intersection() *Query { return p.operands(p.term, "INTERSECT") }

// operands reads queries that are joined by some set operators.
func (p *parser) operands(operand func() *Query, operators ...string) *Query {
	q := operand()
	var last *SetOperation
	for slices.ContainsFunc(operators, p.Is) {
		at := p.Take()
		s := &SetOperation{At: p.mark(at), Operator: strings.ToUpper(at.Text), All: !p.Accept("DISTINCT") && p.Accept("ALL")}
		if s.Operator == "UNION" && p.Accept("BY") {
			p.expect("NAME")
			s.ByName = true
		}
		if last != nil && s.Operator == "UNION" && last.Operator == s.Operator && last.All == s.All && last.ByName == s.ByName {
			last.Operands = append(last.Operands, operand())
			continue
		}
		p.countTable()
		s.Operands = []*Query{q, operand()}
		q, last = p.selectAll(s), s
	}
	return q
}

func (p *parser) term() *Query {
	switch at := p.Token; {
	case p.Is("("):
		return p.parenthesized()
	case p.Accept("VALUES"):
		return p.selectAll(&Values{At: p.mark(at), Rows: list(p, p.row)})
	default:
		return p.block()
	}
}

func (p *parser) row() []*Expr {
	p.expect("(")
	return p.list()
}

func (p *parser) selectAll(from Table) *Query {
	q := &Query{Items: []Item{{}}, From: from}
	p.blocks = append(p.blocks, q)
	return q
}

// mark returns an expression that only stands for a place in the text.
func (p *parser) mark(at lex.Token) *Expr { return p.place(at, Lit(nil)) }
