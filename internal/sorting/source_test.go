package sorting_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var flatTypes = []arrow.DataType{
	arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32,
	arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32,
	arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
	&arrow.Decimal128Type{Precision: 38}, arrow.BinaryTypes.String, arrow.BinaryTypes.Binary, arrow.BinaryTypes.String,
}

var nestedType = arrow.ListOf(arrow.StructOf(arrow.Field{Name: "s", Type: arrow.BinaryTypes.String}))

// drawValues returns n values without NULLs, of a spread that it picks.
func drawValues(r *rand.Rand, t arrow.DataType, n int) *vector.Vector {
	b, shift := new(vector.Buffer), []int{0, 0, 30, 50, 61}[r.IntN(5)]
	number := func() int64 { return int64(r.Uint64()) >> shift }
	float := func() float64 {
		odd := []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 5e-324}
		if i := r.IntN(8 * len(odd)); i < len(odd) {
			return odd[i]
		}
		return float64(number()) / 8
	}
	switch kind := vector.KindOf(t); kind {
	case vector.List:
		items := new(vector.Buffer).Fields(nestedType.Elem(), 2*n, 1)
		items.Children[0] = drawValues(r, arrow.BinaryTypes.String, 2*n)
		v, offsets := b.Lists(t, n, items)
		for i := range n {
			offsets[i+1] = offsets[i] + r.Uint32N(3)
		}
		return v
	case vector.Bytes:
		prefix, alphabet := strings.Repeat("p", r.IntN(3)*r.IntN(12)), []string{"\x00a\xff", "0123456789"}[r.IntN(2)]
		v, offsets := b.Offsets(t, n, nil)
		for i, longest := 0, 1+r.IntN(20); i < n; i++ {
			v.Data = append(v.Data, prefix...)
			for range longest - r.IntN(longest+1)*(shift%4/2) {
				v.Data = append(v.Data, alphabet[r.IntN(len(alphabet))])
			}
			offsets[i+1] = uint32(len(v.Data))
		}
		return v
	case vector.Bool:
		v := b.Flat(t, n)
		for i := range n {
			if r.IntN(2) == 0 {
				v.Bits().Set(i)
			}
		}
		return v
	case vector.Float32:
		return fill(b.Flat(t, n), func() float32 { return float32(float()) })
	case vector.Float64:
		return fill(b.Flat(t, n), float)
	case vector.Int128:
		return fill(b.Flat(t, n), func() decimal128.Num { return decimal128.New(number(), uint64(number())) })
	default:
		v := b.Flat(t, n)
		for i := range n {
			copy(v.Data[i*kind.Width():][:kind.Width()], mem.Cast[byte]([]int64{number()}))
		}
		return v
	}
}

func fill[T vector.Fixed](v *vector.Vector, next func() T) *vector.Vector {
	for i := range v.Len {
		vector.Values[T](v)[i] = next()
	}
	return v
}

// drawColumn returns n rows, coded, with or without NULLs and repeats.
func drawColumn(r *rand.Rand, t arrow.DataType, n int) *vector.Vector {
	dict, b := new(vector.Dictionary), new(vector.Buffer)
	dict.Reset(drawValues(r, t, []int{1, 3, 100, n + 1, n + 1}[r.IntN(5)]), n*r.IntN(3))
	v := b.Coded(dict, n)
	for i := range v.Codes {
		v.Codes[i] = r.Uint32N(uint32(dict.Values.Len))
	}
	if nulls := []int{0, 0, 0, 1, 50, 99, 100}[r.IntN(7)]; nulls > 0 {
		b.Validity()
		for i := range n {
			if r.IntN(100) >= nulls {
				v.Valid.Set(i)
			}
		}
	}
	return v
}

// A source is a stream of prepared batches.
type source struct {
	schema *arrow.Schema
	parts  [][]*vector.Batch
	// before may delay or fail a batch, or a claim if batch is -1.
	before func(ctx context.Context, part, batch int) error

	screens bool // whether it takes up the offer of a test

	claimed, open, rows atomic.Int64
}

