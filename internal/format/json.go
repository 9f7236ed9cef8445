package format

import (
	"math"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/vector"
)

// JSON returns the Func that writes values of a supported type as JSON. Integers
// and decimals are numbers with all their digits, and the floats that JSON lacks
// are strings. A map is an object, and a union is the value that it holds.
func JSON(t arrow.DataType) Func {
	switch t := t.(type) {
	case *arrow.Decimal128Type: // JSON wants a digit before the point
		return For(&arrow.Decimal128Type{Precision: t.Scale + 1, Scale: t.Scale})
	case *ForeignType:
		return jsonString(t.Storage)
	case *arrow.MapType:
		return jsonMap(t)
	case *arrow.ListType:
		return jsonList(t)
	case *arrow.StructType:
		return jsonStruct(t)
	case *arrow.SparseUnionType:
		return jsonUnion(t)
	}
	switch id := t.ID(); {
	case id == arrow.FLOAT16 || id == arrow.FLOAT32:
		return jsonFloat[float32]
	case id == arrow.FLOAT64:
		return jsonFloat[float64]
	case id == arrow.BOOL || arrow.IsInteger(id):
		return For(t)
	default:
		return jsonString(t)
	}
}

// jsonMark is the key of the metadata that marks a field of strings as JSON.
const jsonMark = "sluice.json"

// JSONField returns a field of strings that are JSON, and so need no quotes within JSON.
func JSONField(name string) arrow.Field {
	mark := arrow.NewMetadata([]string{jsonMark}, []string{"true"})
	return arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true, Metadata: mark}
}

// IsJSON reports whether a field is marked as [JSONField] marks it.
func IsJSON(field arrow.Field) bool {
	return field.Type.ID() == arrow.STRING && field.Metadata.FindKey(jsonMark) >= 0
}

// MarkedLike marks a field, or the items of its lists, as JSON or UUIDs if they are taken from a field of those.
func MarkedLike(field, source arrow.Field) arrow.Field {
	if !IsJSON(source) && !IsUUID(TypeOf(source)) {
		return field
	} else if list, ok := field.Type.(*arrow.ListType); ok {
		field.Type = arrow.ListOfField(MarkedLike(list.ElemField(), source))
	} else if arrow.TypeEqual(field.Type, source.Type) {
		field.Metadata = source.Metadata
	}
	return field
}

// JSONOf is [JSON] for the values of a field, which may be marked as JSON or as UUIDs.
func JSONOf(field arrow.Field) Func {
	write := JSON(TypeOf(field))
	if !IsJSON(field) {
		return write
	}
	return func(dst []byte, v *vector.Vector, row int) []byte {
		if text := v.Bytes(row); jsontext.Valid(text) { // a file may bear the mark wrongly
			return jsontext.AppendCompact(dst, text)
		}
		return write(dst, v, row)
	}
}

// JSONKey returns a name as it starts a member of an object.
func JSONKey(name string) string {
	return `"` + string(escapeJSON([]byte(strings.ToValidUTF8(name, "\uFFFD")), 0)) + `":`
}

// JSONString appends a text as a string of JSON.
func JSONString(dst, text []byte) []byte {
	return append(escapeJSON(append(append(dst, '"'), text...), len(dst)+1), '"')
}

func jsonString(t arrow.DataType) Func {
	text := For(t)
	if kind := vector.KindOf(t); kind == vector.Bytes || kind.Nested() {
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return append(escapeJSON(text(append(dst, '"'), v, row), len(dst)+1), '"')
		}
	}
	return func(dst []byte, v *vector.Vector, row int) []byte { return append(text(append(dst, '"'), v, row), '"') }
}

func jsonFloat[T float32 | float64](dst []byte, v *vector.Vector, row int) []byte {
	switch f := float64(vector.Values[T](v)[row]); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	default:
		return Float(dst, f, 8*v.Kind.Width())
	}
}

// child appends a row of a vector in any form, which may be NULL.
func (write Func) child(dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	if v.Dict != nil {
		v, row = &v.Dict.Values, int(v.Codes[row])
	}
	return write(dst, v, row)
}

// closed ends an array or object, each of whose n elements a comma has followed.
func closed(dst []byte, n int, bracket byte) []byte { return append(dst[:len(dst)-min(n, 1)], bracket) }

func jsonList(t *arrow.ListType) Func {
	write := JSONOf(t.ElemField())
	return func(dst []byte, v *vector.Vector, row int) []byte {
		items, from, to := v.Children[0], int(v.Starts[row]), int(v.Ends[row])
		dst = append(dst, '[')
		for i := from; i < to; i++ {
			dst = append(write.child(dst, items, i), ',')
		}
		return closed(dst, to-from, ']')
	}
}

func jsonMap(t *arrow.MapType) Func {
	key, value := jsonString(TypeOf(t.KeyField())), JSONOf(t.ItemField())
	return func(dst []byte, v *vector.Vector, row int) []byte {
		entries, from, to := v.Children[0].Children, int(v.Starts[row]), int(v.Ends[row])
		dst = append(dst, '{')
		for i := from; i < to; i++ {
			dst = append(key.child(dst, entries[0], i), ':')
			dst = append(value.child(dst, entries[1], i), ',')
		}
		return closed(dst, to-from, '}')
	}
}

func jsonFields(t arrow.NestedType) (keys []string, writers []Func) {
	for _, field := range t.Fields() {
		keys, writers = append(keys, JSONKey(field.Name)), append(writers, JSONOf(field))
	}
	return keys, writers
}

func jsonStruct(t *arrow.StructType) Func {
	keys, writers := jsonFields(t)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		dst = append(dst, '{')
		for i, write := range writers {
			dst = append(write.child(append(dst, keys[i]...), v.Children[i], row), ',')
		}
		return closed(dst, len(writers), '}')
	}
}

func jsonUnion(t *arrow.SparseUnionType) Func {
	_, writers := jsonFields(t)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		field := v.Data[row]
		return writers[field].child(dst, v.Children[field], row)
	}
}

// jsonEscapes gives the letter that follows the backslash, or 0 for no escape.
var jsonEscapes = func() (letters [256]byte) {
	copy(letters[:], "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu")
	letters['"'], letters['\\'] = '"', '\\'
	return letters
}()

// escapeJSON escapes the text line[start:] in place.
func escapeJSON(line []byte, start int) []byte {
	const hex = "0123456789abcdef"
	var special byte
	for _, c := range line[start:] {
		special |= jsonEscapes[c]
	}
	if special == 0 {
		return line
	}
	end := len(line)
	for _, c := range line[start:end] {
		switch letter := jsonEscapes[c]; letter {
		case 0:
			line = append(line, c)
		case 'u':
			line = append(line, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			line = append(line, '\\', letter)
		}
	}
	return append(line[:start], line[end:]...)
}
