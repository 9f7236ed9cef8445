package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// maxThriftDepth bounds the nesting of metadata, of which the format uses eight levels.
const maxThriftDepth = 32

var errThrift = errors.New("it is not valid Thrift")

// decodeThrift decodes the struct at the front of data, which v then refers to,
// and returns its size.
func decodeThrift(data []byte, v any) (size int, err error) {
	r := newThriftReader(data)
	r.decode(v)
	return r.at, r.err
}

// A thriftReader reads Thrift's compact protocol, for the structs that a file has by
// the thousand, on which the library's reflection is slow. It stands before a value.
// A method for another type of value returns zero and leaves it, as later writers may
// give a field's number another use. After an error, all values are zero.
type thriftReader struct {
	data []byte
	at   int
	kind thrift.Type // of the value, or STOP once that is read
	err  error
}

func newThriftReader(data []byte) thriftReader { return thriftReader{data: data, kind: thrift.STRUCT} }

func (r *thriftReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at, r.kind = len(r.data), thrift.STOP
}

// take reports whether the value is of a type from least to most, and then marks it as read.
func (r *thriftReader) take(least, most thrift.Type) bool {
	if r.kind < least || r.kind > most {
		return false
	}
	r.kind = thrift.STOP
	return true
}

func (r *thriftReader) raw(n uint64) []byte {
	if n > uint64(len(r.data)-r.at) {
		r.fail(io.ErrUnexpectedEOF)
		return nil
	}
	r.at += int(n)
	return r.data[r.at-int(n) : r.at : r.at]
}

// nibbles reads a byte whose low half is a type.
func (r *thriftReader) nibbles() (high byte, low thrift.Type) {
	if b := r.raw(1); len(b) > 0 {
		return b[0] >> 4, thrift.Type(b[0] & 15)
	}
	return 0, thrift.STOP
}

func (r *thriftReader) varint() uint64 {
	value, size := binary.Uvarint(r.data[r.at:])
	r.at += max(size, 0)
	if size <= 0 {
		r.fail(io.ErrUnexpectedEOF)
	}
	return value
}

func (r *thriftReader) zigzag() int64 {
	value := r.varint()
	return int64(value>>1 ^ -(value & 1))
}

func (r *thriftReader) int64() int64 {
	if !r.take(thrift.I16, thrift.I64) {
		return 0
	}
	return r.zigzag()
}

func (r *thriftReader) int32() int32 {
	value := r.int64()
	if int64(int32(value)) != value {
		r.fail(errThrift)
	}
	return int32(value)
}

// bytes returns nil only for another type of value.
func (r *thriftReader) bytes() []byte {
	if !r.take(thrift.BINARY, thrift.BINARY) {
		return nil
	}
	return r.raw(r.varint())
}

// fields calls read before each field of a struct, and skips the value if read leaves
// it. The fields whose numbers are required must be there and be read.
func (r *thriftReader) fields(read func(number int), required ...int) {
	if !r.take(thrift.STRUCT, thrift.STRUCT) {
		return
	}
	var wereRead uint64
	for number := 0; r.nextField(&number); r.skip(0) {
		read(number)
		if r.kind == thrift.STOP {
			wereRead |= 1 << uint(number)
		}
	}
	for _, number := range required {
		if wereRead>>number&1 == 0 {
			r.fail(fmt.Errorf("its required field %d is missing", number))
		}
	}
}

func (r *thriftReader) nextField(number *int) bool {
	step, kind := r.nibbles()
	switch r.kind = kind; {
	case step == 0 && kind == thrift.STOP:
		return false
	case kind == thrift.STOP:
		r.fail(errThrift)
	case step == 0:
		*number = int(r.zigzag())
	}
	*number += int(step)
	return r.err == nil
}

// listOf reads a list of structs.
func listOf[T any](r *thriftReader, read func(*T, *thriftReader)) (list []T) {
	if !r.take(thrift.LIST, thrift.LIST) {
		return nil
	}
	n, kind := r.listHeader()
	if n > 0 && kind != thrift.STRUCT {
		r.fail(errThrift)
	}
	const trusted = 1 << 10 // past this, memory grows with the items that are really there
	for list = make([]T, 0, min(n, trusted)); n > 0 && r.err == nil; n-- {
		list, r.kind = append(list, *new(T)), kind
		read(&list[len(list)-1], r)
	}
	return list
}

func (r *thriftReader) listHeader() (n uint64, kind thrift.Type) {
	const longList = 15
	short, kind := r.nibbles()
	if short == longList {
		return r.varint(), kind
	}
	return uint64(short), kind
}

// decode gives a struct to the library. It walks it first, since that follows unknown
// fields to any depth and so lets a few megabytes overflow the stack.
func (r *thriftReader) decode(v any) {
	start := r.at
	r.skip(0)
	if r.err == nil {
		err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(r.data[start:r.at])).Decode(v)
		if err != nil {
			r.fail(err)
		}
	}
}

// skip passes the value of a field, unless that is read.
func (r *thriftReader) skip(depth int) {
	if kind := r.kind; kind > thrift.FALSE { // a boolean field is all in its type
		r.skipValue(kind, depth)
	}
	r.kind = thrift.STOP
}

func (r *thriftReader) skipValue(kind thrift.Type, depth int) {
	if depth > maxThriftDepth {
		r.fail(fmt.Errorf("it is nested more than %d deep", maxThriftDepth))
		return
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		r.raw(1)
	case thrift.I16, thrift.I32, thrift.I64:
		r.varint()
	case thrift.DOUBLE:
		r.raw(8)
	case thrift.UUID:
		r.raw(16)
	case thrift.BINARY:
		r.raw(r.varint())
	case thrift.LIST, thrift.SET:
		for n, item := r.listHeader(); n > 0 && r.err == nil; n-- {
			r.skipValue(item, depth+1)
		}
	case thrift.MAP:
		if n := r.varint(); n > 0 {
			for key, item := r.nibbles(); n > 0 && r.err == nil; n-- {
				r.skipValue(thrift.Type(key), depth+1)
				r.skipValue(item, depth+1)
			}
		}
	case thrift.STRUCT:
		for number := 0; r.nextField(&number); {
			r.skip(depth + 1)
		}
	default:
		r.fail(errThrift)
	}
}
