package csv

import (
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan"
)

const probes = 32

// dataRows returns the rows that fit, from a field on.
func (l *layout) dataRows(g *grid, from int) []row {
	return slices.DeleteFunc(slices.Collect(g.rows()), func(r row) bool { return r.first < from || l.ignores(g, r) || !l.fits(g, r) })
}

// probe adds rows to the head of a longer file, evenly up to its end. A probe may start
// inside quotes, so it counts only if all its rows fit.
func (s *sniffer) probe() error {
	if s.Whole || s.File == nil {
		return nil
	}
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
		isRagged := func(r row) bool { return !s.ignores(&g, r) && !s.fits(&g, r) }
		if !g.malformed && !slices.ContainsFunc(slices.Collect(g.rows()), isRagged) {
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

func (s *sniffer) hasValues(r row) bool {
	for i := range r.width {
		if isValue(s.trimmed(r, i)) {
			return true
		}
	}
	return false
}

// share returns how many of a column's first values pass a test, from 0 to 1, or NaN if it has none.
func (s *sniffer) share(rows []row, index int, test func([]byte) bool) float64 {
	var all, passed uint64
	for i := 0; i < len(rows) && all < openingRows; i++ {
		if text := s.trimmed(rows[i], index); len(text) > 0 {
			all, passed = all+1, passed+kernel.Bit(test(text))
		}
	}
	return float64(passed) / float64(all)
}

// standsOut reports whether a cell is text in a column of numbers, dates or the like.
func (s *sniffer) standsOut(text []byte, index int, rows []row) bool {
	_, isNumber := parse.Float64(text) // as nan is
	return len(text) > 0 && !isNumber && !isValue(text) && s.share(rows, index, isValue) >= 0.9
}
