package sql

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/lex"
)

// This file reads and prints the syntax of lists, structs and maps.

// The names of the calls that brackets stand for.
const (
	Subscript     = "[ ]"
	Slice         = "[ : ]"
	StructLiteral = "{ }"
)

// The names of the calls that turn a value into its sort key, and that back into a value
// of the call's Type. No text can spell them.
const (
	ToSortKey   = "SORT KEY"
	FromSortKey = "FROM SORT KEY"
)

// UnnestName is the function that gives a row for each item of a list.
const UnnestName = "unnest"

// TakesPart reports whether e takes a part of a nested value or of JSON, which its later arguments name.
func (e *Expr) TakesPart() bool {
	return slices.Contains([]string{Subscript, "->", "->>", "json_extract", "json_extract_string"}, e.Name) && len(e.Args) > 0
}

func (p *parser) atUnnest() bool {
	ahead := p.Scanner
	ahead.Accept("LATERAL")
	return ahead.Accept(UnnestName) && ahead.Is("(")
}

// unnest reads one in FROM.
func (p *parser) unnest() *Unnest {
	p.Accept("LATERAL")
	at := p.Take()
	p.expect("(")
	u := &Unnest{Call: p.place(at, Call(UnnestName, p.list()...))}
	u.Ordinality = p.Accept("WITH")
	if u.Ordinality {
		p.expect("ORDINALITY")
	}
	return u
}

// subscript reads what follows "x[".
func (p *parser) subscript(at lex.Token, x *Expr) *Expr {
	bound := func(before string, omitted int64) *Expr {
		if p.Is(before) {
			return p.place(at, literal(arrow.PrimitiveTypes.Int32, omitted, ""))
		}
		return p.expr(0)
	}
	e := Call(Subscript, x, bound(":", 1))
	if p.Accept(":") {
		e = Call(Slice, x, e.Args[1], bound("]", -1))
	}
	if p.Is(":") || p.Is("::") {
		return p.fail(p.Start, "a slice with a step is not supported")
	}
	p.expect("]")
	return p.place(at, e)
}

// separated reads items with commas between them, and then the closing bracket.
func (p *parser) separated(closing string, item func()) {
	for !p.Is(closing) {
		item()
		if !p.Accept(",") {
			break
		}
	}
	p.expect(closing)
}

// listLiteral reads what follows "[".
func (p *parser) listLiteral(at lex.Token) *Expr {
	e := Call("list_value")
	p.separated("]", func() {
		e.Args = append(e.Args, p.expr(0))
		if p.Is("for") {
			p.fail(p.Start, "list comprehensions are not supported; use unnest")
		}
	})
	return p.place(at, e)
}

// structLiteral reads what follows "{", or with other symbols "struct_pack(".
func (p *parser) structLiteral(at lex.Token, assign, closing string) *Expr {
	e := Call(StructLiteral)
	p.separated(closing, func() {
		name := p.Token
		if name.Kind != lex.Word && name.Kind != lex.Quoted && name.Kind != lex.String {
			p.fail(p.Start, p.Unexpected("the name of a field"))
		}
		if isColumn := name.IsName() && (p.Peek().Is(",") || p.Peek().Is(")")); !isColumn {
			p.Take()
			p.expect(assign)
		}
		e.Args = append(e.Args, p.place(name, Lit(name.Text)), p.expr(0))
	})
	return p.place(at, e)
}

// mapLiteral reads what follows "MAP {".
func (p *parser) mapLiteral(at lex.Token) *Expr {
	keys, values := Call("list_value"), Call("list_value")
	p.separated("}", func() {
		keys.Args = append(keys.Args, p.expr(0))
		p.expect(":")
		values.Args = append(values.Args, p.expr(0))
	})
	return p.place(at, Call("map", p.place(at, keys), p.place(at, values)))
}

// nestedForm prints the calls that brackets stand for.
func (p *printer) nestedForm(e *Expr) bool {
	switch args := e.Args; e.Name {
	case Subscript, Slice:
		p.expr(args[0])
		p.list("[", args[1:], ":", "]")
	case StructLiteral:
		before := "struct_pack("
		for ; len(args) > 1; args = args[2:] {
			name, _ := args[0].Value.([]byte)
			p.list(before+lex.Quote(string(name))+" := ", args[1:2], "", "")
			before = ", "
		}
		p.WriteString(")")
	default:
		return false
	}
	return true
}
