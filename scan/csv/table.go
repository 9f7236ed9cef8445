package csv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/scan"
)

// findColumns finds where the table starts, and the names and types of its columns.
func (s *sniffer) findColumns() error {
	if s.isHiveTable() {
		s.dialect.Quote, s.dialect.Escape = 0, 0
		s.top.split(s.text, s.start, s.dialect)
	}
	o := s.opening()
	if len(o.rows) == 0 {
		return s.withoutRows()
	}
	title, rows := s.cutTitle(o)
	first := rows[0]
	if first.width > maxColumns {
		return fmt.Errorf("line %d: %d columns are more than the limit of %d", s.lineOf(first), first.width, maxColumns)
	}
	s.findWidth(rows)
	if err := s.checkWidth(rows, o); err != nil {
		return err
	}
	s.padded = !s.dialect.isDump && s.isPadded(rows)
	sample, err := s.takeSample(first)
	if err != nil {
		return err
	}
	hasHeader, certain, err := s.findHeader(sample)
	if err == nil && len(title) > 0 {
		err = s.skipTitle(title, first, hasHeader, certain)
	}
	if err != nil {
		return err
	}
	if hasHeader {
		s.start = s.top.start(first.first + first.width)
	} else if len(title) > 0 {
		s.start = s.top.start(first.first)
	}
	if err := s.nameColumns(sample, hasHeader); err != nil {
		return err
	}
	return s.typeColumns(sample, hasHeader)
}

// isHiveTable reports whether the file has Hive's delimiter and no sign of a header.
// Hive knows no quotes.
func (s *sniffer) isHiveTable() bool {
	if s.dialect.Delimiter != hiveDelimiter || s.options.Quote != 0 || s.options.Header == scan.WithHeader {
		return false
	}
	line, _ := cutLine(s.text[s.start:])
	return s.options.Header == scan.WithoutHeader || slices.ContainsFunc(strings.Split(string(line), "\x01"),
		func(field string) bool { return field == hiveNull || isValue([]byte(field)) })
}

// withoutRows leaves a file of blank lines the declared columns, if any.
func (s *sniffer) withoutRows() error {
	if !s.whole || s.top.start(s.top.remainder().first) < len(s.text) {
		if s.top.breaks > 0 && !s.top.malformed && !s.whole {
			return fmt.Errorf("the first %s are blank", counted(s.top.breaks, "line"))
		}
		return s.firstRowFault()
	}
	if s.options.Skip > 0 {
		return fmt.Errorf("nothing is left after skipping %s", counted(s.options.Skip, "line"))
	}
	s.start = len(s.head)
	s.notify("the file has no header and no rows")
	if s.declared != nil {
		for _, field := range s.declared.Fields() {
			s.columns = append(s.columns, column{name: field.Name, dataType: field.Type})
		}
	}
	return nil
}

// cutTitle splits off the leading rows that have one cell, or none. Spreadsheets pad
// them with empty ones.
func (s *sniffer) cutTitle(o opening) (title, rows []row) {
	if o.width == 1 || s.dialect.isDump || o.agreeing*2 < len(o.rows) && !s.isTitled(o) {
		return nil, o.rows
	}
	n := 0
	for n < len(o.rows) && s.top.isEmpty(row{o.rows[n].first + 1, o.rows[n].width - 1}) {
		n++
	}
	if n == len(o.rows) || n > maxTitleLines || s.options.Header == scan.WithoutHeader {
		return nil, o.rows
	}
	if n > 0 && o.rows[0].width > 1 && !s.isAllNames(o.rows[n]) { // it may be a header or data
		return nil, o.rows
	}
	return o.rows[:n], o.rows[n:]
}

func (s *sniffer) isAllNames(r row) bool {
	for i := range r.width {
		if text, _ := s.cell(&s.top, r, i); isValue(text) || len(text) == 0 && (i < r.width-1 || i < 2) {
			return false
		}
	}
	return true
}

func (s *sniffer) skipTitle(title []row, header row, hasHeader, certain bool) error {
	last, line := title[len(title)-1], s.lineOf(header)
	isSetApart := last.first+last.width < header.first || s.top.isEmpty(last)
	// Text in one column may hold any delimiter but a comma, unquoted.
	isUsual := last.width == 1 && (s.dialect.Delimiter == ',' && !s.padded || s.options.Delimiter != 0)
	if !hasHeader || !certain && !isSetApart && !isUsual {
		return fmt.Errorf("line %d has one cell but line %d has %d; if the table starts there, pass --skip %d, "+
			"and if %q is not its delimiter, --delimiter", s.lineOf(title[0]), line, header.width, line-1,
			s.dialect.Delimiter)
	}
	text, _ := s.cell(&s.top, title[0], 0)
	s.notify("skipped a title above the header on line %d: %s", line, quoted(text))
	return nil
}

// findWidth takes the first row's, without an empty last field that all rows share.
func (s *sniffer) findWidth(rows []row) {
	endsEmpty := func(r row) bool { return r.width > 1 && s.top.isEmpty(row{r.first + r.width - 1, 1}) }
	first := rows[0]
	width := first.width
	if !s.dialect.isDump && endsEmpty(first) && (s.declared == nil || s.declared.NumFields() != width) &&
		(s.dialect.Delimiter == '|' || s.declared != nil && s.declared.NumFields() == width-1 ||
			s.options.Header != scan.WithoutHeader && !s.hasValue(first)) {
		width--
	}
	s.trailing = width < first.width || len(rows) > 1 && rows[1].width == width+1
	for _, r := range rows[1:] {
		// A header without the delimiter at its end needs every row to have it.
		if r.width == width+1 && !endsEmpty(r) || width == first.width && r.width == width {
			s.trailing, width = false, first.width
			break
		}
	}
	s.columns = make([]column, width)
}

func (s *sniffer) hasValue(r row) bool {
	for i := range r.width {
		if text, _ := s.cell(&s.top, r, i); isValue(text) {
			return true
		}
	}
	return false
}

// checkWidth refuses a first row that is unlike most. Other ragged rows are met later.
func (s *sniffer) checkWidth(rows []row, o opening) error {
	usual := slices.IndexFunc(rows, func(r row) bool { return r.width == o.width })
	if usual <= 0 || o.agreeing < 2 || o.agreeing*2 < len(rows) && rows[0].width == 1 || s.fits(&s.top, rows[usual]) {
		return nil
	}
	line := s.lineOf(rows[usual])
	return fmt.Errorf("line %d has %d fields but line %d has %d; if the table starts on line %d, pass --skip %d",
		line, o.width, s.lineOf(rows[0]), rows[0].width, line, line-1)
}

func (s *sniffer) isPadded(rows []row) bool {
	for _, r := range rows {
		for field := r.first + 1; field < r.first+r.width; field++ {
			if raw := s.top.raw(field); len(raw) > 0 && raw[0] != ' ' && (raw[0] != s.dialect.Quote || r == rows[0]) {
				return false
			}
		}
	}
	return rows[0].width > 1 && len(s.top.raw(rows[0].first+1)) > 0
}
