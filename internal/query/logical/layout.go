package logical

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// Layout gives columns their positions in a batch, for binding expressions to it.
type Layout struct {
	Schema    *arrow.Schema
	positions map[ColumnID]int
}

// NewLayout takes the columns in their order. schema has their fields, or is nil.
func NewLayout(columns []Column, schema *arrow.Schema) Layout {
	l := Layout{Schema: schema, positions: make(map[ColumnID]int, len(columns))}
	var fields []arrow.Field
	for position, column := range columns {
		l.positions[column.ID] = position
		if schema == nil {
			fields = append(fields, column.Field)
		}
	}
	if schema == nil {
		l.Schema = arrow.NewSchema(fields, nil)
	}
	return l
}

// Position returns that of a column of the layout.
func (l Layout) Position(id ColumnID) int {
	position, ok := l.positions[id]
	if !ok {
		panic("a node uses a column that its input lacks")
	}
	return position
}

func (l Layout) typeOf(id ColumnID) arrow.DataType {
	return vector.ValueType(l.Schema.Field(l.Position(id)).Type)
}

// Positions returns those of some columns.
func (l Layout) Positions(ids []ColumnID) (positions []int) {
	for _, id := range ids {
		positions = append(positions, l.Position(id))
	}
	return positions
}

func (l Layout) place(e *sql.Expr) *sql.Expr {
	return MapColumns(e, func(column *sql.Expr) *sql.Expr {
		return columnAt(column, column.Name, l.Position(ColumnID(column.Index)))
	})
}

// Bind types an expression.
func (l Layout) Bind(e *sql.Expr) (*expr.Bound, error) {
	if err := refuseWindows(e); err != nil {
		return nil, err
	}
	return expr.Bind(l.place(e), l.Schema)
}

// fieldOf returns a field that tells whether an expression's values are JSON or UUIDs, such as
// that of the items of a list of it.
func (l Layout) fieldOf(e *sql.Expr) arrow.Field {
	if e.Kind == sql.KindColumn {
		return l.Schema.Field(l.Position(ColumnID(e.Index)))
	} else if list, err := l.Bind(sql.Call("list_value", e)); err == nil {
		return list.Type().(*arrow.ListType).ElemField()
	}
	return arrow.Field{Type: arrow.Null}
}

// BindPredicate types a condition.
func (l Layout) BindPredicate(e *sql.Expr) (*expr.Predicate, error) {
	if err := refuseWindows(e); err != nil {
		return nil, err
	}
	return expr.BindPredicate(l.place(e), l.Schema)
}

// BindItem is Bind, but lets a NULL keep the null type if its column has that.
func (l Layout) BindItem(item Item) (*expr.Bound, error) {
	if item.Expr.Kind == sql.KindLiteral && item.Type.ID() == arrow.NULL {
		return expr.Bind(sql.ColAt(0), arrow.NewSchema([]arrow.Field{{Type: arrow.Null}}, nil))
	}
	return l.Bind(item.Expr)
}
