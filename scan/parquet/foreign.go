package parquet

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/format"

	text "github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/scan/internal/flat"
	"github.com/sluice/sluice/scan/ipc"
	"github.com/sluice/sluice/vector"
)

// These are annotations that the library has no type for.
type (
	intervalType struct{ format.BsonType }
	unknownType  struct{ format.BsonType }
)

const (
	intervalSize = 12
	unknownLabel = "unknown annotation"
)

// foreignRules find the columns whose type no vector has. Some types are recorded only in
// the Arrow schema or the description by pandas that a writer has added to the footer.
type foreignRules struct {
	declared   *arrow.Schema
	recorded   *arrow.Schema // nil unless it may have a foreign type
	timedeltas []string
	inMicros   bool // whether the user has asked to drop nanoseconds
	plainTimes bool // whether the writer marks times of day as UTC, though its own have no zone

	// Of the current top-level column:
	name     string
	asStored bool
	leaves   []arrow.DataType // of its recorded type, those that are still to come
}

func foreignRulesOf(f *footer, options scan.FileOptions) foreignRules {
	r := foreignRules{declared: options.Columns, inMicros: options.Timestamps == scan.MicrosecondTimestamps}
	encoded, byArrow := f.lookup("ARROW:schema")
	r.plainTimes = byArrow || strings.HasPrefix(f.CreatedBy, "parquet-cpp") || strings.HasPrefix(f.CreatedBy, "parquet-go version")
	if !byArrow {
		pandas, _ := f.lookup(columnar.PandasKey)
		r.timedeltas = columnar.Timedeltas(pandas)
		return r
	}
	r.recorded = foreignSchema(encoded)
	return r
}

// foreignSchema decodes a footer's Arrow schema, unless it plainly has no foreign type. The
// file can be read without it, so damage is no error.
func foreignSchema(encoded string) *arrow.Schema {
	const prefixSize, headerField, fieldsField = 8, 2, 1
	message, _ := base64.StdEncoding.DecodeString(encoded) // which is the start of a stream
	budget := len(message)
	if budget < prefixSize || !mayBeForeign(flat.Root(message[prefixSize:]).Table(headerField).Tables(fieldsField), &budget, 0) {
		return nil
	}
	stream, err := ipc.Format.OpenSequence(bytes.NewReader(message), scan.FileOptions{})
	if err != nil {
		return nil
	}
	defer stream.Close()
	return stream.Schema()
}

// mayBeForeign looks for a duration, or for metadata that could name an extension, at a
// fraction of the cost of making types. Fields may be shared, so budget bounds those that it visits.
func mayBeForeign(fields []flat.Table, budget *int, depth int) bool {
	const kindField, childrenField, metadataField, durationKind = 2, 5, 6, 18
	*budget -= len(fields)
	if *budget < 0 || depth > maxDepth {
		return false
	}
	return slices.ContainsFunc(fields, func(f flat.Table) bool {
		metadata, _ := f.Vector(metadataField, 1)
		return f.Int(kindField, 1) == durationKind || len(metadata) > 0 || mayBeForeign(f.Tables(childrenField), budget, depth+1)
	})
}

// enter starts a top-level column.
func (r *foreignRules) enter(name string) {
	r.name, r.asStored, r.leaves = name, columnar.AsStored(r.declared, name), nil
	if r.recorded == nil {
		return
	}
	if at := r.recorded.FieldIndices(name); len(at) > 0 {
		r.leaves = appendLeaves(nil, r.recorded.Field(at[0]).Type, nil)
	}
}

// appendLeaves appends for each leaf of t its type, or the foreign one that it is part of.
func appendLeaves(leaves []arrow.DataType, t, within arrow.DataType) []arrow.DataType {
	switch t := t.(type) {
	case *text.ForeignType:
		return appendLeaves(leaves, t.Stored, t)
	case arrow.NestedType:
		for _, field := range t.Fields() {
			leaves = appendLeaves(leaves, field.Type, within)
		}
		return leaves
	default:
		return append(leaves, cmp.Or(within, t))
	}
}

// ofLeaf returns the foreign type of the next leaf, or nil. One that holds durations gives intervals from then on.
func (r *foreignRules) ofLeaf(l *leaf, annotation format.LogicalTypeValue) *text.ForeignType {
	var recorded arrow.DataType
	if len(r.leaves) > 0 {
		recorded, r.leaves = r.leaves[0], r.leaves[1:]
	}
	foreign, _ := recorded.(*text.ForeignType)
	duration, _ := recorded.(*arrow.DurationType)
	_, isInterval := annotation.(*intervalType)
	_, isDecimal := annotation.(*format.DecimalType)
	clock, _ := annotation.(*format.TimeType)
	if t, ok := l.logical.(*arrow.Decimal256Type); ok {
		return columnar.LongDecimal(t.Precision, t.Scale, false)
	}
	switch {
	case r.asStored:
	case foreign != nil && !foreign.HasText:
		return foreign
	case duration != nil && l.logical.ID() == arrow.INT64:
		l.makeInterval(durations(duration.Unit, r.inMicros))
	case l.logical.ID() == arrow.TIME64 && slices.Contains(r.timedeltas, r.name): // as fastparquet stores those
		l.makeInterval(durations(l.logical.(*arrow.Time64Type).Unit, r.inMicros))
	case isInterval && l.width == intervalSize:
		l.makeInterval(intervals)
	case l.unordered && isDecimal:
		return text.Foreign("invalid decimal", l.logical, nil)
	case l.unordered && vector.KindOf(l.logical) != vector.Bytes: // bytes pretend to be nothing else
		return text.Foreign(unknownLabel, l.logical, nil)
	case clock != nil && clock.IsAdjustedToUTC && !r.plainTimes && l.physical != format.Int96 && !l.unordered:
		return zonedTime(l.logical)
	}
	return nil
}

// ofGroup returns the foreign type of a group, or nil.
func (r *foreignRules) ofGroup(stored arrow.DataType, annotation format.LogicalTypeValue) *text.ForeignType {
	if r.asStored {
		return nil
	}
	switch annotation.(type) {
	case *format.VariantType:
		return text.Foreign("variant", stored, nil)
	case *unknownType:
		return text.Foreign(unknownLabel, stored, nil)
	default:
		return nil
	}
}

func (l *leaf) makeInterval(convert converter) {
	l.logical, l.convert, l.unordered = interval.Type, convert, true
}

func zonedTime(t arrow.DataType) *text.ForeignType {
	return text.Foreign("timetz", t, func(dst, stored []byte) []byte {
		var ticks [8]byte
		copy(ticks[:], stored)
		return append(text.Time(dst, int64(binary.LittleEndian.Uint64(ticks[:])), t.(arrow.TemporalWithUnit).TimeUnit()), "+00"...)
	})
}

// makeForeign has the leaf give its values as text.
func (l *leaf) makeForeign(t *text.ForeignType) {
	l.logical, l.unordered = arrow.BinaryTypes.String, true
	l.convert = func(dst, src *vector.Vector) error {
		stored := src.Bytes
		if width := src.Kind.Width(); width > 0 {
			stored = func(row int) []byte { return src.Data[row*width:][:width] }
		}
		texts, offsets, err := columnar.Spell(t, src.Len, stored)
		if err == nil {
			dst.Data, dst.Starts, dst.Ends = texts, offsets[:src.Len], offsets[1:]
		}
		return err
	}
}
