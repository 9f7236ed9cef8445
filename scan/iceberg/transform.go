package iceberg

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"
	"github.com/twmb/murmur3"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/scan/internal/lake"
	"github.com/sluice/sluice/vector"
)

// The kinds of transforms. Any other is unknown, and proves nothing.
const (
	identity = "identity"
	bucket   = "bucket"
	truncate = "truncate"
	year     = "year"
	month    = "month"
	day      = "day"
	hour     = "hour"
	void     = "void"
)

// A transform makes a partition's value of a column's, as bucket[16] does.
type transform struct {
	kind  string
	width int64 // or the number of buckets
}

func parseTransform(text string) transform {
	kind, rest, hasWidth := strings.Cut(strings.ToLower(text), "[")
	width, err := strconv.ParseInt(strings.TrimSuffix(rest, "]"), 10, 32)
	if hasWidth != (kind == bucket || kind == truncate) || hasWidth && (err != nil || width <= 0) {
		return transform{}
	}
	return transform{kind, width}
}

// resultType returns nil if the values say nothing about the source.
func (t transform) resultType(source arrow.DataType) arrow.DataType {
	switch t.kind {
	case identity, truncate:
		return source
	case bucket, year, month, day, hour:
		if source != nil {
			return arrow.PrimitiveTypes.Int32
		}
	}
	return nil
}

// extent returns bounds of the values that give a partition's. Either may be nil.
func (t transform) extent(source arrow.DataType, value any) (least, greatest any) {
	switch t.kind {
	case identity:
		return value, value
	case truncate:
		return t.truncated(value)
	case bucket:
		return nil, nil
	}
	first, next := value.(int64), value.(int64)+1
	if first <= 0 { // early writers rounded towards 1970
		first--
	}
	return t.start(source, first), shifted(t.start(source, next), -1)
}

func (t transform) truncated(value any) (least, greatest any) {
	switch v := value.(type) {
	case []byte:
		return v, v // a greatest string covers all that start with it
	case decimal128.Num:
		return v, v.Add(decimal128.FromI64(t.width - 1))
	case int64:
		if v%t.width == 0 { // or else the writer's subtraction has wrapped
			return v, shifted(v, t.width-1)
		}
	}
	return nil, nil
}

// start returns the first value of the nth year, month, day or hour since 1970, or nil if the type has none.
func (t transform) start(source arrow.DataType, n int64) any {
	const monthsInYear, secondsInHour, farthest = 12, 60 * 60, 1 << 20
	seconds := n * secondsInHour
	switch t.kind {
	case year, month:
		if n < -farthest || n > farthest {
			return nil
		} else if t.kind == year {
			n *= monthsInYear
		}
		seconds = chrono.AddMonths(0, n) * secondsInDay
	case day:
		seconds = n * secondsInDay
	}
	switch source.ID() {
	case arrow.DATE32:
		return lake.When(t.kind != hour, fromAvro(source, seconds/secondsInDay))
	case arrow.TIMESTAMP:
		return lake.When(max(seconds, -seconds) <= math.MaxInt64/ticksInSecond(source), seconds*ticksInSecond(source))
	default:
		return nil
	}
}

// bucketOf returns the bucket of a value of a type that can have one.
func (t transform) bucketOf(source arrow.DataType, value any) any {
	var hashed []byte
	switch v := value.(type) {
	case []byte:
		hashed = v
	case decimal128.Num:
		hashed = shortest(v)
	case int64:
		if stamp, ok := source.(*arrow.TimestampType); ok && stamp.Unit == arrow.Nanosecond {
			v = decimal.NewDivisor(1000).Floor(v)
		}
		hashed = binary.LittleEndian.AppendUint64(nil, uint64(v))
		if source.ID() == arrow.DECIMAL128 {
			hashed = shortest(decimal128.FromI64(v))
		}
	}
	return int64(murmur3.Sum32(hashed)&math.MaxInt32) % t.width
}

// hasBuckets reports whether Iceberg defines a hash for a type.
func hasBuckets(t arrow.DataType) bool {
	kind := vector.KindOf(t)
	return kind == vector.Int32 || kind == vector.Int64 || kind == vector.Int128 || kind == vector.Bytes
}

// shortest returns a number in big-endian two's complement, without the bytes that only repeat its sign.
func shortest(n decimal128.Num) []byte {
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(n.HighBits())), n.LowBits())
	for len(b) > 1 && b[0] == byte(int8(b[1])>>7) {
		b = b[1:]
	}
	return b
}
