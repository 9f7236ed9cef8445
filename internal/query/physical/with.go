package physical

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// A sharedTable has the rows of a WITH for all its uses. It cannot give memory back to the
// operators above it, so it keeps at most a quarter of the pool, and spills the rest.
type sharedTable struct {
	layout    logical.Layout
	types     []arrow.DataType
	workspace *spill.Workspace

	mu     sync.Mutex
	held   int64 // bytes
	chunks []chunk
}

// A chunk is up to a batch of rows, in memory or else in the file.
type chunk struct {
	part  int // of the query's stream
	rows  *vector.Batch
	block spill.Block
}

func (r *Run) with(n *logical.With) (vector.Stream, error) {
	input, layout, err := r.input(n.Query)
	if err != nil {
		return nil, err
	}
	workers := work.Threads(r.Workers)
	t := &sharedTable{layout: layout, workspace: spill.NewWorkspace(r.Account(), workers, r.TempDir)}
	for _, field := range input.Schema().Fields() {
		t.types = append(t.types, vector.ValueType(field.Type))
	}
	r.shared[n.ID] = t
	body, err := r.Stream(n.Body)
	if err != nil {
		return nil, err
	}
	return spill.NewBlocking(body.Schema(), t.workspace, func(ctx context.Context) (vector.Stream, error) {
		err := work.Recruit(ctx, workers, func(ctx context.Context, _ int) error { return t.fill(ctx, input, r.batchRows()) })
		slices.SortStableFunc(t.chunks, func(a, b chunk) int { return cmp.Compare(a.part, b.part) })
		return body, err
	}), nil
}

// fill adds the parts that one worker can claim.
func (t *sharedTable) fill(ctx context.Context, input vector.Stream, batchRows int) error {
	cursor, pool := input.Open(), t.newPool()
	defer cursor.Close()
	var writer spill.Writer
	for {
		part, ok, err := cursor.Claim(ctx)
		if !ok || err != nil {
			return err
		}
		flush := func() (err error) {
			if pool.Len() > 0 {
				pool, err = t.add(part, pool, &writer)
			}
			return err
		}
		err = vector.DrainPart(ctx, cursor, func(batch *vector.Batch) error {
			if pool.Len()+batch.Len > batchRows {
				if err := flush(); err != nil {
					return err
				}
			}
			return pool.Add(batch)
		})
		if err := cmp.Or(err, flush()); err != nil {
			return err
		}
	}
}

func (t *sharedTable) newPool() *batches.Pool {
	pool := new(batches.Pool)
	pool.Reset(t.types...)
	return pool
}

// add makes a chunk of a pool's rows, and returns an empty pool.
func (t *sharedTable) add(part int, pool *batches.Pool, writer *spill.Writer) (_ *batches.Pool, err error) {
	c := chunk{part: part}
	if t.reserve(int64(pool.Size())) {
		c.rows, pool = pool.Rows(), t.newPool()
	} else {
		c.block, err = writer.Write(t.workspace.File, pool.Rows())
		pool.Reset(t.types...)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.chunks = append(t.chunks, c)
	return pool, err
}

func (t *sharedTable) reserve(bytes int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	account := t.workspace.Account
	if t.held+bytes > account.Limit()/4 || !account.TryGrow(bytes) {
		return false
	}
	t.held += bytes
	return true
}

func (r *Run) reuse(n *logical.Reuse) vector.Stream {
	t := r.shared[n.ID]
	var positions []int
	var fields []arrow.Field
	for _, item := range n.Items {
		position := t.layout.Position(item.Of)
		positions, fields = append(positions, position), append(fields, t.layout.Schema.Field(position))
	}
	newReader := func() func(int64) (*vector.Batch, error) {
		var reader spill.Reader
		batch := vector.Batch{Columns: make([]*vector.Vector, len(positions))}
		return func(number int64) (_ *vector.Batch, err error) {
			c := t.chunks[number]
			if c.rows == nil {
				if c.rows, err = reader.Read(t.workspace.File, c.block, t.types); err != nil {
					return nil, err
				}
			}
			batch.Len = c.rows.Len
			for i, position := range positions {
				batch.Columns[i] = c.rows.Columns[position]
			}
			return &batch, nil
		}
	}
	return &numbered{schema: arrow.NewSchema(fields, nil), count: func() int64 { return int64(len(t.chunks)) }, newReader: newReader}
}
