package csv

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
)

// totalWords are what spreadsheets and people call a row of sums.
var totalWords = [...]string{
	"total", "totals", "sum", "summe", "gesamt", "gesamtergebnis", "totale", "totaal", "итого", "合计", "总计", "合計",
}

// lastLabelled finds the last row that is not empty, or else returns -1. It also
// returns that row's first text, if this has one of the totalWords.
func lastLabelled(d kernel.Dialect, rows []byte) (start int, label []byte) {
	end := endOfData(rows, d.Delimiter)
	if end == 0 {
		return -1, nil
	}
	for start = end; start > 0 && !isBreak(rows[start-1]); {
		start--
	}
	const longestLabel = 60
	delimiter, line := string(d.Delimiter), rows[start:end]
	label, _, _ = bytes.Cut(bytes.TrimLeft(line, delimiter), []byte(delimiter))
	if len(label) > longestLabel || endsLongerRow(d, line) {
		return start, nil
	}
	label = bytes.Trim(label, ` "':`)
	for word := range bytes.FieldsSeq(label) {
		if slices.ContainsFunc(totalWords[:], func(w string) bool { return bytes.EqualFold(word, []byte(w)) }) {
			return start, label
		}
	}
	return start, nil
}

// endsLongerRow reports whether a line's quotes show that it may start inside a field.
func endsLongerRow(d kernel.Dialect, line []byte) bool {
	before, _, hasQuote := bytes.Cut(line, []byte{d.Quote})
	before = bytes.TrimRight(before, " ")
	opensField := len(before) == 0 || before[len(before)-1] == d.Delimiter
	return d.Quote != 0 && hasQuote && (!opensField || bytes.Count(line, []byte{d.Quote})%2 == 1)
}

// withoutTotals keeps a last row that is to be dropped out of the sample.
func (s *sniffer) withoutTotals(text []byte) []byte {
	if s.options.SkipTotals {
		if start, label := lastLabelled(s.dialect.Dialect, text); label != nil && start > 0 {
			return text[:start]
		}
	}
	return text
}

// A footing judges a last row that calls itself a total. Like an ending, it is shown
// all the text.
type footing struct {
	*layout
	skips   bool
	head    []byte // the first rows of data
	whole   bool   // whether those are all
	notify  func(notice string)
	follows bool // whether the row before the latest labelled one has a label too
}

// footing returns nil where the last row is data, whatever it says.
func (s *sniffer) footing(notify func(string)) *footing {
	if s.options.KeepTotals || s.isRaw() && !s.options.SkipTotals {
		return nil
	}
	head := s.text[min(s.start, len(s.text)):]
	return &footing{layout: s.layout, skips: s.options.SkipTotals, head: head, whole: s.whole, notify: notify}
}

// cut takes the next whole rows, and returns how many bytes of them are data. The
// rest is to come again with the next rows, if there are any.
func (f *footing) cut(rows []byte, isLast bool) (int, error) {
	start, label := lastLabelled(f.dialect.Dialect, rows)
	if label == nil {
		f.follows = f.follows && start < 0
		return len(rows), nil
	}
	if at, before := lastLabelled(f.dialect.Dialect, rows[:start]); at >= 0 {
		f.follows = before != nil
	}
	switch {
	case !isLast || f.skips:
		return start, nil
	case f.isTotals(rows[start:], label):
		return start, fmt.Errorf("the last row, %s, could be the totals of those above or data; "+
			"pass --skip-totals to drop it, or --no-skip-totals to keep it", quoted(label))
	case !f.follows && !bytes.ContainsRune(bytes.TrimPrefix(bytes.ToLower(label), []byte("grand ")), ' '):
		f.notify(fmt.Sprintf("the last row, %s, is read as data; --skip-totals drops it", quoted(label)))
	}
	return len(rows), nil
}

// foresee refuses a file before its rows are read. It returns the data among the last of them.
func (f footing) foresee(rows []byte) ([]byte, error) {
	f.notify = func(string) {}
	end, err := f.cut(rows, true)
	return rows[:end], err
}

// isTotals reports whether more than its label sets the first of some rows apart: its
// numbers are sums, or the label stands below numbers or dates.
func (f *footing) isTotals(rows, label []byte) bool {
	var above, last grid
	above.split(f.head, 0, f.dialect)
	last.split(append(slices.Clip(rows), '\n'), 0, f.dialect)
	data, totals := f.rowsOf(&above), f.rowsOf(&last)
	if len(totals) == 0 || totals[0].first > 0 {
		return false
	} else if f.whole {
		data = data[:max(len(data)-1, 0)]
	}
	numbers, sums, isStray := 0, 0, false
	for i := range f.columns {
		text, _ := f.cell(&last, totals[0], i)
		cells := f.filledCells(&above, data, i)
		isLabel := func(cell []byte) bool { return bytes.Contains(cell, label) }
		switch {
		case isValue(text):
			numbers++
			sums += int(kernel.Bit(f.isSum(text, cells, '.') || f.isSum(text, cells, ',')))
		case !isLabel(text):
		case !f.whole && (f.follows || slices.ContainsFunc(cells, isLabel)): // it is one of the categories
			return false
		default:
			isStray = len(cells) > 1 && !slices.ContainsFunc(cells, func(cell []byte) bool { return !isValue(cell) })
		}
	}
	// Among so few rows, one column may add up by chance.
	return numbers > 0 && len(data) > 1 && (isStray || sums == numbers || sums > 0 && len(data) > 2)
}

func (f *footing) rowsOf(g *grid) (rows []row) {
	for r := range g.rows() {
		if f.fits(g, r) && !g.isEmpty(r) {
			rows = append(rows, r)
		}
	}
	return rows
}

func (f *footing) filledCells(g *grid, rows []row, column int) (cells [][]byte) {
	for _, r := range rows {
		if text, _ := f.cell(g, r, column); len(parse.Trim(text)) > 0 {
			cells = append(cells, text)
		}
	}
	return cells
}

// isSum reports whether a number is the sum of some cells. If those are only the first
// of their column, it has to be out of all proportion to them.
func (f *footing) isSum(text []byte, cells [][]byte, mark byte) bool {
	const rounding = 0.002 // the share by which the sum of rounded cells may be off
	var scratch []byte
	number := func(text []byte) (float64, bool) {
		plain, seen := plainNumber(&scratch, parse.Trim(text), mark)
		value, ok := parse.Float64(plain)
		return value, ok && !seen.has(other)
	}
	var sum, greatest float64
	terms := 0
	for _, cell := range cells {
		if value, ok := number(cell); ok && value != 0 {
			sum, greatest, terms = sum+value, max(greatest, math.Abs(value)), terms+1
		}
	}
	total, ok := number(text)
	switch {
	case !ok || terms < 2:
		return false
	case f.whole:
		return math.Abs(total-sum) <= rounding*math.Abs(total)
	default:
		return terms >= fewestRows && math.Abs(total) > max(math.Abs(sum), 2*greatest)
	}
}
