package vector

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/mem"
)

// fillIntervals takes a duration, or any of Arrow's three intervals.
func (v *Vector) fillIntervals(a arrow.Array) (err error) {
	values := make([]decimal128.Num, v.Len)
	v.Data = mem.Cast[byte](values)
	for row := 0; row < v.Len && err == nil; row++ {
		if !v.IsNull(row) {
			values[row], err = intervalAt(a, row)
		}
	}
	return err
}

func intervalAt(a arrow.Array, row int) (decimal128.Num, error) {
	switch a := a.(type) {
	case *array.Duration:
		return interval.FromTicks(0, 0, int64(a.Value(row)), a.DataType().(*arrow.DurationType).Unit)
	case *array.MonthInterval:
		return interval.FromTicks(int64(a.Value(row)), 0, 0, arrow.Second)
	case *array.DayTimeInterval:
		return interval.FromTicks(0, int64(a.Value(row).Days), int64(a.Value(row).Milliseconds), arrow.Millisecond)
	default:
		value := a.(*array.MonthDayNanoInterval).Value(row)
		return interval.FromTicks(int64(value.Months), int64(value.Days), value.Nanoseconds, arrow.Nanosecond)
	}
}

func toArrowInterval(bits decimal128.Num) arrow.MonthDayNanoInterval {
	p := interval.Unpack(bits).Within(math.MaxInt64 / 1000)
	return arrow.MonthDayNanoInterval{Months: int32(p.Months), Days: int32(p.Days), Nanoseconds: p.Micros * 1000}
}
