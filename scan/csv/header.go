package csv

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
)

const inTablesOrder = "line %d is read as data, so the columns are the table's, in its order; --header takes the line for names"

// findHeader decides whether the first row is names, and tells if more than habit says so.
func (s *sniffer) findHeader(p *sample) (hasHeader, certain bool) {
	if s.options.Header != scan.InferredHeader {
		return s.options.Header == scan.WithHeader, true
	}
	c, line := s.cluesOf(p.first, p.rows), s.lineOf(p.first)
	hasValues := c.values+c.periods > 0
	declaresAll := s.declared != nil && s.declared.NumFields() == len(s.columns)
	switch {
	case c.declared > 0 && (!hasValues || c.declared == s.declared.NumFields()), c.names > 0 && c.values == 0:
		return true, true
	case !hasValues && (declaresAll || s.declaredField(defaultName(0)) >= 0):
		return false, false
	case c.values > c.periods && s.isRowOfTable(p.first):
		s.notify(inTablesOrder, line)
	case c.names > 0 || !s.isRaw() && (c.periods > c.values || !hasValues && c.gaps > 0):
		s.doubt("line %d could be the header or data; pass --header or --no-header", line)
		return true, true
	case !hasValues && !s.isRaw() && !s.top.isEmpty(p.first):
		return true, false
	case s.isRowOfTable(p.first):
		s.notify(inTablesOrder, line)
	case !declaresAll:
		s.notify("line %d is read as data, so the columns are called column0 and so on; --columns names them, "+
			"and --header takes the line for names", line)
	}
	return false, true
}

// clues count the cells of a row that hint at a header or at data.
type clues struct {
	filled   int
	declared int // names of declared columns
	names    int // text above numbers, dates or the like
	periods  int // years and dates above something else
	values   int // other numbers, dates or the like
	gaps     int // nothing above those, but for the unnamed index that pandas writes
}

func (s *sniffer) cluesOf(r row, below []row) (c clues) {
	below = slices.DeleteFunc(slices.Clone(below[:min(len(below), 10*openingRows)]), s.repeater(r))
	for i := range s.columns {
		text := s.trimmed(r, i)
		c.filled += int(kernel.Bit(len(text) > 0))
		c.declared += int(kernel.Bit(s.declaredField(string(text)) >= 0))
		switch {
		case isYear(text) && s.share(below, i, isYear) < 0.5, isDate(text) && s.share(below, i, isDate) < 0.5:
			c.periods++
		case isValue(text):
			c.values++
		case s.standsOut(r, i, below):
			c.names++
		case len(text) == 0 && i > 0 && s.share(below, i, isValue) == 1:
			c.gaps++
		}
	}
	return c
}

func isYear(text []byte) bool {
	year, err := strconv.Atoi(string(text))
	return err == nil && year >= 1900 && year <= 2100
}

func (s *sniffer) repeater(header row) func(row) bool {
	line := s.top.line(header)
	return func(r row) bool { return repeats(s.top.line(r), line) }
}

// checkBelowHeader looks for the header again, and for a second one or a row of units.
func (s *sniffer) checkBelowHeader(p *sample, certain bool) {
	header, options := s.top.line(p.first), s.options
	// In one column of text, its name may well be a value.
	if !options.KeepRepeatedHeaders && len(header) > 0 && (len(s.columns) > 1 || options.SkipRepeatedHeaders || s.cluesOf(p.first, p.rows).names > 0) {
		s.header, s.skipsHeaders = bytes.Clone(header), options.SkipRepeatedHeaders
		n := len(p.rows)
		if p.rows = slices.DeleteFunc(p.rows, s.repeater(p.first)); len(p.rows) < n && !s.skipsHeaders {
			s.doubts = append(s.doubts, errRepeated)
		}
	}
	for i := 0; !certain && i < len(s.columns); i++ {
		if name := s.trimmed(p.first, i); s.share(p.rows, i, func(v []byte) bool { return bytes.Equal(v, name) }) > 0 {
			s.notify("line %d is read as the header, though %s is a value below it too; --no-header makes it data",
				s.lineOf(p.first), quoted(name))
			break
		}
	}
	if len(p.rows) == 0 || options.Header != scan.InferredHeader || s.declared != nil || s.hasValue(p.rows[0]) {
		return
	}
	// One odd cell among others is rather a bad value.
	if c, line := s.cluesOf(p.rows[0], p.rows[1:]), s.lineOf(p.rows[0]); c.names > 1 || c.names == 1 && c.filled == 1 && len(s.columns) > 1 {
		s.doubt("line %d has text where the lines below have numbers or dates; if it is the header, pass --skip %d; "+
			"if it holds units, --skip %d with --columns; if it is data, --header or --null", line, line-1, line)
		p.rows = p.rows[1:]
	}
}
