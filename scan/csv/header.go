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
	var declared, names, periods, values, gaps int
	below := slices.DeleteFunc(slices.Clone(s.rows), s.repeatsFirst)
	for i := range s.columns {
		text := s.trimmed(s.first, i)
		declared += int(kernel.Bit(s.declaredField(string(text)) >= 0))
		switch {
		case isYear(text) && s.share(below, i, isYear) < 0.5, isDate(text) && s.share(below, i, isDate) < 0.5:
			periods++
		case isValue(text):
			values++
		case s.standsOut(text, i, below):
			names++
		case len(text) == 0 && i > 0 && s.share(below, i, isValue) == 1: // pandas leaves the first unnamed
			gaps++
		}
	}
	isText, declaresAll := values+periods == 0, len(s.declared) == len(s.columns)
	switch {
	case declared > 0 && (isText || declared == len(s.declared)), names > 0 && values == 0:
		return true, true
	case isText && declaresAll && s.keepsNames && !s.isRaw():
		s.doubt("line %d could be the header, or data for the names of --columns; "+
			"read the file with read_csv, and say header = true or false", s.lineOf(s.first))
		return true, true
	case isText && (declaresAll || s.declaredField(defaultName(0)) >= 0):
		return false, false
	case values > periods && s.isRowOfTable(s.first):
	case names > 0 || !s.isRaw() && (periods > values || isText && gaps > 0):
		s.doubt("line %d could be the header or data; pass --header or --no-header", s.lineOf(s.first))
		return true, true
	case isText && !s.isRaw() && !s.top.isEmpty(s.first):
		return true, false
	}
	if !declaresAll {
		s.notify("line %d is read as data, so the columns are those of a table that is loaded, or else column0 and so on; "+
			"--columns names them, and --header takes the line for names", s.lineOf(s.first))
	}
	return false, true
}

// takeHeader moves past the header, and looks for it again, and for a second one or a row of units.
func (s *sniffer) takeHeader(certain bool) {
	s.start, s.skipsHeaders = s.top.start(s.first.first+s.first.width), s.options.SkipRepeatedHeaders
	// In one column of text, its name may well be a value.
	if !s.options.KeepRepeatedHeaders && !s.top.isBlank(s.first) && (len(s.columns) > 1 || s.skipsHeaders || certain) {
		if !s.skipsHeaders && slices.ContainsFunc(s.rows, s.repeatsFirst) {
			s.doubt("%w", errRepeated)
		}
		s.header, s.rows = bytes.Clone(s.top.line(s.first)), slices.DeleteFunc(s.rows, s.repeatsFirst)
	}
	for i := 0; i < len(s.columns) && len(s.rows) > 0 && s.options.Header == scan.InferredHeader; i++ {
		name, text := s.trimmed(s.first, i), s.trimmed(s.rows[0], i)
		if !certain && s.occurs(name, i, s.rows) {
			s.notify("line %d is read as the header, though %s is a value below it too; --no-header makes it data", s.lineOf(s.first), textfile.Quoted(name))
			certain = true
		}
		if s.standsOut(text, i, s.rows[1:]) && !s.hasValues(s.rows[0]) && len(s.columns) > 1 && s.declared == nil &&
			(!isMissing(text) || isMissing(s.trimmed(s.rows[0], 0))) && !s.occurs(text, i, s.rows[1:]) {
			line := s.lineOf(s.rows[0])
			s.doubt("line %d has text where the lines below have numbers or dates; if it is the header, pass --skip %d; "+
				"if it holds units, --skip %d with --columns; if it is data, --header or --null", line, line-1, line)
			s.rows = s.rows[1:]
			return
		}
	}
}

func (s *sniffer) repeatsFirst(r row) bool { return repeats(s.top.line(r), s.top.line(s.first)) }

func (s *sniffer) occurs(text []byte, index int, rows []row) bool {
	return s.share(rows, index, func(other []byte) bool { return bytes.Equal(other, text) }) > 0
}

func isDate(text []byte) bool { return isOf(date, text) }

func isYear(text []byte) bool {
	year, err := strconv.Atoi(string(text))
	return err == nil && year >= 1900 && year <= 2100
}

// isMissing knows the usual words for no value.
func isMissing(text []byte) bool {
	return slices.Contains([]string{"", "-", "?", "na", "n/a", "#n/a", "null", "none"}, strings.ToLower(string(text)))
}
