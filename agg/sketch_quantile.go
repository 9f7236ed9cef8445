package agg

import (
	"errors"
	"fmt"
	"math"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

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

var errDamagedSketch = errors.New("a stored sketch is damaged")

// quantileSketches have the bytes of each group's sketch as their state.
type quantileSketches struct {
	groups  []ddSketch
	sizes   []int // 0 for a group that has no sketch yet
	size    int
	text    []byte
	view    vector.Buffer
	widened []float64
}

func (q *quantileSketches) Resize(n int) {
	if n == 0 {
		clear(q.groups)
		q.size = 0
	}
	q.groups = append(q.groups[:min(n, len(q.groups))], make([]ddSketch, max(n-len(q.groups), 0))...)
	q.sizes = resized(q.sizes, n)
}

func (q *quantileSketches) Size() int { return q.size + 16*len(q.groups) }

// grow returns the sketch of a group that is about to take so many values.
func (q *quantileSketches) grow(id uint32, values int) ddSketch {
	const emptySize, valueSize, fullSize = 384, 16, 24 << 10 // the library does not tell sizes
	if before := q.sizes[id]; before < fullSize {
		if before == 0 {
			q.groups[id] = newDDSketch()
		}
		q.sizes[id] = min(max(before, emptySize)+values*valueSize, fullSize)
		q.size += q.sizes[id] - before
	}
	return q.groups[id]
}

func (q *quantileSketches) Merge(ids []uint32, other State) error {
	for row, id := range ids {
		encoded := other[0].Bytes(row)
		if err := q.grow(id, len(encoded)/2).merge(encoded); err != nil {
			return fmt.Errorf("%w: %w", errDamagedSketch, err)
		}
	}
	return nil
}

func (q *quantileSketches) State() State {
	out, offsets := q.view.Offsets(arrow.BinaryTypes.Binary, len(q.groups), nil)
	q.text, offsets[0] = q.text[:0], 0
	for id, group := range q.groups {
		if q.sizes[id] > 0 {
			q.text = group.encode(q.text)
		}
		offsets[id+1] = uint32(len(q.text))
	}
	out.Data = q.text
	return State{out}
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
	r := Recipe{Result: t, Parts: []Part{{name: "ddsketch", New: func() Accumulator { return new(quantileSketches) }},
		least.Parts[0], greatest.Parts[0]}}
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
