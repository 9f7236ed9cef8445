package mysql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/vector"
)

// maxScale is MySQL's. MariaDB's is 38.
const maxScale = 30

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
		if d.Scale > maxScale {
			return fmt.Sprintf("/*M! decimal(%d,%d) */ /*!80000 decimal(%[1]d,%[3]d) */", d.Precision, d.Scale, maxScale)
		}
		return fmt.Sprintf("decimal(%d,%d)", d.Precision, d.Scale)
	case id == arrow.DATE32:
		return "date"
	case id == arrow.TIME32 || id == arrow.TIME64:
		return "time(6)"
	case id == arrow.TIMESTAMP:
		return "datetime(6)"
	case id == arrow.INTERVAL_MONTH_DAY_NANO:
		return "varchar(80)"
	case format.IsUUID(t):
		return "char(36)"
	case vector.KindOf(t).Nested() && !hasLongDecimal(t):
		return "json"
	case (id == arrow.STRING || id == arrow.NULL) && isKey:
		// MariaDB and MySQL each have their own collation that minds spaces at the end.
		return "varchar(255) CHARACTER SET utf8mb4 COLLATE /*M! utf8mb4_nopad_bin */ /*!80017 utf8mb4_0900_bin */"
	case id == arrow.STRING || id == arrow.NULL || vector.KindOf(t).Nested():
		return "longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	case isKey:
		return "varbinary(255)"
	default:
		return "longblob"
	}
}

// hasLongDecimal reports whether a type holds decimals that MySQL's json would round to doubles.
func hasLongDecimal(t arrow.DataType) bool {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return t.Precision > parse.KeptDigits
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), func(field arrow.Field) bool { return hasLongDecimal(field.Type) })
	default:
		return false
	}
}

// A column is a type such as "decimal(12,2) unsigned", taken apart.
type column struct {
	name               string
	size, scale        int // the numbers in parentheses, or -1
	misfit, tooPrecise error
}

func parseType(text string) column {
	text = strings.TrimPrefix(text, "/*M! ") // of a column that a dry run would create
	name, _, _ := strings.Cut(strings.ReplaceAll(text, "(", " "), " ")
	c := column{name: name, size: -1, scale: -1, misfit: errors.New("does not fit " + text)}
	_, _ = fmt.Sscanf(text[len(name):], "(%d,%d", &c.size, &c.scale) // which stops at what is missing
	return c
}

// twinKind says how to read CSV for a column.
func twinKind(columnType string) twin.Kind {
	switch c := parseType(columnType); c.name {
	case "tinyint":
		return twin.Flag
	case "bit":
		return twin.Bits
	case "smallint", "mediumint", "int", "bigint", "year":
		if c.name == "bigint" && strings.Contains(columnType, "unsigned") {
			return twin.Decimal
		}
		return twin.Integer
	case "decimal":
		return twin.Decimal
	case "float":
		return twin.Numeral
	case "double":
		return twin.Double
	case "date":
		return twin.Date
	case "datetime":
		return twin.Timestamp
	case "timestamp":
		return twin.Instant
	case "time": // which also holds spans, such as -100:00:00
		return twin.ISO
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return twin.Bytes
	default:
		return twin.Text
	}
}

// filledQuery gives the columns in which the server takes NULL for the next number, or for now.
const filledQuery = `SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ?
	AND (extra LIKE '%auto_increment%' OR data_type = 'timestamp' AND is_nullable = 'NO')`
