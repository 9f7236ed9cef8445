package scan

import (
	"cmp"
	"context"
)

func (c *cursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	if c.task != nil && c.task.isPrefetched() { // whose bytes may go with the split
		if err := c.verify(); err != nil {
			return 0, false, cmp.Or(ctx.Err(), err)
		}
	}
	c.endSplit()
	if err := c.schedule(ctx); err != nil {
		return 0, false, err
	}
	c.split, part, err = c.queue.next(ctx, c.used)
	if c.task != c.opened {
		if err := c.verify(); err != nil {
			return 0, false, cmp.Or(ctx.Err(), err)
		}
	}
	if c.task == nil {
		c.leaveSource()
		return 0, false, err
	}
	if c.task.isPrefetched() {
		if err := c.ahead.reach(ctx, c.task); err != nil {
			return 0, false, err
		}
	}
	if err := c.startSplit(ctx); err != nil {
		return 0, false, cmp.Or(ctx.Err(), err)
	}
	return part, true, nil
}

// verify has the open columns check the pages of which they have read only a part.
func (c *cursor) verify() error {
	for _, s := range c.slots {
		if column, ok := s.decoder.(interface{ Verify() error }); ok && c.opened != nil {
			if err := column.Verify(); err != nil {
				return errorAt(c.source.entry.Path, c.locate(c.opened, s.index), err)
			}
		}
	}
	return nil
}

func (c *cursor) startSplit(ctx context.Context) (err error) {
	source := c.task.source
	if source != c.source {
		err = c.enter(ctx, source)
	}
	switch {
	case err != nil:
	case c.file != nil:
		c.row = c.from
		c.spans, err = c.scanner.narrow(c.task, c.file)
		return err
	case c.chunk != nil:
		c.used = c.chunk
	default:
		c.pass, err = source.startPass(ctx, c.queue.ahead)
		c.whole = err == nil
	}
	if err != nil {
		return source.blame(ctx, err)
	}
	return nil
}

func (c *cursor) enter(ctx context.Context, s *source) (err error) {
	c.leaveSource()
	if !s.isSequence() {
		if c.file, c.release, err = s.use(ctx); err != nil {
			return err
		}
		_, err = s.open() // so that a change is noticed even if no column is read
	}
	c.source = s
	return err
}

func (c *cursor) leaveSource() {
	if c.release != nil {
		c.release()
	}
	c.source, c.file, c.release, c.opened = nil, nil, nil, nil
}

func (c *cursor) endSplit() {
	if c.pass != nil {
		c.pass.leave()
	}
	if c.task != nil && c.task.isPrefetched() {
		c.ahead.finish(c.task, c.to-c.from)
	}
	c.split, c.whole, c.spans = split{}, false, nil
}

func (c *cursor) Close() {
	if c.closed {
		return
	}
	c.closed = true
	c.endSplit()
	c.leaveSource()
	for _, s := range c.slots {
		if !s.meter.Reset() && s.decoder != nil {
			c.table.decoders.Put(s.decoder)
		}
	}
	c.memory.Close()
	c.closeCursor()
}
