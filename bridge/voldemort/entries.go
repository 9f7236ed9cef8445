package voldemort

import (
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// cells holds some bytes for each row of a batch.
type cells struct {
	data    []byte
	offsets []int // one more than there are rows
}

func (c *cells) reset(rows int) {
	c.data, c.offsets = c.data[:0], mem.Resize(c.offsets, rows+1)
	c.offsets[0] = 0
}

func (c *cells) len() int { return len(c.offsets) - 1 }

func (c *cells) at(row int) []byte { return c.data[c.offsets[row]:c.offsets[row+1]] }

// entries serializes batches, a column at a time. It goes on past bad rows.
type entries struct {
	key, value   side
	keys, values *cells

	bad       []bool
	fault     *bridge.RowError // of the first bad row
	flattened vector.Buffer
}

func (e *entries) serialize(batch *vector.Batch) {
	e.bad, e.fault = mem.Resize(e.bad, batch.Len), nil
	clear(e.bad)
	for _, c := range e.key.columns {
		for row, v := 0, batch.Columns[c.index]; v.Valid != nil && row < v.Len; row++ {
			if v.IsNull(row) {
				e.blame(c.name, v, row, value.ErrNullKey)
			}
		}
	}
	e.keys, e.values = e.serializeSide(&e.key, batch), e.serializeSide(&e.value, batch)
}

func (e *entries) blame(column string, v *vector.Vector, row int, cause error) {
	e.bad[row] = true
	if e.fault == nil || int64(row)+1 < e.fault.Row {
		e.fault = bridge.NewRowError(column, v, row, cause)
	}
}

func (e *entries) serializeSide(s *side, batch *vector.Batch) *cells {
	if len(s.columns) == 1 {
		e.serializeColumn(&s.columns[0], batch, s.prefix)
		return &s.columns[0].cells
	}
	for i := range s.columns {
		e.serializeColumn(&s.columns[i], batch, "")
	}
	s.joined.reset(batch.Len)
	data := s.joined.data
	for row := range batch.Len {
		data = append(data, s.prefix...)
		for i := range s.columns {
			data = append(data, s.columns[i].cells.at(row)...)
		}
		s.joined.offsets[row+1] = len(data)
	}
	s.joined.data = data
	return &s.joined
}

func (e *entries) serializeColumn(c *column, batch *vector.Batch, prefix string) {
	v := e.flattened.Flatten(batch.Columns[c.index])
	c.cells.reset(v.Len)
	data, ends, write := c.cells.data, c.cells.offsets[1:], c.append
	if v.Valid != nil {
		write = c.write
	}
	for row := range ends {
		for i := range len(prefix) { // too short to be worth a call
			data = append(data, prefix[i])
		}
		var err error
		if data, err = write(data, v, row); err != nil {
			e.blame(c.name, v, row, err)
		}
		ends[row] = len(data)
	}
	c.cells.data = data
}
