package openmldb

import (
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
	file       spill.File
	writer     spill.Writer
}

type heldPartition struct {
	chunks        []chunk
	rows, entries int64
	rowBytes      int64
	keyBytes      int64
}

// A chunk is a share that is kept. On disk its rows and its entries are apart, since
// the entries are read twice.
type chunk struct {
	share
	time                 int64 // of loading, in milliseconds
	spilled              bool
	rowBlock, entryBlock spill.Block
}

var rowTypes = []arrow.DataType{arrow.PrimitiveTypes.Uint8}

// keep copies a share of a partition, and gives its rows their block ids and their time.
func (h *hold) keep(partition int, s *share, time int64) (err error) {
	p := &h.partitions[partition]
	if p.rows+int64(s.count) > math.MaxUint32 {
		return fmt.Errorf("partition %d has more rows than BulkLoad can number", partition)
	}
	c := chunk{share: share{count: s.count, entries: s.clone()}, time: time}
	for i := range c.blocks {
		if c.blocks[i] += uint32(p.rows); c.times[i] == automatic {
			c.times[i] = time
		}
	}
	if h.room -= int64(len(s.rows) + s.size() + mem.SizeOf[chunk]()); h.room >= 0 {
		c.rows = slices.Clone(s.rows)
	} else if err := h.spill(&c, s.rows); err != nil {
		return err
	}
	p.chunks = append(p.chunks, c)
	p.rows, p.entries = p.rows+int64(s.count), p.entries+int64(len(s.slots))
	p.rowBytes, p.keyBytes = p.rowBytes+int64(len(s.rows)), p.keyBytes+int64(len(s.keys))
	return nil
}

func (h *hold) spill(c *chunk, rows []byte) (err error) {
	bytes := &vector.Vector{Type: rowTypes[0], Kind: vector.Uint8, Len: len(rows), Data: rows}
	if c.rowBlock, err = h.writer.Write(&h.file, &vector.Batch{Len: bytes.Len, Columns: []*vector.Vector{bytes}}); err != nil {
		return err
	}
	c.entryBlock, err = h.writer.Write(&h.file, c.batch(0, len(c.slots)))
	c.spilled, c.entries = true, entries{}
	return err
}

// A holdReader reads chunks for one goroutine. What it returns lasts until it is asked
// for the same of another chunk.
type holdReader struct {
	file                   *spill.File
	rowReader, entryReader spill.Reader
}

func (r *holdReader) rows(c *chunk) ([]byte, error) {
	if !c.spilled {
		return c.rows, nil
	}
	batch, err := r.rowReader.Read(r.file, c.rowBlock, rowTypes)
	if err != nil {
		return nil, err
	}
	return batch.Columns[0].Data, nil
}

func (r *holdReader) entries(c *chunk) (entries, error) {
	if !c.spilled {
		return c.entries, nil
	}
	batch, err := r.entryReader.Read(r.file, c.entryBlock, entryTypes)
	if err != nil {
		return entries{}, err
	}
	return entriesOf(batch), nil
}
