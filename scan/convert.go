package scan

import (
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan/internal/convert"
	"github.com/sluice/sluice/vector"
)

// converts reports whether a layout's values are not of the table's type.
func (c *column) converts(layout int) bool { return !sameValues(c.types[layout], c.field.Type) }

// converter is for a layout that holds the column.
func (c *column) converter(layout int) (_ convert.Func, err error) {
	if !c.converts(layout) {
		return convert.Keep, nil
	} else if len(c.children) == 0 {
		return convert.Flat(vector.ValueType(c.types[layout]), vector.ValueType(c.field.Type))
	}
	children := make([]convert.Child, len(c.children))
	for i, child := range c.children {
		if !child.holds(layout) {
			continue
		}
		children[i].Place = child.places[layout]
		if children[i].Convert, err = child.converter(layout); err != nil {
			return nil, err
		}
	}
	return convert.Nested(vector.ValueType(c.field.Type), children), nil
}

// convertBounds restates a layout's bounds in the table's type.
func (c *column) convertBounds(layout int, b expr.Bounds) expr.Bounds {
	if !c.converts(layout) {
		return b
	}
	return convert.Bounds(vector.ValueType(c.types[layout]), vector.ValueType(c.field.Type), b)
}
