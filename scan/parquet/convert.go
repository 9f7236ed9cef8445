package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"
	"github.com/x448/float16"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A converter fills dst, of a leaf's logical type, from src, of its stored type.
type converter func(dst, src *vector.Vector) error

func resize[To kernel.Integer](dst, src *vector.Vector) error {
	kernel.Convert(vector.Values[To](dst), vector.Values[int32](src))
	return nil
}

func noValues(_, src *vector.Vector) error {
	if src.Len > 0 {
		return errors.New("it has values, though its type allows only NULL")
	}
	return nil
}

func halfFloats(dst, src *vector.Vector) error {
	values := vector.Values[float32](dst)
	for i := range values {
		values[i] = float16.Frombits(binary.LittleEndian.Uint16(src.Bytes(i))).Float32()
	}
	return nil
}

// intervals reads counts of months, days and milliseconds. The format gives them no sign, but
// DuckDB takes the first two as signed, and so many months or days would be out of range anyway.
func intervals(dst, src *vector.Vector) (err error) {
	values := vector.Values[decimal128.Num](dst)
	for i := 0; i < len(values) && err == nil; i++ {
		word := func(at int) uint32 { return binary.LittleEndian.Uint32(src.Bytes(i)[at:]) }
		values[i], err = interval.FromTicks(int64(int32(word(0))), int64(int32(word(4))), int64(word(8)), arrow.Millisecond)
	}
	return err
}

func durations(unit arrow.TimeUnit, inMicros bool) converter {
	return func(dst, src *vector.Vector) (err error) {
		values := vector.Values[decimal128.Num](dst)
		for i, ticks := range vector.Values[int64](src) {
			if inMicros && unit == arrow.Nanosecond {
				ticks -= ticks % 1000
			}
			if values[i], err = interval.FromTicks(0, 0, ticks, unit); err != nil {
				return err
			}
		}
		return nil
	}
}

// bigEndianDecimals reads two's complement numbers of any length.
func bigEndianDecimals(dst, src *vector.Vector) error {
	if dst.Kind == vector.Int128 {
		values := vector.Values[decimal128.Num](dst)
		for i := range values {
			var ok bool
			if values[i], ok = bigEndian128(src.Bytes(i)); !ok {
				return decimalTooLarge(dst)
			}
		}
		return nil
	}
	values := vector.Values[int64](dst)
	kernel.Prefixes(mem.Cast[uint64](values), src.Data, src.Starts, src.Ends)
	if t, ok := src.Type.(*arrow.FixedSizeBinaryType); ok && t.ByteWidth <= 8 {
		padding := (64 - 8*t.ByteWidth) & 63
		for i := range values {
			values[i] >>= padding
		}
		return nil
	}
	for i, start := range src.Starts {
		if size := src.Ends[i] - start; size <= 8 {
			values[i] >>= 64 - 8*size
			continue
		}
		wide, ok := bigEndian128(src.Bytes(i))
		values[i] = int64(wide.LowBits())
		if !ok || wide.HighBits() != values[i]>>63 {
			return decimalTooLarge(dst)
		}
	}
	return nil
}

func bigEndian128(b []byte) (_ decimal128.Num, fits bool) {
	if len(b) == 0 {
		return decimal128.Num{}, true
	}
	sign := int64(int8(b[0])) >> 7
	for ; len(b) > 16; b = b[1:] {
		if b[0] != byte(sign) || (b[0]^b[1])&0x80 != 0 {
			return decimal128.Num{}, false
		}
	}
	if len(b) >= 8 {
		hi := int64(binary.BigEndian.Uint64(b)) >> (8 * (16 - len(b)))
		return decimal128.New(hi, binary.BigEndian.Uint64(b[len(b)-8:])), true
	}
	lo := uint64(sign)
	for _, digit := range b {
		lo = lo<<8 | uint64(digit)
	}
	return decimal128.New(sign, lo), true
}

func decimalTooLarge(v *vector.Vector) error {
	return fmt.Errorf("a value is too large for the column's type, %s", v.Type)
}
