package group

import (
	"encoding/binary"
	"math"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
	"github.com/sluice/sluice/vector/kernel"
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
	low, high  []uint64
}

// Encode packs the keys of one or more rows. The result is valid until the next
// call, and for no longer than the columns. Its layout is l if that can hold the
// keys, and else a wider one.
func (e *Encoder) Encode(l *Layout, columns []*vector.Vector) *Keys {
	e.columns = mem.ExtendTo(e.columns, len(columns))
	for !e.try(l, columns) {
		l = l.widen(func(key int) need {
			n := need{nullable: columns[key].Nulls() > 0}
			if columns[key].Kind == vector.Bytes {
				n.bits = stringBits(e.columns[key].longest)
			}
			return n
		})
	}
	return &e.keys
}

func (e *Encoder) try(l *Layout, columns []*vector.Vector) (fits bool) {
	k := &e.keys
	k.resize(l, columns[0].Len)
	e.scratch = mem.Resize(e.scratch, k.Len)
	whole := 0 // words that one field fills; they come first
	for i := range l.fields {
		whole += l.fields[i].bits / 64
	}
	clear(k.memory[whole*k.Len:])

	fits = true
	for i, v := range columns {
		f, c := &l.fields[i], &e.columns[i]
		low, high := e.scratch, []uint64(nil)
		if f.bits >= 64 {
			low = k.words[f.word]
		}
		if f.bits == widestBit {
			high = k.words[f.word+1]
		}
		c.encode(low, high, v, f, l)
		if f.bits < 64 {
			deposit(k.words[f.word], low, f.shift)
		}
		if c.longest > maxShort {
			k.long[i] = c.flat.Flatten(v)
		}
		hasNulls := v.Nulls() > 0
		if hasNulls && !f.nullable || f.kind == vector.Bytes && stringBits(c.longest) > f.bits {
			fits = false
		} else if hasNulls {
			e.markNulls(v, f, high)
		}
	}
	return fits
}

func deposit(words, values []uint64, shift int) {
	values = values[:len(words)]
	for row := range words {
		words[row] |= values[row] << (shift & 63)
	}
}

// markNulls replaces whatever lay under the NULLs by the null bit.
func (e *Encoder) markNulls(v *vector.Vector, f *field, high []uint64) {
	e.nulls = e.nulls.Resize(v.Len)
	e.nulls.Not(v.Valid, v.Len)
	words, flags, mask := e.keys.words[f.word], e.keys.words[f.nullWord], f.mask()<<f.shift
	for row := range e.nulls.Ones() {
		words[row] &^= mask
		flags[row] |= f.nullBit
		if high != nil {
			high[row] = 0
		}
	}
}

// encode writes each value's bits to low and, for the widest fields, high.
func (c *columnEncoder) encode(low, high []uint64, v *vector.Vector, f *field, l *Layout) {
	if v.Dict == nil || v.Dict.Values.Len >= v.Dict.Rows { // entries that never repeat are not worth keeping
		c.encodeFlat(low, high, c.flat.Flatten(v), f, l)
		return
	}
	if entries := &v.Dict.Values; c.dictionary != v.Dict.ID || c.bits != f.bits {
		c.dictionary, c.bits = v.Dict.ID, f.bits
		c.low, c.high = mem.Resize(c.low, entries.Len), mem.Resize(c.high, entries.Len*(f.bits/widestBit))
		c.encodeFlat(c.low, c.high, entries, f, l)
	}
	kernel.Gather(low, c.low, v.Codes)
	if high != nil {
		kernel.Gather(high, c.high, v.Codes)
	}
}

func (c *columnEncoder) encodeFlat(low, high []uint64, v *vector.Vector, f *field, l *Layout) {
	switch {
	case v.Kind == vector.Bytes && f.bits == widestBit:
		c.longest = max(c.longest, encodeWideStrings(low, high, v, l.hashLong))
	case v.Kind == vector.Bytes:
		c.longest = max(c.longest, encodeNarrowStrings(low, v, f.bits))
	case v.Kind == vector.Bool:
		bits := v.Bits()
		for row := range low {
			low[row] = kernel.Bit(bits.Get(row))
		}
	case v.Kind == vector.Float32:
		for row, x := range vector.Values[float32](v) {
			low[row] = uint64(math.Float32bits(canonical(x)))
		}
	case v.Kind == vector.Float64:
		for row, x := range vector.Values[float64](v) {
			low[row] = math.Float64bits(canonical(x))
		}
	case f.bits == 8:
		kernel.Convert(low, vector.Values[uint8](v))
	case f.bits == 16:
		kernel.Convert(low, vector.Values[uint16](v))
	case f.bits == 32:
		kernel.Convert(low, vector.Values[uint32](v))
	case f.bits == 64:
		copy(low, vector.Values[uint64](v))
	default:
		for row, halves := range mem.Cast[[2]uint64](v.Data) {
			low[row], high[row] = halves[0], halves[1]
		}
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

// keptBytes masks the first n bytes of two words, for each short length n.
var keptBytes = func() (masks [maxShort + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// encodeNarrowStrings packs strings into fields of up to one word, and returns a
// length that needs as wide a field as the longest. If that exceeds the field,
// the output is void.
func encodeNarrowStrings(dst []uint64, v *vector.Vector, bits int) (longest int) {
	data, ends, dst := v.Data, v.Ends[:len(v.Starts)], dst[:len(v.Starts)]
	var lengths uint32
	for row, start := range v.Starts {
		length := ends[row] - start
		lengths |= length
		dst[row] = vector.LoadWord(data, int(start))&keptBytes[length%16][0] | uint64(length)<<((bits-8)&63)
	}
	return int(lengths)
}

// encodeWideStrings is encodeNarrowStrings for two words, which hold any string.
func encodeWideStrings(low, high []uint64, v *vector.Vector, hashLong func([]byte) uint64) (longest int) {
	data, n := v.Data, len(v.Starts)
	ends, low, high := v.Ends[:n], low[:n], high[:n]
	var lengths uint32
	for row, start := range v.Starts {
		at, length := int(start), ends[row]-start
		lengths |= length
		switch kept := &keptBytes[length%16]; {
		case length <= maxShort && at+16 <= len(data):
			both := (*[16]byte)(data[at : at+16])
			low[row] = binary.LittleEndian.Uint64(both[:]) & kept[0]
			high[row] = binary.LittleEndian.Uint64(both[8:])&kept[1] | uint64(length)<<56
		case length <= maxShort:
			low[row] = vector.LoadWord(data, at) & kept[0]
			high[row] = vector.LoadWord(data, at+8)&kept[1] | uint64(length)<<56
		default:
			low[row], high[row] = hashLong(data[at:ends[row]]), longMark|uint64(length)
		}
	}
	return int(lengths)
}
