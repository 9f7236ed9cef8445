package bridge

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// rowPacketBytes keeps a packet of rows in cache until the caller has seen it.
const rowPacketBytes = 512 << 10

// Rows yields the rows of s in order. An error ends the sequence, and leaving it
// early stops the workers. Rows stay valid for ever; the strings of a few
// thousand neighbours share one allocation, so clone those that you keep sparsely.
//
// T is a struct, []any or, if there is one column, any type that a field could have.
// Each exported field of a struct, or of one that it embeds,
// takes the column that its `sluice:"name"` tag names, or else the one of
// its own name without regard to case and underscores. `sluice:"-"` skips a
// field. A field must have a column, but a column need not have a field.
//
//	Column            In []any or any   Other fields that take it
//	bool              bool
//	integer           int64, uint64     any integer or float, Decimal
//	float             float32, float64  any integer or float
//	decimal           Decimal           any integer or float
//	string            string            []byte
//	binary            []byte
//	date, timestamp   time.Time in UTC
//	time              time.Duration
//	list              []any             a slice
//	map               map[string]any    a map
//	struct            map[string]any    a struct, filled like T
//	union             what it holds
//
// A string field takes the text of any column: JSON for a nested one, and the
// bytes of a binary one that is not a UUID. A map's keys become text so too. A
// decimal goes into a float field as the nearest float; any other value that its
// field cannot hold is a [*RowError]. So is a NULL, unless the field is a pointer,
// an any, a slice or map for a nested column, or one of database/sql's Null types.
//
// A field that is a sql.Scanner gets what a driver would give it: nil, a bool, an int64, a
// float64, a string, a []byte or a time.Time. Decimals, times of day and nested values are strings.
func Rows[T any](ctx context.Context, s vector.Stream, limits Limits) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		left := errors.New("the caller left the loop")
		newEncoder, err := RowEncoders[T](s.Schema())
		if err == nil {
			_, err = each(ctx, s, limits, rowPacketBytes, newEncoder, func(p *Packet) error {
				for _, row := range *p.Body.(*[]T) {
					if !yield(row, nil) {
						return left
					}
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, left) {
			var none T
			yield(none, err)
		}
	}
}

// A setter copies a flat vector to its place in each element of a slice. It serves
// one worker.
type setter func(rows reflect.Value, v *vector.Vector) error

// A binding ties a column to its place in a row.
type binding struct {
	column    int
	newSetter func() setter
}

// setters fill whole rows for one worker.
type setters struct {
	bindings  []binding
	each      []setter
	flattened vector.Buffer
}

func newSetters(bindings []binding) *setters {
	s := &setters{bindings: bindings}
	for _, b := range bindings {
		s.each = append(s.each, b.newSetter())
	}
	return s
}

func (s *setters) set(rows reflect.Value, columns []*vector.Vector) error {
	for i, set := range s.each {
		if err := set(rows, s.flattened.Flatten(columns[s.bindings[i].column])); err != nil {
			return err
		}
	}
	return nil
}

// RowEncoders is what [Session.Bind] returns for a target whose client takes Go values.
// Its encoders fill rows as [Rows] does, and leave a *[]T in each packet's Body. That
// slice is reused once the packet is sent.
func RowEncoders[T any](schema *arrow.Schema) (newEncoder func() Encoder, err error) {
	if err := checkTypes(schema); err != nil {
		return nil, err
	}
	bindings := bindList(schema)
	if t := reflect.TypeFor[T](); t != reflect.TypeFor[[]any]() {
		bindings, err = bindRow(t, schema.Fields())
	}
	return func() Encoder { return &rowEncoder[T]{setters: newSetters(bindings)} }, err
}

type rowEncoder[T any] struct {
	*setters
	added []T
}

func (e *rowEncoder[T]) Encode(p *Packet, batch *vector.Batch) error {
	rows, ok := p.Body.(*[]T)
	if !ok {
		rows = new([]T)
		p.Body = rows
	}
	*rows = slices.Grow((*rows)[:p.Rows], batch.Len)[:p.Rows+batch.Len]
	e.added = (*rows)[p.Rows:]
	if err := e.set(reflect.ValueOf(&e.added).Elem(), batch.Columns); err != nil {
		*rows = (*rows)[:p.Rows]
		return err
	}
	for _, b := range e.bindings {
		p.BodyBytes += value.Weight(batch.Columns[b.column]) // what rows point to
	}
	p.BodyBytes += batch.Len * mem.SizeOf[T]()
	p.Rows += batch.Len
	return nil
}

// bindList binds every column to its element of a []any.
func bindList(schema *arrow.Schema) (bindings []binding) {
	width := schema.NumFields()
	for i, field := range schema.Fields() {
		bindings = append(bindings, binding{i, func() setter {
			read := readAny(field)
			var values []any
			return func(slice reflect.Value, v *vector.Vector) error {
				rows := *slice.Addr().Interface().(*[][]any)
				if i == 0 {
					cells := make([]any, len(rows)*width)
					for row := range rows {
						rows[row], cells = cells[:width:width], cells[width:]
					}
				}
				values = mem.Resize(values, v.Len)
				err := read(values, v)
				for row, x := range values {
					rows[row][i] = x
				}
				return err
			}
		}})
	}
	return bindings
}
