package expr

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// fingerprint puts a string's length and its first seven bytes in one word, which
// identifies a short string. first is the eight bytes at the string's start.
func fingerprint(first uint64, length uint32) uint64 {
	return first&(1<<(8*min(length, wholeFingerprint)&63)-1) | uint64(min(length, 255))<<56
}

const wholeFingerprint = 7

func fingerprintOf(text string) uint64 {
	return fingerprint(kernel.LoadWord([]byte(text), 0), uint32(len(text)))
}

// textMatcher tests fingerprints as numbers, then the bytes of those that pass.
func textMatcher(spans []span) matcher {
	prints, members, conclusive := make([]*valueSet, len(spans)), make(map[string]bool, len(spans)), true
	for i, s := range spans {
		text := s.start.text
		p := point{number: decimal.From(fingerprintOf(text))}
		prints[i], members[text] = &valueSet{edges: []point{p, p.next(integers)}}, true
		conclusive = conclusive && len(text) <= wholeFingerprint
	}
	t := arrow.PrimitiveTypes.Uint64
	matchPrints, first := newMatcher(overlap(prints, 1).within(t), t), spans[0].start.text
	return func(dst vector.Bitmap, v *vector.Vector, scratch *scratch) {
		scratch.words = mem.Resize(scratch.words, v.Len)
		fingerprints(scratch.words, v)
		matchPrints(dst, scratch.view.View(t, v.Len, mem.Cast[byte](scratch.words)), scratch)
		if conclusive {
			return
		}
		for row := range dst.Ones() {
			if text := v.Bytes(row); string(text) != first && (len(members) == 1 || !members[string(text)]) {
				dst.Clear(row)
			}
		}
	}
}

func fingerprints(dst []uint64, v *vector.Vector) {
	data, starts, ends := v.Data, v.Starts[:len(dst)], v.Ends[:len(dst)]
	for i, start := range starts {
		if at := int(start); at+8 <= len(data) {
			dst[i] = fingerprint(binary.LittleEndian.Uint64(data[at:at+8]), ends[i]-start)
		} else {
			dst[i] = fingerprint(kernel.LoadWord(data, at), ends[i]-start)
		}
	}
}

// textRangeMatcher flips the bit of each row once for each edge that it reaches.
// Fingerprints with their bytes reversed order as their strings do, up to ties
// among those that are not whole.
func textRangeMatcher(set *valueSet) matcher {
	return func(dst vector.Bitmap, v *vector.Vector, scratch *scratch) {
		scratch.words, scratch.bits = mem.Resize(scratch.words, v.Len), scratch.bits.Resize(v.Len)
		fingerprints(scratch.words, v)
		for i, word := range scratch.words {
			scratch.words[i] = bits.ReverseBytes64(word)
		}
		clear(dst)
		if set.below {
			setAll(dst, v.Len)
		}
		for _, edge := range set.edges {
			reachEdge(scratch.bits, scratch.words, v, edge.text)
			for w, reached := range scratch.bits {
				dst[w] ^= reached
			}
		}
	}
}

// reachEdge sets the bit of each string that is not below edge.
func reachEdge(dst vector.Bitmap, keys []uint64, v *vector.Vector, edge string) {
	const lengthByte = 0xff
	key := bits.ReverseBytes64(fingerprintOf(edge[:min(len(edge), wholeFingerprint)]))
	kernel.InRange(dst, keys, key, math.MaxUint64)
	if len(edge) <= wholeFingerprint {
		return
	}
	for row := range dst.Ones() {
		if keys[row] <= key|lengthByte && mem.String(v.Bytes(row)) < edge {
			dst.Clear(row)
		}
	}
}
