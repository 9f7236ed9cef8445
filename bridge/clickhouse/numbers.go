package clickhouse

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

const maxDigits = 78 // of the widest type

var errNoNumber = wording.New("is no number; if it means NULL in a CSV file, pass --null")

func integers(from arrow.DataType, to columnType) converter {
	width := to.width()
	least, end := new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(8*width))
	if to.name[0] != 'U' {
		least.Neg(end.Rsh(end, 1))
	}
	return exact(from, to, width, 0, least, end.Sub(end, big.NewInt(1)))
}

func decimals(from arrow.DataType, to columnType) converter {
	digits, width := to.number(0), 4
	for _, limit := range [...]int{9, 18, 38} {
		if digits > limit {
			width *= 2
		}
	}
	if len(to.arguments) != 2 { // as in Decimal32(2), which no server says
		return converter{}
	}
	most := new(big.Int).Sub(powerOfTen(digits), big.NewInt(1))
	return exact(from, to, width, to.number(1), new(big.Int).Neg(most), most)
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// exact converts to integers of a width, which count units of 10^-scale.
func exact(from arrow.DataType, to columnType, width, scale int, least, most *big.Int) converter {
	n := &number{scale: scale, least: least, most: most, misfit: to.misfit()}
	n.tooPrecise = fmt.Errorf("%w, which keeps fewer digits; round it in the query", n.misfit)
	c := converter{width: width, one: n.put}
	decimal, _ := from.(*arrow.Decimal128Type)
	shift, kind := scale, vector.KindOf(from)
	if decimal != nil {
		shift -= int(decimal.Scale)
	}
	switch isStored := kind == vector.Bool || arrow.IsInteger(from.ID()) || decimal != nil && kind == vector.Int64; {
	case kind == vector.Uint64 && to.name == "UInt64",
		kind == vector.Int128 && width == kind.Width() && shift == 0 && to.name == "Decimal" && int(decimal.Precision) <= to.number(0):
		c.all = copyAll
	case isStored && max(shift, -shift) <= vector.MaxShortDecimal:
		s := newScaling(width, shift, nearestInt64(least), nearestInt64(most))
		if kind == vector.Uint64 { // whose upper half looks negative
			s.least = 0
		}
		c.all = s.all
	}
	return c
}

func nearestInt64(n *big.Int) int64 {
	if n.IsInt64() {
		return n.Int64()
	}
	return int64(n.Sign()) * math.MaxInt64
}

// A scaling converts what is stored as integers: it divides, checks and multiplies.
type scaling struct {
	width       int
	over, times int64
	least, most int64 // after dividing
	wide        []int64
}

// newScaling adds shift digits, or drops them if that is negative. The results lie from least to most.
func newScaling(width, shift int, least, most int64) *scaling {
	s := &scaling{width: width, over: int64(math.Pow10(max(-shift, 0))), times: int64(math.Pow10(max(shift, 0)))}
	s.least, s.most = least/s.times, most/s.times
	return s
}

func (s *scaling) all(dst []byte, v *vector.Vector) bool {
	values := s.widen(v)
	if s.over > 1 {
		s.wide = mem.Resize(s.wide, v.Len)
		for row, n := range values {
			s.wide[row] = n / s.over
			if s.wide[row]*s.over != n && !v.IsNull(row) {
				return false
			}
		}
		values = s.wide
	}
	if least, most := kernel.MinMax(values); least < s.least || most > s.most {
		return false
	}
	if s.times > 1 {
		s.wide = mem.Resize(s.wide, v.Len)
		for row, n := range values {
			s.wide[row] = n * s.times
		}
		values = s.wide
	}
	putIntegers(dst, s.width, values)
	return true
}

func (s *scaling) widen(v *vector.Vector) []int64 {
	if v.Kind == vector.Int64 || v.Kind == vector.Uint64 {
		return mem.Cast[int64](v.Data)[:v.Len]
	}
	s.wide = mem.Resize(s.wide, v.Len)
	if v.Kind == vector.Int32 {
		kernel.Convert(s.wide, vector.Values[int32](v))
		return s.wide
	}
	for row := range s.wide {
		s.wide[row] = stored(v, row)
	}
	return s.wide
}

func stored(v *vector.Vector, row int) int64 {
	if v.Kind == vector.Bool {
		return int64(kernel.Bit(v.Bits().Get(row)))
	}
	return value.Stored(v, row)
}

func putIntegers[T int64 | uint32](dst []byte, width int, values []T) {
	switch width {
	case 1:
		kernel.Convert(dst, values)
	case 2:
		kernel.Convert(mem.Cast[uint16](dst), values)
	case 4:
		kernel.Convert(mem.Cast[uint32](dst), values)
	case 8:
		kernel.Convert(mem.Cast[int64](dst), values)
	default:
		for row, n := range values {
			putInteger(dst[row*width:][:width], int64(n))
		}
	}
}

func putInteger(dst []byte, n int64) {
	for i := range dst {
		dst[i] = byte(n)
		n >>= 8
	}
}

// A number converts one value of any form and size, in memory that it reuses.
type number struct {
	scale              int
	least, most        *big.Int
	misfit, tooPrecise error

	digits, scaled, rest big.Int
	powers               [2 * maxDigits]*big.Int
}

func (n *number) put(dst []byte, v *vector.Vector, row int) error {
	scale, err := n.read(v, row)
	if err != nil {
		return err
	}
	shift := n.scale - scale
	places := min(max(shift, -shift), len(n.powers)-1) // beyond which only zero fits, as it does there
	if n.powers[places] == nil {
		n.powers[places] = powerOfTen(places)
	}
	if shift >= 0 {
		n.scaled.Mul(&n.digits, n.powers[places])
	} else if n.scaled.QuoRem(&n.digits, n.powers[places], &n.rest); n.rest.Sign() != 0 {
		return n.tooPrecise
	}
	if n.scaled.Cmp(n.least) < 0 || n.scaled.Cmp(n.most) > 0 {
		return n.misfit
	} else if n.scaled.IsInt64() {
		putInteger(dst, n.scaled.Int64())
		return nil
	}
	var mask byte
	if n.scaled.Sign() < 0 { // two's complement is -x-1 with its bits flipped
		n.scaled.Not(&n.scaled)
		mask = 0xff
	}
	slices.Reverse(n.scaled.FillBytes(dst))
	for i := range dst {
		dst[i] ^= mask
	}
	return nil
}

// read sets the digits, which then stand for digits / 10^scale.
func (n *number) read(v *vector.Vector, row int) (scale int, _ error) {
	if v.Kind == vector.Bytes {
		return n.readText(v.Bytes(row))
	} else if v.Kind == vector.Bool {
		n.digits.SetInt64(stored(v, row))
		return 0, nil
	} else if i, ok := value.Integer(v, row); ok {
		n.digits.SetInt64(i)
		return 0, nil
	}
	x, ok := value.NumberAt(v, row)
	if !ok {
		return 0, n.misfit
	}
	var room [16]byte
	n.digits.SetBytes(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(room[:0], x.Hi), x.Lo))
	if x.Negative {
		n.digits.Neg(&n.digits)
	}
	return x.Scale, nil
}

