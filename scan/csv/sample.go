package csv

import (
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan"
)

const probes = 32

// takeSample takes the rows below the table's first in the head, and some from further on in a longer file.
func (s *sniffer) takeSample() (err error) {
	if !s.Whole && s.File != nil {
		err = s.probe()
	}
	s.rows = s.dataRows(&s.top, s.first.first+1)
	return err
}

// dataRows returns the rows that fit, from a field on.
func (l *layout) dataRows(g *grid, from int) []row {
	return slices.DeleteFunc(slices.Collect(g.rows()), func(r row) bool { return r.first < from || l.ignores(g, r) || !l.fits(g, r) })
}

// probe adds rows to the text, evenly up to the file's end. A probe may start inside
// quotes, so it counts only if all its rows fit.
func (s *sniffer) probe() error {
	from := int64(len(s.Head))
	size := min(int64(s.sizes.probe), s.File.Size()-from)
	text := slices.Grow(slices.Clip(s.text[:s.top.start(s.top.remainder().first)]), probes*int(size))
	buffer := make([]byte, size)
	var g grid
	for i := int64(1); i <= probes; i++ {
		if err := scan.ReadAt(s.File, buffer, from+(s.File.Size()-from-size)*i/probes); err != nil {
			return err
		}
		_, rows := cutLine(buffer)
		if i == probes {
			rows = endLine(rows, rows)
		}
		g.split(rows, 0, s.dialect)
		isTable := !g.malformed
		for r := range g.rows() {
			isTable = isTable && (s.ignores(&g, r) || s.fits(&g, r))
		}
		if isTable {
			text = append(text, rows[:g.start(g.remainder().first)]...)
		}
	}
	s.text = text
	s.top.split(text, s.start, s.dialect)
	return nil
}

// trimmed returns a value of the sample without spaces around it.
func (s *sniffer) trimmed(r row, index int) []byte {
	text, _ := s.cell(&s.top, r, index)
	return parse.Trim(text)
}

func (s *sniffer) countValues(r row) (n int) {
	for i := range r.width {
		n += int(kernel.Bit(isValue(s.trimmed(r, i))))
	}
	return n
}

// share returns how many of a column's first values pass a test, from 0 to 1, or NaN if it has none.
func (s *sniffer) share(rows []row, index int, test func([]byte) bool) float64 {
	var all, passed float64
	for i := 0; i < len(rows) && all < 2*fewestRows; i++ {
		if text := s.trimmed(rows[i], index); len(text) > 0 {
			all++
			if test(text) {
				passed++
			}
		}
	}
	return passed / all
}

// standsOut reports whether a cell is text in a column of numbers, dates or the like.
func (s *sniffer) standsOut(text []byte, index int, rows []row) bool {
	_, isNumber := parse.Float64(text) // as nan is
	return len(text) > 0 && !isNumber && !isValue(text) && s.share(rows, index, isValue) >= 0.9
}
