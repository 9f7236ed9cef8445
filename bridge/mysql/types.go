package mysql

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/bridge/sqldb"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/lazy"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

var (
	errSpaces     = errors.New("ends in a space, which the column would drop; trim it with rtrim(x) in the query")
	errJSONDigits = errors.New("has a number that MySQL's json would round to a double; load it into a longtext column")
	errNoNumber   = wording.New("is no number; if it means NULL in a CSV file, pass --null")
)

// converter refuses what the server would round or cut even in strict mode. The
// server itself refuses what is out of range. Values are nil, int64, float64, string or []byte.
func converter(from arrow.DataType, to bridge.Column) sqldb.Converter {
	c, id := parseType(to.Type), from.ID()
	c.tooPrecise = value.TooPrecise(from, to.Type)
	isNumber, isText, isBytes := value.IsNumeric(from), id == arrow.STRING, vector.KindOf(from) == vector.Bytes
	switch c.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		return only(isNumber || isText || id == arrow.BOOL, c.integer)
	case "bit":
		return only(isNumber || isBytes || id == arrow.BOOL, c.bits)
	case "year":
		return only(isNumber, c.year)
	case "decimal":
		return only(isNumber || isText, c.decimal)
	case "float", "double":
		return only(isNumber || isText, c.float)
	case "date":
		return only(id == arrow.DATE32, c.moment(from))
	case "datetime":
		return only(id == arrow.DATE32 || id == arrow.TIMESTAMP, c.moment(from))
	case "timestamp":
		t, ok := from.(*arrow.TimestampType)
		return only(ok && t.TimeZone != "", c.moment(from))
	case "time":
		return only(id == arrow.TIME32 || id == arrow.TIME64 || isText, c.moment(from))
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return only(isBytes, c.bytes)
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "json":
		return only(!isBytes || isText || format.IsUUID(from), c.text(sqldb.Text(from)))
	case "enum", "set":
		return only(isText, c.label(to.Type))
	case "uuid", "inet4", "inet6":
		return only(isText || format.IsUUID(from), sqldb.Text(from))
	default:
		return nil
	}
}

func only(possible bool, convert sqldb.Converter) sqldb.Converter {
	if !possible {
		return nil
	}
	return convert
}

func (c column) integer(v *vector.Vector, row int) (any, error) {
	switch v.Kind {
	case vector.Bool:
		return int64(kernel.Bit(v.Bits().Get(row))), nil
	case vector.Bytes:
		return c.decimal(v, row)
	}
	if i, ok := value.Integer(v, row); ok {
		return i, nil
	}
	return c.decimal(v, row) // it may fit an unsigned bigint
}

// bits gives bytes, since LOAD DATA would take a number's digits for those.
func (c column) bits(v *vector.Vector, row int) (any, error) {
	if v.Kind == vector.Bytes && v.Type.ID() != arrow.STRING {
		return c.bytes(v, row)
	} else if v.Kind == vector.Bytes && len(v.Bytes(row)) > 1 && v.Bytes(row)[0] == '0' { // 0101 may be 5
		return nil, c.misfit
	}
	number, err := c.integer(v, row)
	if err != nil {
		return nil, err
	}
	var bits uint64
	if i, ok := number.(int64); ok && i >= 0 {
		bits = uint64(i)
	} else if text, _ := number.(string); text != "" {
		bits, err = strconv.ParseUint(text, 10, 64)
	} else {
		return nil, c.misfit
	}
	if err != nil || bits>>c.size != 0 {
		return nil, c.misfit
	}
	return binary.BigEndian.AppendUint64(nil, bits)[8-(c.size+7)/8:], nil
}

// year refuses two digits, to which the server would add a century.
func (c column) year(v *vector.Vector, row int) (any, error) {
	switch i, ok := value.Integer(v, row); {
	case ok && i == 0:
		return "0000", nil // since LOAD DATA takes 0 for 2000
	case ok && i > 1900:
		return i, nil
	default:
		return nil, c.misfit
	}
}

