package value

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lazy"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// Pairing is a column of the rows, and the type of the SQL table's column that it goes into.
type Pairing struct {
	From        arrow.Field
	To          string
	Convertible bool
}

// Refusal names every column that cannot be converted, and the cast that mends it. It is
// nil if all can be. Otherwise it also warns of those whose values may fail the next try.
func Refusal(pairings []Pairing) error {
	var refused, risky []string
	for _, p := range pairings {
		from := format.TypeOf(p.From)
		if !p.Convertible {
			refused = append(refused, Inconvertible(p.From, p.To).Error()+castAdvice(from, p.To))
		} else if advice := RoundingAdvice(from, p.To); advice != "" && (isNanos(from) || IsFloat(from) && isFixedPoint(p.To)) {
			risky = append(risky, fmt.Sprintf("column %q may have more digits than %s keeps%s", p.From.Name, p.To, advice))
		}
	}
	if refused == nil {
		return nil
	}
	return errors.New(strings.Join(append(refused, risky...), ". Also, "))
}

var modifiers = lazy.Regexp(`\((\d+)(?:, ?(\d+))?\)`)

// takeApart splits a type such as "numeric(12,2)" into its first word and its numbers, which may be "".
func takeApart(columnType string) (word, size, scale string) {
	word, _, _ = strings.Cut(strings.ReplaceAll(strings.ToLower(columnType), "(", " "), " ")
	if match := modifiers().FindStringSubmatch(columnType); match != nil {
		return word, match[1], match[2]
	}
	return word, "", ""
}

func isFixedPoint(columnType string) bool {
	word, size, _ := takeApart(columnType)
	return (word == "numeric" || word == "decimal") && size != ""
}

func isNanos(t arrow.DataType) bool {
	timed, ok := t.(arrow.TemporalWithUnit)
	return ok && timed.TimeUnit() == arrow.Nanosecond
}

// castFor returns the type of a query that a column of PostgreSQL or MySQL takes, or "".
func castFor(columnType string) string {
	switch word, size, scale := takeApart(columnType); word {
	case "tinyint", "smallint", "mediumint", "int", "integer", "bigint", "year":
		return "bigint"
	case "numeric", "decimal":
		if digits, _ := strconv.Atoi(size); digits > 0 {
			places, _ := strconv.Atoi(scale)
			return fmt.Sprintf("decimal(%d,%d)", min(digits, vector.MaxDecimal), min(places, vector.MaxDecimal))
		}
		return "text"
	case "real", "float":
		return "real"
	case "boolean", "double", "date", "time":
		if strings.HasSuffix(columnType, " with time zone") {
			return "text"
		}
		return word
	case "timestamp", "datetime":
		if word == "datetime" || strings.HasSuffix(columnType, "without time zone") {
			return "timestamp"
		}
		return "timestamptz"
	case "geometry", "point", "linestring", "polygon", "vector":
		return ""
	default:
		return "text"
	}
}

// castAdvice ends a refusal with what would make a type convertible.
func castAdvice(from arrow.DataType, columnType string) string {
	const zone = "AT TIME ZONE 'UTC' in the query, or another zone"
	cast, id := castFor(columnType), from.ID()
	isMoment := cast == "date" || strings.HasPrefix(cast, "timestamp")
	switch {
	case cast == "" || strings.HasSuffix(columnType, "[]"):
		return ""
	case cast == "timestamptz" && id == arrow.TIMESTAMP:
		return ", since only that has a time zone; give it one with " + zone
	case cast == "timestamptz" && (id == arrow.DATE32 || id == arrow.STRING):
		return "; give it a time zone with ::timestamp " + zone
	case cast == "timestamp" && id == arrow.TIMESTAMP:
		return ", since that has no time zone; choose its clock with " + zone
	case isMoment && IsNumeric(from):
		return "; make a date of it in the query, as strptime(x::text, '%Y%m%d')::date does of 20240102"
	default:
		return "; cast it with ::" + cast + " in the query"
	}
}

// RoundingAdvice ends the cause for a value that has more digits than a column keeps. It may be "".
func RoundingAdvice(from arrow.DataType, columnType string) string {
	word, size, _ := takeApart(columnType)
	switch cast := castFor(columnType); {
	case strings.HasPrefix(cast, "time") && isNanos(from) && (size == "6" || strings.HasSuffix(columnType, word+" without time zone") ||
		strings.HasSuffix(columnType, word+" with time zone")):
		return wording.Of("; --timestamps us cuts nanoseconds to microseconds")
	case strings.HasPrefix(cast, "timestamp"):
		return "; date_trunc('second', x) in the query cuts the fraction off, and 'millisecond' all but three digits"
	case cast == "time":
		return "; substring(x::text, 1, 8)::time in the query cuts the fraction off"
	case cast == "bigint" || cast == "real" || cast == "double" || strings.HasPrefix(cast, "decimal"):
		return "; to round it, cast it with ::" + cast + " in the query"
	default:
		return ""
	}
}

// TooPrecise is the cause for a value that a column would round.
func TooPrecise(from arrow.DataType, columnType string) error {
	return errors.New("does not fit " + columnType + ", which keeps fewer digits" + RoundingAdvice(from, columnType))
}

// AndLater adds to the cause for a value those for the values after it in its row, so that
// one message tells of all. try converts a value of a flat vector, and names its column.
func AndLater(cause error, batch *vector.Batch, column, row int,
	try func(column int, v *vector.Vector, row int) (name string, err error),
) error {
	for column++; column < len(batch.Columns); column++ {
		v, at := batch.Columns[column], row
		if v.IsNull(row) {
			continue
		} else if v.Dict != nil {
			v, at = &v.Dict.Values, int(v.Codes[row])
		}
		if name, err := try(column, v, at); err != nil {
			cause = fmt.Errorf("%w. Also, column %q: %s %w", cause, name, Describe(v, at), err)
		}
	}
	return cause
}
