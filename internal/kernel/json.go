package kernel

import "slices"

// AppendJSONTokens appends a structural index of text[from:], which starts outside any string:
// the places of the brackets, braces, colons and commas that are in no string.
//
//	{"a,b": [1, "x"]}
//	^     ^ ^ ^    ^^
//
// Two kinds of fault are listed too: a control character in a string, and any other byte that
// is the first after a string and its spaces. So what starts with a quote, and lies between two
// tokens that are punctuation, is one whole string. Escapes are followed, but not checked.
func AppendJSONTokens(tokens []uint32, text []byte, from int) []uint32 {
	const step, overrun = 16 << 10, 16
	var state jsonState
	for from < len(text) {
		part := text[:min(from+step, len(text))]
		tokens = slices.Grow(tokens, len(part)-from+overrun)
		room, found := tokens[len(tokens):cap(tokens)], 0
		if useAVX512 {
			found, from = jsonTokensAVX512(room, part, from, (*[3]uint64)(&state))
		} else if useAVX2 {
			found, from = jsonTokensAVX2(room, part, from, (*[3]uint64)(&state))
		}
		tokens, from = state.appendTokens(tokens[:len(tokens)+found], part, from), len(part)
	}
	return tokens
}

// A jsonState tells of the next byte whether it is in a string (all bits), whether it is
// escaped (1), and whether only spaces part it from the end of a string (1).
type jsonState [3]uint64

func (s *jsonState) appendTokens(tokens []uint32, text []byte, from int) []uint32 {
	isInside, isEscaped, isClosed := s[0] != 0, s[1] != 0, s[2] != 0
	for at := from; at < len(text); at++ {
		c := text[at]
		isQuote := c == '"' && !isEscaped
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
	*s = jsonState{-Bit(isInside), Bit(isEscaped), Bit(isClosed)}
	return tokens
}

// IsJSONSpace reports whether JSON takes a byte for white space.
func IsJSONSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }
