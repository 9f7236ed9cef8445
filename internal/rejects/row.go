package rejects

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"sync/atomic"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// Row is a bad row.
type Row struct {
	Number int64  // from 1, among good and bad rows
	Column string // empty if the row is at fault as a whole
	Reason string
	Values []byte // from [Values]; nil for a row that could not be made
	Text   string // of such a row
}

// Stream is the result of a query that may go on past bad rows. Package bridge knows it by its type.
type Stream struct {
	vector.Stream
	Job   Job
	Most  int64
	Count *atomic.Int64 // of the bad rows so far
}

// TooMany explains the bad row that is one too many.
func TooMany(most int64, row error) error {
	if most == 0 {
		return row
	}
	return fmt.Errorf("the job has more than %d bad rows (%s): %w", most, wording.Either("--max-rejects", "sluice.Rejects or Destination.MaxRejects"), row)
}

// Values returns a row of flat vectors as a JSON object.
func Values(schema *arrow.Schema, columns []*vector.Vector, row int) []byte {
	dst := []byte("{")
	for i, field := range schema.Fields() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, format.JSONKey(field.Name)...)
		switch v := columns[i]; {
		case v.IsNull(row):
			dst = append(dst, "null"...)
		case field.Type.ID() == arrow.STRING:
			dst = appendText(dst, v.Bytes(row))
		default:
			dst = append(dst, bytes.ToValidUTF8(format.JSON(format.TypeOf(field))(nil, v, row), []byte("\uFFFD"))...)
		}
	}
	return append(dst, '}')
}

// appendTo completes a line, from the row's number on.
func (r *Row) appendTo(dst []byte) []byte {
	dst = strconv.AppendInt(dst, r.Number, 10)
	if r.Column != "" {
		dst = appendText(append(dst, `,"column":`...), []byte(r.Column))
	}
	dst = appendText(append(dst, `,"reason":`...), []byte(r.Reason))
	if r.Values == nil {
		dst = appendText(append(dst, `,"text":`...), []byte(r.Text))
	} else {
		dst = append(append(dst, `,"values":`...), r.Values...)
	}
	return append(dst, "}\n"...)
}

// appendText appends a JSON string. Text that is not UTF-8 is written as binary is.
func appendText(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		text = format.Binary(nil, text)
	}
	quoted, _ := json.Marshal(string(text)) // which cannot fail for a string
	return append(dst, quoted...)
}
