package random

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// A family is a group of types whose values can be compared.
type family int

const (
	booleans family = iota
	numbers
	texts
	blobs
	instants
	clocks
)

// A domain is a type and a way to draw its values.
type domain struct {
	node   parquet.Node
	family family
	draw   func() sample

	integer, float, date bool
	scale                int
	// tame numbers are small. Tame floats have the same sum in any order.
	tame       bool
	fractional bool // decimals with at most one digit before the point
	numerals   bool // strings that mostly spell numbers
	// Ordinary and historic instants suit date functions. See calendar.
	ordinary, historic, zoned, nanos bool
}

// A sample is a value, and a literal that is equal or close to it.
type sample struct {
	value   parquet.Value
	literal string
}

// domains has a maker for each sort of column. A table takes one of each, and more.
var domains = []func(source) domain{
	source.booleans, source.integers, source.decimals, source.floats,
	source.texts, source.blobs, source.dates, source.timestamps, source.clocks, source.numerals,
	func(s source) domain { return s.calendar(nil, false, s.oneIn(2)) },
	func(s source) domain { return s.calendar(s.unit(false), false, false) },
	func(s source) domain { return s.calendar(s.unit(true), true, false) },
	// With a zone, DuckDB drops the sign of a year.
	func(s source) domain { return s.calendar(parquet.Microsecond, s.oneIn(2) && !s.likeDuckDB, true) },
}

func (s source) booleans() domain {
	return domain{node: parquet.Leaf(parquet.BooleanType), family: booleans, draw: func() sample {
		b := s.oneIn(2)
		return sample{parquet.BooleanValue(b), strconv.FormatBool(b)}
	}}
}

// between returns a drawer of integers in a range, and whether they are small. They
// cluster near zero, near an end or near some point, or else cover the range.
func (s source) between(least, greatest *big.Int) (draw func() *big.Int, tame bool) {
	anywhere := func() *big.Int {
		n := new(big.Int).SetUint64(s.Uint64())
		n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(s.Uint64()))
		n.Rsh(n, uint(128-s.IntN(greatest.BitLen()+1)))
		if least.Sign() < 0 && s.oneIn(2) {
			n.Neg(n)
		}
		return n
	}
	centre, spread := new(big.Int), pick[int64](s, 2, 10, 10, 300, 70_000)
	style := s.IntN(6)
	if style == 0 {
		centre = pick(s, least, greatest, anywhere())
	}
	return func() *big.Int {
		n := new(big.Int).Add(centre, big.NewInt(s.Int64N(2*spread+1)-spread))
		if style == 1 {
			n = pick(s, least, greatest, n, anywhere(), anywhere(), anywhere())
		}
		switch {
		case n.Cmp(least) < 0:
			return least
		case n.Cmp(greatest) > 0:
			return greatest
		}
		return n
	}, style > 1 && big.NewInt(spread*spread).Cmp(greatest) < 0
}

// stored returns an integer in a physical type.
func stored(t parquet.Type, n *big.Int) parquet.Value {
	size := 8
	switch t.Kind() {
	case parquet.ByteArray:
		size = n.BitLen()/8 + 1
	case parquet.FixedLenByteArray:
		size = t.Length()
	}
	complement := new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	switch t.Kind() {
	case parquet.Int32:
		return parquet.Int32Value(int32(complement.Uint64()))
	case parquet.Int64:
		return parquet.Int64Value(int64(complement.Uint64()))
	}
	return t.Kind().Value(complement.FillBytes(make([]byte, size)))
}

// exact returns a domain of integers in a range, which spell writes as literals.
func (s source) exact(node parquet.Node, f family, least, greatest *big.Int, spell func(*big.Int) string) domain {
	draw, tame := s.between(least, greatest)
	return domain{node: node, family: f, tame: tame, draw: func() sample {
		n := draw()
		return sample{stored(node.Type(), n), spell(n)}
	}}
}

func (s source) integers() domain {
	bits := pick(s, 8, 16, 32, 32, 64, 64)
	node, least, greatest := parquet.Int(bits), int64(math.MinInt64)>>(64-bits), uint64(math.MaxInt64)>>(64-bits)
	if s.oneIn(3) {
		node, least, greatest = parquet.Uint(bits), 0, 2*greatest+1
	}
	d := s.exact(node, numbers, big.NewInt(least), new(big.Int).SetUint64(greatest), (*big.Int).String)
	d.integer = true
	return d
}

