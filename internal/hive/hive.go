// Package hive has what the writer and the reader of a folder of Hive partitions agree on.
package hive

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/ipc"
)

const (
	// Null is how a folder's name spells NULL.
	Null = "__HIVE_DEFAULT_PARTITION__"
	// Success names the file that has a finished folder's [Record].
	Success = "_SUCCESS"
	// Unfinished names the file that marks a folder whose files are being changed.
	Unfinished = "_sluice-unfinished"
	// MaxName is the most bytes that file systems take in a name.
	MaxName = 255
)

// Record is what sluice says of a folder that it has written. Users store it.
type Record struct {
	Version   int      `json:"sluice"`
	Run       string   `json:"run"`  // the latest
	Runs      int      `json:"runs"` // that have files in the folder
	Rows      int64    `json:"rows"`
	Extension string   `json:"extension"`
	Keys      []string `json:"keys,omitempty"`
	Types     []byte   `json:"types,omitempty"` // of the keys, as from EncodeFields
}

// Escape appends text as a key or a value in a name. What is left as it is means nothing
// to a path, a glob, a URL or any reader. That includes all but ASCII, which Spark would
// not decode.
func Escape(dst, text []byte) []byte {
	const digits = "0123456789ABCDEF"
	isNull := bytes.EqualFold(text, []byte("null")) // to DuckDB
	for i, c := range text {
		isPlain := c >= 0x80 || c == '-' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
		// These two hide a name that they start, or that ends in ._COPYING_. Windows drops a last dot.
		isInner := i > 0 && (c == '_' || c == '.' && i+1 < len(text) && text[i+1] != '_')
		if (isPlain || isInner) && (i > 0 || !isNull) {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', digits[c>>4], digits[c&15])
		}
	}
	return dst
}

// Unescape decodes each %XX once. Unlike in a URL, any other percent sign stands for itself.
func Unescape(text string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if b, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(b), i+2
			}
		}
		plain.WriteByte(c)
	}
	return plain.String()
}

// EncodeFields returns an Arrow IPC stream without records.
func EncodeFields(fields []arrow.Field) ([]byte, error) {
	var data bytes.Buffer
	err := ipc.NewWriter(&data, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close()
	return data.Bytes(), err
}
