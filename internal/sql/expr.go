// Package sql is the grammar: it parses expressions, types and queries
// into trees, prints those, and points at their places in errors. Package expr gives
// the trees their meaning.
package sql

import (
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
)

// MaxDepth is how deeply an expression may nest. A chain of AND or of OR counts
// as one level, and so does an IN list.
const MaxDepth = 1000

// The names of the tests that follow IS.
const (
	IsNull        = "is null"
	IsNotNull     = "is not null"
	IsDistinct    = "is distinct from"
	IsNotDistinct = "is not distinct from"
)

// CastToJSON names x::JSON. JSON is no type of its own, but a string that is known to be valid.
const CastToJSON = "cast to json"

// CastToUUID names x::UUID, which gives 16 bytes that are marked as one.
const CastToUUID = "cast to uuid"

// IsNullTest reports whether name is IsNull or IsNotNull.
func IsNullTest(name string) bool { return name == IsNull || name == IsNotNull }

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
	//	x[i], x[a:b]                          "[ ]" (x, i), "[ : ]" (x, a, b), where a is 1 and b is -1 if absent
	//	[a, b], (a, b), x IN list             "list_value", "row" (a, b), "contains" (list, x)
	//	{'a': x, ...}, struct_pack(a := x)    "{ }" ('a', x, ...)
	//	MAP {k: v, ...}                       "map" ([k, ...], [v, ...])
	//	x -> p, x ->> p                       "->", "->>" (x, p)
	//	x::JSON, TRY_CAST(x AS JSON)          "cast to json", "try_cast to json" (x)
	//	x::UUID, TRY_CAST(x AS UUID)          "cast to uuid", "try_cast to uuid" (x)
	//	x & y, x | y, x << y, x >> y, ~x      "&", "|", "<<", ">>" (x, y), "~" (x)
	//	x ~ p, x SIMILAR TO p, x ~~ p, ...    "regexp_matches", "regexp_full_match", "like" (x, p)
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
	// Table is the name before a column's, once the binder has found that it is a table's.
	Table string
	// Index is the position in the schema of a column made by [ColAt], else -1.
	Index int

	// Type and Value describe a literal. Value has the Go type that
	// vector.Vector.Scalar gives for Type. For NULL they are arrow.Null and nil.
	// Type is also what a cast converts to.
	Type  arrow.DataType
	Value any

	Args     []*Expr
	Star     bool    // f(*), which has no Args
	Distinct bool    // f(DISTINCT x)
	Filter   *Expr   // f(x) FILTER (WHERE Filter)
	Window   *Window // of a call of Over

	text     string // all that was parsed; empty for a node from a constructor
	offset   int    // of the node in that text
	spelling string // of a literal, or of a cast's type
	height   int    // levels of calls from here down, if parsed
}

// Sealed is what only an [*Expr] implements. Package expr hands out trees behind it, so
// that their form is no promise.
type Sealed interface{ tree() *Expr }

func (e *Expr) tree() *Expr { return e }

// Tree returns the tree behind e, or nil if e is nil.
func Tree(e Sealed) *Expr {
	if e == nil {
		return nil
	}
	return e.tree()
}

// WithArgs returns a copy of e that has other arguments.
func (e *Expr) WithArgs(args []*Expr) *Expr {
	changed := *e
	changed.Args = args
	return &changed
}

// Col refers to a column by name.
func Col(name string) *Expr { return &Expr{Kind: KindColumn, Name: name, Index: -1} }

// ColAt refers to a column by its position in the schema, from 0.
func ColAt(index int) *Expr { return &Expr{Kind: KindColumn, Index: index} }

// Call applies a function or an operator. [Expr.Name] lists the operators.
func Call(name string, args ...*Expr) *Expr {
	return &Expr{Kind: KindCall, Name: strings.ToLower(name), Index: -1, Args: args}
}

// Chain joins operands by "and" or "or". It absorbs those that are such chains themselves.
func Chain(operator string, operands []*Expr) *Expr {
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

// Cast is CAST(x AS t).
func Cast(x *Expr, t arrow.DataType) *Expr {
	e := Call("cast", x)
	e.Type = t
	if t != nil {
		e.spelling = format.TypeName(t)
	}
	return e
}

// Qualified splits table.column, which is parsed as a field of a struct.
func (e *Expr) Qualified() (table, column string, ok bool) {
	column, ok = e.fieldName()
	if !ok || e.Kind != KindCall || e.Name != "." || e.Args[0].Kind != KindColumn {
		return "", "", false
	}
	return e.Args[0].Name, column, true
}

// fieldName returns the second operand of e, if that is a text.
func (e *Expr) fieldName() (string, bool) {
	if len(e.Args) != 2 || e.Args[1] == nil {
		return "", false
	}
	name, ok := e.Args[1].Value.([]byte)
	return string(name), ok
}
