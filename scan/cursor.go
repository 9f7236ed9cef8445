package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/vector"
)

// A cursor reads one split at a time.
type cursor struct {
	*scanner
	split
	source  *source // that the cursor has open
	file    File    // of source, unless that is a sequence
	release func()  // of file
	opened  *task   // that the slots are open for
	spans   []span  // of the group, from row on
	whole   bool    // whether the cursor cuts the chunks of split.pass itself
	used    Chunk
	closed  bool

	json      *jsontype.Request
	requested *layout // that json is for

	memory     *memory.Account // that all its decoders reserve from
	chunkMeter *budget.Meter

	slots         []*slot // one for each column that the filter or the request names
	outputs       []*slot
	eager         []*slot // the outputs that are not deferred
	filter        filter
	dynamicFilter dynamicFilter

	// The latest batch covers n rows from first on, and the next starts at row. Of the n,
	// rows holds the picked ones, in the columns decoded so far.
	first, row int64
	n          int
	picked     *vector.Selection // nil for all
	rows       vector.Batch      // indexed like the table's schema
	out        vector.Batch

	selection, survivors vector.Selection
	numbered             vector.Buffer
}

func newCursor(s *scanner) *cursor {
	c := &cursor{scanner: s}
	c.rows.Columns = make([]*vector.Vector, s.table.Schema().NumFields())
	c.out.Columns = make([]*vector.Vector, s.schema.NumFields())
	byColumn := make(map[int]*slot)
	slotsOf := func(columns []int) (slots []*slot) {
		for _, column := range columns {
			if byColumn[column] == nil {
				byColumn[column] = &slot{index: column}
				c.slots = append(c.slots, byColumn[column])
			}
			slots = append(slots, byColumn[column])
		}
		return slots
	}
	c.outputs = slotsOf(s.request.Columns)
	c.eager = c.outputs
	for _, output := range c.outputs {
		output.isOutput = true
	}
	for i, condition := range s.conditions {
		c.filter.add(i, condition, s.comesLast(condition), slotsOf(condition.columns))
	}
	c.openAccount()
	return c
}

func (c *cursor) Next(ctx context.Context) (*vector.Batch, error) {
	batch, err := c.next(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err) // which interrupts reads
	}
	return batch, nil
}

