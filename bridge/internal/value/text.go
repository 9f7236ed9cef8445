// Package value holds the checks and exact conversions that the bridge's outputs
// and targets share.
package value

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// ErrNotText is the cause to give for a row that a TextChecker finds.
var ErrNotText = errors.New("is not valid UTF-8")

// ErrNullKey is the cause to give for a NULL in a key.
var ErrNullKey = errors.New("cannot be a key")

// Describe returns a row of v for a message: short, and safe on a terminal.
func Describe(v *vector.Vector, row int) string {
	const longest = 60
	switch {
	case v.IsNull(row):
		return "NULL"
	case v.Dict != nil:
		return Describe(&v.Dict.Values, int(v.Codes[row]))
	case v.Kind.Nested():
		text := format.For(v.Type)(nil, v, row)
		if len(text) > longest {
			text = append(text[:longest], "…"...)
		}
		return format.Printable(string(text))
	case v.Kind != vector.Bytes:
		return string(format.For(v.Type)(nil, v, row))
	case len(v.Bytes(row)) > longest:
		return strconv.Quote(string(v.Bytes(row)[:longest])) + "…"
	default:
		return strconv.Quote(string(v.Bytes(row)))
	}
}

// WorthEntries reports whether v has a dictionary on whose entries work is
// cheaper than on the rows that refer to them.
func WorthEntries(v *vector.Vector) bool {
	return v.Dict != nil && v.Dict.Values.Len <= max(v.Dict.Rows/2, v.Len)
}

// TextChecker finds invalid UTF-8 in the successive vectors of one column.
type TextChecker struct {
	dictionary uint64 // the ID of the last one checked
	clean      bool
	flattened  vector.Buffer
	packed     vector.Buffer
	children   []TextChecker
}

// FirstInvalid returns the first row of v that is or holds a string that is not
// valid UTF-8, or -1.
func (c *TextChecker) FirstInvalid(v *vector.Vector) int {
	if v.Kind.Nested() {
		return c.firstInvalidInside(c.flattened.Flatten(v))
	}
	if v.Type.ID() != arrow.STRING || v.Len == 0 {
		return -1
	}
	if WorthEntries(v) {
		if c.dictionary != v.Dict.ID {
			c.dictionary, c.clean = v.Dict.ID, firstInvalid(&v.Dict.Values) < 0
		}
		if c.clean {
			return -1
		}
	}
	return firstInvalid(c.flattened.Flatten(v))
}

func (c *TextChecker) firstInvalidInside(v *vector.Vector) (first int) {
	c.children = mem.ExtendTo(c.children, len(v.Children))
	if v.Kind == vector.List {
		lists, err := c.packed.Pack(v)
		if err != nil { // no output can take them either
			return -1
		}
		first = c.children[0].FirstInvalid(lists.Children[0])
		if first >= 0 {
			first, _ = slices.BinarySearch(lists.Ends, uint32(first+1))
		}
		return first
	}
	first = -1
	for i, child := range v.Children {
		if row := c.children[i].FirstInvalid(child); row >= 0 && (first < 0 || row < first) {
			first = row
		}
	}
	return first
}

func firstInvalid(v *vector.Vector) int {
	if validAsWhole(v) {
		return -1
	}
	for row := range v.Len {
		if !utf8.Valid(v.Bytes(row)) && !v.IsNull(row) {
			return row
		}
	}
	return -1
}

// validAsWhole tries to prove all strings valid from the stretch of memory that
// holds them, gaps included.
func validAsWhole(v *vector.Vector) bool {
	const callBytes = 128 // what can be scanned in the time of one call per string
	from, _ := kernel.MinMax(v.Starts)
	_, to := kernel.MinMax(v.Ends)
	if int(to-from) > callBytes*v.Len {
		return false
	}
	if isASCII(v.Data[from:to]) {
		return true
	}
	splits := func(at uint32) bool { return at < to && !utf8.RuneStart(v.Data[at]) }
	for row, start := range v.Starts {
		if splits(start) || splits(v.Ends[row]) {
			return false
		}
	}
	return utf8.Valid(v.Data[from:to])
}

func isASCII(b []byte) bool {
	var seen uint64
	blocks := mem.Cast[[8]uint64](b)
	for i := range blocks {
		w := &blocks[i]
		seen |= w[0] | w[1] | w[2] | w[3] | w[4] | w[5] | w[6] | w[7]
	}
	for _, c := range b[64*len(blocks):] {
		seen |= uint64(c)
	}
	return seen&0x8080808080808080 == 0
}

// CheckDistinct refuses a result with two columns of one name, of which an
// output that goes by names would lose one.
func CheckDistinct(schema *arrow.Schema) error {
	for _, field := range schema.Fields() {
		if len(schema.FieldIndices(field.Name)) > 1 {
			return fmt.Errorf("the result has two columns named %q; rename one with AS", field.Name)
		}
	}
	return nil
}

// InVectors returns a caller's schema with the types that its batches have, in which
// a dictionary, for one, is only a form of its values' type.
func InVectors(schema *arrow.Schema) *arrow.Schema {
	fields := slices.Clone(schema.Fields())
	for i := range fields {
		fields[i].Type = vector.ValueType(fields[i].Type)
	}
	return arrow.NewSchema(fields, nil)
}

// Inconvertible is the error for a column that no target column of a type takes.
func Inconvertible(from arrow.Field, to string) error {
	return fmt.Errorf("column %q of type %s cannot be loaded into one of type %s",
		from.Name, format.TypeName(format.TypeOf(from)), to)
}

// Weight estimates the bytes that the values of v take as Go values.
func Weight(v *vector.Vector) int { return weight(v, 0, v.Len) }

func weight(v *vector.Vector, from, to int) int {
	size := 8 * (to - from)
	switch {
	case from >= to || v.Kind < vector.Bytes:
	case v.Dict != nil && v.Kind == vector.Bytes:
		for _, code := range v.Codes[from:to] {
			size += len(v.Dict.Values.Bytes(int(code)))
		}
	case v.Dict != nil:
		for _, code := range v.Codes[from:to] {
			size += weight(&v.Dict.Values, int(code), int(code)+1)
		}
	case v.Kind == vector.Bytes:
		size += StringBytes(&vector.Vector{Starts: v.Starts[from:to], Ends: v.Ends[from:to]})
	case v.Kind == vector.List:
		for row := from; row < to; row++ {
			size += weight(v.Children[0], int(v.Starts[row]), int(v.Ends[row]))
		}
	default:
		for _, child := range v.Children {
			size += weight(child, from, to)
		}
	}
	return size
}

// StringBytes adds up the lengths of a flat vector's strings.
func StringBytes(v *vector.Vector) (size int) {
	for row, start := range v.Starts {
		size += int(v.Ends[row] - start)
	}
	return size
}

// EscapeField escapes what follows start in dst, as a field among others that tabs
// and line feeds separate. PostgreSQL's COPY and MySQL's LOAD DATA read such.
func EscapeField(dst []byte, start int) []byte {
	const special, letters = "\\\t\n\r\x00", `\tnr0`
	first := bytes.IndexAny(dst[start:], special)
	if first < 0 {
		return dst
	}
	start, end := start+first, len(dst)
	for _, c := range dst[start:end] {
		if i := strings.IndexByte(special, c); i >= 0 {
			dst = append(dst, '\\', letters[i])
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst[:start], dst[end:]...)
}
