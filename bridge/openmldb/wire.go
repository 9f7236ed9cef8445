package openmldb

import (
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Requests use only fields below 16, whose tags take one byte. They write zeros too,
// since the tablet tells a part_id of 0 from a missing one.

func appendNumber(b []byte, field protowire.Number, n uint64) []byte {
	return binary.AppendUvarint(append(b, byte(field<<3)|byte(protowire.VarintType)), n)
}

func appendBytes[S string | []byte](b []byte, field protowire.Number, s S) []byte {
	return append(binary.AppendUvarint(append(b, byte(field<<3)|byte(protowire.BytesType)), uint64(len(s))), s...)
}

// beginMessage starts a nested message, with one byte for its length.
func beginMessage(b []byte, field protowire.Number) (_ []byte, start int) {
	return append(b, byte(field<<3)|byte(protowire.BytesType), 0), len(b) + 2
}

// endMessage fills in that length.
func endMessage(b []byte, start int) []byte {
	if len(b)-start >= 0x80 {
		return endLongMessage(b, start)
	}
	b[start-1] = byte(len(b) - start)
	return b
}

func endLongMessage(b []byte, start int) []byte {
	var space [binary.MaxVarintLen64]byte
	return slices.Replace(b, start-1, start, protowire.AppendVarint(space[:0], uint64(len(b)-start))...)
}

var errGarbled = errors.New("the answer is not a well-formed message")

// A message is a reply, or a part of one, taken apart. Nested messages share a fault,
// so that a reader looks for it once, at the end.
type message struct {
	fields []field
	fault  *error
}

type field struct {
	id     protowire.Number
	number uint64
	bytes  []byte
}

func parseMessage(data []byte) message { return parseInto(data, new(error)) }

func parseInto(data []byte, fault *error) message {
	m := message{fault: fault}
	for len(data) > 0 {
		id, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			*fault = errGarbled
			break
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		f := field{id: id}
		switch kind {
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(data[tagSize:])
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(data[tagSize:])
		}
		m.fields, data = append(m.fields, f), data[size:]
	}
	return m
}

func (m message) err() error { return *m.fault }

func (m message) all(id protowire.Number) (found []field) {
	for _, f := range m.fields {
		if f.id == id {
			found = append(found, f)
		}
	}
	return found
}

func (m message) last(id protowire.Number) (_ field, ok bool) {
	for _, f := range slices.Backward(m.fields) {
		if f.id == id {
			return f, true
		}
	}
	return field{}, false
}

func (m message) number(id protowire.Number, otherwise int64) int64 {
	if f, ok := m.last(id); ok {
		return int64(f.number)
	}
	return otherwise
}

func (m message) text(id protowire.Number) string {
	f, _ := m.last(id)
	return string(f.bytes)
}

func (m message) child(id protowire.Number) message {
	f, _ := m.last(id)
	return parseInto(f.bytes, m.fault)
}

func (m message) children(id protowire.Number) (found []message) {
	for _, f := range m.all(id) {
		found = append(found, parseInto(f.bytes, m.fault))
	}
	return found
}
