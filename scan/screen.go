package scan

import (
	"github.com/sluice/sluice/vector"
)

// A screen is the consumer's own test of some columns, which follows the filter.
type screen struct {
	slots []*slot
	keep  func(*vector.Batch) vector.Bitmap
	batch vector.Batch
}

// Screen implements [batches.Screener].
func (c *cursor) Screen(columns []int, keep func(*vector.Batch) vector.Bitmap) {
	c.screen = screen{keep: keep}
	for _, column := range columns {
		c.screen.slots = append(c.screen.slots, c.outputs[column])
	}
}

func (s *screen) apply(c *cursor) error {
	if s.keep == nil {
		return nil
	}
	if err := c.decode(s.slots); err != nil {
		return err
	}
	s.batch.Len, s.batch.Columns = c.rows.Len, s.batch.Columns[:0]
	for _, slot := range s.slots {
		s.batch.Columns = append(s.batch.Columns, c.rows.Columns[slot.index])
	}
	if kept := s.keep(&s.batch); kept.Count() > 0 {
		c.narrow(kept, len(c.filter.steps))
	} else {
		c.rows.Len = 0
	}
	return nil
}
