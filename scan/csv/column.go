package csv

import (
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// A column knows how to read its values. One of inferred type takes only those that
// would have given that type; a declared one takes all that it holds exactly.
type column struct {
	name       string
	dataType   arrow.DataType
	isDeclared bool
	isUnseen   bool // whether it is text only for want of values in the sample
	mayBeCodes bool // whether it is inferred to be doubles, and all are short

	mark            byte
	isMarkKnown     bool  // or else no value may have thousands marks
	doubtsPoint     bool  // whether a point may as well part thousands
	digits          uint8 // the most that a double takes unchecked
	order           scan.DateOrder
	takesShortYears bool

	// read returns the bits of a value that is not empty. Strings need none.
	read      func(scratch *[]byte, text []byte) (decimal.Int, bool)
	readUsual textfile.BatchReader // or nil
}

func (c *column) prepare() error {
	hasPoints := c.mark == '.' && !c.doubtsPoint
	switch t := c.dataType.(type) {
	case *arrow.StringType, *arrow.BinaryType:
	case *arrow.NullType:
		c.read = func(*[]byte, []byte) (decimal.Int, bool) { return decimal.Int{}, false }
	case *arrow.BooleanType:
		c.read = readBool
	case *arrow.Float64Type:
		c.read = c.readDouble
		if hasPoints {
			c.readUsual = c.usualDoubles
		}
	case *arrow.Float32Type:
		c.read = c.readFloat
	case *arrow.Decimal128Type:
		c.read = c.decimalReader(t)
		if hasPoints && vector.KindOf(t) == vector.Int64 {
			c.readUsual = textfile.UsualDecimals(t)
		}
	case *arrow.Date32Type:
		c.read, c.readUsual = c.readDate, textfile.UsualDates
	case *arrow.TimestampType:
		c.read = c.timestampReader(t)
		if t.TimeZone == "" || c.isDeclared {
			c.readUsual = textfile.UsualTimestamps(t.Unit)
		}
	case *arrow.MonthDayNanoIntervalType:
		c.read = func(_ *[]byte, text []byte) (decimal.Int, bool) { return chrono.ReadInterval(text) }
	case *arrow.Time32Type:
		c.read = timeReader(t.Unit)
	case *arrow.Time64Type:
		c.read = timeReader(t.Unit)
	default:
		if !arrow.IsInteger(t.ID()) {
			return fmt.Errorf("CSV cannot be read as %s; declare it as text", format.TypeName(t))
		}
		c.read = c.integerReader()
		if t.ID() == arrow.INT64 {
			c.readUsual = textfile.UsualIntegers
		}
	}
	return nil
}

func readBool(_ *[]byte, text []byte) (decimal.Int, bool) {
	value, ok := parse.Bool(text)
	if value {
		return decimal.From(1), ok
	}
	return decimal.Int{}, ok
}

// number returns a text as a plain number, or nil if it has a trait that an inferred
// column refuses or could be read in two ways.
func (c *column) number(scratch *[]byte, text []byte, refused traits) []byte {
	if c.doubts(scratch, text) {
		return nil
	}
	plain, seen := plainNumber(scratch, text, c.mark)
	if seen.has(other) || seen.has(grouped) && !c.isMarkKnown {
		return nil
	}
	if c.isDeclared {
		return plain
	}
	if value, scale := kernel.Numeral(plain); !refused.has(fraction) && parse.IsEveryday(value, scale, c.digits) {
		return plain
	}
	shape := shapeOf(plain)
	if _, n := significant(plain); n <= int(c.digits) && shape.whole == 0 && shape.scale < 300 && !shape.has(exponent) { // as .5
		shape.traits &^= inexact
	}
	if (seen | shape.traits).has(refused | other | zeros) {
		return nil
	}
	return plain
}

// doubts reports whether the point in a text could as well part thousands.
func (c *column) doubts(scratch *[]byte, text []byte) bool {
	if !c.doubtsPoint {
		return false
	}
	_, seen := plainNumber(scratch, text, ',')
	return seen.has(grouped)
}

func (c *column) integerReader() func(*[]byte, []byte) (decimal.Int, bool) {
	bits := 8 * vector.KindOf(c.dataType).Width()
	return func(scratch *[]byte, text []byte) (decimal.Int, bool) {
		if _, scale := kernel.Numeral(text); scale != 0 {
			text = c.number(scratch, text, fraction|code)
		}
		if arrow.IsUnsignedInteger(c.dataType.ID()) {
			value, fit := parse.Uint(text)
			return decimal.From(value), fit == parse.Exact && value>>bits == 0
		}
		value, fit := parse.Int(text)
		return decimal.From(value), fit == parse.Exact && value>>(bits-1) == value>>63
	}
}

func (c *column) readDouble(scratch *[]byte, text []byte) (decimal.Int, bool) {
	value, ok := parse.Float64(c.number(scratch, text, inexact))
	return decimal.From(math.Float64bits(value)), ok && (!math.IsInf(value, 0) || text[len(text)-1] > '9')
}

func (c *column) usualDoubles(v, texts *vector.Vector, left []uint8) {
	textfile.UsualIntegers(v, texts, left)
	parse.Doubles(vector.Values[int64](v), left, c.digits)
}

func (c *column) readFloat(scratch *[]byte, text []byte) (decimal.Int, bool) {
	value, ok := parse.Float32(c.number(scratch, text, 0))
	return decimal.From(math.Float32bits(value)), ok && (!math.IsInf(float64(value), 0) || text[len(text)-1] > '9')
}

func (c *column) decimalReader(t *arrow.Decimal128Type) func(*[]byte, []byte) (decimal.Int, bool) {
	return func(scratch *[]byte, text []byte) (decimal.Int, bool) {
		value, fit := parse.Decimal(c.number(scratch, text, 0), int(t.Precision), int(t.Scale))
		return value, fit == parse.Exact
	}
}

func (c *column) moment(scratch *[]byte, text []byte) (m parse.Moment, ok bool) {
	if c.isDeclared && digitsAt(text) > 4 { // a far year
		return parse.ReadMoment(text)
	}
	m, seen := readMoment(scratch, text, c.order)
	return m, !seen.has(other) && (!seen.has(ordered) || c.order != 0) && (!seen.has(shortYear) || c.takesShortYears)
}

func (c *column) readDate(scratch *[]byte, text []byte) (decimal.Int, bool) {
	m, ok := c.moment(scratch, text)
	days, fit := m.Date()
	return decimal.From(days), ok && fit == parse.Exact
}

func (c *column) timestampReader(t *arrow.TimestampType) func(*[]byte, []byte) (decimal.Int, bool) {
	isZoned := t.TimeZone != ""
	return func(scratch *[]byte, text []byte) (decimal.Int, bool) {
		m, ok := c.moment(scratch, text)
		ticks, fit := m.Timestamp(t.Unit, isZoned)
		ok = ok && (c.isDeclared || isZoned == (m.Has&parse.Offset != 0) || m.Infinite())
		return decimal.From(ticks), ok && fit == parse.Exact
	}
}

func timeReader(unit arrow.TimeUnit) func(*[]byte, []byte) (decimal.Int, bool) {
	return func(scratch *[]byte, text []byte) (decimal.Int, bool) {
		*scratch = isoClock((*scratch)[:0], text)
		ticks, fit := parse.Time(*scratch, unit)
		return decimal.From(ticks), fit == parse.Exact
	}
}

// misfit tells why a text was refused, and the way out.
func (c *column) misfit(text []byte) error {
	if !utf8.Valid(text) {
		return textfile.ErrEncoding
	}
	name, how := format.TypeName(c.dataType), "inferred from a sample"
	if c.isDeclared {
		how = "declared"
	}
	wider, flag := "text", wording.Of("--null if it means NULL")
	_, moment := readMoment(new([]byte), parse.Trim(text), scan.DayFirst)
	plain, seen := plainNumber(new([]byte), parse.Trim(text), '.')
	switch shape := shapeOf(plain); {
	case c.isDeclared && c.roomFor(text) != "":
		return fmt.Errorf("%s does not fit the type %s, which was declared; pass %s, or declare a double if it need not be exact",
			textfile.Quoted(text), name, textfile.Declaration(c.name, c.roomFor(text)))
	case moment.has(ordered) && c.mark == 0:
		flag = wording.Of("--date-order if the day and the month are the other way round")
	case moment.has(clock) && !moment.has(other) && c.dataType.ID() == arrow.DATE32:
		wider = "timestamp"
	case c.mark != 0 && isValue(text) && (seen.has(grouped) || shape.has(other) || c.mark == ',' || c.doubts(new([]byte), parse.Trim(text))):
		flag = wording.Of("--decimal if it is a number")
	case arrow.IsInteger(c.dataType.ID()) && shape.has(fraction) && !shape.has(inexact):
		wider = "double"
	case c.dataType.ID() == arrow.FLOAT64 && shape.has(inexact):
		flag = "declare a decimal to keep its digits or a double to round it"
	}
	return fmt.Errorf("%s does not fit the type %s, which was %s; pass %s, or %s",
		textfile.Quoted(text), name, how, textfile.Declaration(c.name, wider), flag)
}

// roomFor returns an exact type like the column's that also holds a number, or "" if there is none.
func (c *column) roomFor(text []byte) string {
	const mostDigits = 38
	plain := c.number(new([]byte), parse.Trim(text), 0)
	number := shapeOf(plain)
	t, isDecimal := c.dataType.(*arrow.Decimal128Type)
	switch _, fit := parse.Int(plain); {
	case number.has(other | named | exponent):
		return ""
	case isDecimal:
		number = number.with(shape{whole: int(t.Precision - t.Scale), scale: int(t.Scale)})
	case !arrow.IsInteger(c.dataType.ID()):
		return ""
	case fit == parse.Exact:
		return "bigint"
	default:
		number.whole = max(number.whole, mostDigits-number.scale)
	}
	if number.whole+number.scale > mostDigits {
		return ""
	}
	return fmt.Sprintf("decimal(%d,%d)", number.whole+number.scale, number.scale)
}
