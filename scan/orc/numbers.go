package orc

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/calendar"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// output is the type of a decoder's vectors and the memory for them.
type output struct {
	dataType      arrow.DataType
	all, selected vector.Buffer
}

type booleans struct {
	output
	runs bitRuns
}

func (c *column) openBooleans(n *node) decoder {
	d := reuse[booleans](c)
	d.dataType = n.dataType
	d.runs.reset(c.source(n, dataStream))
	c.follow(n, &d.runs)
	return d
}

func (d *booleans) skip(n int) error {
	d.runs.skip(n)
	return nil
}

func (d *booleans) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	v := d.all.Flat(d.dataType, n)
	if err := d.runs.read(v.Bits(), n); err != nil {
		return nil, err
	}
	return d.selected.Select(v, picked), nil
}

type tinyIntegers struct {
	output
	runs byteRuns
}

func (c *column) openTinyIntegers(n *node) decoder {
	d := reuse[tinyIntegers](c)
	d.dataType = n.dataType
	d.runs.reset(c.source(n, dataStream))
	c.follow(n, &d.runs)
	return d
}

func (d *tinyIntegers) skip(n int) error {
	d.runs.skip(n)
	return nil
}

func (d *tinyIntegers) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	v := d.all.Flat(d.dataType, n)
	if err := d.runs.read(v.Data); err != nil {
		return nil, err
	}
	return d.selected.Select(v, picked), nil
}

// integers decodes every type that is one stream of signed runs.
type integers[T integer] struct {
	output
	runs integerRuns[T]
	// finish, if set, checks or corrects the picked values.
	finish func(*vector.Vector) (*vector.Vector, error)
}

func openIntegers[T integer](c *column, n *node) *integers[T] {
	d := reuse[integers[T]](c)
	d.dataType, d.finish = n.dataType, nil
	if n.kind == kindDate && c.file.hybridCalendar {
		d.finish = rebaseDates
	}
	openRuns(c, &d.runs, n, dataStream, true)
	c.follow(n, &d.runs)
	return d
}

func (d *integers[T]) skip(n int) error {
	d.runs.skip(n)
	return nil
}

func (d *integers[T]) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	v := d.all.Flat(d.dataType, n)
	if err := d.runs.read(mem.Cast[T](v.Data)); err != nil {
		return nil, err
	}
	v = d.selected.Select(v, picked)
	if d.finish != nil {
		return d.finish(v)
	}
	return v, nil
}

func rebaseDates(v *vector.Vector) (*vector.Vector, error) {
	days := vector.Values[int32](v)
	if earliest, _ := kernel.MinMax(days); earliest < calendar.FirstGregorianDay {
		for i, day := range days {
			days[i] = calendar.RebaseDays(day)
		}
	}
	return v, nil
}

func (c *column) openShorts(n *node) decoder {
	d, out := openIntegers[int32](c, n), reuse[vector.Buffer](c)
	d.dataType = arrow.PrimitiveTypes.Int32
	d.finish = func(wide *vector.Vector) (*vector.Vector, error) {
		values := vector.Values[int32](wide)
		if least, greatest := kernel.MinMax(values); least < math.MinInt16 || greatest > math.MaxInt16 {
			return nil, errOverflow
		}
		v := out.Flat(n.dataType, wide.Len)
		kernel.Convert(vector.Values[int16](v), values)
		return v, nil
	}
	return d
}

// floats are stored as they are used, and so stay in the stream's memory.
type floats struct {
	output
	in    stream
	width int
}

func (c *column) openFloats(n *node) decoder {
	d := reuse[floats](c)
	d.dataType, d.width = n.dataType, vector.KindOf(n.dataType).Width()
	d.in.reset(c.source(n, dataStream))
	c.follow(n, &d.in)
	return d
}

func (d *floats) skip(n int) error {
	d.in.skip(int64(n) * int64(d.width))
	return nil
}

func (d *floats) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	if err := d.in.need(n * d.width); err != nil {
		return nil, err
	}
	return d.selected.Select(d.all.View(d.dataType, n, d.in.take(n*d.width)), picked), nil
}
