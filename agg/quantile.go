package agg

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/vector"
)

// A quantile is a fraction of the way through a group's sorted values. A negative one counts from the end.
type quantile struct {
	fraction   float64
	continuous bool
}

// locate returns the rank of the quantile among n values, from 0, and how far it lies towards
// the next rank in its direction.
func (q quantile) locate(n int) (rank, next int, beyond float64) {
	if fraction := math.Abs(q.fraction); q.continuous {
		place := float64(float64(n-1) * fraction)
		rank, next, beyond = int(place), int(math.Ceil(place)), place-math.Floor(place)
	} else {
		const slack = 1 - 0x1p-50 // for a fraction such as 0.07, whose double is a little more
		rank = max(int(math.Ceil(float64(n)*fraction*slack)), 1) - 1
		next = rank
	}
	if math.Signbit(q.fraction) {
		return n - 1 - rank, n - 1 - next, beyond
	}
	return rank, next, beyond
}

// median is continuous where there is something between two values.
func median(t arrow.DataType) (Recipe, error) {
	return quantile{0.5, interpolatedType(t) != nil}.recipe(t)
}

// quantiles makes a function of a fraction, or of a list of them, from the recipe for one.
func quantiles(continuous bool, recipe func(quantile, arrow.DataType) (Recipe, error)) func(signature) (Recipe, error) {
	return func(s signature) (r Recipe, err error) {
		fractions, isList := s.constants[0].([]any)
		if !isList {
			fractions = s.constants
		}
		if len(fractions) == 0 {
			return r, errFraction
		}
		each := make([]Recipe, len(fractions))
		for i, constant := range fractions {
			fraction, ok := asNumber(constant)
			if !ok || !(math.Abs(fraction) <= 1) {
				return r, errFraction
			}
			if each[i], err = recipe(quantile{fraction, continuous}, s.args[0]); err != nil {
				return r, err
			}
		}
		if isList {
			return listOf(each), nil
		}
		return each[0], nil
	}
}

var errFraction = errors.New("takes a fraction from 0 to 1, or a list of them")

// listOf lists the results of recipes that have the same parts.
func listOf(each []Recipe) Recipe {
	r := Recipe{Result: arrow.ListOf(each[0].Result), Parts: each[0].Parts}
	r.Finish = func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
		return zip(r.Result, each, func(one Recipe) (*vector.Vector, error) { return one.Finish(dst, parts) })
	}
	if each[0].stream != nil {
		r.stream = func(values *runValues) (*vector.Vector, error) {
			return zip(r.Result, each, func(one Recipe) (*vector.Vector, error) { return one.stream(values) })
		}
	}
	return r
}

// zip gives each group a list of its results, unless those are NULL.
func zip(t arrow.DataType, each []Recipe, finish func(Recipe) (*vector.Vector, error)) (*vector.Vector, error) {
	var all vector.Builder
	all.Reset(each[0].Result)
	for _, r := range each {
		v, err := finish(r)
		if err == nil {
			err = all.Append(v)
		}
		if err != nil {
			return nil, err
		}
	}
	groups, rows := all.Len()/len(each), make([]uint32, all.Len())
	for i := range rows {
		rows[i] = uint32(i%len(each)*groups + i/len(each))
	}
	out, offsets := new(vector.Buffer).Lists(t, groups, new(vector.Buffer).Take(all.Vector(), rows))
	for i := range offsets {
		offsets[i] = uint32(i * len(each))
	}
	out.Valid = new(vector.Buffer).Slice(all.Vector(), 0, groups).Valid
	return out, nil
}

func (q quantile) recipe(t arrow.DataType) (Recipe, error) {
	r := Recipe{Result: t, Parts: []Part{collect([]arrow.DataType{t}, presentRows)}}
	if q.continuous {
		r.Result = interpolatedType(t)
	}
	if r.Result == nil {
		return r, fmt.Errorf("takes a number, a date or a time, not %s; quantile_disc takes any type", format.TypeName(t))
	}
	r.Finish = func(dst *vector.Buffer, parts []State) (_ *vector.Vector, err error) {
		lists := parts[0][0]
		values, nexts, beyond := q.neighbours(lists)
		if q.continuous {
			if values, err = interpolate(r.Result, values, nexts, beyond); err != nil {
				return nil, err
			}
		}
		return spreadOver(dst, values, lists), nil
	}
	if hasExactPrefixes(t) {
		r.stream = func(values *runValues) (*vector.Vector, error) { return q.stream(t, r.Result, values) }
	}
	return r, mustBeFlat(t)
}