func (c *cursor) next(ctx context.Context) (*vector.Batch, error) {
	for {
		if err := c.startBatch(ctx); err != nil || c.n == 0 {
			return nil, err
		}
		err := c.applyFilter()
		if err == nil && c.rows.Len > 0 {
			err = c.dynamicFilter.apply(c)
		}
		if err == nil && c.rows.Len > 0 {
			err = c.decode(c.eager)
		}
		if err == nil && c.rows.Len > 0 && c.pass != nil { // where a fault may start the batch over
			err = c.decode(c.outputs)
		}
		if err != nil {
			if c.startsOver(err) {
				continue
			}
			return nil, err
		}
		out := c.output()
		c.row += int64(c.n)
		c.read.Add(int64(c.n))
		if out != nil {
			return out, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}

// startBatch takes as many rows as suit every column, or none at the split's end.
func (c *cursor) startBatch(ctx context.Context) (err error) {
	if c.pass == nil {
		c.n = int(min(int64(c.request.BatchRows), c.skip()))
	} else if c.n, err = c.advance(ctx); err != nil {
		return c.badRow(c.source.blame(ctx, err))
	}
	if c.n == 0 {
		return nil
	}
	if c.opened != c.task {
		if err := c.openSlots(); err != nil {
			return err
		}
	}
	for _, s := range c.slots {
		c.rows.Columns[s.index] = nil
		if s.column == nil {
			continue
		}
		span, err := s.column.Span(c.row)
		if err != nil {
			return c.blame(s, err)
		}
		c.n = min(c.n, span)
	}
	c.first, c.rows.Len, c.picked = c.row, c.n, nil
	return nil
}

// skip moves past the rows of a group that were ruled out, and counts those that follow.
func (c *cursor) skip() int64 {
	for len(c.spans) > 0 && c.spans[0].to <= c.row {
		c.spans = c.spans[1:]
	}
	if len(c.spans) == 0 {
		return 0
	}
	c.row = max(c.row, c.spans[0].from)
	return max(min(c.spans[0].to, c.to)-c.row, 0)
}

// advance moves to the next batch of a sequence.
func (c *cursor) advance(ctx context.Context) (n int, err error) {
	for {
		if c.chunk != nil {
			if metered, ok := c.chunk.(budget.Metered); ok {
				metered.SetMeter(c.chunkMeter)
			}
			if remote, ok := c.chunk.(fetchingChunk); ok {
				remote.Prepare(ctx, c.start.offsetIn(c.task))
			}
			if json, ok := c.chunk.(jsontype.Chunk); ok && c.table.json != nil {
				json.Want(c.jsonRequest())
			}
			if n, err = c.chunk.Advance(c.request.BatchRows); n > 0 || err != nil {
				c.streamed.Add(int64(n))
				return n, err
			}
			c.used, c.chunk = c.chunk, nil
		}
		if !c.whole {
			return 0, nil
		}
		if c.chunk, err = c.pass.next(ctx, c.used); err != nil {
			return 0, err
		}
		c.whole = c.chunk != nil
	}
}

// openSlots opens the columns that the task needs.
func (c *cursor) openSlots() error {
	c.filter.open(c.task.open)
	for _, s := range c.slots {
		if s.meter.Reset() {
			s.decoder = nil
		}
	}
	for _, s := range c.slots {
		s.column = nil
		if !s.isOutput && !c.filter.reads(s) {
			continue
		}
		if err := c.open(s); err != nil {
			return c.blame(s, err)
		}
	}
	c.opened = c.task
	return nil
}

// decode reads the picked rows of the columns that have not been read yet.
func (c *cursor) decode(slots []*slot) error {
	for _, s := range slots {
		if c.rows.Columns[s.index] != nil {
			continue
		}
		v, err := s.column.Read(c.first, c.n, c.picked)
		if err != nil {
			return c.blame(s, err)
		}
		c.rows.Columns[s.index] = v
	}
	return nil
}

// narrow drops the rows whose bit is clear, from the decoded columns that are
// needed after the given step of the filter, and from those yet to be decoded.
func (c *cursor) narrow(keep vector.Bitmap, step int) {
	c.survivors.Reset(keep, c.rows.Len)
	if c.survivors.Count == c.rows.Len {
		return
	}
	for _, s := range c.slots {
		if v := c.rows.Columns[s.index]; v != nil && (s.isOutput || s.lastStep > step) {
			s.turn ^= 1
			c.rows.Columns[s.index] = s.buffers[s.turn].Select(v, &c.survivors)
		}
	}
	c.rows.Len = c.survivors.Count
	if c.picked == nil {
		c.selection, c.survivors = c.survivors, c.selection
		c.picked = &c.selection
	} else {
		c.picked.Narrow(keep)
	}
}

// output returns nil if no row of the batch is left.
func (c *cursor) output() *vector.Batch {
	c.out.Len = c.rows.Len
	if c.out.Len == 0 {
		return nil
	}
	if c.pushed.Numbered {
		c.out.Columns[len(c.outputs)] = c.numbers()
	}
	for i, s := range c.outputs {
		c.out.Columns[i] = c.rows.Columns[s.index]
	}
	c.kept.Add(int64(c.out.Len))
	return &c.out
}

func (c *cursor) blame(s *slot, err error) error {
	if _, ok := errors.AsType[*RowFault](err); ok { // which names its line and column
		return errorAt(c.source.entry.Path, "", err)
	}
	return errorAt(c.source.entry.Path, c.locate(c.task, s.index), err)
}

// Blame implements [batches.Blamer].
func (c *cursor) Blame(row int, err error) error {
	if c.picked != nil {
		row = int(c.picked.Rows()[row])
	}
	blamed := &Error{Path: c.source.entry.Path, Err: err}
	if c.pass == nil {
		number := c.first + int64(row) + 1
		for _, group := range c.file.Groups()[:c.task.index] {
			number += group.Rows
		}
		blamed.Place = fmt.Sprint("row ", number)
	} else if text, ok := c.chunk.(linedChunk); ok {
		if line, err := text.LineOf(row); err == nil {
			blamed.Place = fmt.Sprint("line ", line)
		}
	}
	return blamed
}
