package agg

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/vector"
)

var errIntervalSum = fmt.Errorf("%w: the sum is too long for an interval; add up epoch() of the argument", ErrOverflow)

// intervalTotals adds up the months, the days and the microseconds of intervals, and
// divides those by the rows if mean is set.
func intervalTotals(mean bool) Recipe {
	r := Recipe{Result: interval.Type}
	for part, name := range []string{"total months", "total days", "total microseconds"} {
		counts, _ := total(arrow.PrimitiveTypes.Int64)
		r.Parts = append(r.Parts, Part{name: name, New: func() Accumulator { return &partTotal{Accumulator: counts.New(), part: part} }})
	}
	r.Parts = append(r.Parts, rowCount, nullCount)
	r.Finish = func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
		rows, nulls := vector.Values[int64](parts[3][0]), vector.Values[int64](parts[4][0])
		out := dst.Flat(interval.Type, len(rows))
		out.Valid = parts[0][0].Valid
		for i := range rows {
			divisor, fits := int64(1), false
			if mean {
				divisor = max(rows[i]-nulls[i], 1)
			}
			if vector.Values[decimal128.Num](out)[i], fits = divideTotals(parts, i, decimal.From(divisor)); !fits {
				return nil, errIntervalSum
			}
		}
		return out, nil
	}
	return r
}

// divideTotals carries what is left of the months into days, and of those into microseconds.
func divideTotals(parts []State, row int, divisor decimal.Int) (_ decimal128.Num, fits bool) {
	var quotients [3]int64
	var rest decimal.Int
	for part, perRest := range [...]int64{0, interval.Month, interval.Day} {
		total, _ := exactValue(parts[part], row)
		carried, _ := decimal.Mul(rest, decimal.From(perRest))
		own, ownRest := decimal.QuoRem(decimal.FromNum(total), divisor)
		more, moreRest := decimal.QuoRem(carried, divisor)
		quotient := own.Plus(more)
		rest = ownRest.Plus(moreRest)
		quotients[part] = int64(quotient.Lo)
		if quotient.Hi != quotients[part]>>63 {
			return decimal128.Num{}, false
		}
	}
	return interval.Parts{Months: quotients[0], Days: quotients[1], Micros: quotients[2]}.Pack()
}

// interpolateIntervals goes by their lengths, and so gives no months between two.
func interpolateIntervals(values, nexts *vector.Vector, fractions []float64) *vector.Vector {
	out, lengths := new(vector.Buffer).Flat(interval.Type, values.Len), new(vector.Buffer).Flat(arrow.PrimitiveTypes.Int64, 0)
	between := vector.Values[decimal128.Num](out)
	copy(between, vector.Values[decimal128.Num](values))
	for i, fraction := range fractions {
		if fraction > 0 {
			from, to := interval.Length(between[i]), interval.Length(vector.Values[decimal128.Num](nexts)[i])
			between[i] = interval.OfLength(int64(mixExactly(lengths, decimal.From(from), decimal.From(to), fraction).Lo))
		}
	}
	return out
}

// A partTotal gives an accumulator one of the three counts of each interval.
type partTotal struct {
	Accumulator
	part   int
	counts vector.Buffer
	args   [1]*vector.Vector
}

func (t *partTotal) Update(ids []uint32, args []*vector.Vector) error {
	t.args[0] = t.counts.Flat(arrow.PrimitiveTypes.Int64, args[0].Len)
	counts := vector.Values[int64](t.args[0])
	for row, bits := range vector.Values[decimal128.Num](args[0]) {
		p := interval.Unpack(bits)
		counts[row] = [...]int64{p.Months, p.Days, p.Micros}[t.part]
	}
	return t.Accumulator.Update(ids, t.args[:])
}
