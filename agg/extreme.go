package agg

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

func minimum(t arrow.DataType) (Recipe, error) { return goal{typ: t}.recipe("min") }

func maximum(t arrow.DataType) (Recipe, error) { return goal{typ: t, greatest: true}.recipe("max") }

// ofBools makes bool_and of min, bool_or of max, and count_if of sum.
func ofBools(general func(arrow.DataType) (Recipe, error)) Function {
	return unary(func(t arrow.DataType) (Recipe, error) {
		if t.ID() != arrow.BOOL {
			return Recipe{}, fmt.Errorf("takes a bool, not %s", format.TypeName(t))
		}
		return general(t)
	})
}

// A goal is the least or the greatest value of a type.
type goal struct {
	typ      arrow.DataType
	greatest bool
}

func (g goal) recipe(name string) (Recipe, error) {
	return Recipe{Result: g.typ, Parts: []Part{{name: name, New: func() Accumulator { return g.extreme() }}}}, mustBeFlat(g.typ)
}

// An extreme is the accumulator of min or max.
type extreme interface {
	Accumulator
	// contest is Update, and appends to winners each row that beats the rows before
	// it in its group. In groups not marked in held, the first row always does.
	contest(winners, ids []uint32, v *vector.Vector, held []bool) ([]uint32, error)
}

func (g goal) extreme() extreme {
	switch vector.KindOf(g.typ) {
	case vector.Bool:
		return &boolExtreme{bytes: newExtreme[uint8](goal{arrow.PrimitiveTypes.Uint8, g.greatest}, 0, 1)}
	case vector.Int8:
		return newExtreme[int8](g, math.MinInt8, math.MaxInt8)
	case vector.Int16:
		return newExtreme[int16](g, math.MinInt16, math.MaxInt16)
	case vector.Int32:
		return newExtreme[int32](g, math.MinInt32, math.MaxInt32)
	case vector.Int64:
		return newExtreme[int64](g, math.MinInt64, math.MaxInt64)
	case vector.Uint8:
		return newExtreme[uint8](g, 0, math.MaxUint8)
	case vector.Uint16:
		return newExtreme[uint16](g, 0, math.MaxUint16)
	case vector.Uint32:
		return newExtreme[uint32](g, 0, math.MaxUint32)
	case vector.Uint64:
		return newExtreme[uint64](g, 0, math.MaxUint64)
	case vector.Float32:
		return newExtreme(g, float32(math.Inf(-1)), float32(math.NaN()))
	case vector.Float64:
		return newExtreme(g, math.Inf(-1), math.NaN())
	case vector.Int128:
		return &wideExtreme{best: newBest(g, decimal128.New(math.MinInt64, 0), decimal128.New(math.MaxInt64, math.MaxUint64))}
	default:
		return &stringExtreme{stringCells: stringCells{typ: g.typ}, prefixes: newBest[uint64](g, 0, math.MaxUint64)}
	}
}

// best holds a value for each group, starting with the one that every other beats.
type best[T vector.Fixed] struct {
	Array[T]
	greatest bool
}

func newBest[T vector.Fixed](g goal, least, greatest T) best[T] {
	if g.greatest {
		return best[T]{Array[T]{Type: g.typ, Initial: least}, true}
	}
	return best[T]{Array[T]{Type: g.typ, Initial: greatest}, false}
}

// boundOf returns the end of a range at which its best value may lie.
func (b *best[T]) boundOf(least, greatest any) any {
	if b.greatest {
		return greatest
	}
	return least
}

type number interface {
	vector.Fixed
	kernel.Number
}

// A prefilter finds the few rows that can change their group's best value.
type prefilter[T number] struct {
	held []T // by row
	bits vector.Bitmap
}

// pass marks the values that beat their group's, or also those that equal it.
func (s *prefilter[T]) pass(b *best[T], ids []uint32, values []T, orEqual bool) vector.Bitmap {
	s.held, s.bits = mem.Resize(s.held, len(ids)), s.bits.Resize(len(ids))
	kernel.Gather(s.held, b.Values, ids)
	if b.greatest == orEqual {
		kernel.Less(s.bits, values[:len(ids)], s.held)
	} else {
		kernel.Less(s.bits, s.held, values)
	}
	if orEqual {
		s.bits.Not(s.bits, len(ids))
	}
	return s.bits
}

type numberExtreme[T number] struct {
	best[T]
	prefilter prefilter[T]
}

func newExtreme[T number](g goal, least, greatest T) *numberExtreme[T] {
	return &numberExtreme[T]{best: newBest(g, least, greatest)}
}

