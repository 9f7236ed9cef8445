package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/rivo/uniseg"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// codeFunctions work on the characters of strings, or spell bytes in characters.
func codeFunctions() table {
	return table{
		"reverse":     typed(takes(varchar).gives(varchar, rewriting(appendReversed))),
		"translate":   typed(takes(varchar, varchar, varchar).gives(varchar, translate)),
		"ascii":       typed(takes(varchar).gives(integer, firstCode(0))),
		"unicode,ord": typed(takes(varchar).gives(integer, firstCode(-1))),
		"hex,to_hex": typed(
			takes(varchar).gives(varchar, hexOfBytes), takes(blob).gives(varchar, hexOfBytes),
			takes(bigint).gives(varchar, hexOfIntegers), takes(arrow.PrimitiveTypes.Uint64).gives(varchar, hexOfIntegers)),
		"md5":              digester(md5.Size, md5Sums),
		"sha1":             digester(sha1.Size, eachSum(func(dst, text []byte) { *(*[sha1.Size]byte)(dst) = sha1.Sum(text) })),
		"sha256":           digester(sha256.Size, eachSum(func(dst, text []byte) { *(*[sha256.Size]byte)(dst) = sha256.Sum256(text) })),
		"unhex,from_hex":   typed(takes(varchar).gives(blob, decoding(appendUnhexed)).or("finds no hexadecimal digits")),
		"base64,to_base64": typed(takes(blob).gives(varchar, rewriting(base64.StdEncoding.AppendEncode))),
		"from_base64":      typed(takes(varchar).gives(blob, decoding(base64.StdEncoding.AppendDecode)).or("finds no valid base64")),
	}
}

// digester makes a function that spells the digests, of size bytes, which sums puts side by side.
func digester(size int, sums func(dst []byte, v *vector.Vector)) function {
	compute := func(s *Step, args []*vector.Vector) *vector.Vector {
		v := args[0]
		if 2*size*v.Len > s.room() {
			return s.overflow()
		}
		digests := stateOf[[]byte](s)
		*digests = mem.Resize(*digests, size*v.Len)
		sums(*digests, v)
		out, offsets := s.buffer.Offsets(varchar, v.Len, nil)
		for row := range offsets {
			offsets[row] = uint32(2 * size * row)
		}
		return s.spellInHex(out, *digests, "0123456789abcdef")
	}
	return typed(takes(varchar).gives(varchar, compute), takes(blob).gives(varchar, compute))
}

func md5Sums(dst []byte, v *vector.Vector) {
	kernel.MD5(mem.Cast[[md5.Size]byte](dst), v.Data, v.Starts[:v.Len], v.Ends)
}

func eachSum(sum func(dst, text []byte)) func([]byte, *vector.Vector) {
	return func(dst []byte, v *vector.Vector) {
		size := len(dst) / max(v.Len, 1)
		for row := range v.Len {
			if !v.IsNull(row) {
				sum(dst[row*size:], v.Bytes(row))
			}
		}
	}
}

// rewriting makes a kernel of a function that appends one string for another.
func rewriting(write func(dst, text []byte) []byte) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.Text(func(dst []byte, row int) []byte { return write(dst, args[0].Bytes(row)) })
	}
}

// decoding is rewriting for a function that may fail.
func decoding(write func(dst, text []byte) ([]byte, error)) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.Text(func(dst []byte, row int) []byte {
			longer, err := write(dst, args[0].Bytes(row))
			if err != nil {
				s.Fail(row)
				return dst
			}
			return longer
		})
	}
}

// appendReversed keeps together what a reader takes for one character, such as a letter and its accent.
func appendReversed(dst, text []byte) []byte {
	start := len(dst)
	dst = append(dst, text...)
	if chars.Count(text) == len(text) {
		slices.Reverse(dst[start:])
		return dst
	}
	for state := -1; len(text) > 0; {
		var cluster []byte
		cluster, text, _, state = uniseg.FirstGraphemeCluster(text, state)
		copy(dst[start+len(text):], cluster)
	}
	return dst
}

func translate(s *Step, args []*vector.Vector) *vector.Vector {
	return s.Text(func(dst []byte, row int) []byte {
		from, to := args[1].Bytes(row), args[2].Bytes(row)
		for text := args[0].Bytes(row); len(text) > 0; {
			_, size := utf8.DecodeRune(text)
			char := text[:size]
			if at := bytes.Index(from, char); at >= 0 {
				rest := to[chars.Skip(to, chars.Count(from[:at])):]
				char = rest[:chars.Skip(rest, 1)]
			}
			dst, text = append(dst, char...), text[size:]
		}
		return dst
	})
}

func firstCode(ofEmpty rune) Kernel {
	return eachText(func(text []byte) (rune, bool) {
		if code, size := utf8.DecodeRune(text); size > 0 {
			return code, true
		}
		return ofEmpty, true
	})
}

func hexOfBytes(s *Step, args []*vector.Vector) *vector.Vector {
	v, joined := args[0], stateOf[vector.Builder](s)
	joined.Reset(v.Type)
	if joined.Append(v) != nil || 2*len(joined.Vector().Data) > s.room() {
		return s.overflow()
	}
	out, offsets := s.buffer.Offsets(varchar, v.Len, nil)
	offsets[0] = 0
	for row, end := range joined.Vector().Ends {
		offsets[row+1] = 2 * end
	}
	return s.spellInHex(out, joined.Vector().Data, "0123456789ABCDEF")
}

// spellInHex gives strings their text, which is two digits for each of some bytes.
func (s *Step) spellInHex(out *vector.Vector, data []byte, digits string) *vector.Vector {
	s.text = mem.Resize(s.text, 2*len(data))
	kernel.Hex(s.text, data, (*[16]byte)([]byte(digits)))
	return s.keepText(out, s.text)
}

// upperFrom puts the end of an ASCII text in upper case.
func upperFrom(text []byte, start int) []byte {
	chars.Upper.ConvertASCII(text[start:])
	return text
}

func hexOfIntegers(s *Step, args []*vector.Vector) *vector.Vector {
	values := valuesOf[uint64](args[0])
	return s.Text(func(dst []byte, row int) []byte { return upperFrom(strconv.AppendUint(dst, values[row], 16), len(dst)) })
}

// appendUnhexed takes the first of an odd number of digits for a whole byte.
func appendUnhexed(dst, text []byte) (_ []byte, err error) {
	if len(text)%2 == 1 {
		if dst, err = hex.AppendDecode(dst, []byte{'0', text[0]}); err != nil {
			return nil, err
		}
		text = text[1:]
	}
	return hex.AppendDecode(dst, text)
}
