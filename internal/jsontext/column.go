package jsontext

import (
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// A Column finds paths in many texts at once. Most have the keys and the spacing of their
// neighbours, so one text serves as a pattern: what lies between its values, in pieces.
//
//	{"kind":"view","http":{"ms":28},"tags":["a"]}
//
//	{"kind":"   ,"http":{"ms":   },"tags":    }
//	 a string    a number         any value    nothing
//
// A kernel takes all the texts past one piece and its value, and leaves any unusual value to the
// [Finder]. A text that has every piece, with a valid value after each, is valid. Those that do
// not may suit the next pattern, and what is left in the end goes to the Finder whole.
type Column struct {
	Finder

	text       []byte
	starts, to []uint32 // of each row's text
	spans      []Span   // each row's slots

	pattern []piece
	// rows have had the pieces so far, up to the places in at. The others are left.
	rows, at, next, left []uint32
	room                 []uint32 // for those that are left
}

type piece struct {
	prefix []byte
	kind   kernel.JSONKind

	// These are of the value after it, unless depth is 0.
	depth  int
	sought *branch
}

// FindAll appends to invalid those of some rows that are not JSON. Row i is text[starts[i]:ends[i]].
// spans gets the places in text of its slots, from i times their number on, and has to be clear.
func (c *Column) FindAll(invalid []uint32, spans []Span, text []byte, starts, ends, rows []uint32) []uint32 {
	const (
		together   = 256 // so many texts stay in the caches from piece to piece
		worthwhile = 8   // a pattern should suit so many of them
	)
	defer func(own []Span) { c.found = own }(c.found)
	c.text, c.starts, c.to, c.spans = text, starts, ends, spans
	for block := range slices.Chunk(rows, together) {
		c.room = append(c.room[:0], block...)
		c.left = c.room
		for failures := 0; len(c.left) > 0; {
			row := c.left[0]
			c.left = c.left[1:]
			if start := skipSpace(text[:ends[row]], int(starts[row])); !c.scanRow(row, start) {
				invalid = append(invalid, row)
			} else if failures < 2 && len(c.left) >= worthwhile && text[start] == '{' && c.follow(row, start) < worthwhile {
				failures++
			}
		}
	}
	return invalid
}

func (c *Column) slotsOf(row uint32) []Span {
	return c.spans[int(row)*len(c.found):][:len(c.found)]
}

func (c *Column) scanRow(row uint32, start int) (isValid bool) {
	c.found = c.slotsOf(row)
	text := c.text[:c.to[row]]
	if skipSpace(text, c.value(text, start, c.root, 0)) == len(text) {
		return true
	}
	clear(c.found)
	return false
}

// follow takes the rows that are like a valid one, whose object is at start, and returns their number.
func (c *Column) follow(model uint32, start int) int {
	end := int(c.to[model])
	for c.text[end-1] != '}' {
		end--
	}
	c.pattern = c.pattern[:0]
	from := c.learn(int(c.starts[model]), Span{uint32(start), uint32(end)}, c.root, 1)
	c.add(from, int(c.to[model]), piece{})

	c.rows, c.left = append(c.rows[:0], c.left...), c.left[:0]
	c.at = mem.Resize(c.at, len(c.rows))
	for i, row := range c.rows {
		c.at[i] = c.starts[row]
	}
	for i := 0; i < len(c.pattern) && len(c.rows) > 0; i++ {
		c.pass(&c.pattern[i])
	}
	taken := 0
	for i, row := range c.rows {
		if c.at[i] != c.to[row] {
			c.leave(row)
			continue
		}
		taken++
		if c.root != nil && c.root.isWanted {
			c.slotsOf(row)[c.root.slot] = Span{c.starts[row] + uint32(start) - c.starts[model], c.to[row] + uint32(end) - c.to[model]}
		}
	}
	return taken
}

// learn adds the pieces of an object, the first of which begins at from. It returns where the next does.
func (c *Column) learn(from int, object Span, sought *branch, depth int) int {
	for members := ChildrenOf(c.text, object); members.Next(); {
		p, value := piece{depth: depth}, members.Value
		if sought != nil {
			p.sought = c.member(sought, members.Key.Of(c.text), true)
		}
		if p.sought != nil && c.found[p.sought.slot] != value { // the first of equal keys counts
			p.sought = nil
		}
		to := int(value.From)
		switch first := c.text[to]; {
		case first == '{' && (p.sought == nil || !p.sought.isWanted) && depth < deepestPattern:
			from = c.learn(from, value, p.sought, depth+1)
			continue
		case first == '"':
			p.kind, to = kernel.JSONString, to+1
		case first == '-' || first-'0' < 10:
			p.kind = kernel.JSONNumber
		}
		c.add(from, to, p)
		from = int(value.To)
	}
	return from
}

// deepestPattern bounds how often learning scans a text.
const deepestPattern = 8

// add gives a piece its prefix. One that is too long for the kernel begins in pieces of its own.
func (c *Column) add(from, to int, p piece) {
	for ; to-from > kernel.MaxJSONPrefix; from += kernel.MaxJSONPrefix / 2 {
		c.pattern = append(c.pattern, piece{prefix: c.text[from:][:kernel.MaxJSONPrefix/2]})
	}
	p.prefix = c.text[from:to]
	c.pattern = append(c.pattern, p)
}

// pass takes the rows past a piece and its value.
func (c *Column) pass(p *piece) {
	c.next = mem.Resize(c.next, len(c.rows))
	hasMissed := kernel.JSONValues(c.next, c.at, c.text, p.prefix, p.kind)
	isAny, prefix := p.depth > 0 && p.kind == kernel.JSONNothing, p.prefix
	if p.kind == kernel.JSONString { // whose quote belongs to the value, which may be of another kind
		prefix = prefix[:len(prefix)-1]
	}
	if hasMissed || isAny {
		c.passUnusual(p, prefix, isAny)
	}
	if p.sought != nil && p.sought.isWanted {
		spans, slots, size := c.spans[p.sought.slot:], len(c.found), uint32(len(prefix))
		for i, row := range c.rows {
			spans[int(row)*slots] = Span{c.at[i] + size, c.next[i]}
		}
	}
	c.at, c.next = c.next, c.at
}

// passUnusual does what the kernel has not, and leaves the rows that lack the piece.
func (c *Column) passUnusual(p *piece, prefix []byte, isAny bool) {
	kept := 0
	for i, row := range c.rows {
		at, next := c.at[i], int(c.next[i])
		if next == 0 || isAny {
			text, start := c.text[:c.to[row]], int(at)+len(prefix)
			switch {
			case next == 0 && (start > len(text) || string(text[at:start]) != string(prefix)):
				next = invalid
			case p.depth == 0:
				next = start
			case p.sought == nil:
				next = c.value(text, start, nil, p.depth)
			default:
				c.found = c.slotsOf(row)
				next = c.value(text, start, p.sought, p.depth)
			}
		}
		if next < 0 {
			c.leave(row)
			continue
		}
		c.rows[kept], c.at[kept], c.next[kept] = row, at, uint32(next)
		kept++
	}
	c.rows, c.at, c.next = c.rows[:kept], c.at[:kept], c.next[:kept]
}

func (c *Column) leave(row uint32) {
	clear(c.slotsOf(row))
	c.left = append(c.left, row)
}
