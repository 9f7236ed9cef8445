package bridge

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/apache/arrow/go/v14/arrow"
	"golang.org/x/text/width"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

const (
	tableEndRows   = 20 // shown from each end of a long result
	tableCellWidth = 48 // enough for any number or time
	tableTextWidth = 20 // to which text shrinks in a table that is too wide
	tableGap       = "  "
)

// Table is the [Format] for people: aligned columns under their names and types.
// It leaves out the middle of a long result and the end of a long cell, and
// escapes control characters.
func Table(w io.Writer, schema *arrow.Schema) (Output, error) {
	return TableWithin(math.MaxInt)(w, schema)
}

// TableWithin is [Table] for a terminal of that width. If the table is wider, it
// shortens text further, and then leaves out the middle columns.
func TableWithin(width int) Format {
	return func(w io.Writer, schema *arrow.Schema) (Output, error) {
		return &tableOutput{w: w, schema: schema, width: width}, nil
	}
}

type tableOutput struct {
	w      io.Writer
	schema *arrow.Schema
	width  int
	shown  [][]string // the first rows, then the latest
	rows   int64
}

func (o *tableOutput) NewEncoder() Encoder { return NewCopier(o.schema) }

func (o *tableOutput) Write(p *Packet) error {
	batch := batchOf(p, o.schema)
	for row := 0; row < p.Rows; row++ {
		if len(o.shown) == 2*tableEndRows {
			o.shown = slices.Delete(o.shown, tableEndRows, tableEndRows+1)
			row = max(row, p.Rows-tableEndRows)
		}
		line := make([]string, len(batch.Columns))
		for i, v := range batch.Columns {
			line[i] = tableCell(format.TypeOf(o.schema.Field(i)), v, row)
		}
		o.shown = append(o.shown, line)
	}
	o.rows += int64(p.Rows)
	return nil
}

func (o *tableOutput) Finish() error {
	count := fmt.Sprintf("%d rows", o.rows)
	if o.rows == 1 {
		count = "1 row"
	} else if o.rows > int64(len(o.shown)) {
		count += fmt.Sprintf(" (%d shown)", len(o.shown))
		o.shown = slices.Insert(o.shown, tableEndRows, slices.Repeat([]string{"…"}, o.schema.NumFields()))
	}
	columns, omitted := fitColumns(o.columns(), o.width)
	if all := o.schema.NumFields(); omitted > 0 {
		count += fmt.Sprintf(", %d columns (%d shown)", all, all-omitted)
	}
	lines := make([][]string, 3+len(o.shown))
	for i, column := range columns {
		width := column.width()
		for line, cell := range slices.Insert(column.cells, 2, strings.Repeat("─", width)) {
			padding := strings.Repeat(" ", width-textWidth(cell))
			if value.IsNumeric(column.of) {
				cell = padding + cell
			} else if i < len(columns)-1 {
				cell += padding
			}
			lines[line] = append(lines[line], cell)
		}
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.Join(line, tableGap) + "\n")
	}
	_, err := io.WriteString(o.w, text.String()+count+"\n")
	return err
}

type tableColumn struct {
	of    arrow.DataType
	cells []string // the name, the type and the rows
}

func (o *tableOutput) columns() (columns []tableColumn) {
	for i, field := range o.schema.Fields() {
		kind := format.TypeName(format.TypeOf(field))
		cells := []string{displayed(field.Name, tableCellWidth), displayed(kind, tableCellWidth)}
		for _, row := range o.shown {
			cells = append(cells, row[i])
		}
		columns = append(columns, tableColumn{field.Type, cells})
	}
	return columns
}

func (c tableColumn) width() (width int) {
	for _, cell := range c.cells {
		width = max(width, textWidth(cell))
	}
	return width
}

// fitColumns keeps at least one column, and puts dots in place of those that it omits.
func fitColumns(columns []tableColumn, width int) (_ []tableColumn, omitted int) {
	used := -len(tableGap)
	for _, column := range columns {
		used += column.width() + len(tableGap)
	}
	if used <= width || len(columns) < 2 {
		return columns, 0
	}
	for _, column := range columns {
		if kind := vector.KindOf(column.of); kind == vector.Bytes || kind.Nested() {
			used -= column.width()
			for i, cell := range column.cells {
				column.cells[i] = displayed(cell, tableTextWidth)
			}
			used += column.width()
		}
	}
	if used <= width {
		return columns, 0
	}
	dots := tableColumn{arrow.Null, slices.Repeat([]string{"…"}, len(columns[0].cells))}
	for used += dots.width() + len(tableGap); used > width && len(columns) > 1; omitted++ {
		middle := len(columns) / 2
		used -= columns[middle].width() + len(tableGap)
		columns = slices.Delete(columns, middle, middle+1)
	}
	return slices.Insert(columns, (len(columns)+1)/2, dots), omitted
}

func tableCell(t arrow.DataType, v *vector.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return displayed(string(format.For(t)(nil, v, row)), tableCellWidth)
}

// displayed escapes what a terminal would act on or hide, and shortens the text.
func displayed(text string, width int) string {
	var shown []byte
	used, kept := 0, 0 // kept bytes leave room for an ellipsis
	for _, r := range text {
		piece := string(r)
		if !unicode.IsGraphic(r) {
			piece = strings.Trim(strconv.QuoteRune(r), "'")
		}
		used += textWidth(piece)
		if used > width {
			return string(shown[:kept]) + "…"
		}
		shown = append(shown, piece...)
		if used < width {
			kept = len(shown)
		}
	}
	return string(shown)
}

// textWidth counts the columns that text takes on a terminal.
func textWidth(text string) (columns int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
