package json

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// A scalar reads the values of a type of fixed width.
type scalar struct {
	dataType     arrow.DataType
	isDeclared   bool
	takesStrings bool
	readUsual    textfile.BatchReader // or nil
	scratch      []byte
}

func scalarOf(f *jsontype.Field) scalar {
	s := scalar{dataType: f.Type, isDeclared: f.Origin == jsontype.Declared}
	s.takesStrings = s.isDeclared
	switch t := f.Type.(type) {
	case *arrow.Int64Type:
		s.readUsual = textfile.UsualIntegers
	case *arrow.Float64Type:
		s.readUsual = func(v, texts *vector.Vector, left []uint8) {
			textfile.UsualIntegers(v, texts, left)
			parse.Doubles(vector.Values[int64](v), left, parse.PrintedDigits)
		}
	case *arrow.Decimal128Type:
		if vector.KindOf(t) == vector.Int64 {
			s.readUsual = textfile.UsualDecimals(t)
		}
	case *arrow.Date32Type:
		s.readUsual, s.takesStrings = textfile.UsualDates, true
	case *arrow.TimestampType:
		s.takesStrings = true
		if t.TimeZone == "" || s.isDeclared {
			s.readUsual = textfile.UsualTimestamps(t.Unit)
		}
	case *arrow.Time32Type, *arrow.Time64Type:
		s.takesStrings = true
	}
	return s
}

// parse returns the bits of a value, if the type holds it exactly.
func (s *scalar) parse(text []byte) (_ decimal.Int, ok bool) {
	if text[0] == '"' {
		s.scratch, _ = jsontext.Unescape(s.scratch[:0], text[1:len(text)-1])
		text = s.scratch
		if !s.takesStrings && (s.dataType.ID() != arrow.FLOAT64 || !isNonFinite(text)) {
			return decimal.Int{}, false
		}
	}
	switch t := s.dataType.(type) {
	case *arrow.MonthDayNanoIntervalType:
		return chrono.ReadInterval(text)
	case *arrow.BooleanType:
		value, ok := parse.Bool(text)
		return decimal.From(kernel.Bit(value)), ok && (s.isDeclared || len(text) > 1)
	case *arrow.Float64Type:
		value, ok := parse.Float64(text)
		ok = ok && (isNonFinite(text) || !math.IsInf(value, 0) && (s.isDeclared || suitsDouble(text)))
		return decimal.From(math.Float64bits(value)), ok
	case *arrow.Float32Type:
		value, ok := parse.Float32(text)
		return decimal.From(math.Float32bits(value)), ok && (isNonFinite(text) || !math.IsInf(float64(value), 0))
	case *arrow.Decimal128Type:
		value, fit := parse.Decimal(text, int(t.Precision), int(t.Scale))
		return value, fit == parse.Exact
	case *arrow.Date32Type:
		m, ok := s.moment(text)
		days, fit := m.Date()
		return decimal.From(days), ok && fit == parse.Exact && (s.isDeclared || m.Has == 0)
	case *arrow.TimestampType:
		m, ok := s.moment(text)
		ticks, fit := m.Timestamp(t.Unit, t.TimeZone != "")
		ok = ok && (s.isDeclared || m.Infinite() || (t.TimeZone != "") == (m.Has&parse.Offset != 0))
		return decimal.From(ticks), ok && fit == parse.Exact
	case arrow.TemporalWithUnit:
		ticks, fit := parse.Time(text, t.TimeUnit())
		return decimal.From(ticks), fit == parse.Exact && (s.isDeclared || isClock(text))
	}
	bits := 8 * vector.KindOf(s.dataType).Width()
	if arrow.IsUnsignedInteger(s.dataType.ID()) {
		value, fit := parse.Uint(text)
		return decimal.From(value), fit == parse.Exact && value>>bits == 0
	}
	value, fit := parse.Int(text)
	return decimal.From(value), fit == parse.Exact && value>>(bits-1) == value>>63
}

func (s *scalar) moment(text []byte) (parse.Moment, bool) {
	if s.isDeclared {
		return parse.ReadMoment(text)
	}
	return isoMoment(text)
}

// isoMoment reads what starts as 2006-01-02 does, and the infinities.
func isoMoment(text []byte) (parse.Moment, bool) {
	year := skipDigits(text, 0)
	if string(text) == "infinity" || string(text) == "-infinity" ||
		year >= 4 && year <= 7 && len(text) >= year+6 && text[year] == '-' && skipDigits(text, year+1) == year+3 &&
			text[year+3] == '-' && skipDigits(text, year+4) == year+6 && (year == 4 || text[0] != '0') {
		return parse.ReadMoment(text)
	}
	return parse.Moment{}, false
}

// isClock reports whether a text is spelt as 15:04:05 is, perhaps with a fraction.
func isClock(text []byte) bool {
	const length = len(time.TimeOnly)
	return len(text) >= length && text[2] == ':' && text[5] == ':' && skipDigits(text, 0) == 2 &&
		(len(text) == length || text[length] == '.' && skipDigits(text, length+1) == len(text))
}

// suitsDouble reports whether a double keeps a number. Programs differ in the last digit that they
// print of one, so up to 17 digits pass in a number that is small or has an exponent.
func suitsDouble(text []byte) bool {
	n := numberOf(text)
	return n.digits <= parse.PrintedDigits && (n.hasExponent || n.whole <= 13) && n.isInRange(text) || n.isKept(text)
}

// A number is the form of one in JSON.
type number struct {
	whole, scale int // digits before and after the point
	digits       int // that are significant
	hasExponent  bool
}

func numberOf(text []byte) (n number) {
	text = bytes.TrimPrefix(text, []byte{'-'})
	n.whole = skipDigits(text, 0)
	end := n.whole
	if end < len(text) && text[end] == '.' {
		end = skipDigits(text, end+1)
		n.scale = end - n.whole - 1
	}
	significant := bytes.Trim(text[:end], "0.")
	n.digits, n.hasExponent = len(significant)-bytes.Count(significant, []byte{'.'}), end < len(text)
	return n
}

func (n number) isInteger() bool { return n.scale == 0 && !n.hasExponent }

// isInRange reports whether a number becomes neither infinite nor zero as a double.
func (n number) isInRange(text []byte) bool {
	if !n.hasExponent && n.whole+n.scale < 300 {
		return true
	}
	value, _ := parse.Float64(text)
	return !math.IsInf(value, 0) && (value != 0 || n.digits == 0)
}

// isKept reports whether the nearest double is printed with the same digits, and is no integer past 2^53.
func (n number) isKept(text []byte) bool {
	const longest = 40
	if n.isInteger() {
		value, fit := parse.Int(text)
		return fit == parse.Exact && -1<<53 <= value && value <= 1<<53
	} else if n.digits <= parse.KeptDigits || n.digits > longest {
		return n.digits <= parse.KeptDigits && n.isInRange(text)
	}
	var printed [longest + 8]byte
	value, _ := parse.Float64(text)
	return jsontext.SameDigits(text, strconv.AppendFloat(printed[:0], value, 'e', -1, 64)) ||
		jsontext.SameDigits(text, strconv.AppendFloat(printed[:0], value, 'e', n.digits-1, 64))
}
