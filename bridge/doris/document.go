package doris

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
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

var errDigits = errors.New("has a number that the server's JSON would round to a double; load it into a STRING column")

func checkNumbers(text []byte) error {
	if !value.KeepsNumbers(text) {
		return errDigits
	}
	return nil
}
