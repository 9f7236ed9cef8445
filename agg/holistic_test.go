package agg_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/vector"
)

// columnOf returns a column of so many values.
func columnOf(t arrow.DataType, rows int, value func(row int) any) arrow.Array {
	values := make([]string, rows)
	for row := range values {
		values[row] = fmt.Sprint(value(row))
	}
	return column(t, strings.Join(values, ","))
}

func nullsLast(a, b any) int {
	if a == nil || b == nil {
		return -cmp.Compare(fmt.Sprint(a != nil), fmt.Sprint(b != nil))
	}
	return order(a, b)
}

// holistically computes the calls of TestHolisticCallsAgreeWithSorting from a group's pairs of value and key.
func holistically(pairs [][2]any) string {
	slices.SortFunc(pairs, func(a, b [2]any) int { return cmp.Or(nullsLast(b[1], a[1]), nullsLast(a[0], b[0])) })
	var all, values []any
	for _, pair := range pairs {
		all = append(all, pair[0])
		if pair[0] != nil {
			values = append(values, pair[0])
		}
	}
	results := []any{all, all[0], all[len(all)-1], nil, nil, nil, nil, nil, nil}
	if n := len(values); n > 0 {
		results[3] = values[0]
		slices.SortFunc(values, order)
		counts, usual := map[string]int{}, values[0]
		for _, value := range values {
			counts[show(value)]++
			if counts[show(value)] > counts[show(usual)] {
				usual = value
			}
		}
		copy(results[4:], []any{values[:min(n, 3)], usual, values[(n-1)/2], values[n-1-(n-1)/4], []any{values[0], values[n-1]}})
	}
	return showAll(results)
}

func TestHolisticCallsAgreeWithSorting(t *testing.T) {
	const key, value, by = 0, 1, 2
	args, order := []int{value}, []agg.Order{{Column: by, Descending: true, NullsFirst: true}}
	spec := agg.Spec{Calls: []agg.Call{
		{Function: "list", Args: args, Order: order},
		{Function: "first", Args: args, Order: order},
		{Function: "last", Args: args, Order: order},
		{Function: "any_value", Args: args, Order: order},
		{Function: "min", Args: args, Constants: []any{3}},
		{Function: "mode", Args: args},
		{Function: "quantile_disc", Args: args, Constants: []any{0.5}},
		{Function: "quantile_disc", Args: args, Constants: []any{-0.25}},
		{Function: "quantile_disc", Args: args, Constants: []any{[]any{0, 1}}},
	}, Keys: []int{key}}
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows := 1 + r.IntN(1<<r.IntN(12))
		if seed%40 == 0 {
			rows = 20_000 // enough to be thinned on the way
		}
		keys := 1 + r.IntN(1<<r.IntN(9))
		columns := []arrow.Array{columnOf(int64s, rows, func(int) any { return r.IntN(keys) }), randomColumn(r, rows, allTypes), randomColumn(r, rows, allTypes)}
		var vectors [3]*vector.Vector
		for i, c := range columns {
			vectors[i], _ = vector.FromArrow(c)
		}
		groups := map[any][][2]any{}
		for row := range rows {
			k := vectors[key].Scalar(row)
			groups[k] = append(groups[k], [2]any{vectors[value].Scalar(row), vectors[by].Scalar(row)})
		}
		var want []string
		for k, pairs := range groups {
			want = append(want, show(k)+" "+holistically(pairs))
		}
		slices.Sort(want)
		spec.Workers, spec.Memory = 1+r.IntN(4), int64(r.IntN(2)<<r.IntN(20))
		got, err := grouped(streamOf(1+rows/20+r.IntN(rows)/4, columns...), spec)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		compare(t, seed, got, want)
	}
}

// figures returns the one row of an aggregation, which must not depend on workers or memory.
func figures(t *testing.T, values arrow.Array, calls ...agg.Call) (row []float64) {
	t.Helper()
	alone, err := grouped(streamOf(values.Len(), values), agg.Spec{Calls: calls, Workers: 1})
	shared, sharedErr := grouped(streamOf(1+values.Len()/50, values), agg.Spec{Calls: calls, Workers: 4, Memory: 1})
	if err := errors.Join(err, sharedErr); err != nil || !slices.Equal(alone, shared) {
		t.Fatalf("one worker gives %s and four give %s: %v", alone, shared, err)
	}
	for field := range strings.FieldsSeq(alone[0]) {
		figure, _ := strconv.ParseFloat(field, 64)
		row = append(row, figure)
	}
	return row
}

