package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/scan/internal/textfile"
)

// An ownColumn is one that every record has, beside the fields of its value.
type ownColumn struct {
	name  string // after the prefix
	shape arrow.DataType
	write func(dst []byte, r *kgo.Record) []byte // as JSON; nil for the key, which may be bad
}

var ownColumns = [...]ownColumn{
	{"key", &arrow.StringType{}, nil},
	{"partition", &arrow.Int32Type{}, func(dst []byte, r *kgo.Record) []byte { return format.Int(dst, int64(r.Partition)) }},
	{"offset", &arrow.Int64Type{}, func(dst []byte, r *kgo.Record) []byte { return format.Int(dst, r.Offset) }},
	{"timestamp", &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, appendTimestamp},
	{"tombstone", &arrow.BooleanType{}, func(dst []byte, r *kgo.Record) []byte { return strconv.AppendBool(dst, r.Value == nil) }},
}

func appendTimestamp(dst []byte, r *kgo.Record) []byte {
	// The client wraps a time past 2262 around, as when a producer has counted microseconds.
	if r.Timestamp.UnixMilli() < 0 || r.Timestamp.Nanosecond()%1e6 != 0 {
		return append(dst, "null"...)
	}
	return append(format.Timestamp(append(dst, '"'), r.Timestamp.UnixMilli(), arrow.Millisecond, true), '"')
}

// ownColumn returns the one of a name, or nil.
func (a *address) ownColumn(name string) *ownColumn {
	for i := range ownColumns {
		if strings.EqualFold(name, a.prefix+ownColumns[i].name) {
			return &ownColumns[i]
		}
	}
	return nil
}

// A badRecord is an error that is only about one record.
type badRecord struct{ error }

// An encoder writes each record as one JSON object, with those of its own columns that are wanted.
// For a query that reads _offset, the values
//
//	{"id":7}    a tombstone    an Avro record    oops
//
// become
//
//	{"_offset":0,"id":7}  {"_offset":1}  {"_offset":2,"id":8}  oops
type encoder struct {
	*feed
	wanted  []wantedColumn
	schemas map[uint32]*schema // that the registry has given

	text    []byte
	ends    []int         // of each record in text
	refused map[int]error // why some of them have no text

	transcoder         transcoder
	valueText, keyText []byte
}

type wantedColumn struct {
	*ownColumn
	key      string // in JSON, with its colon
	isBinary bool
}

func (e *encoder) want(fields []*jsontype.Field) {
	e.wanted = nil
	for _, field := range fields {
		field = cmp.Or(field.TwinOf, field)
		own := e.ownColumn(field.Name)
		if own != nil && field.Parent.Parent == nil && !slices.ContainsFunc(e.wanted, func(w wantedColumn) bool { return w.ownColumn == own }) {
			e.wanted = append(e.wanted, wantedColumn{own, format.JSONKey(field.Name), field.Type.ID() == arrow.BINARY})
		}
	}
}

func (e *encoder) reset() { e.text, e.ends, e.refused = e.text[:0], e.ends[:0], map[int]error{} }

// add gives a bad record an empty text, which the parser then asks about in its turn.
func (e *encoder) add(ctx context.Context, r *kgo.Record) error {
	start := len(e.text)
	if err := e.encode(ctx, r); err != nil {
		if !errors.As(err, new(badRecord)) {
			return err
		}
		e.text, e.refused[len(e.ends)] = e.text[:start], err
	}
	e.text = append(e.text, '\n')
	e.ends = append(e.ends, len(e.text))
	return nil
}

func (e *encoder) encode(ctx context.Context, r *kgo.Record) error {
	value, err := e.value(ctx, r.Value)
	if err != nil {
		return err
	} else if len(e.wanted) == 0 || value[0] != '{' {
		e.text = append(e.text, value...)
		return nil
	}
	for i, column := range e.wanted {
		e.text = append(append(e.text, "{,"[min(i, 1)]), column.key...)
		if column.write != nil {
			e.text = column.write(e.text, r)
		} else if err := e.appendKey(ctx, r.Key, column.isBinary); err != nil {
			return fmt.Errorf("the key: %w", err)
		}
	}
	members := skipBlank(value[1:])
	if !bytes.HasPrefix(members, []byte{'}'}) {
		e.text = append(e.text, ',')
	}
	e.text = append(e.text, members...)
	return nil
}

func skipBlank(text []byte) []byte {
	if len(text) > 0 && text[0] > ' ' {
		return text
	}
	return bytes.TrimLeft(text, " \t\r\n")
}

var errLong = badRecord{fmt.Errorf("the value is longer than the limit of %d MiB", textfile.MaxRowBytes>>20)}

// value returns a record's value as JSON that is not empty.
func (e *encoder) value(ctx context.Context, value []byte) (text []byte, err error) {
	if value == nil {
		return []byte("{}"), nil
	} else if isFramed(value) {
		if value, err = e.unframe(ctx, &e.valueText, value); err != nil {
			return nil, err
		}
	}
	switch value = skipBlank(bytes.TrimPrefix(value, []byte(textfile.ByteOrderMark))); {
	case len(value) == 0:
		return nil, badRecord{errors.New("the value is empty")}
	case len(value) > textfile.MaxRowBytes:
		return nil, errLong
	default:
		return value, nil
	}
}

func (e *encoder) appendKey(ctx context.Context, key []byte, isBinary bool) (err error) {
	switch {
	case key == nil:
		e.text = append(e.text, "null"...)
	case e.hasAvroKey && isFramed(key):
		key, err = e.unframe(ctx, &e.keyText, key)
		if !bytes.HasPrefix(key, []byte{'"'}) || !json.Valid(key) {
			e.text = format.JSONString(e.text, key)
		} else {
			e.text = append(e.text, key...)
		}
	case isBinary:
		e.keyText = format.Binary(e.keyText[:0], key)
		e.text = format.JSONString(e.text, e.keyText)
	case isText(key):
		e.text = format.JSONString(e.text, key)
	default:
		return badRecord{fmt.Errorf("it is no text; pass %s, or add ?key=avro to the path if it has a schema",
			textfile.Declaration(e.prefix+"key", "blob"))}
	}
	return err
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// fault names a record that the encoder or the parser has refused.
func (e *encoder) fault(r *kgo.Record, document int, cause error) error {
	if key, ok := errors.AsType[jsontype.RepeatedKey](cause); ok && e.ownColumn(string(key)) != nil {
		cause = fmt.Errorf("the value has a field %q, which is also the name of a column of the record itself; "+
			"give those other names by adding ?prefix=kafka_ to the path", string(key))
	}
	text := r.Value
	if !isText(text) {
		text = format.Binary(nil, text)
	}
	return &scan.RowFault{Err: fmt.Errorf("partition %d, offset %d: %w", r.Partition, r.Offset, cmp.Or(e.refused[document], cause)), Text: string(text)}
}
