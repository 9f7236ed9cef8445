package expr

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

// Parse reads one expression, and gives its parameters the values as [Params]
// describes. Its error is an [*Error].
func Parse(text string, values ...any) (*Expr, error) {
	p := newParser(text, 0, NewParams(values...))
	e := p.expr(0)
	if p.Kind != lex.End {
		p.fail(p.Start, p.Unexpected("an operator"))
	}
	if err := cmp.Or(p.err, p.params.CheckUsed()); err != nil {
		return nil, err
	}
	return e, nil
}

// ParseAt reads the expression that begins at a byte offset of a longer text, and
// returns the offset of what follows it. Calls on one text share their params.
func ParseAt(text string, offset int, params *Params) (e *Expr, end int, err error) {
	p := newParser(text, offset, params)
	if e = p.expr(0); p.err != nil {
		return nil, 0, p.err
	}
	return e, p.Start, nil
}

// How tightly operators bind.
const (
	levelOr = iota + 1
	levelAnd
	levelNot
	levelIs
	levelComparison
	levelIn
	levelConcat
	levelSum
	levelProduct
	levelPower
	levelZone
	levelSign
	levelSuffix
)

// precedence returns the level of an operator that follows an operand, else 0.
func precedence(operator string) int {
	switch operator {
	case "or":
		return levelOr
	case "and":
		return levelAnd
	case "is":
		return levelIs
	case "=", "==", "!=", "<>", "<", "<=", ">", ">=":
		return levelComparison
	case "in", "between", "like", "ilike", "not":
		return levelIn
	case "||":
		return levelConcat
	case "+", "-":
		return levelSum
	case "*", "/", "//", "%":
		return levelProduct
	case "**", "^":
		return levelPower
	case "at":
		return levelZone
	case "::", ".":
		return levelSuffix
	}
	return 0
}

// A parser keeps its first error and sees no more tokens after it, so that the
// rules of the grammar need no checks of their own.
type parser struct {
	lex.Scanner
	params *Params
	depth  int
	err    error
}

func newParser(text string, offset int, params *Params) *parser {
	p := &parser{Scanner: lex.Scanner{Source: text}, params: cmp.Or(params, NewParams())}
	p.Seek(min(max(offset, 0), len(text)))
	return p
}

func (p *parser) fail(offset int, message string) *Expr {
	if p.err == nil {
		p.err = ErrorAt(p.Source, offset, message)
	}
	p.Seek(len(p.Source))
	return Lit(nil)
}

func (p *parser) expect(text string) {
	if !p.Accept(text) {
		p.fail(p.Start, p.Unexpected(text))
	}
}

func tooDeep() string { return fmt.Sprintf("the expression nests more than %d levels deep", maxDepth) }

// place gives a new node the place of a token.
func (p *parser) place(at lex.Token, e *Expr) *Expr {
	e.text, e.Offset = p.Source, at.Start
	for _, arg := range e.Args {
		e.height = max(e.height, arg.height+1)
	}
	if e.height > maxDepth {
		return p.fail(at.Start, tooDeep())
	}
	return e
}

// expr reads operands joined by operators that bind more tightly than level.
func (p *parser) expr(level int) *Expr {
	if p.depth > maxDepth {
		return p.fail(p.Start, tooDeep())
	}
	p.depth++
	e := p.operand()
	for p.Kind == lex.Word || p.Kind == lex.Symbol {
		operator := strings.ToLower(p.Text)
		if precedence(operator) <= level || operator == "at" && !p.Peek().Is("time") {
			break
		}
		e = p.infix(e, operator)
	}
	p.depth--
	return e
}

