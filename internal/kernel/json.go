package kernel

import (
	"slices"
	"strings"
)

// AppendJSONTokens appends a structural index of text[from:], which starts outside any string:
// the places of the brackets, braces, colons and commas that are in no string.
//
//	{"a,b": [1, "x"]}
//	^     ^ ^ ^    ^^
//
// Two kinds of fault are listed too: a control character in a string, and any other byte that
// is the first after a string and its spaces. So what starts with a quote, and lies between two
// tokens that are punctuation, is one whole string. Escapes are left to the caller to check,
// unless all are usual ones.
func AppendJSONTokens(tokens []uint32, text []byte, from int) (_ []uint32, hasUnusual bool) {
	var state jsonState
	for ; from < len(text); from += jsonStep {
		tokens = state.appendStep(tokens, text, from)
	}
	return tokens, state[3] != 0
}

// CountJSONTokens returns the room that [AppendJSONTokens] needs, and takes little itself.
func CountJSONTokens(text []byte) (room int) {
	var state jsonState
	var tokens []uint32
	for from := 0; from < len(text); from += jsonStep {
		tokens = state.appendStep(tokens[:0], text, from)
		room += len(tokens)
	}
	return room + jsonStep + jsonOverrun
}

const jsonStep, jsonOverrun = 16 << 10, 16

func (s *jsonState) appendStep(tokens []uint32, text []byte, from int) []uint32 {
	part := text[:min(from+jsonStep, len(text))]
	tokens = slices.Grow(tokens, len(part)-from+jsonOverrun)
	room, found := tokens[len(tokens):cap(tokens)], 0
	if useAVX512 {
		found, from = jsonTokensAVX512(room, part, from, (*[4]uint64)(s))
	} else if useAVX2 {
		found, from = jsonTokensAVX2(room, part, from, (*[4]uint64)(s))
	}
	return s.appendTokens(tokens[:len(tokens)+found], part, from)
}

// A jsonState tells of the next byte whether it is in a string (all bits), whether it is
// escaped (1), and whether only spaces part it from the end of a string (1). Last comes whether
// an escape has been unusual (any bit).
type jsonState [4]uint64

func (s *jsonState) appendTokens(tokens []uint32, text []byte, from int) []uint32 {
	isInside, isEscaped, isClosed := s[0] != 0, s[1] != 0, s[2] != 0
	for at := from; at < len(text); at++ {
		c := text[at]
		isQuote := c == '"' && !isEscaped
		if isEscaped && strings.IndexByte(`"\/fnt`, c) < 0 {
			s[3] = 1
		}
		isEscaped = c == '\\' && !isEscaped
		switch {
		case isInside:
			isInside, isClosed = !isQuote, isQuote
			if c < ' ' {
				tokens = append(tokens, uint32(at))
			}
		case !IsJSONSpace(c):
			if isClosed || c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']' {
				tokens = append(tokens, uint32(at))
			}
			isInside, isClosed = isQuote, false
		}
	}
	*s = jsonState{-Bit(isInside), Bit(isEscaped), Bit(isClosed), s[3]}
	return tokens
}

// IsJSONSpace reports whether JSON takes a byte for white space.
func IsJSONSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }
