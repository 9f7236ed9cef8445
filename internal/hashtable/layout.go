// Package hashtable maps keys to dense group ids, by the cheapest way that fits.
//
// A [Layout] packs each row's keys into a few 64-bit words, and a [Table] finds
// those words by hash, a batch at a time. Where the keys have few possible values, a [Direct] array in front of the
// table remembers its answers, so that most rows are neither packed nor hashed.
package hashtable

import (
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// A string lies in the low bytes of its field, with its length in the top byte. A field has
// up to eight words. Once some string is too long for those, or most would waste them, the field is
// hashed: it has two words, and a string that does not fit them is represented by its hash:
//
//	short:  | bytes 0-7 |  | bytes 8-14             length |
//	long:   | hash      |  | length (32)  salt (24)  0xff  |
//
// The salt tells apart long strings whose hashes collide within one table.
const (
	maxShort = 15
	longMark = kernel.LongMark << 56
	saltUnit = 1 << 32
	saltMask = (1<<24 - 1) * saltUnit
	wideBits = 128
	mostBits = 512
)

// A need is what a key column's values have required so far.
type need struct {
	bits     int // a power of two
	hashed   bool
	nullable bool
}

// anyString is the need that all strings fit.
var anyString = need{bits: wideBits, hashed: true}

func stringNeed(length int) need {
	n := need{bits: 16}
	for n.bits < 8*(length+1) {
		if n.bits *= 2; n.bits > mostBits {
			return anyString
		}
	}
	return n
}

func (n need) union(other need) need {
	n = need{max(n.bits, other.bits), n.hashed || other.hashed, n.nullable || other.nullable}
	if n.hashed {
		n.bits = wideBits
	}
	return n
}

// A field is the place of one key column in the words.
type field struct {
	need
	typ         arrow.DataType
	kind        vector.Kind
	word, shift int
	nullWord    int
	nullBit     uint64
	weights     [2]uint64 // of its words in a fingerprint
}

func (f *field) mask() uint64 { return 1<<min(f.bits, 64) - 1 }

// Layout says where each key lies in a row's words. It starts as narrow as the
// types allow, and is replaced by a wider one when a NULL or a longer string turns
// up. Layouts are immutable.
type Layout struct {
	fields []field
	order  []int // of the fields, by their place
	words  int
	spare  bool // whether some word has no field
	shared
}

// shared is common to all layouts that derive from one.
type shared struct {
	minWords    int
	seed        uint64 // random, so that no input can be made to collide
	stringSeeds *kernel.StringSeeds
}

// NewLayout returns the narrowest layout, of at least minWords words, for keys of
// the given types.
func NewLayout(types []arrow.DataType, minWords int) *Layout {
	fields := make([]field, len(types))
	for i, t := range types {
		f := field{typ: t, kind: vector.KindOf(t), weights: [2]uint64{rand.Uint64() | 1, rand.Uint64() | 1}}
		switch f.bits = 8 * f.kind.Width(); f.kind {
		case vector.Bool:
			f.bits = 1
		case vector.Bytes:
			f.need = stringNeed(0)
		}
		fields[i] = f
	}
	seeds := new(kernel.StringSeeds)
	for i := range seeds {
		seeds[i] = rand.Uint64()
	}
	return pack(fields, shared{minWords, rand.Uint64(), seeds})
}

// pack places the widest fields first, which leaves no gaps.
func pack(fields []field, s shared) *Layout {
	l, bit := &Layout{fields: fields, shared: s}, 0
	for size := mostBits; size > 0; size /= 2 {
		for i := range fields {
			if f := &fields[i]; f.bits == size {
				f.word, f.shift, l.order = bit/64, bit%64, append(l.order, i)
				bit += size
			}
		}
	}
	filled := (bit + 63) / 64
	for i := range fields {
		if f := &fields[i]; f.nullable {
			f.nullWord, f.nullBit = bit/64, 1<<(bit%64)
			bit++
		}
	}
	l.words = max((bit+63)/64, s.minWords)
	l.spare = l.words > filled
	return l
}

// Union returns a layout for all keys that either can hold.
func (l *Layout) Union(other *Layout) *Layout {
	return l.widen(func(key int) need { return other.fields[key].need })
}

func (l *Layout) widen(needed func(key int) need) *Layout {
	fields := slices.Clone(l.fields)
	for i := range fields {
		fields[i].need = fields[i].union(needed(i))
	}
	return pack(fields, l.shared)
}

// Equal reports whether the two layouts give the same words for the same keys.
func (l *Layout) Equal(other *Layout) bool {
	return slices.EqualFunc(l.fields, other.fields, func(a, b field) bool { return a.need == b.need })
}