func (s source) decimals() domain {
	precision := pick(s, 4, 9, 12, 18, 19, 38, 1+s.IntN(38))
	scale := min(precision, pick(s, 0, 1, 2, 2, 4, s.IntN(39)))
	greatest := new(big.Int).Sub(pow10(precision), big.NewInt(1))
	physical := pick(s, parquet.ByteArrayType, parquet.FixedLenByteArrayType(pick(s, 16, greatest.BitLen()/8+1)))
	if precision <= 9 && !s.oneIn(3) {
		physical = parquet.Int32Type
	} else if 9 < precision && precision <= 18 && !s.oneIn(3) {
		physical = parquet.Int64Type
	}
	d := s.exact(parquet.Decimal(scale, precision, physical), numbers, new(big.Int).Neg(greatest), greatest,
		func(n *big.Int) string { return new(big.Rat).SetFrac(n, pow10(scale)).FloatString(scale) })
	d.scale, d.fractional = scale, precision-scale < 2
	return d
}

func pow10(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

func (s source) floats() domain {
	d := domain{node: parquet.Leaf(pick(s, parquet.FloatType, parquet.DoubleType)), family: numbers, float: true}
	d.tame = !s.oneIn(3)
	oddity := pick(s, 5, 100, math.MaxInt)
	d.draw = func() sample {
		f := float64(s.IntN(801)-400) / 4
		if !d.tame {
			f = pick(s, f/10, s.NormFloat64(), math.Float64frombits(s.Uint64()), pick(s, 1<<24+1, 1<<53, 1<<63,
				math.MaxFloat32, math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64))
		}
		if s.oneIn(oddity) {
			f = pick(s, 0, math.Copysign(0, -1), math.NaN(), math.Float64frombits(0xfff8<<48|1<<40), math.Inf(1), math.Inf(-1))
		}
		if math.IsNaN(f) && s.likeDuckDB { // which writes its sign
			f = math.Abs(f)
		}
		value := parquet.DoubleValue(f)
		if d.node.Type().Kind() == parquet.Float {
			value, f = parquet.FloatValue(float32(f)), float64(float32(f))
		}
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return sample{value, fmt.Sprintf("(%de0 / 0)", map[float64]int{math.Inf(1): 1, math.Inf(-1): -1}[f])}
		}
		return sample{value, strconv.FormatFloat(f, 'e', -1, 64)}
	}
	return d
}

// words returns a drawer of strings that share prefixes and have lengths near those
// at which keys change their form.
func (s source) words(letters ...string) func() string {
	prefix := strings.Repeat("p", pick(s, 0, 0, 0, 6, 14, 70))
	longest := pick(s, 1, 3, 7, 8, 16, 40)
	return func() string {
		var word strings.Builder
		if !s.oneIn(20) {
			word.WriteString(prefix)
		}
		for range s.IntN(longest + 1) {
			word.WriteString(pick(s, letters...))
		}
		if s.oneIn(500) {
			return strings.Repeat(word.String(), 100)
		}
		return word.String()
	}
}

func (s source) texts() domain {
	draw := s.words(pick(s, []string{"a", "b"}, []string{"a", "b", "Z", " ", "'", "\x00", "é", "\U0010ffff"},
		[]string{"a", "A", "b", " ", "\u00a0", "\n", "%", "_", "1", "É", "ß", "ж"})...)
	return domain{node: parquet.String(), family: texts, draw: func() sample {
		return textSample(draw())
	}}
}

func textSample(text string) sample {
	return sample{parquet.ByteArrayValue([]byte(text)), quote(strings.ReplaceAll(text, "\x00", ""))}
}

func (s source) numerals() domain {
	return domain{node: parquet.String(), family: texts, numerals: true, draw: func() sample {
		if s.oneIn(8) {
			return textSample(pick(s, "", "x", "1 2", "--1", "true", "F", "nan", "-inf", "2020-02-29", "2021-02-29"))
		}
		whole := strconv.FormatUint(s.Uint64()>>pick(s, 0, 32, 48, 56, 56, 62, 62), 10)
		digits := whole + pick(s, "", "", "", ".", ".5", ".49", ".0005", "."+whole)
		end := pick(s, "", "", "", "", "", "e2", "E-1", " ")
		if end != " " && len(digits) > 3 && s.likeDuckDB { // which fits the digits to the type before it sees the exponent
			end = ""
		}
		return textSample(pick(s, "", "", "", "-", "-", "+", " ", "00") + digits + end)
	}}
}

func (s source) blobs() domain {
	draw, width := s.words("\x00", "a", "\x7f", "\x80", "\xff"), pick(s, 0, 0, 0, 1, 5, 8, 16, 20)
	physical := parquet.ByteArrayType
	if width > 0 {
		physical = parquet.FixedLenByteArrayType(width)
	}
	return domain{node: parquet.Leaf(physical), family: blobs, draw: func() sample {
		value := []byte(draw())
		if width > 0 {
			value = append(bytes.Repeat([]byte{0}, width), value...)[len(value):]
		}
		var escaped []byte
		for _, b := range value {
			escaped = fmt.Appendf(escaped, `\x%02X`, b)
		}
		return sample{physical.Kind().Value(value), quote(string(escaped))}
	}}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
