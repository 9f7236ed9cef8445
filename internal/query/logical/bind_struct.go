package logical

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// expandStructs replaces each name.* and unnest(name) of a struct by an item for each of its fields.
// Those read the whole struct, so that a field which a sample has missed is noticed.
func (r *resolver) expandStructs(items []sql.Item) (expanded []sql.Item, _ error) {
	for _, item := range items {
		of := item.Table
		if item.Expr != nil && isUnnest(item.Expr) && len(item.Expr.Args) == 1 {
			of = item.Expr.Args[0]
		}
		t := r.structOf(of)
		if t == nil || item.Expr == nil && of.Kind == sql.KindColumn && r.isTable(of.Name) {
			if item.Expr == nil && of != nil && of.Kind != sql.KindColumn {
				return nil, of.Errorf("%s is not a struct", of)
			}
			expanded = append(expanded, item)
			continue
		}
		if item.Changes > 0 {
			return nil, of.Errorf("REPLACE and RENAME are not supported for the fields of a struct; use EXCLUDE, and select the field")
		}
		fields, left := t.Fields(), map[int]bool{}
		for _, e := range item.Exclude {
			at, err := sql.Call(".", of, sql.Lit(e.String())).ResolveField(t)
			if err != nil {
				return nil, err
			}
			left[at] = true
		}
		for at, field := range fields {
			if !left[at] {
				expanded = append(expanded, sql.Item{Expr: sql.Call("struct_extract", of, sql.Lit(field.Name)), Alias: field.Name})
			}
		}
	}
	return expanded, nil
}

// isTable reports whether name.* means a table, and not a column of that name.
func (r *resolver) isTable(name string) bool {
	at := r.scope.tableNamed(name)
	if at < 0 {
		return false
	}
	t := r.scope.tables[at]
	return !t.fromPath && (len(t.columns) > 1 || named(t.columns, name) == nil)
}

// structOf returns the type of an expression if that is a struct, and else nil.
func (r *resolver) structOf(e *sql.Expr) *arrow.StructType {
	if e == nil || find(e, (*sql.Expr).IsSubquery) != nil {
		return nil
	}
	e, err := r.expand(e, false)
	if err != nil {
		return nil
	}
	var columns []Column
	for _, id := range ColumnsOf(e) {
		columns = append(columns, Column{id, arrow.Field{Type: r.scope.typeOf(id)}})
	}
	var t arrow.DataType
	if e.Kind == sql.KindColumn { // whose other fields may be of types that sluice lacks
		t = vector.ValueType(columns[0].Type)
	} else if bound, err := NewLayout(columns, nil).Bind(e); err == nil {
		t = bound.Type()
	}
	fields, _ := t.(*arrow.StructType)
	return fields
}
