package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan/internal/textfile"
)

const maxDepth = 1000

var (
	errShort = errors.New("it ends too soon")
	errRange = errors.New("a number in it is out of range")
	errDeep  = fmt.Errorf("it is nested more than the limit of %d levels deep", maxDepth)
)

// A transcoder turns Avro's binary encoding into JSON. After an error it reads zeros.
type transcoder struct {
	data, text []byte
	spelled    []byte
	depth      int
	err        error
}

// toJSON appends a value, which has to be all of data.
func (x *transcoder) toJSON(dst []byte, t *avroType, data []byte) ([]byte, error) {
	x.data, x.text, x.err = data, dst, nil
	x.value(t)
	if len(x.data) > 0 {
		x.fail(fmt.Errorf("%d bytes are left over", len(x.data)))
	}
	return x.text, x.err
}

func (x *transcoder) fail(err error) {
	if x.err == nil {
		x.data, x.err = nil, err
	}
}

// value checks the limits, since a few bytes can stand for any number of nulls.
func (x *transcoder) value(t *avroType) {
	switch {
	case x.err != nil:
	case x.depth > maxDepth:
		x.fail(errDeep)
	case len(x.text) > textfile.MaxRowBytes:
		x.fail(errLong)
	default:
		x.depth++
		t.write(x)
		x.depth--
	}
}

func (x *transcoder) long() int64 {
	value, n := binary.Varint(x.data)
	if n <= 0 {
		x.fail(errShort)
		return 0
	}
	x.data = x.data[n:]
	return value
}

func (x *transcoder) int() int32 {
	value := x.long()
	if value != int64(int32(value)) {
		x.fail(errRange)
	}
	return int32(value)
}

// index reads which of n branches or symbols it is.
func (x *transcoder) index(n int) (_ int64, ok bool) {
	i := x.long()
	if i < 0 || i >= int64(n) {
		x.fail(errRange)
	}
	return i, x.err == nil
}

func (x *transcoder) take(n int64) (taken []byte) {
	if n < 0 || n > int64(len(x.data)) {
		x.fail(errShort)
		return nil
	}
	taken, x.data = x.data[:n], x.data[n:]
	return taken
}

func (x *transcoder) bytes() []byte { return x.take(x.long()) }

// word reads a little-endian number of so many bytes.
func (x *transcoder) word(size int64) uint64 {
	var word [8]byte
	copy(word[:], x.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (x *transcoder) string() { x.text = format.JSONString(x.text, x.bytes()) }

func (x *transcoder) binary(data []byte) {
	x.spelled = format.Binary(x.spelled[:0], data)
	x.text = format.JSONString(x.text, x.spelled)
}

// float writes all the digits of a double, in case the column has widened to that.
func (x *transcoder) float() { x.number(float64(math.Float32frombits(uint32(x.word(4))))) }

func (x *transcoder) double() { x.number(math.Float64frombits(x.word(8))) }

func (x *transcoder) number(f float64) {
	switch {
	case math.IsInf(f, 1):
		x.text = append(x.text, "Infinity"...)
	case math.IsInf(f, -1):
		x.text = append(x.text, "-Infinity"...)
	default:
		x.text = strconv.AppendFloat(x.text, f, 'g', -1, 64)
	}
}

func (x *transcoder) decimal(unscaled []byte, precision, scale int) {
	if len(unscaled) > format.MaxLongDecimal {
		x.fail(errRange)
		return
	}
	x.text = format.LongDecimal(x.text, unscaled, int32(precision), int32(scale))
}

// blocks reads an array or a map, as its brackets say.
func (x *transcoder) blocks(brackets string, item *avroType) {
	x.text = append(x.text, brackets[0])
	start := len(x.text)
	for count := x.long(); count != 0; count = x.long() {
		if count < 0 { // the block's size follows
			count = -count
			x.long()
		}
		for ; count > 0 && x.err == nil; count-- {
			if len(x.text) > start {
				x.text = append(x.text, ',')
			}
			if brackets[0] == '{' {
				x.string()
				x.text = append(x.text, ':')
			}
			x.value(item)
		}
	}
	x.text = append(x.text, brackets[1])
}
