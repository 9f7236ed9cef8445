package sql

import (
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

// longOperators are several tokens each, since a >> may also close two types.
var longOperators = []string{"<<", ">>", "^@", "!~~*", "!~~", "!~*", "!~", "~~*", "~~", "~*"}

// matchers are the functions that the operators of patterns stand for. A ! before one negates it.
var matchers = map[string]string{"~": "regexp_matches", "~*": "regexp_matches", "~~": "like", "~~*": "ilike", "^@": "starts_with"}

// operator returns the word or symbol that is next, in lower case. It makes one token of a long operator.
func (p *parser) operator() string {
	for _, long := range longOperators {
		if p.Kind == lex.Symbol && strings.HasPrefix(p.Source[p.Start:], long) {
			p.Text, p.End = long, p.Start+len(long)
			break
		}
	}
	return strings.ToLower(p.Text)
}

func isMatcher(operator string) bool { return matchers[strings.TrimPrefix(operator, "!")] != "" }

// match reads the pattern after one of the matchers.
func (p *parser) match(at lex.Token, x *Expr) *Expr {
	operator, negated := strings.CutPrefix(at.Text, "!")
	e := Call(matchers[operator], x, p.expr(levelConcat))
	if operator == "~*" {
		e.Args = append(e.Args, p.place(at, Lit("i")))
	}
	if negated {
		e = Call("not", p.place(at, e))
	}
	return p.place(at, e)
}
