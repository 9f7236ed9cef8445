package kernel

import "encoding/binary"

// LoadWord returns the eight bytes from data[at] on as a little-endian number,
// with zeros for those past the end.
func LoadWord(data []byte, at int) uint64 {
	if at+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[at:])
	}
	var word uint64
	for i := len(data) - 1; i >= at; i-- {
		word = word<<8 | uint64(data[i])
	}
	return word
}
