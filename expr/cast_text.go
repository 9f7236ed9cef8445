package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func toText(n node) *node {
	write := format.For(n.args[0].typ)
	n.costly = true
	if n.args[0].uuid {
		write = format.For(new(format.UUIDType))
	}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		v := args[0]
		return s.Text(func(dst []byte, row int) []byte { return write(dst, v, row) })
	})
}

// fromText reads strings as any type that is not nested.
func fromText(n node) *node {
	t := n.typ
	n.costly, n.fault = true, says("finds no "+sql.Valid(t))
	if familyOf(t) == intervals {
		return newScalar(n, eachText(chrono.ReadInterval))
	}
	switch vector.KindOf(t) {
	case vector.Bytes:
		return newScalar(n, readBinaries)
	case vector.Bool:
		return newScalar(n, readBooleans)
	case vector.Float32:
		return newScalar(n, eachText(parse.Float32))
	case vector.Float64:
		return newScalar(n, eachText(parse.Float64))
	case vector.Uint64:
		return newScalar(n, eachText(func(text []byte) (uint64, bool) { return parsed(parse.Uint(text)) }))
	case vector.Int128:
		precision, scale := digitsOf(t), scaleOf(t)
		return newScalar(n, eachText(func(text []byte) (decimal.Int, bool) {
			return parsed(parse.Decimal(text, precision, scale))
		}))
	}
	if timed, ok := t.(arrow.TemporalWithUnit); ok && timed.TimeUnit() < arrow.Microsecond { // to be rounded
		n.typ = clock
		if t.ID() == arrow.TIMESTAMP {
			n.typ = inUnit(t, arrow.Microsecond)
		}
		return convert(n.source, fromText(n), t)
	}
	return newScalar(n, readIntegers(t))
}

func parsed[T any](value T, fit parse.Fit) (T, bool) { return value, fit != parse.Invalid }

// eachText makes a kernel of a function of one string that may have no result.
func eachText[Out any](compute func([]byte) (Out, bool)) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out, v := s.Result(), args[0]
		dst := valuesOf[Out](out)
		for row := range dst {
			var ok bool
			if dst[row], ok = compute(v.Bytes(row)); !ok {
				s.Fail(row)
			}
		}
		return out
	}
}

// readIntegers reads the types that are stored in up to 63 bits and a sign.
func readIntegers(t arrow.DataType) Kernel {
	read := parse.Ticks(t)
	if t, ok := t.(*arrow.Decimal128Type); ok {
		read = func(text []byte) (int64, parse.Fit) {
			n, fit := parse.Decimal(text, int(t.Precision), int(t.Scale))
			return int64(n.Lo), fit
		}
	} else if read == nil {
		read = parse.Int
	}
	least, greatest := limitsOf(t)
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		integers, v := s.integers(), args[0]
		for row := range integers {
			n, fit := read(v.Bytes(row))
			integers[row] = n
			if fit == parse.Invalid || n < int64(least.Lo) || n > int64(greatest.Lo) {
				s.Fail(row)
			}
		}
		return s.resultOf(integers)
	}
}

func readBooleans(s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	fillBits(out.Bits(), out.Len, func(row int) bool {
		text := args[0].Bytes(row)
		value, ok := parse.Bool(text)
		if !ok || len(parse.Trim(text)) < len(text) { // DuckDB allows no spaces here
			s.Fail(row)
		}
		return value
	})
	return out
}

func readBinaries(s *Step, args []*vector.Vector) *vector.Vector {
	v := args[0]
	fixed, _ := s.node.typ.(*arrow.FixedSizeBinaryType)
	return s.Text(func(dst []byte, row int) []byte {
		start, ok := len(dst), true
		if v.Type.ID() == arrow.STRING {
			dst, ok = parse.Binary(dst, v.Bytes(row))
		} else {
			dst = append(dst, v.Bytes(row)...)
		}
		if !ok || fixed != nil && len(dst)-start != fixed.ByteWidth {
			s.Fail(row)
		}
		return dst
	})
}

func isTextLiteral(n *node) bool { return n.isConstant() && n.typ.ID() == arrow.STRING && !n.isNull() }

// readAs reads a string literal as a value to go with type t, and returns any
// other node as it is. It keeps digits that t lacks, so comparisons stay exact.
func readAs(n *node, t arrow.DataType) (*node, error) {
	if !isTextLiteral(n) {
		return n, nil
	}
	var tries []arrow.DataType
	switch familyOf(t) {
	case integers, decimals:
		if number := readNumber(n); number != n {
			return number, nil
		}
		return nil, n.source.Errorf("%s is not a valid number", lex.Shorten(sql.Quote(n.text())))
	case booleans, floats, intervals:
		tries = append(tries, t)
	case clocks:
		tries = append(tries, arrow.FixedWidthTypes.Time64ns)
	case instants:
		tries = append(tries, inUnit(t, arrow.Nanosecond), inUnit(t, arrow.Microsecond))
	case texts:
		if t.ID() == arrow.STRING {
			return n, nil
		}
		tries = append(tries, blob)
	default:
		return n, nil
	}
	for _, try := range tries {
		if value := convert(n.source, n, try); value.isConstant() {
			return value, nil
		}
	}
	return nil, n.source.Errorf("%s", sql.NotA(n.text(), t))
}

// readBeside is readAs for the type of another node, which may be a UUID.
func readBeside(n, other *node) (*node, error) {
	if !other.uuid || !isTextLiteral(n) {
		return readAs(n, other.typ)
	}
	value, ok := parse.UUID([]byte(n.text()))
	if !ok {
		return nil, n.source.Errorf("%s", sql.NotA(n.text(), new(format.UUIDType)))
	}
	return constant(n.source, blob, value[:]), nil
}

// readNumber reads a string literal as a number without quotes would be read. It
// returns n itself if that is no such literal.
func readNumber(n *node) *node {
	if !isTextLiteral(n) {
		return n
	}
	text := parse.Trim(n.value.([]byte))
	unsigned := text
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		unsigned = text[1:]
	}
	if !lex.IsNumber(string(unsigned)) {
		return n
	}
	number := sql.Number(string(text))
	return constant(n.source, number.Type, number.Value)
}
