package batches

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Pool collects flat copies of rows. The zero Pool is empty.
type Pool struct {
	builders []vector.Builder // none until the types are known
	rows     int
	view     vector.Batch
}

// Reset empties the pool. Without types, it takes those of the next batch, and has no
// columns until then.
func (p *Pool) Reset(types ...arrow.DataType) {
	p.rows = 0
	p.resize(len(types))
	for i, t := range types {
		p.builders[i].Reset(t)
	}
}

// resize keeps the memory of the builders that it hides.
func (p *Pool) resize(columns int) {
	p.builders = mem.ExtendTo(p.builders[:cap(p.builders)], columns)[:columns]
}

// Add copies the rows of a batch.
func (p *Pool) Add(batch *vector.Batch) error {
	if len(p.builders) == 0 {
		p.resize(len(batch.Columns))
		for i, v := range batch.Columns {
			p.builders[i].Reset(v.Type)
		}
	}
	for i, v := range batch.Columns {
		if err := p.builders[i].Append(v); err != nil {
			return err
		}
	}
	p.rows += batch.Len
	return nil
}

// Len counts the rows.
func (p *Pool) Len() int { return p.rows }

// Size returns the bytes that the rows take.
func (p *Pool) Size() (bytes int) {
	for i := range p.builders {
		bytes += p.builders[i].Size()
	}
	return bytes
}

// Reserve makes room for factor times the rows so far, if they are like them.
func (p *Pool) Reserve(factor float64) {
	for i := range p.builders {
		p.builders[i].Reserve(factor)
	}
}

// Rows views the rows, until the pool changes.
func (p *Pool) Rows() *vector.Batch {
	p.view.Len, p.view.Columns = p.rows, p.view.Columns[:0]
	for i := range p.builders {
		p.view.Columns = append(p.view.Columns, p.builders[i].Vector())
	}
	return &p.view
}
