package scan

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/nested"
)

// A narrowingFile reads a list of structs with only one of their fields.
type narrowingFile interface {
	// Narrowed returns a number that stands for such a list, as [MemberFile]'s do.
	Narrowed(column, field int) int
}

// Narrowed returns a view of the table that has one more column: a list of structs, whose items have only
// one of their fields. It is nil if some file cannot read that.
func (planner) Narrowed(t *Table, list, field int) *Table {
	of := t.columns[list]
	if t.json == nil && slices.ContainsFunc(t.sources, func(s *source) bool { return !s.narrows }) || len(of.children) == 0 ||
		len(nested.ItemFields(of.field.Type)) < 2 {
		return nil
	}
	narrow, item, member := *of, *of.children[0], *of.children[0].children[field]
	narrow.parent, narrow.isNarrowed, narrow.places = of, true, member.places
	narrow.children, item.children = []*column{&item}, []*column{&member}
	narrow.types, item.types, member.places = slices.Clone(of.types), slices.Clone(item.types), make([]int, len(of.types))
	for l, own := range of.types {
		if !of.holds(l) {
			continue
		} else if len(nested.ItemFields(own)) < 2 || narrow.places[l] < 0 { // without the field, nothing would tell the list's length
			return nil
		}
		only := nested.Narrow(own, narrow.places[l])
		narrow.types[l], item.types[l] = only, only.Elem()
	}
	only := nested.Narrow(of.field.Type, field)
	narrow.field, item.field.Type = arrow.Field{Name: member.field.Name, Type: only, Nullable: true}, only.Elem()
	listed, view := narrow.field, new(*t)
	listed.Name = narrow.name()
	view.columns = append(slices.Clip(t.columns), &narrow)
	view.schema = arrow.NewSchema(append(t.schema.Fields(), listed), nil)
	return view
}
