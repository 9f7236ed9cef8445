package logical

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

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
	return len(e.Args) == 0 && slices.Contains(clockFunctions, e.Name)
}

// clock returns the constant that such an expression stands for.
func (b *binder) clock(e *sql.Expr) (*sql.Expr, error) {
	if b.Now.IsZero() {
		return nil, e.Errorf("%s is not supported in a load, a state or a plan, whose runs must all see one time; pass the time as a parameter", e)
	}
	now := b.Now.UTC().Truncate(time.Microsecond)
	switch strings.ToLower(e.Name) {
	case "current_date", "today":
		return sql.Lit(arrow.Date32FromTime(now)), nil
	case "localtimestamp":
		return sql.Cast(sql.Lit(now), &arrow.TimestampType{Unit: arrow.Microsecond}), nil
	case "current_time":
		return nil, e.Errorf("current_time is not supported, since a time has no zone; use localtime")
	case "localtime":
		return sql.Cast(sql.Lit(now), arrow.FixedWidthTypes.Time64us), nil
	default:
		return sql.Lit(now), nil
	}
}

// withClock replaces each reading of the clock in an expression that may have no columns.
func (b *binder) withClock(e *sql.Expr) (*sql.Expr, error) {
	if readsClock(e) {
		return b.clock(e)
	}
	return mapChildren(e, b.withClock)
}
