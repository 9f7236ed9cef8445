package openmldb

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

// A hold keeps every partition's shares until the rows have ended: in memory while
// there is room, and then on disk.
type hold struct {
	partitions []heldPartition
	room       int64
	// Smaller shares are joined, since each chunk takes memory even when it is on disk.
	chunkBytes int
	file       spill.File
	writer     spill.Writer
}

type heldPartition struct {
	chunks []chunk
	sealed uint32 // the rows in those
	open   share  // the rows after them
	time   int64  // of the latest share

	rows, entries      int64
	rowBytes, keyBytes int64
}

// A chunk is a share that is kept. On disk its rows and its entries are apart, since
// the entries are read twice.
type chunk struct {
	kept                 *share // nil if it is on disk
	time                 int64  // of loading, in milliseconds
	rowBlock, entryBlock spill.Block
}

var rowTypes = []arrow.DataType{arrow.PrimitiveTypes.Uint8}

// init takes 0 for memory without a limit.
func (h *hold) init(partitions int, memory int64, folder string) {
	const mostChunkBytes, openChunks = 128 << 10, 3 // which an open share's buffers can grow to
	h.partitions, h.file.Folder = make([]heldPartition, partitions), folder
	h.chunkBytes = int(min(memory/int64((openChunks+1)*partitions), mostChunkBytes))
	h.room = cmp.Or(memory, math.MaxInt64) - int64(openChunks*partitions*h.chunkBytes)
	for i := range h.partitions {
		h.partitions[i].open.reset()
	}
}

// keep copies a share of a partition, which it may change.
func (h *hold) keep(partition int, s *share, time int64) error {
	p := &h.partitions[partition]
	if s.count == 0 {
		return nil
	} else if p.rows+int64(s.count) > math.MaxUint32 {
		return fmt.Errorf("partition %d has more rows than BulkLoad can number", partition)
	}
	p.rows, p.entries, p.time = p.rows+int64(s.count), p.entries+int64(len(s.slots)), time
	p.rowBytes, p.keyBytes = p.rowBytes+int64(len(s.rows)), p.keyBytes+int64(len(s.keys))
	if s.size() >= h.chunkBytes {
		return cmp.Or(h.sealOpen(p), h.seal(p, s))
	}
	p.open.append(s)
	if p.open.size() >= h.chunkBytes {
		return h.sealOpen(p)
	}
	return nil
}

func (h *hold) sealAll() (err error) {
	for i := 0; i < len(h.partitions) && err == nil; i++ {
		err = h.sealOpen(&h.partitions[i])
		h.partitions[i].open = share{}
	}
	return err
}

func (h *hold) sealOpen(p *heldPartition) error {
	if p.open.count == 0 {
		return nil
	}
	defer p.open.reset()
	return h.seal(p, &p.open)
}

// seal gives a share's rows their block ids and their time, and makes a chunk of them.
func (h *hold) seal(p *heldPartition, s *share) (err error) {
	for i := range s.blocks {
		s.blocks[i] += p.sealed
		if s.times[i] == automatic {
			s.times[i] = p.time
		}
	}
	c := chunk{time: p.time}
	h.room -= int64(s.size() + mem.SizeOf[share]() + mem.SizeOf[chunk]())
	if h.room >= 0 {
		c.kept = &share{slices.Clone(s.rows), s.count, s.clone()}
	} else {
		rows := &vector.Vector{Type: rowTypes[0], Kind: vector.Uint8, Len: len(s.rows), Data: s.rows}
		if c.rowBlock, err = h.writer.Write(&h.file, &vector.Batch{Len: rows.Len, Columns: []*vector.Vector{rows}}); err == nil {
			c.entryBlock, err = h.writer.Write(&h.file, s.batch(0, len(s.slots)))
		}
	}
	p.chunks, p.sealed = append(p.chunks, c), p.sealed+uint32(s.count)
	return err
}

// A holdReader reads chunks for one goroutine. What it returns lasts until it is asked
// for the same of another chunk.
type holdReader struct {
	file                   *spill.File
	rowReader, entryReader spill.Reader
}

func (r *holdReader) rows(c *chunk) ([]byte, error) {
	if c.kept != nil {
		return c.kept.rows, nil
	}
	batch, err := r.rowReader.Read(r.file, c.rowBlock, rowTypes)
	if err != nil {
		return nil, err
	}
	return batch.Columns[0].Data, nil
}

func (r *holdReader) entries(c *chunk) (entries, error) {
	if c.kept != nil {
		return c.kept.entries, nil
	}
	batch, err := r.entryReader.Read(r.file, c.entryBlock, entryTypes)
	if err != nil {
		return entries{}, err
	}
	return entriesOf(batch), nil
}
