// Package wire writes and reads the proto2 messages of targets, field by field. It
// writes zeros too, since their servers tell those from absent fields.
package wire

import (
	"encoding/binary"
	"errors"
	"iter"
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

// ErrGarbled is the fault of bytes that are no message.
var ErrGarbled = errors.New("the answer is not a well-formed message")

// Message is a message, or the content of any of its fields. All that come from one
// [Parse] share a fault, so that a reader looks for it once, at the end.
type Message struct {
	Bytes []byte // nil for an absent field
	fault *error
}

// Parse checks a message's own fields. Those of nested ones are checked as they are read.
func Parse(data []byte) Message {
	m := Message{data, new(error)}
	m.Field(0)
	return m
}

// Err returns [ErrGarbled] if anything that was read so far is.
func (m Message) Err() error { return *m.fault }

// Each yields the fields of a number.
func (m Message) Each(field Field) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for rest := m.Bytes; len(rest) > 0; {
			number, kind, tag := protowire.ConsumeTag(rest)
			size := protowire.ConsumeFieldValue(number, kind, rest[max(tag, 0):])
			if tag < 0 || size < 0 {
				*m.fault = ErrGarbled
				return
			}
			content := rest[tag : tag+size]
			if rest = rest[tag+size:]; number != field {
				continue
			}
			if kind == protowire.BytesType {
				content, _ = protowire.ConsumeBytes(content)
			}
			if !yield(Message{content, m.fault}) {
				return
			}
		}
	}
}

// List returns the fields of a number.
func (m Message) List(field Field) []Message { return slices.Collect(m.Each(field)) }

// Field returns the last of those.
func (m Message) Field(field Field) Message {
	last := Message{fault: m.fault}
	for f := range m.Each(field) {
		last = f
	}
	return last
}

// Text returns a field's string.
func (m Message) Text(field Field) string { return string(m.Field(field).Bytes) }

// Number returns a field's integer, or else its default.
func (m Message) Number(field Field, otherwise int64) int64 {
	if f := m.Field(field); f.Bytes != nil {
		return f.Int()
	}
	return otherwise
}

// Int reads the content of a field that is an integer.
func (m Message) Int() int64 {
	n, _ := binary.Uvarint(m.Bytes)
	return int64(n)
}
