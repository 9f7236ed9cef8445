package logical

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/sql"
)

var (
	clockWords     = []string{"current_date", "current_timestamp", "localtimestamp", "current_time", "localtime"}
	clockFunctions = []string{"current_date", "today", "now", "get_current_timestamp", "transaction_timestamp"}
)

// readsClock reports whether a name that is no column's or function's asks for the time.
func readsClock(e *sql.Expr) bool {
	if e.Kind == sql.KindColumn {
		return e.Table == "" && slices.Contains(clockWords, strings.ToLower(e.Name))
	}
	return len(e.Args) == 0 && slices.Contains(clockFunctions, names.BuiltIn(e.Name))
}

// clock returns the constant that such an expression stands for.
func (b *binder) clock(e *sql.Expr) (*sql.Expr, error) {
	now := b.Now.UTC().Truncate(time.Microsecond)
	instant := clockLiteral("now", sql.Lit(now))
	switch strings.ToLower(e.Name) {
	case "current_date", "today":
		return clockLiteral("current_date", sql.Lit(arrow.Date32FromTime(now))), nil
	case "localtimestamp":
		return sql.Cast(instant, &arrow.TimestampType{Unit: arrow.Microsecond}), nil
	case "current_time":
		return nil, e.Errorf("current_time is not supported, since a time has no zone; use localtime")
	case "localtime":
		return sql.Cast(instant, arrow.FixedWidthTypes.Time64us), nil
	default:
		return instant, nil
	}
}

// clockLiteral gives a new literal a name, which only those from the clock have.
func clockLiteral(name string, literal *sql.Expr) *sql.Expr {
	literal.Name = name
	return literal
}

func isClockLiteral(e *sql.Expr) bool { return e.Kind == sql.KindLiteral && e.Name != "" }

// withClock replaces each reading of the clock in an expression that may have no columns.
func (b *binder) withClock(e *sql.Expr) (*sql.Expr, error) {
	if readsClock(e) {
		return b.clock(e)
	}
	return mapChildren(e, b.withClock)
}
