package csv

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/wording"
)

const mostTotals = 12 // rows at either end

// totalWords are what spreadsheets and people call a row of sums. Where chunks are cut depends on them.
var totalWords = []string{"total", "totals", "sum", "summe", "gesamt", "gesamtergebnis", "totale", "totaal", "итого", "合计", "总计", "合計"}

var errSubtotals = wording.New("rows between the data could be subtotals or data; pass --no-skip-totals, and leave out any totals with WHERE")

// label returns the first text of a row, unless that is long or quotes show that the line may start inside a field.
func (d *dialect) label(line []byte) []byte {
	const longest = 60
	text, _, _ := bytes.Cut(bytes.TrimLeft(line, d.delimiter()), []byte(d.delimiter()))
	before, _, hasQuote := bytes.Cut(line, []byte{d.Quote})
	before = bytes.TrimRight(before, " ")
	opensField := len(before) == 0 || bytes.HasSuffix(before, []byte(d.delimiter()))
	isPartOfRow := d.Quote != 0 && hasQuote && (!opensField || bytes.Count(line, []byte{d.Quote})%2 == 1)
	if len(text) > longest || d.isComment(line) || isPartOfRow {
		return nil
	}
	return bytes.Trim(text, ` "':`)
}

func isTotalWord(word []byte) bool {
	return slices.ContainsFunc(totalWords, func(w string) bool { return bytes.EqualFold(word, []byte(w)) })
}

// hasWord is true of "Total sales", and of "Sum 41".
func hasWord(label []byte) bool {
	for word := range bytes.FieldsSeq(label) {
		if isTotalWord(word) {
			return true
		}
	}
	return false
}

// isBare is true of "Total", "North total" and "Subtotal: Search".
func isBare(label []byte) bool {
	if remark := bytes.IndexAny(label, ":("); remark >= 0 {
		label = bytes.TrimSpace(label[:remark])
	}
	end := label[max(len(label)-len("total"), 0):]
	return isTotalWord(label) || bytes.EqualFold(end, []byte("total")) || bytes.EqualFold(end, []byte("summe"))
}

func isLabel(text []byte) bool { return hasWord(text) || isBare(text) }

// A totalsRows judges the rows of a file that call themselves totals.
type totalsRows struct {
	*layout
	skips     bool
	sample    []byte
	whole     bool   // whether that is all rows
	start     int64  // of the rows below any totals at the top
	holdsMore bool   // whether the latest cut has held back more than a row with a word
	last      []byte // the last row of the cuts so far
}

// findTotals takes the totals at both ends out of the sample, and doubts those at the top and in between.
func (s *sniffer) findTotals() {
	if s.options.KeepTotals || s.isRaw() && !s.options.SkipTotals {
		return
	}
	from := min(s.start, len(s.text))
	f := &totalsRows{layout: s.layout, skips: s.options.SkipTotals, sample: s.text[from:], whole: s.Whole}
	if most := 2 * usualSizes.sample; !f.whole && len(f.sample) > most { // as only very long rows make it, and it is kept
		f.sample = bytes.Clone(f.sample[:most])
	}
	n := 0
	for r := range s.top.rows() {
		if s.top.start(r.first) < from || !f.isRow(&s.top, r) {
			continue
		}
		line, isInHead := s.top.line(r), bytes.HasPrefix(s.Head, s.text[:s.top.ends[r.first+r.width]])
		if n == mostTotals || !isInHead || !f.isTotals(line) {
			break
		} else if n == 0 && !f.skips {
			s.doubt("%w", f.refusal("first", line))
		}
		from, n = s.top.start(r.first+r.width), n+1
		f.start = int64(from)
	}
	end := f.endOfRows(&s.top)
	s.totalsRows, s.rows = f, slices.DeleteFunc(s.rows, func(r row) bool { return s.top.start(r.first) < from || s.top.start(r.first) >= end })
	for i := 0; i < len(s.rows)-1 && (i < 2*openingRows || f.skips); i++ {
		r := s.rows[i]
		group := totalsRows{layout: f.layout, skips: f.skips, sample: s.text[from:s.top.start(r.first)], whole: true}
		if group.isTotals(s.top.line(r)) {
			s.doubt("line %d: %w", s.lineOf(r), errSubtotals)
			return
		} else if isLabel(s.dialect.label(s.top.line(r))) {
			from = s.top.start(r.first + r.width)
		}
	}
}

func (f *totalsRows) refusal(which string, line []byte) error {
	return wording.Errorf("the %s row, %q, could be the totals of the others or data; "+
		"pass --skip-totals to drop such rows, or --no-skip-totals to keep them", which, f.dialect.label(line))
}

// isRow reports whether a row can be the table's first or last. A comment cannot, and nor can
// a bad row, such as a footer with too few fields.
func (f *totalsRows) isRow(g *grid, r row) bool {
	return f.hasData(g, r) || !f.ignores(g, r) && f.isTotals(g.line(r))
}

