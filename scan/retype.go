package scan

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/vector"
)

// retype gives the unified columns the types that the options ask for.
func (t *Table) retype(options *FileOptions) {
	for _, c := range t.columns {
		if options.Timestamps == MicrosecondTimestamps {
			c.cutNanoseconds()
		}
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

// cuts reports whether a conversion drops nanoseconds. Only cutNanoseconds asks for one.
func cuts(from, to arrow.DataType) bool { return from.ID() == to.ID() && compareUnits(from, to) > 0 }

// cutter converts nanoseconds to microseconds. A cast would round them.
func cutter(to arrow.DataType) converter {
	var flat, cut vector.Buffer
	return func(v *vector.Vector) (*vector.Vector, error) {
		v = flat.Flatten(v)
		out := cut.Flat(to, v.Len)
		out.Valid = v.Valid
		micros := vector.Values[int64](out)
		for i, nanos := range vector.Values[int64](v) {
			micros[i] = microsecondsOf(nanos)
		}
		return out, nil
	}
}

func microsecondsOf(nanos int64) int64 {
	switch {
	case max(nanos, -nanos) == format.InfiniteTimestamp:
		return nanos
	case nanos%1e3 < 0:
		return nanos/1e3 - 1
	default:
		return nanos / 1e3
	}
}
