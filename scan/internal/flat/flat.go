// Package flat reads FlatBuffers, the encoding of Arrow's metadata, and trusts no offset in them.
package flat

import "encoding/binary"

// A buffer is FlatBuffers data. What lies outside it reads as zero, and is noted.
type buffer struct {
	data   []byte
	failed bool
}

// Table is an object in a buffer. The zero place stands for an absent one,
// which has no fields.
type Table struct {
	buffer *buffer
	at     int
}

// Root returns the table that data starts with.
func Root(data []byte) Table {
	b := &buffer{data: data}
	return Table{b, b.follow(0)}
}

func (b *buffer) slice(at, size int) []byte {
	if at < 0 || size < 0 || at > len(b.data)-size {
		b.failed = true
		return nil
	}
	return b.data[at : at+size]
}

// int reads a signed number of size bytes.
func (b *buffer) int(at, size int) int64 {
	var word [8]byte
	copy(word[8-size:], b.slice(at, size))
	return int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*size)
}

// follow only leads forward, so no object can contain itself.
func (b *buffer) follow(at int) int {
	distance := int(b.int(at, 4))
	if distance <= 0 {
		b.failed = true
		return 0
	}
	return at + distance
}

// Exists reports whether the table is there.
func (t Table) Exists() bool { return t.at != 0 }

// Size returns the bytes of all the data.
func (t Table) Size() int { return len(t.buffer.data) }

// Fail notes that the data is damaged.
func (t Table) Fail() { t.buffer.failed = true }

// Failed reports whether anything read so far lay outside the data.
func (t Table) Failed() bool { return t.buffer.failed }

// Place returns where a field is, or 0.
func (t Table) Place(field int) int {
	if t.at == 0 {
		return 0
	}
	slots := t.at - int(t.buffer.int(t.at, 4))
	if slot := 4 + 2*field; slot+2 <= int(uint16(t.buffer.int(slots, 2))) {
		if offset := int(uint16(t.buffer.int(slots+slot, 2))); offset != 0 {
			return t.at + offset
		}
	}
	return 0
}

// Int reads a signed field of size bytes, or 0 if it is absent.
func (t Table) Int(field, size int) int64 { return t.IntOr(field, size, 0) }

// IntOr is Int with another default.
func (t Table) IntOr(field, size int, absent int64) int64 {
	if at := t.Place(field); at != 0 {
		return t.buffer.int(at, size)
	}
	return absent
}

// Table returns the table that a field refers to.
func (t Table) Table(field int) Table {
	if at := t.Place(field); at != 0 {
		return Table{t.buffer, t.buffer.follow(at)}
	}
	return Table{buffer: t.buffer}
}

// Vector returns the elements, of size bytes each, and where they start.
func (t Table) Vector(field, size int) (elements []byte, at int) {
	at = t.Table(field).at
	if at == 0 {
		return nil, 0
	}
	return t.buffer.slice(at+4, size*int(t.buffer.int(at, 4))), at + 4
}

// Tables returns the tables that a field lists.
func (t Table) Tables(field int) []Table {
	elements, at := t.Vector(field, 4)
	tables := make([]Table, len(elements)/4)
	for i := range tables {
		tables[i] = Table{t.buffer, t.buffer.follow(at + 4*i)}
	}
	return tables
}

// Ints appends all the 64-bit words of a vector whose elements have so many each.
func (t Table) Ints(dst []int64, field, words int) []int64 {
	elements, _ := t.Vector(field, 8*words)
	for ; len(elements) > 0; elements = elements[8:] {
		dst = append(dst, int64(binary.LittleEndian.Uint64(elements)))
	}
	return dst
}
