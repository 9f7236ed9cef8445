package sql

import (
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

// String returns the name that DuckDB gives a result column of e.
func (e *Expr) String() string {
	if e.Kind == KindColumn && e.Index < 0 {
		return e.Name
	}
	if name, ok := e.fieldName(); ok && e.isPath() {
		return name
	}
	var p printer
	p.expr(e)
	return p.String()
}

// isPath reports whether e is a column, or a field of one at any depth.
func (e *Expr) isPath() bool {
	for e != nil && e.Kind == KindCall && e.Name == "." && len(e.Args) == 2 {
		e = e.Args[0]
	}
	return e != nil && e.Kind == KindColumn
}

type printer struct {
	strings.Builder
	repeating bool // what is being printed is printed several times over
}

func (p *printer) expr(e *Expr) {
	switch {
	case e == nil:
		p.WriteString("nil")
	case e.Kind == KindLiteral:
		p.WriteString(e.spelling)
	case e.IsSubquery():
		p.subquery(e)
	case e.Kind == KindCall:
		if !p.form(e) {
			p.call(e)
		}
	case e.Index >= 0 && e.Name == "":
		p.WriteString("#" + strconv.Itoa(e.Index+1))
	case e.Table != "":
		p.WriteString(lex.Quote(e.Table) + "." + lex.Quote(e.Name))
	default:
		p.WriteString(lex.Quote(e.Name))
	}
}

func (p *printer) list(before string, args []*Expr, between, after string) {
	p.WriteString(before)
	for i, arg := range args {
		if i > 0 {
			p.WriteString(between)
		}
		p.expr(arg)
	}
	p.WriteString(after)
}

func (p *printer) call(e *Expr) {
	name, args, upper := e.Name, e.Args, strings.ToUpper(e.Name)
	switch n := len(args); {
	case name == "not":
		p.list("(NOT ", args, ", ", ")")
	case name == IsDistinct, name == IsNotDistinct:
		p.list("(", args, " "+upper+" ", ")")
	case IsNullTest(name):
		p.list("(", args, ", ", " "+upper+")")
	case name == "in" && n > 0:
		p.list("(", args[:1], "", " IN ")
		p.list("(", args[1:], ", ", "))")
	case name == "between" && n > 0:
		p.list("(", args[:1], "", " BETWEEN ")
		p.list("", args[1:], " AND ", ")")
	case precedence(name) > 0 && n == 1:
		p.list("("+name+"(", args, "", "))")
	case precedence(name) > 0:
		p.list("(", args, " "+upper+" ", ")")
	case name == "count" && n == 0:
		p.WriteString("count_star()")
	case e.Star:
		p.WriteString(name + "(*)")
	case e.Distinct:
		p.arguments(name+"(DISTINCT ", e)
	default:
		if f, isOwn := e.Value.(*Function); isOwn {
			name = f.Name
		}
		p.arguments(lex.Quote(name)+"(", e)
	}
	if e.Filter != nil {
		p.list(" FILTER (WHERE ", []*Expr{e.Filter}, "", ")")
	}
}

var likeOperators = map[string]string{"like": "~~", "ilike": "~~*"}

// form prints the calls that DuckDB has a notation of its own for.
func (p *printer) form(e *Expr) bool {
	name, args := e.Name, e.Args
	field, isField := e.fieldName()
	switch n := len(args); {
	case e.Window != nil:
		p.window(e)
	case n == 0 || args[0] == nil:
		return false
	case name == "cast", name == "try_cast":
		p.list(strings.ToUpper(name)+"(", args, ", ", " AS "+e.spelling+")")
	case name == "grouping", name == "grouping_id":
		p.list("GROUPING(", args, ", ", ")")
	case strings.HasSuffix(name, CastToJSON):
		p.list(strings.ToUpper(strings.TrimSuffix(name, " to json"))+"(", args, ", ", ` AS "json")`)
	case strings.HasSuffix(name, CastToUUID):
		p.list(strings.ToUpper(strings.TrimSuffix(name, " to uuid"))+"(", args, ", ", " AS uuid)")
	case name == "date":
		p.list("CAST(", args, ", ", " AS DATE)")
	case name == "." && isField && e.isPath():
		p.list("", args[:1], "", "."+lex.Quote(field))
	case name == "." && isField:
		p.list("(", args[:1], "", ")."+lex.Quote(field))
	case name == "coalesce", name == "ifnull":
		p.list("COALESCE(", args, ", ", ")")
	case likeOperators[name] != "" && n == 2:
		p.list("(", args, " "+likeOperators[name]+" ", ")")
	case likeOperators[name] != "":
		p.list(name+"_escape(", args, ", ", ")")
	case name == "not" && likeOperators[args[0].Name] != "" && len(args[0].Args) == 2:
		p.list("(", args[0].Args, " !"+likeOperators[args[0].Name]+" ", ")")
	case name == "case":
		p.cases(nil, args)
	case name == "case of" && n > 1 && !p.repeating:
		p.cases(args[0], args[1:])
	case name == "interval" && n == 1:
		p.list("CAST(", args, "", " AS INTERVAL)")
	case name == "interval" && isField:
		p.interval(args[:1], field)
	default:
		return p.nestedForm(e)
	}
	return true
}

func (p *printer) cases(operand *Expr, args []*Expr) {
	p.WriteString("CASE ")
	for ; len(args) > 1; args = args[2:] {
		if operand == nil {
			p.list(" WHEN (", args[:1], "", ")")
		} else {
			p.repeating = true
			p.list(" WHEN (", []*Expr{Call("=", operand, args[0])}, "", ")")
			p.repeating = false
		}
		p.list(" THEN (", args[1:2], "", ")")
	}
	p.list(" ELSE ", args, "", " END")
}

func (p *printer) interval(count []*Expr, unit string) {
	name := "to_" + strings.NewReplacer("century", "centuries", "millennium", "millennia").Replace(unit)
	if !strings.HasSuffix(name, "ies") && !strings.HasSuffix(name, "ia") {
		name += "s"
	}
	switch unit {
	case "second", "millisecond":
		p.list(name+"(CAST(", count, "", " AS DOUBLE))")
	case "microsecond", "minute", "hour":
		p.list(name+"(CAST(trunc(CAST(", count, "", " AS DOUBLE)) AS BIGINT))")
	default:
		p.list(name+"(CAST(trunc(CAST(", count, "", " AS DOUBLE)) AS INTEGER))")
	}
}
