package scan

import (
	"errors"

	"github.com/sluice/sluice/vector"
)

// badRow turns an error of Advance into a [*vector.BadRow], if the request allows.
func (c *cursor) badRow(err error) error {
	fault, ok := errors.AsType[*RowFault](err)
	if !ok || !c.pushed.Tolerant {
		return err
	}
	c.streamed.Add(1)
	c.read.Add(1)
	c.kept.Add(1)
	return &vector.BadRow{Err: err, Text: fault.Text}
}

// startsOver reports whether an error of Read only means that the batch starts over.
func (c *cursor) startsOver(err error) bool {
	if _, ok := errors.AsType[*RowFault](err); !ok || !c.pushed.Tolerant {
		return false
	}
	c.streamed.Add(-int64(c.n))
	return true
}

// applyFilter is the filter's apply. A tolerant scan of a sequence first decodes all
// the filter's columns, lest the order of conditions decide whether a row is bad.
func (c *cursor) applyFilter() error {
	for i := 0; c.pushed.Tolerant && c.pass != nil && i < len(c.filter.all); i++ {
		if s := c.filter.all[i]; c.task.open[s.index] {
			if err := c.decode(s.slots); err != nil {
				return err
			}
		}
	}
	return c.filter.apply(c)
}
