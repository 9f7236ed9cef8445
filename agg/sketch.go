package agg

import (
	"errors"
	"fmt"
	"math"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
	"github.com/apache/arrow/go/v14/arrow"
	"github.com/axiomhq/hyperloglog"

	"github.com/sluice/sluice/internal/stable"
	"github.com/sluice/sluice/vector"
)

// A sketch summarizes one group's values, in a way that does not depend on their order.
type sketch interface {
	merge(encoded []byte) error
	encode(dst []byte) []byte
}

// sketches are an accumulator but for Update. Their state is the bytes of each.
type sketches[S sketch] struct {
	create func() S
	// The libraries do not tell sizes, so each value counts for some bytes, up to a limit.
	emptySize, valueSize, fullSize int

	groups []S
	sizes  []int // 0 for a group that has no sketch yet
	size   int
	text   []byte
	view   vector.Buffer
}

func (s *sketches[S]) Resize(n int) {
	if n == 0 {
		clear(s.groups)
		s.size = 0
	}
	s.groups = append(s.groups[:min(n, len(s.groups))], make([]S, max(n-len(s.groups), 0))...)
	s.sizes = resized(s.sizes, n)
}

func (s *sketches[S]) Size() int { return s.size + 16*len(s.groups) }

// grow returns the sketch of a group that is about to take so many values.
func (s *sketches[S]) grow(id uint32, values int) S {
	if before := s.sizes[id]; before < s.fullSize {
		if before == 0 {
			s.groups[id] = s.create()
		}
		s.sizes[id] = min(max(before, s.emptySize)+values*s.valueSize, s.fullSize)
		s.size += s.sizes[id] - before
	}
	return s.groups[id]
}

func (s *sketches[S]) Merge(ids []uint32, other State) error {
	for row, id := range ids {
		encoded := other[0].Bytes(row)
		if err := s.grow(id, len(encoded)/2).merge(encoded); err != nil {
			return fmt.Errorf("a stored sketch is damaged: %w", err)
		}
	}
	return nil
}

func (s *sketches[S]) State() State {
	out, offsets := s.view.Offsets(arrow.BinaryTypes.Binary, len(s.groups), nil)
	s.text, offsets[0] = s.text[:0], 0
	for id, group := range s.groups {
		if s.sizes[id] > 0 {
			s.text = group.encode(s.text)
		}
		offsets[id+1] = uint32(len(s.text))
	}
	out.Data = s.text
	return State{out}
}

// hyperLogLog has 2^14 registers, for a standard error of 0.81%.
type hyperLogLog struct{ *hyperloglog.Sketch }

func (h hyperLogLog) merge(encoded []byte) error {
	var other hyperloglog.Sketch
	if err := other.UnmarshalBinary(encoded); err != nil {
		return err
	}
	return h.Merge(&other)
}

// encode gives equal sets equal bytes, by which a state tells that a group has not changed.
func (h hyperLogLog) encode(dst []byte) []byte {
	const sparseFlag = 3
	out, _ := h.AppendBinary(dst) // which fails only for a sketch that has no precision
	if out[len(dst)+sparseFlag] == 1 {
		h.Estimate() // which sorts the pending hashes in
		out, _ = h.AppendBinary(out[:len(dst)])
	}
	return out
}

type distinctSketches struct {
	sketches[hyperLogLog]
	key []byte
}

func (d *distinctSketches) Update(ids []uint32, args []*vector.Vector) error {
	for row, id := range ids {
		d.key = stable.AppendKey(d.key[:0], args, row)
		d.grow(id, 1).Insert(d.key)
	}
	return nil
}

func approxCountDistinct(t arrow.DataType) (Recipe, error) {
	create := func() hyperLogLog { return hyperLogLog{hyperloglog.New14()} }
	return Recipe{
		Result: arrow.PrimitiveTypes.Int64,
		Parts: []Part{{name: "hyperloglog", New: func() Accumulator {
			return &distinctSketches{sketches: sketches[hyperLogLog]{create: create, emptySize: 256, valueSize: 8, fullSize: 20 << 10}}
		}}},
		Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
			encoded := parts[0][0]
			out := dst.Flat(arrow.PrimitiveTypes.Int64, encoded.Len)
			counts := vector.Values[int64](out)
			for i := range counts {
				var h hyperloglog.Sketch
				if !encoded.IsNull(i) {
					if err := h.UnmarshalBinary(encoded.Bytes(i)); err != nil {
						return nil, err
					}
				}
				counts[i] = int64(h.Estimate())
			}
			return out, nil
		},
	}, mustBeFlat(t)
}

