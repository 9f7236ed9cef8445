package sorting

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A row's keys read as a series of words, whose order as unsigned numbers is that
// of the rows. Each key gives a word that says whether it is NULL and, if it is
// not, one for a number, two for a long decimal, or one for every seven bytes of a
// string. Words are made only for rows that all earlier ones have left tied.

// A keyPosition is a position in that series.
type keyPosition struct {
	key  int
	word int // nullWord, or counting from 0
}

const (
	nullWord = -1
	// The last byte of a string's word has the number of bytes in it, or goesOn.
	wordBytes = 7
	goesOn    = 8
	signBit   = 1 << 63
)

var firstPosition = keyPosition{0, nullWord}

// keyColumns is the flat vectors of some rows' keys.
type keyColumns struct {
	keys    []Key
	vectors []*vector.Vector // one for each key
}

// of picks the keys out of all columns.
func (k *keyColumns) of(keys []Key, columns []*vector.Vector) *keyColumns {
	k.keys, k.vectors = keys, k.vectors[:0]
	for _, key := range keys {
		k.vectors = append(k.vectors, columns[key.Column])
	}
	return k
}

func (k *keyColumns) ended(at keyPosition) bool { return at.key == len(k.keys) }

// after returns the position of a row's next word.
func (k *keyColumns) after(at keyPosition, row uint32) keyPosition {
	var more bool
	switch v := k.vectors[at.key]; {
	case at.word == nullWord:
		more = !v.IsNull(int(row))
	case v.Kind == vector.Bytes:
		more = int(v.Ends[row]-v.Starts[row]) > (at.word+1)*wordBytes
	default:
		more = v.Kind == vector.Int128 && at.word == 0
	}
	if more {
		return keyPosition{at.key, at.word + 1}
	}
	return keyPosition{at.key + 1, nullWord}
}

// fork returns the bit of a word that decides the position of the next, if any does.
func (k *keyColumns) fork(at keyPosition) uint64 {
	if at.word == nullWord {
		return 1
	}
	return goesOn * kernel.Bit(k.vectors[at.key].Kind == vector.Bytes)
}

// skip passes a word that cannot differ between the rows.
func (k *keyColumns) skip(at keyPosition) keyPosition {
	if at.word == nullWord && !k.ended(at) && k.vectors[at.key].Valid == nil {
		at.word = 0
	}
	return at
}

// load sets words[i] to a word of the row in the low half of items[i].
func (k *keyColumns) load(words, items []uint64, at keyPosition) {
	v, key := k.vectors[at.key], k.keys[at.key]
	words = words[:len(items)]
	if at.word == nullWord {
		for i, item := range items {
			words[i] = kernel.Bit(v.IsNull(int(uint32(item))) != key.NullsFirst)
		}
		return
	}
	flip := -kernel.Bit(key.Descending)
	switch v.Kind {
	case vector.Bool:
		for i, item := range items {
			words[i] = kernel.Bit(v.Bits().Get(int(uint32(item)))) ^ flip
		}
	case vector.Int8:
		loadIntegers[int8](words, items, v, flip^signBit)
	case vector.Int16:
		loadIntegers[int16](words, items, v, flip^signBit)
	case vector.Int32:
		loadIntegers[int32](words, items, v, flip^signBit)
	case vector.Int64:
		loadIntegers[int64](words, items, v, flip^signBit)
	case vector.Uint8:
		loadIntegers[uint8](words, items, v, flip)
	case vector.Uint16:
		loadIntegers[uint16](words, items, v, flip)
	case vector.Uint32:
		loadIntegers[uint32](words, items, v, flip)
	case vector.Uint64:
		loadIntegers[uint64](words, items, v, flip)
	case vector.Float32:
		loadFloats[float32](words, items, v, flip)
	case vector.Float64:
		loadFloats[float64](words, items, v, flip)
	case vector.Int128:
		halves := mem.Cast[[2]uint64](v.Data)
		flip ^= signBit * kernel.Bit(at.word == 0)
		for i, item := range items {
			words[i] = halves[uint32(item)][1-at.word] ^ flip
		}
	default:
		loadStrings(words, items, v, at.word*wordBytes, flip)
	}
}

