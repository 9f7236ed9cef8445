package postgres

import (
	"bytes"
	"encoding/hex"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// textField returns the appender of a field of text COPY, or nil.
func textField(from arrow.DataType, to columnType) appender {
	write := literalFor(from, to)
	return only(write != nil, func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		start := len(dst)
		dst, err := write(dst, v, row)
		if err != nil {
			return nil, err
		}
		return value.EscapeField(dst, start), nil
	})
}

// literalFor returns the appender of the text that a type's input function reads,
// or nil. It refuses the values that binary COPY's would.
func literalFor(from arrow.DataType, to columnType) appender {
	if from.ID() == arrow.NULL {
		return appendNothing
	} else if list, ok := from.(*arrow.ListType); ok && to.isArray {
		return arrayLiteral(list, to)
	}
	if !to.isKnown() || to.isArray || to.name == "interval" && from.ID() == arrow.STRING { // the server parses a string
		if from.ID() != arrow.STRING {
			return nil
		}
		to = parseType("text")
	}
	binary, write := encoderFor(from, to), format.For(from)
	return only(binary != nil, func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		start := len(dst)
		dst, err := binary(dst, v, row)
		if err != nil {
			return nil, err
		}
		switch end := len(dst); to.name {
		case "bytea":
			dst = append(dst, `\x`...)
			fallthrough
		case "uuid":
			dst = hex.AppendEncode(dst, dst[start+4:end])
			return append(dst[:start], dst[end:]...), nil
		case "smallint", "integer", "bigint":
			i, _ := value.Integer(v, row)
			return format.Int(dst[:start], i), nil
		case "double precision":
			f, _ := value.Float(v, row, 64)
			return format.Float(dst[:start], f, 64), nil
		case "interval":
			return intervalLiteral(dst[:start], v, row), nil
		case "date", "timestamp without time zone", "timestamp with time zone":
			dst = write(dst[:start], v, row)
			if before, after, ok := bytes.Cut(dst[start:], []byte(" (BC)")); ok {
				dst = append(append(dst[:start+len(before)], after...), " BC"...)
			}
			return dst, nil
		default:
			return write(dst[:start], v, row), nil
		}
	})
}
