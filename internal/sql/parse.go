package sql

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/lex"
)

// ParseExpr reads one expression, and gives its parameters the values.
func ParseExpr(text string, values ...any) (*Expr, error) {
	p := newParser(text, values)
	e := p.expr(0)
	return e, p.finish("an operator")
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
	case "is", "isnull", "notnull":
		return levelIs
	case "=", "==", "!=", "<>", "<", "<=", ">", ">=":
		return levelComparison
	case "in", "between", "like", "ilike", "similar", "not":
		return levelIn
	case "||", "->", "->>", "&", "|", "<<", ">>", "^@", "~", "~*", "~~", "~~*", "!~", "!~*", "!~~", "!~~*":
		return levelConcat
	case "+", "-":
		return levelSum
	case "*", "/", "//", "%":
		return levelProduct
	case "**", "^":
		return levelPower
	case "at":
		return levelZone
	case "::", ".", "[":
		return levelSuffix
	}
	return 0
}

// IsSyntax reports whether the calls of a name are not written as calls.
func IsSyntax(name string) bool {
	return precedence(name) > 0 && !strings.HasSuffix(name, "null") || strings.Contains(name, " ") || name == "case" || name == "interval"
}

// A parser keeps its first error and sees no more tokens after it, so that the
// rules of the grammar need no checks of their own.
type parser struct {
	lex.Scanner
	params    params
	functions []*Function // of the program
	called    []*Function
	withs     []*With  // in scope
	blocks    []*Query // of the statement, or of the WITH that is being read
	tables    int
	depth     int
	err       error
	hasTables bool // whether the text is a whole statement
}

func newParser(text string, values []any) *parser {
	p := &parser{Scanner: lex.Scanner{Source: text}, params: params{values: values, used: make([]bool, len(values)), names: ParameterNames(text)}}
	p.Seek(0)
	return p
}

// finish returns the first error. It is one if the text goes on with other than what is
// wanted, or has no parameter for some value.
func (p *parser) finish(want string) error {
	if p.Kind != lex.End {
		p.fail(p.Start, p.Unexpected(want))
	}
	return cmp.Or(p.err, p.params.checkUsed())
}

func (p *parser) fail(offset int, message string) *Expr {
	if p.err == nil {
		p.err = errorAt(p.Source, offset, message)
	}
	p.Seek(len(p.Source))
	return Lit(nil)
}

func (p *parser) expect(text string) {
	if !p.Accept(text) {
		p.fail(p.Start, p.Unexpected(text))
	}
}

// TooDeep says that an expression is past [MaxDepth].
func TooDeep() string { return fmt.Sprintf("the expression nests more than %d levels deep", MaxDepth) }

// place gives a new node the place of a token.
func (p *parser) place(at lex.Token, e *Expr) *Expr {
	e.text, e.offset = p.Source, at.Start
	for _, arg := range e.Args {
		e.height = max(e.height, arg.height+1)
	}
	if e.height > MaxDepth {
		return p.fail(at.Start, TooDeep())
	}
	return e
}

// expr reads operands joined by operators that bind more tightly than level.
func (p *parser) expr(level int) *Expr {
	if p.depth > MaxDepth {
		return p.fail(p.Start, TooDeep())
	}
	p.depth++
	e := p.operand()
	for p.Kind == lex.Word || p.Kind == lex.Symbol {
		operator := p.operator()
		if operator == "not" && p.Peek().Is("null") {
			operator = "notnull"
		}
		if precedence(operator) <= level || operator == "at" && !p.Peek().Is("time") || operator == "similar" && !p.Peek().Is("to") {
			break
		}
		e = p.infix(e, operator)
	}
	p.depth--
	return e
}

