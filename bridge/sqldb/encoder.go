package sqldb

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Converter returns a row of a flat vector, never a NULL, as a statement's
// argument that shares no memory with it. Its error is the cause for
// [bridge.NewRowError]. Several workers may call it at once.
type Converter func(v *vector.Vector, row int) (any, error)

// Plain returns the conversion of type t to a bool, int64, float64 or []byte
// where one holds all its values, and else to [Text].
func Plain(t arrow.DataType) Converter {
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return func(v *vector.Vector, row int) (any, error) { return v.Bits().Get(row), nil }
	case arrow.IsInteger(id) && id != arrow.UINT64:
		return func(v *vector.Vector, row int) (any, error) { return value.Stored(v, row), nil }
	case value.IsFloat(t):
		return func(v *vector.Vector, row int) (any, error) { return v.Scalar(row), nil }
	case vector.KindOf(t) == vector.Bytes && id != arrow.STRING && !format.IsUUID(t):
		// Never nil, which drivers take for NULL.
		return func(v *vector.Vector, row int) (any, error) { return append([]byte{}, v.Bytes(row)...), nil }
	default:
		return Text(t)
	}
}

// Text returns the conversion of type t to the string that CSV output has.
func Text(t arrow.DataType) Converter {
	if t.ID() == arrow.STRING {
		return func(v *vector.Vector, row int) (any, error) { return string(v.Bytes(row)), nil }
	}
	text := format.For(t)
	return func(v *vector.Vector, row int) (any, error) {
		return mem.String(text(make([]byte, 0, 32), v, row)), nil
	}
}

// argumentBytes is about what an argument takes besides its weight.
const argumentBytes = 24

// An encoder leaves in each packet's Body a *[]any of arguments, row after row.
type encoder struct {
	fields     []arrow.Field
	converters []Converter
	filled     []bool // whether the database would replace a NULL
	hasChanges bool   // whether some rows may be deletions, whose NULLs are not stored
	text       []value.TextChecker
	flattened  vector.Buffer
}

var errFilled = errors.New("would be replaced by the database; to have that, leave the column out of the query")

// encoders returns a maker of encoders for the table's columns, or refuses all that do not fit.
func (s *session) encoders(ctx context.Context, columns []bridge.Column) (func() bridge.Encoder, error) {
	var filled [][]string
	if query := s.Builtin.FilledQuery; query != "" && !s.isImagined {
		var err error
		if filled, err = s.Query(ctx, query, s.Table.Bare); err != nil {
			return nil, err
		}
	}
	schema, columns := s.Sent(s.request.Schema, columns)
	e := encoder{fields: schema.Fields(), hasChanges: s.Edits.HasChanges()}
	var pairings []value.Pairing
	for i, field := range e.fields {
		convert := s.dialect.Converter(format.TypeOf(field), columns[i])
		e.converters = append(e.converters, convert)
		e.filled = append(e.filled, slices.ContainsFunc(filled, func(row []string) bool { return row[0] == columns[i].Name }))
		pairings = append(pairings,
			value.Pairing{From: field, To: columns[i].Type, Convertible: convert != nil || field.Type.ID() == arrow.NULL})
	}
	return s.Encoders(s.request, func() bridge.Encoder {
		own := e
		own.text = make([]value.TextChecker, len(e.fields))
		return &own
	}), value.Refusal(pairings)
}

func (e *encoder) Encode(p *bridge.Packet, batch *vector.Batch) (err error) {
	body, ok := p.Body.(*[]any)
	if !ok {
		body = new([]any)
		p.Body = body
	}
	width := len(e.fields)
	*body = slices.Grow((*body)[:p.Rows*width], batch.Len*width)[:(p.Rows+batch.Len)*width]
	arguments := (*body)[p.Rows*width:]
	clear(arguments)
	for i, v := range batch.Columns {
		if row := e.text[i].FirstInvalid(v); row >= 0 {
			return bridge.NewRowError(e.fields[i].Name, v, row, value.ErrNotText)
		}
		v = e.flattened.Flatten(v)
		for row := range v.Len {
			if v.IsNull(row) && e.filled[i] && (!e.hasChanges || !sqljob.Deletes(batch, row)) {
				return bridge.NewRowError(e.fields[i].Name, v, row, errFilled)
			} else if v.IsNull(row) {
				continue
			}
			if arguments[row*width+i], err = e.converters[i](v, row); err != nil {
				return bridge.NewRowError(e.fields[i].Name, v, row, value.AndLater(err, batch, i, row, e.try))
			}
		}
		p.BodyBytes += argumentBytes*v.Len + value.Weight(v)
	}
	p.Rows += batch.Len
	return nil
}

func (e *encoder) try(column int, v *vector.Vector, row int) (name string, err error) {
	_, err = e.converters[column](v, row)
	return e.fields[column].Name, err
}
