package bridge

import (
	"io"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// CSV is the [Format] of comma-separated values under a header. NULL is an empty
// field, and the empty string is "".
func CSV(w io.Writer, schema *arrow.Schema) (Output, error) {
	output := &textOutput{w: w}
	var header []byte
	for i, field := range schema.Fields() {
		cell := Cell{Column: field.Name, Suffix: ",", Append: csvValue(format.TypeOf(field))}
		if i == schema.NumFields()-1 {
			cell.Suffix = "\n"
		}
		output.Cells = append(output.Cells, cell)
		header = append(quoteCSV(append(header, field.Name...), len(header)), cell.Suffix...)
	}
	_, err := w.Write(header)
	return output, err
}

func csvValue(t arrow.DataType) func([]byte, *vector.Vector, int) ([]byte, error) {
	text := format.For(t)
	if kind := vector.KindOf(t); kind == vector.Bytes || kind.Nested() {
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			return quoteCSV(text(dst, v, row), len(dst)), nil
		}
	}
	return infallible(text)
}

func infallible(text format.Func) func([]byte, *vector.Vector, int) ([]byte, error) {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) { return text(dst, v, row), nil }
}

// csvSpecial marks what needs quotes. Some readers take # for a comment.
var csvSpecial = [256]uint8{',': 1, '"': 1, '\n': 1, '\r': 1, '#': 1}

// quoteCSV quotes the field line[start:] in place, if it needs that.
func quoteCSV(line []byte, start int) []byte {
	var special uint8
	for _, c := range line[start:] {
		special |= csvSpecial[c]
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
