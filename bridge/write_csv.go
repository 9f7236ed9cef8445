package bridge

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// CSV is the [Format] of comma-separated values under a header. NULL is an empty
// field, and the empty string is "".
func CSV(w io.Writer, schema *arrow.Schema) (Output, error) { return CSVWith(CSVOptions{})(w, schema) }

// CSVOptions change the form of [CSV].
type CSVOptions struct {
	Delimiter string // a comma by default
	NoHeader  bool
}

// CSVWith returns a [CSV] of another form.
func CSVWith(options CSVOptions) Format {
	delimiter := cmp.Or(options.Delimiter, ",")
	special := &csvSpecial{'"': 1, '\n': 1, '\r': 1, '#': 1} // some readers take # for a comment
	for _, c := range []byte(delimiter) {
		special[c] = 1
	}
	return func(w io.Writer, schema *arrow.Schema) (Output, error) {
		if strings.ContainsAny(delimiter, "\"\r\n") || !utf8.ValidString(delimiter) {
			return nil, fmt.Errorf("the delimiter %q must be UTF-8, with no quote or line break", delimiter)
		}
		output := &textOutput{w: w}
		var header []byte
		for i, field := range schema.Fields() {
			cell := Cell{Column: field.Name, Suffix: delimiter, Append: special.value(format.TypeOf(field), delimiter)}
			if i == schema.NumFields()-1 {
				cell.Suffix = "\n"
			}
			output.Cells = append(output.Cells, cell)
			header = append(special.quote(append(header, field.Name...), len(header)), cell.Suffix...)
		}
		if !options.NoHeader {
			output.pending = header
		}
		return output, nil
	}
}

// csvSpecial marks the bytes that need quotes.
type csvSpecial [256]uint8

func (s *csvSpecial) value(t arrow.DataType, delimiter string) func([]byte, *vector.Vector, int) ([]byte, error) {
	const inNoNumber = ",;|\t"
	text := format.For(t)
	if kind := vector.KindOf(t); kind == vector.Bytes || kind.Nested() || strings.Trim(delimiter, inNoNumber) != "" {
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			return s.quote(text(dst, v, row), len(dst)), nil
		}
	}
	return infallible(text)
}

func infallible(text format.Func) func([]byte, *vector.Vector, int) ([]byte, error) {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) { return text(dst, v, row), nil }
}

// quote quotes the field line[start:] in place, if it needs that.
func (s *csvSpecial) quote(line []byte, start int) []byte {
	var special uint8
	for _, c := range line[start:] {
		special |= s[c]
	}
	end := len(line)
	if special == 0 && end > start {
		return line
	}
	line = append(line, '"')
	for _, c := range line[start:end] {
		line = append(line, c)
		if c == '"' {
			line = append(line, c)
		}
	}
	return append(append(line[:start], line[end:]...), '"')
}
