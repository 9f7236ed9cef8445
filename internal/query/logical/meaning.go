package logical

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
)

// Users store hashes of what this file writes, so its output never changes: syntax that
// is added gets words of its own, which no earlier query has. docs/formats.md has the grammar.

// Meaning encodes what a query does with its files, whatever its spelling and its path.
// Names are those of the table's columns; aliases, positions and parameters are replaced by
// what they stand for; a star stays one, and so does the clock. family leaves out the constants of WHERE too.
//
//	SELECT K, sum(v) AS n FROM 'in' WHERE day = ? GROUP BY 1
//	(select (item "k") (item ("sum" "v") "n")) (where ("=" "day" string:"monday")) (group "k")
//
// The tables of a FROM are described only if there is more to it than one source:
//
//	SELECT b.v FROM 'in' a JOIN 'other' b USING (k)
//	(select (item (of 1 "v"))) (from (join inner (table) (table) (on ("=" (of 0 "k") (of 1 "k"))) (using "k")))
func Meaning(s *sql.Query, tables Tables) (whole, family string, _ error) {
	b := newBinder(tables, Options{Now: time.Now()})
	b.describes = true
	from, q, err := b.resolveBlock(s, nil)
	if err != nil {
		return "", "", err
	}
	m := q.describe(from)
	for _, shared := range b.shared {
		m = m.then(compose("with", shared.meaning))
	}
	return m.whole, m.family, nil
}

// A meaning is the text of a part of a query, and that of its family.
type meaning struct{ whole, family string }

func plain(text string) meaning { return meaning{text, text} }

func (m meaning) then(next meaning) meaning {
	return meaning{m.whole + " " + next.whole, m.family + " " + next.family}
}

func compose(head string, parts ...meaning) meaning {
	whole, family := make([]string, len(parts)), make([]string, len(parts))
	for i, part := range parts {
		whole[i], family[i] = part.whole, part.family
	}
	return meaning{form(head, whole...), form(head, family...)}
}

// oneSource is the meaning of any table of files.
const oneSource = "(table)"

// describe is for a block that has just been resolved.
func (q *block) describe(from relation) meaning {
	label := from.label
	items, at := []string{"select"}, 0
	if q.distinct {
		items = append(items, "distinct")
	}
	for _, item := range q.written {
		if c, ok := q.changes[item.InPlaceOf]; ok {
			items = append(items, form("in-place-of", encode(label(c.column.Ref())), encodeItem(label(c.value), c.name)))
			at++
			continue
		} else if item.Expr != nil {
			items = append(items, encodeItem(label(q.items[at]), item.Alias))
			at++
			continue
		}
		columns, excluded, _ := from.star(item) // which has passed
		at += len(columns)
		items = append(items, from.encodeStar(item.Table, excluded))
	}
	m := plain(form(items[0], items[1:]...))
	add := func(text string) { m = m.then(plain(text)) }
	if from.meaning.whole != oneSource {
		m = m.then(compose("from", from.meaning))
	}
	if q.where != nil {
		m = m.then(compose("where", meaning{encode(label(q.where)), encodeWithoutConstants(label(q.where))}))
	}
	if len(q.keys) > 0 {
		add(form("group", from.encodeAll(q.keys)...))
	}
	if q.sets != nil {
		add(fmt.Sprint("(grouping-sets ", q.sets, ")"))
	}
	if q.having != nil {
		add(form("having", encode(label(q.having))))
	}
	if q.qualify > 0 {
		add(form("qualify", encode(label(q.items[q.qualify]))))
	}
	for _, item := range q.distinctOn {
		add(form("distinct-on", encode(label(q.items[item]))))
	}
	for _, key := range q.order {
		add(fmt.Sprintf("(order %s descending:%t nulls-first:%t)", encode(label(q.items[key.Column])), key.Descending, key.NullsFirst))
	}
	if q.rows != AllRows {
		add(fmt.Sprintf("(limit %d offset %d)", q.rows.Limit, q.rows.Offset))
	}
	return m
}

// label readies an expression for encoding. Where a name alone might not tell a column, its Table
// gets the number of its table in FROM, after an "outer" for each block that this lies further out.
func (s *scope) label(e *sql.Expr) *sql.Expr {
	return MapColumns(e, func(column *sql.Expr) *sql.Expr {
		column = column.WithArgs(nil)
		column.Table = ""
		for in, prefix := s, ""; in != nil; in, prefix = in.parent, prefix+"outer " {
			if table := in.tableOf(ColumnID(column.Index)); table >= 0 && (in != s || len(s.tables) > 1) {
				column.Table = prefix + strconv.Itoa(table)
				break
			}
		}
		return column
	})
}

