package logical

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/lazy"
	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
)

// pickers are the aggregates that give one value of their first argument, chosen by something else.
var pickers = []string{"any_value", "arg_max", "arg_min", "first", "last", "max_by", "min_by"}

func isPicker(aggregate string) bool { return slices.Contains(pickers, names.BuiltIn(aggregate)) }

// passedOn returns the column whose values an item gives unchanged, or nil.
func passedOn(item *sql.Expr) *sql.Expr {
	if item.Kind == sql.KindCall && isPicker(item.Name) && len(item.Args) > 0 {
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

// Twins returns the twins of a source that a statement needs to fill a table. table has one for
// each of its columns, with Into and Kind.
func Twins(s *sql.Query, source *sql.Source, table []twin.Twin) (twins []twin.Twin) {
	used, usesAll := namesInUse(s)
	s = core(s)
	items := itemsOf(s)
	sortsByPlace := slices.ContainsFunc(s.OrderBy, func(o sql.Order) bool { return o.Expr == nil || !hasColumn(o.Expr) })
	for _, t := range table {
		d, column := descent{source, map[namedIn]bool{}, map[string]bool{}}, sql.Col("")
		switch item := itemFor(items, t.Into); {
		case item != nil && passedOn(item.Expr) != nil:
			column = passedOn(item.Expr)
		case item != nil && argumentOf(item.Expr, "sum") != nil && (t.Kind == twin.Numeral || t.Kind == twin.Decimal):
			column, t.Kind = item.Expr.Args[0], twin.Amount
		case item != nil && argumentOf(item.Expr, "min", "max") != nil && t.Kind == twin.Text:
			column = item.Expr.Args[0]
		case item == nil && hasStar(s):
			column = sql.Col(t.Into)
		case item != nil:
			d.carry(s, item.Expr)
		}
		names := d.names(s.From, column)
		for _, name := range slices.Sorted(maps.Keys(d.carried)) {
			used[strings.ToLower(name)] = true
			if t.Kind.IsVerbatim() && (names == nil || name != names[len(names)-1]) {
				twins = append(twins, twin.Twin{Of: name, Into: t.Into, Kind: t.Kind})
			}
		}
		if names == nil {
			continue
		}
		t.Of = names[len(names)-1]
		isUsed := slices.ContainsFunc(append(names, t.Into), func(name string) bool { return used[strings.ToLower(name)] })
		if t.Kind == twin.Inferred || t.Kind == twin.Dated || sortsByPlace || usesAll || isUsed {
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

func hasStar(s *sql.Query) bool {
	return slices.ContainsFunc(s.Items, func(item sql.Item) bool { return item.Expr == nil })
}

var defaultName = lazy.Regexp(`(?i)^column\d+$`)

// TakesNames reports whether a file without a header may get the names of a table's columns: whether
// the query has a star, and neither it nor the table has the names that such a file otherwise gets.
func TakesNames(s *sql.Query, table []string) bool {
	if sources := s.Sources(); len(sources) != 1 || !slices.Equal(sql.Leaves(core(s).From), []sql.Table{sources[0]}) {
		return false
	}
	used, _ := namesInUse(s)
	names := slices.AppendSeq(slices.Clone(table), maps.Keys(used))
	for _, item := range itemsOf(core(s)) {
		for _, e := range append(slices.Clip(item.Exclude), item.Expr) {
			if e != nil && passedOn(e) != nil {
				names = append(names, passedOn(e).Name)
			}
		}
	}
	return hasStar(core(s)) && len(table) > 0 && !slices.ContainsFunc(names, defaultName().MatchString)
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

func itemsOf(s *sql.Query) []sql.Item {
	items := slices.Clone(s.Items)
	for i, item := range items {
		items[i].Expr = withTables(item.Expr, s.From)
	}
	return items
}

// namesInUse has, in lower case, the names with which a statement computes, joins, filters or sorts.
// usesAll means that it may do so with any column.
func namesInUse(s *sql.Query) (used map[string]bool, usesAll bool) {
	used = make(map[string]bool)
	for _, block := range s.Blocks {
		exprs := computedIn(block)
		for joins := []sql.Table{block.From}; len(joins) > 0; joins = joins[1:] {
			switch t := joins[0].(type) {
			case *sql.Join:
				exprs, joins = append(append(exprs, t.On), t.Using...), append(joins, t.Left, t.Right)
				usesAll = usesAll || t.Natural
			case *sql.Aliased:
				joins, usesAll = append(joins, t.Table), usesAll || t.Columns != nil
			case *sql.Subquery:
				usesAll = usesAll || t.With != nil && t.With.Columns != nil
			case *sql.SetOperation:
				usesAll = true
			}
		}
		usesAll = usesAll || block != core(s) && (groups(block) || block.OrderBy != nil)
		for _, e := range exprs {
			find(withTables(e, block.From), func(e *sql.Expr) bool {
				if _, name, ok := e.Qualified(); ok {
					used[strings.ToLower(name)] = true
				} else if e.Kind == sql.KindColumn {
					used[strings.ToLower(e.Name)] = true
				}
				return false
			})
		}
	}
	return used, usesAll
}

// computedIn lists a block's expressions, but for the columns that it only passes on.
func computedIn(s *sql.Query) []*sql.Expr {
	exprs, items := append([]*sql.Expr{s.Where, s.Having, s.Qualify}, s.DistinctOn...), itemsOf(s)
	for _, item := range items {
		if e := item.Expr; e != nil && passedOn(e) == nil {
			exprs = append(exprs, e)
		} else if e != nil && e.Kind == sql.KindCall {
			exprs = append(append(exprs, e.Filter), e.Args[1:]...)
		}
	}
	for _, key := range s.GroupBy {
		key = withTables(key, s.From)
		isSelected := func(item sql.Item) bool {
			return item.Expr != nil && item.Expr.Kind == sql.KindColumn &&
				(strings.EqualFold(item.Expr.Name, key.Name) || strings.EqualFold(item.Alias, key.Name))
		}
		if key.Kind != sql.KindColumn || !slices.ContainsFunc(items, isSelected) {
			exprs = append(exprs, key)
		}
	}
	for _, o := range s.OrderBy {
		exprs = append(exprs, o.Expr)
	}
	return exprs
}

// Groups reports whether a query may put rows together, so that its states depend on its twins.
func Groups(s *sql.Query) bool { return slices.ContainsFunc(s.Blocks, groups) }

func groups(s *sql.Query) bool {
	return s.Distinct || s.GroupByAll || s.GroupingSets != nil || len(s.GroupBy) > 0 || s.Having != nil ||
		slices.ContainsFunc(s.Items, func(item sql.Item) bool { return hasAggregate(item.Expr) })
}
