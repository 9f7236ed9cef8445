package openmldb

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/vector"
)

// The most that a request takes beyond one row and its keys, and for each key.
const (
	requestOverhead = 96
	keyOverhead     = 16
)

// A plan is how the batches of one schema fill a table. Goroutines share it.
type plan struct {
	table        Table
	indexes      []liveIndex
	bindings     []binding
	requestBytes int
}

// newPlan takes the name of the table's column for each of the schema's.
func newPlan(table Table, schema *arrow.Schema, names []string, requestBytes int) (_ *plan, err error) {
	p := &plan{table: table, requestBytes: requestBytes}
	if p.indexes, err = table.liveIndexes(); err != nil {
		return nil, err
	}
	for i, name := range names {
		if table.column(name) < 0 {
			return nil, fmt.Errorf("the table has no column %q", name)
		} else if slices.Index(names, name) < i {
			return nil, fmt.Errorf("the rows have two columns named %q", name)
		}
	}
	for i, column := range table.Columns {
		isTime := slices.ContainsFunc(p.indexes, func(index liveIndex) bool { return index.time == i })
		b, failed := bind(column, isTime, schema, slices.Index(names, column.Name))
		p.bindings, err = append(p.bindings, b), errors.Join(err, failed)
	}
	return p, err
}

// A codec makes the rows and keys of a batch, for one goroutine. Both ways of loading
// start from these.
type codec struct {
	*plan
	rowWriter
	columns []column
	keyers  []keyer
}

func (p *plan) newCodec() *codec {
	c := &codec{plan: p, rowWriter: newRowWriter(&p.table)}
	for i := range p.bindings {
		c.columns = append(c.columns, column{binding: &p.bindings[i]})
	}
	for _, index := range p.indexes {
		c.keyers = append(c.keyers, keyer{liveIndex: index})
	}
	return c
}

// load takes a batch of at least one row, or returns a [*bridge.RowError].
func (c *codec) load(batch *vector.Batch) error {
	for i := range c.columns {
		if err := c.columns[i].load(batch); err != nil {
			return err
		}
	}
	for i := range c.keyers {
		c.keyers[i].load(&c.table, c.columns)
	}
	c.measure(c.columns, batch.Len)
	for row := range batch.Len {
		size := requestOverhead + c.offsets[row+1] - c.offsets[row]
		for i := range c.keyers {
			size += keyOverhead + c.keyers[i].ends[row] - c.keyers[i].starts[row]
		}
		if size > c.requestBytes {
			err := fmt.Errorf("needs a request of %d bytes with its keys, and one may have %d (partSize)", size, c.requestBytes)
			return &bridge.RowError{Row: int64(row) + 1, Err: err}
		}
	}
	c.write(c.columns)
	return nil
}

// times returns an index's time for each row, or nil if it is automatic.
func (c *codec) times(k *keyer) []int64 {
	if k.time == automatic {
		return nil
	}
	return vector.Values[int64](c.columns[k.time].flat)
}