func (e *numberExtreme[T]) Update(ids []uint32, args []*vector.Vector) error {
	e.fold(ids, vector.Values[T](args[0]))
	return nil
}

// With few groups a new best is rare, and storing regardless would make each row wait
// for the last of its group. Floats are sifted for the sake of NaN.
func (e *numberExtreme[T]) fold(ids []uint32, values []T) {
	switch isFloat := T(1)/2 != 0; {
	case isFloat || len(e.Values) <= laneGroups:
		for row := range e.prefilter.pass(&e.best, ids, values, false).Ones() {
			if e.beats(values[row], ids[row]) {
				e.Values[ids[row]] = values[row]
			}
		}
	case e.greatest:
		kernel.MaxAt(e.Values, ids, values)
	default:
		kernel.MinAt(e.Values, ids, values)
	}
}

func (e *numberExtreme[T]) beats(value T, id uint32) bool {
	low, high := value, e.Values[id]
	if e.greatest {
		low, high = high, low
	}
	return low < high || high != high && low == low
}

// mayChange cannot tell a group that holds the initial value from one that has had no row.
func (e *numberExtreme[T]) mayChange(id int, least, greatest any) bool {
	var bound T
	switch known := e.boundOf(least, greatest).(type) {
	case int64:
		bound = T(known)
		if int64(bound) != known {
			return true
		}
	case uint64:
		bound = T(known)
		if uint64(bound) != known {
			return true
		}
	default:
		return true
	}
	return e.beats(bound, uint32(id)) || e.Values[id] == e.Initial
}

func (e *numberExtreme[T]) reduce(_ int, args []*vector.Vector) {
	least, greatest := kernel.MinMax(vector.Values[T](args[0]))
	e.fold([]uint32{0, 0}, []T{least, greatest})
}

func (e *numberExtreme[T]) Merge(ids []uint32, other State) error { return e.Update(ids, other) }

func (e *numberExtreme[T]) contest(winners, ids []uint32, v *vector.Vector, held []bool) ([]uint32, error) {
	values := vector.Values[T](v)
	for row := range e.prefilter.pass(&e.best, ids, values, true).Ones() {
		if id := ids[row]; e.beats(values[row], id) || !held[id] {
			e.Values[id], held[id], winners = values[row], true, append(winners, uint32(row))
		}
	}
	return winners, nil
}

type wideExtreme struct{ best[decimal128.Num] }

func (e *wideExtreme) beats(value decimal128.Num, id uint32) bool {
	return value != e.Values[id] && e.Values[id].Less(value) == e.greatest
}

func (e *wideExtreme) mayChange(id int, least, greatest any) bool {
	bound, ok := e.boundOf(least, greatest).(decimal128.Num)
	return !ok || e.beats(bound, uint32(id))
}

func (e *wideExtreme) Update(ids []uint32, args []*vector.Vector) error {
	for i, value := range vector.Values[decimal128.Num](args[0]) {
		if e.beats(value, ids[i]) {
			e.Values[ids[i]] = value
		}
	}
	return nil
}

func (e *wideExtreme) Merge(ids []uint32, other State) error { return e.Update(ids, other) }

// contest has no use for held, since no decimal is as bad as the initial value.
func (e *wideExtreme) contest(winners, ids []uint32, v *vector.Vector, _ []bool) ([]uint32, error) {
	for i, value := range vector.Values[decimal128.Num](v) {
		if e.beats(value, ids[i]) {
			e.Values[ids[i]], winners = value, append(winners, uint32(i))
		}
	}
	return winners, nil
}

// boolExtreme treats false and true as the bytes 0 and 1.
type boolExtreme struct {
	bytes *numberExtreme[uint8]
	input vector.Buffer
}

func (e *boolExtreme) Resize(n int) { e.bytes.Resize(n) }

func (e *boolExtreme) Size() int { return e.bytes.Size() }

func (e *boolExtreme) asBytes(v *vector.Vector) *vector.Vector {
	bytes := e.input.Flat(arrow.PrimitiveTypes.Uint8, v.Len)
	convertBits(bytes.Data, v.Bits())
	return bytes
}

func (e *boolExtreme) Update(ids []uint32, args []*vector.Vector) error {
	e.bytes.fold(ids, e.asBytes(args[0]).Data)
	return nil
}

func (e *boolExtreme) Merge(ids []uint32, other State) error { return e.Update(ids, other) }

func (e *boolExtreme) contest(winners, ids []uint32, v *vector.Vector, held []bool) ([]uint32, error) {
	return e.bytes.contest(winners, ids, e.asBytes(v), held)
}

func (e *boolExtreme) State() State { return e.bytes.stateAsBools() }