func (p *parser) infix(left *Expr, operator string) *Expr {
	at, level := p.Take(), precedence(operator)
	switch operator {
	case "and", "or":
		operands := []*Expr{left, p.expr(level)}
		for p.Accept(operator) {
			operands = append(operands, p.expr(level))
		}
		return p.place(at, chain(operator, operands))
	case "is":
		return p.place(at, p.test(left))
	case "not":
		if precedence(strings.ToLower(p.Text)) != levelIn || p.Kind != lex.Word || p.Is("not") {
			return p.fail(p.Start, p.Unexpected("IN, BETWEEN or LIKE"))
		}
		return p.place(at, Not(p.infix(left, strings.ToLower(p.Text))))
	case "like", "ilike":
		e := Call(operator, left, p.expr(level))
		if p.Accept("escape") {
			e.Args = append(e.Args, p.expr(level))
		}
		return p.place(at, e)
	case "at":
		p.expect("TIME")
		p.expect("ZONE")
		return p.place(at, Call("timezone", p.expr(level), left))
	case "::":
		return p.castTo(at, left)
	case ".":
		if p.Kind != lex.Word && p.Kind != lex.Quoted {
			return p.fail(p.Start, p.Unexpected("the name of a field"))
		}
		name := p.Take()
		return p.place(name, Field(left, name.Text))
	case "in":
		p.expect("(")
		return p.place(at, In(left, p.list()...))
	case "between":
		low := p.expr(level)
		p.expect("AND")
		return p.place(at, Between(left, low, p.expr(level)))
	case "<>":
		operator = "!="
	case "==":
		operator = "="
	}
	e := p.place(at, Call(operator, left, p.expr(level)))
	if level == levelComparison && p.Kind == lex.Symbol && precedence(p.Text) == level {
		return p.fail(p.Start, "comparisons do not chain; join them with AND")
	}
	return e
}

// test reads what follows IS.
func (p *parser) test(x *Expr) *Expr {
	negated, at := p.Accept("not"), p.Token
	choose := func(plain, withNot string) string {
		if negated {
			return withNot
		}
		return plain
	}
	switch {
	case p.Accept("true"), p.Accept("false"):
		truth := Cast(x, boolean)
		truth.spelling = "BOOLEAN"
		return Call(choose(isNotDistinct, isDistinct), p.place(at, truth), p.place(at, Lit(at.Is("true"))))
	case p.Accept("distinct"):
		p.expect("FROM")
		return Call(choose(isDistinct, isNotDistinct), x, p.expr(levelIs))
	case !p.Accept("null") && !p.Accept("unknown"):
		p.fail(p.Start, p.Unexpected("NULL, TRUE, FALSE or DISTINCT FROM"))
	}
	return Call(choose(isNull, isNotNull), x)
}

// list reads expressions up to and including a closing parenthesis.
func (p *parser) list() (list []*Expr) {
	for !p.Is(")") {
		if list = append(list, p.expr(0)); !p.Accept(",") {
			break
		}
	}
	p.expect(")")
	return list
}

func (p *parser) operand() *Expr {
	at := p.Token
	switch {
	case at.Kind == lex.Number:
		return p.place(at, numberLiteral(p.Take().Text))
	case at.Kind == lex.String:
		return p.place(at, Lit(p.Take().Text))
	case at.Kind == lex.Parameter:
		return p.parameter(p.Take())
	case p.Accept("case"):
		return p.caseExpr(at)
	case p.Accept("cast"):
		p.expect("(")
		return p.castExpr(at)
	case p.Accept("null"):
		return p.place(at, Lit(nil))
	case p.Accept("true"), p.Accept("false"):
		return p.place(at, Lit(at.Is("true")))
	case p.Accept("not"):
		return p.place(at, Not(p.expr(levelNot)))
	case p.Accept("-"), p.Accept("+"):
		x := p.expr(levelSign)
		if at.Is("-") && x.Kind == KindLiteral && lex.IsNumber(x.spelling) {
			return p.place(at, numberLiteral("-"+x.spelling))
		}
		return p.place(at, Call(at.Text, x))
	case p.Accept("("):
		e := p.expr(0)
		p.expect(")")
		return e
	case at.IsName():
		return p.named()
	}
	return p.fail(at.Start, p.Unexpected("an expression"))
}
