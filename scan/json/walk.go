package json

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/scan/internal/textfile"
)

// A walker checks rows against the grammar, and tells a tree of nodes where their values lie.
// It steps from token to token, and so never looks inside a string. Its methods take the number of
// a token, and a nil node for what is only to be checked.
type walker struct {
	text   []byte
	tokens []uint32
	flaw   int // the first bad escape or byte that is not UTF-8; or the text's length
	depth  int

	// Of the latest walk that failed:
	at    int
	isCut bool  // whether it ran out of tokens
	cause error // nil if it is the grammar
}

var (
	errNoObject = errors.New("the row is no JSON object")
	errComma    = errors.New("the array has a comma too many")
	errCut      = errors.New("the line ends before its object does")
	errDeep     = fmt.Errorf("the JSON is nested more than the limit of %d levels deep", maxDepth)
)

// stretch is how many bytes of rows are indexed at a time, so that their tokens stay in the first-level cache.
const stretch = 16 << 10

// perToken is the bytes of one, with the cells that it may cause and their spare capacity.
const perToken = 32

// reserve asks for the memory that a long row takes, before any is used.
func (w *walker) reserve(meter *budget.Meter, row []byte) error {
	if len(row) <= 4*stretch {
		return nil
	}
	room := kernel.CountJSONTokens(row)
	err := meter.Hold(w, perToken*room, "a row with so many values")
	if err == nil {
		w.tokens = slices.Grow(w.tokens[:0], room)
	}
	return err
}

// index readies the walker for the rows in text[from:].
func (w *walker) index(text []byte, from int) {
	tokens, hasUnusual := kernel.AppendJSONTokens(w.tokens[:0], text, from)
	*w = walker{text: text, tokens: tokens, flaw: len(text)}
	if !utf8.Valid(text[from:]) {
		w.flaw = from + textfile.ValidPrefix(text[from:])
	}
	if hasUnusual {
		w.flaw = from + jsontext.FirstBadEscape(text[from:w.flaw])
	}
}

// row walks a row, whose first token is i or a later one, and returns the token after it.
func (w *walker) row(n *node, slot uint32, row span, i int) (next int, ok bool) {
	for i < len(w.tokens) && w.tokens[i] < row.start {
		i++
	}
	if i, ok = w.object(n, slot, i); !ok {
		return 0, false
	} else if last := w.tokens[i] + 1; last != row.end || w.flaw < int(row.end) || w.text[row.start] != '{' {
		return w.fail(min(skipSpaces(w.text, int(last)), w.flaw), nil)
	}
	return i + 1, true
}

// explain tells why a row has failed, and where. A walk may have gone on into the rows after a cut one,
// so it checks the grammar again without those. The walker then needs a new index.
func (w *walker) explain(row span) (at int, _ error) {
	at, cause := w.at, w.cause
	if row.start == row.end {
		return int(row.start), errComma
	} else if w.text[row.start] != '{' {
		return int(row.start), fmt.Errorf("%w: it is %s", errNoObject, textfile.Quoted(w.text[row.start:row.end]))
	}
	w.index(w.text[:row.end], int(row.start))
	switch _, ok := w.row(nil, 0, row, 0); {
	case ok:
		return at, cause
	case w.cause != nil:
		return w.at, w.cause
	case w.isCut:
		return int(row.start), errCut
	case w.flaw <= w.at && w.flaw < len(w.text) && w.text[w.flaw] != '\\':
		return w.flaw, textfile.ErrEncoding
	default:
		at = min(w.at, w.flaw)
		return at, fmt.Errorf("the JSON is broken at %s", textfile.Quoted(w.text[at:]))
	}
}

func (w *walker) fail(at int, cause error) (int, bool) {
	w.at, w.cause, w.isCut = at, cause, false
	return 0, false
}

func (w *walker) runOut() (int, bool) {
	w.at, w.cause, w.isCut = len(w.text), nil, true
	return 0, false
}

// isEmpty reports whether a certain bracket follows token i at once.
func (w *walker) isEmpty(i int, closer byte) bool {
	return i+1 < len(w.tokens) && w.text[w.tokens[i+1]] == closer && w.isBlankAfter(i)
}

func (w *walker) isBlankAfter(i int) bool {
	return skipSpaces(w.text, int(w.tokens[i])+1) == int(w.tokens[i+1])
}

