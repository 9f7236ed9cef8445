package json

import (
	"encoding/binary"
	"math/bits"

	"github.com/sluice/sluice/internal/kernel"
)

// A head is a short key and its colon, as two words to compare under masks.
type head struct{ words, masks [2]uint64 }

const headBytes = 16

// headOf returns one that matches nothing, unless a string or an integer may simply be noted for the key.
func headOf(k *key) (h head) {
	if n := k.node; len(k.written) >= headBytes || n != nil && (n.evidence != nil || n.opener != 0) {
		return head{words: [2]uint64{1}}
	}
	for i, c := range []byte(k.written + ":") {
		h.words[i/8] |= uint64(c) << (i % 8 * 8)
		h.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return h
}

// usualMembers is a shortcut of [walker.object], and makes no call. It goes on from token i while
// the keys are the expected ones, and the values are strings or integers.
func (w *walker) usualMembers(expected **key, slot uint32, i int) (next int, _ **key, isClosed bool) {
	text, tokens := w.text[:cap(w.text)], w.tokens
	for k := *expected; k != nil && i+2 < len(tokens); k = k.next {
		at, start, end := int(tokens[i])+1, int(tokens[i+1])+1, int(tokens[i+2])
		if end+headBytes > len(text) {
			break
		}
		written := (*[headBytes]byte)(text[at : at+headBytes])
		if binary.LittleEndian.Uint64(written[:8])&k.head.masks[0] != k.head.words[0] ||
			binary.LittleEndian.Uint64(written[8:])&k.head.masks[1] != k.head.words[1] {
			break
		}
		if text[start] == ' ' {
			start++
		}
		if text[end-1] <= ' ' || text[end] != ',' && text[end] != '}' {
			break
		} else if text[start] != '"' {
			first := start + int(kernel.Bit(text[start] == '-'))
			word, others := first, nonDigits(text[first:first+8])
			for others == 0 {
				word += 8
				others = nonDigits(text[word : word+8])
			}
			if word+bits.TrailingZeros64(others)/8 != end || end == first || end > first+1 && text[first] == '0' {
				break
			}
		}
		if n := k.node; n != nil {
			count := len(n.cells)
			if n.filled > slot || count == cap(n.cells) {
				break
			}
			n.cells, n.filled = n.cells[:count+1], slot+1
			n.cells[count] = cell{slot, span{uint32(start), uint32(end)}}
		}
		i, expected = i+2, &k.next
		if text[end] == '}' {
			return i, expected, true
		}
	}
	return i, expected, false
}
