package join

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

// The sides of a partition.
const (
	buildSide = iota
	probeSide
)

// A block is some rows on disk.
type block struct {
	spill.Block
	rows int
}

// A partition is the rows of both sides whose keys have some hashes.
type partition struct {
	blocks [2][]block
	// isStuck says that dividing has hardly made it smaller, so that its keys must be few.
	isStuck bool
}

// partitions are the rows of a join, or of a larger partition, as they are being divided.
type partitions struct {
	*plan
	layout *hashtable.Layout // whose seed is new, so that rows which stayed together part
	mu     sync.Mutex
	all    []partition
}

// dividingKeys counts the keys that two rows must agree in to matter to each other.
func (p *plan) dividingKeys() int {
	if p.isCorrelatedIn() {
		return len(p.Build.Keys) - 1
	}
	return len(p.Build.Keys)
}

// handBytes is how much a worker collects before it writes a block to each partition.
func (p *plan) handBytes() int { return int(min(max(p.Share/int64(p.workers)/2, 16<<10), 16<<20)) }

func (p *plan) fanout() int {
	const leastBlock, least, most = 16 << 10, 4, 128
	if p.Method >= Partitioned {
		return least
	}
	return min(max(p.handBytes()/leastBlock, least), most)
}

func (p *plan) newPartitions(n int) *partitions {
	keys := p.dividingKeys()
	if keys == 0 {
		n = 1
	}
	return &partitions{plan: p, layout: hashtable.NewLayout(pick(nil, typesOf(p.Build.Input), p.Build.Keys[:keys]), 1), all: make([]partition, n)}
}

// A divider writes rows of one side to their partitions, for one goroutine.
type divider struct {
	*partitions
	side int
	keys []int

	hand    batches.Pool
	places  []uint32 // of its rows
	widened *hashtable.Layout
	encoder hashtable.Encoder
	columns []*vector.Vector
	hashes  []uint64
	router  batches.Router
	mover   batches.Mover
	writer  spill.Writer
}

func (p *partitions) newDivider(side int) *divider {
	keys := [...][]int{buildSide: p.Build.Keys, probeSide: p.Probe.Keys}[side]
	return &divider{partitions: p, side: side, keys: keys[:p.dividingKeys()], widened: p.layout}
}

func (d *divider) add(batch *vector.Batch) error {
	const copies = 6 // of a row: in its page, the hand, two blocks, a table and the output
	if err := batches.CheckRows(d.Workspace.Account, "a row of a join", batch, copies); err != nil {
		return err
	}
	d.hashes = mem.Resize(d.hashes, batch.Len)
	if len(d.keys) > 0 {
		d.columns = pick(d.columns, batch.Columns, d.keys)
		keys := d.encoder.Encode(d.widened, d.columns)
		d.widened = keys.Layout
		keys.Fingerprint(d.hashes)
	}
	for _, hash := range d.hashes {
		d.places = append(d.places, uint32(hash>>32*uint64(len(d.all))>>32))
	}
	if err := d.hand.Add(batch); err != nil || d.hand.Size()+8*d.hand.Len() < d.handBytes() {
		return err
	}
	return d.flush()
}

func (d *divider) flush() error {
	if d.hand.Len() == 0 {
		return nil
	}
	d.router.Route(d.places, len(d.all))
	held := d.hand.Rows()
	most := batchRows(held)
	if d.Method == Chunked {
		most = min(most, held.Len/len(d.all)/3+1)
	}
	for i := range d.all {
		for rows := d.router.Rows(i); len(rows) > 0; {
			n := min(len(rows), most)
			written, err := d.writer.Write(d.File, d.mover.Take(held.Columns, rows[:n]))
			if err != nil {
				return err
			}
			d.mu.Lock()
			d.all[i].blocks[d.side] = append(d.all[i].blocks[d.side], block{written, n})
			d.mu.Unlock()
			rows = rows[n:]
		}
	}
	d.hand.Reset()
	d.places = d.places[:0]
	return nil
}

// blockStream reads blocks back, each as a part.
type blockStream struct {
	file    *spill.File
	schema  *arrow.Schema
	types   []arrow.DataType
	blocks  []block
	claimed atomic.Int64
}

func (p *plan) read(side int, blocks []block) *blockStream {
	input := [...]vector.Stream{buildSide: p.Build.Input, probeSide: p.Probe.Input}[side]
	return &blockStream{file: p.File, schema: input.Schema(), types: typesOf(input), blocks: blocks}
}

func (s *blockStream) Schema() *arrow.Schema { return s.schema }

func (s *blockStream) Open() vector.Cursor { return &blockCursor{of: s} }

type blockCursor struct {
	of     *blockStream
	left   []block
	reader spill.Reader
}

func (c *blockCursor) Claim(context.Context) (part int, ok bool, err error) {
	part = int(c.of.claimed.Add(1) - 1)
	if part >= len(c.of.blocks) {
		return 0, false, nil
	}
	c.left = c.of.blocks[part : part+1]
	return part, true, nil
}

func (c *blockCursor) Next(context.Context) (*vector.Batch, error) {
	if len(c.left) == 0 {
		return nil, nil
	}
	next := c.left[0]
	c.left = nil
	return c.reader.Read(c.of.file, next.Block, c.of.types)
}

func (*blockCursor) Close() {}
