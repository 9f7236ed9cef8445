package voldemort

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// A writer serializes the values of one type, for one goroutine.
type writer struct {
	append appender // nil if the type can never be converted
	null   string   // "" if there is none
}

// An appender appends a row of a flat vector, never a NULL. Its error is the cause
// for a [bridge.RowError].
type appender = func(dst []byte, v *vector.Vector, row int) ([]byte, error)

// nulls has what each json type writes for NULL. A number is as long as its NULL.
var nulls = map[string]string{
	"boolean": "\xff", "object": "\xff", "string": "\xff\xff", "bytes": "\xff\xff", "list": "\xff\xff",
	"int8": "\x80", "int16": "\x80\x00", "int32": "\x80\x00\x00\x00", "int64": "\x80\x00\x00\x00\x00\x00\x00\x00",
	"float32": "\x00\x00\x00\x01", "float64": "\x00\x00\x00\x00\x00\x00\x00\x01", "date": "\x80\x00\x00\x00\x00\x00\x00\x00",
}

const (
	objectMark  = "\x01"
	shortLength = math.MaxInt16 - 1
	maxLength   = 1<<30 - 1
)

var (
	errNoNull   = errors.New("cannot be written by the store's serializer")
	errNullMark = errors.New("would be read back as NULL, which Voldemort writes with the same bytes")
	errTooLong  = errors.New("is longer than Voldemort's limit of 2³⁰ - 1")
	errNotDate  = errors.New("does not fit date, which counts milliseconds")
)

// write appends any row of a vector in any form.
func (w *writer) write(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	switch isNull := v.IsNull(row); {
	case isNull && w.null == "":
		return dst, errNoNull
	case isNull:
		return append(dst, w.null...), nil
	case v.Dict != nil:
		return w.write(dst, &v.Dict.Values, int(v.Codes[row]))
	default:
		return w.append(dst, v, row)
	}
}

func (s serializer) writer(from arrow.DataType) writer {
	switch s.kind {
	case "identity":
		return writer{append: bytesAppender(from)}
	case "string":
		return writer{append: inCharset(textAppender(from), s.charset)}
	default:
		return s.schema.writer(from)
	}
}

func (t jsonType) writer(from arrow.DataType) writer {
	w := writer{null: nulls[t.name]}
	if from.ID() == arrow.NULL { // which has no value to write
		w.append = func(dst []byte, _ *vector.Vector, _ int) ([]byte, error) { return append(dst, w.null...), nil }
		return w
	}
	switch t.name {
	case "boolean":
		if from.ID() == arrow.BOOL {
			w.append = appendBool
		}
	case "int8", "int16", "int32", "int64":
		if value.IsNumeric(from) {
			w.append = integerAppender(len(w.null), errors.New("does not fit "+t.name))
		}
	case "float32", "float64":
		if value.IsNumeric(from) {
			w.append = floatAppender(len(w.null), errors.New("does not fit "+t.name))
		}
	case "date":
		w.append = dateAppender(from)
	case "string":
		w.append = withLength(textAppender(from))
	case "bytes":
		w.append = withLength(bytesAppender(from))
	case "list":
		w.append = listAppender(from, t.inner[0])
	case "object":
		w.append = objectAppender(from, t)
	}
	return w
}

func appendBool(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	if v.Bits().Get(row) {
		return append(dst, 1), nil
	}
	return append(dst, 0), nil
}

// appendHigh appends the size highest bytes of a word.
func appendHigh(dst []byte, word uint64, size int) []byte {
	return binary.BigEndian.AppendUint64(dst, word)[:len(dst)+size]
}

func integerAppender(size int, misfit error) appender {
	spare := uint(64-8*size) % 64
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		switch i, ok := value.Integer(v, row); {
		case !ok || i<<spare>>spare != i:
			return dst, misfit
		case i<<spare == math.MinInt64:
			return dst, errNullMark
		default:
			return appendHigh(dst, uint64(i<<spare), size), nil
		}
	}
}

func floatAppender(size int, misfit error) appender {
	const javaNaN = 0x7ff8 << 48 // which stays Java's when narrowed
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		f, ok := value.Float(v, row, 8*size)
		if f != f {
			f = math.Float64frombits(javaNaN)
		}
		bits := math.Float64bits(f)
		if size == 4 {
			bits = uint64(math.Float32bits(float32(f)))
		}
		switch {
		case !ok:
			return dst, misfit
		case bits == 1:
			return dst, errNullMark
		default:
			return appendHigh(dst, bits<<(64-8*size), size), nil
		}
	}
}

