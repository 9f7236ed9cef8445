package kernel

import "bytes"

// A JSONKind says what [JSONValues] expects after its prefix.
type JSONKind int

// The kinds.
const (
	JSONNothing JSONKind = iota
	JSONString           // the rest of one that has no escapes, and up to 63 bytes
	JSONNumber           // up to its exponent, and as far as 32 bytes after its sign
)

// MaxJSONPrefix is the longest prefix that [JSONValues] takes.
const MaxJSONPrefix = 32

// jsonReach is how far from a start the text may be read.
const jsonReach = MaxJSONPrefix + 65

// JSONValues passes, from each start, a prefix and a value of some kind, and notes where they end.
// It notes 0 if anything else is there, or the text is about to end, and reports whether it ever did.
func JSONValues(ends, starts []uint32, text, prefix []byte, kind JSONKind) (hasMissed bool) {
	ends = ends[:len(starts)]
	if useAVX2 {
		var padded [MaxJSONPrefix]byte
		return jsonValuesAVX2(ends, starts, text, &padded, copy(padded[:], prefix), int(kind)) > 0
	}
	for i, start := range starts {
		ends[i] = 0
		if at := int(start) + len(prefix); int(start)+jsonReach <= len(text) && bytes.HasPrefix(text[start:], prefix) {
			if size := jsonValueSize(text[at:], kind); size >= 0 {
				ends[i] = uint32(at + size)
			}
		}
		hasMissed = hasMissed || ends[i] == 0
	}
	return hasMissed
}

// jsonValueSize returns -1 for a miss.
func jsonValueSize(text []byte, kind JSONKind) int {
	switch kind {
	case JSONString:
		for at, c := range text[:64] {
			if c == '"' {
				return at + 1
			} else if c == '\\' || c < ' ' {
				break
			}
		}
		return -1
	case JSONNumber:
		sign := int(Bit(text[0] == '-'))
		digitsFrom := func(at int) int {
			for at < sign+32 && text[at]-'0' < 10 {
				at++
			}
			return at
		}
		switch point := digitsFrom(sign); {
		case point == sign, text[sign] == '0' && point > sign+1:
			return -1
		case text[point] != '.':
			return point
		case digitsFrom(point+1) == point+1:
			return -1
		default:
			return digitsFrom(point + 1)
		}
	default:
		return 0
	}
}
