package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Past either limit, a chunk's remaining pages are plain.
const (
	dictionaryEntries = 1 << 14
	dictionaryBytes   = 256 << 10
)

// A dictionary numbers the distinct integers or strings of a chunk.
type dictionary struct {
	page  []byte   // the entries, plainly encoded
	keys  []uint64 // each integer, or the place of each string in page
	slots *[2 * dictionaryEntries]uint16
	seed  maphash.Seed
}

// A coding is the codes of one page, and the memory for finding them.
type coding struct {
	codes         []uint32
	words, hashes []uint64
}

func (d *dictionary) reset() {
	if len(d.keys) > 0 {
		clear(d.slots[:])
	}
	d.page, d.keys = d.page[:0], d.keys[:0]
}

// encode sets the codes of v and widens b to its values, unless they are of
// another type or too many.
func (d *dictionary) encode(c *coding, v *vector.Vector, physical meta.Type, b *bounds) (ok bool) {
	if physical != meta.Int32 && physical != meta.Int64 && physical != meta.ByteArray {
		return false
	}
	if d.slots == nil {
		d.slots, d.seed = new([2 * dictionaryEntries]uint16), maphash.MakeSeed()
	}
	c.codes = mem.Resize(c.codes, v.Len)
	if physical == meta.ByteArray {
		return d.encodeStrings(c.codes, v, b)
	}
	b.add(v)
	return d.encodeIntegers(c, v)
}

func (d *dictionary) encodeIntegers(c *coding, v *vector.Vector) bool {
	width, words := v.Kind.Width(), mem.Cast[uint64](v.Data)
	if width == 4 {
		c.words = mem.Resize(c.words, v.Len)
		words = c.words
		kernel.Convert(words, vector.Values[uint32](v))
	}
	c.hashes = mem.Resize(c.hashes, v.Len)
	kernel.Hash(c.hashes, words, 1, maphash.String(d.seed, ""))
	slots, codes := d.slots, c.codes
	for row, at := range c.hashes {
		slot := &slots[at%uint64(len(slots))]
		for ; *slot != 0 && d.keys[*slot-1] != words[row]; slot = &slots[at%uint64(len(slots))] {
			at++
		}
		if *slot == 0 && !d.add(slot, words[row], nil, v.Data[row*width:][:width]) {
			return false
		}
		codes[row] = uint32(*slot - 1)
	}
	return true
}

func (d *dictionary) encodeStrings(codes []uint32, v *vector.Vector, b *bounds) bool {
	slots := d.slots
	entry := func(key uint64) []byte { return d.page[uint32(key) : key>>32] }
	for row := range codes {
		value := v.Bytes(row)
		at := maphash.Bytes(d.seed, value)
		slot := &slots[at%uint64(len(slots))]
		for ; *slot != 0 && !bytes.Equal(entry(d.keys[*slot-1]), value); slot = &slots[at%uint64(len(slots))] {
			at++
		}
		if *slot == 0 {
			start, length := uint64(len(d.page)+4), binary.LittleEndian.AppendUint32(make([]byte, 0, 4), uint32(len(value)))
			b.addString(value)
			if !d.add(slot, (start+uint64(len(value)))<<32|start, length, value) {
				return false
			}
		}
		codes[row] = uint32(*slot - 1)
	}
	return true
}

func (d *dictionary) add(slot *uint16, key uint64, prefix, value []byte) (ok bool) {
	if len(d.keys) == dictionaryEntries || len(d.page)+len(value) > dictionaryBytes {
		return false
	}
	d.keys, d.page = append(d.keys, key), append(append(d.page, prefix...), value...)
	*slot = uint16(len(d.keys))
	return true
}