func TestErrorOfApproximateCounts(t *testing.T) {
	for distinct, most := range map[int]float64{1: 0, 1024: 0, 1025: 0.025, 5000: 0.025, 20_000: 0.025, 150_000: 0.025} {
		for _, typ := range []arrow.DataType{int64s, texts} {
			values := columnOf(typ, distinct+1000, func(row int) any { return row % distinct * 7 })
			got := figures(t, values, calls(0, "approx_count_distinct")...)[0]
			if math.Abs(got/float64(distinct)-1) > most {
				t.Errorf("%d values of %s count as %v", distinct, typ, got)
			}
		}
	}
}

func TestErrorOfApproximateQuantiles(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func(int) any{
		"normal":   func(int) any { return r.NormFloat64() },
		"skewed":   func(int) any { return math.Exp(20 * r.NormFloat64()) },
		"few":      func(int) any { return r.IntN(5) - 2 },
		"constant": func(int) any { return -123.456 },
	} {
		values := columnOf(doubles, 10_000, draw)
		for _, fraction := range []float64{0, 0.01, 0.25, 0.5, 0.9, 0.999, 1} {
			got := figures(t, values, agg.Call{Function: "approx_quantile", Args: []int{0}, Constants: []any{fraction}},
				agg.Call{Function: "quantile_disc", Args: []int{0}, Constants: []any{fraction}})
			if math.Abs(got[0]-got[1]) > 0.005*math.Abs(got[1]) {
				t.Errorf("%s at %v: %v for %v", name, fraction, got[0], got[1])
			}
		}
	}
}

func TestQuantilesKeepTheirDigits(t *testing.T) {
	nanos := &arrow.TimestampType{Unit: arrow.Nanosecond}
	for _, c := range []struct {
		function, want string
		values         arrow.Array
	}{
		{"quantile_cont", "1600000000000000003", column(nanos, "2020-09-13 12:26:40.000000001,2020-09-13 12:26:40.000000005")},
		{"quantile_cont", "90000000000000000000000000000000000002", column(huge, "90000000000000000000000000000000000001,90000000000000000000000000000000000003")},
		{"approx_quantile", "9223372036854775807", column(int64s, "9223372036854775807")},
		{"approx_quantile", "NULL", column(doubles, "NaN,+Inf,-Inf")},
		{"approx_quantile", "2", column(doubles, "NaN,2,NaN")},
	} {
		got, err := grouped(streamOf(1, c.values), agg.Spec{Calls: []agg.Call{{Function: c.function, Args: []int{0}, Constants: []any{0.5}}}})
		if err != nil || got[0] != c.want {
			t.Errorf("%s of %s is %s, not %s: %v", c.function, c.values, got, c.want, err)
		}
	}
}

func TestQuantilesOfGroupsLargerThanMemory(t *testing.T) {
	const rows = 150_000
	r := rand.New(rand.NewPCG(3, 4))
	columns := []arrow.Array{
		columnOf(int64s, rows, func(row int) any { return row % 2 * r.IntN(3000) }),
		columnOf(doubles, rows, func(int) any { return r.NormFloat64() }),
		columnOf(int64s, rows, func(int) any { return r.IntN(3) << 40 }),
		columnOf(int64s, rows, func(int) any { return "null" }),
	}
	for _, keys := range [][]int{nil, {0}} {
		spec := agg.Spec{Keys: keys, Workers: 2, TempDir: t.TempDir()}
		for arg := 1; arg < len(columns); arg++ {
			spec.Calls = append(spec.Calls, calls(arg, "median", "count")...)
			spec.Calls = append(spec.Calls, agg.Call{Function: "quantile_disc", Args: []int{arg}, Constants: []any{[]any{0, 0.9, 1}}})
		}
		want, err := grouped(streamOf(4096, columns...), spec)
		spec.Memory = 2 << 20
		got, spillErr := grouped(streamOf(4096, columns...), spec)
		if err := errors.Join(err, spillErr); err != nil || !slices.Equal(got, want) {
			t.Errorf("by %v: %.200s, not %.200s: %v", keys, fmt.Sprint(got), fmt.Sprint(want), err)
		}
	}
}

func TestAListTooLargeForMemoryIsRefused(t *testing.T) {
	values := columnOf(texts, 20_000, func(int) any { return strings.Repeat("x", 400) })
	_, err := grouped(streamOf(500, values), agg.Spec{Calls: calls(0, "list"), Memory: 16 << 20, TempDir: t.TempDir()})
	if !errors.As(err, new(*memory.TooLargeError)) {
		t.Errorf("got %v", err)
	}
}
