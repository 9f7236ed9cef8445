// Package wire writes and reads Protocol Buffers field by field, for targets and for ORC's
// metadata. It writes zeros too, since proto2 servers tell those from absent fields.
package wire

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field is the number of a field. One that is written is below 16, so its tag is one byte.
type Field = protowire.Number

// AppendNumber appends a field of any integer type, or a bool.
func AppendNumber(b []byte, field Field, n uint64) []byte {
	return binary.AppendUvarint(append(b, byte(field<<3)|byte(protowire.VarintType)), n)
}

// AppendHead appends what precedes the bytes of a field.
func AppendHead(b []byte, field Field, size int) []byte {
	return binary.AppendUvarint(append(b, byte(field<<3)|byte(protowire.BytesType)), uint64(size))
}

// AppendBytes appends a field that holds bytes, a string or a message.
func AppendBytes[S string | []byte](b []byte, field Field, s S) []byte {
	return append(AppendHead(b, field, len(s)), s...)
}

// Size returns what a field of so many bytes takes.
func Size(bytes int) int { return 1 + protowire.SizeBytes(bytes) }

// Begin starts a nested message, with one byte for its length.
func Begin(b []byte, field Field) (_ []byte, start int) {
	return append(b, byte(field<<3)|byte(protowire.BytesType), 0), len(b) + 2
}

// End fills in that length.
func End(b []byte, start int) []byte {
	if len(b)-start >= 0x80 {
		return endLong(b, start)
	}
	b[start-1] = byte(len(b) - start)
	return b
}

func endLong(b []byte, start int) []byte {
	var space [binary.MaxVarintLen64]byte
	return slices.Replace(b, start-1, start, protowire.AppendVarint(space[:0], uint64(len(b)-start))...)
}