func (c column) decimal(v *vector.Vector, row int) (any, error) {
	if v.Kind == vector.Bytes {
		return c.numeral(v.Bytes(row))
	}
	n, ok := value.NumberAt(v, row)
	if !ok {
		return nil, c.misfit
	}
	if n, ok = n.Trim(max(c.scale, 0)); !ok {
		return nil, c.tooPrecise
	}
	text := string(format.Decimal(nil, n.Unscaled(), max(n.Scale, 0)))
	return text + strings.Repeat("0", max(-n.Scale, 0)), nil
}

func (c column) numeral(text []byte) (any, error) {
	const mostDigits = 309 // before the point of a double, and more than any decimal has
	if _, scale := kernel.Numeral(text); scale != kernel.NoNumeral && int(scale) <= max(c.scale, 0) {
		return string(text), nil
	}
	n, ok := value.ReadNumeral(nil, text)
	if !ok {
		return nil, errNoNumber
	} else if !n.Below(mostDigits) {
		return nil, c.misfit
	}
	if n, ok = n.Trim(max(c.scale, 0)); !ok {
		return nil, c.tooPrecise
	}
	return n.String(), nil
}

func (c column) float(v *vector.Vector, row int) (any, error) {
	size := 64
	if c.name == "float" {
		size = 32
	}
	var f float64
	var ok bool
	if v.Kind != vector.Bytes {
		f, ok = value.Float(v, row, size)
	} else if f, ok = value.ParseFloat(v.Bytes(row), size); !ok {
		if _, ok := value.ReadNumeral(nil, v.Bytes(row)); !ok {
			return nil, errNoNumber
		}
	}
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return nil, c.misfit
	case !ok:
		return nil, c.tooPrecise
	case c.scale >= 0:
		_, err := c.decimal(v, row)
		return f, err
	default:
		return f, nil
	}
}

var span = lazy.Regexp(`^-?\d+:\d\d(:\d\d(\.\d+)?)?$`)

// moment converts dates, times and timestamps. Those with a zone are written in UTC.
func (c column) moment(from arrow.DataType) sqldb.Converter {
	write, isTime, isText := format.For(from), c.name == "time", from.ID() == arrow.STRING
	return func(v *vector.Vector, row int) (any, error) {
		text := string(write(make([]byte, 0, 40), v, row))
		if !isTime {
			text = strings.TrimSuffix(text, "+00")
		}
		if isText && !span().MatchString(text) || !isTime && (strings.IndexByte(text, '-') != 4 || strings.Contains(text, "BC")) {
			return nil, c.misfit
		}
		if _, fraction, _ := strings.Cut(text, "."); len(strings.TrimRight(fraction, "0")) > max(c.size, 0) {
			return nil, c.tooPrecise
		}
		return text, nil
	}
}

// bytes refuses what a column of fixed length would pad.
func (c column) bytes(v *vector.Vector, row int) (any, error) {
	b := v.Bytes(row)
	if c.name == "binary" && len(b) != c.size {
		return nil, c.misfit
	}
	return append([]byte{}, b...), nil
}

// text refuses spaces at the end that the server would drop: any in a char, and else those that do not fit.
func (c column) text(convert sqldb.Converter) sqldb.Converter {
	mostBytes := map[string]int{"tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1}[c.name]
	return func(v *vector.Vector, row int) (any, error) {
		text, err := convert(v, row)
		switch s, _ := text.(string); {
		case c.size >= 0 && len(s) > c.size && utf8.RuneCountInString(s) > c.size:
			return nil, c.misfit
		case strings.HasSuffix(s, " ") && (c.name == "char" || mostBytes > 0 && len(s) > mostBytes):
			return nil, errSpaces
		case c.name == "json" && !value.KeepsNumbers([]byte(s)):
			return nil, errJSONDigits
		default:
			return text, err
		}
	}
}

// label refuses a number that is no label, which the server would take for a label's index or a set's bits.
func (c column) label(labels string) sqldb.Converter {
	return func(v *vector.Vector, row int) (any, error) {
		text := string(v.Bytes(row))
		_, isNumber := value.ReadNumeral(nil, []byte(strings.TrimSpace(text)))
		switch {
		case isNumber && !strings.Contains(labels, "'"+text+"'"):
			return nil, c.misfit
		case strings.HasSuffix(text, " "):
			return nil, errSpaces
		default:
			return text, nil
		}
	}
}
