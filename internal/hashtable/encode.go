package hashtable

import (
	"math"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Encoder packs key columns into words. The zero Encoder is ready for use.
type Encoder struct {
	keys    Keys
	columns []columnEncoder
	scratch []uint64
	nulls   vector.Bitmap
}

type columnEncoder struct {
	flat    vector.Buffer
	longest int // of the strings seen

	// The packed entries of the last dictionary.
	dictionary uint64
	bits       int
	entries    []uint64
}

// Encode packs the keys of one or more rows. The result is valid until the next
// call, and for no longer than the columns. Its layout is l if that can hold the
// keys, and else a wider one.
func (e *Encoder) Encode(l *Layout, columns []*vector.Vector) *Keys {
	e.columns = mem.ExtendTo(e.columns, len(columns))
	for !e.try(l, columns) {
		l = l.widen(func(key int) need {
			n := e.columns[key].needOf(columns[key])
			if n.bits == mostBits && l.fields[key].bits < mostBits && !fillsHalf(e.columns[key].flat.Flatten(columns[key])) {
				return n.union(anyString)
			}
			return n
		})
	}
	return &e.keys
}

// fillsHalf reports whether strings would fill half of the widest field, and so take little more room there than in a heap.
func fillsHalf(v *vector.Vector) bool {
	bytes := 0
	for row := range v.Len {
		if !v.IsNull(row) {
			bytes += len(v.Bytes(row))
		}
	}
	return 2*8*bytes >= mostBits*(v.Len-v.Nulls())
}

// needOf is for a column that has just been packed.
func (c *columnEncoder) needOf(v *vector.Vector) (n need) {
	if v.Kind == vector.Bytes {
		n = stringNeed(c.longest)
	}
	n.nullable = v.Nulls() > 0
	return n
}

func (e *Encoder) try(l *Layout, columns []*vector.Vector) (fits bool) {
	k := &e.keys
	k.resize(l, columns[0].Len)
	e.scratch = mem.Resize(e.scratch, k.Len)
	if l.spare {
		clear(k.words)
	}
	fits = true
	for _, i := range l.order {
		f, c, v := &l.fields[i], &e.columns[i], columns[i]
		switch {
		case f.bits == mostBits:
			encodeWide[[8]uint64](c, k.words[f.word:], v, l)
		case f.bits > wideBits:
			encodeWide[[4]uint64](c, k.words[f.word:], v, l)
		case f.bits == wideBits:
			encodeWide[[2]uint64](c, k.words[f.word:], v, l)
		case l.words == 1 && f.shift == 0:
			c.encode(k.words, v, f)
		default:
			c.encode(e.scratch, v, f)
			kernel.Deposit(k.words[f.word:], l.words, e.scratch, f.shift) // a word's lowest field comes first
		}
		if f.hashed && c.longest > maxShort {
			k.long[i] = c.flat.Flatten(v)
		}
		fits = fits && f.union(c.needOf(v)) == f.need
	}
	for i, v := range columns {
		if fits && v.Valid != nil {
			e.markNulls(v, &l.fields[i])
		}
	}
	return fits
}

// markNulls replaces whatever lay under the NULLs by the null bit.
func (e *Encoder) markNulls(v *vector.Vector, f *field) {
	e.nulls = e.nulls.Resize(v.Len)
	e.nulls.Not(v.Valid, v.Len)
	words, width, mask := e.keys.words, e.keys.Layout.words, f.mask()<<f.shift
	for row := range e.nulls.Ones() {
		words[row*width+f.word] &^= mask
		words[row*width+f.nullWord] |= f.nullBit
		for w := 1; w < f.bits/64; w++ {
			words[row*width+f.word+w] = 0
		}
	}
}

// packsEntries reports whether v has a dictionary whose entries are worth packing,
// which those that never repeat are not, and whether that is still to do.
func (c *columnEncoder) packsEntries(v *vector.Vector, bits int) (worthwhile, stale bool) {
	if v.Dict == nil || v.Dict.Values.Len >= v.Dict.Rows {
		return false, false
	}
	stale = c.dictionary != v.Dict.ID || c.bits != bits
	c.dictionary, c.bits, c.entries = v.Dict.ID, bits, mem.Resize(c.entries, v.Dict.Values.Len*((bits+63)/64))
	return true, stale
}

// encode writes each value's bits to a word of dst.
func (c *columnEncoder) encode(dst []uint64, v *vector.Vector, f *field) {
	worthwhile, stale := c.packsEntries(v, f.bits)
	if !worthwhile {
		c.encodeFlat(dst, c.flat.Flatten(v), f)
		return
	} else if stale {
		c.encodeFlat(c.entries, &v.Dict.Values, f)
	}
	kernel.Gather(dst, c.entries, v.Codes)
}

// encodeWide writes each value to the first words of a key.
func encodeWide[Words [2]uint64 | [4]uint64 | [8]uint64](c *columnEncoder, dst []uint64, v *vector.Vector, l *Layout) {
	words := mem.SizeOf[Words]() / 8
	worthwhile, stale := c.packsEntries(v, 64*words)
	if !worthwhile {
		c.encodeFlatWide(dst, words, l.words, c.flat.Flatten(v), l)
		return
	} else if stale {
		c.encodeFlatWide(c.entries, words, words, &v.Dict.Values, l)
	}
	entries, width := mem.Cast[Words](c.entries), l.words
	for row, code := range v.Codes {
		mem.Cast[Words](dst[row*width:])[0] = entries[code]
	}
}

// encodeFlatWide writes each value to the first so many of width words.
func (c *columnEncoder) encodeFlatWide(dst []uint64, words, width int, v *vector.Vector, l *Layout) {
	if 64*words > wideBits {
		c.longest = max(c.longest, kernel.PadStrings(dst, words, width, v.Data, v.Starts, v.Ends))
		return
	} else if v.Kind == vector.Bytes {
		c.longest = max(c.longest, maxShort, kernel.PackStrings(dst, width, v.Data, v.Starts, v.Ends, l.stringSeeds))
		return
	}
	for row, halves := range mem.Cast[[2]uint64](v.Data) {
		*(*[2]uint64)(dst[row*width:]) = halves
	}
}

func (c *columnEncoder) encodeFlat(dst []uint64, v *vector.Vector, f *field) {
	switch {
	case v.Kind == vector.Bytes:
		c.longest = max(c.longest, encodeNarrowStrings(dst, v, f.bits))
	case v.Kind == vector.Bool:
		bits := v.Bits()
		for row := range dst {
			dst[row] = kernel.Bit(bits.Get(row))
		}
	case v.Kind == vector.Float32:
		for row, x := range vector.Values[float32](v) {
			dst[row] = uint64(math.Float32bits(canonical(x)))
		}
	case v.Kind == vector.Float64:
		for row, x := range vector.Values[float64](v) {
			dst[row] = math.Float64bits(canonical(x))
		}
	case f.bits == 8:
		kernel.Convert(dst, vector.Values[uint8](v))
	case f.bits == 16:
		kernel.Convert(dst, vector.Values[uint16](v))
	case f.bits == 32:
		kernel.Convert(dst, vector.Values[uint32](v))
	default:
		copy(dst, vector.Values[uint64](v))
	}
}

// canonical gives floats that are equal as keys the same bits: there is one NaN
// and one zero.
func canonical[T kernel.Float](x T) T {
	if x != x {
		return T(math.NaN())
	}
	return x + 0 // -0 + 0 is 0
}

// keptBytes masks the first n bytes of a word.
var keptBytes = [16]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1}

// encodeNarrowStrings packs strings into fields of up to one word, and returns a
// length that needs as wide a field as the longest. If that exceeds the field,
// the output is void.
func encodeNarrowStrings(dst []uint64, v *vector.Vector, bits int) (longest int) {
	data, ends, dst := v.Data, v.Ends[:len(v.Starts)], dst[:len(v.Starts)]
	var lengths uint32
	for row, start := range v.Starts {
		length := ends[row] - start
		lengths |= length
		dst[row] = kernel.LoadWord(data, int(start))&keptBytes[length%16] | uint64(length)<<((bits-8)&63)
	}
	return int(lengths)
}
