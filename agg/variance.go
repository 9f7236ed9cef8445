package agg

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A spread is a variance, or with root a standard deviation.
type spread struct{ sample, root bool }

func (s spread) function() Function {
	return unary(func(t arrow.DataType) (Recipe, error) {
		if !isNumber(t) {
			return Recipe{}, errNotNumber(t)
		}
		return Recipe{
			Result: arrow.PrimitiveTypes.Float64,
			Parts:  []Part{{name: "moments", New: func() Accumulator { return new(moments) }}},
			Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
				return s.finish(dst, parts[0], unitOf(t)), nil
			},
		}, nil
	})
}

func (s spread) finish(dst *vector.Buffer, state State, unit float64) *vector.Vector {
	counts, squares, origins, means := momentColumns(state)
	out, lost := dst.Flat(arrow.PrimitiveTypes.Float64, len(counts)), float64(kernel.Bit(s.sample))
	kernel.InRange(dst.Validity(), counts, lost+1, math.Inf(1))
	for i, results := 0, vector.Values[float64](out); i < len(results); i++ {
		results[i] = 0
		if counts[i] > 1 {
			// The product is NaN, as the result must be, if any value was infinite.
			results[i] = squares[i]/(counts[i]-lost)/(unit*unit) + 0*(origins[i]+means[i])
		}
		if s.root {
			results[i] = math.Sqrt(results[i])
		}
	}
	return out
}

// A moment describes values by their count, their mean, and the sum of their
// squared distances from it. The mean is measured from an origin, which is any of
// the values, so no digits are lost when they are large and close together.
type moment struct{ count, squares, origin, mean float64 }

// add is the update of Chan, Golub and LeVeque.
func (m *moment) add(other moment) {
	if m.count == 0 {
		*m = other
		return
	}
	count, shift := m.count+other.count, m.shiftTo(other)
	step := shift * (other.count / count)
	m.count, m.mean, m.squares = count, m.mean+step, m.squares+other.squares+m.count*step*shift
}

// shiftTo returns the distance from one mean to another.
func (m *moment) shiftTo(other moment) float64 {
	return (other.origin - m.origin) + (other.mean - m.mean)
}

// addOne is add for a single value, and is small enough to be inlined.
func (m *moment) addOne(value float64) {
	if m.count == 0 {
		m.origin = value
	}
	shift := value - m.origin - m.mean
	step := shift / (m.count + 1)
	m.count, m.mean, m.squares = m.count+1, m.mean+step, m.squares+m.count*step*shift
}

type moments struct {
	groups []moment

	widened, scratch []float64
	batch            [laneGroups]moment
	lanes            lanes[float64]
	counts           lanes[int64]
	columns          [4]vector.Buffer
	out              [4]*vector.Vector
}

func (m *moments) Resize(n int) { m.groups = resized(m.groups, n) }

func (m *moments) Size() int { return 2 * len(m.groups) * mem.SizeOf[moment]() } // State copies

func (m *moments) Update(ids []uint32, args []*vector.Vector) error {
	values := widen(&m.widened, args[0])
	if suitsLanes(len(m.groups), len(ids)) {
		m.updateFew(ids, values)
		return nil
	}
	groups := m.groups
	kernel.Prefetch(groups, ids, 1)
	for i, id := range ids[:len(values)] {
		groups[id].addOne(values[i])
	}
	return nil
}

// updateFew finds the batch's own moments in passes that need no division a row.
func (m *moments) updateFew(ids []uint32, values []float64) {
	batch := m.batch[:len(m.groups)]
	m.scratch = mem.Resize(m.scratch, len(ids))
	for id, count := range countInLanes(&m.counts, len(batch), ids) {
		batch[id].count = float64(count)
	}
	for i, id := range ids {
		batch[id].origin = values[i]
	}
	for i, id := range ids {
		m.scratch[i] = values[i] - batch[id].origin
	}
	for id, sum := range sumInLanes(&m.lanes, len(batch), ids, m.scratch) {
		batch[id].mean = sum / batch[id].count
	}
	for i, id := range ids {
		distance := m.scratch[i] - batch[id].mean
		m.scratch[i] = distance * distance
	}
	for id, squares := range sumInLanes(&m.lanes, len(batch), ids, m.scratch) {
		batch[id].squares = squares
		if batch[id].count > 0 {
			m.groups[id].add(batch[id])
		}
	}
}

func momentColumns(s State) (counts, squares, origins, means []float64) {
	column := func(i int) []float64 { return vector.Values[float64](s[i]) }
	return column(0), column(1), column(2), column(3)
}

func (m *moments) Merge(ids []uint32, other State) error {
	counts, squares, origins, means := momentColumns(other)
	for i, id := range ids {
		m.groups[id].add(moment{counts[i], squares[i], origins[i], means[i]})
	}
	return nil
}

func (m *moments) State() State {
	for i := range m.out {
		m.out[i] = m.columns[i].Flat(arrow.PrimitiveTypes.Float64, len(m.groups))
	}
	counts, squares, origins, means := momentColumns(m.out[:])
	for id, g := range m.groups {
		counts[id], squares[id], origins[id], means[id] = g.count, g.squares, g.origin, g.mean
	}
	return m.out[:]
}
