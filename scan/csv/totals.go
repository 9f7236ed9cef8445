package csv

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
)

const (
	mostTotals = 12 // rows at either end
	totalWords = `(totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal|итого|合计|总计|合計)`
)

var (
	totalWord = regexp.MustCompile(`(?i)(^|\s)` + totalWords + `(\s|$)`) // as in "Total sales", and in "Sum 41"
	bareTotal = regexp.MustCompile(`(?i)^(.* total|(grand|sub|zwischen)?[ -]?` + totalWords + `) *([:(]|$)`)

	errSubtotals = errors.New("rows between the data could be subtotals or data; " +
		"pass --no-skip-totals, and leave out any totals with WHERE")
)

// label returns the first text of a row if that speaks of totals, or else nil.
func (d *dialect) label(line []byte) []byte {
	const longest = 60
	text, _, _ := bytes.Cut(bytes.TrimLeft(line, d.delimiter()), []byte(d.delimiter()))
	before, _, hasQuote := bytes.Cut(line, []byte{d.Quote})
	before = bytes.TrimRight(before, " ")
	opensField := len(before) == 0 || bytes.HasSuffix(before, []byte(d.delimiter()))
	isPartOfRow := d.Quote != 0 && hasQuote && (!opensField || bytes.Count(line, []byte{d.Quote})%2 == 1)
	name := bytes.Trim(text, ` "':`)
	if len(text) > longest || d.isComment(line) || isPartOfRow || !totalWord.Match(name) && !bareTotal.Match(name) {
		return nil
	}
	return name
}

// A totalsRows judges the rows of a file that call themselves totals.
type totalsRows struct {
	*layout
	skips     bool
	sample    []byte
	whole     bool  // whether that is all rows
	start     int64 // of the rows below any totals at the top
	holdsMore bool  // whether the latest cut has held back more than a row with a word
}

// findTotals takes the totals at both ends out of the sample, and doubts those at the top and in between.
func (s *sniffer) findTotals() {
	if s.options.KeepTotals || s.isRaw() && !s.options.SkipTotals {
		return
	}
	f := &totalsRows{layout: s.layout, skips: s.options.SkipTotals, sample: s.text[min(s.start, len(s.text)):], whole: s.Whole}
	if most := 2 * usualSizes.sample; !f.whole && len(f.sample) > most { // as only very long rows make it, and it is kept
		f.sample = bytes.Clone(f.sample[:most])
	}
	s.totalsRows = f
	for n, from := 0, s.start; n < mostTotals && len(s.rows) > 0; n++ {
		r := s.rows[0]
		if endOfData(s.text[from:s.top.start(r.first)], s.dialect.Delimiter) > 0 || !f.isTotals(s.top.line(r), f.sample, f.whole) {
			break
		} else if n == 0 && !f.skips {
			s.doubts = append(s.doubts, f.refusal("first", s.top.line(r)))
		}
		from = s.top.start(r.first + r.width)
		f.start, s.rows = int64(from), s.rows[1:]
	}
	end := f.endOfRows(s.text)
	for len(s.rows) > 0 && s.top.start(s.rows[len(s.rows)-1].first) >= end {
		s.rows = s.rows[:len(s.rows)-1]
	}
	for i, from := 0, max(s.start, int(f.start)); i < len(s.rows)-1 && (i < 2*openingRows || f.skips); i++ {
		r := s.rows[i]
		if f.isTotals(s.top.line(r), s.text[from:s.top.start(r.first)], true) {
			s.doubt("line %d: %w", s.lineOf(r), errSubtotals)
			return
		} else if s.dialect.label(s.top.line(r)) != nil {
			from = s.top.start(r.first + r.width)
		}
	}
}

func (f *totalsRows) refusal(which string, line []byte) error {
	return fmt.Errorf("the %s row, %q, could be the totals of the others or data; "+
		"pass --skip-totals to drop such rows, or --no-skip-totals to keep them", which, f.dialect.label(line))
}

