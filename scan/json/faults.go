package json

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/scan/internal/textfile"
)

// misfit tells why a field refuses a value, and the way out.
func misfit(f *jsontype.Field, value []byte) error {
	name, wider := format.TypeName(f.Type), jsontype.Mixed
	cause := fmt.Sprintf("does not fit the type %s, which was inferred from a sample", name)
	switch t := shapeOf(value); {
	case f.Origin == jsontype.Declared:
		cause = fmt.Sprintf("does not fit the type %s, which was declared", name)
	case f.Origin == jsontype.Unseen:
		cause, wider = "follows a sample in which the field has no value", t
	case !arrow.TypeEqual(jsontype.Merge(f.Type, t), f.Type):
		wider = jsontype.Merge(f.Type, t)
	}
	declared := typeName(wider)
	for ; f.Parent.Type.ID() != arrow.STRUCT; f = f.Parent {
		if f.Parent.Type.ID() == arrow.LIST {
			declared += "[]"
		} else {
			declared = "map(text, " + declared + ")"
		}
	}
	return fmt.Errorf("column %q: %s %s; pass %s", f.Path(), shown(value), cause, textfile.Declaration(f.Path(), declared))
}

// unsampled is the error for a key that an object's field lacks.
func unsampled(of *jsontype.Field, name string, value []byte) error {
	if of.Parent != nil {
		name = of.Path() + "." + name
	}
	return fmt.Errorf("the field %q is in no sampled row, so the query would leave it out; pass %s, or name the fields that you need",
		name, textfile.Declaration(name, typeName(shapeOf(value))))
}

// shapeOf does not look inside a value.
func shapeOf(value []byte) arrow.DataType {
	n := node{evidence: new(evidence)}
	n.evidence.see(value)
	return n.shape()
}

func typeName(shape arrow.DataType) string {
	if id := shape.ID(); id == arrow.NULL || id == arrow.STRING || id == arrow.LARGE_STRING {
		return "text"
	} else if t, ok := shape.(*arrow.TimestampType); ok && t.Unit == arrow.Nanosecond && t.TimeZone == "" {
		return "timestamp_ns"
	}
	return format.TypeName(shape)
}

// shown tells a string from other values by its quotes.
func shown(value []byte) string {
	const most = 60
	if len(value) > most {
		return format.Printable(string(value[:textfile.ValidPrefix(value[:most])])) + "..."
	}
	return format.Printable(string(value))
}
