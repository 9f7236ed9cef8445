package lake

import (
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/vector"
)

// MaxDepth is the limit for nested columns, as in Parquet.
const MaxDepth = 100

// ErrTooDeep refuses a type past [MaxDepth].
var ErrTooDeep = fmt.Errorf("its type is nested more than %d deep", MaxDepth)

// Unsupported refuses a type by its name in a log.
func Unsupported(name string) error { return fmt.Errorf("the type %q is not supported", name) }

// Decimal returns the type of a name such as decimal(9, 2). Any other name is [Unsupported].
func Decimal(name string) (arrow.DataType, error) {
	var t arrow.Decimal128Type
	_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &t.Precision, &t.Scale)
	if err != nil || t.Precision < 1 || t.Precision > vector.MaxDecimal || t.Scale < 0 || t.Scale > t.Precision {
		return nil, Unsupported(name)
	}
	return &t, nil
}

// ParseValue returns what a text of a log stands for, as [vector.Vector.Scalar] would, or nil.
// Only a decimal or a timestamp may be rounded. One without an offset is taken to be in UTC.
func ParseValue(t arrow.DataType, text []byte) (value any, isRounded bool) {
	if ticks := parse.Ticks(t); ticks != nil {
		n, fit := ticks(text)
		return When(fit == parse.Exact || fit != parse.Invalid && t.ID() == arrow.TIMESTAMP, n), fit != parse.Exact
	}
	switch t := t.(type) {
	case *arrow.StringType:
		return text, false
	case *arrow.BooleanType:
		is, ok := parse.Bool(text)
		return When(ok, is), false
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		n, fit := parse.Int(text)
		spare := 64 - 8*vector.KindOf(t).Width()
		return When(fit == parse.Exact && n<<spare>>spare == n, n), false
	case *arrow.Float32Type:
		x, ok := parse.Float32(text)
		return When(ok, float64(x)), false
	case *arrow.Float64Type:
		x, ok := parse.Float64(text)
		return When(ok, x), false
	case *arrow.Decimal128Type:
		n, fit := parse.Decimal(text, int(t.Precision), int(t.Scale))
		if t.Precision <= vector.MaxShortDecimal {
			return When(fit != parse.Invalid, int64(n.Lo)), fit != parse.Exact
		}
		return When(fit != parse.Invalid, n.Num()), fit != parse.Exact
	default:
		return nil, false
	}
}

// When returns a value if it fits, and else nil.
func When[T any](fits bool, value T) any {
	if !fits {
		return nil
	}
	return value
}
