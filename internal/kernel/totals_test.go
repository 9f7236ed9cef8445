package kernel

import (
	"fmt"
	"testing"
)

// The values are small integers, so that floats add up exactly in any order.
func testTotals[S int64 | float64, T int32 | int64 | float64](t *testing.T) {
	var lanes Lanes[S]
	forLengths(t, func(c *trial) {
		groups := 1 + c.IntN(1<<c.IntN(9))
		ids, values, got, want := randomIndexes(c, groups), noise[T](c, c.n), noise[S](c, groups), make([]S, groups)
		for i, id := range ids {
			values[i] = T(int32(c.Uint32()))
			want[id] += S(values[i])
		}
		Totals(&lanes, got, ids, values)
		same(c, got, want)
	})
}

func TestTotals(t *testing.T) {
	t.Run("int32", testTotals[int64, int32])
	t.Run("int64", testTotals[int64, int64])
	t.Run("float64", testTotals[float64, float64])
}

func TestCounts(t *testing.T) {
	var lanes Lanes[int64]
	forLengths(t, func(c *trial) {
		groups := 1 + c.IntN(1<<c.IntN(9))
		ids, got, want := randomIndexes(c, groups), noise[int64](c, groups), make([]int64, groups)
		for _, id := range ids {
			want[id]++
		}
		Counts(&lanes, got, ids)
		same(c, got, want)
	})
}

func BenchmarkTotals(b *testing.B) {
	for _, groups := range []int{2, 4, 6} {
		benchmark(b, fmt.Sprint("groups=", groups), func(c *trial) func() {
			lanes, totals, ids, values := new(Lanes[int64]), make([]int64, groups), randomIndexes(c, groups), noise[int64](c, c.n)
			return func() { Totals(lanes, totals, ids, values) }
		})
	}
}
