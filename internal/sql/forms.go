package sql

import (
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/parse"
)

// This file reads the operands that begin with a word.

func (p *parser) caseExpr(at lex.Token) *Expr {
	e := Call("case")
	if !p.Is("when") {
		e = Call("case of", p.expr(0))
	}
	p.expect("WHEN")
	for more := true; more; more = p.Accept("when") {
		e.Args = append(e.Args, p.expr(0))
		p.expect("THEN")
		e.Args = append(e.Args, p.expr(0))
	}
	otherwise := p.place(at, Lit(nil))
	if p.Accept("else") {
		otherwise = p.expr(0)
	}
	p.expect("END")
	e.Args = append(e.Args, otherwise)
	return p.place(at, e)
}

// castExpr reads what follows "CAST(" or "TRY_CAST(".
func (p *parser) castExpr(name lex.Token) *Expr {
	x := p.expr(0)
	p.expect("AS")
	e := p.castTo(name, x)
	p.expect(")")
	if name.Is("try_cast") && (e.Name == "cast" || e.Name == CastToJSON || e.Name == CastToUUID) {
		e.Name = "try_" + e.Name
	} else if name.Is("try_cast") && e.Name == "interval" && !isIntervalText(e.Args[0]) { // stored meanings have that as it is
		e.Name, e.Type, e.spelling = "try_cast", arrow.FixedWidthTypes.MonthDayNanoInterval, "INTERVAL"
	}
	return e
}

func isIntervalText(e *Expr) bool {
	text, _ := e.Value.([]byte)
	_, ok := chrono.ReadInterval(text)
	return ok
}

// castTo reads the type that x is cast to.
func (p *parser) castTo(at lex.Token, x *Expr) *Expr {
	if p.Is("interval") && !p.Peek().Is("[") {
		p.Take()
		return p.place(at, Call("interval", x))
	}
	if p.Is("json") && !p.Peek().Is("[") {
		p.Take()
		return p.place(at, Call(CastToJSON, x))
	}
	if p.Accept("uuid") {
		return p.place(at, Call(CastToUUID, x))
	}
	t, spelling := p.dataType()
	e := Cast(x, t)
	e.spelling = spelling
	return p.place(at, e)
}

// named reads what begins with a name: a column, a call or a typed literal.
func (p *parser) named() *Expr {
	name, next := p.Token, p.Peek()
	switch {
	case name.Is("interval") && p.atInterval():
		return p.interval(p.Take())
	case name.Is("array") && next.Is("["):
		p.Seek(next.End)
		return p.listLiteral(name)
	case name.Is("map") && next.Is("{"):
		p.Seek(next.End)
		return p.mapLiteral(name)
	case name.Is("json") && next.Kind == lex.String:
		p.Take()
		return p.place(name, Call(CastToJSON, p.operand()))
	case name.Is("uuid") && next.Kind == lex.String:
		p.Take()
		return p.place(name, Call(CastToUUID, p.operand()))
	case p.atLambda():
		return p.fail(p.Start, "lambdas are not supported; use unnest")
	case next.Kind == lex.String, name.Is("timestamp") && (next.Is("with") || next.Is("without")):
		return p.typedLiteral()
	}
	p.Take()
	if !p.Accept("(") {
		return p.place(name, Col(name.Text))
	}
	switch {
	case p.ownFunction(name.Text) != nil:
	case name.Is("try_cast"):
		return p.castExpr(name)
	case name.Is(UnnestName):
		list := p.expr(0)
		if p.Is(",") {
			return p.fail(p.Start, "unnest takes one list, and recursive and max_depth are not supported; unnest its result again")
		}
		return p.closed(name, Call(UnnestName, list))
	case name.Is("struct_pack"):
		return p.structLiteral(name, ":=", ")")
	case name.Is("extract"):
		return p.extract(name)
	case name.Is("trim"):
		return p.trim(name)
	case name.Is("substring"):
		return p.substring(name)
	case name.Is("position"):
		sought := p.expr(levelIn)
		p.expect("IN")
		return p.closed(name, Call("position", p.expr(0), sought))
	}
	return p.call(name)
}

// closed reads the parenthesis that ends a call.
func (p *parser) closed(name lex.Token, e *Expr) *Expr {
	p.expect(")")
	return p.place(name, e)
}

