package parquet

import (
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/vector"
)

// checkRanges refuses the seconds that cannot become milliseconds, Parquet's
// coarsest unit, and the intervals that it cannot hold.
func checkRanges(fields []arrow.Field, batch *vector.Batch) error {
	for i, v := range batch.Columns {
		if !mayMisfit(v.Type) {
			continue
		}
		for row := range v.Len {
			if cause := misfit(v, row); cause != nil {
				return bridge.NewRowError(fields[i].Name, v, row, cause)
			}
		}
	}
	return nil
}

var (
	errMilliseconds = errors.New("does not fit Parquet's milliseconds")
	errInterval     = errors.New("does not fit Parquet's intervals, which have no sign and no microseconds; " +
		"write its text with ::string, or its length with epoch_us")
)

func inSeconds(t arrow.DataType) bool {
	temporal, ok := t.(arrow.TemporalWithUnit)
	return ok && temporal.TimeUnit() == arrow.Second
}

func mayMisfit(t arrow.DataType) bool {
	if nested, ok := t.(arrow.NestedType); ok && !asJSON(t) {
		return slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return mayMisfit(f.Type) })
	}
	return inSeconds(t) || interval.Is(t)
}

// misfit returns why a row cannot be written, or nil.
func misfit(v *vector.Vector, row int) (cause error) {
	switch {
	case v.IsNull(row):
	case v.Dict != nil:
		return misfit(&v.Dict.Values, int(v.Codes[row]))
	case v.Kind == vector.Struct:
		for i := 0; i < len(v.Children) && cause == nil; i++ {
			cause = misfit(v.Children[i], row)
		}
	case v.Kind == vector.List:
		for item := v.Starts[row]; item < v.Ends[row] && cause == nil; item++ {
			cause = misfit(v.Children[0], int(item))
		}
	case inSeconds(v.Type):
		seconds, most := value.Stored(v, row), int64(math.MaxInt64)>>(64-8*v.Kind.Width())/1000
		if seconds < -most || seconds > most {
			return errMilliseconds
		}
	case interval.Is(v.Type):
		if p := intervalParts(vector.Values[decimal128.Num](v)[row]); min(p.Months, p.Days, p.Micros) < 0 || p.Micros%1000 != 0 {
			return errInterval
		}
	}
	return cause
}
