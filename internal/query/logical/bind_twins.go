package logical

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
)

// useTwins has each selected column that is passed on unchanged come from its twin, if the
// table has one. A key of the groups goes with it, so that 1.1 and 1.10 stay two texts.
func (q *block) useTwins(table *arrow.Schema) {
	fields := table.Fields()
	if !slices.ContainsFunc(fields, twin.Is) {
		return
	}
	keys := slices.Clone(q.keys)
	for i, item := range q.items[:q.selected] {
		own := cmp.Or(passedOn(item), argumentOf(item, "sum", "min", "max"))
		if own == nil {
			continue
		}
		t, place := findTwin(fields, own.Name, q.names[i])
		isKey := item == own && (q.distinct || q.aggregates())
		if place < 0 || prefersOwn(t.Kind, fields[own.Index].Type, isKey) ||
			t.Kind == twin.Amount && fields[place].Type.ID() != arrow.DECIMAL128 {
			continue
		}
		isOwn := func(e *sql.Expr) bool { return e.Kind == sql.KindColumn && e.Index == own.Index }
		column := columnAt(own, own.Name, place)
		switch {
		case argumentOf(item, "min", "max") != nil: // the inferred values choose, and the text is taken
			if fields[own.Index].Type.ID() != arrow.STRING {
				q.items[i] = item.WithArgs([]*sql.Expr{column, own})
				q.items[i].Name, q.items[i].Distinct = "arg_"+item.Name, false
			}
			continue
		case item != own:
			q.items[i] = item.WithArgs(slices.Concat([]*sql.Expr{column}, item.Args[1:]))
			continue
		case slices.ContainsFunc(keys, isOwn):
			q.keys = append(q.keys, column)
		}
		if ownType := fields[own.Index].Type; isKey && ownType.ID() != arrow.NULL && !arrow.TypeEqual(ownType, fields[place].Type) {
			q.retypedKeys = append(q.retypedKeys, fmt.Sprintf("%d.%s", i, t.Kind))
		}
		q.items[i] = column
		for j := q.selected; j < len(q.items) && !t.Kind.IsText(); j++ { // numbers and dates sort as what they are
			if isOwn(q.items[j]) {
				q.items[j] = column
			}
		}
	}
	q.settleKeys(len(keys), fields)
}

// computeWithTwins has the whole query read the twins that are numbers, truths or times, so that
// "WHERE n > 8" works on 007. It reports whether there are any.
func (q *block) computeWithTwins(table *arrow.Schema) (found bool) {
	fields := table.Fields()
	replace := func(e *sql.Expr) *sql.Expr {
		return MapColumns(e, func(column *sql.Expr) *sql.Expr {
			place := slices.IndexFunc(fields, func(field arrow.Field) bool {
				t, ok := twin.Parse(field.Name)
				return ok && strings.EqualFold(t.Of, column.Name) && !t.Kind.IsText() && t.Names() == nil &&
					!prefersOwn(t.Kind, fields[column.Index].Type, true)
			})
			if place < 0 {
				return column
			}
			found = true
			return columnAt(column, column.Name, place)
		})
	}
	if q.rewrite(replace); q.where != nil {
		q.where = replace(q.where)
	}
	return found
}

// settleKeys moves the twins, which follow the n written keys, to their columns' places. A column
// stays a key, after all others, only if the groups' other expressions need it.
func (q *block) settleKeys(n int, fields []arrow.Field) {
	twins := slices.Clone(q.keys[n:])
	q.keys = q.keys[:n]
	var implied []*sql.Expr
	for _, column := range twins {
		at := slices.IndexFunc(q.keys[:n], func(key *sql.Expr) bool {
			return key.Kind == sql.KindColumn && key.Name == column.Name && !twin.Is(fields[key.Index])
		})
		if at < 0 { // it has another twin too
			q.keys = append(q.keys, column)
			continue
		}
		own := q.keys[at]
		for i, key := range q.keys { // it may be written twice
			if key.Kind == sql.KindColumn && key.Index == own.Index {
				q.keys[i] = column
			}
		}
		needs := func(e *sql.Expr) bool { return usesOutsideAggregates(e, own.Index) }
		if needs(q.having) || slices.ContainsFunc(q.items, needs) {
			implied = append(implied, own)
		}
	}
	q.keys, q.impliedKeys = append(q.keys, implied...), len(implied)
}

func usesOutsideAggregates(e *sql.Expr, column int) bool {
	if e == nil || isAggregate(e) {
		return false
	}
	return e.Kind == sql.KindColumn && e.Index == column ||
		slices.ContainsFunc(e.Args, func(arg *sql.Expr) bool { return usesOutsideAggregates(arg, column) })
}

// findTwin returns the twin of a column for an output, and its place among the fields or -1.
func findTwin(fields []arrow.Field, column, output string) (found twin.Twin, place int) {
	place = -1
	for i, field := range fields {
		t, ok := twin.Parse(field.Name)
		if ok && strings.EqualFold(t.Of, column) && (t.Into == output || place < 0 && strings.EqualFold(t.Into, output)) {
			found, place = t, i
		}
	}
	return found, place
}

// prefersOwn reports whether a column is better loaded with its inferred type. A target
// judges such values exactly, and can tell of a missing zone before the first row.
func prefersOwn(kind twin.Kind, own arrow.DataType, isKey bool) bool {
	switch id := own.ID(); kind {
	case twin.Amount:
		return id != arrow.FLOAT64
	case twin.Integer, twin.Flag:
		return id == arrow.BOOL || id == arrow.FLOAT64 || id == arrow.DECIMAL128
	case twin.Double:
		return id == arrow.BOOL || id == arrow.DECIMAL128
	case twin.Dated:
		return id == arrow.DATE32 || id == arrow.TIME64 || id == arrow.TIMESTAMP
	case twin.ISO:
		return isKey || id == arrow.BOOL || id == arrow.INT64 || id == arrow.FLOAT64
	case twin.Numeral, twin.Decimal: // as texts, 1.5 and 1.50 would be two groups
		return isKey || id == arrow.BOOL || kind == twin.Decimal && id == arrow.DECIMAL128
	case twin.Time, twin.Timestamp, twin.Instant:
		return id == arrow.DATE32 && kind == twin.Instant ||
			(id == arrow.TIMESTAMP || id == arrow.TIME64) && !arrow.TypeEqual(own, kind.Type())
	default:
		return false
	}
}
