package ipc

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/vector"
)

// A chunk is a record, handed out in batches.
type chunk struct {
	record
	schema       *arrow.Schema
	number       int
	from, n      int // the batch
	longestEntry int // of the dictionaries
	most         int // rows of a batch
	slots        []slot
}

type slot struct {
	whole          *vector.Vector // nil until it is asked for
	sliced, picked vector.Buffer
}

func (c *chunk) reset(s *sequence, m message) error {
	c.number, c.from, c.n = s.records, 0, 0
	c.schema, c.dictionaries, c.longestEntry = s.schema, s.dictionaries, s.longestEntry
	c.slots = append(c.slots, make([]slot, max(s.schema.NumFields()-len(c.slots), 0))...)
	for i := range c.slots {
		c.slots[i].whole = nil
	}
	return c.parse(m, m.header, s.columns)
}

// SetMeter implements [budget.Metered].
func (c *chunk) SetMeter(m *budget.Meter) { c.meter = m }

func (c *chunk) Advance(limit int) (int, error) {
	if c.from+c.n == 0 {
		if err := c.meter.Hold(&c.message, len(c.message.body), wholeRecord); err != nil {
			return 0, fmt.Errorf("record %d: %w", c.number, err)
		}
		rowBytes := c.size(c.meter.IsTight())/int64(c.rows+1) + int64(c.longestEntry) + 1
		c.most = int(int64(c.meter.BatchBytes())/rowBytes + 1)
	}
	c.from += c.n
	c.n = min(limit, c.most, c.rows-c.from)
	return c.n, nil
}

func (c *chunk) Read(column int, picked *vector.Selection) (*vector.Vector, error) {
	s := &c.slots[column]
	if t := c.schema.Field(column).Type; t.ID() == arrow.NULL {
		return s.picked.Select(s.sliced.Nulls(vector.ValueType(t), c.n), picked), nil
	}
	if s.whole == nil {
		var err error
		if s.whole, err = c.decode(column); err != nil {
			return nil, fmt.Errorf("record %d: %w", c.number, err)
		}
	}
	return s.picked.Select(s.sliced.Slice(s.whole, c.from, c.n), picked), nil
}

func (c *chunk) decode(column int) (_ *vector.Vector, err error) {
	defer contain(&err)
	if err := checkReadable(c.schema.Field(column).Type); err != nil {
		return nil, err
	}
	a, err := c.column(column)
	if err != nil {
		return nil, err
	}
	return vector.FromArrow(a)
}

func checkReadable(t arrow.DataType) error {
	return cmp.Or(columnar.CheckReadable(t), nested.CheckArrays(t))
}
