package clickhouse

import (
	"encoding/binary"
	"iter"
	"math/big"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/vector"
)

// scalars writes the values of a type that has no parts. A NULL becomes zeros, or no text.
func (b *block) scalars(from arrow.DataType, to columnType) writer {
	out := b.newStream()
	var flattened vector.Buffer
	if to.name == "String" {
		spell := speller(from)
		return func(v *vector.Vector) *fault {
			out.appendStrings(spell(flattened.Flatten(v)))
			return nil
		}
	}
	c, ok := b.converter(from, to)
	if !ok {
		return nil
	}
	return func(v *vector.Vector) *fault { return c.convert(out.extend(v.Len*c.width), flattened.Flatten(v)) }
}

// speller returns a function that gives the text of a flat vector, or its bytes if it has such.
func speller(from arrow.DataType) func(v *vector.Vector) *vector.Vector {
	if vector.KindOf(from) == vector.Bytes && !format.IsUUID(from) || from.ID() == arrow.NULL {
		return func(v *vector.Vector) *vector.Vector { return v }
	}
	spell, texts := format.For(from), new(vector.Buffer)
	var data []byte
	return func(v *vector.Vector) *vector.Vector {
		out, offsets := texts.Offsets(arrow.BinaryTypes.Binary, v.Len, nil)
		data, offsets[0] = data[:0], 0
		for row := range v.Len {
			if !v.IsNull(row) {
				data = spell(data, v, row)
			}
			offsets[row+1] = uint32(len(data))
		}
		out.Data = data
		return out
	}
}

func appendString(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func (s *stream) appendStrings(v *vector.Vector) {
	const short = 16 // a string up to this length is moved at that length, which takes no call
	at := len(s.data)
	s.extend(value.StringBytes(v) + binary.MaxVarintLen32*v.Len + short)
	dst, src := s.data, v.Data
	for row := range v.Len {
		if v.Valid != nil && !v.Valid.Get(row) {
			dst[at] = 0
			at++
		} else if start, size := int(v.Starts[row]), int(v.Ends[row]-v.Starts[row]); size <= short && start+short <= len(src) {
			dst[at], *(*[short]byte)(dst[at+1:]) = byte(size), [short]byte(src[start:])
			at += 1 + size
		} else {
			at = len(appendString(dst[:at], src[start:][:size]))
		}
	}
	s.data = dst[:at]
}

// nullRows yields the rows that are NULL.
func nullRows(v *vector.Vector) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, valid := range v.Valid {
			for nulls := ^valid; nulls != 0; nulls &= nulls - 1 {
				if row := 64*i + bits.TrailingZeros64(nulls); row >= v.Len || !yield(row) {
					return
				}
			}
		}
	}
}

// A converter makes values of a fixed width from flat vectors.
type converter struct {
	width int
	// all, if not nil, is a quick way for a whole vector. It may give up, as it does
	// if any value is bad, even under a NULL.
	all func(dst []byte, v *vector.Vector) (ok bool)
	one func(dst []byte, v *vector.Vector, row int) error
}

func (c converter) convert(dst []byte, v *vector.Vector) *fault {
	if v.Len > 0 && (c.all == nil || !c.all(dst, v)) {
		for row := range v.Len {
			if v.IsNull(row) {
				continue
			} else if err := c.one(dst[row*c.width:][:c.width], v, row); err != nil {
				return &fault{row, err}
			}
		}
	}
	for row := range nullRows(v) {
		clear(dst[row*c.width:][:c.width])
	}
	return nil
}

func copyAll(dst []byte, v *vector.Vector) bool {
	copy(dst, v.Data)
	return true
}

// converter reports whether any value of a type can be converted to another.
func (b *block) converter(from arrow.DataType, to columnType) (c converter, ok bool) {
	id, isBytes := from.ID(), vector.KindOf(from) == vector.Bytes
	isText, isNumber := id == arrow.STRING, value.IsNumeric(from)
	switch strings.TrimRight(to.name, "0123456789") {
	case "Bool":
		c, ok = exact(from, to, 1, 0, big.NewInt(0), big.NewInt(1)), id == arrow.BOOL || arrow.IsInteger(id)
	case "Int", "UInt":
		c, ok = integers(from, to), isNumber || isText || id == arrow.BOOL
	case "Decimal":
		c, ok = decimals(from, to), isNumber || isText
	case "Float":
		c, ok = floats(from, to), isNumber || isText
	case "Date":
		c, ok = dates(to), id == arrow.DATE32
	case "DateTime":
		c, ok = instants(from, to, b.zone)
	case "FixedString":
		c, ok = parsed(to, to.number(0), putPadded), isBytes
	case "Enum":
		c, ok = labels(to), isText
	case "IPv":
		c, ok = addresses(to), isText
	case "UUID":
		fixed, _ := from.(*arrow.FixedSizeBinaryType)
		c, ok = parsed(to, uuidBytes, putUUID), format.IsUUID(from) || fixed != nil && fixed.ByteWidth == uuidBytes
		if isText {
			c, ok = parsed(to, uuidBytes, putUUIDText), true
		}
	}
	if id == arrow.NULL {
		c.all, ok = nil, true
	}
	return c, ok && c.width > 0
}

// parsed converts strings one at a time.
func parsed(to columnType, width int, put func(dst, text []byte) (ok bool)) converter {
	misfit := to.misfit()
	return converter{width: width, one: func(dst []byte, v *vector.Vector, row int) error {
		if !put(dst, v.Bytes(row)) {
			return misfit
		}
		return nil
	}}
}

func putPadded(dst, text []byte) bool {
	clear(dst[copy(dst, text):])
	return len(text) <= len(dst)
}

const uuidBytes = 16

// putUUID writes each half as a little-endian number.
func putUUID(dst, id []byte) bool {
	copy(dst, id)
	slices.Reverse(dst[:uuidBytes/2])
	slices.Reverse(dst[uuidBytes/2:])
	return true
}

func putUUIDText(dst, text []byte) bool {
	id, ok := parse.UUID(text)
	return ok && putUUID(dst, id[:])
}

func labels(to columnType) converter {
	numbers := make(map[string]int64)
	for _, argument := range to.arguments {
		label, rest := unquote(argument)
		numbers[label], _ = strconv.ParseInt(strings.TrimLeft(rest, " ="), 10, 16)
	}
	return parsed(to, to.width(), func(dst, text []byte) bool {
		n, ok := numbers[string(text)]
		putInteger(dst, n)
		return ok
	})
}

func addresses(to columnType) converter {
	if to.name == "IPv4" {
		return parsed(to, 4, func(dst, text []byte) bool {
			address, _ := netip.ParseAddr(mem.String(text))
			copy(dst, address.AsSlice())
			slices.Reverse(dst)
			return address.Is4()
		})
	}
	return parsed(to, 16, func(dst, text []byte) bool {
		address, err := netip.ParseAddr(string(text))
		*(*[16]byte)(dst) = address.As16()
		return err == nil && address.Zone() == ""
	})
}
