package csv

import (
	"bytes"
	"fmt"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
)

// A sample is what some rows of a file show.
type sample struct {
	first, second row        // first is not yet in the evidence, since it may be the header
	evidence      []evidence // by column
	unlike        int        // the columns in which second is text but the rows below are not

	// Of rows with nothing in any field:
	emptyAboveData, emptyAtEnd bool
}

// countEmpty takes the rows in their order.
func (p *sample) countEmpty(g *grid, r row) {
	isEmpty := len(g.raw(r.first)) == 0 && g.isEmpty(r)
	p.emptyAboveData, p.emptyAtEnd = p.emptyAboveData || p.emptyAtEnd && !isEmpty, isEmpty
}

// takeSample looks at the head from the table's first row on, and into a longer file.
func (s *sniffer) takeSample(first row) (*sample, error) {
	p := &sample{first: first, evidence: make([]evidence, len(s.columns))}
	for r := range s.top.rows() {
		if r.first <= first.first || s.ignores(&s.top, r) || !s.fits(&s.top, r) {
			continue
		}
		if p.countEmpty(&s.top, r); p.second.width == 0 {
			p.second = r
		} else {
			s.observe(p, &s.top, r)
		}
	}
	if !s.whole && s.file != nil {
		if err := s.probe(p); err != nil {
			return nil, err
		}
	}
	if p.second.width > 0 {
		for i := range p.evidence {
			if text, _ := s.cell(&s.top, p.second, i); len(text) > 0 && p.evidence[i].rejects(text) {
				p.unlike++
			}
		}
		s.observe(p, &s.top, p.second)
	}
	return p, nil
}

func (s *sniffer) observe(p *sample, g *grid, r row) {
	for i := range p.evidence {
		if e := &p.evidence[i]; !e.isSettled() {
			e.add(s.cell(g, r, i))
		}
	}
}

// probe samples evenly up to the file's end. A probe may start inside quotes, so it
// counts only if all its rows fit.
func (s *sniffer) probe(p *sample) error {
	from := int64(len(s.head))
	size := min(int64(s.sizes.probe), s.file.Size()-from)
	var g grid
	buffer := make([]byte, size, size+1)
	for i := int64(1); i <= probes; i++ {
		text := buffer
		if err := scan.ReadAt(s.file, text, from+(s.file.Size()-from-size)*i/probes); err != nil {
			return err
		}
		if i == probes && !bytes.HasSuffix(text, []byte{'\n'}) && !bytes.HasSuffix(text, []byte{'\r'}) {
			text = append(text, '\n')
		}
		if _, text = cutLine(text); i == probes {
			text = s.withoutTotals(text)
		}
		g.split(text, 0, s.dialect)
		isTable := !g.malformed
		for r := range g.rows() {
			isTable = isTable && (s.ignores(&g, r) || s.fits(&g, r))
		}
		if !isTable {
			continue
		}
		for r := range g.rows() {
			if !s.ignores(&g, r) {
				p.countEmpty(&g, r)
				s.observe(p, &g, r)
			}
		}
	}
	return nil
}

// looksLikeUnits reports whether the second row has text above several typed columns,
// or above one and nothing in the two or more others.
func (s *sniffer) looksLikeUnits(p *sample) bool {
	filled := 0
	for i := range p.second.width {
		filled += int(kernel.Bit(len(s.top.raw(p.second.first+i)) > 0))
	}
	return p.unlike > 1 || p.unlike == 1 && filled == 1 && len(s.columns) > 2
}

// checkOddRows looks for rows that spreadsheets do not mean as data.
func (s *sniffer) checkOddRows(p *sample, hasHeader bool) error {
	if hasHeader && s.looksLikeUnits(p) && !s.hasValue(p.second) && s.options.Header == scan.InferredHeader && s.declared == nil {
		line := s.lineOf(p.second)
		return fmt.Errorf("line %d has text where the lines below have numbers or dates; "+
			"if it is the header, pass --skip %d; if it holds units, --skip %d with --columns; "+
			"if it is data, --header or --null", line, line-1, line)
	}
	if (p.emptyAboveData || p.emptyAtEnd && len(s.columns) == 1) && !s.options.KeepEmptyRows {
		s.notify(nullsNotice)
	}
	return nil
}
