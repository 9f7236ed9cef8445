package sqlite

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/bridge/sqldb"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lazy"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/vector"
)

// columnType makes numbers of all decimals, so that they sort as such, though SQLite keeps only 15 digits of a fraction.
func columnType(t arrow.DataType, _ bool) string {
	d, isDecimal := t.(*arrow.Decimal128Type)
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return "BOOLEAN"
	case arrow.IsInteger(id) && id != arrow.UINT64:
		return "INTEGER"
	case value.IsFloat(t):
		return "REAL"
	case isDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", d.Precision, d.Scale)
	case id == arrow.BINARY || id == arrow.FIXED_SIZE_BINARY && !format.IsUUID(t):
		return "BLOB"
	case id == arrow.DATE32:
		return dateText
	case id == arrow.TIME32 || id == arrow.TIME64:
		return timeText
	case id == arrow.TIMESTAMP && t.(*arrow.TimestampType).TimeZone == "":
		return timestampText
	case id == arrow.TIMESTAMP:
		return instantText
	default:
		return "TEXT"
	}
}

// An affinity is what SQLite tries to convert a column's values to.
type affinity int

const (
	asNumber affinity = iota // an integer if it can, else a float
	asFloat
	asText
	asGiven
)

// affinityOf follows section 3.1 of https://sqlite.org/datatype3.html.
func affinityOf(declared string) affinity {
	has := func(word string) bool { return strings.Contains(strings.ToUpper(declared), word) }
	switch {
	case has("INT"):
		return asNumber
	case has("CHAR") || has("CLOB") || has("TEXT"):
		return asText
	case has("BLOB") || declared == "":
		return asGiven
	case has("REAL") || has("FLOA") || has("DOUB"): //nolint:misspell // SQLite looks for these four letters
		return asFloat
	default:
		return asNumber
	}
}

// twinKind goes by the declared type, where that says more than its affinity.
func twinKind(declared string) twin.Kind {
	name := strings.ToUpper(declared)
	switch a := affinityOf(declared); {
	case timeKinds[name] != twin.Inferred:
		return timeKinds[name]
	case declared == "TEXT":
		return twin.Dated
	case a == asText:
		return twin.Text
	case a == asFloat:
		return twin.Double
	case strings.Contains(name, "BLOB"):
		return twin.Bytes
	case strings.Contains(name, "DATE") || strings.Contains(name, "TIME"):
		return twin.ISO
	case strings.HasPrefix(name, "BOOL"):
		return twin.Flag
	case !strings.HasPrefix(name, "DEC") && !strings.HasPrefix(name, "NUM") && !integerType().MatchString(name):
		return twin.Inferred
	case fractionType().MatchString(name):
		return twin.Double
	default:
		return twin.Integer
	}
}

var (
	integerType  = lazy.Regexp(`(^|\W)(TINY|SMALL|MEDIUM|BIG)?INT(EGER|\d+)?\b`)
	fractionType = lazy.Regexp(`, *[1-9]`)
)

// filledQuery gives the column that stands for the rowid, in which NULL means the next number.
const filledQuery = `SELECT name FROM pragma_table_info(?1) WHERE pk = 1 AND upper(type) = 'INTEGER'
	AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')
	UNION SELECT c.name FROM pragma_table_info(?1) c, sqlite_master t WHERE t.name = ?1 COLLATE NOCASE
	AND c."notnull" AND c.dflt_value IS NOT NULL AND t.sql LIKE '%CONFLICT%REPLACE%'`

var (
	errNaN    = errors.New("would become NULL in SQLite; filter it out or load it into a TEXT column")
	errDigits = errors.New("would lose digits as a SQLite number; in the query, cast it with ::double to round it, " +
		"or with ::text for a TEXT column")
	errNumber = errors.New("would become a number in SQLite; load it into a TEXT column")
)

func converter(from arrow.DataType, to bridge.Column) sqldb.Converter {
	a, declared := affinityOf(to.Type), strings.ToUpper(to.Type)
	if a == asGiven {
		a = affinityOf(columnType(from, false))
	}
	switch t, isTimestamp := from.(*arrow.TimestampType); {
	case timeKinds[declared] != twin.Inferred && declared != columnType(from, false):
		return toTime(from, timeKinds[declared])
	case isTimestamp && t.TimeZone != "":
		return func(v *vector.Vector, row int) (any, error) {
			return timestamp(vector.Values[int64](v)[row], t.Unit, true), nil
		}
	case value.IsNumeric(from) && a == asText:
		return sqldb.Text(from) // SQLite's own text of a float may drop digits
	case value.IsFloat(from):
		return toFloat
	case value.IsNumeric(from):
		return a.toNumber
	case from.ID() == arrow.STRING && a != asText:
		return toUnchangedText
	default: // booleans and blobs survive anywhere, and no date or time looks like a number
		return sqldb.Plain(from)
	}
}

func toFloat(v *vector.Vector, row int) (any, error) {
	f, ok := value.Float(v, row, 64)
	switch {
	case math.IsNaN(f):
		return nil, errNaN
	case !ok:
		return nil, errDigits
	default:
		return f, nil
	}
}

func (a affinity) toNumber(v *vector.Vector, row int) (any, error) {
	if i, ok := value.Integer(v, row); ok && a == asNumber {
		return i, nil
	}
	return toFloat(v, row)
}

// toUnchangedText lets a string into a numeric column if SQLite will leave it as
// text, or make of it a number that prints the same.
func toUnchangedText(v *vector.Vector, row int) (any, error) {
	text := string(v.Bytes(row))
	bare, _, _ := strings.Cut(text, "\x00")
	bare = strings.TrimSpace(bare)
	if strings.Trim(bare, "+-.0123456789eE") != "" {
		return text, nil
	}
	f, err := strconv.ParseFloat(bare, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return text, nil
	case math.Abs(f) < 1<<53 && text != "-0" && strconv.FormatFloat(f, 'f', -1, 64) == text:
		return f, nil
	default:
		return nil, errNumber
	}
}
