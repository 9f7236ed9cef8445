package expr

import (
	"math"

	"github.com/sluice/sluice/vector"
)

// periods is a dictionary of the texts of consecutive periods, such as hours, for a layout that
// writes all moments of a period alike. It lasts for as long as the rows stay within it.
type periods struct {
	first, count int64 // the first tick, and how many periods follow it
	credit       int64 // the entries that the rows so far have paid for
	dictionary   vector.Dictionary
	entries      vector.Buffer
	text         []byte
}

const (
	rowsPerPeriod   = 4
	mostPeriods     = 1 << 15
	mostPeriodBytes = 1 << 20
)

// code returns the texts of the ticks in the dictionary's form, or nil if they lie too far apart.
func (p *periods) code(s *Step, ticks []int64, length int64, write func(dst []byte, tick int64) []byte) *vector.Vector {
	p.credit = min(p.credit+int64(len(ticks))/rowsPerPeriod, mostPeriods)
	if out := p.lookUp(s, ticks, length); out != nil || !p.cover(s, ticks, length) || !p.fill(length, write) {
		return out
	}
	return p.lookUp(s, ticks, length)
}

func (p *periods) lookUp(s *Step, ticks []int64, length int64) *vector.Vector {
	if p.count == 0 {
		return nil
	}
	out := s.buffer.Coded(&p.dictionary, len(ticks))
	var code, start uint64 // of the latest period, which rows in order stay in
	for row, tick := range ticks {
		if offset := uint64(tick - p.first); offset-start >= uint64(length) && !s.isNull(row) {
			if code = offset / uint64(length); code >= uint64(p.count) {
				return nil
			}
			start = code * uint64(length)
		}
		out.Codes[row] = uint32(code)
	}
	return out
}

// cover chooses periods around the ticks, with room for later ones, if those are paid for.
func (p *periods) cover(s *Step, ticks []int64, length int64) bool {
	const far, spare = math.MaxInt64 / 8, 32 // which leaves out infinity, and whatever could overflow
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	for row, tick := range ticks {
		if !s.isNull(row) {
			least, greatest = min(least, tick), max(greatest, tick)
		}
	}
	if least > greatest || least < -far || greatest > far {
		return false
	}
	span := (greatest-least)/length + 2
	if 2*span+spare > p.credit {
		return false
	}
	p.first, p.count = (least/length-1-span/4)*length, 2*span+spare
	p.credit -= p.count
	return true
}

func (p *periods) fill(length int64, write func(dst []byte, tick int64) []byte) bool {
	entries, offsets := p.entries.Offsets(varchar, int(p.count), nil)
	p.text, offsets[0] = p.text[:0], 0
	for i := range p.count {
		if p.text = write(p.text, p.first+i*length); len(p.text) > mostPeriodBytes {
			p.count, p.credit = 0, math.MinInt64
			return false
		}
		offsets[i+1] = uint32(len(p.text))
	}
	entries.Data = p.text
	p.dictionary.Reset(entries, int(p.count)*rowsPerPeriod)
	return true
}
