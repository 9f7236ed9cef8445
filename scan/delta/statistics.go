package delta

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/scan/internal/lake"
	"github.com/sluice/sluice/vector"
)

// columnStats are what a writer says of a column in a file. Each is nil if it says nothing.
type columnStats struct{ rows, least, greatest, nulls any }

// bounds returns what can be trusted of the statistics. Deleted rows may be among those that they cover.
func (t *table) bounds(a *add, field *lake.Field) (b expr.Bounds) {
	var s columnStats
	if field.Children != nil || field.Type.ID() == arrow.BINARY { // on which writers disagree
		return b
	}
	if a.parsedStats != nil {
		s = a.parsedStats.of(field)
	} else {
		s = statsOf([]byte(a.Stats), field)
	}
	if nulls, ok := s.nulls.(int64); ok && !t.repeated[field.Names[0]] {
		b.NoNulls, b.AllNulls = nulls == 0, nulls > 0 && s.rows == nulls
	}
	b.Min, b.Max = loosen(field.Type, s.least, -1, t.isWidened), loosen(field.Type, s.greatest, 1, t.isWidened)
	return b
}

// noteRepeated lists the names that files may have within lists and maps. delta-rs
// puts their counts of NULLs in the place of those of any columns of the same names.
func (t *table) noteRepeated(fields []lake.Field, isWithin bool) {
	for _, field := range fields {
		isList := vector.KindOf(vector.ValueType(field.Type)) == vector.List
		if isList {
			for _, name := range []string{"item", "element", "key", "keys", "value", "values"} {
				t.repeated[name] = true
			}
		}
		if isWithin && field.Names != nil {
			t.repeated[field.Names[0]] = true
		}
		t.noteRepeated(field.Children, isWithin || isList)
	}
}

// statsOf reads a text such as {"numRecords":3,"minValues":{"id":1},"maxValues":{"id":7},"nullCount":{"id":0}}.
func statsOf(text []byte, field *lake.Field) (s columnStats) {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || text[0] != '{' || !jsontext.Valid(text) {
		return s
	}
	value := func(t arrow.DataType, at jsontext.Span) any {
		if written := at.Of(text); written[0] == '"' || t.ID() != arrow.STRING {
			return parseValue(t, jsontext.AppendText([]byte{}, written))
		}
		return nil
	}
	member := func(t arrow.DataType, object jsontext.Span) any {
		for c := jsontext.ChildrenOf(text, object); text[object.From] == '{' && c.Next(); {
			if !jsontext.IsText(c.Key.Of(text), field.Names[0]) {
				continue
			} else if t.ID() == arrow.DECIMAL128 && text[c.Value.From] != '"' { // whose digits a double would lose
				return parseValue(t, c.Value.Of(text))
			}
			return value(t, c.Value)
		}
		return nil
	}
	for c := jsontext.ChildrenOf(text, jsontext.Span{To: uint32(len(text))}); c.Next(); {
		switch string(c.Key.Of(text)) {
		case `"numRecords"`:
			s.rows = value(arrow.PrimitiveTypes.Int64, c.Value)
		case `"minValues"`:
			s.least = member(field.Type, c.Value)
		case `"maxValues"`:
			s.greatest = member(field.Type, c.Value)
		case `"nullCount"`:
			s.nulls = member(arrow.PrimitiveTypes.Int64, c.Value)
		}
	}
	return s
}

// parsedStats are statistics as a checkpoint's structs have them.
type parsedStats struct {
	*statsLayout
	rows                       any
	minima, maxima, nullCounts []any
}

type statsLayout struct{ ofMinima, ofMaxima, ofNullCounts *arrow.StructType }

func (p *parsedStats) of(field *lake.Field) columnStats {
	member := func(layout *arrow.StructType, values []any, t arrow.DataType) any {
		at, ok := layout.FieldIdx(field.Names[0])
		if !ok || at >= len(values) {
			return nil
		}
		stored := layout.Field(at).Type
		if timestamp, ok := stored.(*arrow.TimestampType); ok && timestamp.Unit == arrow.Microsecond && t.ID() == arrow.TIMESTAMP {
			stored = t // whose zone INT96 does not tell
		}
		return lake.When(arrow.TypeEqual(stored, t), values[at])
	}
	return columnStats{
		p.rows, member(p.ofMinima, p.minima, field.Type), member(p.ofMaxima, p.maxima, field.Type),
		member(p.ofNullCounts, p.nullCounts, arrow.PrimitiveTypes.Int64),
	}
}

// loosen moves a bound down (-1) or up (1) by as much as writers may have rounded it.
func loosen(t arrow.DataType, bound any, direction int64, isWidened bool) any {
	const doubleSlack = 1 << 48 // some write decimals as doubles
	switch bound := bound.(type) {
	case int64:
		var slack int64
		switch t.ID() {
		case arrow.DECIMAL128:
			slack = max(bound, -bound) / doubleSlack
		case arrow.TIMESTAMP:
			slack = timeSlack(bound)
		}
		moved := bound + direction*slack
		return lake.When(slack == 0 || (moved > bound) == (direction > 0), moved)
	case decimal128.Num:
		n := decimal.FromNum(bound)
		slack, _ := decimal.Quo(n.Abs(), decimal.From(direction*doubleSlack))
		isClamped := n == decimal.From(int64(math.MaxInt64)) || n == decimal.From(int64(math.MinInt64)) // by delta-rs
		return lake.When(!isClamped, n.Plus(slack).Num())
	case float64:
		if isWidened { // it may be the shortest spelling of a float, which is another double
			bound = float64(math.Nextafter32(float32(bound), float32(math.Inf(int(direction)))))
		}
		return lake.When(!math.IsNaN(bound), bound)
	case []byte: // a prefix, and perhaps a last character that is meant to be above all others
		if last, size := utf8.DecodeLastRune(bound); last == utf8.RuneError || last == utf8.MaxRune || last == '\x7f' {
			return bound[:len(bound)-size]
		}
	}
	return bound
}

// timeSlack is in microseconds. Times are cut to milliseconds, and offsets to minutes,
// which some zones' were not until 1972.
func timeSlack(micros int64) int64 {
	const year1973 = 94_694_400e6
	if micros < year1973 {
		return 60e6
	}
	return 1e3
}
