package agg

import (
	"errors"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

var (
	corr = ofPairs(1, func(m *comoment, _ float64) float64 {
		return m.products / (math.Sqrt(m.x.squares) * math.Sqrt(m.y.squares))
	})
	covarPop  = ofPairs(1, func(m *comoment, unit float64) float64 { return m.products / m.x.count / unit })
	covarSamp = ofPairs(2, func(m *comoment, unit float64) float64 { return m.products / (m.x.count - 1) / unit })
)

// ofPairs returns a statistic of at least so many pairs of numbers. unit is the stored product of two ones.
func ofPairs(least float64, statistic func(m *comoment, unit float64) float64) Function {
	return func(args []arrow.DataType) (Recipe, error) {
		if len(args) != 2 {
			return Recipe{}, errors.New("takes two arguments")
		}
		for _, t := range args {
			if !isNumber(t) {
				return Recipe{}, errNotNumber(t)
			}
		}
		unit := unitOf(args[0]) * unitOf(args[1])
		return Recipe{
			Result: arrow.PrimitiveTypes.Float64,
			Parts:  []Part{{name: "comoments", New: func() Accumulator { return new(comoments) }}},
			Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
				out := dst.Flat(arrow.PrimitiveTypes.Float64, parts[0][0].Len)
				kernel.InRange(dst.Validity(), vector.Values[float64](parts[0][0]), least, math.Inf(1))
				results := vector.Values[float64](out)
				for i := range results {
					m := comomentAt(parts[0], i)
					results[i] = statistic(&m, unit)
				}
				return out, nil
			},
		}, nil
	}
}

// A comoment describes pairs by the moment of each side, and the sum of the products of
// their distances from the means.
type comoment struct {
	x, y     moment
	products float64
}

func (m *comoment) add(other comoment) {
	if m.x.count > 0 {
		other.products += m.x.shiftTo(other.x) * m.y.shiftTo(other.y) * (m.x.count * other.x.count / (m.x.count + other.x.count))
	}
	m.products += other.products
	m.x.add(other.x)
	m.y.add(other.y)
}

// fields lists the columns of the state.
func (m *comoment) fields() [8]*float64 {
	return [...]*float64{&m.x.count, &m.x.squares, &m.x.origin, &m.x.mean, &m.y.squares, &m.y.origin, &m.y.mean, &m.products}
}

func comomentAt(s State, row int) (m comoment) {
	for i, field := range m.fields() {
		*field = vector.Values[float64](s[i])[row]
	}
	m.y.count = m.x.count
	return m
}

type comoments struct {
	groups  []comoment
	xs, ys  []float64
	columns [8]vector.Buffer
	out     [8]*vector.Vector
}

func (c *comoments) Resize(n int) { c.groups = resized(c.groups, n) }

func (c *comoments) Size() int { return 2 * len(c.groups) * mem.SizeOf[comoment]() } // State copies

func (c *comoments) Update(ids []uint32, args []*vector.Vector) error {
	xs, ys := widen(&c.xs, args[0]), widen(&c.ys, args[1])
	kernel.Prefetch(c.groups, ids, 1)
	for i, id := range ids {
		m := &c.groups[id]
		if m.x.count == 0 {
			m.x.origin, m.y.origin = xs[i], ys[i]
		}
		x, y := xs[i]-m.x.origin-m.x.mean, ys[i]-m.y.origin-m.y.mean
		share := 1 / (m.x.count + 1)
		m.products += x * y * (1 - share)
		m.x = moment{m.x.count + 1, m.x.squares + x*x*(1-share), m.x.origin, m.x.mean + x*share}
		m.y = moment{m.x.count, m.y.squares + y*y*(1-share), m.y.origin, m.y.mean + y*share}
	}
	return nil
}

func (c *comoments) Merge(ids []uint32, other State) error {
	for i, id := range ids {
		c.groups[id].add(comomentAt(other, i))
	}
	return nil
}

func (c *comoments) State() State {
	for i := range c.out {
		c.out[i] = c.columns[i].Flat(arrow.PrimitiveTypes.Float64, len(c.groups))
	}
	for id := range c.groups {
		for i, field := range c.groups[id].fields() {
			vector.Values[float64](c.out[i])[id] = *field
		}
	}
	return c.out[:]
}
