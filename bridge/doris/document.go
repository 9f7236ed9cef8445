package doris

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

func nested(write format.Func) writer {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		longer := write(dst, v, row)
		return longer, checkNumbers(longer[len(dst):])
	}
}

var errNoDocument = errors.New("is no JSON object or array")

// document writes a string's JSON as such. Any other value than an object or an array
// the server would take for a column's, and so make 1 of true.
func document(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	if json.Compact(out, v.Bytes(row)) != nil || out.Bytes()[len(dst)] != '{' && out.Bytes()[len(dst)] != '[' {
		return nil, errNoDocument
	}
	return out.Bytes(), checkNumbers(out.Bytes()[len(dst):])
}

// checkNumbers refuses compact JSON with a number that the server would round. It keeps
// integers of 64 bits, and makes doubles of the rest.
func checkNumbers(text []byte) error {
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"':
			for at++; text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case c == '-' || '0' <= c && c <= '9':
			number := text[at:]
			if end := bytes.IndexAny(number, ",]}"); end >= 0 {
				number = number[:end]
			}
			if !isKept(number) {
				return fmt.Errorf("has the number %.50s, which the server's JSON would round; load it into a STRING column", number)
			}
			at += len(number)
		}
	}
	return nil
}

func isKept(number []byte) bool {
	const sureDigits = 15
	if len(number) <= sureDigits && !bytes.ContainsAny(number, "eE") {
		return true
	}
	text := mem.String(number)
	if !bytes.ContainsAny(number, ".eE") {
		_, signed := strconv.ParseInt(text, 10, 64)
		_, unsigned := strconv.ParseUint(text, 10, 64)
		if signed == nil || unsigned == nil {
			return true
		}
	}
	var given, shortest [32]byte
	f, err := strconv.ParseFloat(text, 64)
	back := strconv.AppendFloat(shortest[:0], f, 'e', -1, 64)
	return err == nil && bytes.Equal(significant(given[:0], number), significant(back[:0], back))
}

// significant appends the digits of a number, without the zeros at either end.
func significant(dst, number []byte) []byte {
	for _, c := range number {
		if c == 'e' || c == 'E' {
			break
		} else if c >= '0' {
			dst = append(dst, c)
		}
	}
	return bytes.Trim(dst, "0")
}