func (q quantile) stream(t, result arrow.DataType, values *runValues) (*vector.Vector, error) {
	count, err := values.count()
	if err != nil || count == 0 {
		return new(vector.Buffer).Nulls(result, 1), err
	}
	rank, nextRank, beyond := q.locate(count)
	value, err := values.find(t, rank, count)
	if err != nil || !q.continuous {
		return value, err
	}
	next := value
	if nextRank != rank {
		if next, err = values.find(t, nextRank, count); err != nil {
			return nil, err
		}
	}
	return interpolate(result, value, next, []float64{beyond})
}

// neighbours returns the two values that locate names, for each list that is not NULL.
func (q quantile) neighbours(lists *vector.Vector) (values, nexts *vector.Vector, beyond []float64) {
	var pairs []rankPair
	for i, start := range lists.Starts {
		if !lists.IsNull(i) {
			rank, next, fraction := q.locate(int(lists.Ends[i] - start))
			pairs = append(pairs, rankPair{start, lists.Ends[i], rank, next})
			beyond = append(beyond, fraction)
		}
	}
	values, nexts = selectRanks(lists.Children[0], pairs)
	return values, nexts, beyond
}

// interpolatedType returns the type of what lies between two values, or nil if nothing does.
func interpolatedType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.Float32Type, *arrow.Decimal128Type, *arrow.Time64Type, *arrow.MonthDayNanoIntervalType:
		return t
	case *arrow.Date32Type:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case *arrow.Time32Type:
		return arrow.FixedWidthTypes.Time64us
	case *arrow.TimestampType:
		return &arrow.TimestampType{Unit: max(t.Unit, arrow.Microsecond), TimeZone: t.TimeZone}
	}
	if isNumber(t) {
		return arrow.PrimitiveTypes.Float64
	}
	return nil
}

// interpolate returns what lies some fraction of the way from each value to the next.
func interpolate(result arrow.DataType, values, nexts *vector.Vector, fractions []float64) (*vector.Vector, error) {
	if isFloat(result) {
		between, to := widen(new([]float64), values), widen(new([]float64), nexts)
		for i, fraction := range fractions {
			between[i] = mix(between[i], to[i], fraction)
		}
		return narrow(result, between), nil
	}
	if interval.Is(result) {
		return interpolateIntervals(values, nexts, fractions), nil
	}
	scale := decimal.From(1)
	if timed, ok := result.(arrow.TemporalWithUnit); ok {
		scale = decimal.From(tickOf(values.Type) / int64(timed.TimeUnit().Multiplier()))
	}
	out := new(vector.Buffer).Flat(result, values.Len)
	for i, fraction := range fractions {
		from, _ := decimal.Mul(exactAt(values, i), scale)
		to, _ := decimal.Mul(exactAt(nexts, i), scale)
		between := mixExactly(out, from, to, fraction)
		switch {
		case out.Kind == vector.Int128:
			vector.Values[decimal128.Num](out)[i] = between.Num()
		case between == decimal.From(int64(between.Lo)):
			vector.Values[int64](out)[i] = int64(between.Lo)
		default:
			return nil, fmt.Errorf("%w: the quantile does not fit in a timestamp", ErrOverflow)
		}
	}
	return out, nil
}

func mix(from, to, fraction float64) float64 {
	if from == to {
		return from
	}
	return math.FMA(from, 1-fraction, to*fraction) // as DuckDB rounds
}

// mixExactly rounds as DuckDB does, which has a way for times, for short decimals and for long ones.
// The last also serves any values that a double cannot hold, and keeps the digits that they share.
func mixExactly(result *vector.Vector, from, to decimal.Int, fraction float64) decimal.Int {
	a, b := from.Float64(), to.Float64()
	isShort := result.Kind == vector.Int64 && max(math.Abs(a), math.Abs(b)) < 0x1p52
	distance, fits := decimal.Sub(to, from)
	switch {
	case isShort && result.Type.ID() == arrow.DECIMAL128:
		return decimal.FromFloat(math.Trunc(math.FMA(b-a, fraction, a)))
	case isShort || !fits:
		return decimal.FromFloat(math.Round(mix(a, b, fraction)))
	}
	step := decimal.FromFloat(math.Trunc(distance.Float64() * fraction))
	if distance.Abs().Less(step.Abs()) {
		return to
	}
	return from.Plus(step)
}

// tickOf returns the nanoseconds that a date or a time counts in.
func tickOf(t arrow.DataType) int64 {
	if timed, ok := t.(arrow.TemporalWithUnit); ok {
		return int64(timed.TimeUnit().Multiplier())
	}
	return 24 * 60 * 60 * 1e9
}

func exactAt(v *vector.Vector, row int) decimal.Int {
	switch v.Kind {
	case vector.Int32:
		return decimal.From(vector.Values[int32](v)[row])
	case vector.Int64:
		return decimal.From(vector.Values[int64](v)[row])
	default:
		return decimal.FromNum(vector.Values[decimal128.Num](v)[row])
	}
}
