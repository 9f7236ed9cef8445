package postgres

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/vector"
)

// NewEncoder returns an encoder of batches with the given schema. The Data of each
// packet is the whole input of one COPY ... FROM STDIN with the FORMAT that form
// names: "binary", or "text" if some column has a type that only the server can parse.
//
// columns has the table's column for each of the schema's, with its type as psql's
// \d prints it, such as "numeric(12,2)"; any enum is "enum". Nil stands for the
// columns that a load would create.
func NewEncoder(schema *arrow.Schema, columns []bridge.Column) (_ bridge.Encoder, form string, err error) {
	schema = value.InVectors(schema)
	if columns == nil {
		columns = columnsFor(schema)
	}
	layout, form, err := layoutOf(schema, columns)
	if err != nil {
		return nil, "", err
	}
	return layout.NewEncoder(), form, nil
}

const binaryNull = "\xff\xff\xff\xff"

func layoutOf(schema *arrow.Schema, columns []bridge.Column) (_ *bridge.Layout, form string, err error) {
	if len(columns) != schema.NumFields() || len(columns) == 0 {
		return nil, "", fmt.Errorf("cannot encode %d columns for %d", schema.NumFields(), len(columns))
	}
	binaries := &bridge.Layout{Header: "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", Trailer: "\xff\xff"}
	texts := new(bridge.Layout)
	var pairings []value.Pairing
	for i, field := range schema.Fields() {
		from, to := format.TypeOf(field), parseType(columns[i].Type)
		to.tooPrecise = value.TooPrecise(from, columns[i].Type)
		// What is not UTF-8 is no number either.
		isRaw := to.name == "bytea" || !to.isArray && (to.name == "numeric" || to.name == "real")
		cell := bridge.Cell{Column: field.Name, Null: `\N`, Suffix: "\t", Raw: isRaw, Append: textField(from, to)}
		pairings = append(pairings, value.Pairing{From: field, To: columns[i].Type, Convertible: cell.Append != nil})
		texts.Cells = append(texts.Cells, cell)
		cell.Null, cell.Suffix, cell.Append = binaryNull, "", encoderFor(from, to)
		if cell.Append != nil {
			cell.AppendAll = evenEncoder(from, to)
			binaries.Cells = append(binaries.Cells, cell)
		}
	}
	if err := value.Refusal(pairings); err != nil {
		return nil, "", err
	}
	if len(binaries.Cells) < len(columns) {
		texts.Cells[len(columns)-1].Suffix = "\n"
		return texts, "text", nil
	}
	binaries.Cells[0].Prefix = string(binary.BigEndian.AppendUint16(nil, uint16(len(columns))))
	return binaries, "binary", nil
}

// A columnType is a type such as "timestamp(3) with time zone[]", taken apart.
type columnType struct {
	name      string
	modifiers []int
	isArray   bool
	misfit    error // the cause for a value that the type cannot hold
	// tooPrecise is the cause for one that it would round.
	tooPrecise error
}

func parseType(text string) columnType {
	text, isArray := strings.CutSuffix(text, "[]")
	before, rest, _ := strings.Cut(text, "(")
	inside, after, _ := strings.Cut(rest, ")")
	t := columnType{name: before + after, isArray: isArray, misfit: errors.New("does not fit " + text)}
	t.tooPrecise = t.misfit
	for modifier := range strings.SplitSeq(inside, ",") {
		if n, err := strconv.Atoi(strings.TrimSpace(modifier)); err == nil {
			t.modifiers = append(t.modifiers, n)
		}
	}
	return t
}

func (t columnType) element() columnType {
	t.isArray = false
	return t
}

// oids has the built-in types that are encoded here, by their numbers in pg_type.
var oids = [...]struct {
	name string
	oid  uint32
}{
	{"boolean", 16}, {"bytea", 17}, {"bigint", 20}, {"smallint", 21}, {"integer", 23}, {"text", 25}, {"json", 114},
	{"real", 700}, {"double precision", 701}, {"character", 1042}, {"bpchar", 1042}, {"character varying", 1043},
	{"date", 1082}, {"time without time zone", 1083}, {"timestamp without time zone", 1114},
	{"timestamp with time zone", 1184}, {"interval", 1186}, {"numeric", 1700}, {"uuid", 2950}, {"jsonb", 3802},
}

// oid returns the number of the type or of its elements, or 0.
func (t columnType) oid() uint32 {
	for _, known := range oids {
		if known.name == t.name {
			return known.oid
		}
	}
	return 0
}

func (t columnType) isKnown() bool { return t.oid() != 0 || t.name == "enum" }

func (t columnType) modifier(i, otherwise int) int {
	if i < len(t.modifiers) {
		return t.modifiers[i]
	}
	return otherwise
}

// An appender appends a value. In binary COPY that is its length, then its bytes.
type appender = func(dst []byte, v *vector.Vector, row int) ([]byte, error)

