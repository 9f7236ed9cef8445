package csv

import (
	"bytes"
	"errors"

	"github.com/sluice/sluice/scan"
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
	notify    func(notice string)
	empty     int // rows since the last data, counted up to two
}

// ending returns nil where empty rows need no judgement: an option has settled them,
// or Hive, which leaves no blank rows, wrote the file.
func (s *sniffer) ending(notify func(string)) *ending {
	if s.options.KeepEmptyRows || s.options.SkipEmptyRows || s.dialect.Delimiter == hiveDelimiter {
		return nil
	}
	e := &ending{delimiter: s.dialect.Delimiter, notify: notify}
	for first := range s.top.rows() {
		e.hasLF = s.top.text[s.top.ends[first.width]] == '\n'
		break
	}
	return e
}

// add takes the next whole rows.
func (e *ending) add(rows []byte) {
	data := len(rows)
	for data > 0 && (rows[data-1] == e.delimiter || isBreak(rows[data-1])) {
		data--
	}
	if data > 0 {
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

// isAmbiguous takes the file's last byte. A single row is a program's NULL group,
// and sluice marks several by leaving out the last line break.
func (e *ending) isAmbiguous(last byte) bool {
	return e.empty > 0 && (!e.hasLF || e.empty > 1 && last != ',')
}

// finish takes the file's last byte, after all its rows.
func (e *ending) finish(last byte) error {
	if e.isAmbiguous(last) {
		return errEmptyEnd
	}
	if e.empty > 0 {
		e.notify(nullsNotice)
	}
	return nil
}

// foresee refuses a file before its rows are read, if its last bytes are enough to tell.
func (e ending) foresee(file scan.Seekable, size int) error {
	text := make([]byte, min(int64(size), file.Size()))
	if err := scan.ReadAt(file, text, file.Size()-int64(len(text))); err != nil {
		return err
	}
	if _, rows := cutLine(text); len(rows) > 0 {
		if e.add(rows); e.isAmbiguous(rows[len(rows)-1]) {
			return errEmptyEnd
		}
	}
	return nil
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }
