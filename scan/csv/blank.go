package csv

import (
	"bytes"
	"errors"
	"slices"
)

const nullsNotice = "rows with nothing in any field are read as NULLs; --skip-empty-rows drops them"

var errEmptyEnd = errors.New("the last rows have nothing but delimiters, and could be a spreadsheet's blank rows " +
	"or rows of NULLs; pass --skip-empty-rows to drop them, or --no-skip-empty-rows to keep them")

// An ending judges the rows of only delimiters that end a file. Spreadsheets leave
// them below their data, and programs write NULLs so. It is shown all the text, so
// that the outcome depends on no sample.
type ending struct {
	delimiter byte
	hasLF     bool // whether lines end as programs end them, rather than in CRLF or CR
	empty     int  // rows since the last data, counted up to two
}

// ending returns nil where empty rows need no judgement: an option has settled them,
// or a database, which leaves no blank rows, wrote the file.
func (s *sniffer) ending() *ending {
	if s.options.KeepEmptyRows || s.options.SkipEmptyRows || s.isRaw() {
		return nil
	}
	line, _ := cutLine(s.head)
	return &ending{delimiter: s.dialect.Delimiter, hasLF: hasPrefix(s.head[len(line):], "\n")}
}

// add takes the next whole rows.
func (e *ending) add(rows []byte) {
	if data := endOfData(rows, e.delimiter); data > 0 {
		_, rows = cutLine(rows[data:])
		e.empty = 0
	}
	for ; e.empty < 2; e.empty++ {
		at := bytes.IndexByte(rows, e.delimiter)
		if at < 0 {
			return
		}
		_, rows = cutLine(rows[at:])
	}
}

// judge follows the last rows. A single one among LFs is a program's NULL group.
func (e *ending) judge(notify func(string)) error {
	if e.empty > 1 || e.empty == 1 && !e.hasLF {
		return errEmptyEnd
	} else if e.empty > 0 {
		notify(nullsNotice)
	}
	return nil
}

// noteEmptyRows tells of those that are above data, which the ending leaves alone.
func (s *sniffer) noteEmptyRows(rows []row) {
	isEmpty := func(r row) bool { return len(s.top.raw(r.first)) == 0 && s.top.isEmpty(r) }
	if at := slices.IndexFunc(rows, isEmpty); at >= 0 && !s.options.KeepEmptyRows && !s.dialect.isDump &&
		(len(s.columns) == 1 || slices.ContainsFunc(rows[at:], func(r row) bool { return !isEmpty(r) })) {
		s.notify(nullsNotice)
	}
}

// endOfData returns the length of rows without the delimiters and line breaks that end them.
func endOfData(rows []byte, delimiter byte) int {
	end := len(rows)
	for end > 0 && (rows[end-1] == delimiter || isBreak(rows[end-1])) {
		end--
	}
	return end
}
