package hashtable

import (
	"bytes"
	"context"
	"math/bits"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// Absent is what a [Prober] finds for a key that its table lacks.
const Absent = kernel.Absent

// Frozen is a table that is made at once, and then only read, by any number of probers. A
// key's id is the first row that has it:
//
//	rows:   fr  de  fr  it  de
//	ids:     0   1   0   3   1
type Frozen struct {
	layout    *Layout
	index     kernel.Table
	long      []*vector.Vector // by key column: its strings, if some are long
	lacksZero bool             // whether row 0 is left out, though a guess may name it

	sifting sync.Once
	bloom   []uint64
}

// fixedLayout returns a layout that never has to widen, if only the nullable keys bring NULLs.
func fixedLayout(types []arrow.DataType, nullable []bool) *Layout {
	return NewLayout(types, 1).widen(func(key int) need {
		n := need{nullable: nullable[key]}
		if vector.KindOf(types[key]) == vector.Bytes {
			return n.union(anyString)
		}
		return n
	})
}

// FrozenSize returns the most bytes that a frozen table takes for a row with such keys.
func FrozenSize(types []arrow.DataType, nullable []bool) int {
	const bucketBytes = 19 // when the buckets are at their emptiest
	return 8*fixedLayout(types, nullable).words + bucketBytes + mem.SizeOf[entry]()
}

// Freeze makes a table of the included rows, or of all if that is nil. It keeps the keys'
// memory. NULL is a value of the nullable keys; rows with any other must be left out. If some
// key comes twice, it also returns each row's id.
func Freeze(ctx context.Context, keys *vector.Batch, nullable []bool, included vector.Bitmap, workers int) (_ *Frozen, ids []uint32, err error) {
	types := make([]arrow.DataType, len(keys.Columns))
	for i, v := range keys.Columns {
		types[i] = v.Type
	}
	f := &Frozen{layout: fixedLayout(types, nullable), lacksZero: included != nil && !included.Get(0)}
	f.index = kernel.Table{Width: f.layout.words, Buckets: mem.Make[kernel.Bucket](1 << bits.Len(uint(2*keys.Len/7)))}
	workers = min(workers, max(len(f.index.Buckets)/nearBuckets, 1))
	if err := f.pack(ctx, keys, workers); err != nil {
		return nil, nil, err
	}
	ids, err = f.fill(ctx, included, workers)
	return f, ids, err
}

// pack gives the table the words of all rows.
func (f *Frozen) pack(ctx context.Context, keys *vector.Batch, workers int) error {
	f.long = make([]*vector.Vector, len(keys.Columns))
	for i, v := range keys.Columns {
		if v.Kind == vector.Bytes && hasLongString(v) {
			f.long[i] = new(vector.Buffer).Flatten(v)
		}
	}
	if v := keys.Columns[0]; f.layout.words == 1 && v.Dict == nil && (v.Kind == vector.Int64 || v.Kind == vector.Uint64) {
		f.index.Keys = vector.Values[uint64](v)
		return nil
	}
	f.index.Keys = mem.Make[uint64](keys.Len * f.layout.words)
	return work.Run(ctx, workers, func(ctx context.Context, worker int) error {
		var mover batches.Mover
		p := f.NewProber()
		for from := worker * vector.BatchRows; from < keys.Len; from += workers * vector.BatchRows {
			p.encode(mover.Slice(keys, from, min(vector.BatchRows, keys.Len-from)).Columns)
			copy(f.index.Keys[from*f.layout.words:], p.keys.words)
		}
		return ctx.Err()
	})
}

func hasLongString(v *vector.Vector) bool {
	if v.Dict != nil {
		v = &v.Dict.Values
	}
	for row, start := range v.Starts {
		if v.Ends[row]-start > maxShort {
			return true
		}
	}
	return false
}

func (f *Frozen) rows() int { return len(f.index.Keys) / f.index.Width }

// eachStep hashes the rows [from, to), a few at a time.
func (f *Frozen) eachStep(from, to int, visit func(from int, hashes []uint64)) {
	var hashes [stepRows]uint64
	for width := f.index.Width; from < to; from += stepRows {
		some := hashes[:min(stepRows, to-from)]
		kernel.Hash(some, f.index.Keys[from*width:], width, f.layout.seed)
		visit(from, some)
	}
}

// sameStrings compares the long strings of a row with those of an id that has its words.
func (f *Frozen) sameStrings(long []*vector.Vector, row, id uint32) bool {
	for i, own := range f.long {
		if own != nil && f.index.Keys[int(id)*f.index.Width+f.layout.fields[i].word+1] >= longMark &&
			!bytes.Equal(own.Bytes(int(id)), long[i].Bytes(int(row))) {
			return false
		}
	}
	return true
}

func (f *Frozen) makeBloom() {
	bloom := mem.Make[uint64](max(len(f.index.Buckets)/2, 1)) // 9 bits a key, or more
	f.eachStep(0, f.rows(), func(_ int, hashes []uint64) {
		for _, hash := range hashes {
			bloom[hash&uint64(len(bloom)-1)] |= kernel.BloomBits(hash)
		}
	})
	f.bloom = bloom
}