func loadIntegers[T kernel.Integer](words, items []uint64, v *vector.Vector, flip uint64) {
	values := mem.Cast[T](v.Data)
	for i, item := range items[:len(words)] {
		words[i] = uint64(values[uint32(item)]) ^ flip
	}
}

func loadFloats[T kernel.Float](words, items []uint64, v *vector.Vector, flip uint64) {
	const infinity = 0x7ff << 52
	values := mem.Cast[T](v.Data)
	for i, item := range items[:len(words)] {
		word := math.Float64bits(float64(values[uint32(item)]))
		magnitude, negative := word&^signBit, uint64(int64(word)>>63)
		if magnitude > infinity {
			magnitude, negative = infinity+1, 0
		}
		words[i] = (magnitude ^ negative - negative) ^ signBit ^ flip
	}
}

func loadStrings(words, items []uint64, v *vector.Vector, depth int, flip uint64) {
	data, starts, ends := v.Data, v.Starts, v.Ends[:len(v.Starts)]
	for i, item := range items[:len(words)] {
		from := int(starts[uint32(item)]) + depth
		left := min(uint64(int(ends[uint32(item)])-from), goesOn)
		var word uint64
		if from+8 <= len(data) {
			word = binary.BigEndian.Uint64(data[from:])
		} else {
			word = bits.ReverseBytes64(kernel.LoadWord(data, from))
		}
		words[i] = (word&^(math.MaxUint64>>(8*left)|0xff) | left) ^ flip
	}
}

// Long strings are compared in strides, while all of a stride is equal.
const (
	strideWords = 32
	strideBytes = strideWords * wordBytes
)

// startsStride reports whether a position is deep in a string, where a stride starts.
func (at keyPosition) startsStride() bool { return at.word > 0 && at.word%strideWords == 0 }

// stride returns the bytes of a row's stride, or nil unless its string goes on after them.
func (k *keyColumns) stride(at keyPosition, row uint32) []byte {
	if rest := k.vectors[at.key].Bytes(int(row))[at.word*wordBytes:]; len(rest) > strideBytes {
		return rest[:strideBytes]
	}
	return nil
}

// skipEqual passes the strides in which two rows are equal.
func (k *keyColumns) skipEqual(at keyPosition, row uint32, other *keyColumns, otherRow uint32) keyPosition {
	for ; at.startsStride(); at.word += strideWords {
		if stride := k.stride(at, row); stride == nil || !bytes.Equal(stride, other.stride(at, otherRow)) {
			break
		}
	}
	return at
}

// skipShared passes the strides in which all of some rows are equal.
func (k *keyColumns) skipShared(items []uint64, at keyPosition) keyPosition {
	for ; at.startsStride(); at.word += strideWords {
		stride := k.stride(at, uint32(items[0]))
		differs := func(item uint64) bool { return !bytes.Equal(stride, k.stride(at, uint32(item))) }
		if stride == nil || slices.ContainsFunc(items[1:], differs) {
			break
		}
	}
	return at
}

// word returns one word of one row.
func (k *keyColumns) word(at keyPosition, row uint32) uint64 {
	var word [1]uint64
	k.load(word[:], []uint64{uint64(row)}, at)
	return word[0]
}

// compare orders a row and a row of other columns with the same keys.
func (k *keyColumns) compare(row uint32, other *keyColumns, otherRow uint32) int {
	for at := firstPosition; !k.ended(at); at = k.after(at, row) {
		if at != k.skip(at) && at != other.skip(at) {
			continue
		}
		at = k.skipEqual(at, row, other, otherRow)
		if order := cmp.Compare(k.word(at, row), other.word(at, otherRow)); order != 0 {
			return order
		}
	}
	return 0
}
