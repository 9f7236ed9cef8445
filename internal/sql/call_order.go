package sql

import (
	"slices"
	"strings"
)

// The keys of f(x ORDER BY key) follow the arguments, each as the call "order by" (key, descending,
// nulls first). So whatever walks a tree's arguments meets them too.
const orderBy = "order by"

// SplitOrder returns a call's own arguments, and the keys of the ORDER BY among them.
func (e *Expr) SplitOrder() (args []*Expr, order []Order) {
	at := slices.IndexFunc(e.Args, func(arg *Expr) bool {
		return arg != nil && arg.Kind == KindCall && arg.Name == orderBy && len(arg.Args) == 3
	})
	if at < 0 {
		return e.Args, nil
	}
	for _, key := range e.Args[at:] {
		order = append(order, Order{Expr: key.Args[0], Descending: key.Args[1].Value == true, NullsFirst: key.Args[2].Value == true})
	}
	return e.Args[:at], order
}

// callOrder reads an ORDER BY, if one is next.
func (p *parser) callOrder() []*Expr {
	if !p.Accept("ORDER") {
		return nil
	}
	p.expect("BY")
	return list(p, func() *Expr {
		at, key := p.Token, p.expr(0)
		order := p.direction(key)
		e := Call(orderBy, key, Lit(order.Descending), Lit(order.NullsFirst))
		e.spelling = order.spelling
		return p.place(at, e)
	})
}

// withinGroup reads the standard's way to give a quantile or a mode its values, which then are its order.
func (p *parser) withinGroup(e *Expr) {
	if !p.Is("WITHIN") || !p.Peek().Is("GROUP") {
		return
	}
	p.Seek(p.Peek().End)
	p.expect("(")
	if !p.Is("ORDER") {
		p.expect("ORDER BY")
	}
	e.Args = append(e.Args, p.callOrder()...)
	p.expect(")")
	if e.Name == "percentile_cont" || e.Name == "percentile_disc" {
		e.Name = strings.Replace(e.Name, "percentile", "quantile", 1)
	}
}

// arguments prints those of a call, and the parenthesis that ends them.
func (p *printer) arguments(before string, e *Expr) {
	args, _ := e.SplitOrder()
	p.list(before, args, ", ", "")
	between := " ORDER BY "
	if len(args) == 0 {
		between = ") WITHIN GROUP ( ORDER BY "
	}
	for _, key := range e.Args[len(args):] {
		p.list(between, key.Args[:1], "", key.spelling)
		between = ", "
	}
	p.WriteString(")")
}
