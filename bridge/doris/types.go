package doris

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

const (
	maxTimeScale = 6
	unknownScale = "(?)"
	// The years 1 to 9999, in Unix seconds.
	firstSecond, lastSecond = -62135596800, 253402300799
	secondsPerDay           = 24 * 60 * 60
)

// ownType returns the type that keeps the most of t.
func ownType(t arrow.DataType) string {
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return "boolean"
	case id == arrow.UINT64:
		return "largeint"
	case arrow.IsInteger(id):
		return "bigint"
	case id == arrow.FLOAT64:
		return "double"
	case value.IsFloat(t):
		return "float"
	case id == arrow.DECIMAL128:
		return format.TypeName(t)
	case id == arrow.DATE32:
		return "date"
	case id == arrow.TIMESTAMP:
		return "datetime(6)"
	case vector.KindOf(t).Nested() && id != arrow.SPARSE_UNION:
		return "json"
	default:
		return "string"
	}
}

// A column is a type such as "decimal(12,2)", taken apart.
type column struct {
	name        string
	size, scale int // the numbers in parentheses, or 0
	misfit      error
}

func parseType(text string) column {
	// A variant that starts with its properties declares no fields, to whose types the server would cast.
	if strings.HasPrefix(strings.ToLower(text), "variant<properties") {
		text = "variant"
	}
	name, _, _ := strings.Cut(text, "(")
	c := column{name: strings.ToLower(name), misfit: errors.New("does not fit " + format.Printable(text))}
	_, _ = fmt.Sscanf(text[len(name):], "(%d,%d", &c.size, &c.scale) // which stops at what is missing
	if strings.HasSuffix(text, unknownScale) {
		c.misfit = errors.New("may not fit, since the server does not tell how many digits of a second the column keeps; " +
			"add datetime_scale=N to the URL, with the N of its DATETIME(N)")
	}
	return c
}

type writer = func(dst []byte, v *vector.Vector, row int) ([]byte, error)

// writer returns nil if no value of a type is sure to arrive as it is. That includes all
// for arrays, maps and structs, whose elements the server may make NULL even in strict mode.
func (c column) writer(from arrow.DataType, zone *time.Location) writer {
	id, kind, isNumber := from.ID(), vector.KindOf(from), value.IsNumeric(from)
	timestamp, _ := from.(*arrow.TimestampType)
	if id == arrow.NULL { // which has no value to write
		return func([]byte, *vector.Vector, int) ([]byte, error) { return nil, c.misfit }
	}
	switch c.name {
	case "boolean":
		return only(id == arrow.BOOL, bit)
	case "tinyint", "smallint", "int", "bigint":
		if id == arrow.BOOL {
			return bit
		}
		return only(isNumber, c.integer(map[string]int{"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}[c.name]))
	case "largeint":
		c.size, c.scale = vector.MaxDecimal, 0
		return only(isNumber, c.decimal)
	case "decimal", "decimalv2", "decimalv3", "decimal32", "decimal64", "decimal128", "decimal256":
		return only(isNumber, c.decimal)
	case "float":
		return only(isNumber, c.float(32))
	case "double":
		return only(isNumber, c.float(64))
	case "date", "datev2":
		return only(id == arrow.DATE32, c.date)
	case "datetime", "datetimev2":
		if timestamp != nil {
			return c.timestamp(timestamp, zone, `"`)
		}
		return only(id == arrow.DATE32, c.date)
	case "timestamptz":
		if timestamp != nil && timestamp.TimeZone != "" {
			return c.timestamp(timestamp, time.UTC, `+00:00"`)
		}
	case "char", "varchar", "string", "text":
		if kind != vector.Unsupported && (kind != vector.Bytes || id == arrow.STRING || format.IsUUID(from)) {
			return c.text(from)
		}
	case "ipv4", "ipv6":
		return only(id == arrow.STRING, c.text(arrow.BinaryTypes.String))
	case "json", "jsonb", "variant":
		if ownType(from) == "json" {
			return nested(format.JSON(from))
		}
		return only(id == arrow.STRING, document)
	}
	return nil
}

func only(possible bool, write writer) writer {
	if !possible {
		return nil
	}
	return write
}

func bit(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	return append(dst, '0'+byte(kernel.Bit(v.Bits().Get(row)))), nil
}

func (c column) integer(bits int) writer {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		i, ok := value.Integer(v, row)
		if sign := i >> (bits - 1); !ok || sign != 0 && sign != -1 {
			return nil, c.misfit
		}
		return format.Int(dst, i), nil
	}
}

// decimal writes a string, which no parser takes through a float.
func (c column) decimal(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	n, ok := value.NumberAt(v, row)
	if ok {
		n, ok = n.Trim(c.scale)
	}
	if !ok || !n.Below(c.size-c.scale) {
		return nil, c.misfit
	}
	dst = format.Decimal(append(dst, '"'), n.Unscaled(), max(n.Scale, 0))
	for range -n.Scale {
		dst = append(dst, '0')
	}
	return append(dst, '"'), nil
}

func (c column) float(bits int) writer {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		f, ok := value.Float(v, row, bits)
		if !ok || math.IsNaN(f) || math.IsInf(f, 0) {
			return nil, c.misfit
		}
		return format.Float(dst, f, bits), nil
	}
}

var errYear = errors.New("is not in the years 1 to 9999")

func (column) date(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	days := vector.Values[int32](v)[row]
	if seconds := int64(days) * secondsPerDay; seconds < firstSecond || seconds > lastSecond {
		return nil, errYear
	}
	return append(format.Date(append(dst, '"'), days), '"'), nil
}

func (c column) timestamp(from *arrow.TimestampType, zone *time.Location, closing string) writer {
	step, shifts := int64(math.Pow10(9-min(c.size, maxTimeScale))), from.TimeZone != "" && zone != time.UTC
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		ticks := vector.Values[int64](v)[row]
		seconds, nanos := format.Split(ticks, from.Unit)
		if shifts {
			_, offset := time.Unix(seconds, 0).In(zone).Zone()
			seconds += int64(offset)
		}
		if seconds < firstSecond || seconds > lastSecond || max(ticks, -ticks) == format.InfiniteTimestamp {
			return nil, errYear
		} else if nanos != 0 && nanos%step != 0 {
			return nil, c.misfit
		}
		return append(format.Timestamp(append(dst, '"'), seconds*1e6+nanos/1e3, arrow.Microsecond, false), closing...), nil
	}
}

// text counts bytes, as the server does. A char ends at its first zero byte.
func (c column) text(from arrow.DataType) writer {
	plain, quoted, isChar := format.For(from), format.JSON(arrow.BinaryTypes.String), c.name == "char"
	misfits := func(text []byte) bool {
		return c.size > 0 && len(text) > c.size || isChar && bytes.IndexByte(text, 0) >= 0
	}
	if from.ID() == arrow.STRING {
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			if misfits(v.Bytes(row)) {
				return nil, c.misfit
			}
			return quoted(dst, v, row), nil
		}
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		start := len(dst)
		dst = plain(dst, v, row)
		if misfits(dst[start:]) {
			return nil, c.misfit
		}
		text, err := json.Marshal(string(dst[start:]))
		return append(dst[:start], text...), err
	}
}
