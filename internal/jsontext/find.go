package jsontext

import "encoding/binary"

// A Finder checks a text and finds the values of several paths in it, in one pass. It keeps
// the paths as a tree, in which each branch has a slot for the place of its value:
//
//	$.kind, $.http.status, $.http.url        $ 0 -+- kind 1
//	                                              +- http 2 -+- status 3
//	                                                         +- url 4
//
// The zero Finder seeks nothing.
type Finder struct {
	root  *branch
	found []Span // by slot
	text  []byte // of a key with escapes
}

type branch struct {
	Step
	slot           int
	isWanted       bool // whether a path ends here
	members, items []*branch
	usual          []usualKey // by position in the object
}

// A usualKey is the key that an object had at some position, with all from the comma before it
// to the colon. Most objects have the keys of the last, which then need no scanning or search.
type usualKey struct {
	words, masks [2]uint64
	size         int
	member       *branch
}

const usualKeySize = 16

func (k *usualKey) isAt(text []byte, at int) bool {
	if at+usualKeySize > len(text) {
		return false
	}
	words := (*[usualKeySize]byte)(text[at:])
	return binary.LittleEndian.Uint64(words[:])&k.masks[0] == k.words[0] && binary.LittleEndian.Uint64(words[8:])&k.masks[1] == k.words[1]
}

func (b *branch) remember(position int, spelling []byte, member *branch) {
	const most = 256
	if position >= most {
		return
	}
	key := usualKey{words: [2]uint64{1}} // which is nowhere
	if bits := uint(8 * len(spelling)); len(spelling) <= usualKeySize {
		masks := [2]uint64{1<<bits - 1, 1<<(max(bits, 64)-64) - 1}
		key = usualKey{[2]uint64{wordAt(spelling, 0), wordAt(spelling, 8)}, masks, len(spelling), member}
	}
	if position == len(b.usual) {
		b.usual = append(b.usual, key)
	}
	b.usual[position] = key
}

// Add seeks the steps of a path up to the first that may need a second pass. It returns
// their slot, and the rest, for [Path.Walk].
func (f *Finder) Add(path Path) (slot int, rest Path) {
	if f.root == nil {
		f.root = f.newBranch(Step{})
	}
	at := f.root
	for ; len(path) > 0 && (path[0].Kind == Member || path[0].Kind == Item && path[0].Index >= 0); path = path[1:] {
		if path[0].Kind == Member {
			at = f.grow(&at.members, path[0])
		} else {
			at = f.grow(&at.items, path[0])
		}
	}
	at.isWanted = true
	return at.slot, path
}

func (f *Finder) grow(branches *[]*branch, step Step) *branch {
	for _, b := range *branches {
		if b.Step == step {
			return b
		}
	}
	b := f.newBranch(step)
	*branches = append(*branches, b)
	return b
}

func (f *Finder) newBranch(step Step) *branch {
	f.found = append(f.found, Span{})
	return &branch{Step: step, slot: len(f.found) - 1}
}

// Find reports whether text is one JSON value.
func (f *Finder) Find(text []byte) bool {
	clear(f.found)
	return skipSpace(text, f.value(text, skipSpace(text, 0), f.root, 0)) == len(text)
}

// Found has the value of each slot in the last text, if that was valid.
func (f *Finder) Found() []Span { return f.found }

// member returns the branch for a key in quotes, or nil.
func (f *Finder) member(b *branch, quoted []byte, escaped bool) *branch {
	key := quoted[1 : len(quoted)-1]
	if escaped {
		f.text = AppendText(f.text[:0], quoted)
		key = f.text
	}
	for _, member := range b.members {
		if member.Key == string(key) {
			return member
		}
	}
	return nil
}

func (b *branch) item(index int) *branch {
	if b != nil {
		for _, item := range b.items {
			if item.Index == index {
				return item
			}
		}
	}
	return nil
}

// Children goes through the items of an array, or the members of an object, in a valid text.
//
//	for c := ChildrenOf(text, value); c.Next(); { ... }
type Children struct {
	Key, Value Span // Key has its quotes
	text       []byte
	at         int
	keyed      bool
}

// ChildrenOf starts before the first child. Other values have none.
func ChildrenOf(text []byte, value Span) Children {
	c := Children{text: text[:value.To], at: int(value.From), keyed: text[value.From] == '{'}
	if !c.keyed && text[value.From] != '[' {
		c.at = len(c.text)
	}
	return c
}

// Next moves to the next child, if there is one.
func (c *Children) Next() bool {
	at := skipSpace(c.text, c.at+1) // past a bracket or a comma
	if at >= len(c.text)-1 {
		return false
	}
	if c.keyed {
		c.Key = c.scan(at)
		at = skipSpace(c.text, c.at+1)
	}
	c.Value = c.scan(at)
	return true
}

func (c *Children) scan(at int) Span {
	end := new(Finder).value(c.text, at, nil, 0)
	c.at = skipSpace(c.text, end)
	return Span{uint32(at), uint32(end)}
}

// ArrayLength counts the items of an array. It is 0 for other values.
func ArrayLength(text []byte, value Span) (n int) {
	for c := ChildrenOf(text, value); !c.keyed && c.Next(); {
		n++
	}
	return n
}
