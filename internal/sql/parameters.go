package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

// params holds the values of the parameters of one text. Each $n stands for the
// n-th value, and each ? for the one after the last that was used. Names are
// numbered in the order in which they first appear.
type params struct {
	values []any
	used   []bool
	last   int
	names  []string
}

// ParameterNames lists, in lower case, each $name of a text in the order of their first use.
func ParameterNames(text string) (names []string) {
	s := lex.Scanner{Source: text}
	for s.Seek(0); s.Kind != lex.End && s.Kind != lex.Invalid; s.Take() {
		if name := parameterName(s.Token); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// parameterName returns "" for any token but a $name.
func parameterName(t lex.Token) string {
	if t.Kind != lex.Parameter || lex.IsNumber(t.Text[1:]) {
		return ""
	}
	return strings.ToLower(t.Text[1:])
}

func (p *params) checkUsed() error {
	if unused := slices.Index(p.used, false); unused >= 0 {
		return &Error{Message: fmt.Sprintf("the query has no parameter %d, but %s", unused+1, p.given())}
	}
	return nil
}

func (p *params) given() string {
	if len(p.values) == 1 {
		return "1 value is given"
	}
	return fmt.Sprintf("%d values are given", len(p.values))
}

// parameter makes a literal of a parameter's value, which is never read as SQL.
func (p *parser) parameter(at lex.Token) *Expr {
	n, name := p.params.last+1, parameterName(at)
	switch {
	case name != "":
		n = slices.Index(p.params.names, name) + 1
		if n > len(p.params.values) {
			return p.fail(at.Start, "parameter "+lex.Shorten(at.Text)+" has no value")
		}
	case p.params.names != nil:
		return p.fail(at.Start, "parameters with names cannot be mixed with ? or $1")
	case at.Text != "?":
		n, _ = strconv.Atoi(at.Text[1:])
	}
	if n < 1 || n > len(p.params.values) {
		return p.fail(at.Start, fmt.Sprintf("parameter %d has no value: %s", n, p.params.given()))
	}
	p.params.last, p.params.used[n-1] = max(p.params.last, n), true
	e := Lit(p.params.values[n-1])
	e.spelling = "$" + cmp.Or(name, strconv.Itoa(n))
	return p.placeAll(at, e)
}

// placeAll also places the items of a list.
func (p *parser) placeAll(at lex.Token, e *Expr) *Expr {
	for _, item := range e.Args {
		p.placeAll(at, item)
	}
	return p.place(at, e)
}

// isSlice reports whether e is a parameter whose value is a slice.
func (e *Expr) isSlice() bool { return e.Kind == KindCall && strings.HasPrefix(e.spelling, "$") }

// in makes x IN (items), in which a slice stands for its values.
func (p *parser) in(at lex.Token, x *Expr, items ...*Expr) *Expr {
	args := []*Expr{x}
	for _, item := range items {
		if item.isSlice() {
			args = append(args, item.Args...)
		} else {
			args = append(args, item)
		}
	}
	if len(args) == 1 && items != nil { // not even a NULL is in an empty slice
		return p.place(at, Call("and", p.place(at, Call(IsNull, x)), p.place(at, Lit(false))))
	}
	return p.place(at, Call("in", args...))
}
