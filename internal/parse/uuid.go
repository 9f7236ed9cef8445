package parse

import (
	"bytes"
	"encoding/hex"
)

// UUID reads 32 hexadecimal digits, which may have hyphens among them and braces around them.
func UUID(text []byte) (id [16]byte, ok bool) {
	if bytes.HasPrefix(text, []byte("{")) && bytes.HasSuffix(text, []byte("}")) {
		text = text[1 : len(text)-1]
	}
	digits := make([]byte, 0, 2*len(id))
	for _, c := range text {
		if c == '-' {
			continue
		} else if len(digits) == cap(digits) {
			return id, false
		}
		digits = append(digits, c)
	}
	size, err := hex.Decode(id[:], digits)
	return id, err == nil && size == len(id)
}
