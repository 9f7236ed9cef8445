package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/scan"
)

// findHeader decides whether the first row is names, and tells if types prove that.
func (s *sniffer) findHeader(sample *sample) (hasHeader, certain bool, err error) {
	if s.options.Header != scan.InferredHeader {
		return s.options.Header == scan.WithHeader, true, nil
	}
	c := s.cluesOf(sample)
	isDeclared := s.declared != nil && s.declared.NumFields() == len(s.columns)
	switch {
	case c.declared > 0 && (c.values == 0 || c.declared == s.declared.NumFields()), c.misfits > 0 && c.values == c.years:
		return true, true, nil
	case c.values == 0 && (isDeclared || s.declaredField(defaultName(0)) >= 0):
		return false, false, nil
	case c.values == 0 && c.gaps == 0 && !s.isRaw() && !s.top.isEmpty(sample.first):
		if name := s.recurringName(sample.first); name != nil {
			s.notify("line %d is read as the header, though %s is a value below it too; --no-header makes it data",
				s.lineOf(sample.first), quoted(name))
		}
		return true, false, nil
	case c.misfits > 0 || c.years == c.values && c.years > 1 || c.values == 0 && c.gaps > 0 &&
		!s.isRaw():
		return false, false, fmt.Errorf("line %d could be the header or data; pass --header or --no-header",
			s.lineOf(sample.first))
	}
	if !isDeclared {
		s.notify("line %d is read as data, so the columns are called column0 and so on; --columns names them, "+
			"and --header takes the line for names", s.lineOf(sample.first))
	}
	return false, true, nil
}

// recurringName returns a cell of a header that its column's first values have too, or nil.
// That proves nothing: a table that describes tables has such values.
func (s *sniffer) recurringName(header row) []byte {
	for _, r := range s.opening().rows {
		if r.first <= header.first || !s.fits(&s.top, r) {
			continue
		}
		for i := range s.columns {
			if name := s.top.raw(header.first + i); len(name) > 0 && bytes.Equal(name, s.top.raw(r.first+i)) {
				return s.headerCell(header, i)
			}
		}
	}
	return nil
}

// clues count the cells of the first row that hint at a header or at data.
type clues struct {
	declared int // names of declared columns
	misfits  int // text above numbers, dates or the like
	values   int // numbers, dates or the like
	years    int // those of the values that are years above something else
	gaps     int // nothing above numbers, dates or the like, but for the unnamed index that pandas writes
}

func (s *sniffer) cluesOf(sample *sample) (c clues) {
	for i := range s.columns {
		text, _ := s.cell(&s.top, sample.first, i)
		if text = bytes.TrimSpace(text); s.declaredField(string(text)) >= 0 {
			c.declared++
		}
		switch e := &sample.evidence[i]; {
		case isValue(text):
			if c.values++; isYear(text) && e.example != nil && !isYear(e.example) {
				c.years++
			}
		case len(text) > 0 && e.rejects(text):
			c.misfits++
		case len(text) == 0 && i > 0 && e.count > 0 && e.stray == nil:
			c.gaps++
		}
	}
	return c
}

func isYear(text []byte) bool {
	year, err := strconv.Atoi(string(text))
	return err == nil && year >= 1900 && year <= 2100
}

func defaultName(index int) string { return "column" + strconv.Itoa(index) }

// nameColumns makes the names differ, and matches the declared ones.
func (s *sniffer) nameColumns(sample *sample, hasHeader bool) error {
	taken, repeats := map[string]bool{}, map[string]int{}
	for i := range s.columns {
		name := ""
		if hasHeader {
			name = strings.TrimSpace(string(s.headerCell(sample.first, i)))
		}
		if name == "" {
			name = defaultName(i)
		}
		for base := name; taken[name]; {
			repeats[base]++
			name = base + "_" + strconv.Itoa(repeats[base])
		}
		s.columns[i].name, taken[name] = name, true
	}
	if s.declared == nil {
		return nil
	}
	return s.declare()
}

// headerCell is a name, even if it is spelt like a NULL.
func (s *sniffer) headerCell(header row, index int) []byte {
	text, _ := (&layout{dialect: s.dialect}).cell(&s.top, header, index)
	return text
}

// declare gives the declared types to the columns of their names, or else by position.
func (s *sniffer) declare() error {
	places, inOrder := slices.Repeat([]int{-1}, s.declared.NumFields()), true
	for i, c := range s.columns {
		if at := s.declaredField(c.name); at >= 0 && (places[at] < 0 || s.declared.Field(at).Name == c.name) {
			places[at], inOrder = i, inOrder && at == i
		}
	}
	missing := slices.Index(places, -1)
	if missing >= 0 && (!inOrder || len(places) != len(s.columns)) {
		var names []string
		for _, c := range s.columns[:min(len(s.columns), 20)] {
			names = append(names, quoted([]byte(c.name)))
		}
		return fmt.Errorf("--columns names %q, which is not among the file's %s (%s); to rename them, list all in order",
			s.declared.Field(missing).Name, counted(len(s.columns), "column"), strings.Join(names, ", "))
	}
	for at, field := range s.declared.Fields() {
		if missing >= 0 {
			places[at], s.columns[at].name = at, field.Name
		}
		s.columns[places[at]].dataType = field.Type
	}
	return nil
}

// declaredField returns the declared column of a name, in any case, or -1.
func (s *sniffer) declaredField(name string) int {
	if s.declared == nil {
		return -1
	}
	if exact := s.declared.FieldIndices(name); len(exact) > 0 {
		return exact[0]
	}
	for i := range s.declared.NumFields() {
		if strings.EqualFold(s.declared.Field(i).Name, name) {
			return i
		}
	}
	return -1
}
