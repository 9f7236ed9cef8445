package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
)

// pickers are the aggregates that give one value of their first argument, chosen by something else.
var pickers = []string{"any_value", "arg_max", "arg_min", "max_by", "min_by"}

// passedOn returns the column whose values an item gives unchanged, or nil.
func passedOn(item *sql.Expr) *sql.Expr {
	if item.Kind == sql.KindCall && slices.Contains(pickers, item.Name) && len(item.Args) > 0 {
		item = item.Args[0]
	}
	if item.Kind != sql.KindColumn {
		return nil
	}
	return item
}

// summed returns the column that an item is the sum of, or nil.
func summed(item *sql.Expr) *sql.Expr {
	if item.Kind != sql.KindCall || item.Name != "sum" || len(item.Args) != 1 || item.Args[0].Kind != sql.KindColumn {
		return nil
	}
	return item.Args[0]
}

// Twins returns the twins that a query needs to fill a table. table has one for each of
// its columns, with Into and Kind.
func Twins(s *sql.Select, table []twin.Twin) (twins []twin.Twin) {
	used := usedNames(s)
	hasStar := slices.ContainsFunc(s.Items, func(item sql.Item) bool { return item.Expr == nil })
	sortsByPlace := slices.ContainsFunc(s.OrderBy, func(o sql.Order) bool { return o.Expr == nil || !hasColumn(o.Expr) })
	for _, t := range table {
		switch item := itemFor(s.Items, t.Into); {
		case item != nil && passedOn(item.Expr) != nil:
			t.Of = passedOn(item.Expr).Name
		case item != nil && summed(item.Expr) != nil && (t.Kind == twin.Numeral || t.Kind == twin.Decimal):
			t.Of, t.Kind = summed(item.Expr).Name, twin.Amount
		case item == nil && hasStar:
			t.Of = t.Into
		default:
			continue
		}
		if t.Kind == twin.Inferred || t.Kind == twin.Dated || sortsByPlace || used[strings.ToLower(t.Into)] {
			used[strings.ToLower(t.Of)] = true
		}
		if t.Kind != twin.Inferred {
			twins = append(twins, t)
		}
	}
	for i, t := range twins {
		twins[i].Alone = !used[strings.ToLower(t.Of)]
	}
	return twins
}

var defaultName = regexp.MustCompile(`(?i)^column\d+$`)

// TakesNames reports whether a file without a header may get the names of a table's columns: whether
// the query has a star, and neither it nor the table has the names that such a file otherwise gets.
func TakesNames(s *sql.Select, table []string) bool {
	names, hasStar := slices.AppendSeq(slices.Clone(table), maps.Keys(usedNames(s))), false
	for _, item := range s.Items {
		hasStar = hasStar || item.Expr == nil
		for _, e := range append(slices.Clip(item.Exclude), item.Expr) {
			if e != nil && passedOn(e) != nil {
				names = append(names, passedOn(e).Name)
			}
		}
	}
	return hasStar && len(table) > 0 && !slices.ContainsFunc(names, defaultName.MatchString)
}

// itemFor returns the item, other than a star, that fills a table's column, or nil.
func itemFor(items []sql.Item, column string) (found *sql.Item) {
	for i, item := range items {
		if item.Expr == nil || item.Alias == "" && item.Expr.Kind != sql.KindColumn {
			continue
		}
		if name := cmp.Or(item.Alias, item.Expr.Name); name == column || found == nil && strings.EqualFold(name, column) {
			found = &items[i]
		}
	}
	return found
}

// usedNames has, in lower case, the names with which a query computes, filters or sorts.
func usedNames(s *sql.Select) map[string]bool {
	exprs := []*sql.Expr{s.Where, s.Having}
	for _, item := range s.Items {
		if e := item.Expr; e != nil && passedOn(e) == nil {
			exprs = append(exprs, e)
		} else if e != nil && e.Kind == sql.KindCall {
			exprs = append(append(exprs, e.Filter), e.Args[1:]...)
		}
	}
	for _, key := range s.GroupBy {
		isSelected := func(item sql.Item) bool {
			return item.Expr != nil && item.Expr.Kind == sql.KindColumn &&
				(strings.EqualFold(item.Expr.Name, key.Name) || strings.EqualFold(item.Alias, key.Name))
		}
		if key.Kind != sql.KindColumn || !slices.ContainsFunc(s.Items, isSelected) {
			exprs = append(exprs, key)
		}
	}
	for _, o := range s.OrderBy {
		exprs = append(exprs, o.Expr)
	}
	used := make(map[string]bool)
	for _, e := range exprs {
		find(e, func(e *sql.Expr) bool {
			if e.Kind == sql.KindColumn {
				used[strings.ToLower(e.Name)] = true
			}
			return false
		})
	}
	return used
}

// Groups reports whether a query may put rows together, so that its states depend on its twins.
func Groups(s *sql.Select) bool {
	return s.Distinct || s.GroupByAll || len(s.GroupBy) > 0 || s.Having != nil ||
		slices.ContainsFunc(s.Items, func(item sql.Item) bool { return hasAggregate(item.Expr) })
}

// useTwins has each selected column that is passed on unchanged come from its twin, if the
// table has one. A key of the groups goes with it, so that 1.1 and 1.10 stay two texts.
func (q *query) useTwins(table *arrow.Schema) {
	fields := table.Fields()
	if !slices.ContainsFunc(fields, twin.Is) {
		return
	}
	keys := slices.Clone(q.keys)
	for i, item := range q.items[:q.selected] {
		own := cmp.Or(passedOn(item), summed(item))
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

// settleKeys moves the twins, which follow the n written keys, to their columns' places. A column
// stays a key, after all others, only if the groups' other expressions need it.
func (q *query) settleKeys(n int, fields []arrow.Field) {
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
