package agg

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/vector"
)

// ErrOverflow reports a sum that its type cannot hold.
var ErrOverflow = errors.New("overflow")

var (
	errIntegerSum = fmt.Errorf("%w: the sum does not fit in 64 bits; cast the argument to DECIMAL(38,0) or DOUBLE", ErrOverflow)
	errDecimalSum = fmt.Errorf("%w: the sum has more than 38 digits; cast the argument to DOUBLE", ErrOverflow)
)

// total returns the part that adds up values of type t.
func total(t arrow.DataType) (Part, error) {
	p := Part{name: "total"}
	switch kind := vector.KindOf(t); {
	case isFloat(t):
		p.New = func() Accumulator { return &floatTotal{Array: Array[float64]{Type: arrow.PrimitiveTypes.Float64}} }
	case kind == vector.Int128:
		p.New = func() Accumulator { return &wideTotal{newCarried[decimal128.Num](t)} }
	case isNumber(t) || kind == vector.Bool:
		p.New = func() Accumulator { return &exactTotal{carried: newCarried[int64](arrow.PrimitiveTypes.Int64)} }
	default:
		return p, errNotNumber(t)
	}
	return p, nil
}

func sum(t arrow.DataType) (Recipe, error) {
	if interval.Is(t) {
		return intervalTotals(false), nil
	}
	p, err := total(t)
	r := Recipe{Result: arrow.PrimitiveTypes.Float64, Parts: []Part{p}}
	if d, ok := t.(*arrow.Decimal128Type); ok {
		result := &arrow.Decimal128Type{Precision: vector.MaxDecimal, Scale: d.Scale}
		r.Result = result
		r.Finish = func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
			return finishDecimalSum(dst.Flat(result, parts[0][0].Len), parts[0])
		}
	} else if !isFloat(t) {
		r.Result, r.Finish = arrow.PrimitiveTypes.Int64, finishIntegerSum
	}
	return r, err
}

func finishIntegerSum(_ *vector.Buffer, parts []State) (*vector.Vector, error) {
	low, carries := parts[0][0], parts[0][1]
	if carries != nil && slices.ContainsFunc(vector.Values[int64](carries), func(c int64) bool { return c != 0 }) {
		return nil, errIntegerSum
	}
	return low, nil
}

func finishDecimalSum(out *vector.Vector, totals State) (*vector.Vector, error) {
	sums := vector.Values[decimal128.Num](out)
	out.Valid = totals[0].Valid
	if totals[0].Kind == vector.Int64 && totals[1] == nil {
		for i, sum := range vector.Values[int64](totals[0]) {
			sums[i] = decimal128.New(sum>>63, uint64(sum))
		}
		return out, nil
	}
	most := decimal128.GetMaxValue(vector.MaxDecimal)
	for i := range sums {
		sum, fits := exactValue(totals, i)
		if hi := sum.HighBits(); !fits || hi != hi>>63 && (sum.Greater(most) || sum.Less(most.Negate())) {
			return nil, errDecimalSum
		}
		sums[i] = sum
	}
	return out, nil
}

func avg(t arrow.DataType) (Recipe, error) {
	if interval.Is(t) {
		return intervalTotals(true), nil
	}
	p, err := total(t)
	unit := unitOf(t)
	return Recipe{
		Result: arrow.PrimitiveTypes.Float64,
		Parts:  []Part{p, rowCount, nullCount},
		Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
			totals, rows, nulls := parts[0], vector.Values[int64](parts[1][0]), vector.Values[int64](parts[2][0])
			out := dst.Flat(arrow.PrimitiveTypes.Float64, len(rows))
			means := vector.Values[float64](out)
			for i, total := range approximate(&means, totals) {
				means[i] = total / (float64(max(rows[i]-nulls[i], 1)) * unit)
			}
			out.Valid = totals[0].Valid
			return out, nil
		},
	}, err
}
