package openmldbtest

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// A malformed is the panic of a decoder. It never leaves the call that it is about.
type malformed string

func need(ok bool, what string) {
	if !ok {
		panic(malformed(what))
	}
}

// catch turns a malformed into an error.
func catch(decode func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			what, ok := cause.(malformed)
			if !ok {
				panic(cause)
			}
			err = fmt.Errorf("%s", what)
		}
	}()
	decode()
	return nil
}

// A reader walks the fields of a message. Its shape has a letter for each field number
// from 1: n for a number, b for bytes, and a dash for one that must not come.
type reader struct {
	rest   []byte
	shape  string
	field  int
	number uint64
	bytes  []byte
}

func read(message []byte, shape string) reader { return reader{rest: message, shape: shape} }

func (r *reader) next() bool {
	if len(r.rest) == 0 {
		return false
	}
	tag := r.rest[0]
	r.field = int(tag >> 3)
	need(0 < r.field && r.field <= len(r.shape), "a message has an unknown field")
	size := 1
	if len(r.rest) > 1 && r.rest[1] < 0x80 {
		r.number = uint64(r.rest[1])
	} else {
		r.number, size = protowire.ConsumeVarint(r.rest[1:])
	}
	need(size > 0, "a message is cut short")
	r.rest = r.rest[1+size:]
	if protowire.Type(tag&7) == protowire.VarintType {
		need(r.shape[r.field-1] == 'n', "a field is of the wrong kind")
		return true
	}
	need(protowire.Type(tag&7) == protowire.BytesType && r.shape[r.field-1] == 'b', "a field is of the wrong kind")
	need(r.number <= uint64(len(r.rest)), "a message is cut short")
	r.bytes, r.rest = r.rest[:r.number], r.rest[r.number:]
	return true
}

// flat holds the last value of each field of a message.
type flat struct {
	numbers [12]uint64
	bytes   [12][]byte
	counts  [12]int
}

func readFlat(message []byte, shape string) (f flat) {
	for r := read(message, shape); r.next(); f.counts[r.field]++ {
		f.numbers[r.field], f.bytes[r.field] = r.number, r.bytes
	}
	return f
}

// readPair is readFlat for the many messages of a key or a time and then a number.
func readPair(message []byte, shape string) (key []byte, first, second uint64) {
	for r := read(message, shape); r.next(); {
		if r.field == 1 {
			key, first = r.bytes, r.number
		} else {
			second = r.number
		}
	}
	return key, first, second
}

// A builder is a message being written.
type builder []byte

func (b builder) number(field protowire.Number, n int) builder {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
}

func (b builder) flag(field protowire.Number, set bool) builder {
	return b.number(field, int(protowire.EncodeBool(set)))
}

func (b builder) child(field protowire.Number, child builder) builder {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), child)
}

func (b builder) text(field protowire.Number, text string) builder {
	return b.child(field, builder(text))
}

func fields() builder { return nil }

func answer(code int, text string) builder {
	if text == "" {
		return fields().number(1, code)
	}
	return fields().number(1, code).text(2, text)
}
