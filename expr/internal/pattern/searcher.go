package pattern

import (
	"math"
	"unicode/utf8"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Nowhere is the start and the end of a group that takes no part in a match.
const Nowhere = math.MaxUint32

// Want says what a search is to find out. The zero Want asks only whether there is a match.
type Want struct {
	Groups uint64 // a bit for each whose places are noted; group 0 is the whole match, and bit 63 is for all later ones too
	All    bool   // whether to go on after the first match; it needs group 0
}

// Searcher finds the matches of regular expressions in some strings at a time, for one
// goroutine. The zero Searcher is ready for use.
//
// It backtracks, which on the short values and simple patterns of an import is many times
// faster than package regexp. After a number of steps in proportion to the strings, it leaves
// them to that package, so no pattern takes more than linear time.
type Searcher struct {
	program *program
	text    []byte
	want    Want

	matches  []match  // the first of each string, and then the later ones
	places   []uint32 // in text, width for each match
	width    int
	accepted int // counts the matches found

	cursors, stack []kernel.Cursor
	depth, budget  int
}

// A match is one that was looked for.
type match struct {
	start uint32 // of its string
	next  uint32 // in the same string; 0 if none was looked for
	found bool
}

// Search looks at some of the rows [from, to) of v, from the first on, and returns where those end.
func (s *Searcher) Search(re *Regexp, want Want, v *vector.Vector, from, to int) (end int) {
	const stepsPerByte, stepsPerString = 16, 4 * mostOps
	to, size := stretch(v, from, to)
	s.program, s.text, s.want = re.program, v.Data, want
	s.width = 2 * (1 + re.Groups()) * int(kernel.Bit(want.Groups != 0))
	s.budget = stepsPerByte*size + stepsPerString*(to-from)
	s.begin(v, from, to)
	if re.program != nil {
		s.backtrack(re)
	}
	if re.program == nil || s.budget < 0 {
		s.begin(v, from, to)
		s.askLibrary(re)
	}
	return to
}

// stretch returns the end of as many rows as are searched together, and their bytes.
func stretch(v *vector.Vector, from, to int) (end, size int) {
	const mostBytes = 64 << 10 // which bounds the memory of their matches
	for end, to = from, min(to, from+chars.StretchRows); end < to && size < mostBytes; end++ {
		size += int(v.Ends[end] - v.Starts[end])
	}
	return end, size
}

func (s *Searcher) begin(v *vector.Vector, from, to int) {
	s.cursors = chars.Cursors(s.cursors, v, from, to)
	s.matches, s.places = mem.Resize(s.matches, to-from), mem.Resize(s.places, (to-from)*s.width)
	for i, start := range v.Starts[from:to] {
		s.matches[i] = match{start: start}
	}
	kernel.Fill(s.places, Nowhere)
}

func (s *Searcher) backtrack(re *Regexp) {
	cursors := s.cursors
	if len(re.required) > 0 {
		cursors = kernel.Seek(cursors, s.text, re.required)
		for i := range cursors {
			cursors[i].At = s.matches[cursors[i].Row].start
		}
	}
	if s.width == 0 {
		cursors = s.askAutomaton(re, cursors)
	}
	if !s.want.All {
		s.search(cursors)
		return
	}
	for i := range cursors {
		cursors[i].Mark = Nowhere
	}
	for len(cursors) > 0 && s.budget >= 0 {
		s.stack = append(s.stack[:0], cursors...)
		s.search(s.stack)
		cursors = s.passMatches(cursors)
	}
}

// askAutomaton returns the cursors that are still to be searched.
func (s *Searcher) askAutomaton(re *Regexp, cursors []kernel.Cursor) []kernel.Cursor {
	a, open := re.automatonFor(len(cursors)), cursors[:0]
	if a == nil {
		return cursors
	}
	for _, c := range cursors {
		found, decided := a.match(s.text[c.At:c.End])
		s.matches[c.Row].found = found && decided
		if !decided {
			open = append(open, c)
		}
	}
	return open
}

// passMatches keeps the cursors that have found a match, and readies them for the next. Their
// Mark is where the last one ended, for an empty match there does not count.
func (s *Searcher) passMatches(cursors []kernel.Cursor) []kernel.Cursor {
	kept := 0
	for _, c := range cursors {
		if !s.matches[c.Row].found {
			continue
		}
		places := s.Places(int(c.Row))
		start, end := places[0], places[1]
		if end == c.Mark {
			s.matches[c.Row].found = false
			kernel.Fill(places, Nowhere)
		} else {
			c.Row = s.addMatch(c.Row)
		}
		c.At, c.Mark = end, end
		if start == end {
			_, size := utf8.DecodeRune(s.text[end:c.End])
			c.At += uint32(max(size, 1))
		}
		cursors[kept] = c
		kept += int(kernel.Bit(c.At <= c.End))
	}
	return cursors[:kept]
}

// addMatch returns the number of one that is to follow another.
func (s *Searcher) addMatch(last uint32) uint32 {
	next := uint32(len(s.matches))
	s.matches[last].next = next
	s.matches = append(s.matches, match{start: s.matches[last].start})
	for range s.width {
		s.places = append(s.places, Nowhere)
	}
	return next
}

func (s *Searcher) askLibrary(re *Regexp) {
	most := 1
	if s.want.All {
		most = -1
	}
	for _, c := range s.cursors {
		if s.width == 0 {
			s.matches[c.Row].found = re.library().Match(s.text[c.At:c.End])
			continue
		}
		for _, places := range re.library().FindAllSubmatchIndex(s.text[c.At:c.End], most) {
			for i, place := range places {
				if place >= 0 {
					s.Places(int(c.Row))[i] = c.At + uint32(place)
				}
			}
			s.matches[c.Row].found = true
			c.Row = s.addMatch(c.Row)
		}
	}
}

// Found reports whether a match exists. The first match of a string has the string's
// number among those of the last search.
func (s *Searcher) Found(match int) bool { return match >= 0 && s.matches[match].found }

// Next returns the number of the match after one in its string, or -1.
func (s *Searcher) Next(match int) int {
	if next := s.matches[match].next; next > 0 {
		return int(next)
	}
	return -1
}

// Places returns where each group of a match starts and ends in the vector's Data. Those
// that were not wanted may be Nowhere.
func (s *Searcher) Places(match int) []uint32 { return s.places[match*s.width:][:s.width] }

// GroupSpans sets the spans of the strings, from the first of the last search on, to a group of their
// first match. Without a match, it leaves them whole if keep is set, and else makes them empty.
func (s *Searcher) GroupSpans(starts, ends []uint32, group int, keep bool) {
	matches, places, width := s.matches[:len(starts)], s.places, s.width
	for i, m := range matches {
		if at := i*width + 2*group; m.found && 2*group < width {
			taken := -uint32(kernel.Bit(places[at] != Nowhere))
			starts[i], ends[i] = places[at]&taken, places[at+1]&taken
		} else if !keep {
			ends[i] = starts[i]
		}
	}
}

// AppendReplaced appends a string, which ends at some place, with a checked template in the place of
// each match from its first on. It stops once dst is longer than limit.
func (s *Searcher) AppendReplaced(dst []byte, match int, end uint32, template []byte, limit int) []byte {
	text, done := s.text, s.matches[match].start
	for ; s.Found(match) && len(dst) <= limit; match = s.Next(match) {
		places := s.Places(match)
		if done < places[0] {
			dst = chars.Append(dst, text[done:places[0]])
		}
		done = places[1]
		for i := 0; i < len(template) && len(dst) <= limit; i++ {
			if template[i] == '\\' {
				i++
				if group := 2 * int(template[i]-'0'); template[i] != '\\' {
					if places[group] != Nowhere {
						dst = chars.Append(dst, text[places[group]:places[group+1]])
					}
					continue
				}
			}
			dst = append(dst, template[i])
		}
	}
	if done < end {
		dst = chars.Append(dst, text[done:end])
	}
	return dst
}
