package csv

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/textfile"
)

// findHeader decides whether the first row is names, and tells if more than habit says so.
func (s *sniffer) findHeader() (hasHeader, certain bool) {
	if s.options.Header != scan.InferredHeader {
		return s.options.Header == scan.WithHeader, true
	}
	c, line := s.clues(), s.lineOf(s.first)
	hasValues := c.values+c.periods > 0
	declaresAll := s.declared != nil && s.declared.NumFields() == len(s.columns)
	switch {
	case c.declared > 0 && (!hasValues || c.declared == s.declared.NumFields()), c.names > 0 && c.values == 0:
		return true, true
	case !hasValues && (declaresAll || s.declaredField(defaultName(0)) >= 0):
		return false, false
	case c.values > c.periods && s.isRowOfTable(s.first):
	case c.names > 0 || !s.isRaw() && (c.periods > c.values || !hasValues && c.gaps > 0):
		s.doubt("line %d could be the header or data; pass --header or --no-header", line)
		return true, true
	case !hasValues && !s.isRaw() && !s.top.isEmpty(s.first):
		return true, false
	}
	if !declaresAll {
		s.notify("line %d is read as data, so the columns are those of a table that is loaded, or else column0 and so on; "+
			"--columns names them, and --header takes the line for names", line)
	}
	return false, true
}

// clues count the cells of the first row that hint at a header or at data.
type clues struct {
	declared int // names of declared columns
	names    int // text above numbers, dates or the like
	periods  int // years and dates above something else
	values   int // other numbers, dates or the like
	gaps     int // nothing above those, but for the unnamed index that pandas writes
}

func (s *sniffer) clues() (c clues) {
	below := slices.Clone(s.rows[:min(len(s.rows), 10*openingRows)])
	below = slices.DeleteFunc(below, func(r row) bool { return repeats(s.top.line(r), s.top.line(s.first)) })
	for i := range s.columns {
		text := s.trimmed(s.first, i)
		c.declared += int(kernel.Bit(s.declaredField(string(text)) >= 0))
		switch {
		case isYear(text) && s.share(below, i, isYear) < 0.5, isDate(text) && s.share(below, i, isDate) < 0.5:
			c.periods++
		case isValue(text):
			c.values++
		case s.standsOut(text, i, below):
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

// isMissing knows the usual words for no value.
func isMissing(text []byte) bool {
	return slices.Contains([]string{"", "-", "?", "na", "n/a", "#n/a", "null", "none"}, strings.ToLower(string(text)))
}

// checkBelowHeader looks for the header again, and for a second one or a row of units.
func (s *sniffer) checkBelowHeader(certain bool) {
	header, options := s.top.line(s.first), s.options
	// In one column of text, its name may well be a value.
	if !options.KeepRepeatedHeaders && len(header) > 0 && (len(s.columns) > 1 || options.SkipRepeatedHeaders || s.clues().names > 0) {
		s.header, s.skipsHeaders = bytes.Clone(header), options.SkipRepeatedHeaders
		n := len(s.rows)
		s.rows = slices.DeleteFunc(s.rows, func(r row) bool { return repeats(s.top.line(r), header) })
		if len(s.rows) < n && !s.skipsHeaders {
			s.doubts = append(s.doubts, errRepeated)
		}
	}
	for i := 0; i < len(s.columns) && len(s.rows) > 0 && options.Header == scan.InferredHeader; i++ {
		name, text := s.trimmed(s.first, i), s.trimmed(s.rows[0], i)
		if !certain && s.occurs(name, i, s.rows) {
			s.notify("line %d is read as the header, though %s is a value below it too; --no-header makes it data", s.lineOf(s.first), textfile.Quoted(name))
			certain = true
		}
		if s.standsOut(text, i, s.rows[1:]) && s.countValues(s.rows[0]) == 0 && len(s.columns) > 1 && s.declared == nil &&
			(!isMissing(text) || isMissing(s.trimmed(s.rows[0], 0))) && !s.occurs(text, i, s.rows[1:]) {
			line := s.lineOf(s.rows[0])
			s.doubt("line %d has text where the lines below have numbers or dates; if it is the header, pass --skip %d; "+
				"if it holds units, --skip %d with --columns; if it is data, --header or --null", line, line-1, line)
			s.rows = s.rows[1:]
			return
		}
	}
}

func (s *sniffer) occurs(text []byte, index int, rows []row) bool {
	return len(text) > 0 && slices.ContainsFunc(rows[:min(len(rows), openingRows)], func(r row) bool { return bytes.Equal(s.trimmed(r, index), text) })
}
