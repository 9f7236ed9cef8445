package scan

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/twin"
)

// twinsOfOutline reconciles the twins in an outline with those that are asked for.
type twinsOfOutline struct {
	asked func() ([]string, error)
	known []string
}

// yieldToTable takes the type from a column without any value that only goes into an existing table.
func (c *column) yieldToTable(layouts []*layout, options *FileOptions) {
	hasValues := func(l *layout) bool {
		place := c.places[l.index]
		return place >= len(l.stored) || place >= 0 && !l.void[place]
	}
	if options.Twins == nil || slices.ContainsFunc(layouts, hasValues) {
		return
	}
	names, _ := options.Twins() // the load meets an error again
	for _, name := range names {
		if t, _ := twin.Parse(name); t.Alone && strings.EqualFold(t.Of, c.field.Name) && !suits(c.field.Type, t.Kind) {
			c.types, c.children = slices.Repeat([]arrow.DataType{arrow.Null}, len(c.types)), nil
			c.field.Type, c.field.Nullable = arrow.Null, true
		}
	}
}

// suits reports whether a table's column of some kind surely takes a type.
func suits(t arrow.DataType, kind twin.Kind) bool {
	if kind == twin.Numeral || kind == twin.Decimal {
		kind = twin.Double
	}
	return commonType(t, kind.Type()) != nil
}

// sift drops the twins of a layout that are no longer asked for. If nobody asks, as in
// a plan's task, it has new files read with the same twins.
func (o *twinsOfOutline) sift(fields []arrow.Field, file *FileOptions) ([]arrow.Field, error) {
	if o.asked != nil && slices.ContainsFunc(fields, twin.Is) {
		names, err := o.asked()
		return slices.DeleteFunc(fields, func(f arrow.Field) bool { return twin.Is(f) && !slices.Contains(names, f.Name) }), err
	}
	for _, field := range fields {
		if twin.Is(field) && !slices.Contains(o.known, field.Name) {
			o.known = append(o.known, field.Name)
			file.Twins = func() ([]string, error) { return o.known, nil }
		}
	}
	return fields, nil
}
