package logical

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/sql"
)

// A change is what REPLACE or RENAME puts in the place of one of a star's columns.
type change struct {
	column Column
	name   string
	value  *sql.Expr
}

// addItems adds the select list.
func (r *resolver) addItems() error {
	for i, item := range r.written {
		var err error
		switch {
		case item.Expr == nil:
			err = r.addStar(item, r.written[i+1:][:item.Changes])
		case item.InPlaceOf == nil:
			err = r.addItem(item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addStar takes a star, and the items that change its columns.
func (r *resolver) addStar(star sql.Item, changing []sql.Item) error {
	kept, excluded, err := r.scope.star(star)
	if err != nil {
		return err
	}
	var outputs []change
	for _, column := range kept {
		outputs = append(outputs, change{column, column.Name, column.Ref()})
	}
	for _, item := range changing {
		_, matches, _ := r.scope.star(sql.Item{Table: star.Table, Exclude: []*sql.Expr{item.InPlaceOf}}) // which has passed
		column := matches[0]
		if len(matches) > 1 {
			return item.InPlaceOf.Errorf("the column %q is ambiguous: two tables have it; give each table its own star", column.Name)
		} else if Position(excluded[Position(excluded, column.ID)+1:], column.ID) >= 0 {
			return item.InPlaceOf.Errorf("the column %q may stand only once in EXCLUDE, REPLACE and RENAME", column.Name)
		}
		value, err := r.expand(item.Expr, false)
		if err != nil {
			return err
		}
		r.changes[item.InPlaceOf] = change{column, item.Alias, value}
		outputs = append(outputs, r.changes[item.InPlaceOf])
	}
	for _, item := range changing {
		r.addAlias(item.Alias, r.changes[item.InPlaceOf].value)
	}
	if len(changing) > 0 {
		all, _, _ := r.scope.star(sql.Item{Table: star.Table})
		layout := NewLayout(all, nil)
		slices.SortFunc(outputs, func(a, b change) int {
			return cmp.Compare(layout.positions[a.column.ID], layout.positions[b.column.ID])
		})
	}
	for _, output := range outputs {
		r.names, r.items = append(r.names, output.name), append(r.items, output.value)
	}
	return nil
}
