// Package marshal turns Go values into bytes and back, and loses nothing on the way.
//
// The usual encoders skip unexported fields, confuse nil with empty, or give equal
// keys different bytes. This one refuses, before any value is seen, a type that it
// could not restore. The bytes do not say what they are: [Type.Name] does, once.
//
// The encoding is part of what users store.
//
//	bool             a byte, 0 or 1
//	integer          a varint, zigzag if signed
//	float            the bits of a double, little-endian
//	string           the length, then the bytes
//	slice, map       0 for nil, or the length plus 1; then the items, or keys and values
//	pointer          0 for nil, or 1 and the value
//	array, struct    the parts in order
//	decimal128.Num   the high half and the low, as integers
//	with its own     the length, then what MarshalBinary or else GobEncode gives
package marshal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
)

// Type encodes the values of one Go type.
type Type struct {
	// Name describes the type's structure. Types of one name have one encoding.
	Name  string
	write func(c *Coder, v reflect.Value)
	read  func(c *Coder, v reflect.Value) // into a zero value
}

// For returns the encoding of t.
func For(t reflect.Type) (*Type, error) { return (&compiler{}).compile(t) }

// ForKey is For, but values that group together, such as -0 and 0 or one instant in
// two zones, get the same bytes.
func ForKey(t reflect.Type) (*Type, error) { return (&compiler{canonical: true}).compile(t) }

// Coder does the work for one goroutine. The zero Coder is ready for use.
type Coder struct {
	data  []byte // written so far, or left to read
	depth int
	err   error
}

// Append appends the encoding of v, which is addressable.
func (c *Coder) Append(dst []byte, t *Type, v reflect.Value) ([]byte, error) {
	*c = Coder{data: dst}
	t.write(c, v)
	return c.data, c.err
}

// Read sets v to the value in data, with which it will share no memory.
func (c *Coder) Read(data []byte, t *Type, v reflect.Value) error {
	*c = Coder{data: data}
	v.SetZero()
	t.read(c, v)
	if len(c.data) > 0 {
		c.fail(errMalformed)
	}
	return c.err
}

var errMalformed = errors.New("the bytes are not a value of this type")

func (c *Coder) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// descend writes a value that another refers to.
func (c *Coder) descend(t *Type, v reflect.Value) {
	const deepest = 100_000
	c.depth++
	if c.depth > deepest {
		c.fail(fmt.Errorf("a %s contains itself, or lies more than %d levels deep", v.Type(), deepest))
	}
	if c.err == nil {
		t.write(c, v)
	}
	c.depth--
}

func (c *Coder) putNumber(n uint64) { c.data = binary.AppendUvarint(c.data, n) }

func (c *Coder) putSigned(n int64) { c.data = binary.AppendVarint(c.data, n) }

func (c *Coder) number() uint64 {
	n, size := binary.Uvarint(c.data)
	c.skipVarint(size)
	return n
}

func (c *Coder) signed() int64 {
	n, size := binary.Varint(c.data)
	c.skipVarint(size)
	return n
}

func (c *Coder) skipVarint(size int) {
	if size <= 0 {
		c.fail(errMalformed)
		return
	}
	c.data = c.data[size:]
}

// bytes returns the next n bytes, or none if there are fewer.
func (c *Coder) bytes(n uint64) (b []byte) {
	if n > uint64(len(c.data)) {
		c.fail(errMalformed)
		return nil
	}
	b, c.data = c.data[:n], c.data[n:]
	return b
}

// putLength starts a slice or a map.
func (c *Coder) putLength(v reflect.Value) {
	if v.IsNil() {
		c.putNumber(0)
	} else {
		c.putNumber(uint64(v.Len()) + 1)
	}
}

// length is the reverse of putLength, and -1 for nil.
func (c *Coder) length() int { return int(c.number()) - 1 }
