package marshal

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"math"
	"reflect"
	"time"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/kernel"
)

// leaf returns the encoding of a type that has no parts, or nil.
func leaf(t reflect.Type, canonical bool) *Type {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[decimal128.Num]():
		return &Type{"decimal", writeDecimal, readDecimal}
	case t == reflect.TypeFor[time.Time]() && canonical:
		return own(t, func(m *time.Time) ([]byte, error) { return m.UTC().MarshalBinary() }, (*time.Time).UnmarshalBinary)
	case marshals[binaryMarshaler](t) && !canonical:
		return own(t, binaryMarshaler.MarshalBinary, binaryMarshaler.UnmarshalBinary)
	case marshals[gobMarshaler](t) && !canonical:
		return own(t, gobMarshaler.GobEncode, gobMarshaler.GobDecode)
	case t.Kind() == reflect.Bool:
		return &Type{"bool",
			func(c *Coder, v reflect.Value) { c.putNumber(kernel.Bit(v.Bool())) },
			func(c *Coder, v reflect.Value) { v.SetBool(c.number() != 0) }}
	case zero.CanInt():
		return &Type{t.Kind().String(),
			func(c *Coder, v reflect.Value) { c.putSigned(v.Int()) },
			func(c *Coder, v reflect.Value) { v.SetInt(c.signed()) }}
	case zero.CanUint():
		return &Type{t.Kind().String(),
			func(c *Coder, v reflect.Value) { c.putNumber(v.Uint()) },
			func(c *Coder, v reflect.Value) { v.SetUint(c.number()) }}
	case zero.CanFloat():
		return float(t, canonical)
	case t.Kind() == reflect.String:
		return &Type{"string", writeString, func(c *Coder, v reflect.Value) { v.SetString(string(c.bytes(c.number()))) }}
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return &Type{"[]byte", writeBytes, readBytes}
	}
	return nil
}

func writeString(c *Coder, v reflect.Value) {
	c.putNumber(uint64(v.Len()))
	c.data = append(c.data, v.String()...)
}

func writeBytes(c *Coder, v reflect.Value) {
	c.putLength(v)
	c.data = append(c.data, v.Bytes()...)
}

func readBytes(c *Coder, v reflect.Value) {
	if n := c.length(); n >= 0 {
		v.SetBytes(append([]byte{}, c.bytes(uint64(n))...))
	}
}

func writeDecimal(c *Coder, v reflect.Value) {
	n := v.Addr().Interface().(*decimal128.Num)
	c.putSigned(n.HighBits())
	c.putNumber(n.LowBits())
}

func readDecimal(c *Coder, v reflect.Value) {
	*v.Addr().Interface().(*decimal128.Num) = decimal128.New(c.signed(), c.number())
}

// float stores either width as a double.
func float(t reflect.Type, canonical bool) *Type {
	write := func(c *Coder, v reflect.Value) {
		x := v.Float()
		if canonical && x != x {
			x = math.NaN()
		} else if canonical && x == 0 {
			x = 0
		}
		c.data = binary.LittleEndian.AppendUint64(c.data, math.Float64bits(x))
	}
	read := func(c *Coder, v reflect.Value) { v.SetFloat(math.Float64frombits(kernel.LoadWord(c.bytes(8), 0))) }
	return &Type{t.Kind().String(), write, read}
}

type binaryMarshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

type gobMarshaler interface {
	GobEncode() ([]byte, error)
	GobDecode([]byte) error
}

// marshals reports whether t has the methods of M. Those that it may have from an
// embedded field do not count, as they would leave out its other fields.
func marshals[M any](t reflect.Type) bool {
	has := func(t reflect.Type) bool {
		return t.Implements(reflect.TypeFor[M]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[M]())
	}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.Anonymous && has(field.Type) {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(reflect.TypeFor[M]())
}

// own leaves the encoding to the type's methods.
func own[M any](t reflect.Type, marshal func(M) ([]byte, error), unmarshal func(M, []byte) error) *Type {
	write := func(c *Coder, v reflect.Value) {
		data, err := marshal(v.Addr().Interface().(M))
		c.fail(err)
		c.putNumber(uint64(len(data)))
		c.data = append(c.data, data...)
	}
	read := func(c *Coder, v reflect.Value) {
		data := bytes.Clone(c.bytes(c.number())) // the method might keep it
		c.fail(unmarshal(v.Addr().Interface().(M), data))
	}
	return &Type{t.String(), write, read}
}
