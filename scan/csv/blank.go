package csv

import (
	"bytes"
	"errors"
)

var errEmptyEnd = errors.New("the last rows have nothing but delimiters, and could be a spreadsheet's blank rows " +
	"or rows of NULLs; pass --skip-empty-rows to drop them, or --no-skip-empty-rows to keep them")

// An ending judges the rows of only delimiters that end a file. Spreadsheets leave them
// below their data. It is shown all the text, so that the outcome depends on no sample.
type ending struct {
	delimiter byte
	allowed   int // a single one among LFs is a program's NULL group
	empty     int // rows since the last data, counted up to two
}

// ending returns nil if an option has settled such rows, or a database, which leaves none, wrote the file.
func (s *sniffer) ending() *ending {
	if s.options.KeepEmptyRows || s.options.SkipEmptyRows || s.isRaw() {
		return nil
	}
	e := &ending{delimiter: s.dialect.Delimiter}
	if line, _ := cutLine(s.Head); hasPrefix(s.Head[len(line):], "\n") {
		e.allowed = 1
	}
	return e
}

// add takes the next whole rows, and reports whether the file would be in doubt if they were its last.
func (e *ending) add(rows []byte) (isInDoubt bool) {
	if data := endOfData(rows, e.delimiter); data > 0 {
		_, rows = cutLine(rows[data:])
		e.empty = 0
	}
	for ; e.empty < 2; e.empty++ {
		at := bytes.IndexByte(rows, e.delimiter)
		if at < 0 {
			break
		}
		_, rows = cutLine(rows[at:])
	}
	return e.empty > e.allowed
}

// endOfData returns the length of rows without the delimiters and line breaks that end them.
func endOfData(rows []byte, delimiter byte) int {
	end := len(rows)
	for end > 0 && (rows[end-1] == delimiter || isBreak(rows[end-1])) {
		end--
	}
	return end
}
