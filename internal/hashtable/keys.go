package hashtable

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Keys are the packed keys of some rows.
type Keys struct {
	Layout *Layout
	Len    int
	words  []uint64 // each row's side by side, so that moving a key touches one cache line
	// long has, for each key column with a long string among these rows, a flat
	// vector that holds at least those strings.
	long           []*vector.Vector
	memory, packed []uint64
	spans, views   []vector.Buffer
}

// resize makes room for n rows of arbitrary content.
func (k *Keys) resize(l *Layout, n int) {
	k.memory = mem.Resize(k.memory, l.words*n)
	k.view(l, k.memory)
}

func (k *Keys) view(l *Layout, words []uint64) {
	k.Layout, k.Len, k.words = l, len(words)/l.words, words
	k.long, k.spans = mem.Resize(k.long, len(l.fields)), mem.ExtendTo(k.spans, len(l.fields))
	clear(k.long)
}

// Slice makes k a view of the rows [from, from+n) of other keys.
func (k *Keys) Slice(of *Keys, from, n int) {
	k.view(of.Layout, of.words[from*of.Layout.words:][:n*of.Layout.words])
	for i, long := range of.long {
		if long != nil {
			k.long[i] = k.spans[i].Slice(long, from, n)
		}
	}
}

// Take sets k to the given rows of other keys.
func (k *Keys) Take(of *Keys, rows []uint32) {
	k.resize(of.Layout, len(rows))
	kernel.GatherKeys(k.words, of.words, rows, k.Layout.words)
	for i, long := range of.long {
		if long != nil {
			k.long[i] = k.spans[i].Take(long, rows)
		}
	}
}

// AppendColumns appends views of the keys as columns, some of them nil, which can be
// stored like any others. Only all their rows together mean something.
func (k *Keys) AppendColumns(columns []*vector.Vector) []*vector.Vector {
	k.views = mem.ExtendTo(k.views, k.Layout.words)
	for w := range k.Layout.words {
		columns = append(columns, k.views[w].View(arrow.PrimitiveTypes.Uint64, k.Len, mem.Cast[byte](k.words[w*k.Len:][:k.Len])))
	}
	return append(columns, k.long...)
}

// SetColumns undoes AppendColumns for keys in layout l, and returns the columns after theirs.
func (k *Keys) SetColumns(l *Layout, columns []*vector.Vector) []*vector.Vector {
	k.resize(l, columns[0].Len)
	for w, column := range columns[:l.words] {
		copy(k.words[w*k.Len:], vector.Values[uint64](column))
	}
	return columns[l.words+copy(k.long, columns[l.words:]):]
}

// Fingerprint sets dst to hashes that depend on the keys' values alone, and so
// agree between workers whose layouts have widened differently.
func (k *Keys) Fingerprint(dst []uint64) {
	const withoutLength = 1<<56 - 1
	dst = dst[:k.Len]
	clear(dst)
	for i := range k.Layout.fields {
		f := &k.Layout.fields[i]
		words, width, mask := k.words[f.word:], k.Layout.words, f.mask()
		if f.bits > wideBits {
			v := k.paddedStrings(&k.spans[i], f)
			k.packed = mem.Resize(k.packed, 2*k.Len)
			words, width = k.packed, 2
			kernel.PackStrings(words, width, v.Data, v.Starts, v.Ends, k.Layout.stringSeeds)
		}
		if f.bits >= wideBits {
			kernel.AddProducts(dst, words[1:], width, 0, withoutLength, f.weights[1])
		} else if f.kind == vector.Bytes {
			mask >>= 8
		}
		kernel.AddProducts(dst, words, width, f.shift, mask, f.weights[0])
	}
	kernel.Hash(dst, dst, 1, ^k.Layout.seed)
}

// paddedStrings views the strings of a field of more than two words.
func (k *Keys) paddedStrings(b *vector.Buffer, f *field) *vector.Vector {
	v := b.Spans(f.typ, k.Len, mem.Cast[byte](k.words))
	for row := range v.Starts {
		word := row*k.Layout.words + f.word
		v.Starts[row] = uint32(8 * word)
		v.Ends[row] = uint32(8*word) + uint32(k.words[word+f.bits/64-1]>>56)
	}
	return v
}

// extract returns some bits of one word of each key, in dst or in the keys' memory.
func (k *Keys) extract(dst []uint64, word, shift int, mask uint64) []uint64 {
	words, width := k.words, k.Layout.words
	if width == 1 && mask == math.MaxUint64 {
		return words
	}
	kernel.Extract(dst[:k.Len], words[word:], width, shift, mask)
	return dst[:k.Len]
}
