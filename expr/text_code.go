package expr

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/rivo/uniseg"

	"github.com/sluice/sluice/expr/internal/chars"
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
			takes(varchar).gives(varchar, rewriting(appendHex)), takes(blob).gives(varchar, rewriting(appendHex)),
			takes(bigint).gives(varchar, hexOfIntegers), takes(arrow.PrimitiveTypes.Uint64).gives(varchar, hexOfIntegers)),
		"unhex,from_hex":   typed(takes(varchar).gives(blob, decoding(appendUnhexed)).or("finds no hexadecimal digits")),
		"base64,to_base64": typed(takes(blob).gives(varchar, rewriting(base64.StdEncoding.AppendEncode))),
		"from_base64":      typed(takes(varchar).gives(blob, decoding(base64.StdEncoding.AppendDecode)).or("finds no valid base64")),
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

func appendHex(dst, text []byte) []byte { return upperFrom(hex.AppendEncode(dst, text), len(dst)) }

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
