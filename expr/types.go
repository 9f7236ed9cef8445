package expr

import (
	"math"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

const day = 24 * time.Hour

var (
	boolean     = arrow.FixedWidthTypes.Boolean
	integer     = arrow.PrimitiveTypes.Int32
	bigint      = arrow.PrimitiveTypes.Int64
	double      = arrow.PrimitiveTypes.Float64
	varchar     = arrow.BinaryTypes.String
	blob        = arrow.BinaryTypes.Binary
	date        = arrow.FixedWidthTypes.Date32
	clock       = arrow.FixedWidthTypes.Time64us
	timestamp   = arrow.DataType(&arrow.TimestampType{Unit: arrow.Microsecond})
	timestampTZ = arrow.FixedWidthTypes.Timestamp_us
	hugeInteger = sql.HugeInteger
	one         = decimal.From(1)
	// beyond is greater than any decimal, with room to spare.
	beyond = decimal.Int{Hi: 3 << 61}
)

// A family is a group of types that follow the same rules.
type family uint8

const (
	others family = iota
	nulls
	booleans
	integers
	decimals
	floats
	instants // dates and timestamps
	clocks   // times of day
	texts    // strings and binary
	intervals
)

func familyOf(t arrow.DataType) family {
	switch id := t.ID(); {
	case id == arrow.NULL:
		return nulls
	case id == arrow.BOOL:
		return booleans
	case arrow.IsInteger(id):
		return integers
	case id == arrow.DECIMAL128 && 0 <= scaleOf(t) && scaleOf(t) <= digitsOf(t) && digitsOf(t) <= vector.MaxDecimal:
		return decimals
	case id == arrow.FLOAT16, id == arrow.FLOAT32, id == arrow.FLOAT64:
		return floats
	case id == arrow.DATE32, id == arrow.TIMESTAMP:
		return instants
	case id == arrow.TIME32, id == arrow.TIME64:
		return clocks
	case id == arrow.INTERVAL_MONTH_DAY_NANO:
		return intervals
	case vector.KindOf(t) == vector.Bytes:
		return texts
	}
	return others
}

func (f family) numeric() bool { return f == integers || f == decimals || f == floats }

func decimalType(precision, scale int) arrow.DataType {
	return &arrow.Decimal128Type{Precision: int32(min(precision, vector.MaxDecimal)), Scale: int32(scale)}
}

func scaleOf(t arrow.DataType) int {
	if d, ok := t.(*arrow.Decimal128Type); ok {
		return int(d.Scale)
	}
	return 0
}

// digitsOf returns the precision of a decimal, or of the one that holds an integer.
func digitsOf(t arrow.DataType) int {
	if d, ok := t.(*arrow.Decimal128Type); ok {
		return int(d.Precision)
	}
	_, greatest := limitsOf(t)
	return int(math.Log10(greatest.Float64())) + 1
}

// resolution returns how many steps of an exact type make one, or make a day.
func resolution(t arrow.DataType) decimal.Int {
	if timed, ok := t.(arrow.TemporalWithUnit); ok {
		return decimal.From(int64(day / timed.TimeUnit().Multiplier()))
	}
	return decimal.Pow10(scaleOf(t))
}

// isWhole reports whether t is an integer type, or stands for HUGEINT.
func isWhole(t arrow.DataType) bool { return familyOf(t) == integers || t == hugeInteger }

func isZoned(t arrow.DataType) bool {
	timed, ok := t.(*arrow.TimestampType)
	return ok && timed.TimeZone != ""
}

// inUnit returns the timestamp type of a unit that is zoned if t is.
func inUnit(t arrow.DataType, unit arrow.TimeUnit) arrow.DataType {
	if isZoned(t) {
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	}
	return &arrow.TimestampType{Unit: unit}
}

// storageLimits returns the least and the greatest integer that a kind stores.
func storageLimits(kind vector.Kind) (least, greatest decimal.Int) {
	unused := 64 - 8*kind.Width()
	switch kind {
	case vector.Bool:
		return decimal.Int{}, one
	case vector.Int128:
		return one.Minus(beyond), beyond.Minus(one)
	case vector.Uint8, vector.Uint16, vector.Uint32, vector.Uint64:
		return decimal.Int{}, decimal.From(uint64(math.MaxUint64) >> unused)
	default:
		return decimal.From(int64(math.MinInt64) >> unused), decimal.From(int64(math.MaxInt64) >> unused)
	}
}

// limitsOf returns the least and the greatest value of an exact type, unscaled.
func limitsOf(t arrow.DataType) (least, greatest decimal.Int) {
	if d, ok := t.(*arrow.Decimal128Type); ok {
		greatest = decimal.Pow10(int(d.Precision)).Minus(one)
		return greatest.Neg(), greatest
	}
	return storageLimits(vector.KindOf(t))
}

// infinity returns the value that stands for it in a date or a timestamp.
func infinity(t arrow.DataType, negative bool) decimal.Int {
	n := decimal.From(int64(format.InfiniteTimestamp))
	if t.ID() == arrow.DATE32 {
		n = decimal.From(format.InfiniteDate)
	}
	if negative {
		return n.Neg()
	}
	return n
}

func fits(n decimal.Int, t arrow.DataType) bool { return n.Within(limitsOf(t)) }

// scalarOf returns n as vector.Vector.Scalar gives it for an exact type.
func scalarOf(n decimal.Int, t arrow.DataType) any {
	switch {
	case vector.KindOf(t) == vector.Int128:
		return n.Num()
	case arrow.IsUnsignedInteger(t.ID()):
		return n.Lo
	default:
		return int64(n.Lo)
	}
}

// integerOf undoes scalarOf, and also takes a bool.
func integerOf(scalar any) (n decimal.Int, ok bool) {
	switch v := scalar.(type) {
	case int64:
		return decimal.From(v), true
	case uint64:
		return decimal.From(v), true
	case decimal128.Num:
		return decimal.FromNum(v), true
	case bool:
		if v {
			n = one
		}
		return n, true
	}
	return n, false
}

// commonType returns the type that values of both types convert to, or nil.
func commonType(a, b arrow.DataType) arrow.DataType {
	if familyOf(a) > familyOf(b) {
		a, b = b, a
	}
	switch lower, upper := familyOf(a), familyOf(b); {
	case lower == others:
		return nil
	case upper == floats && (lower == nulls || lower.numeric()):
		if a.ID() == arrow.FLOAT64 || b.ID() == arrow.FLOAT64 {
			return arrow.PrimitiveTypes.Float64
		}
		return arrow.PrimitiveTypes.Float32
	case lower == nulls, lower == integers && b == hugeInteger, arrow.TypeEqual(a, b) && (a == b || b != hugeInteger):
		return b
	case upper == decimals && lower.numeric():
		scale := max(scaleOf(a), scaleOf(b))
		return decimalType(wholeDigits(a, b)+scale, scale)
	case lower != upper:
		return nil
	case upper == integers:
		return commonInteger(a, b)
	case upper == texts:
		return arrow.BinaryTypes.Binary
	case resolution(a).Less(resolution(b)):
		return b
	default:
		return a
	}
}

// wholeDigits returns the most digits that either type has before the point.
func wholeDigits(a, b arrow.DataType) int { return max(digitsOf(a)-scaleOf(a), digitsOf(b)-scaleOf(b)) }

func commonInteger(a, b arrow.DataType) arrow.DataType {
	for _, t := range []arrow.DataType{a, b, arrow.PrimitiveTypes.Int64} {
		if holds(t, a) && holds(t, b) {
			return t
		}
	}
	return hugeInteger
}

// holds reports whether each unscaled value of type inner is one of type outer.
func holds(outer, inner arrow.DataType) bool {
	least, greatest := limitsOf(inner)
	return fits(least, outer) && fits(greatest, outer)
}
