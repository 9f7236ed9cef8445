package orc

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// nullable spreads another decoder's values over the rows that are present.
type nullable struct {
	spreader
	bits    bitRuns
	present vector.Bitmap
}

// A spreader reads values that only some rows have.
type spreader struct {
	values   decoder
	dataType arrow.DataType

	compacted    vector.Bitmap
	pickedValues vector.Selection
	out          vector.Buffer
}

// withNulls applies the NULLs of n, if it has any, to values of type t. Those are
// n's own, or those of a field if n is a struct.
func (c *column) withNulls(n *node, t arrow.DataType, values decoder) decoder {
	st, at := c.source(n, presentStream)
	if at.size() == 0 {
		return values
	}
	d := reuse[nullable](c)
	d.values, d.dataType = values, t
	d.bits.reset(st, at)
	c.follow(n, &d.bits)
	return d
}

// readPresent consumes the bits of n rows and counts the values among them.
func (d *nullable) readPresent(n int) (int, error) {
	d.present = d.present.Resize(n)
	err := d.bits.read(d.present, n)
	return d.present.Count(), err
}

// span errs on the safe side, since n rows have at most n values.
func (d *nullable) span(n, size int) (int, error) { return spanOf(n, size, d.values) }

func (d *nullable) skip(n int) error {
	values := 0
	for ; n > 0; n -= vector.BatchRows {
		count, err := d.readPresent(min(n, vector.BatchRows))
		if err != nil {
			return err
		}
		values += count
	}
	return d.values.skip(values)
}

func (d *nullable) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	if _, err := d.readPresent(n); err != nil {
		return nil, err
	}
	return d.readOver(d.present, n, picked)
}

// readOver returns the picked ones of n rows, NULL where present is clear.
func (d *spreader) readOver(present vector.Bitmap, n int, picked *vector.Selection) (*vector.Vector, error) {
	count := present.Count()
	if count == n {
		return d.values.read(n, picked)
	}
	valid, wanted := present, count
	if picked != nil {
		d.compacted = d.compacted.Resize(count)
		kernel.CompactBits(d.compacted, picked.Bits, present)
		d.pickedValues.Reset(d.compacted, count)
		d.compacted = d.compacted.Resize(picked.Count)
		kernel.CompactBits(d.compacted, present, picked.Bits)
		n, valid, wanted, picked = picked.Count, d.compacted, d.pickedValues.Count, &d.pickedValues
	}
	if wanted == 0 {
		return d.out.Nulls(d.dataType, n), d.values.skip(count)
	}
	v, err := d.values.read(count, picked)
	if err != nil || wanted == n {
		return v, err
	}
	return d.out.Expand(v, valid, n), nil
}
