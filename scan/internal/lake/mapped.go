package lake

import (
	"errors"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/scan/internal/convert"
	"github.com/sluice/sluice/vector"
)

// A storedFile is Parquet or ORC, with the columns that its writer gave it.
type storedFile interface {
	scan.File
	scan.MemberFile
	scan.IndexedFile
	scan.RangedFile
	scan.SizedFile
	columnar.Identified
}

// A mappedFile has the columns of its table. Those that need no conversion are read by the
// stored file's own decoders.
type mappedFile struct {
	file    storedFile
	schema  *arrow.Schema
	columns []*binding // the top-level ones, then the members of structs
}

func (t *Table) mapped(file storedFile, constant Constants) (scan.File, error) {
	ids := file.FieldIDs()
	hasID, hasName := func(id columnar.FieldID) bool { return id.Known }, func(f Field) bool { return len(f.Names) > 0 }
	if t.byID && len(t.fields) > 0 && !slices.ContainsFunc(ids, hasID) && !slices.ContainsFunc(t.fields, hasName) {
		return nil, errors.New("the file has no field ids, and the table has no name mapping to find its columns by")
	}
	f := &mappedFile{file: file, schema: t.schema, columns: binder{t.byID, constant}.bindAll(t.fields, file.Schema().Fields(), ids)}
	for i := 0; i < len(f.columns); i++ {
		b := f.columns[i]
		b.number = i
		if i < len(t.fields) {
			b.storedNumber = b.place
		}
		if b.Type.ID() != arrow.STRUCT {
			continue
		}
		for _, member := range b.children {
			member.within = b.within
			if b.stored != nil {
				member.within = b
			}
			if member.stored != nil {
				member.storedNumber = file.Member(b.storedNumber, member.place)
			}
		}
		f.columns = append(f.columns, b.children...)
	}
	return f, nil
}

func (f *mappedFile) Schema() *arrow.Schema { return f.schema }

func (f *mappedFile) Groups() []scan.Group { return f.file.Groups() }

func (f *mappedFile) Member(column, field int) int { return f.columns[column].children[field].number }

// Held implements [budget.Holder].
func (f *mappedFile) Held() int64 {
	const perBinding = 128
	held := int64(perBinding * len(f.columns))
	if holder, ok := f.file.(budget.Holder); ok {
		held += holder.Held()
	}
	return held
}

func (f *mappedFile) Bounds(group, column int) expr.Bounds {
	b := f.columns[column]
	switch {
	case b.misfit != nil:
		return expr.Bounds{}
	case b.stored != nil:
		return b.restate(f.file.Bounds(group, b.storedNumber))
	}
	bounds := boundsOfConstant(b.value)
	bounds.NoNulls = bounds.NoNulls && b.within == nil
	return bounds
}

func (f *mappedFile) Zones(group, column int) ([]scan.Zone, error) {
	b := f.columns[column]
	if b.stored == nil {
		return nil, nil
	}
	zones, err := f.file.Zones(group, b.storedNumber)
	if b.keepsValues() {
		return zones, err
	}
	zones = slices.Clone(zones)
	for i := range zones {
		zones[i].Bounds = b.restate(zones[i].Bounds)
	}
	return zones, err
}

func (f *mappedFile) Bloom(group, column int) (func(from, to int64, value any) bool, error) {
	if b := f.columns[column]; b.keepsValues() {
		return f.file.Bloom(group, b.storedNumber)
	}
	return nil, nil
}

func (f *mappedFile) Exact(group, column int) (nulls int64, ok bool) {
	if b := f.columns[column]; b.keepsValues() {
		return exactOf(f.file, group, b.storedNumber)
	}
	return 0, false
}

// exactOf allows for ORC, which vouches for no statistics.
func exactOf(file storedFile, group, column int) (nulls int64, ok bool) {
	if exact, ok := file.(scan.ExactFile); ok {
		return exact.Exact(group, column)
	}
	return 0, false
}

// decoded returns the stored column that reading one of the table decodes, if any. A
// constant in a struct is NULL where that is.
func (f *mappedFile) decoded(column int) (number int, ok bool) {
	b := f.columns[column]
	if b.stored == nil && b.value != nil && b.within != nil {
		b = b.within
	}
	return b.storedNumber, b.stored != nil
}

func (f *mappedFile) Ranges(group, column int) ([]scan.Range, error) {
	if number, ok := f.decoded(column); ok {
		return f.file.Ranges(group, number)
	}
	return nil, nil
}

func (f *mappedFile) Bulk(group int, columns []int) int64 {
	var numbers []int
	for _, column := range columns {
		if number, ok := f.decoded(column); ok {
			numbers = append(numbers, number)
		}
	}
	return f.file.Bulk(group, numbers)
}

func (f *mappedFile) Footprint(group, column int) (held, passing int64) {
	if number, ok := f.decoded(column); ok {
		return f.file.Footprint(group, number)
	}
	return 0, 0
}

var errRequired = errors.New("it has a NULL, and the table says that it has none")

func (f *mappedFile) OpenColumn(group, column int, used scan.Column) (scan.Column, error) {
	b := f.columns[column]
	if err := columnar.CheckReadable(b.Type); err != nil && b.Type.ID() != arrow.NULL {
		return nil, err
	}
	isRequired := column < f.schema.NumFields() && !b.Nullable
	constant, err := b.dictionary()
	if err != nil {
		return nil, err
	}
	number, isDecoded := f.decoded(column)
	if !isDecoded && isRequired && constant == nil {
		return nil, errRequired
	} else if !isDecoded {
		return &convert.Constant{Type: vector.ValueType(b.Type), Value: constant}, nil
	}
	c := &convertedColumn{refusesNulls: isRequired && !f.Bounds(group, column).NoNulls}
	if c.Column, err = f.file.OpenColumn(group, number, decoderOf(used)); err != nil {
		return nil, err
	}
	switch {
	case b.asStored && !c.refusesNulls:
		return c.Column, nil
	case b.stored == nil:
		c.convert = whereValid(constant)
	default:
		c.convert, err = b.converter()
	}
	return c, err
}

// whereValid puts a constant in the place of each value.
func whereValid(constant *vector.Dictionary) convert.Func {
	var buffer vector.Buffer
	return func(v *vector.Vector) (*vector.Vector, error) {
		out := *buffer.Constant(constant, v.Len)
		out.Valid = v.Valid
		return &out, nil
	}
}

// A wrapper is a column that is made of a stored file's.
type wrapper struct{ scan.Column }

func (w *wrapper) wrapped() scan.Column { return w.Column }

// SetMeter implements [budget.Metered].
func (w *wrapper) SetMeter(m *budget.Meter) {
	if metered, ok := w.Column.(budget.Metered); ok {
		metered.SetMeter(m)
	}
}

// Verify passes on the check of a column that gives values of a page before it has seen all of it.
func (w *wrapper) Verify() error {
	if column, ok := w.Column.(interface{ Verify() error }); ok {
		return column.Verify()
	}
	return nil
}

// decoderOf returns the part of a used column that a format can reuse.
func decoderOf(used scan.Column) scan.Column {
	if w, ok := used.(interface{ wrapped() scan.Column }); ok {
		return decoderOf(w.wrapped())
	}
	return used
}

type convertedColumn struct {
	wrapper
	convert      convert.Func
	refusesNulls bool
}

func (c *convertedColumn) Read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	v, err := c.Column.Read(row, n, picked)
	if err != nil {
		return nil, err
	} else if c.refusesNulls && v.Nulls() > 0 {
		return nil, errRequired
	}
	return c.convert(v)
}
