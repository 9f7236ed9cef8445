package iceberg

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan/internal/lake"
	"github.com/sluice/sluice/vector"
)

// Iceberg writes single values in three ways: as bytes in statistics, as Avro in partitions and as
// JSON in defaults. Each is read here into the Go type that [vector.Vector.Scalar] gives.

const secondsInDay = 24 * 60 * 60

// fromBytes returns a bound, or nil if it does not fit the type. It keeps its width from before a promotion.
func fromBytes(t arrow.DataType, b []byte) any {
	kind := vector.KindOf(t)
	isFloat := kind == vector.Float32 || kind == vector.Float64
	switch {
	case kind == vector.Bytes || t.ID() == arrow.DECIMAL128:
		return fromAvro(t, b)
	case kind == vector.Bool && len(b) == 1:
		return b[0] != 0
	case isFloat && len(b) == 4:
		return fromAvro(t, math.Float32frombits(binary.LittleEndian.Uint32(b)))
	case isFloat && len(b) == 8:
		return fromAvro(t, math.Float64frombits(binary.LittleEndian.Uint64(b)))
	case len(b) == 4:
		return fromAvro(t, int32(binary.LittleEndian.Uint32(b)))
	case len(b) == 8:
		return fromAvro(t, int64(binary.LittleEndian.Uint64(b)))
	default:
		return nil
	}
}

// fromAvro takes a value without its logical type, and returns nil if it does not fit.
func fromAvro(t arrow.DataType, value any) any {
	kind := vector.KindOf(t)
	switch v := value.(type) {
	case bool:
		return lake.When(kind == vector.Bool, v)
	case int32:
		if t.ID() == arrow.TIMESTAMP { // that was a date
			perDay := secondsInDay * ticksInSecond(t)
			return lake.When(max(int64(v), -int64(v)) <= math.MaxInt64/perDay, int64(v)*perDay)
		}
		return fromAvro(t, int64(v))
	case int64:
		return lake.When(t.ID() != arrow.DECIMAL128 && (kind == vector.Int64 || kind == vector.Int32 && v == int64(int32(v))), v)
	case float32:
		return lake.When(kind == vector.Float32 || kind == vector.Float64, float64(v))
	case float64:
		return lake.When(kind == vector.Float64, v)
	case string:
		if id, ok := parse.UUID([]byte(v)); ok && t.ID() == arrow.FIXED_SIZE_BINARY {
			return fromAvro(t, id[:])
		}
		return lake.When(t.ID() == arrow.STRING, []byte(v))
	case []byte:
		if d, ok := t.(*arrow.Decimal128Type); ok {
			return decimalOf(d, v)
		}
		fixed, isFixed := t.(*arrow.FixedSizeBinaryType)
		return lake.When(kind == vector.Bytes && (!isFixed || len(v) == fixed.ByteWidth), v)
	default:
		return nil
	}
}

func ticksInSecond(t arrow.DataType) int64 {
	return int64(arrow.Second.Multiplier() / t.(*arrow.TimestampType).Unit.Multiplier())
}

// decimalOf reads a big-endian two's complement number.
func decimalOf(t *arrow.Decimal128Type, b []byte) any {
	var whole [16]byte
	if len(b) == 0 || len(b) > len(whole) {
		return nil
	}
	for i := range whole {
		whole[i] = byte(int8(b[0]) >> 7)
	}
	copy(whole[len(whole)-len(b):], b)
	return decimalScalar(t, decimal128.New(int64(binary.BigEndian.Uint64(whole[:])), binary.BigEndian.Uint64(whole[8:])))
}

func decimalScalar(t *arrow.Decimal128Type, n decimal128.Num) any {
	if t.Precision <= vector.MaxShortDecimal {
		return lake.When(n.FitsInPrecision(t.Precision), int64(n.LowBits()))
	}
	return lake.When(n.FitsInPrecision(t.Precision), n)
}

func isNull(text json.RawMessage) bool { return len(text) == 0 || string(text) == "null" }

// fromJSON reads a default.
func fromJSON(f *lake.Field, text json.RawMessage) (value any, err error) {
	switch {
	case isNull(text):
		return nil, nil
	case f.Type.ID() == arrow.STRUCT:
		return structFromJSON(f.Children, text)
	case f.Type.ID() == arrow.LIST:
		return listFromJSON(&f.Children[0], text)
	case f.Type.ID() == arrow.MAP:
		return mapFromJSON(f.Children[0].Children, text)
	}
	var bare string
	if json.Unmarshal(text, &bare) != nil {
		bare = string(text)
	}
	value, ok := fromText(f.Field, []byte(bare))
	if !ok {
		return nil, fmt.Errorf("%.100q is not of the type %s", bare, format.TypeName(format.TypeOf(f.Field)))
	}
	return value, nil
}

func fromText(f arrow.Field, text []byte) (value any, ok bool) {
	switch t := format.TypeOf(f).(type) {
	case *format.UUIDType:
		id, ok := parse.UUID(text)
		return id[:], ok
	case *arrow.BinaryType, *arrow.FixedSizeBinaryType:
		b, err := hex.AppendDecode([]byte{}, text)
		return b, err == nil && fromAvro(t, b) != nil
	default:
		value, isRounded := lake.ParseValue(t, text)
		return value, value != nil && !isRounded
	}
}

// structFromJSON gives the fields that the text leaves out their own defaults.
func structFromJSON(fields []lake.Field, text json.RawMessage) (_ []any, err error) {
	var byID map[string]json.RawMessage
	err = json.Unmarshal(text, &byID)
	values := make([]any, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		values[i] = fields[i].Default
		if given, ok := byID[strconv.Itoa(int(fields[i].ID))]; ok {
			values[i], err = fromJSON(&fields[i], given)
		}
	}
	return values, err
}

func listFromJSON(item *lake.Field, text json.RawMessage) (_ []any, err error) {
	var items []json.RawMessage
	err = json.Unmarshal(text, &items)
	values := make([]any, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		values[i], err = fromJSON(item, items[i])
	}
	return values, err
}

func mapFromJSON(keyAndValue []lake.Field, text json.RawMessage) ([]any, error) {
	var lists struct{ Keys, Values json.RawMessage }
	if err := json.Unmarshal(text, &lists); err != nil {
		return nil, err
	}
	keys, keysErr := listFromJSON(&keyAndValue[0], lists.Keys)
	values, valuesErr := listFromJSON(&keyAndValue[1], lists.Values)
	if keysErr != nil || valuesErr != nil || len(keys) != len(values) {
		return nil, fmt.Errorf("%.100q is no map of its type", text)
	}
	entries := make([]any, len(keys))
	for i, key := range keys {
		if key == nil {
			return nil, vector.ErrNullKey
		}
		entries[i] = []any{key, values[i]}
	}
	return entries, nil
}
