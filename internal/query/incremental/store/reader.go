package store

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A hashRange is the hashes from first to last.
type hashRange struct{ first, last uint64 }

// within returns the places [from, to) of those sorted hashes that lie in the range.
func (s hashRange) within(hashes []uint64) (from, to int) {
	if len(hashes) > 0 && s.first <= hashes[0] && hashes[len(hashes)-1] <= s.last {
		return 0, len(hashes)
	}
	from, _ = slices.BinarySearch(hashes, s.first)
	return from, sort.Search(len(hashes), func(i int) bool { return hashes[i] > s.last })
}

// A reader copies rows of segments to a pool, for one goroutine.
type reader struct {
	batches.Pool
	types []arrow.DataType // of the pool

	index         indexBlock
	indexMemory   []byte
	frames        []byte
	decoder       block.Decoder
	moved         batches.Mover
	widened       []vector.Buffer
	blocks, picks []uint32
	passed        []int
}

// blockGroupsIn returns the block groups that may have hashes of a range.
func (s *segment) blockGroupsIn(of hashRange) []blockGroup {
	from, _ := slices.BinarySearchFunc(s.blockGroups, of.first, func(c blockGroup, hash uint64) int { return cmp.Compare(c.last, hash) })
	to := sort.Search(len(s.blockGroups), func(i int) bool { return s.blockGroups[i].first > of.last })
	return s.blockGroups[from:max(from, to)]
}

// copyRun adds those rows of a sorted batch that lie in a range.
func (r *reader) copyRun(run *vector.Batch, of hashRange) error {
	from, to := of.within(hashesOf(run))
	if to-from < run.Len {
		run = r.moved.Slice(run, from, to-from)
	}
	return r.Add(run)
}

// copySpan adds those rows of a segment that lie in a range.
func (r *reader) copySpan(s *segment, of hashRange) error {
	for _, c := range s.blockGroupsIn(of) {
		if err := r.readIndex(s, c); err != nil {
			return err
		}
		from, to := of.within(r.index.lasts)
		r.blocks = r.blocks[:0]
		for b := from; b <= min(to, len(r.index.lasts)-1); b++ {
			r.blocks = append(r.blocks, uint32(b))
		}
		if err := r.readBlocks(s, c, func(rows *vector.Batch) error { return r.copyRun(rows, of) }); err != nil {
			return err
		}
	}
	return nil
}

// copyMatches adds the rows of a segment that have any of some sorted hashes.
func (r *reader) copyMatches(ctx context.Context, s *segment, hashes []uint64) error {
	for _, c := range s.blockGroupsIn(hashRange{hashes[0], hashes[len(hashes)-1]}) {
		from, to := hashRange{c.first, c.last}.within(hashes)
		if from == to {
			continue
		} else if err := cmp.Or(ctx.Err(), r.readIndex(s, c)); err != nil {
			return err
		}
		r.blocks, r.passed = r.blocks[:0], r.passed[:0]
		for b, i := uint32(0), from; i < to; i++ {
			if !r.index.mayHold(hashes[i]) {
				continue
			}
			for r.index.lasts[b] < hashes[i] {
				b++
			}
			r.passed = append(r.passed, i)
			if len(r.blocks) == 0 || r.blocks[len(r.blocks)-1] != b {
				r.blocks = append(r.blocks, b)
			}
		}
		passed := r.passed
		err := r.readBlocks(s, c, func(rows *vector.Batch) error {
			stored, row := hashesOf(rows), 0
			for r.picks = r.picks[:0]; len(passed) > 0 && row < len(stored); {
				switch hash := hashes[passed[0]]; {
				case stored[row] > hash:
					passed = passed[1:]
				case stored[row] == hash:
					r.picks = append(r.picks, uint32(row))
					fallthrough
				default:
					row++
				}
			}
			if len(r.picks) == 0 {
				return nil
			}
			return r.Add(r.moved.Take(rows.Columns, r.picks))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readIndex(s *segment, c blockGroup) error {
	content, err := s.file.readFrame(&r.indexMemory, c.index, c.end)
	if err != nil {
		return err
	}
	words := mem.Cast[uint64](content)
	if len(words) == 0 || words[0] == 0 || words[0] >= uint64(len(words)/2) || words[words[0]] != c.last {
		return s.file.blame(block.ErrDamaged)
	}
	n := words[0]
	r.index = indexBlock{lasts: words[1:][:n], ends: words[1+n:][:n], filter: words[1+2*n:]}
	return nil
}

// readBlocks visits r.blocks of the index block's block group, and fetches neighbours in one call.
func (r *reader) readBlocks(s *segment, c blockGroup, visit func(*vector.Batch) error) error {
	const most = 16 // which stay in cache
	for blocks := r.blocks; len(blocks) > 0; {
		n, start := 1, c.start
		for n < min(most, len(blocks)) && blocks[n] == blocks[n-1]+1 {
			n++
		}
		if blocks[0] > 0 {
			start += r.index.ends[blocks[0]-1]
		}
		frames, err := s.file.read(&r.frames, start, c.start+r.index.ends[blocks[n-1]])
		if err != nil {
			return err
		}
		for blocks = blocks[n:]; n > 0; n-- {
			var content []byte
			var rows *vector.Batch
			if content, frames, err = block.CutFrame(frames); err == nil {
				rows, err = r.decoder.Decode(content, s.types)
			}
			if err != nil {
				return s.file.blame(err)
			} else if err := visit(r.widen(rows)); err != nil {
				return err
			}
		}
	}
	return nil
}

// widen gives integers the types of the pool.
func (r *reader) widen(rows *vector.Batch) *vector.Batch {
	r.widened = mem.ExtendTo(r.widened, len(r.types))
	for i, v := range rows.Columns {
		if v.Type == r.types[i] {
			continue
		}
		wide := r.widened[i].Flat(r.types[i], v.Len)
		from, to := v.Kind.Width(), wide.Kind.Width()
		for row := range v.Len {
			spare := 64 - 8*from
			value := [1]int64{int64(kernel.LoadWord(v.Data, row*from)) << spare >> spare}
			copy(wide.Data[row*to:][:to], mem.Cast[byte](value[:]))
		}
		wide.Valid, rows.Columns[i] = v.Valid, wide
	}
	return rows
}
