package agg

import (
	"math"
	"math/bits"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// An exact total is a low part, which wraps, and a count of the times that it did:
// its value is low + carries * 2^(bits of low). So the order of the rows never
// decides whether a sum overflows, and the usual total takes half the memory.
type carried[T vector.Fixed] struct {
	Array[T]
	carries Array[int64] // empty until a total wraps
	both    [2]*vector.Vector
}

func newCarried[T vector.Fixed](low arrow.DataType) carried[T] {
	return carried[T]{Array: Array[T]{Type: low}, carries: Array[int64]{Type: arrow.PrimitiveTypes.Int64}}
}

func (c *carried[T]) Resize(n int) {
	c.Array.Resize(n)
	if n == 0 || len(c.carries.Values) > 0 {
		c.carries.Resize(n)
	}
}

func (c *carried[T]) Size() int { return c.Array.Size() + c.carries.Size() }

func (c *carried[T]) carry(id uint32, by int64) {
	c.carries.Resize(len(c.Values))
	c.carries.Values[id] += by
}

func (c *carried[T]) mergeCarries(ids []uint32, other State) {
	if other[1] == nil {
		return
	}
	for i, by := range vector.Values[int64](other[1]) {
		if by != 0 {
			c.carry(ids[i], by)
		}
	}
}

func (c *carried[T]) State() State {
	c.both = [2]*vector.Vector{c.Array.State()[0]}
	if len(c.carries.Values) > 0 {
		c.both[1] = c.carries.State()[0]
	}
	return c.both[:]
}

// exactValue returns a row of an exact total's State, if it fits in 128 bits.
func exactValue(totals State, row int) (value decimal128.Num, fits bool) {
	var carries int64
	if totals[1] != nil {
		carries = vector.Values[int64](totals[1])[row]
	}
	if totals[0].Kind == vector.Int128 {
		return vector.Values[decimal128.Num](totals[0])[row], carries == 0
	}
	low := vector.Values[int64](totals[0])[row]
	return decimal128.New(carries+low>>63, uint64(low)), true
}

// approximate returns the values in any total's state, in *memory.
func approximate(memory *[]float64, totals State) []float64 {
	values, unit := widen(memory, totals[0]), 0x1p64
	if totals[0].Kind == vector.Int128 {
		unit = 0x1p128
	}
	if len(totals) > 1 && totals[1] != nil {
		for i, carries := range vector.Values[int64](totals[1]) {
			values[i] += float64(carries) * unit
		}
	}
	return values
}

// exactTotal adds up integers and short decimals.
type exactTotal struct {
	carried[int64]
	widened []int64
	lanes   lanes[int64]
}

func (t *exactTotal) Update(ids []uint32, args []*vector.Vector) error {
	v, groups := args[0], len(t.Values)
	few := suitsLanes(groups, len(ids))
	if v.Kind == vector.Int32 {
		if values := vector.Values[int32](v); few {
			addExactly(t, everyGroup[:groups], sumInLanes(&t.lanes, groups, ids, values))
		} else {
			addExactly(t, ids, values)
		}
		return nil
	}
	values := widen(&t.widened, v)
	if v.Kind == vector.Uint64 { // whose upper half has turned negative
		for i, value := range values {
			if value < 0 {
				t.carry(ids[i], 1)
			}
		}
	}
	if few && cannotOverflow(values) {
		ids, values = everyGroup[:groups], sumInLanes(&t.lanes, groups, ids, values)
	}
	addExactly(t, ids, values)
	return nil
}

func cannotOverflow(values []int64) bool {
	least, greatest := kernel.MinMax(values)
	limit := math.MaxInt64 / int64(len(values))
	return least >= -limit && greatest <= limit
}

func addExactly[T int32 | int64](t *exactTotal, ids []uint32, values []T) {
	for len(ids) > 0 {
		n, wrapped := kernel.AddAt(t.Values, ids, values)
		if wrapped {
			t.carry(ids[n-1], int64(values[n-1])>>63|1)
		}
		ids, values = ids[n:], values[n:]
	}
}

func (t *exactTotal) reduce(_ int, args []*vector.Vector) {
	var hi int64
	var lo uint64
	switch v := args[0]; v.Kind {
	case vector.Uint64:
		hi, lo = kernel.Sum(vector.Values[uint64](v))
	case vector.Int32:
		hi, lo = kernel.Sum(vector.Values[int32](v))
	default:
		hi, lo = kernel.Sum(widen(&t.widened, v))
	}
	addExactly(t, []uint32{0}, []int64{int64(lo)})
	if carries := hi - int64(lo)>>63; carries != 0 {
		t.carry(0, carries)
	}
}

func (t *exactTotal) Merge(ids []uint32, other State) error {
	addExactly(t, ids, vector.Values[int64](other[0]))
	t.mergeCarries(ids, other)
	return nil
}

// wideTotal adds up long decimals.
type wideTotal struct{ carried[decimal128.Num] }

func (t *wideTotal) Update(ids []uint32, args []*vector.Vector) error {
	for i, value := range vector.Values[decimal128.Num](args[0]) {
		old := t.Values[ids[i]]
		lo, carry := bits.Add64(old.LowBits(), value.LowBits(), 0)
		hi := old.HighBits() + value.HighBits() + int64(carry)
		t.Values[ids[i]] = decimal128.New(hi, lo)
		if (hi^old.HighBits())&(hi^value.HighBits()) < 0 {
			t.carry(ids[i], value.HighBits()>>63|1)
		}
	}
	return nil
}

func (t *wideTotal) Merge(ids []uint32, other State) error {
	t.mergeCarries(ids, other)
	return t.Update(ids, other)
}

// floatTotal adds up floats, as doubles.
type floatTotal struct {
	Array[float64]
	widened []float64
	lanes   lanes[float64]
}

func (t *floatTotal) Update(ids []uint32, args []*vector.Vector) error {
	sums, values := t.Values, widen(&t.widened, args[0])
	if suitsLanes(len(sums), len(ids)) {
		ids, values = everyGroup[:len(sums)], sumInLanes(&t.lanes, len(sums), ids, values)
	}
	kernel.AddFloatsAt(sums, ids, values)
	return nil
}

func (t *floatTotal) reduce(_ int, args []*vector.Vector) {
	t.Values[0] += kernel.SumFloats(widen(&t.widened, args[0]))
}

func (t *floatTotal) Merge(ids []uint32, other State) error { return t.Update(ids, other) }
