package csv

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
)

const mostTotals = 12 // rows at either end

// totalWords are what spreadsheets and people call a row of sums.
var totalWords = []string{
	"total", "totals", "sum", "summe", "gesamt", "gesamtergebnis", "totale", "totaal", "итого", "合计", "总计", "合計",
}

// A label is the first text of a row, if it is short.
type label string

// hasWord is true of "Total sales", and of "Sum 41".
func (l label) hasWord() bool {
	for word := range strings.FieldsSeq(string(l)) {
		if slices.ContainsFunc(totalWords, func(w string) bool { return strings.EqualFold(word, w) }) {
			return true
		}
	}
	return false
}

// isBare is true of "Total", "Grand total", "Subtotal" and "Total: Account".
func (l label) isBare() bool {
	word := strings.ToLower(string(l[:strings.IndexAny(string(l)+":", ":(")]))
	return slices.Contains(totalWords, strings.Trim(strings.TrimPrefix(strings.TrimPrefix(word, "grand"), "sub"), " -"))
}

func labelOf(d *dialect, line []byte) label {
	const longest = 60
	text, _, _ := bytes.Cut(bytes.TrimLeft(line, d.delimiter()), []byte(d.delimiter()))
	before, _, hasQuote := bytes.Cut(line, []byte{d.Quote})
	before = bytes.TrimRight(before, " ")
	opensField := len(before) == 0 || bytes.HasSuffix(before, []byte(d.delimiter()))
	// Its quotes may show that the line is only a part of a row.
	if len(text) > longest || d.isComment(line) || d.Quote != 0 && hasQuote && (!opensField || bytes.Count(line, []byte{d.Quote})%2 == 1) {
		return ""
	}
	return label(bytes.Trim(text, ` "':`))
}

// A footing judges the rows at the top and at the end of a file that call themselves totals.
type footing struct {
	*layout
	skips  bool
	sample []byte
	whole  bool  // whether that is all rows
	top    int64 // where the rows below any dropped totals start
}

// findTotals judges the first rows, and takes the totals at both ends out of the sample.
func (s *sniffer) findTotals(p *sample) {
	if s.options.KeepTotals || s.isRaw() && !s.options.SkipTotals {
		return
	}
	f := &footing{layout: s.layout, skips: s.options.SkipTotals, sample: s.text[min(s.start, len(s.text)):], whole: s.whole}
	if most := 2 * usualSizes.sample; !f.whole && len(f.sample) > most { // as only very long rows make it, and it is kept
		f.sample = bytes.Clone(f.sample[:most])
	}
	s.footing = f
	for n, from := 0, s.start; n < mostTotals && len(p.rows) > 0; n++ {
		r := p.rows[0]
		if endOfData(s.text[from:s.top.start(r.first)], s.dialect.Delimiter) > 0 || !f.isTotals(s.top.line(r)) {
			break
		} else if n == 0 && !f.skips {
			s.doubts = append(s.doubts, f.refusal("first", s.top.line(r)))
		}
		from = s.top.start(r.first + r.width)
		f.top, p.rows = int64(from), p.rows[1:]
	}
	end, _ := f.cut(s.text, true, func(string) {})
	for len(p.rows) > 0 && s.top.start(p.rows[len(p.rows)-1].first) >= end {
		p.rows = p.rows[:len(p.rows)-1]
	}
	if f.skips && slices.ContainsFunc(p.rows, func(r row) bool { return labelOf(&f.dialect, s.top.line(r)).isBare() }) {
		s.notify("--skip-totals leaves the totals between rows of data; filter those out with WHERE")
	}
}

func (f *footing) refusal(which string, line []byte) error {
	return fmt.Errorf("the %s row, %q, could be the totals of the others or data; "+
		"pass --skip-totals to drop such rows, or --no-skip-totals to keep them", which, labelOf(&f.dialect, line))
}

// lastLine finds the last row that is not empty.
func (f *footing) lastLine(rows []byte) (start int, line []byte) {
	end := endOfData(rows, f.dialect.Delimiter)
	start = bytes.LastIndexAny(rows[:end], "\r\n") + 1
	line, _ = cutLine(rows[start:])
	return start, line
}

// cut takes the next whole rows, and returns how many bytes of them are data. The
// rest is to come again with the next rows, if there are any.
func (f *footing) cut(rows []byte, isLast bool, notify func(string)) (end int, err error) {
	start, line := f.lastLine(rows)
	name := labelOf(&f.dialect, line)
	end = len(rows)
	for n, at, next := 0, start, line; (isLast || f.skips) && n < mostTotals && f.isTotals(next); n++ {
		end = at
		at, next = f.lastLine(rows[:at])
	}
	switch {
	case !isLast && name.hasWord(): // stored positions rest on this cut
		return min(start, end), nil
	case isLast && end < len(rows) && !f.skips:
		return end, f.refusal("last", line)
	case isLast && end == len(rows) && f.signs(line) > 0:
		notify(fmt.Sprintf("the last row, %q, is read as data; --skip-totals drops it", name))
	}
	return end, nil
}

func (f *footing) isTotals(line []byte) bool {
	return f.skips && labelOf(&f.dialect, line).isBare() || f.signs(line) >= 2-int(kernel.Bit(f.skips))
}

// signs counts what marks a labelled row as totals: a bare label, a label that does not
// suit its column or its row, and each column that adds up to the row's number.
func (f *footing) signs(line []byte) int {
	name := labelOf(&f.dialect, line)
	if !name.hasWord() && !name.isBare() {
		return 0
	}
	s, signs := sniffer{layout: f.layout}, int(kernel.Bit(name.isBare()))
	s.top.split(slices.Concat(line, []byte{'\n'}, f.sample), 0, f.dialect)
	rows := slices.Collect(s.top.rows())
	if len(rows) == 0 || !f.fits(&s.top, rows[0]) {
		return signs + 1
	}
	hasName := func(r row) bool {
		return labelOf(&f.dialect, s.top.line(r)) == name && !bytes.Equal(s.top.line(r), line)
	}
	if !f.whole && slices.ContainsFunc(rows[:len(rows)/2], hasName) { // it is one of the categories
		return signs
	}
	own, others := rows[0], slices.DeleteFunc(rows[1:], func(r row) bool {
		other := labelOf(&f.dialect, s.top.line(r))
		return !f.fits(&s.top, r) || other.isBare() || other.hasWord() && !name.isBare()
	})
	for i := range f.columns {
		isOdd := bytes.Contains(s.trimmed(own, i), []byte(name)) && s.standsOut(own, i, others)
		signs += int(kernel.Bit(isOdd || f.addsUp(&s, own, others, i, '.') || f.addsUp(&s, own, others, i, ',')))
	}
	return signs
}

// addsUp reports whether a number is the sum of two or more in its column. If the sample is
// only a part of the file, the number has to exceed that.
func (f *footing) addsUp(s *sniffer, own row, others []row, index int, mark byte) bool {
	const rounding = 0.002 // the share by which the sum of rounded cells may be off
	var scratch []byte
	number := func(r row) float64 {
		plain, seen := plainNumber(&scratch, s.trimmed(r, index), mark)
		if value, ok := parse.Float64(plain); ok && !seen.has(other) {
			return value
		}
		return 0
	}
	total, sum, size, terms := number(own), 0.0, 0.0, 0
	for _, r := range others {
		if value := number(r); value != 0 {
			sum, size, terms = sum+value, size+math.Abs(value), terms+1
		}
	}
	return terms > 1 && (f.whole && math.Abs(total-sum) < rounding*math.Abs(total) || !f.whole && math.Abs(total) > size)
}