func (p *parser) infix(left *Expr, operator string) *Expr {
	at, level := p.Take(), precedence(operator)
	if isMatcher(operator) {
		return p.match(at, left)
	}
	switch operator {
	case "and", "or":
		operands := []*Expr{left, p.expr(level)}
		for p.Accept(operator) {
			operands = append(operands, p.expr(level))
		}
		return p.place(at, Chain(operator, operands))
	case "is":
		return p.place(at, p.test(left))
	case "isnull":
		return p.place(at, Call(IsNull, left))
	case "notnull":
		if at.Is("not") {
			p.Take()
		}
		return p.place(at, Call(IsNotNull, left))
	case "not":
		if precedence(strings.ToLower(p.Text)) != levelIn || p.Kind != lex.Word || p.Is("not") {
			return p.fail(p.Start, p.Unexpected("IN, BETWEEN or LIKE"))
		}
		return p.place(at, Call("not", p.infix(left, strings.ToLower(p.Text))))
	case "like", "ilike":
		e := Call(operator, left, p.expr(level))
		if p.Accept("escape") {
			e.Args = append(e.Args, p.expr(level))
		}
		return p.place(at, e)
	case "similar":
		p.expect("TO")
		return p.place(at, Call("regexp_full_match", left, p.expr(level)))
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
		if p.Is("(") {
			return p.fail(name.Start, "calls after a dot are not supported; write "+lex.Shorten(name.Text)+"(x, ...)")
		}
		return p.place(name, Call(".", left, Lit(name.Text)))
	case "[":
		return p.subscript(at, left)
	case "in":
		if !p.Is("(") {
			list := p.expr(level)
			if list.isSlice() {
				return p.in(at, left, list)
			}
			return p.place(at, Call("contains", list, left))
		}
		p.expect("(")
		if p.atQuery() {
			return p.subquery(at, InQuery, left)
		}
		return p.in(at, left, p.list()...)
	case "between":
		low := p.expr(level)
		p.expect("AND")
		return p.place(at, Call("between", left, low, p.expr(level)))
	case "<>":
		operator = "!="
	case "==":
		operator = "="
	}
	p.refuseQuantifier()
	p.refuseHalfOperator(at)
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
		truth := Cast(x, arrow.FixedWidthTypes.Boolean)
		truth.spelling = "BOOLEAN"
		return Call(choose(IsNotDistinct, IsDistinct), p.place(at, truth), p.place(at, Lit(at.Is("true"))))
	case p.Accept("distinct"):
		p.expect("FROM")
		return Call(choose(IsDistinct, IsNotDistinct), x, p.expr(levelIs))
	case !p.Accept("null") && !p.Accept("unknown"):
		p.fail(p.Start, p.Unexpected("NULL, TRUE, FALSE or DISTINCT FROM"))
	}
	return Call(choose(IsNull, IsNotNull), x)
}

// list reads expressions up to and including a closing parenthesis.
func (p *parser) list() []*Expr {
	defer p.expect(")")
	return p.elements()
}

func (p *parser) elements() (list []*Expr) {
	for !p.Is(")") {
		list = append(list, p.expr(0))
		if !p.Accept(",") {
			break
		}
	}
	return list
}

func (p *parser) operand() *Expr {
	at := p.Token
	switch {
	case at.Kind == lex.Number:
		return p.place(at, Number(p.Take().Text))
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
		return p.place(at, Call("not", p.expr(levelNot)))
	case p.Accept("~"):
		return p.place(at, Call("~", p.expr(levelConcat)))
	case p.Accept("-"), p.Accept("+"):
		x := p.expr(levelSign)
		if at.Is("-") && x.Kind == KindLiteral && lex.IsNumber(x.spelling) {
			return p.place(at, Number("-"+x.spelling))
		}
		return p.place(at, Call(at.Text, x))
	case at.Is("exists") && p.Peek().Is("("):
		p.Seek(p.Peek().End)
		return p.subquery(at, ExistsQuery)
	case p.Accept("("):
		if p.atQuery() {
			return p.subquery(at, ScalarQuery)
		}
		e := p.expr(0)
		if p.Accept(",") {
			return p.place(at, Call("row", append([]*Expr{e}, p.list()...)...))
		}
		p.expect(")")
		return e
	case p.Accept("["):
		return p.listLiteral(at)
	case p.Accept("{"):
		return p.structLiteral(at, ":", "}")
	case at.IsName():
		return p.named()
	}
	return p.fail(at.Start, p.Unexpected("an expression"))
}