// object goes from an opening brace to its closing one.
func (w *walker) object(n *node, slot uint32, i int) (closer int, ok bool) {
	text, tokens := w.text, w.tokens
	if i >= len(tokens) || text[tokens[i]] != '{' {
		return w.fail(0, errNoObject)
	} else if w.isEmpty(i, '}') {
		return i + 1, true
	}
	var expected **key // rows mostly have their keys in one order
	if n != nil && n.entryKeys == nil {
		expected = &n.firstKey
	}
	for {
		if expected != nil {
			var isClosed bool
			i, expected, isClosed = w.usualMembers(expected, slot, i)
			if isClosed {
				return i, true
			}
		}
		if i+1 >= len(tokens) {
			return w.runOut()
		}
		start, colon := tokens[i]+1, tokens[i+1]
		if text[colon] != ':' {
			return w.fail(skipSpaces(text, int(start)), nil)
		}
		var child *node
		switch written := text[start:colon]; {
		case expected != nil && *expected != nil && (*expected).written == string(written):
			child, expected = (*expected).node, &(*expected).next
		case text[start] != '"' && text[skipSpaces(text, int(start))] != '"':
			return w.fail(int(start), nil)
		case expected != nil:
			k, isKnown := n.key(written)
			if !isKnown {
				return w.unknown(n, k, i+1)
			}
			*expected = k
			child, expected = k.node, &k.next
		case n != nil:
			child, slot = n.item, n.nextItem()
			n.entryKeys.cells = append(n.entryKeys.cells, cell{slot, trim(text, int(start), int(colon))})
		}
		if i, ok = w.value(child, slot, i+1); !ok {
			return 0, false
		}
		if c := text[tokens[i]]; c == '}' {
			return i, true
		} else if c != ',' {
			return w.fail(int(tokens[i]), nil)
		}
	}
}

// array goes from an opening bracket to its closing one.
func (w *walker) array(n *node, i int) (closer int, ok bool) {
	if w.isEmpty(i, ']') {
		return i + 1, true
	}
	for {
		var item *node
		var slot uint32
		if n != nil {
			item, slot = n.item, n.nextItem()
		}
		if i, ok = w.value(item, slot, i); !ok {
			return 0, false
		}
		if c := w.text[w.tokens[i]]; c == ']' {
			return i, true
		} else if c != ',' {
			return w.fail(int(w.tokens[i]), nil)
		}
	}
}

// value goes from the token before a value to the one after it.
func (w *walker) value(n *node, slot uint32, i int) (after int, ok bool) {
	text, tokens := w.text, w.tokens
	if i+1 >= len(tokens) {
		return w.runOut()
	}
	i++
	value := span{tokens[i-1] + 1, tokens[i]}
	if text[value.start] <= ' ' || text[value.end-1] <= ' ' {
		value = span{uint32(skipSpaces(text, int(value.start))), trim(text, int(value.start), int(value.end)).end}
	}
	first := text[value.start]
	var firstItem uint32
	switch first {
	case '"':
	case '{', '[':
		if n != nil {
			firstItem = n.itemCount
		}
		if i, ok = w.container(n.within(first), slot, i); !ok {
			return 0, false
		}
		value.end = tokens[i-1] + 1
	default:
		if value.start >= value.end || !isScalar(text[value.start:value.end]) {
			return w.fail(int(value.start), nil)
		}
	}
	if n == nil {
		return i, true
	} else if n.evidence != nil {
		n.evidence.see(text[value.start:value.end])
		return i, true
	}
	switch {
	case n.filled > slot:
		return w.fail(int(value.start), jsontype.RepeatedKey(n.field.Path()))
	case first == 'n':
	case n.opener != 0 && n.opener != first:
		return w.fail(int(value.start), misfit(n.field, text[value.start:value.end]))
	default:
		n.cells = append(n.cells, cell{slot, value})
		if n.item != nil {
			n.items = append(n.items, span{firstItem, n.itemCount})
		}
	}
	n.filled = slot + 1
	return i, true
}

// container goes from an opening token to the one after its closing one.
func (w *walker) container(n *node, slot uint32, i int) (after int, ok bool) {
	w.depth++
	switch {
	case w.depth >= maxDepth:
		return w.fail(int(w.tokens[i]), errDeep)
	case w.text[w.tokens[i]] == '{':
		i, ok = w.object(n, slot, i)
	default:
		i, ok = w.array(n, i)
	}
	w.depth--
	switch {
	case !ok:
		return 0, false
	case i+1 >= len(w.tokens):
		return w.runOut()
	case w.tokens[i+1] != w.tokens[i]+1 && !w.isBlankAfter(i):
		return w.fail(int(w.tokens[i])+1, nil)
	}
	return i + 1, true
}

// unknown fails at a field that the query would miss, whose colon is token i.
func (w *walker) unknown(n *node, k *key, i int) (int, bool) {
	start := int(w.tokens[i]) + 1
	after, ok := w.value(nil, 0, i)
	if !ok {
		return 0, false
	}
	value := trim(w.text, start, int(w.tokens[after]))
	return w.fail(start, unsampled(n.field, nameOf([]byte(k.written)), w.text[value.start:value.end]))
}
