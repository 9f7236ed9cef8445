package csv

import (
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/wording"
)

var errEmptyEnd = wording.New("the last rows have nothing but delimiters, and could be a spreadsheet's blank rows " +
	"or rows of NULLs; pass --skip-empty-rows to drop them, or --no-skip-empty-rows to keep them")

// An ending judges the rows of only delimiters that end a file. Spreadsheets leave them
// below their data. It is shown all the text, so that the outcome depends on no sample.
type ending struct {
	*layout
	allowed int // those of one row among LFs, which is a program's NULL group
	count   int // of the delimiters below the last data
}

// ending returns nil if an option has settled such rows, or a database, which leaves none, wrote the file.
func (s *sniffer) ending() *ending {
	if s.options.KeepEmptyRows || s.options.SkipEmptyRows || s.isRaw() {
		return nil
	} else if slices.ContainsFunc(s.rows, func(r row) bool { return len(s.top.raw(r.first)) == 0 && s.top.isEmpty(r) }) {
		s.notify("rows with nothing in any field are read as NULLs; --skip-empty-rows drops them")
	}
	e := &ending{layout: s.layout}
	if line, _ := cutLine(s.Head); hasPrefix(s.Head[len(line):], "\n") {
		e.allowed = len(s.columns) - int(kernel.Bit(!s.trailing))
	}
	return e
}

// add takes the next rows, which are those of g before a byte, and reports whether the file
// would be in doubt if they were its last.
func (e *ending) add(g *grid, end int) (isInDoubt bool) {
	found := 0
rows:
	for r := range g.backward() {
		switch {
		case g.start(r.first) >= end:
		case e.hasData(g, r):
			e.count = 0
			break rows
		case g.hasOnlyDelimiters(r):
			found += r.width - 1
		}
	}
	e.count += found
	return e.count > max(e.allowed, 0)
}

// endOfData returns the length of rows without the delimiters and line breaks that end them.
func endOfData(rows []byte, delimiter byte) int {
	end := len(rows)
	for end > 0 && (rows[end-1] == delimiter || isBreak(rows[end-1])) {
		end--
	}
	return end
}
