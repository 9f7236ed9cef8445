package ipc

import (
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/scan/internal/flat"
	"github.com/sluice/sluice/vector"
)

// fields is a schema as the file has it.
type fields struct {
	columns  []*field
	encoded  map[int64]*field // the values of each dictionary
	pandas   string           // its description of the table
	declared *arrow.Schema
	asStored bool // whether the current column's foreign types are wanted as they are stored
	inMicros bool // as in a field
	budget   int  // of bytes; objects may be shared, so a small buffer could describe a vast tree
}

// A field is a node of a column's tree of arrays.
type field struct {
	arrow.Field
	form       form
	width      int    // of a value or an offset, in bytes
	dictionary int64  // the id, if the form is coded
	values     *field // of that dictionary
	children   []*field
	inMicros   bool                // whether the user has asked to drop nanoseconds
	foreign    *format.ForeignType // or nil
}

// A form is a layout of buffers.
type form uint8

const (
	bare        form = iota // no buffer
	fixed                   // validity and values
	bits                    // validity and bits
	coded                   // validity and indexes
	spans                   // validity, offsets and bytes
	views                   // validity, views and any number of buffers of bytes
	list                    // validity and offsets
	listView                // validity, offsets and sizes
	parent                  // validity
	sparseUnion             // type codes
	denseUnion              // type codes and offsets
)

var bufferCounts = [...]int{
	bare: 0, fixed: 2, bits: 2, coded: 2, spans: 3, views: 2, list: 2, listView: 3, parent: 1, sparseUnion: 1,
	denseUnion: 2,
}

func parseSchema(schema flat.Table, options scan.FileOptions) (_ *fields, err error) {
	defer contain(&err)
	if schema.Int(0, 2) != 0 {
		return nil, errors.New("big-endian files are not supported")
	}
	fs := &fields{encoded: map[int64]*field{}, declared: options.Columns, budget: 8 * schema.Size()}
	fs.inMicros = options.Timestamps == scan.MicrosecondTimestamps
	fs.pandas = fs.lookup(schema, 2, columnar.PandasKey)
	if fs.columns, err = fs.parseAll(schema.Tables(1), 0); schema.Failed() || !schema.Exists() {
		return nil, errDamaged
	}
	return fs, err
}

func (fs *fields) parseAll(tables []flat.Table, depth int) ([]*field, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("types are nested more than the limit of %d deep", maxDepth)
	}
	fs.budget -= 16 * len(tables)
	if fs.budget < 0 {
		return nil, errDamaged
	}
	parsed := make([]*field, len(tables))
	for i, t := range tables {
		var err error
		if parsed[i], err = fs.parse(t, depth); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

func (fs *fields) text(t flat.Table, field int) string {
	text, _ := t.Vector(field, 1)
	fs.budget -= len(text) + 1
	if fs.budget < 0 {
		t.Fail()
		return ""
	}
	return string(text)
}

// lookup returns the value of a key in a field of metadata.
func (fs *fields) lookup(t flat.Table, field int, key string) string {
	for _, pair := range t.Tables(field) {
		if fs.text(pair, 0) == key {
			return fs.text(pair, 1)
		}
	}
	return ""
}

func (fs *fields) parse(t flat.Table, depth int) (_ *field, err error) {
	f := &field{Field: arrow.Field{Name: fs.text(t, 0), Nullable: t.Int(1, 1) != 0}}
	if depth == 0 {
		fs.asStored = columnar.AsStored(fs.declared, f.Name)
	}
	extension := fs.lookup(t, 6, "ARROW:extension:name")
	if extension == "arrow.uuid" {
		f.Metadata = format.UUIDMetadata()
	}
	if f.children, err = fs.parseAll(t.Tables(5), depth+1); err != nil {
		return nil, err
	}
	kind := t.Int(2, 1)
	fs.setType(f, kind, t.Table(3))
	if f.Type == nil {
		return nil, fmt.Errorf("column %q has an unknown or damaged type, of kind %d", f.Name, kind)
	}
	f.markForeign(extension, fs.asStored)
	f.inMicros = fs.inMicros
	encoding := t.Table(4)
	if !encoding.Exists() {
		return f, nil
	}
	index, width := arrow.PrimitiveTypes.Int32, 4
	if t := encoding.Table(1); t.Exists() {
		index, width = integerType(t)
	}
	id := encoding.Int(0, 8)
	if other := fs.encoded[id]; index == nil || other != nil && !arrow.TypeEqual(other.Type, f.Type) {
		return nil, errDamaged
	}
	indexes := &field{Field: f.Field, form: coded, width: width, dictionary: id, values: f}
	indexes.Type, fs.encoded[id] = &arrow.DictionaryType{IndexType: index, ValueType: f.Type}, f
	return indexes, nil
}

// The kinds of type, as Arrow's Schema.fbs numbers them.
const (
	nullKind = 1 + iota
	intKind
	floatKind
	binaryKind
	stringKind
	boolKind
	decimalKind
	dateKind
	timeKind
	timestampKind
	intervalKind
	listKind
	structKind
	unionKind
	fixedBinaryKind
	fixedListKind
	mapKind
	durationKind
	largeBinaryKind
	largeStringKind
	largeListKind
	runEndKind
	binaryViewKind
	stringViewKind
	listViewKind
	largeListViewKind
)

// setType leaves the type nil if it is not valid.
func (fs *fields) setType(f *field, kind int64, t flat.Table) {
	set := func(t arrow.DataType, form form, width int) { f.Type, f.form, f.width = t, form, width }
	if len(f.children) > 0 || kind == structKind {
		f.setNestedType(kind, t)
		return
	}
	switch kind {
	case nullKind:
		set(arrow.Null, bare, 0)
	case boolKind:
		set(arrow.FixedWidthTypes.Boolean, bits, 0)
	case stringKind:
		set(arrow.BinaryTypes.String, spans, 4)
	case binaryKind:
		set(arrow.BinaryTypes.Binary, spans, 4)
	case largeStringKind:
		set(arrow.BinaryTypes.LargeString, spans, 8)
	case largeBinaryKind:
		set(arrow.BinaryTypes.LargeBinary, spans, 8)
	case stringViewKind:
		set(arrow.BinaryTypes.String, views, viewSize)
	case binaryViewKind:
		set(arrow.BinaryTypes.Binary, views, viewSize)
	case intKind:
		f.form = fixed
		f.Type, f.width = integerType(t)
	case decimalKind:
		f.form = fixed
		f.Type, f.width = decimalType(t)
	default:
		if sized := fs.sizedType(kind, t); sized != nil {
			set(sized, fixed, sized.(arrow.FixedWidthDataType).Bytes())
		}
	}
}

func integerType(t flat.Table) (_ arrow.DataType, width int) {
	p, size := arrow.PrimitiveTypes, t.Int(0, 4)
	if t.Int(1, 1) != 0 {
		return map[int64]arrow.DataType{8: p.Int8, 16: p.Int16, 32: p.Int32, 64: p.Int64}[size], int(size / 8)
	}
	return map[int64]arrow.DataType{8: p.Uint8, 16: p.Uint16, 32: p.Uint32, 64: p.Uint64}[size], int(size / 8)
}

func decimalType(t flat.Table) (_ arrow.DataType, width int) {
	precision, scale := int32(t.Int(0, 4)), int32(t.Int(1, 4))
	switch size := t.IntOr(2, 4, 128); {
	case size != 32 && size != 64 && size != 128 && size != 256 || precision < 1:
		return nil, 0
	case precision > vector.MaxDecimal || scale < 0 || scale > precision:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}, int(size / 8)
	default:
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}, int(size / 8)
	}
}

