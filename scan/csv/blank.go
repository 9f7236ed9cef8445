package csv

import (
	"bytes"
	"errors"
)

var errEmptyEnd = errors.New("the last rows have nothing but delimiters, and could be a spreadsheet's blank rows " +
	"or rows of NULLs; pass --skip-empty-rows to drop them, or --no-skip-empty-rows to keep them")

// doubtsEmptyEnd reports whether rows of only delimiters may be a spreadsheet's, which end in CRLF or CR.
// Programs end lines in LF, and write NULLs so.
func (s *sniffer) doubtsEmptyEnd() bool {
	line, _ := cutLine(s.head)
	return !s.options.KeepEmptyRows && !s.options.SkipEmptyRows && !s.isRaw() && hasPrefix(s.head[len(line):], "\r")
}

// endsEmpty reports whether a row of only delimiters follows the last data. before tells that of the text above rows.
func endsEmpty(rows []byte, delimiter byte, before bool) bool {
	if data := endOfData(rows, delimiter); data > 0 {
		_, rows = cutLine(rows[data:])
		before = false
	}
	return before || bytes.IndexByte(rows, delimiter) >= 0
}

// endOfData returns the length of rows without the delimiters and line breaks that end them.
func endOfData(rows []byte, delimiter byte) int {
	end := len(rows)
	for end > 0 && (rows[end-1] == delimiter || isBreak(rows[end-1])) {
		end--
	}
	return end
}
