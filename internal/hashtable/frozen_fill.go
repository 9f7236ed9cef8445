package hashtable

import (
	"context"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

const (
	chunkRows  = 32 << 10
	mostRanges = 1 << 10
)

// An entry is a row's number, the top byte of its hash and the low 24 bits.
type entry uint64

// A chunk has the entries of some rows, sorted by range.
type chunk struct {
	entries []entry
	offsets []uint32
}

// A filling enters rows into a frozen table in two passes, so that neither waits for memory. The
// first sorts them by the range of buckets that they belong in. The second fills one range at a time,
// which fits the cache and is so large that no search ever leaves it.
type filling struct {
	*Frozen
	ranges, rangeBuckets int
	chunks               []chunk
	claimed              atomic.Int64 // chunks or ranges

	repeating sync.Once
	ids       []uint32 // by row, once some key has come twice
}

// fill enters the included rows, and returns the ids of all if some key comes twice.
func (f *Frozen) fill(ctx context.Context, included vector.Bitmap, workers int) (ids []uint32, _ error) {
	s := &filling{Frozen: f, chunks: make([]chunk, (f.rows()+chunkRows-1)/chunkRows)}
	s.ranges = min(max(len(f.index.Buckets)/nearBuckets, 1), mostRanges)
	s.rangeBuckets = len(f.index.Buckets) / s.ranges
	entries := mem.Make[entry](f.rows())
	if err := work.Run(ctx, workers, func(ctx context.Context, _ int) error { return s.sort(ctx, entries, included) }); err != nil {
		return nil, err
	}
	s.claimed.Store(0)
	err := work.Run(ctx, workers, func(ctx context.Context, _ int) error { return s.link(ctx) })
	return s.ids, err
}

func (s *filling) claim() int { return int(s.claimed.Add(1) - 1) }

// sort makes chunks. Rows that are not included come after the last range.
func (s *filling) sort(ctx context.Context, all []entry, included vector.Bitmap) error {
	var router batches.Router
	entries, ranges := make([]entry, min(chunkRows, len(all))), make([]uint32, min(chunkRows, len(all)))
	mask, shift := uint32(len(s.index.Buckets)-1), bits.TrailingZeros(uint(s.rangeBuckets))&31
	for c := s.claim(); c < len(s.chunks) && ctx.Err() == nil; c = s.claim() {
		first, end := c*chunkRows, min((c+1)*chunkRows, len(all))
		s.eachStep(first, end, func(from int, hashes []uint64) {
			entries, ranges := entries[from-first:][:len(hashes)], ranges[from-first:][:len(hashes)]
			for i, hash := range hashes {
				entries[i], ranges[i] = entry(uint64(from+i)<<32|hash>>56<<24|hash&(1<<24-1)), uint32(hash)&mask>>shift
			}
			for i := 0; included != nil && i < len(hashes); i++ {
				if !included.Get(from + i) {
					ranges[i] = uint32(s.ranges)
				}
			}
		})
		batches.Scatter(&router, all[first:end], entries[:end-first], ranges[:end-first], s.ranges+1)
		s.chunks[c] = chunk{all[first:end], slices.Clone(router.Offsets())}
	}
	return ctx.Err()
}

// link fills ranges, each with its rows in their order.
func (s *filling) link(ctx context.Context) error {
	var rows [stepRows]uint32
	var hashes [stepRows]uint64
	var repeats [][2]uint32
	loaded := make([]uint64, stepRows*s.index.Width)
	var same func(row, id uint32) bool
	if slices.ContainsFunc(s.long, func(v *vector.Vector) bool { return v != nil }) {
		same = func(row, id uint32) bool { return s.sameStrings(s.long, row, id) }
	}
	for r := s.claim(); r < s.ranges && ctx.Err() == nil; r = s.claim() {
		first, within := uint64(r*s.rangeBuckets), uint64(s.rangeBuckets-1)
		clear(s.index.Buckets[first:][:s.rangeBuckets]) // which brings them near, and faults fresh memory in once
		for _, c := range s.chunks {
			for entries := range slices.Chunk(c.entries[c.offsets[r]:c.offsets[r+1]], stepRows) {
				for i, e := range entries {
					rows[i], hashes[i] = uint32(e>>32), uint64(e)>>24<<56|first|uint64(e)&within
				}
				if len(repeats) > 0 { // whose keys have to be compared; hints to prefetch so many would be dropped
					kernel.GatherKeys(loaded, s.index.Keys, rows[:len(entries)], s.index.Width)
				}
				repeats = s.index.Link(repeats[:0], rows[:len(entries)], hashes[:], same)
				s.note(repeats)
			}
		}
	}
	return ctx.Err()
}

func (s *filling) note(repeats [][2]uint32) {
	if len(repeats) == 0 {
		return
	}
	s.repeating.Do(func() {
		ids := mem.Make[uint32](s.rows())
		for row := range ids {
			ids[row] = uint32(row)
		}
		s.ids = ids
	})
	for _, repeat := range repeats {
		s.ids[repeat[0]] = repeat[1]
	}
}
