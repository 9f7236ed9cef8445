package scan

import (
	"encoding/json"

	"github.com/apache/arrow/go/v14/arrow"
)

// storedOptions are FileOptions as users store them, with the names of TextOptions' fields.
type storedOptions struct {
	Timestamps TimestampUnit `json:"timestamps,omitempty"`
	Columns    []byte        `json:"columns,omitempty"`
	Text       TextOptions   `json:"text,omitzero"`
	Nulls      [][]byte      `json:"nulls,omitempty"` // which need not be UTF-8
}

// MarshalJSON writes all but Memory and Notify, for another process to read files alike.
func (o FileOptions) MarshalJSON() (_ []byte, err error) {
	stored := storedOptions{Timestamps: o.Timestamps, Text: o.Text}
	stored.Text.Nulls = nil
	for _, null := range o.Text.Nulls {
		stored.Nulls = append(stored.Nulls, []byte(null))
	}
	if o.Columns != nil {
		if stored.Columns, err = encodeFields(o.Columns.Fields()); err != nil {
			return nil, err
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON undoes MarshalJSON.
func (o *FileOptions) UnmarshalJSON(data []byte) error {
	var stored storedOptions
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*o = FileOptions{Timestamps: stored.Timestamps, Text: stored.Text}
	for _, null := range stored.Nulls {
		o.Text.Nulls = append(o.Text.Nulls, string(null))
	}
	if stored.Columns == nil {
		return nil
	}
	fields, err := decodeFields(stored.Columns)
	o.Columns = arrow.NewSchema(fields, nil)
	return err
}
