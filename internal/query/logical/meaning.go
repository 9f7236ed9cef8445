package logical

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
)

// Users store hashes of what this file writes, so its output never changes: syntax that
// is added gets words of its own, which no earlier query has. docs/formats.md has the grammar.

// Meaning encodes what a query does with its files, whatever its spelling and its path.
// Names are those of the table's columns; aliases, positions and parameters are replaced by
// what they stand for; a star stays one. family leaves out the constants of WHERE too.
//
//	SELECT K, sum(v) AS n FROM 'in' WHERE day = ? GROUP BY 1
//	(select (item "k") (item ("sum" "v") "n")) (where ("=" "day" string:"monday")) (group "k")
func Meaning(s *sql.Select, table *arrow.Schema) (meaning, family string, _ error) {
	q, err := resolve(s, table)
	if err != nil {
		return "", "", err
	}
	items, at := []string{"select"}, 0
	if q.distinct {
		items = append(items, "distinct")
	}
	for _, item := range s.Items {
		if item.Expr != nil {
			items = append(items, encodeItem(q.items[at], item.Alias))
			at++
			continue
		}
		star := resolver{table: table}
		_ = star.addStar(item.Exclude) // which has passed
		at += len(star.items)
		items = append(items, encodeStar(item.Exclude, table))
	}
	var rest []string
	if len(q.keys) > 0 {
		rest = append(rest, form("group", encodeAll(q.keys)...))
	}
	if q.having != nil {
		rest = append(rest, form("having", encode(q.having)))
	}
	for _, key := range q.order {
		rest = append(rest, fmt.Sprintf("(order %s descending:%t nulls-first:%t)", encode(q.items[key.Column]), key.Descending, key.NullsFirst))
	}
	if q.rows != AllRows {
		rest = append(rest, fmt.Sprintf("(limit %d offset %d)", q.rows.Limit, q.rows.Offset))
	}
	whole := func(encodeWhere func(*sql.Expr) string) string {
		clauses := []string{form(items[0], items[1:]...)}
		if q.where != nil {
			clauses = append(clauses, form("where", encodeWhere(q.where)))
		}
		return strings.Join(append(clauses, rest...), " ")
	}
	return whole(encode), whole(encodeWithoutConstants), nil
}

func form(head string, parts ...string) string {
	return "(" + strings.Join(append([]string{head}, parts...), " ") + ")"
}

func encodeItem(e *sql.Expr, alias string) string {
	if alias == "" || e.Kind == sql.KindColumn && e.Name == alias {
		return form("item", encode(e))
	}
	return form("item", encode(e), strconv.QuoteToASCII(alias))
}

func encodeStar(exclude []*sql.Expr, table *arrow.Schema) string {
	var names []string
	for _, e := range exclude {
		column, _ := e.Resolve(table)
		names = append(names, strconv.QuoteToASCII(table.Field(column).Name))
	}
	slices.Sort(names)
	return form("star", slices.Compact(names)...)
}

func encodeAll(exprs []*sql.Expr) (texts []string) {
	for _, e := range exprs {
		texts = append(texts, encode(e))
	}
	return texts
}

func encode(e *sql.Expr) string {
	switch e.Kind {
	case sql.KindColumn:
		return strconv.QuoteToASCII(e.Name)
	case sql.KindLiteral:
		return encodeType(e.Type) + ":" + encodeValue(e.Value)
	default:
		return encodeCall(e, encodeAll(e.Args))
	}
}

func encodeCall(e *sql.Expr, args []string) string {
	if e.Type != nil {
		args = append(args, "type:"+encodeType(e.Type))
	}
	if e.Distinct {
		args = append(args, "distinct")
	}
	if e.Filter != nil {
		args = append(args, form("filter", encode(e.Filter)))
	}
	return form(strconv.QuoteToASCII(e.Name), args...)
}

// encodeWithoutConstants has a ? for each operand that reads no column, and for a whole list of them.
func encodeWithoutConstants(e *sql.Expr) string {
	if !hasColumn(e) {
		return "?"
	} else if e.Kind == sql.KindColumn || e.Name == "." {
		return encode(e)
	}
	var args []string
	for _, arg := range e.Args {
		args = append(args, encodeWithoutConstants(arg))
	}
	if e.Name == "in" {
		args = slices.Compact(args)
	}
	return encodeCall(e, args)
}

func encodeType(t arrow.DataType) string {
	if timed, ok := t.(arrow.TemporalWithUnit); ok {
		return format.TypeName(t) + "[" + timed.TimeUnit().String() + "]"
	} else if t == nil {
		return "none"
	}
	return format.TypeName(t)
}

func encodeValue(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case []byte:
		return strconv.QuoteToASCII(string(v))
	case float64:
		return strconv.FormatFloat(v, 'g', -1, 64)
	case decimal128.Num:
		return v.BigInt().String()
	case bool, int64, uint64:
		return fmt.Sprint(v)
	default: // which no expression can take
		return hex.EncodeToString(fmt.Append(nil, v))
	}
}

// InputMeanings encodes each column of the aggregation's input, to name its stored states.
func (a *Aggregate) InputMeanings() (names []string) {
	for _, column := range a.Input.Columns() {
		names = append(names, encodeInput(Trace(a.Input, column.Ref())))
	}
	return names
}

// encodeInput gives a struct's field one name, whether it is read alone or with the struct.
func encodeInput(e *sql.Expr) string {
	var join func(e *sql.Expr) (*sql.Expr, error)
	join = func(e *sql.Expr) (*sql.Expr, error) {
		e, _ = mapChildren(e, join)
		if e.Kind == sql.KindCall && e.Name == "." && len(e.Args) == 2 && e.Args[0].Kind == sql.KindColumn {
			field, _ := e.Args[1].Value.([]byte)
			e = sql.Col(e.Args[0].Name + "." + string(field))
		}
		if e.Kind == sql.KindColumn && strings.Contains(e.Name, ".") {
			e = sql.Col(strings.ToLower(e.Name))
		}
		return e, nil
	}
	if n := len(e.Args); e.Name == "and" && n > 1 && encode(e.Args[n-1]) == "bool:true" { // which only makes a filter a condition
		e = sql.Chain("and", e.Args[:n-1])
	}
	e, _ = join(e)
	return encode(e)
}
