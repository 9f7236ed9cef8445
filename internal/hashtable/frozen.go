package hashtable

import (
	"bytes"
	"context"
	"math/bits"
	"slices"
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
		return need{bits: widestBit * int(kernel.Bit(vector.KindOf(types[key]) == vector.Bytes)), nullable: nullable[key]}
	})
}

// FrozenSize returns the most bytes that a frozen table takes for a row with such keys.
func FrozenSize(types []arrow.DataType, nullable []bool) int {
	const bucketBytes = 19 // when the buckets are at their emptiest
	return 8*fixedLayout(types, nullable).words + bucketBytes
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
	// Each worker fills a range of the buckets, so large that no search ever leaves it.
	workers = 1 << (bits.Len(uint(min(workers, max(len(f.index.Buckets)/nearBuckets, 1)))) - 1)
	if err := f.pack(ctx, keys, workers); err != nil {
		return nil, nil, err
	}
	repeats := make([][][2]uint32, workers)
	err = work.Run(ctx, workers, func(ctx context.Context, worker int) error {
		repeats[worker] = f.fill(included, worker, workers)
		return ctx.Err()
	})
	if err != nil || !slices.ContainsFunc(repeats, func(some [][2]uint32) bool { return len(some) > 0 }) {
		return f, nil, err
	}
	ids = mem.Make[uint32](keys.Len)
	for row := range ids {
		ids[row] = uint32(row)
	}
	for _, some := range repeats {
		for _, repeat := range some {
			ids[repeat[0]] = repeat[1]
		}
	}
	return f, ids, nil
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

// eachStep hashes the rows, a few at a time.
func (f *Frozen) eachStep(visit func(from int, hashes []uint64)) {
	var hashes [stepRows]uint64
	width := f.index.Width
	for from, rows := 0, len(f.index.Keys)/width; from < rows; from += stepRows {
		some := hashes[:min(stepRows, rows-from)]
		kernel.Hash(some, f.index.Keys[from*width:], width, f.layout.seed)
		visit(from, some)
	}
}

// fill enters the rows whose buckets are a worker's.
func (f *Frozen) fill(included vector.Bitmap, worker, workers int) (repeats [][2]uint32) {
	var rows, places [stepRows]uint32
	var same func(row, id uint32) bool
	if slices.ContainsFunc(f.long, func(v *vector.Vector) bool { return v != nil }) {
		same = func(row, id uint32) bool { return f.sameStrings(f.long, row, id) }
	}
	mask, share := uint32(len(f.index.Buckets)-1), uint32(len(f.index.Buckets)/workers)
	first := uint32(worker) * share
	clear(f.index.Buckets[first:][:share]) // or fresh memory would be faulted in twice
	f.eachStep(func(from int, hashes []uint64) {
		n := 0
		for i, hash := range hashes {
			place := uint32(hash) & mask
			rows[n], places[n], hashes[n] = uint32(from+i), place, hash
			if included == nil || included.Get(from+i) {
				n += int(kernel.Bit(place-first < share))
			}
		}
		kernel.Prefetch(f.index.Buckets, places[:n], 1)
		repeats = f.index.Link(repeats, rows[:n], hashes, same)
	})
	return repeats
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

// bloomBits returns the three bits that stand for a hash, in the word that its low bits name.
func bloomBits(hash uint64) uint64 { return 1<<(hash>>58) | 1<<(hash>>52&63) | 1<<(hash>>46&63) }

func (f *Frozen) makeBloom() {
	bloom := mem.Make[uint64](max(len(f.index.Buckets)/2, 1)) // 9 bits a key, or more
	f.eachStep(func(_ int, hashes []uint64) {
		for _, hash := range hashes {
			bloom[hash&uint64(len(bloom)-1)] |= bloomBits(hash)
		}
	})
	f.bloom = bloom
}