func (s *scope) encodeAll(exprs []*sql.Expr) (texts []string) {
	for _, e := range exprs {
		texts = append(texts, encode(s.label(e)))
	}
	return texts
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

func (s *scope) encodeStar(table *sql.Expr, excluded []Column) string {
	var names []string
	for _, column := range excluded {
		names = append(names, encode(s.label(column.Ref())))
	}
	slices.Sort(names)
	if table != nil && len(s.tables) > 1 {
		return form("star-of "+strconv.Itoa(s.tableNamed(table.Name)), slices.Compact(names)...)
	}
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
		if e.Table != "" {
			return form("of", e.Table, strconv.QuoteToASCII(e.Name))
		}
		return strconv.QuoteToASCII(e.Name)
	case sql.KindLiteral:
		if isClockLiteral(e) {
			return form("clock", e.Name)
		}
		return encodeType(e.Type) + ":" + encodeValue(e.Value)
	default:
		return encodeCall(e, encodeAll(e.Args))
	}
}

func encodeCall(e *sql.Expr, args []string) string {
	if sub, ok := e.Value.(*subquery); ok {
		args = append(args, form("query", sub.meaning.whole))
	}
	if e.Type != nil {
		args = append(args, "type:"+encodeType(e.Type))
	}
	if e.Distinct {
		args = append(args, "distinct")
	}
	if e.Filter != nil {
		args = append(args, form("filter", encode(e.Filter)))
	}
	if e.Window != nil {
		return form("over", append(args, encodeWindow(e.Window))...)
	}
	return form(strconv.QuoteToASCII(e.Name), args...)
}

func encodeWindow(w *sql.Window) string {
	parts := []string{strconv.QuoteToASCII(w.Function), fmt.Sprintf("args:%d partition:%d ignore-nulls:%t", w.Args, w.Partition, w.IgnoreNulls)}
	for _, key := range w.Order {
		parts = append(parts, fmt.Sprintf("(order descending:%t nulls-first:%t)", key.Descending, key.NullsFirst))
	}
	return form("window", append(parts, fmt.Sprintf("(frame %s %q %q)", cmp.Or(w.Unit, "RANGE"), w.Start, w.End))...)
}

// encodeWithoutConstants has a ? for each operand that reads no column, and for a whole list of them.
func encodeWithoutConstants(e *sql.Expr) string {
	switch {
	case !hasColumn(e) && !hasSubquery(e):
		return "?"
	case e.Kind == sql.KindColumn || e.Name == ".":
		return encode(e)
	case e.TakesPart(): // a key or a path says what is read, as a column's name does
		return encodeCall(e, append([]string{encodeWithoutConstants(e.Args[0])}, encodeAll(e.Args[1:])...))
	}
	var args []string
	for _, arg := range e.Args {
		args = append(args, encodeWithoutConstants(arg))
	}
	if e.Name == "in" {
		args = slices.Compact(args)
	} else if sub, ok := e.Value.(*subquery); ok {
		return form(strconv.QuoteToASCII(e.Name), append(args, form("query", sub.meaning.family))...)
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
func (a *Aggregate) InputMeanings() map[ColumnID]string {
	names, seen := make(map[ColumnID]string), make(map[string]int)
	_, joins := Find[*Join](a)
	for _, column := range a.Input.Columns() {
		name := encodeInput(Trace(a.Input, column.Ref()))
		seen[name]++
		if joins && seen[name] > 1 { // two tables may have a column of one name
			name = fmt.Sprint(name, " ", seen[name])
		}
		names[column.ID] = name
	}
	return names
}

// encodeInput gives a struct's field one name, whether it is read alone or with the struct.
func encodeInput(e *sql.Expr) string {
	var join func(e *sql.Expr) *sql.Expr
	join = func(e *sql.Expr) *sql.Expr {
		e, _ = mapChildren(e, func(child *sql.Expr) (*sql.Expr, error) { return join(child), nil })
		if e.Kind == sql.KindCall && e.Name == "." && len(e.Args) == 2 && e.Args[0].Kind == sql.KindColumn {
			field, _ := e.Args[1].Value.([]byte)
			e = sql.Col(e.Args[0].Name + "." + string(field))
		}
		if e.Kind == sql.KindColumn && strings.Contains(e.Name, ".") {
			e = sql.Col(strings.ToLower(e.Name))
		} else if e.Kind == sql.KindColumn {
			e = sql.Col(e.Name)
		}
		return e
	}
	if n := len(e.Args); e.Name == "and" && n > 1 && encode(e.Args[n-1]) == "bool:true" { // which only makes a filter a condition
		e = sql.Chain("and", e.Args[:n-1])
	}
	return encode(join(e))
}