// endOfRows returns where the totals start that end the rows of g, or else where those end.
func (f *totalsRows) endOfRows(g *grid) int {
	end, n := g.start(g.remainder().first), 0
	for r := range g.backward() {
		if !f.isRow(g, r) {
			continue
		} else if n == mostTotals || !f.isTotals(g.line(r)) {
			break
		}
		end, n = g.start(r.first), n+1
	}
	return end
}

// lastRow returns nil if g has none.
func (f *totalsRows) lastRow(g *grid) []byte {
	for r := range g.backward() {
		if f.isRow(g, r) {
			return g.line(r)
		}
	}
	return nil
}

// doubtEnd judges the last rows of a file, whose totals start at end.
func (f *totalsRows) doubtEnd(g *grid, end int) error {
	if !f.skips && end < g.start(g.remainder().first) {
		return f.refusal("last", f.lastRow(g))
	}
	n := 0
	for r := range g.backward() { // of which some may be a footer with all its fields
		if g.start(r.first) >= end || !f.hasData(g, r) {
			continue
		} else if n++; n > mostTotals {
			break
		} else if f.isTotals(g.line(r)) {
			return fmt.Errorf("%q, near the end: %w", f.dialect.label(g.line(r)), errSubtotals)
		}
	}
	return nil
}

// cut takes the next whole rows, of which g has at least the end, and returns where their data ends.
// Unless they are the last, the rest is to come again with the next rows. Stored positions count on
// that rest being a last line with a word, and no more.
func (f *totalsRows) cut(g *grid, top int, isLast bool, notify func(string)) (end int, err error) {
	rows := g.text[:g.start(g.remainder().first)]
	end, usual := len(rows), len(rows)
	if last := f.lastRow(g); last != nil {
		f.last = append(f.last[:0], last...)
	}
	if isLast || f.skips {
		end = f.endOfRows(g)
	}
	start := top + bytes.LastIndexAny(rows[top:][:endOfData(rows[top:], f.dialect.Delimiter)], "\r\n") + 1
	if line, _ := cutLine(rows[start:]); !isLast && hasWord(f.dialect.label(line)) {
		end, usual = min(start, end), start
	}
	switch {
	case f.holdsMore && end > top:
		return end, errSubtotals
	case !isLast:
		f.holdsMore = end < usual
		return end, nil
	case !f.skips && f.isTotals(f.last):
		return end, f.refusal("last", f.last)
	case !f.skips && f.signs(f.last) > 0:
		notify(wording.Sprintf("the last row, %q, is read as data; --skip-totals drops it", f.dialect.label(f.last)))
	}
	return end, f.doubtEnd(g, end)
}

func (f *totalsRows) isTotals(line []byte) bool { return f.signs(line) >= 2-int(kernel.Bit(f.skips)) }

// signs counts what marks a labelled line as totals: a bare label,
// a label that does not suit its column or its row, and each column that adds up to its number.
func (f *totalsRows) signs(line []byte) int {
	name := f.dialect.label(line)
	if !isLabel(name) {
		return 0
	}
	s, signs := sniffer{layout: f.layout}, int(kernel.Bit(isBare(name)))
	line = slices.Concat(line, []byte{'\n'})
	if s.top.split(line, 0, f.dialect); len(f.dataRows(&s.top, 0)) == 0 {
		return signs + 1
	}
	s.top.split(append(line, f.sample...), 0, f.dialect)
	rows := f.dataRows(&s.top, 0)
	s.rows = slices.DeleteFunc(rows[1:], func(r row) bool {
		other := f.dialect.label(s.top.line(r))
		return isBare(other) || hasWord(other) && !isBare(name)
	})
	for i := range f.columns {
		cell := s.trimmed(rows[0], i)
		isOdd := bytes.Contains(cell, name) && s.standsOut(cell, i, s.rows)
		signs += int(kernel.Bit(isOdd || s.addsUp(cell, i, '.', f.whole) || s.addsUp(cell, i, ',', f.whole)))
	}
	return signs
}

// addsUp reports whether a number is the sum of two or more in a column or, if those are only some, exceeds it.
func (s *sniffer) addsUp(text []byte, index int, mark byte, areAll bool) bool {
	const rounding = 0.002 // the share by which the sum of rounded cells may be off
	c, scratch := column{mark: mark, isMarkKnown: true, isDeclared: true}, new([]byte)
	total, _ := parse.Float64(c.number(scratch, text, 0))
	sum, size, terms := 0.0, 0.0, 0
	for _, r := range s.rows {
		if value, _ := parse.Float64(c.number(scratch, s.trimmed(r, index), 0)); value != 0 {
			sum, size, terms = sum+value, size+math.Abs(value), terms+1
		}
	}
	return terms > 1 && (areAll && math.Abs(total-sum) < rounding*math.Abs(total) || !areAll && math.Abs(total) > size)
}
