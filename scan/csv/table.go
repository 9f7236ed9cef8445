package csv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/textfile"
)

const maxTitleLines = 5

// An opening is the first rows that are not blank, as one dialect divides them.
type opening struct {
	rows     []row
	width    int // the commonest above 1, or else 1
	agreeing int // rows of that width
	narrow   int // leading rows of one field
}

func (s *sniffer) opening() (o opening) {
	counts := map[int]int{}
	for r := range s.top.rows() {
		if s.top.isBlank(r) && !s.top.isDump || s.top.isRemark(r) {
			continue
		}
		if r.width == 1 && o.narrow == len(o.rows) {
			o.narrow++
		}
		counts[r.width]++
		o.rows = append(o.rows, r)
		if len(o.rows) == openingRows {
			break
		}
	}
	o.width = 1
	for _, r := range o.rows {
		if r.width > 1 && counts[r.width] > o.agreeing {
			o.width, o.agreeing = r.width, counts[r.width]
		}
	}
	return o
}

// isEven reports whether all rows below any title have one width, of several fields.
func (o opening) isEven() bool {
	return o.narrow+o.agreeing == len(o.rows) && o.narrow <= maxTitleLines && o.agreeing > min(o.narrow, 1)
}

// isTable also takes rows of which only most agree.
func (o opening) isTable() bool { return o.isEven() || o.width > 1 && 2*o.agreeing >= len(o.rows) }

// findColumns finds where the table starts, and the names and types of its columns.
func (s *sniffer) findColumns() error {
	o := s.opening()
	if len(o.rows) == 0 {
		return s.withoutRows()
	}
	title, rows := s.cutTitle(o)
	if rows[0].width > maxColumns {
		return fmt.Errorf("line %d: %d columns are more than the limit of %d", s.lineOf(rows[0]), rows[0].width, maxColumns)
	}
	s.findWidth(rows)
	// A first row that is unlike most is refused here. Other ragged rows are met later.
	if at := slices.IndexFunc(rows, func(r row) bool { return r.width == o.width }); at > 0 && o.agreeing > 1 &&
		(o.isTable() || rows[0].width > 1) && !s.fits(&s.top, rows[at]) {
		s.doubtStart(rows[0], rows[at])
		title, rows = nil, rows[at:]
		s.findWidth(rows)
	}
	s.first, s.padded = rows[0], !s.dialect.isDump && s.isPadded(rows)
	if err := s.takeSample(); err != nil {
		return err
	}
	hasHeader, certain := s.findHeader()
	if len(title) > 0 {
		s.skipTitle(title, hasHeader, certain)
	}
	if hasHeader {
		s.start = s.top.start(s.first.first + s.first.width)
		s.checkBelowHeader(certain)
	} else {
		s.rows = slices.Insert(s.rows, 0, s.first)
	}
	s.nameColumns(s.first, hasHeader)
	s.findTotals()
	return cmp.Or(s.findTwins(), s.typeColumns())
}

func (s *sniffer) doubtStart(above, first row) {
	s.doubt("line %d has more or fewer cells than line %d; if the table starts on the latter, pass --skip %d, and if %q is "+
		"not its delimiter, --delimiter", s.lineOf(above), s.lineOf(first), s.lineOf(first)-1, s.dialect.delimiter())
}

// withoutRows leaves a file of blank lines the declared columns, if any.
func (s *sniffer) withoutRows() error {
	switch at := s.top.start(s.top.fields()); {
	case s.top.malformed || s.Whole && s.top.start(s.top.remainder().first) < len(s.text):
		return s.faultAt(at, s.top.quoteError())
	case !s.Whole && s.top.breaks == 0 && s.start < len(s.text):
		return s.faultAt(at, errLongRow)
	case !s.Whole || s.options.Skip > 0:
		return fmt.Errorf("nothing is left of the first %d bytes without the lines that are blank or skipped", len(s.Head))
	}
	s.start = len(s.Head)
	s.notify("the file has no header and no rows")
	for i := 0; s.declared != nil && i < s.declared.NumFields(); i++ {
		s.columns = append(s.columns, column{name: s.declared.Field(i).Name, dataType: s.declared.Field(i).Type})
	}
	return nil
}

// cutTitle splits off the leading rows that have one cell, or none. Spreadsheets pad
// them with empty ones, and then a row of nothing but names has to follow.
func (s *sniffer) cutTitle(o opening) (title, rows []row) {
	n := slices.IndexFunc(o.rows, func(r row) bool { return !s.top.isEmpty(row{r.first + 1, r.width - 1}) })
	if n <= 0 || n > maxTitleLines || !o.isTable() || s.dialect.isDump || s.options.Header == scan.WithoutHeader {
		return nil, o.rows
	}
	for i := 0; o.rows[0].width > 1 && i < o.rows[n].width; i++ {
		if text := s.trimmed(o.rows[n], i); isValue(text) || len(text) == 0 && i < max(o.rows[n].width-1, 2) {
			return nil, o.rows
		}
	}
	return o.rows[:n], o.rows[n:]
}

func (s *sniffer) skipTitle(title []row, hasHeader, certain bool) {
	last := title[len(title)-1]
	isSetApart := last.first+last.width < s.first.first || s.top.isEmpty(last)
	// Text in one column may hold any delimiter but a comma, unquoted.
	isUsual := last.width == 1 && (s.dialect.Delimiter == ',' && !s.padded || s.options.Delimiter != 0 || s.dialect.tail != "")
	if !hasHeader || !certain && !isSetApart && !isUsual {
		s.doubtStart(title[0], s.first)
	}
	s.notify("skipped a title above the header on line %d: %s", s.lineOf(s.first), textfile.Quoted(s.trimmed(title[0], 0)))
}

// findWidth takes the first row's, without an empty last field that all rows share.
func (s *sniffer) findWidth(rows []row) {
	endsEmpty := func(r row) bool {
		return !s.dialect.isDump && r.width > 1 && s.top.isEmpty(row{r.first + r.width - 1, 1})
	}
	declares := func(n int) bool { return s.declared != nil && s.declared.NumFields() == n }
	first := rows[0]
	width := first.width
	if endsEmpty(first) && !declares(width) &&
		(s.dialect.Delimiter == '|' || declares(width-1) || s.options.Header != scan.WithoutHeader && s.countValues(first) == 0) {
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
