// Package expr builds or parses SQL expressions, evaluates them on batches, and
// judges them against a file's statistics.
//
// An [Expr] comes from [Parse] or from constructors such as [Col] and [Eq].
// [Bind] and [BindPredicate] resolve its names and types against a schema. What
// they return can be shared, and each goroutine runs it with an [Evaluator] or a
// [Tester] of its own. [Project] and [Filter] do that for a stream.
// [Register] adds a function.
//
// docs/sql.md gives the rules of meaning, which follow DuckDB's.
package expr

import (
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
)

// maxDepth is how deeply an expression may nest. A chain of AND or of OR counts
// as one level, and so does an IN list.
const maxDepth = 1000

// Kind says what an [Expr] is.
type Kind uint8

// The kinds.
const (
	KindColumn Kind = iota
	KindLiteral
	KindCall
)

// Expr is a node of an expression that is not yet tied to a schema. It must not
// be changed once made.
type Expr struct {
	Kind Kind

	// Name is a column's name, or a function's in lower case. All other syntax is
	// a call too:
	//
	//	x AND y AND ..., x OR y OR ...        "and", "or" (x, y, ...)
	//	NOT x, x IS NULL, x IS NOT NULL       "not", "is null", "is not null" (x)
	//	x = y, x <> y, x < y, ...             "=", "!=", "<", "<=", ">", ">=" (x, y)
	//	x IS [NOT] DISTINCT FROM y            "is distinct from", "is not distinct from" (x, y)
	//	x IS TRUE, x IS NOT FALSE, ...        the same, of (CAST(x AS BOOLEAN), TRUE or FALSE)
	//	x IN (a, b), x BETWEEN a AND b        "in", "between" (x, a, b)
	//	x LIKE p [ESCAPE e], x ILIKE ...      "like", "ilike" (x, p[, e])
	//	x NOT IN ..., x NOT LIKE ..., ...     "not" of the call without NOT
	//	+x, -x                                "+", "-" (x)
	//	x + y, x || y, x ** y, ...            "+", "-", "*", "/", "//", "%", "||", "**", "^" (x, y)
	//	CASE WHEN c THEN r ... ELSE z END     "case" (c, r, ..., z), where z is NULL if absent
	//	CASE x WHEN v THEN r ... ELSE z END   "case of" (x, v, r, ..., z)
	//	CAST(x AS t), x::t, TRY_CAST(x AS t)  "cast", "try_cast" (x), with t in Type
	//	x.name                                "." (x, 'name')
	//	INTERVAL n DAYS, INTERVAL (n) DAY     "interval" (n, 'day'): singular, in lower case
	//	INTERVAL 'text', x::INTERVAL          "interval" (x)
	//	x AT TIME ZONE z                      "timezone" (z, x)
	//	extract(part FROM x)                  "date_part" ('part', x)
	//	substring(x FROM a FOR n)             "substring" (x, a, n)
	//	trim(BOTH c FROM x), LEADING, ...     "trim", "ltrim", "rtrim" (x[, c])
	//	position(y IN x)                      "position" (x, y)
	//
	// A parameter is the literal of its value, and so is a date or a time such as
	// DATE '2020-01-31'. Any other type before a quoted text is a cast.
	Name string
	// Table is the alias before a column's name, if there was one.
	Table string
	// Index is the position in the schema of a column made by [ColAt], else -1.
	Index int

	// Type and Value describe a literal. Value has the Go type that
	// vector.Vector.Scalar gives for Type. For NULL they are arrow.Null and nil.
	// Type is also what a cast converts to.
	Type  arrow.DataType
	Value any

	Args     []*Expr
	Star     bool  // f(*), which has no Args
	Distinct bool  // f(DISTINCT x)
	Filter   *Expr // f(x) FILTER (WHERE Filter)

	// Offset is the node's place in the text that it was parsed from, in bytes.
	Offset int

	text     string // all that was parsed; empty for a node from a constructor
	spelling string // of a literal, or of a cast's type
	height   int    // levels of calls from here down, if parsed
}

// WithArgs returns a copy of e that has other arguments.
func (e *Expr) WithArgs(args []*Expr) *Expr {
	changed := *e
	changed.Args = args
	return &changed
}

// Col refers to a column by name. Case matters only between names that differ in
// nothing else.
func Col(name string) *Expr { return &Expr{Kind: KindColumn, Name: name, Index: -1} }

// ColAt refers to a column by its position in the schema, from 0.
func ColAt(index int) *Expr { return &Expr{Kind: KindColumn, Index: index} }

// Call applies a function or an operator. [Expr.Name] lists the operators.
func Call(name string, args ...*Expr) *Expr {
	return &Expr{Kind: KindCall, Name: strings.ToLower(name), Index: -1, Args: args}
}

// And is TRUE where all operands are. With none, it is TRUE.
func And(operands ...*Expr) *Expr { return chain("and", operands) }

// Or is TRUE where any operand is. With none, it is FALSE.
func Or(operands ...*Expr) *Expr { return chain("or", operands) }

// chain absorbs operands that are chains of the same operator.
func chain(operator string, operands []*Expr) *Expr {
	switch len(operands) {
	case 0:
		return Lit(operator == "and")
	case 1:
		return operands[0]
	}
	var args []*Expr
	for _, operand := range operands {
		if operand != nil && operand.Kind == KindCall && operand.Name == operator {
			args = append(args, operand.Args...)
		} else {
			args = append(args, operand)
		}
	}
	return Call(operator, args...)
}

// Not is NOT x.
func Not(x *Expr) *Expr { return Call("not", x) }

// Eq is x = y.
func Eq(x, y *Expr) *Expr { return Call("=", x, y) }

// Ne is x <> y.
func Ne(x, y *Expr) *Expr { return Call("!=", x, y) }

// Lt is x < y.
func Lt(x, y *Expr) *Expr { return Call("<", x, y) }

// Le is x <= y.
func Le(x, y *Expr) *Expr { return Call("<=", x, y) }

// Gt is x > y.
func Gt(x, y *Expr) *Expr { return Call(">", x, y) }

// Ge is x >= y.
func Ge(x, y *Expr) *Expr { return Call(">=", x, y) }

// In is x IN (list).
func In(x *Expr, list ...*Expr) *Expr { return Call("in", append([]*Expr{x}, list...)...) }

// Between is x BETWEEN low AND high.
func Between(x, low, high *Expr) *Expr { return Call("between", x, low, high) }

// IsNull is x IS NULL.
func IsNull(x *Expr) *Expr { return Call(isNull, x) }

// IsNotNull is x IS NOT NULL.
func IsNotNull(x *Expr) *Expr { return Call(isNotNull, x) }

// Add is x + y.
func Add(x, y *Expr) *Expr { return Call("+", x, y) }

// Sub is x - y.
func Sub(x, y *Expr) *Expr { return Call("-", x, y) }

// Mul is x * y.
func Mul(x, y *Expr) *Expr { return Call("*", x, y) }

// Div is x / y, a division of floats.
func Div(x, y *Expr) *Expr { return Call("/", x, y) }

// Mod is x % y.
func Mod(x, y *Expr) *Expr { return Call("%", x, y) }

// Cast is CAST(x AS t).
func Cast(x *Expr, t arrow.DataType) *Expr {
	e := Call("cast", x)
	if e.Type = t; t != nil {
		e.spelling = format.TypeName(t)
	}
	return e
}

// Field is x.name, a field of a struct.
func Field(x *Expr, name string) *Expr { return Call(".", x, Lit(name)) }

// Neg is -x.
func Neg(x *Expr) *Expr { return Call("-", x) }
