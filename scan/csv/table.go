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
	title, rows []row
	usual       row // the first of the commonest width above 1
	agreeing    int // rows of that width
}

func openingOf(title, rows []row) opening {
	o, counts := opening{title: title, rows: rows}, map[int]int{}
	for _, r := range rows {
		counts[r.width]++
	}
	for _, r := range rows {
		if r.width > 1 && counts[r.width] > o.agreeing {
			o.usual, o.agreeing = r, counts[r.width]
		}
	}
	return o
}

// isTable reports whether most rows agree, which below a title of several lines takes two.
func (o opening) isTable() bool {
	return o.agreeing > 0 && 2*o.agreeing >= len(o.rows) && o.agreeing >= min(len(o.title), 2)
}

func (o opening) isEven() bool { return o.isTable() && o.agreeing == len(o.rows) }

// opening takes leading rows of one cell for a title if a table follows. Spreadsheets pad
// them with empty cells, and then that has to start with names.
func (s *sniffer) opening() opening {
	var rows []row
	for r := range s.top.rows() {
		if len(rows) == openingRows {
			break
		} else if (!s.top.isBlank(r) || s.top.isDump) && !s.top.isRemark(r) {
			rows = append(rows, r)
		}
	}
	n := slices.IndexFunc(rows, func(r row) bool { return !s.top.isEmpty(row{r.first + 1, r.width - 1}) })
	if n > 0 && n <= maxTitleLines && !s.top.isDump && s.options.Header != scan.WithoutHeader {
		hasNames := len(s.trimmed(rows[n], 0)) > 0 && !s.hasValues(rows[n])
		if o := openingOf(rows[:n], rows[n:]); o.isTable() && (rows[0].width == 1 || hasNames) {
			return o
		}
	}
	return openingOf(nil, rows)
}

// findColumns finds where the table starts, and the names and types of its columns.
func (s *sniffer) findColumns() error {
	o := s.opening()
	if len(o.rows) == 0 {
		return s.withoutRows()
	} else if first := o.rows[0]; first.width > maxColumns {
		return fmt.Errorf("line %d: %d columns are more than the limit of %d", s.lineOf(first), first.width, maxColumns)
	}
	s.startAt(o.rows)
	// A first row that is unlike most is refused here. Other ragged rows are met later.
	if o.agreeing > 1 && (o.isTable() || s.first.width > 1) && !s.fits(&s.top, o.usual) {
		s.doubtStart(s.first, o.usual)
		s.startAt(o.rows[slices.Index(o.rows, o.usual):])
		o.title = nil
	}
	if err := s.probe(); err != nil {
		return err
	}
	s.rows = s.dataRows(&s.top, s.first.first+1)
	hasHeader, certain := s.findHeader()
	if len(o.title) > 0 {
		s.skipTitle(o.title, hasHeader, certain)
	}
	if hasHeader {
		s.takeHeader(certain)
	} else {
		s.rows = slices.Insert(s.rows, 0, s.first)
	}
	s.nameColumns(hasHeader)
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
	for _, field := range s.declared {
		s.columns = append(s.columns, column{name: field.Name, dataType: field.Type})
	}
	return nil
}

func (s *sniffer) skipTitle(title []row, hasHeader, certain bool) {
	last := title[len(title)-1]
	isSetApart := last.first+last.width < s.first.first || s.top.isEmpty(last)
	// Text in one column may hold any delimiter but a comma, unquoted.
	isUsual := last.width == 1 && (s.dialect.Delimiter == ',' && !s.padded || s.isDelimiterGiven())
	if !hasHeader || !certain && !isSetApart && !isUsual {
		s.doubtStart(title[0], s.first)
	}
	s.notify("skipped a title above the header on line %d: %s", s.lineOf(s.first), textfile.Quoted(s.trimmed(title[0], 0)))
}

// startAt gives the table its first row's width, without an empty last field that all rows share.
func (s *sniffer) startAt(rows []row) {
	endsEmpty := func(r row) bool { return !s.top.isDump && r.width > 1 && s.top.isEmpty(row{r.first + r.width - 1, 1}) }
	first, width := rows[0], rows[0].width
	mayBeHeader := s.options.Header != scan.WithoutHeader && !s.hasValues(first)
	if endsEmpty(first) && len(s.declared) != width && (mayBeHeader || s.dialect.Delimiter == '|' || len(s.declared) == width-1) {
		width--
	}
	// A header without the delimiter at its end needs every row to have it.
	objects := func(r row) bool {
		return r.width == width+1 && !endsEmpty(r) || r.width == width && width == first.width
	}
	s.trailing = (width < first.width || len(rows) > 1 && rows[1].width == width+1) && !slices.ContainsFunc(rows[1:], objects)
	if !s.trailing {
		width = first.width
	}
	s.first, s.columns, s.padded = first, make([]column, width), !s.top.isDump && s.isPadded(rows)
}

// isPadded reports whether a space follows every delimiter.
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
