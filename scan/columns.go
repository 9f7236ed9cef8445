package scan

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/convert"
	"github.com/sluice/sluice/vector"
)

// isStored reports whether the column's values lie in the source itself.
func (c *column) isStored(s *source) bool {
	return c.holds(s.layout.index) && (c.parent != nil || c.places[s.layout.index] < len(s.layout.stored))
}

// number returns what the source's file calls a stored column.
func (c *column) number(s *source, file File) int {
	place := c.places[s.layout.index]
	if c.parent == nil {
		return s.layout.stored[place]
	} else if c.isNarrowed {
		return file.(narrowingFile).Narrowed(c.parent.number(s, file), place)
	}
	return file.(MemberFile).Member(c.parent.number(s, file), place)
}

// valueType returns the type of the column's vectors.
func (c *column) valueType() arrow.DataType {
	if c.field.Type.ID() == arrow.NULL {
		return arrow.Null
	}
	return vector.ValueType(c.field.Type)
}

// constant returns the value of a column that is not stored: a partition's, or nil for NULL.
func (c *column) constant(s *source) *vector.Dictionary {
	if !c.holds(s.layout.index) {
		return nil
	} else if c.isPath {
		v, _ := convert.Evaluate(expr.Lit(s.entry.Path))
		path := new(vector.Dictionary)
		path.Reset(v, math.MaxInt32)
		return path
	}
	l := s.labels[c.places[s.layout.index]-len(s.layout.stored)]
	return l.key.values[l.text]
}

// bounds returns what is known of the column in a group. file is nil for a sequence.
func (c *column) bounds(s *source, file File, group int) expr.Bounds {
	if c.isStored(s) {
		if file == nil {
			return expr.Bounds{}
		}
		return c.convertBounds(s.layout.index, file.Bounds(group, c.number(s, file)))
	}
	constant := c.constant(s)
	if constant == nil {
		return expr.Bounds{AllNulls: true}
	}
	value := constant.Values.Scalar(0)
	return c.convertBounds(s.layout.index, expr.Bounds{Min: value, Max: value, NoNulls: true, WholeMax: true})
}

// A slot is a column of the table as one cursor reads it.
type slot struct {
	index      int
	isOutput   bool
	lastStep   int              // of the filter that reads the column
	column     Column           // nil if the current task does not need it
	buffers    [2]vector.Buffer // take turns as a decoded vector is narrowed
	turn       int
	isAsStored bool // whether column is decoder itself

	// What column can be made of:
	decoder   Column        // the latest of a file, whose memory the next may reuse
	meter     *budget.Meter // of decoder
	constant  convert.Constant
	converted convertedColumn
	summary   *summaryColumn
}

// open readies a slot for the cursor's task.
func (c *cursor) open(s *slot) (err error) {
	column, layout := c.table.columns[s.index], c.source.layout
	s.isAsStored = false
	if summary, ok := c.metadataAggregateOf(c.task, c.file, s.index); ok {
		if s.summary == nil {
			s.summary = new(summaryColumn)
		}
		s.column = s.summary
		return s.summary.reset(vector.ValueType(column.field.Type), summary)
	}
	switch {
	case !column.isStored(c.source):
		s.constant.Type, s.constant.Value = column.valueType(), column.constant(c.source)
		s.column = &s.constant
		if s.constant.Value == nil {
			return nil
		}
	case c.table.json != nil:
		s.column = chunkColumn{&c.chunk, c.table.jsonField(column, layout).Number}
	case c.file == nil:
		s.column = chunkColumn{&c.chunk, column.number(c.source, nil)}
	default:
		if s.decoder == nil {
			s.decoder, _ = c.table.decoders.Get().(Column)
		}
		decoder, err := c.file.OpenColumn(c.task.index, column.number(c.source, c.file), s.decoder)
		if err != nil {
			return err
		}
		if metered, ok := decoder.(budget.Metered); ok {
			metered.SetMeter(s.meter)
		}
		s.column, s.decoder, s.isAsStored = decoder, decoder, !column.converts(layout.index)
	}
	if !column.converts(layout.index) {
		return nil
	}
	if s.converted.layout != layout {
		if s.converted.convert, err = column.converter(layout.index); err != nil {
			return err
		}
		s.converted.layout, s.converted.reason = layout, c.table.whyWider(column, layout.index)
	}
	s.column, s.converted.Column = &s.converted, s.column
	return nil
}

// A chunkColumn is a column of whichever chunk a cursor has.
type chunkColumn struct {
	chunk *Chunk
	index int
}

func (chunkColumn) Span(int64) (int, error) { return math.MaxInt, nil }

func (c chunkColumn) Read(_ int64, _ int, picked *vector.Selection) (*vector.Vector, error) {
	return (*c.chunk).Read(c.index, picked)
}

// A convertedColumn gives another's values in the table's type.
type convertedColumn struct {
	Column
	layout  *layout // that convert is for
	convert convert.Func
	reason  string
}

func (c *convertedColumn) Read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	v, err := c.Column.Read(row, n, picked)
	if err != nil {
		return nil, err
	}
	if v, err = c.convert(v); err != nil {
		return nil, fmt.Errorf("%s: %w", c.reason, err)
	}
	return v, nil
}
