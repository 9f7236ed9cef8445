package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A lookup reads one index block and one block, so both are small. docs/formats.md has the format.
const (
	blockGroupRows = 1 << 14
	blockBytes     = 8 << 10
	filterBits     = 12 // for each row; about one absent key in a hundred passes
)

// A segment is a sorted run of a small LSM tree: rows with distinct keys, ordered by hash.
// It never changes. Its file has block groups, each of which ends in an index
// block, and then the list of the block groups:
//
//	|  block group 0: hashes 02..4f    |  block group 1: hashes 51..fe    |
//	| block | block | block | index    | block | block | block | index    | list     |
//	 02..17  19..30  33..4f  17 30 4f   51..80  85..c2  c9..fe  80 c2 fe   02..4f, 51..fe
//	                         filter                             filter
//
// To find a key with the hash 9a, the list, which is in memory, leads to block group 1. Its
// index block is read. If the Bloom filter there lacks 9a, the key is new. Otherwise the first
// block that ends at or after 9a is read, the second, and its rows with that hash are compared
// with the key. So a lookup reads at most two small frames, however large the segment is.
//
// Of a key in several segments, the newest row counts. Workers write block groups in any order.
type segment struct {
	file        *segmentFile
	types       []arrow.DataType // of its columns, which may be narrower than they are now
	blockGroups []blockGroup     // in the order of their hashes
	rows        int64
	bytes       int64
	stored      *storedSegment // once a manifest can name it
}

// A blockGroup is all of a segment's rows with the hashes first to last. Its blocks lie
// at [start, index) in the file, and its index block at [index, end).
type blockGroup struct{ first, last, start, index, end uint64 }

// An indexBlock has the last hash of each block of a block group, the end of each counted from
// the block group's start, and a Bloom filter of the hashes.
type indexBlock struct{ lasts, ends, filter []uint64 }

// filterPlace returns the word of a filter that a hash has, and its bits there. They
// come from the low end, since neighbours share the high one.
func filterPlace(hash uint64, words int) (word int, bits uint64) {
	return int(hash & 0xffff * uint64(words) >> 16), 1<<(hash>>16&63) | 1<<(hash>>22&63) | 1<<(hash>>28&63) | 1<<(hash>>34&63)
}

func (g *indexBlock) mayHold(hash uint64) bool {
	word, bits := filterPlace(hash, len(g.filter))
	return g.filter[word]&bits == bits
}

// A segmentFile takes frames from several goroutines.
type segmentFile struct {
	*os.File
	size atomic.Int64
}

func (f *segmentFile) add(frames []byte) (start uint64, err error) {
	at := f.size.Add(int64(len(frames))) - int64(len(frames))
	_, err = f.WriteAt(frames, at)
	return uint64(at), err
}

// read returns the bytes [from, to), in *memory.
func (f *segmentFile) read(memory *[]byte, from, to uint64) ([]byte, error) {
	if from > to || to > uint64(f.size.Load()) {
		return nil, f.blame(block.ErrDamaged)
	}
	*memory = mem.Resize(*memory, int(to-from))
	_, err := f.ReadAt(*memory, int64(from))
	if errors.Is(err, io.EOF) {
		err = f.blame(block.ErrDamaged)
	}
	return *memory, err
}

// readFrame returns the content of the frame at [from, to), in *memory.
func (f *segmentFile) readFrame(memory *[]byte, from, to uint64) ([]byte, error) {
	frame, err := f.read(memory, from, to)
	if err != nil {
		return nil, err
	}
	content, _, err := block.CutFrame(frame)
	return content, f.blame(err)
}

func (f *segmentFile) blame(err error) error { return blame(f.Name(), err) }

// blame continues a file's name with an error of package block.
func blame(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the state file %s %w", path, err)
}

func appendWords(dst []byte, lists ...[]uint64) ([]byte, error) {
	return block.AppendFrame(dst, func(dst []byte) ([]byte, error) {
		for _, words := range lists {
			dst = append(dst, mem.Cast[byte](words)...)
		}
		return dst, nil
	})
}

// A draft is a segment that is being written.
type draft struct {
	segment
	searched bool // whether it needs filters
	mu       sync.Mutex
}

// seal ends the writing.
func (d *draft) seal() *segment {
	slices.SortFunc(d.blockGroups, func(a, b blockGroup) int { return cmp.Compare(a.first, b.first) })
	return &d.segment
}

// writeIndex adds the list of block groups, and returns where that starts.
func (s *segment) writeIndex() (uint64, error) {
	frame, err := appendWords(nil, mem.Cast[uint64](s.blockGroups))
	if err != nil {
		return 0, err
	}
	return s.file.add(frame)
}

func (s *segment) readIndex(start uint64) error {
	content, err := s.file.readFrame(new([]byte), start, uint64(s.file.size.Load()))
	s.blockGroups = mem.Cast[blockGroup](content)
	return err
}

// A writer adds rows to drafts, for one goroutine.
type writer struct {
	encoder       block.Encoder
	taken, sliced batches.Mover
	index         indexBlock
	frames        []byte
}

// write adds the given rows of a batch, which are in the order of their hashes. No
// other call has rows in that range of hashes.
func (w *writer) write(d *draft, from *batches.Pool, rows []uint32) error {
	batch := from.Rows()
	hashes := hashesOf(batch)
	blockRows := max(blockBytes*from.Len()/max(from.Size(), 1), 1)
	for len(rows) > 0 {
		n := min(blockGroupRows, 256*blockRows, len(rows))
		for n < len(rows) && hashes[rows[n]] == hashes[rows[n-1]] {
			n++
		}
		if err := w.writeBlockGroup(d, w.taken.Take(batch.Columns, rows[:n]), blockRows); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func (w *writer) writeBlockGroup(d *draft, batch *vector.Batch, blockRows int) (err error) {
	g, hashes := &w.index, hashesOf(batch)
	w.frames, g.lasts, g.ends = w.frames[:0], g.lasts[:0], g.ends[:0]
	for from, to := 0, 0; from < batch.Len; from = to {
		for to = min(from+blockRows, batch.Len); to < batch.Len && hashes[to] == hashes[to-1]; {
			to++
		}
		encode := func(dst []byte) ([]byte, error) { return w.encoder.Append(dst, w.sliced.Slice(batch, from, to-from)) }
		if w.frames, err = block.AppendFrame(w.frames, encode); err != nil {
			return err
		}
		g.lasts, g.ends = append(g.lasts, hashes[to-1]), append(g.ends, uint64(len(w.frames)))
	}
	g.filter = append(g.filter[:0], ^uint64(0))
	if d.searched {
		g.filter = mem.Resize(g.filter, batch.Len*filterBits/64+1)
		clear(g.filter)
		for _, hash := range hashes {
			word, bits := filterPlace(hash, len(g.filter))
			g.filter[word] |= bits
		}
	}
	blocks := uint64(len(w.frames))
	if w.frames, err = appendWords(w.frames, []uint64{uint64(len(g.lasts))}, g.lasts, g.ends, g.filter); err != nil {
		return err
	}
	start, err := d.file.add(w.frames)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.blockGroups = append(d.blockGroups, blockGroup{hashes[0], hashes[batch.Len-1], start, start + blocks, start + uint64(len(w.frames))})
	d.rows, d.bytes = d.rows+int64(batch.Len), d.bytes+int64(len(w.frames))
	return err
}
