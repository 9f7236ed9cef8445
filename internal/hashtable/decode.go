package hashtable

import (
	"encoding/binary"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Decoder turns packed keys back into columns. The zero Decoder is ready for use.
type Decoder struct {
	columns []*vector.Vector
	memory  []decoded
	scratch []uint64
}

type decoded struct {
	buffer vector.Buffer
	text   []byte
	words  []uint64
}

// Decode returns flat columns, valid until the next call and for no longer than k.
func (d *Decoder) Decode(k *Keys) []*vector.Vector {
	fields := k.Layout.fields
	d.columns, d.memory = mem.Resize(d.columns, len(fields)), mem.ExtendTo(d.memory, len(fields))
	d.scratch = mem.Resize(d.scratch, k.Len)
	for i := range fields {
		switch f, m := &fields[i], &d.memory[i]; {
		case f.bits > wideBits:
			d.columns[i] = k.paddedStrings(&m.buffer, f)
		case f.kind == vector.Bytes && f.bits == wideBits:
			d.columns[i] = m.wideStrings(f, k, k.long[i])
		case f.kind == vector.Bytes:
			d.columns[i] = m.narrowStrings(f, k.extract(d.scratch, f.word, f.shift, f.mask()))
		default:
			d.columns[i] = m.fixed(f, k, d.scratch)
		}
		if f := &fields[i]; f.nullable {
			kernel.InRange(d.memory[i].buffer.Validity(), k.extract(d.scratch, f.nullWord, 0, f.nullBit), 0, 0)
		}
	}
	return d.columns
}

func (m *decoded) fixed(f *field, k *Keys, scratch []uint64) *vector.Vector {
	switch f.bits {
	case 64:
		m.words = mem.Resize(m.words, k.Len)
		return m.buffer.View(f.typ, k.Len, mem.Cast[byte](k.extract(m.words, f.word, 0, f.mask())))
	case wideBits:
		v := m.buffer.Flat(f.typ, k.Len)
		pairs := mem.Cast[[2]uint64](v.Data)
		for row := range pairs {
			pairs[row] = [2]uint64(k.words[row*k.Layout.words+f.word:])
		}
		return v
	}
	v, values := m.buffer.Flat(f.typ, k.Len), k.extract(scratch, f.word, f.shift, f.mask())
	switch f.bits {
	case 1:
		kernel.InRange(v.Bits(), values, 1, 1)
	case 8:
		kernel.Convert(vector.Values[uint8](v), values)
	case 16:
		kernel.Convert(vector.Values[uint16](v), values)
	default:
		kernel.Convert(vector.Values[uint32](v), values)
	}
	return v
}

// Both string decoders store whole words, and let the next string overwrite what
// lay past the end of the last.

func (m *decoded) narrowStrings(f *field, values []uint64) *vector.Vector {
	m.text = mem.Resize(m.text, 8*len(values))
	v, offsets := m.buffer.Offsets(f.typ, len(values), m.text)
	text, ends, at, shift := m.text, offsets[1:][:len(values)], 0, (f.bits-8)&63
	offsets[0] = 0
	for row, value := range values {
		binary.LittleEndian.PutUint64(text[at:at+8], value)
		at += int(value >> shift)
		ends[row] = uint32(at)
	}
	return v
}

func (m *decoded) wideStrings(f *field, k *Keys, long *vector.Vector) *vector.Vector {
	size := 16 * k.Len
	if long != nil {
		everyHigh := uint64(longMark)
		for row, start := range long.Starts {
			size += int(long.Ends[row] - start)
			everyHigh &= k.words[row*k.Layout.words+f.word+1]
		}
		if everyHigh == longMark {
			return m.buffer.Slice(long, 0, k.Len)
		}
	}
	m.text = mem.Resize(m.text, size)
	v, offsets := m.buffer.Offsets(f.typ, k.Len, m.text)
	text, ends, words, width, at := m.text, offsets[1:], k.words[f.word:], k.Layout.words, 0
	offsets[0] = 0
	for row := range ends {
		if low, high := words[row*width], words[row*width+1]; high >= longMark {
			at += copy(text[at:], long.Bytes(row))
		} else {
			both := (*[16]byte)(text[at : at+16])
			binary.LittleEndian.PutUint64(both[:], low)
			binary.LittleEndian.PutUint64(both[8:], high)
			at += int(high >> 56)
		}
		ends[row] = uint32(at)
	}
	return v
}
