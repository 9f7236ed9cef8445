package rowwise

import (
	"fmt"
	"math"
	"math/big"
)

// spread makes a variance, whose divisor is the count less lost, or its root.
func spread(lost int64, root bool) func(Type) (aggregate, error) {
	return func(t Type) (aggregate, error) {
		if !t.isNumber() {
			return aggregate{}, fmt.Errorf("cannot take %v", t)
		}
		return aggregate{double, func() accumulator { return &moments{of: t, lost: lost, root: root} }}, nil
	}
}

// moments are exact, so the schoolbook formula loses nothing.
type moments struct {
	of   Type
	lost int64
	root bool

	count        int64
	sum, squares big.Rat
	undefined    bool // some value was infinite or NaN
}

func (m *moments) add(v, _ Value) {
	var r *big.Rat
	m.count++
	if !m.of.IsFloat() {
		r = m.of.ratio(v)
	} else if r = new(big.Rat).SetFloat64(v.Float()); r == nil {
		m.undefined = true
		return
	}
	m.sum.Add(&m.sum, r)
	m.squares.Add(&m.squares, r.Mul(r, r))
}

func (m *moments) merge(other accumulator) {
	o := other.(*moments)
	m.count, m.undefined = m.count+o.count, m.undefined || o.undefined
	m.sum.Add(&m.sum, &o.sum)
	m.squares.Add(&m.squares, &o.squares)
}

func (m *moments) result() (Value, error) {
	switch {
	case m.count <= m.lost:
		return Value{}, nil
	case m.undefined && m.count > 1:
		return floatValue(math.NaN()), nil
	}
	r := new(big.Rat).Mul(&m.sum, &m.sum)
	r.Sub(&m.squares, r.Quo(r, big.NewRat(m.count, 1)))
	variance, _ := r.Quo(r, big.NewRat(m.count-m.lost, 1)).Float64()
	if m.root {
		return floatValue(math.Sqrt(variance)), nil
	}
	return floatValue(variance), nil
}