// lastLine finds the last row that is not empty.
func (f *totalsRows) lastLine(rows []byte) (start int, line []byte) {
	start = bytes.LastIndexAny(rows[:endOfData(rows, f.dialect.Delimiter)], "\r\n") + 1
	line, _ = cutLine(rows[start:])
	return start, line
}

// endOfRows returns the length of rows without the totals that end them.
func (f *totalsRows) endOfRows(rows []byte) int {
	for range mostTotals {
		if start, line := f.lastLine(rows); f.isTotals(line, f.sample, f.whole) {
			rows = rows[:start]
		}
	}
	return len(rows)
}

// cut takes the next whole rows, and returns how many bytes of them are data. The rest is to come
// again with the next rows. Stored positions count on that rest being a last row with a word, and no more.
func (f *totalsRows) cut(rows []byte, isLast bool, notify func(string)) (end int, err error) {
	start, line := f.lastLine(rows)
	end, usual := len(rows), len(rows)
	if isLast || f.skips {
		end = f.endOfRows(rows)
	}
	if !isLast && totalWord.Match(f.dialect.label(line)) {
		end, usual = min(start, end), start
	}
	switch {
	case f.holdsMore && end > 0:
		return end, errSubtotals
	case !isLast:
		f.holdsMore = end < usual
	case end < len(rows) && !f.skips:
		return end, f.refusal("last", line)
	case end == len(rows) && f.signs(line, f.sample, f.whole) > 0:
		notify(fmt.Sprintf("the last row, %q, is read as data; --skip-totals drops it", f.dialect.label(line)))
	}
	return end, nil
}

func (f *totalsRows) isTotals(line, text []byte, areAll bool) bool {
	return f.signs(line, text, areAll) >= 2-int(kernel.Bit(f.skips))
}

// signs counts what marks a labelled line as the totals of the rows in a text: a bare label,
// a label that does not suit its column or its row, and each column that adds up to its number.
func (f *totalsRows) signs(line, text []byte, areAll bool) int {
	name := f.dialect.label(line)
	if name == nil {
		return 0
	}
	isBare := bareTotal.Match(name)
	signs := int(kernel.Bit(isBare))
	s := sniffer{layout: f.layout}
	s.top.split(slices.Concat(line, []byte{'\n'}, text), 0, f.dialect)
	rows := f.dataRows(&s.top, 0)
	if len(rows) == 0 || rows[0].first > 0 {
		return signs + 1
	}
	own := rows[0]
	s.rows = slices.DeleteFunc(rows[1:], func(r row) bool {
		other := f.dialect.label(s.top.line(r))
		return other != nil && (!isBare || bareTotal.Match(other))
	})
	for i := range f.columns {
		cell := s.trimmed(own, i)
		isOdd := bytes.Contains(cell, name) && s.standsOut(cell, i, s.rows)
		signs += int(kernel.Bit(isOdd || s.addsUp(cell, i, '.', areAll) || s.addsUp(cell, i, ',', areAll)))
	}
	return signs
}

// addsUp reports whether a number is the sum of two or more in a column or, if those are only some, exceeds it.
func (s *sniffer) addsUp(text []byte, index int, mark byte, areAll bool) bool {
	const rounding = 0.002 // the share by which the sum of rounded cells may be off
	var scratch []byte
	number := func(text []byte) float64 {
		plain, seen := plainNumber(&scratch, text, mark)
		if value, ok := parse.Float64(plain); ok && !seen.has(other) {
			return value
		}
		return 0
	}
	total, sum, size, terms := number(text), 0.0, 0.0, 0
	for _, r := range s.rows {
		if value := number(s.trimmed(r, index)); value != 0 {
			sum, size, terms = sum+value, size+math.Abs(value), terms+1
		}
	}
	return terms > 1 && (areAll && math.Abs(total-sum) < rounding*math.Abs(total) || !areAll && math.Abs(total) > size)
}