// sizedType returns one of the other types of fixed width, or nil.
func (fs *fields) sizedType(kind int64, t flat.Table) arrow.DataType {
	w := arrow.FixedWidthTypes
	choose := func(absent int64, types ...arrow.DataType) arrow.DataType {
		if i := t.IntOr(0, 2, absent); i >= 0 && i < int64(len(types)) {
			return types[i]
		}
		return nil
	}
	switch kind {
	case floatKind:
		return choose(0, w.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64)
	case dateKind:
		return choose(1, w.Date32, w.Date64)
	case timeKind:
		return choose(1, w.Time32s, w.Time32ms, w.Time64us, w.Time64ns)
	case durationKind:
		return choose(1, w.Duration_s, w.Duration_ms, w.Duration_us, w.Duration_ns)
	case intervalKind:
		return choose(0, w.MonthInterval, w.DayTimeInterval, w.MonthDayNanoInterval)
	case timestampKind:
		if unit := t.Int(0, 2); unit >= 0 && unit <= int64(arrow.Nanosecond) {
			return &arrow.TimestampType{Unit: arrow.TimeUnit(unit), TimeZone: fs.text(t, 1)}
		}
	case fixedBinaryKind:
		if width := t.Int(0, 4); width >= 0 {
			return &arrow.FixedSizeBinaryType{ByteWidth: int(width)}
		}
	}
	return nil
}

func (f *field) setNestedType(kind int64, t flat.Table) {
	set := func(t arrow.DataType, form form, width int) { f.Type, f.form, f.width = t, form, width }
	children := make([]arrow.Field, len(f.children))
	for i, child := range f.children {
		children[i] = child.Field
	}
	switch {
	case kind == structKind:
		set(arrow.StructOf(children...), parent, 0)
	case kind == unionKind && t.Int(0, 2) == 0:
		set(arrow.SparseUnionOf(children, typeCodes(t, len(children))), sparseUnion, 0)
	case kind == unionKind:
		set(arrow.DenseUnionOf(children, typeCodes(t, len(children))), denseUnion, 4)
	case kind == runEndKind && len(children) == 2:
		set(arrow.RunEndEncodedOf(children[0].Type, children[1].Type), bare, 0)
	case len(children) != 1:
	case kind == listKind:
		set(arrow.ListOfField(children[0]), list, 4)
	case kind == largeListKind:
		set(arrow.LargeListOfField(children[0]), list, 8)
	case kind == listViewKind:
		set(arrow.ListViewOfField(children[0]), listView, 4)
	case kind == largeListViewKind:
		set(arrow.LargeListViewOfField(children[0]), listView, 8)
	case kind == fixedListKind:
		set(arrow.FixedSizeListOfField(int32(t.Int(0, 4)), children[0]), parent, 0)
	case kind == mapKind && children[0].Type.ID() == arrow.STRUCT && len(f.children[0].children) == 2:
		key, value := f.children[0].children[0], f.children[0].children[1]
		m := arrow.MapOfWithMetadata(key.Type, key.Metadata, value.Type, value.Metadata)
		f.children[0].Type = m.Elem()
		set(m, list, 4)
	}
}

func typeCodes(union flat.Table, n int) []arrow.UnionTypeCode {
	listed, _ := union.Vector(1, 4)
	codes := make([]arrow.UnionTypeCode, n)
	for i := range codes {
		codes[i] = arrow.UnionTypeCode(i)
		if len(listed) == 4*n {
			codes[i] = arrow.UnionTypeCode(listed[4*i])
		}
	}
	return codes
}
