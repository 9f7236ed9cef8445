package clickhouse

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

const (
	dictionaryVersion = 1
	// ownEntries are the flags of a block that brings its own dictionary. The two lowest bits tell the codes' width.
	ownEntries = 0x600
)

// A dictionary writes a LowCardinality column: each distinct value of the block once, and
// a code for each row. The rows 'b', 'a', NULL, 'b' make these streams:
//
//	head      flags, 3 entries
//	entries   '' 'b' 'a'
//	count     4 rows
//	codes     1 2 0 1
//
// Code 0 is for NULL. Where a vector has codes, only its entries are hashed, and its
// codes are translated.
type dictionary struct {
	head, entries, count, codes *stream
	valueWidth                  int // or 0 for strings
	codeWidth, size             int // size counts the entries but the first

	known       hashtable.Strings
	source      uint64   // the ID of the dictionary that translation is for
	translation []uint32 // of its codes

	// A batch waits here until all its columns have been checked, since hashing cannot be undone.
	batch  *vector.Vector
	values *vector.Vector // the bytes of its rows or its entries, or nil if the translation has those
	ids    []uint32
	isKept bool // whether the batch's codes serve
}

func (b *block) coded(from arrow.DataType, to columnType) writer {
	d := &dictionary{head: b.newStream(), entries: b.newStream(), count: b.newStream(), codes: b.newStream()}
	bytesOf, ok := b.bytesOf(from, to, &d.valueWidth)
	if !ok {
		return nil
	}
	b.dictionaries = append(b.dictionaries, d)
	var flattened vector.Buffer
	return func(v *vector.Vector) (bad *fault) {
		d.batch, d.values, d.isKept = v, nil, value.WorthEntries(v)
		if v.Nulls() == v.Len || d.isKept && v.Dict.ID == d.source {
			return nil
		} else if d.isKept {
			d.values, bad = bytesOf(&v.Dict.Values)
			d.isKept = bad == nil // or else no row may have that entry
		}
		if !d.isKept {
			d.values, bad = bytesOf(flattened.Flatten(v))
		}
		return bad
	}
}

// bytesOf returns a function that gives each value of a flat vector as the bytes of its entry.
func (b *block) bytesOf(from arrow.DataType, to columnType, width *int) (_ func(*vector.Vector) (*vector.Vector, *fault), ok bool) {
	if to.name == "String" {
		spell := speller(from)
		return func(v *vector.Vector) (*vector.Vector, *fault) { return spell(v), nil }, true
	}
	c, ok := b.converter(from, to)
	*width = c.width
	var data []byte
	var spans vector.Buffer
	return func(v *vector.Vector) (*vector.Vector, *fault) {
		data = mem.Resize(data, v.Len*c.width)
		out, offsets := spans.Offsets(arrow.BinaryTypes.Binary, v.Len, data)
		for row := range offsets {
			offsets[row] = uint32(row * c.width)
		}
		return out, c.convert(data, v)
	}, ok
}

func (d *dictionary) reset() { d.known, d.source, d.size, d.codeWidth = hashtable.Strings{}, 0, 0, 1 }

// commit adds the batch that waits. A column without rows has no bytes at all.
func (d *dictionary) commit() (err error) {
	v := d.batch
	if v.Len == 0 {
		return nil
	} else if len(d.entries.data) == 0 {
		clear(d.entries.extend(max(d.valueWidth, 1)))
	}
	d.ids = mem.Resize(d.ids, v.Len)
	if d.values != nil && d.isKept {
		d.source, d.translation = v.Dict.ID, mem.Resize(d.translation, d.values.Len)
		err = d.intern(d.translation)
	} else if d.values != nil {
		err = d.intern(d.ids)
	}
	if d.isKept && d.source == v.Dict.ID {
		kernel.Gather(d.ids, d.translation, v.Codes)
	}
	for row := range nullRows(v) {
		d.ids[row] = 0
	}
	for d.size>>(8*d.codeWidth) > 0 {
		d.widenCodes()
	}
	putIntegers(d.codes.extend(v.Len*d.codeWidth), d.codeWidth, d.ids)
	d.head.data = binary.LittleEndian.AppendUint64(d.head.data[:0], ownEntries|uint64(bits.TrailingZeros(uint(d.codeWidth))))
	d.head.data = binary.LittleEndian.AppendUint64(d.head.data, uint64(1+d.size))
	d.count.data = binary.LittleEndian.AppendUint64(d.count.data[:0], uint64(len(d.codes.data)/d.codeWidth))
	return err
}

// intern finds the codes of the values, and adds the entries that are new.
func (d *dictionary) intern(codes []uint32) error {
	if err := d.known.Intern(codes, d.values); err != nil {
		return err
	}
	rows := make([]int, d.known.Len()-d.size) // one for each new entry
	for row, id := range codes {
		if int(id) >= d.size {
			rows[int(id)-d.size] = row
		}
		codes[row]++
	}
	d.size = d.known.Len()
	for _, row := range rows {
		if d.valueWidth > 0 {
			d.entries.data = append(d.entries.data, d.values.Bytes(row)...)
		} else {
			d.entries.data = appendString(d.entries.data, d.values.Bytes(row))
		}
	}
	return nil
}

func (d *dictionary) widenCodes() {
	narrow := d.codes.data
	d.codes.data = mem.ExtendTo([]byte(nil), 2*len(narrow))
	for at := 0; at < len(narrow); at += d.codeWidth {
		copy(d.codes.data[2*at:], narrow[at:][:d.codeWidth])
	}
	d.codeWidth *= 2
}
