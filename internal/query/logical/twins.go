package logical

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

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

// argumentOf returns the column of which an item is one of some aggregates, or nil.
func argumentOf(item *sql.Expr, functions ...string) *sql.Expr {
	if item.Kind != sql.KindCall || !slices.Contains(functions, item.Name) || len(item.Args) != 1 || item.Args[0].Kind != sql.KindColumn {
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
		case item != nil && argumentOf(item.Expr, "sum") != nil && (t.Kind == twin.Numeral || t.Kind == twin.Decimal):
			t.Of, t.Kind = item.Expr.Args[0].Name, twin.Amount
		case item != nil && argumentOf(item.Expr, "min", "max") != nil && t.Kind == twin.Text:
			t.Of = item.Expr.Args[0].Name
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
