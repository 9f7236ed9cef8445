package bridge

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// CSV is the [Format] of comma-separated values under a header. NULL is an empty
// field, and the empty string is "". If the last two rows are only NULLs, no line
// break follows, by which the reader tells them from a spreadsheet's blank rows.
func CSV(w io.Writer, schema *arrow.Schema) (Output, error) {
	output := &csvOutput{textOutput: textOutput{w: w}, tail: []byte("\n")}
	output.nullRows = []byte("\n" + strings.Repeat(strings.Repeat(",", max(schema.NumFields()-1, 0))+"\n", 2))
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

type csvOutput struct {
	textOutput
	nullRows []byte // two, with the line break before them
	tail     []byte // as many of the last bytes
	owed     []byte // a line break, if more rows follow
}

func (o *csvOutput) Write(p *Packet) error {
	data, size := p.Data, len(o.nullRows)
	if len(data) == 0 {
		return nil
	}
	if len(o.owed) > 0 {
		if _, err := o.w.Write(o.owed); err != nil {
			return err
		}
	}
	o.tail = append(o.tail, data[max(len(data)-size, 0):]...)
	o.tail, o.owed = slices.Delete(o.tail, 0, max(len(o.tail)-size, 0)), nil
	if len(o.Cells) > 1 && bytes.Equal(o.tail, o.nullRows) {
		data, o.owed = data[:len(data)-1], o.nullRows[:1]
	}
	_, err := o.w.Write(data)
	return err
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
		if line = append(line, c); c == '"' {
			line = append(line, c)
		}
	}
	return append(append(line[:start], line[end:]...), '"')
}
