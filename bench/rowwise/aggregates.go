package rowwise

import (
	"fmt"
	"maps"
	"math/big"
)

// An accumulator is one aggregate's state for one group. It never meets a NULL.
type accumulator interface {
	add(v, by Value)         // by is the last argument, so usually v again
	merge(other accumulator) // of the same call
	result() (Value, error)
}

// An aggregate is a function that is bound to its first argument's type.
type aggregate struct {
	typ   Type
	start func() accumulator
}

// aggregates lists the aggregate functions. count(*) counts a constant.
var aggregates = map[string]func(arg Type) (aggregate, error){
	"count": func(Type) (aggregate, error) { return count, nil },
	"min":   extreme(-1),
	"max":   extreme(1),
	"sum":   sum,
	"avg":   avg,

	"arg_min":   extreme(-1),
	"arg_max":   extreme(1),
	"any_value": extreme(-1),
	"bool_and":  extreme(-1),
	"bool_or":   extreme(1),

	"variance":   spread(1, false),
	"stddev":     spread(1, true),
	"var_pop":    spread(0, false),
	"stddev_pop": spread(0, true),
}

var count = aggregate{bigint, func() accumulator { return new(counter) }}

type counter struct{ n int64 }

func (c *counter) add(_, _ Value)          { c.n++ }
func (c *counter) merge(other accumulator) { c.n += other.(*counter).n }
func (c *counter) result() (Value, error)  { return intValue(c.n), nil }

func extreme(direction int) func(Type) (aggregate, error) {
	return func(t Type) (aggregate, error) {
		return aggregate{t, func() accumulator { return &champion{direction: direction} }}, nil
	}
}

type champion struct {
	best, by  Value
	direction int
}

func (c *champion) add(v, by Value) {
	if c.best.IsNull() || Compare(by, c.by) == c.direction {
		c.by = by.Clone()
		c.best = c.by
		if v != by {
			c.best = v.Clone()
		}
	}
}

func (c *champion) merge(other accumulator) {
	if o := other.(*champion); !o.best.IsNull() {
		c.add(o.best, o.by)
	}
}

func (c *champion) result() (Value, error) { return c.best, nil }

func sum(arg Type) (aggregate, error) {
	if arg.IsFloat() {
		return totalOf(arg, double, func(t *total) (Value, error) { return floatValue(t.float), nil })
	}
	result := bigint
	if arg.kind == decimalKind {
		result = decimal(maxDigits, arg.scale)
	}
	least, greatest := result.limits()
	return totalOf(arg, result, func(t *total) (Value, error) {
		n, ok := t.exact, true
		if t.excess != nil {
			n, ok = fromBig(t.whole())
		}
		if !ok || !n.within(least, greatest) {
			return Value{}, overflow(result)
		}
		return exactValue(n), nil
	})
}

func avg(arg Type) (aggregate, error) {
	steps := arg.steps().big()
	return totalOf(arg, double, func(t *total) (Value, error) {
		if arg.IsFloat() {
			return floatValue(t.float / float64(t.count)), nil
		}
		mean, _ := new(big.Rat).SetFrac(t.whole(), new(big.Int).Mul(steps, big.NewInt(t.count))).Float64()
		return floatValue(mean), nil
	})
}

func totalOf(arg, result Type, finish func(*total) (Value, error)) (aggregate, error) {
	if !arg.isNumber() {
		return aggregate{}, fmt.Errorf("cannot add up %v", arg)
	}
	return aggregate{result, func() accumulator { return &total{finish: finish} }}, nil
}

// A total never overflows on the way, so the order of rows does not matter.
type total struct {
	count  int64
	float  float64
	exact  int128
	excess *big.Int // what exact could not hold
	finish func(*total) (Value, error)
}

func (t *total) add(v, _ Value) {
	t.count++
	if v.tag == floatTag {
		t.float += v.Float()
	} else {
		t.addExact(v.number)
	}
}

func (t *total) addExact(n int128) {
	if sum, ok := t.exact.plus(n); ok {
		t.exact = sum
	} else {
		t.excess, t.exact = t.whole(), n
	}
}

func (t *total) whole() *big.Int {
	n := t.exact.big()
	if t.excess != nil {
		n.Add(n, t.excess)
	}
	return n
}

func (t *total) merge(other accumulator) {
	o := other.(*total)
	t.count, t.float = t.count+o.count, t.float+o.float
	t.addExact(o.exact)
	if o.excess != nil {
		t.excess, t.exact = new(big.Int).Add(t.whole(), o.excess), int128{}
	}
}

func (t *total) result() (Value, error) {
	if t.count == 0 {
		return Value{}, nil
	}
	return t.finish(t)
}

// distinctly holds back the arguments until it has seen them all.
func distinctly(a aggregate) aggregate {
	return aggregate{a.typ, func() accumulator { return &set{a.start(), make(map[string][]Value)} }}
}

type set struct {
	inner accumulator
	seen  map[string][]Value
}

func (s *set) add(v, by Value) {
	args := []Value{v, by}
	s.seen[string(appendKey(nil, args))] = CloneRow(args)
}

func (s *set) merge(other accumulator) { maps.Copy(s.seen, other.(*set).seen) }

func (s *set) result() (Value, error) {
	for _, args := range s.seen {
		s.inner.add(args[0], args[1])
	}
	return s.inner.result()
}