func (p *parser) call(name lex.Token) *Expr {
	e := p.newCall(name.Text)
	e.Star = p.Accept("*")
	if !e.Star {
		e.Distinct = p.Accept("distinct")
		if !p.Is("ORDER") {
			e.Args = p.elements()
		}
		e.Args = append(e.Args, p.callOrder()...)
	}
	ignoresNulls := p.nullTreatment()
	p.expect(")")
	p.withinGroup(e)
	if p.Is("filter") && p.Peek().Is("(") {
		p.Seek(p.Peek().End)
		p.Accept("where")
		e.Filter = p.expr(0)
		e.height = e.Filter.height + 1
		p.expect(")")
	}
	return p.over(name, e, ignoresNulls)
}

func (p *parser) typedLiteral() *Expr {
	at := p.Token
	t, spelling := p.dataType()
	text := p.Token
	if text.Kind != lex.String {
		return p.fail(p.Start, p.Unexpected("a text in single quotes"))
	}
	e := Cast(p.place(p.Take(), Lit(text.Text)), t)
	e.spelling = spelling
	read := parse.Ticks(t)
	if read == nil {
		return p.place(at, e)
	}
	ticks, fit := read([]byte(text.Text))
	if fit == parse.Invalid {
		return p.fail(text.Start, NotA(text.Text, t))
	} else if timed, ok := t.(arrow.TemporalWithUnit); ok && timed.TimeUnit() < arrow.Microsecond { // which the cast rounds
		return p.place(at, e)
	}
	return p.place(at, literal(t, ticks, e.String()))
}

// atInterval tells the keyword INTERVAL from a column of that name.
func (p *parser) atInterval() bool {
	ahead := p.Scanner
	ahead.Take()
	if ahead.Accept("-") {
		_, isUnit := chrono.UnitNamed(ahead.Peek().Text)
		return ahead.Kind == lex.Number && isUnit
	}
	return ahead.Kind == lex.Number || ahead.Kind == lex.String || ahead.Kind == lex.Parameter || ahead.Is("(")
}

func (p *parser) interval(at lex.Token) *Expr {
	quoted := p.Kind == lex.String || p.Kind == lex.Parameter
	count := p.operand()
	if unit, ok := chrono.UnitNamed(p.Text); ok && p.Kind == lex.Word {
		return p.place(at, Call("interval", count, p.place(p.Take(), Lit(unit.String()))))
	}
	if !quoted {
		return p.fail(p.Start, p.Unexpected("a unit such as DAY"))
	}
	return p.place(at, Call("interval", count))
}

func (p *parser) extract(name lex.Token) *Expr {
	if p.Kind != lex.Word && p.Kind != lex.String {
		return p.fail(p.Start, p.Unexpected("a part such as YEAR"))
	}
	part := p.Take()
	if unit, ok := chrono.UnitNamed(part.Text); ok && part.Kind == lex.Word {
		part.Text = strings.ToUpper(unit.String())
	}
	p.expect("FROM")
	return p.closed(name, Call("date_part", p.place(part, Lit(part.Text)), p.expr(0)))
}

func (p *parser) trim(name lex.Token) *Expr {
	e := Call("trim")
	switch {
	case p.Accept("leading"):
		e.Name = "ltrim"
	case p.Accept("trailing"):
		e.Name = "rtrim"
	default:
		p.Accept("both")
	}
	if !p.Is("from") {
		e.Args = []*Expr{p.expr(0)}
	}
	switch {
	case p.Accept("from"):
		e.Args = append([]*Expr{p.expr(0)}, e.Args...)
	case p.Accept(","):
		e.Args = append(e.Args, p.expr(0))
	}
	return p.closed(name, e)
}

func (p *parser) substring(name lex.Token) *Expr {
	e := Call("substring", p.expr(0))
	if p.Accept(",") || p.Accept("from") {
		e.Args = append(e.Args, p.expr(0))
	} else if p.Is("for") {
		e.Args = append(e.Args, p.place(p.Token, Lit(1)))
	}
	if p.Accept(",") || p.Accept("for") {
		e.Args = append(e.Args, p.expr(0))
	}
	return p.closed(name, e)
}