func (n *number) readText(text []byte) (scale int, _ error) {
	if i, places := kernel.Numeral(text); places != kernel.NoNumeral {
		n.digits.SetInt64(i)
		return int(places), nil
	}
	x, ok := value.ReadNumeral(nil, text)
	if !ok {
		return 0, errNoNumber
	} else if x, ok = x.Trim(n.scale); !ok {
		return 0, n.tooPrecise
	} else if len(x.Digits) > maxDigits {
		return 0, n.misfit
	}
	n.digits.SetString("0"+string(x.Digits), 10)
	if x.Negative {
		n.digits.Neg(&n.digits)
	}
	return x.Scale, nil
}

func floats(from arrow.DataType, to columnType) converter {
	width := to.width()
	tooPrecise := fmt.Errorf("%w, which keeps fewer digits%s", to.misfit(), value.RoundingAdvice(from, map[int]string{4: "real", 8: "double"}[width]))
	c := converter{width: width, one: func(dst []byte, v *vector.Vector, row int) error {
		var f float64
		var ok bool
		if v.Kind == vector.Bytes {
			f, ok = value.ParseFloat(v.Bytes(row), 8*width)
		} else {
			f, ok = value.Float(v, row, 8*width)
		}
		switch {
		case ok && width == 4:
			binary.LittleEndian.PutUint32(dst, math.Float32bits(float32(f)))
		case ok:
			binary.LittleEndian.PutUint64(dst, math.Float64bits(f))
		case v.Kind == vector.Bytes && !isNumeral(v.Bytes(row)):
			return errNoNumber
		default:
			return tooPrecise
		}
		return nil
	}}
	if value.IsFloat(from) && vector.KindOf(from).Width() == width {
		c.all = copyAll
	}
	return c
}

func isNumeral(text []byte) bool {
	_, ok := value.ReadNumeral(nil, text)
	return ok
}
