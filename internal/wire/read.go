package wire

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Value is one occurrence of a field.
type Value struct {
	Field   Field
	Number  uint64 // if it is a varint or has 64 bits
	Bytes   []byte // if it is a string, a message or a packed list; else nil
	content []byte // of any kind, without the tag and the length
}

// First reads a message's first field. The size is negative if that is malformed.
func First(message []byte) (v Value, size int) {
	field, kind, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return v, tagSize
	}
	v.Field, message = field, message[tagSize:]
	switch kind {
	case protowire.VarintType:
		v.Number, size = protowire.ConsumeVarint(message)
	case protowire.Fixed64Type:
		v.Number, size = protowire.ConsumeFixed64(message)
	case protowire.BytesType:
		v.Bytes, size = protowire.ConsumeBytes(message)
	default:
		size = protowire.ConsumeFieldValue(field, kind, message)
	}
	if size < 0 {
		return v, size
	}
	v.content = v.Bytes
	if kind != protowire.BytesType {
		v.content = message[:size]
	}
	return v, tagSize + size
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
			v, size := First(rest)
			if size < 0 {
				*m.fault = ErrGarbled
				return
			}
			rest = rest[size:]
			if v.Field == field && !yield(Message{v.content, m.fault}) {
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
