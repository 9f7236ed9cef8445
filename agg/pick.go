package agg

import (
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// anyValue keeps the first value that it meets.
func anyValue(t arrow.DataType) (Recipe, error) {
	create := func() Accumulator { return &picker{cells: newCells(t)} }
	return Recipe{Result: t, Parts: []Part{{New: create}}}, mustBeFlat(t)
}

// argExtreme keeps the first argument from the row where the second is best.
func argExtreme(greatest bool) Function {
	return func(args []arrow.DataType) (Recipe, error) {
		if len(args) != 2 {
			return Recipe{}, errors.New("takes two arguments: the value, and what to choose it by")
		}
		create := func() Accumulator { return &picker{cells: newCells(args[0]), by: goal{args[1], greatest}.extreme()} }
		return Recipe{Result: args[0], Parts: []Part{{New: create}}}, mustBeFlat(args...)
	}
}

// argExtremeOrNull is argExtreme, but a row whose first argument is NULL can win too.
func argExtremeOrNull(greatest bool) Function {
	return func(args []arrow.DataType) (Recipe, error) {
		r, err := argExtreme(greatest)(args)
		if err != nil {
			return r, err
		}
		plain := r.Parts[0].New
		r.Parts[0] = Part{rows: rankedRows, New: func() Accumulator { return &nullablePicker{picker: plain().(*picker)} }}
		r.Finish = func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
			values, present := parts[0][0], parts[0][2]
			out := *values
			out.Valid = present.Bits()
			if values.Valid != nil {
				out.Valid = dst.Flat(present.Type, present.Len).Bits()
				out.Valid.And(values.Valid, present.Bits())
			}
			return &out, nil
		}
		return r, nil
	}
}

// A picker keeps one row's value for each group. Its state has the same columns
// as its arguments.
type picker struct {
	cells
	by      extreme // nil if any row will do
	held    []bool
	winners []uint32
	state   State
}

func (p *picker) Resize(n int) {
	p.cells.Resize(n)
	p.held = resized(p.held, n)
	if p.by != nil {
		p.by.Resize(n)
	}
}

func (p *picker) Size() int {
	if p.by == nil {
		return p.cells.Size() + len(p.held)
	}
	return p.cells.Size() + len(p.held) + p.by.Size()
}

func (p *picker) Update(ids []uint32, args []*vector.Vector) (err error) {
	p.winners = p.winners[:0]
	if p.by != nil {
		if p.winners, err = p.by.contest(p.winners, ids, args[1], p.held); err != nil {
			return err
		}
		return p.assign(ids, p.winners, args[0])
	}
	for row, id := range ids {
		if !p.held[id] {
			p.held[id], p.winners = true, append(p.winners, uint32(row))
		}
	}
	return p.assign(ids, p.winners, args[0])
}

func (p *picker) Merge(ids []uint32, other State) error { return p.Update(ids, other) }

func (p *picker) State() State {
	p.state = append(p.state[:0], p.cells.State()...)
	if p.by != nil {
		p.state = append(p.state, p.by.State()...)
	}
	return p.state
}

// A nullablePicker ends a picker's state with whether each value is not NULL.
type nullablePicker struct {
	*picker
	present boolCells
	input   vector.Buffer
}

func (p *nullablePicker) Resize(n int) {
	p.picker.Resize(n)
	p.present.Resize(n)
}

func (p *nullablePicker) Size() int { return p.picker.Size() + p.present.Size() }

func (p *nullablePicker) Update(ids []uint32, args []*vector.Vector) error {
	present := p.input.Flat(arrow.FixedWidthTypes.Boolean, len(ids))
	if valid := args[0].Valid; valid != nil {
		copy(present.Bits(), valid)
	} else {
		kernel.Fill(present.Data, 0xFF)
	}
	return p.Merge(ids, State{args[0], args[1], present})
}

func (p *nullablePicker) Merge(ids []uint32, other State) error {
	if err := p.picker.Update(ids, other); err != nil {
		return err
	}
	return p.present.assign(ids, p.winners, other[2])
}

func (p *nullablePicker) State() State { return append(p.picker.State(), p.present.State()...) }
