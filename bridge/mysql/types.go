package mysql

import (
	"errors"
	"fmt"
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
	"github.com/sluice/sluice/vector"
)

// columnType compares text byte by byte, as queries do, so that keys stay distinct.
func columnType(t arrow.DataType, isKey bool) string {
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return "tinyint(1)"
	case arrow.IsInteger(id):
		name := [...]string{1: "tinyint", 2: "smallint", 4: "int", 8: "bigint"}[vector.KindOf(t).Width()]
		if arrow.IsUnsignedInteger(id) {
			name += " unsigned"
		}
		return name
	case id == arrow.FLOAT64:
		return "double"
	case value.IsFloat(t):
		return "float"
	case id == arrow.DECIMAL128:
		d := t.(*arrow.Decimal128Type)
		return fmt.Sprintf("decimal(%d,%d)", d.Precision, d.Scale)
	case id == arrow.DATE32:
		return "date"
	case id == arrow.TIME32 || id == arrow.TIME64:
		return "time(6)"
	case id == arrow.TIMESTAMP:
		return "datetime(6)"
	case format.IsUUID(t):
		return "char(36)"
	case vector.KindOf(t).Nested():
		return "json"
	case id == arrow.STRING && isKey:
		// MariaDB and MySQL each have their own collation that minds spaces at the end.
		return "varchar(255) CHARACTER SET utf8mb4 COLLATE /*M! utf8mb4_nopad_bin */ /*!80017 utf8mb4_0900_bin */"
	case id == arrow.STRING:
		return "longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	case isKey:
		return "varbinary(255)"
	default:
		return "longblob"
	}
}

// A column is a type such as "decimal(12,2) unsigned", taken apart.
type column struct {
	name        string
	size, scale int // the numbers in parentheses, or -1
	misfit      error
}

func parseType(text string) column {
	name, _, _ := strings.Cut(strings.ReplaceAll(text, "(", " "), " ")
	c := column{name: name, size: -1, scale: -1, misfit: errors.New("does not fit " + text)}
	_, _ = fmt.Sscanf(text[len(name):], "(%d,%d", &c.size, &c.scale) // which stops at what is missing
	return c
}

// converter refuses what the server would round or cut even in strict mode. The
// server itself refuses what is out of range. Values are nil, int64, float64, string or []byte.
func converter(from arrow.DataType, to bridge.Column) sqldb.Converter {
	c, id := parseType(to.Type), from.ID()
	isNumber, isBytes := value.IsNumeric(from), vector.KindOf(from) == vector.Bytes
	switch c.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		if id == arrow.BOOL {
			return func(v *vector.Vector, row int) (any, error) { return int64(kernel.Bit(v.Bits().Get(row))), nil }
		}
		return only(isNumber, c.integer)
	case "decimal":
		return only(isNumber, c.decimal)
	case "float", "double":
		return only(isNumber, c.float)
	case "date":
		return only(id == arrow.DATE32, c.moment(from))
	case "datetime":
		return only(id == arrow.DATE32 || id == arrow.TIMESTAMP, c.moment(from))
	case "timestamp":
		t, ok := from.(*arrow.TimestampType)
		return only(ok && t.TimeZone != "", c.moment(from))
	case "time":
		return only(id == arrow.TIME32 || id == arrow.TIME64, c.moment(from))
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return only(isBytes, c.bytes)
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "json":
		return only(!isBytes || id == arrow.STRING || format.IsUUID(from), c.text(sqldb.Text(from)))
	case "enum":
		return only(id == arrow.STRING, c.label(to.Type))
	case "set", "uuid", "inet4", "inet6":
		return only(id == arrow.STRING || format.IsUUID(from), sqldb.Text(from))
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
	if i, ok := value.Integer(v, row); ok {
		return i, nil
	}
	return c.decimal(v, row) // it may fit an unsigned bigint
}

func (c column) decimal(v *vector.Vector, row int) (any, error) {
	n, ok := value.NumberAt(v, row)
	if ok {
		n, ok = n.Trim(max(c.scale, 0))
	}
	if !ok {
		return nil, c.misfit
	}
	text := string(format.Decimal(nil, n.Unscaled(), max(n.Scale, 0)))
	return text + strings.Repeat("0", max(-n.Scale, 0)), nil
}

func (c column) float(v *vector.Vector, row int) (any, error) {
	size := 64
	if c.name == "float" {
		size = 32
	}
	f, ok := value.Float(v, row, size)
	if ok && c.scale >= 0 {
		_, err := c.decimal(v, row)
		ok = err == nil
	}
	if !ok || math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, c.misfit
	}
	return f, nil
}

// moment converts dates, times and timestamps. Those with a zone are written in UTC.
func (c column) moment(from arrow.DataType) sqldb.Converter {
	write, isTime := format.For(from), c.name == "time"
	return func(v *vector.Vector, row int) (any, error) {
		text := strings.TrimSuffix(string(write(make([]byte, 0, 40), v, row)), "+00")
		_, fraction, _ := strings.Cut(text, ".")
		if len(fraction) > max(c.size, 0) || !isTime && (strings.IndexByte(text, '-') != 4 || strings.Contains(text, "BC")) {
			return nil, c.misfit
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

// text refuses spaces at the end that do not fit, which the server would drop.
func (c column) text(convert sqldb.Converter) sqldb.Converter {
	return func(v *vector.Vector, row int) (any, error) {
		text, err := convert(v, row)
		if s, _ := text.(string); c.size >= 0 && len(s) > c.size && utf8.RuneCountInString(s) > c.size {
			return nil, c.misfit
		}
		return text, err
	}
}

// label refuses a number that is no label, which the server would take for a label's index.
func (c column) label(labels string) sqldb.Converter {
	return func(v *vector.Vector, row int) (any, error) {
		text := string(v.Bytes(row))
		if _, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && !strings.Contains(labels, "'"+text+"'") {
			return nil, c.misfit
		}
		return text, nil
	}
}
