package random

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/bench/answer"
)

// Query is a valid SELECT, though its values may make it fail.
type Query struct {
	Text   string
	Params []any
	answer.Freedom
	// MaySkipErrors says that an engine can find the result without computing some
	// value that could fail, so one engine may fail where a lazier one does not.
	MaySkipErrors bool

	// Groups says that the query has aggregates or GROUP BY. Its first Keys columns are the keys.
	Groups bool
	Keys   int
	// These tell which other clauses it has. Limits stands for LIMIT, or an OFFSET above 0.
	Distinct, Having, Limits bool
}

// A writer makes one query.
type writer struct {
	*Table
	Query
	items  []string
	marked []any // the values of parameters
}

// Query returns the table's next query.
func (t *Table) Query() Query {
	w := &writer{Table: t}
	var modifier, where, rest string
	unnests := t.likeDuckDB && t.oneIn(12)
	switch shape := t.IntN(10); {
	case unnests:
		where, rest = w.unnested()
	case shape < 4:
		rest = w.selectRows()
	case shape < 5:
		modifier, w.AnyOrder, w.AnyZero = "DISTINCT ", true, true
		w.Distinct = true
		if keys := w.selectValues(); t.oneIn(2) && keys != nil {
			rest = w.orderBy(nil, keys)
		}
	default:
		rest = w.selectGroups()
	}
	if !unnests && t.oneIn(2) {
		where = " WHERE " + w.condition(t.IntN(4))
	}
	w.Text = "SELECT " + modifier + strings.Join(w.items, ", ") + " FROM " + quote(t.path) + where + rest
	for _, c := range t.columns {
		// DuckDB rounds twice from a 128-bit integer below -2^53 to a float.
		if t.likeDuckDB && c.family == numbers && !c.tame && !c.float && c.scale == 0 && strings.Contains(w.Text, c.name) {
			w.Tolerance = max(w.Tolerance, 1e-15)
		}
	}
	w.numberParameters()
	return w.Query
}

// add selects an expression and returns its alias.
func (w *writer) add(e string) string {
	alias := fmt.Sprint("r", len(w.items))
	w.items = append(w.items, e+" AS "+alias)
	return alias
}

// addKey selects an expression and returns a way to refer to it in GROUP BY or ORDER BY.
func (w *writer) addKey(e string) string {
	return pick(w.source, e, w.add(e), strconv.Itoa(len(w.items)))
}

// selectValues returns the items as keys, or nil for a star.
func (w *writer) selectValues() (keys []string) {
	if w.oneIn(12) {
		w.items = []string{pick(w.source, "*", "* EXCLUDE ("+w.anyColumn().name+")")}
		if name := w.anyColumn().name; w.likeDuckDB && w.oneIn(2) {
			w.items[0] = pick(w.source, "* REPLACE ("+w.value()+" AS "+name+")", "* RENAME ("+name+" AS renamed)")
		}
		return nil
	}
	for range 1 + w.IntN(4) {
		keys = append(keys, w.addKey(w.value()))
	}
	return keys
}

// selectRows returns the clauses that follow WHERE.
func (w *writer) selectRows() string {
	keys := w.selectValues()
	switch shape := w.IntN(6); {
	case shape < 3:
		return w.limit(4)
	case shape < 4 && keys != nil:
		w.AnyZero = true
		return w.orderBy([]string{w.value()}, keys)
	case shape < 5 && !w.likeDuckDB: // in which ties do not keep their order
		return w.orderBy(keys, []string{w.value()})
	}
	return w.orderBy(append(keys, w.value(), w.value()), []string{rowID})
}

// orderBy sorts by some optional keys, and then by all those that leave no ties but
// between equal rows.
func (w *writer) orderBy(optional, deciding []string) string {
	keys := slices.Concat(shuffled(w.source, optional)[:w.IntN(min(len(optional), 3)+1)], shuffled(w.source, deciding))
	for i := range keys {
		keys[i] += w.direction()
	}
	w.AnyOrder = false
	return " ORDER BY " + strings.Join(keys, ", ") + w.limit(2)
}

func (w *writer) limit(rarity int) string {
	if !w.oneIn(rarity) {
		return ""
	}
	w.MaySkipErrors = true
	limit := " LIMIT " + w.someRows()
	skipped := w.rowCount()
	offset := " OFFSET " + w.spell(skipped)
	clauses := pick(w.source, limit, limit, limit, limit+offset, limit+offset, offset)
	w.Limits = clauses != offset || skipped > 0
	return clauses
}

func (w *writer) someRows() string { return w.spell(w.rowCount()) }

func (w *writer) rowCount() int {
	return pick(w.source, 1, w.IntN(12), w.IntN(12), w.IntN(w.rows/8+2), w.IntN(w.rows+2))
}

func (w *writer) spell(n int) string {
	if w.oneIn(8) {
		return w.parameter(int64(n))
	}
	return strconv.Itoa(n)
}

// selectGroups returns the clauses that follow WHERE. It selects the keys first, so
// that rounding in an average cannot change how the rows sort.
func (w *writer) selectGroups() (clauses string) {
	w.AnyOrder, w.AnyZero = true, true
	var keys, tests, results []string
	for i := range pick(w.source, 0, 1, 1, 1, 2, 2, 3, 6) {
		keys, tests = append(keys, w.addKey(w.value())), append(tests, fmt.Sprintf("r%d IS NOT NULL", i))
	}
	filters, sorts := w.oneIn(5), w.oneIn(3) && len(keys) > 0
	w.Groups, w.Keys, w.Having = true, len(keys), filters
	// DuckDB's ALL also groups by the columns that a key is made of, if a later clause names it.
	if len(keys) > 0 && w.oneIn(3) && (!w.likeDuckDB || !filters && !sorts) {
		clauses = " GROUP BY ALL"
	} else if len(keys) > 0 {
		clauses = " GROUP BY " + strings.Join(keys, ", ")
	}
	for range w.IntN(4) + max(0, 1-len(keys)) {
		if w.oneIn(5) {
			w.add(w.statistic())
		} else {
			results = append(results, w.addKey(w.aggregate()))
		}
	}
	if filters {
		c := w.anyColumn()
		tests = append(tests,
			w.compared("count(*)", strconv.Itoa(w.IntN(5))),
			w.compared(pick(w.source, "min(", "max(")+c.name+")", w.literal(c)),
			w.compared(w.add("count("+c.name+")"), strconv.Itoa(w.IntN(5))))
		clauses += " HAVING " + pick(w.source, tests...) + pick(w.source, " AND ", " OR ") + pick(w.source, tests...)
		w.MaySkipErrors = true // a group that is dropped needs no sum
	}
	if sorts {
		clauses += w.orderBy(append(results, w.aggregate()), keys)
	}
	return clauses
}