// cut makes a source of columns, with batches of at most so many rows. With r, they
// vary in size and form, and parts may be empty.
func cut(r *rand.Rand, columns []*vector.Vector, batchRows, partBatches int) *source {
	var fields []arrow.Field
	for i, v := range columns {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("c", i), Type: v.Type, Nullable: true})
	}
	s := &source{schema: arrow.NewSchema(fields, nil), parts: make([][]*vector.Batch, 1)}
	for from, rows := 0, columns[0].Len; from < rows; {
		batch := &vector.Batch{Len: min(batchRows, rows-from)}
		if r != nil {
			batch.Len = 1 + r.IntN(batch.Len)
		}
		for _, v := range columns {
			v = new(vector.Buffer).Slice(v, from, batch.Len)
			if r == nil || r.IntN(2) == 0 {
				v = new(vector.Buffer).Flatten(v)
			}
			if v.Nulls() == 0 {
				v.Valid = nil
			}
			batch.Columns = append(batch.Columns, v)
		}
		for len(s.parts[len(s.parts)-1]) == partBatches || r != nil && r.IntN(partBatches+1) == 0 {
			s.parts = append(s.parts, nil)
		}
		s.parts[len(s.parts)-1] = append(s.parts[len(s.parts)-1], batch)
		from += batch.Len
	}
	return s
}

func (s *source) Schema() *arrow.Schema { return s.schema }

func (s *source) Open() vector.Cursor {
	s.open.Add(1)
	return &sourceCursor{source: s}
}

type sourceCursor struct {
	*source
	part, batch int
	columns     []int
	keep        func(*vector.Batch) vector.Bitmap
}

func (c *sourceCursor) SetDynamicFilter(columns []int, keep func(*vector.Batch) vector.Bitmap) {
	c.columns, c.keep = columns, keep
}

func (c *sourceCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	c.part, c.batch = int(c.claimed.Add(1))-1, 0
	if c.before != nil {
		err = c.before(ctx, c.part, -1)
	}
	return c.part, c.part < len(c.parts) && err == nil, err
}

func (c *sourceCursor) Next(ctx context.Context) (*vector.Batch, error) {
	if c.before != nil {
		if err := c.before(ctx, c.part, c.batch); err != nil {
			return nil, err
		}
	}
	if c.batch == len(c.parts[c.part]) {
		return nil, nil
	}
	batch := c.parts[c.part][c.batch]
	c.batch++
	c.rows.Add(int64(batch.Len))
	if !c.screens || c.keep == nil {
		return batch, nil
	}
	tested, kept := &vector.Batch{Len: batch.Len}, new(vector.Selection)
	for _, column := range c.columns {
		tested.Columns = append(tested.Columns, batch.Columns[column])
	}
	kept.Reset(c.keep(tested), batch.Len)
	if kept.Count == 0 {
		return c.Next(ctx)
	}
	return take(batch.Columns, kept.Rows()), nil
}

func (c *sourceCursor) Close() { c.open.Add(-1) }

func rowsOf(batch *vector.Batch) (rows []string) {
	for row := range batch.Len {
		var text []byte
		for _, v := range batch.Columns {
			if bytes, ok := v.Scalar(row).([]byte); ok {
				text = append(append(append(text, '"'), bytes...), '"', ' ')
			} else {
				text = append(fmt.Append(text, v.Scalar(row)), ' ')
			}
		}
		rows = append(rows, string(text))
	}
	return rows
}

// collect returns the rows of a stream in the order of its parts.
func collect(ctx context.Context, s vector.Stream, cursors int) (rows []string, err error) {
	var mu sync.Mutex
	parts := map[int][]string{}
	err = work.Run(ctx, cursors, func(ctx context.Context, _ int) error {
		cursor := s.Open()
		defer cursor.Close()
		for {
			part, ok, err := cursor.Claim(ctx)
			if !ok {
				return err
			}
			rows := []string{}
			err = vector.DrainPart(ctx, cursor, func(batch *vector.Batch) error {
				rows = append(rows, rowsOf(batch)...)
				if batch.Len == 0 {
					return fmt.Errorf("part %d has an empty batch", part)
				}
				return nil
			})
			if err != nil {
				return err
			}
			mu.Lock()
			parts[part] = rows
			mu.Unlock()
		}
	})
	for part := range len(parts) {
		if parts[part] == nil && err == nil {
			err = fmt.Errorf("there is no part %d", part)
		}
		rows = append(rows, parts[part]...)
	}
	return rows, err
}

func checkRows(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("row %d is %q, want %q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}

// counting returns a column of the numbers from 0 on.
func counting(n int) *vector.Vector {
	next := int64(-1)
	return fill(new(vector.Buffer).Flat(arrow.PrimitiveTypes.Int64, n), func() int64 { next++; return next })
}