// encoderFor returns nil for a conversion that has no binary form.
func encoderFor(from arrow.DataType, to columnType) appender {
	switch {
	case vector.KindOf(from) == vector.Unsupported:
		return nil
	case from.ID() == arrow.NULL:
		return appendNothing
	case to.isArray:
		return arrayEncoder(from, to)
	}
	switch to.name {
	case "boolean":
		return only(from.ID() == arrow.BOOL, appendBool)
	case "smallint":
		return integerEncoder(from, to, 2)
	case "integer":
		return integerEncoder(from, to, 4)
	case "bigint":
		return integerEncoder(from, to, 8)
	case "real":
		if from.ID() == arrow.STRING {
			return realEncoder(to)
		}
		return floatEncoder(from, to, 32)
	case "double precision":
		return floatEncoder(from, to, 64)
	case "numeric":
		if from.ID() == arrow.STRING {
			return numeralEncoder(to)
		}
		return numericEncoder(from, to)
	case "date":
		return only(from.ID() == arrow.DATE32, dateEncoder(to))
	case "time without time zone":
		return timeEncoder(from, to)
	case "interval":
		return only(interval.Is(from), intervalEncoder(to))
	case "timestamp without time zone":
		return timestampEncoder(from, to, false)
	case "timestamp with time zone":
		return timestampEncoder(from, to, true)
	case "text", "character varying", "character", "bpchar", "enum":
		isBinary := vector.KindOf(from) == vector.Bytes && from.ID() != arrow.STRING && !format.IsUUID(from)
		return only(!isBinary, textEncoder(from, to))
	case "bytea":
		return only(vector.KindOf(from) == vector.Bytes, appendBytes)
	case "json":
		return jsonEncoder(from, "")
	case "jsonb":
		return jsonEncoder(from, "\x01") // the format's version
	case "uuid":
		return only(vector.KindOf(from) == vector.Bytes, uuidEncoder(from, to))
	default:
		return nil
	}
}

func only(possible bool, encode appender) appender {
	if !possible {
		return nil
	}
	return encode
}

func appendLength(dst []byte, n int) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) }

func append32(dst []byte, bits uint32) []byte {
	return binary.BigEndian.AppendUint64(dst, 4<<32|uint64(bits))
}

func append64(dst []byte, bits uint64) []byte {
	return binary.BigEndian.AppendUint64(appendLength(dst, 8), bits)
}

// appendNothing is for the null type, which has no value to append.
func appendNothing(dst []byte, _ *vector.Vector, _ int) ([]byte, error) { return dst, nil }

func appendBool(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	if v.Bits().Get(row) {
		return append(dst, 0, 0, 0, 1, 1), nil
	}
	return append(dst, 0, 0, 0, 1, 0), nil
}

func appendBytes(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	b := v.Bytes(row)
	return append(appendLength(dst, len(b)), b...), nil
}

var (
	errZeroByte = errors.New("has a zero byte, which PostgreSQL's text cannot hold")
	errNotJSON  = errors.New("is not valid JSON")
)

func textEncoder(from arrow.DataType, to columnType) appender {
	write, longest := format.For(from), to.modifier(0, 1<<30)
	check := func(text []byte) error {
		if bytes.IndexByte(text, 0) >= 0 {
			return errZeroByte
		} else if len(text) > longest && utf8.RuneCount(text) > longest {
			return to.misfit
		}
		return nil
	}
	if from.ID() == arrow.STRING { // to check the copy would wait for its stores
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			text := v.Bytes(row)
			return append(appendLength(dst, len(text)), text...), check(text)
		}
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		start := len(dst) + 4
		dst = write(appendLength(dst, 0), v, row)
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		return dst, check(dst[start:])
	}
}

// jsonEncoder takes nested values, and strings that are JSON.
func jsonEncoder(from arrow.DataType, version string) appender {
	write, isText := format.For(from), from.ID() == arrow.STRING
	return only(isText || vector.KindOf(from).Nested(), func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		if isText && !json.Valid(v.Bytes(row)) {
			return nil, errNotJSON
		}
		start := len(dst) + 4
		dst = write(append(appendLength(dst, 0), version...), v, row)
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		return dst, nil
	})
}

// uuidEncoder takes 16 bytes, or a string of 32 hexadecimal digits and any dashes.
func uuidEncoder(from arrow.DataType, to columnType) appender {
	isText := from.ID() == arrow.STRING
	return func(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
		dst = appendLength(dst, 16)
		end := len(dst) + 16
		if isText {
			for group := range bytes.SplitSeq(v.Bytes(row), []byte("-")) {
				if dst, err = hex.AppendDecode(dst, group); err != nil {
					return nil, to.misfit
				}
			}
		} else {
			dst = append(dst, v.Bytes(row)...)
		}
		if len(dst) != end {
			return nil, to.misfit
		}
		return dst, nil
	}
}