// quantileError bounds the error of an approximate quantile, relative to its value.
const quantileError = 0.005

// ddSketch counts values in buckets of exponential widths.
type ddSketch struct{ *ddsketch.DDSketch }

var ddBuckets, _ = mapping.NewCubicallyInterpolatedMapping(quantileError)

func newDDSketch() ddSketch {
	return ddSketch{ddsketch.NewDDSketchFromStoreProvider(ddBuckets, store.BufferedPaginatedStoreConstructor)}
}

func (d ddSketch) merge(encoded []byte) error { return d.DecodeAndMergeWith(encoded) }

func (d ddSketch) encode(dst []byte) []byte {
	d.Encode(&dst, true)
	return dst
}

// at returns about the value of a rank.
func (d ddSketch) at(rank int) float64 {
	negatives := d.GetNegativeValueStore()
	switch above := float64(rank) - negatives.TotalCount(); {
	case above < 0:
		return -d.Value(negatives.KeyAtRank(-above - 1))
	case above < d.GetZeroCount():
		return 0
	default:
		return d.Value(d.GetPositiveValueStore().KeyAtRank(above - d.GetZeroCount()))
	}
}

type quantileSketches struct {
	sketches[ddSketch]
	widened []float64
}

// Update skips NaN and the infinities, as DuckDB does.
func (q *quantileSketches) Update(ids []uint32, args []*vector.Vector) error {
	most := ddBuckets.MaxIndexableValue()
	for row, value := range widen(&q.widened, args[0]) {
		d := q.grow(ids[row], 1)
		if value-value != 0 {
			continue
		}
		if err := d.Add(min(max(value, -most), most)); err != nil {
			return err
		}
	}
	return nil
}

// approximate is exact for dates and times, to which a relative error would do no good.
func (q quantile) approximate(t arrow.DataType) (Recipe, error) {
	switch {
	case interpolatedType(t) == nil:
		return Recipe{}, errors.New("takes a number, a date or a time")
	case !isNumber(t):
		return q.recipe(t)
	}
	least, _ := minimum(t)
	greatest, _ := maximum(t)
	r := Recipe{Result: t, Parts: []Part{{name: "ddsketch", New: func() Accumulator {
		return &quantileSketches{sketches: sketches[ddSketch]{create: newDDSketch, emptySize: 384, valueSize: 16, fullSize: 24 << 10}}
	}}, least.Parts[0], greatest.Parts[0]}}
	if isFloat(t) {
		r.Result = arrow.PrimitiveTypes.Float64
	}
	r.Finish = func(_ *vector.Buffer, parts []State) (*vector.Vector, error) { return q.estimate(r.Result, parts) }
	return r, nil
}

// estimate keeps each result between its group's least and greatest value.
func (q quantile) estimate(result arrow.DataType, parts []State) (*vector.Vector, error) {
	encoded, least, greatest := parts[0][0], widen(new([]float64), parts[1][0]), widen(new([]float64), parts[2][0])
	estimates, valid, d := make([]float64, encoded.Len), make(vector.Bitmap, 0).Resize(encoded.Len), newDDSketch()
	clear(valid)
	for i := range estimates {
		d.Clear()
		if err := d.merge(encoded.Bytes(i)); err != nil {
			return nil, err
		} else if d.IsEmpty() {
			continue
		}
		rank, _, _ := q.locate(int(d.GetCount()))
		estimates[i] = max(d.at(rank), least[i])
		if estimates[i] > greatest[i] { // which may be NaN
			estimates[i] = greatest[i]
		}
		if !isFloat(result) {
			estimates[i] = math.Round(estimates[i])
		}
		valid.Set(i)
	}
	out := narrow(result, estimates)
	out.Valid = valid
	if width := out.Kind.Width(); !isFloat(result) { // whose ends a double may not hold
		for i := range valid.Ones() {
			for end, values := range [][]float64{least, greatest} {
				if estimates[i] == values[i] {
					copy(out.Data[i*width:][:width], parts[1+end][0].Data[i*width:])
				}
			}
		}
	}
	return out, nil
}
