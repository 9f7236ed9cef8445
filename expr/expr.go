// Package expr builds or parses SQL expressions, evaluates them on batches, and
// judges them against a file's statistics.
//
// An [Expr] comes from [Parse] or from constructors such as [Col] and [Eq].
// [Bind] and [BindPredicate] resolve its names and types against a schema. What
// they return can be shared, and each goroutine runs it with an [Evaluator] or a
// [Tester] of its own. [Project] and [Filter] do that for a stream, and [Select] and
// [Where] do all of it for a text. [Register] adds a function.
//
// docs/sql.md gives the rules of meaning, which follow DuckDB's.
package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
)

// Expr is an expression that is not yet tied to a schema. It is immutable.
type Expr interface {
	// String returns the name that DuckDB gives a result column of the expression.
	String() string
	sql.Sealed // only this package makes expressions
}

// Parse reads one expression. Each $n in it stands for the n-th value, and each ? for
// the one after the last that was used. The values are of the types that [Lit] takes.
// Its error is an [*Error].
func Parse(text string, values ...any) (Expr, error) {
	e, err := sql.ParseExpr(text, values...)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// ParseColumns reads names and types, as in "id bigint, price decimal(12,2)". The
// types are those of CAST. Its error is an [*Error].
func ParseColumns(text string) (*arrow.Schema, error) { return sql.ParseColumns(text) }

// Col refers to a column by name. Case matters only between names that differ in
// nothing else.
func Col(name string) Expr { return sql.Col(name) }

// ColAt refers to a column by its position in the schema, from 0.
func ColAt(index int) Expr { return sql.ColAt(index) }

// Lit makes a literal of nil (NULL), a bool, an integer, a float, a string, a
// []byte, an arrow.Date32, a time.Time (a TIMESTAMPTZ) or a bridge.Decimal. A slice of
// those makes a list. A pointer stands for what it points to, and any other
// driver.Valuer for its value. All else makes [Bind] fail.
func Lit(value any) Expr { return sql.Lit(value) }

// Call applies a function, or an operator such as "||" or "like".
func Call(name string, args ...Expr) Expr { return sql.Call(name, trees(args)...) }

func trees(exprs []Expr) []*sql.Expr {
	all := make([]*sql.Expr, len(exprs))
	for i, e := range exprs {
		all[i] = sql.Tree(e)
	}
	return all
}

// Cast is CAST(x AS t).
func Cast(x Expr, t arrow.DataType) Expr { return sql.Cast(sql.Tree(x), t) }

// And is TRUE where all operands are. With none, it is TRUE.
func And(operands ...Expr) Expr { return sql.Chain("and", trees(operands)) }

// Or is TRUE where any operand is. With none, it is FALSE.
func Or(operands ...Expr) Expr { return sql.Chain("or", trees(operands)) }

// Not is NOT x.
func Not(x Expr) Expr { return Call("not", x) }

// Eq is x = y.
func Eq(x, y Expr) Expr { return Call("=", x, y) }

// Ne is x <> y.
func Ne(x, y Expr) Expr { return Call("!=", x, y) }

// Lt is x < y.
func Lt(x, y Expr) Expr { return Call("<", x, y) }

// Le is x <= y.
func Le(x, y Expr) Expr { return Call("<=", x, y) }

// Gt is x > y.
func Gt(x, y Expr) Expr { return Call(">", x, y) }

// Ge is x >= y.
func Ge(x, y Expr) Expr { return Call(">=", x, y) }

// In is x IN (list).
func In(x Expr, list ...Expr) Expr { return Call("in", append([]Expr{x}, list...)...) }

// Between is x BETWEEN low AND high.
func Between(x, low, high Expr) Expr { return Call("between", x, low, high) }

// IsNull is x IS NULL.
func IsNull(x Expr) Expr { return Call(sql.IsNull, x) }

// IsNotNull is x IS NOT NULL.
func IsNotNull(x Expr) Expr { return Call(sql.IsNotNull, x) }

// Add is x + y.
func Add(x, y Expr) Expr { return Call("+", x, y) }

// Sub is x - y.
func Sub(x, y Expr) Expr { return Call("-", x, y) }

// Mul is x * y.
func Mul(x, y Expr) Expr { return Call("*", x, y) }

// Div is x / y, a division of floats.
func Div(x, y Expr) Expr { return Call("/", x, y) }

// Mod is x % y.
func Mod(x, y Expr) Expr { return Call("%", x, y) }

// Field is x.name, a field of a struct.
func Field(x Expr, name string) Expr { return Call(".", x, Lit(name)) }

// Neg is -x.
func Neg(x Expr) Expr { return Call("-", x) }
