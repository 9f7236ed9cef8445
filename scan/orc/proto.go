package orc

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/sluice/sluice/internal/wire"
)

var errMalformed = errors.New("malformed metadata")

// field is one field of a Protocol Buffers message.
type field struct {
	number protowire.Number
	value  uint64 // if it is a number of any kind
	bytes  []byte // if it is a string, a message or a packed list; else nil
}

func (f field) signed() int64 { return protowire.DecodeZigZag(f.value) }

// parser walks messages and remembers whether any was malformed.
type parser struct{ err error }

// fields yields the fields of a message, up to the first malformed one.
func (p *parser) fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 {
			v, size := wire.First(message)
			if size < 0 {
				p.err = errMalformed
				return
			}
			message = message[size:]
			if !yield(field{v.Field, v.Number, v.Bytes}) {
				return
			}
		}
	}
}

// record holds the last occurrence of each low-numbered field of a message.
type record [13]field

func (r *record) has(number int) bool { return r[number].number != 0 }

// record indexes a message whose fields of interest do not repeat.
func (p *parser) record(message []byte) (r record) {
	for f := range p.fields(message) {
		if int(f.number) < len(r) {
			r[f.number] = f
		}
	}
	return r
}

// messages lists the occurrences of a repeated message or string.
func (p *parser) messages(message []byte, number protowire.Number) (list [][]byte) {
	for f := range p.fields(message) {
		if f.number != number {
			continue
		}
		if len(list) == maxListItems {
			p.err = errTooManyItems
			break
		}
		list = append(list, f.bytes)
	}
	return list
}

// appendNumbers appends the values of a repeated number, packed or not.
func (p *parser) appendNumbers(list []uint64, message []byte, number protowire.Number) []uint64 {
	for f := range p.fields(message) {
		if f.number != number {
			continue
		}
		if f.bytes == nil {
			list = append(list, f.value)
		}
		for packed := f.bytes; len(packed) > 0 && len(list) <= maxListItems; {
			value, size := protowire.ConsumeVarint(packed)
			if size < 0 {
				p.err = errMalformed
				return list
			}
			list, packed = append(list, value), packed[size:]
		}
		if len(list) > maxListItems {
			p.err = errTooManyItems
			break
		}
	}
	return list
}