// dateAppender takes what has no zone as UTC.
func dateAppender(from arrow.DataType) appender {
	convert := value.DateMillis
	if t, ok := from.(*arrow.TimestampType); ok {
		convert = func(ticks int64) (int64, bool) { return value.Millis(ticks, t.Unit) }
	} else if from.ID() != arrow.DATE32 {
		return nil
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		switch millis, ok := convert(value.Stored(v, row)); {
		case !ok:
			return dst, errNotDate
		case millis == math.MinInt64:
			return dst, errNullMark
		default:
			return appendHigh(dst, uint64(millis), 8), nil
		}
	}
}

func bytesAppender(from arrow.DataType) appender {
	if vector.KindOf(from) != vector.Bytes {
		return nil
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) { return append(dst, v.Bytes(row)...), nil }
}

// textAppender takes anything but binary.
func textAppender(from arrow.DataType) appender {
	if from.ID() == arrow.STRING {
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			return append(dst, v.Bytes(row)...), checkText(v.Bytes(row))
		}
	} else if vector.KindOf(from) == vector.Bytes && !format.IsUUID(from) {
		return nil
	}
	write := format.For(from)
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		longer := write(dst, v, row)
		return longer, checkText(longer[len(dst):])
	}
}

func checkText(text []byte) error {
	if !utf8.Valid(text) {
		return value.ErrNotText
	}
	return nil
}

func inCharset(text appender, name string) appender {
	if text == nil || name == "" {
		return text
	}
	charset, _ := ianaindex.MIME.Encoding(name) // which parseCharset has found
	encoder, misfit := charset.NewEncoder(), errors.New("has a character that "+name+" lacks")
	var scratch []byte
	return func(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
		// Java gives an empty string no byte order mark.
		if scratch, err = text(scratch[:0], v, row); err != nil || len(scratch) == 0 {
			return dst, err
		}
		if dst, _, err = transform.Append(encoder, dst, scratch); err != nil {
			return dst, misfit
		}
		return dst, nil
	}
}

func appendLength(dst []byte, n int) ([]byte, error) {
	switch {
	case n <= shortLength:
		return binary.BigEndian.AppendUint16(dst, uint16(n)), nil
	case n <= maxLength:
		return binary.BigEndian.AppendUint32(dst, uint32(n)|3<<30), nil
	default:
		return dst, errTooLong
	}
}

func withLength(content appender) appender {
	if content == nil {
		return nil
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		start := len(dst) + 2
		dst, err := content(append(dst, 0, 0), v, row)
		if err != nil {
			return dst, err
		}
		n := len(dst) - start
		if n > shortLength {
			dst = slices.Insert(dst, start, 0, 0)
		}
		_, err = appendLength(dst[:start-2], n)
		return dst, err
	}
}

func listAppender(from arrow.DataType, items jsonType) appender {
	list, ok := from.(arrow.ListLikeType)
	if !ok {
		return nil
	}
	w := items.writer(format.TypeOf(list.ElemField()))
	if w.append == nil {
		return nil
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		dst, err := appendLength(dst, int(v.Ends[row]-v.Starts[row]))
		for item := v.Starts[row]; item < v.Ends[row] && err == nil; item++ {
			if dst, err = w.write(dst, v.Children[0], int(item)); err != nil {
				err = fmt.Errorf("has an item that %w", err)
			}
		}
		return dst, err
	}
}

func objectAppender(from arrow.DataType, to jsonType) appender {
	object, ok := from.(*arrow.StructType)
	if !ok || len(object.Fields()) != len(to.fields) {
		return nil
	}
	fields := object.Fields()
	children, err := matchFields(to.fields, fields)
	if err != nil {
		return nil
	}
	writers := make([]writer, len(children))
	for i, child := range children {
		writers[i] = to.inner[i].writer(format.TypeOf(fields[child]))
		if writers[i].append == nil {
			return nil
		}
	}
	return func(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
		dst = append(dst, objectMark...)
		for i, child := range children {
			if dst, err = writers[i].write(dst, v.Children[child], row); err != nil {
				return dst, fmt.Errorf("has a field %q that %w", to.fields[i], err)
			}
		}
		return dst, nil
	}
}
