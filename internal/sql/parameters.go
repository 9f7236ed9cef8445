package sql

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/lex"
)

// params holds the values of the parameters of one text. Each $n stands for the
// n-th value, and each ? for the one after the last that was used.
type params struct {
	values []any
	used   []bool
	last   int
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
	n := p.params.last + 1
	if at.Text != "?" {
		n, _ = strconv.Atoi(at.Text[1:])
	}
	if n < 1 || n > len(p.params.values) {
		return p.fail(at.Start, fmt.Sprintf("parameter %d has no value: %s", n, p.params.given()))
	}
	p.params.last, p.params.used[n-1] = max(p.params.last, n), true
	e := Lit(p.params.values[n-1])
	e.spelling = "$" + strconv.Itoa(n)
	return p.place(at, e)
}
