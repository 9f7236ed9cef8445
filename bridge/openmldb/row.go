package openmldb

import (
	"encoding/binary"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A row is a header, a bitmap of NULLs, the values of fixed width, an address for each
// string, and the strings. The header is two versions and the size of the row.
const (
	formatVersion = 1
	sizeAt        = 2
	headerBytes   = 6
)

// A rowWriter lays out a batch's rows, a column at a time.
type rowWriter struct {
	prefix      []byte // the header and the bitmap of a row without NULLs
	addressesAt int
	strings     int // columns

	data    []byte
	offsets []int    // of each row, and of the end
	next    []uint32 // the address of each row's next string
}

func newRowWriter(t *Table) rowWriter {
	w := rowWriter{prefix: make([]byte, headerBytes+(len(t.Columns)+7)/8)}
	w.prefix[0], w.prefix[1], w.addressesAt = formatVersion, max(t.SchemaVersion, 1), len(w.prefix)
	if used := len(t.Columns) % 8; used > 0 {
		w.prefix[len(w.prefix)-1] = 0xff << used
	}
	for _, c := range t.Columns {
		w.addressesAt += vector.KindOf(types[c.Type].stored).Width()
		if c.Type.isString() {
			w.strings++
		}
	}
	return w
}

func (w *rowWriter) row(i int) []byte { return w.data[w.offsets[i]:w.offsets[i+1]] }

// rowSize reads the size of the first of some rows.
func rowSize(rows []byte) int { return int(binary.LittleEndian.Uint32(rows[sizeAt:])) }

// addressWidth returns the bytes that an address takes in a row of a size.
func addressWidth(size int) int {
	switch {
	case size < 1<<8:
		return 1
	case size < 1<<16:
		return 2
	case size < 1<<24:
		return 3
	default:
		return 4
	}
}

// measure sets the offsets.
func (w *rowWriter) measure(columns []column, rows int) {
	w.offsets = mem.Resize(w.offsets, rows+1)
	clear(w.offsets)
	sizes := w.offsets[1:]
	for i := range columns {
		if v := columns[i].flat; v.Kind == vector.Bytes {
			for row := range sizes {
				if !v.IsNull(row) {
					sizes[row] += int(v.Ends[row] - v.Starts[row])
				}
			}
		}
	}
	end := 0
	for row, size := range sizes {
		size += w.addressesAt + w.strings
		for width := 1; width < addressWidth(size); width++ {
			size += w.strings
		}
		end += size
		sizes[row] = end
	}
}

// write fills in the rows that were measured.
func (w *rowWriter) write(columns []column) {
	rows := len(w.offsets) - 1
	w.data, w.next = mem.Resize(w.data, w.offsets[rows]), mem.Resize(w.next, rows)
	for i := range w.next {
		row := w.row(i)
		copy(row, w.prefix)
		binary.LittleEndian.PutUint32(row[sizeAt:], uint32(len(row)))
		w.next[i] = uint32(w.addressesAt + w.strings*addressWidth(len(row)))
	}
	at, strings := len(w.prefix), 0
	for i := range columns {
		v := columns[i].flat
		if v.Kind == vector.Bytes {
			w.writeStrings(v, strings)
			strings++
		} else {
			scatter(w.data[at:], w.offsets[:rows], v)
		}
		width := v.Kind.Width()
		for row := 0; v.Valid != nil && row < rows; row++ {
			if v.IsNull(row) {
				data := w.row(row)
				data[headerBytes+i/8] |= 1 << (i % 8)
				clear(data[at : at+width])
			}
		}
		at += width
	}
}

// scatter puts each value of v at its offset.
func scatter(data []byte, offsets []int, v *vector.Vector) {
	switch v.Kind.Width() {
	case 1:
		for row, value := range v.Data[:len(offsets)] {
			data[offsets[row]] = value
		}
	case 2:
		for row, value := range vector.Values[uint16](v)[:len(offsets)] {
			binary.LittleEndian.PutUint16(data[offsets[row]:], value)
		}
	case 4:
		for row, value := range vector.Values[uint32](v)[:len(offsets)] {
			binary.LittleEndian.PutUint32(data[offsets[row]:], value)
		}
	default:
		for row, value := range vector.Values[uint64](v)[:len(offsets)] {
			binary.LittleEndian.PutUint64(data[offsets[row]:], value)
		}
	}
}

// writeStrings writes the nth string of each row.
func (w *rowWriter) writeStrings(v *vector.Vector, nth int) {
	for i, address := range w.next {
		row := w.row(i)
		if !v.IsNull(i) {
			w.next[i] += uint32(copy(row[address:], v.Bytes(i)))
		} else if nth == 0 { // as OpenMLDB's own writer leaves it
			address = 0
		}
		width := addressWidth(len(row))
		switch at := row[w.addressesAt+nth*width:]; width {
		case 1:
			at[0] = byte(address)
		case 2:
			binary.LittleEndian.PutUint16(at, uint16(address))
		case 3: // the one big-endian number of a row
			at[0], at[1], at[2] = byte(address>>16), byte(address>>8), byte(address)
		default:
			binary.LittleEndian.PutUint32(at, address)
		}
	}
}
