package scan

import (
	"github.com/sluice/sluice/vector"
)

// A dynamicFilter is the consumer's own test of some columns, which follows the filter.
type dynamicFilter struct {
	slots []*slot
	keep  func(*vector.Batch) vector.Bitmap
	batch vector.Batch
}

// SetDynamicFilter implements [batches.Filterable].
func (c *cursor) SetDynamicFilter(columns []int, keep func(*vector.Batch) vector.Bitmap) {
	c.dynamicFilter = dynamicFilter{keep: keep}
	for _, column := range columns {
		c.dynamicFilter.slots = append(c.dynamicFilter.slots, c.outputs[column])
	}
}

func (s *dynamicFilter) apply(c *cursor) error {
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
