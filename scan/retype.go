package scan

import (
	"cmp"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/vector"
)

// retype gives the unified columns the types that the options ask for.
func (t *Table) retype(options *FileOptions) {
	for _, c := range t.columns {
		if declared := len(t.layouts); declared < len(c.types) {
			c.takeDeclared(declared)
		}
		if options.Timestamps == MicrosecondTimestamps {
			c.cutNanoseconds()
		}
	}
}

// takeDeclared lets the declared type, which counts as the given layout's, win over
// bytes if it is text, and over foreign types and intervals, whose text is then cast to it.
func (c *column) takeDeclared(layout int) {
	if !c.holds(layout) {
		return
	}
	if len(c.children) > 0 {
		c.conflict = nil
		for _, child := range c.children {
			child.takeDeclared(layout)
			c.conflict = cmp.Or(c.conflict, child.conflict)
		}
		if c.conflict == nil {
			c.field.Type = containerOf(vector.ValueType(c.field.Type), c.children)
		}
		return
	}
	var others []arrow.DataType
	spelled := false
	for l, t := range c.types {
		foreign, isForeign := t.(*format.ForeignType)
		switch {
		case isForeign && !foreign.HasText:
			return
		case isForeign, l != layout && c.holds(l) && interval.Is(vector.ValueType(t)):
			spelled = true
		case c.holds(l):
			others = append(others, t)
		}
	}
	if common := commonType(others...); spelled && common != nil {
		c.field.Type, c.conflict = common, nil
	}
	if c.field.Type.ID() == arrow.BINARY && c.types[layout].ID() == arrow.STRING {
		c.field.Type = arrow.BinaryTypes.String
	}
}

func (c *column) cutNanoseconds() {
	c.field = inMicroseconds(c.field)
	for _, child := range c.children {
		child.cutNanoseconds()
	}
}

func inMicroseconds(field arrow.Field) arrow.Field {
	switch t := field.Type.(type) {
	case *arrow.TimestampType:
		field.Type = &arrow.TimestampType{Unit: min(t.Unit, arrow.Microsecond), TimeZone: t.TimeZone}
	case *arrow.Time64Type:
		field.Type = arrow.FixedWidthTypes.Time64us
	case *arrow.StructType, *arrow.ListType, *arrow.MapType:
		field.Type = nested.MapFields(t, inMicroseconds)
	}
	return field
}
