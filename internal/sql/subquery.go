package sql

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

// The names of the calls that are subqueries. Their Value is the [*Query].
const (
	ScalarQuery = "scalar query" // (SELECT ...)
	ExistsQuery = "exists query" // EXISTS (SELECT ...)
	InQuery     = "in query"     // x IN (SELECT ...), of (x)
)

// IsSubquery reports whether e itself is one.
func (e *Expr) IsSubquery() bool {
	return e.Kind == KindCall && (e.Name == ScalarQuery || e.Name == ExistsQuery || e.Name == InQuery)
}

// subquery reads a query, and the parenthesis that closes it.
func (p *parser) subquery(at lex.Token, name string, args ...*Expr) *Expr {
	if !p.hasTables {
		return p.fail(p.Start, "subqueries are not supported outside a query")
	}
	p.countTable()
	e, start := Call(name, args...), p.Start
	e.Value = p.query()
	e.spelling = "(" + strings.Join(strings.Fields(p.Source[start:p.Start]), " ") + ")"
	return p.closed(at, e)
}

// refuseQuantifier fails at the ANY of x > ANY (SELECT ...).
func (p *parser) refuseQuantifier() {
	if slices.ContainsFunc([]string{"ANY", "SOME", "ALL"}, p.Is) && p.Peek().Is("(") {
		p.fail(p.Start, strings.ToUpper(p.Text)+" is not supported; use IN, NOT IN or EXISTS, or compare with the subquery's min or max")
	}
}

func (p *printer) subquery(e *Expr) {
	switch e.Name {
	case InQuery:
		p.list("(", e.Args[:1], "", " = ANY"+e.spelling+")")
	case ExistsQuery:
		p.WriteString("EXISTS" + e.spelling)
	default:
		p.WriteString(e.spelling)
	}
}
