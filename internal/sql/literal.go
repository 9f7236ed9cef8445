package sql

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/vector"
)

// Lit makes a literal of a Go value. It has no type unless expr.Lit lists that of the value.
func Lit(value any) *Expr { return plainLiteral(Plain(value)) }

func plainLiteral(value any) *Expr {
	switch v := value.(type) {
	case []any:
		list := Call("list_value")
		for _, item := range v {
			list.Args = append(list.Args, plainLiteral(item))
		}
		return list
	case Decimal:
		if v.Scale >= 0 && v.Scale <= vector.MaxDecimal && v.Unscaled.FitsInPrecision(vector.MaxDecimal) {
			return Number(string(format.Decimal(nil, v.Unscaled, int(v.Scale))))
		}
	case nil:
		return literal(arrow.Null, nil, "NULL")
	case []byte:
		return literal(arrow.BinaryTypes.Binary, append([]byte{}, v...), fmt.Sprintf("from_hex('%X')", v))
	case arrow.Date32:
		return literal(arrow.FixedWidthTypes.Date32, int64(v), castSpelling(v.FormattedString(), "DATE"))
	case time.Time:
		return instantLiteral(v, castSpelling(v.UTC().Format("2006-01-02 15:04:05.999999999"), "TIMESTAMPTZ"))
	case time.Duration, arrow.Timestamp, arrow.Date64, arrow.Time32, arrow.Time64:
		return literal(nil, value, fmt.Sprint(value)) // as plain integers, they would lose their meaning
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Bool:
		return literal(arrow.FixedWidthTypes.Boolean, v.Bool(), strconv.FormatBool(v.Bool()))
	case v.Kind() == reflect.String:
		return literal(arrow.BinaryTypes.String, []byte(v.String()), Quote(v.String()))
	case v.CanInt():
		return integerLiteral(decimal.From(v.Int()), strconv.FormatInt(v.Int(), 10))
	case v.CanUint():
		return integerLiteral(decimal.From(v.Uint()), strconv.FormatUint(v.Uint(), 10))
	case v.Kind() == reflect.Float32:
		return literal(arrow.PrimitiveTypes.Float32, v.Float(), strconv.FormatFloat(v.Float(), 'g', -1, 32))
	case v.Kind() == reflect.Float64:
		return literal(arrow.PrimitiveTypes.Float64, v.Float(), strconv.FormatFloat(v.Float(), 'g', -1, 64))
	}
	return literal(nil, value, fmt.Sprint(value))
}

// Constant makes a literal of a value as vector.Vector.Scalar gives it for type t.
func Constant(t arrow.DataType, value any) *Expr { return literal(t, value, "") }

func literal(t arrow.DataType, value any, spelling string) *Expr {
	return &Expr{Kind: KindLiteral, Index: -1, Type: t, Value: value, spelling: spelling}
}

// Quote writes a text as a literal.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func castSpelling(text, typeName string) string {
	return "CAST(" + Quote(text) + " AS " + typeName + ")"
}

func integerLiteral(n decimal.Int, spelling string) *Expr {
	switch {
	case n.Within(decimal.From(math.MinInt32), decimal.From(math.MaxInt32)):
		return literal(arrow.PrimitiveTypes.Int32, int64(n.Lo), spelling)
	case n.Within(decimal.From(int64(math.MinInt64)), decimal.From(int64(math.MaxInt64))):
		return literal(arrow.PrimitiveTypes.Int64, int64(n.Lo), spelling)
	}
	return literal(HugeInteger, n.Num(), spelling)
}

// Number reads a number token that may have a sign before it.
func Number(spelling string) *Expr {
	whole, fraction, point := strings.Cut(strings.ReplaceAll(strings.TrimLeft(spelling, "+-"), "_", ""), ".")
	if !point || len(whole)+len(fraction) > vector.MaxDecimal {
		whole = strings.TrimLeft(whole, "0")
	}
	digits := len(whole) + len(fraction)
	if digits > vector.MaxDecimal || strings.ContainsAny(spelling, "eE") {
		f, _ := parse.Float64([]byte(spelling)) // past the range it is infinite, as in DuckDB
		return literal(arrow.PrimitiveTypes.Float64, f, spelling)
	}
	n, _ := parse.Decimal([]byte(spelling), max(digits, 1), len(fraction))
	if !point {
		return integerLiteral(n, spelling)
	}
	t := decimalType(max(digits, 1), len(fraction))
	if digits > vector.MaxShortDecimal {
		return literal(t, n.Num(), spelling)
	}
	return literal(t, int64(n.Lo), spelling)
}

// instantLiteral counts in microseconds unless that would lose digits.
func instantLiteral(instant time.Time, spelling string) *Expr {
	if instant.Nanosecond()%1000 != 0 && time.Unix(0, instant.UnixNano()).Equal(instant) {
		return literal(arrow.FixedWidthTypes.Timestamp_ns, instant.UnixNano(), spelling)
	}
	if math.Abs(float64(instant.Unix())) >= math.MaxInt64/1_000_000 {
		return literal(nil, instant, spelling)
	}
	return literal(arrow.FixedWidthTypes.Timestamp_us, instant.UnixMicro(), spelling)
}

// Valid names a valid value of type t, with a hint at how that is written.
func Valid(t arrow.DataType) string {
	name := "valid " + lex.Shorten(format.TypeName(t))
	switch t.ID() {
	case arrow.DATE32:
		return name + " (YYYY-MM-DD)"
	case arrow.TIMESTAMP:
		return name + " (YYYY-MM-DD HH:MM:SS)"
	case arrow.TIME32, arrow.TIME64:
		return name + " (HH:MM:SS)"
	case arrow.INTERVAL_MONTH_DAY_NANO:
		return name + ", such as '1 day 12 hours'"
	}
	return name
}

// NotA says that text is no value of type t.
func NotA(text string, t arrow.DataType) string {
	return lex.Shorten(Quote(text)) + " is not a " + Valid(t)
}
