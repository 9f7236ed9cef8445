package orc

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// directStrings are a stream of bytes and one of lengths. Its vectors point into
// the former.
type directStrings struct {
	output
	column  *column
	in      stream
	lengths lengthQueue
}

// lengthQueue lets span see lengths before they are consumed.
type lengthQueue struct {
	integerRuns[int32]
	ahead  []uint32 // decoded and not consumed
	memory []uint32
}

func (q *lengthQueue) seek(position []uint64) error {
	q.ahead = nil
	return q.integerRuns.seek(position)
}

// peek returns the next n lengths, or fewer if the stream ends.
func (q *lengthQueue) peek(n int) ([]uint32, error) {
	held := len(q.ahead)
	if held >= n {
		return q.ahead[:n], nil
	}
	q.memory = mem.Resize(q.memory, n)
	copy(q.memory, q.ahead)
	count, err := q.readSome(mem.Cast[int32](q.memory[held:]))
	q.ahead = q.memory[:held+count]
	return q.ahead, err
}

// take consumes n lengths.
func (q *lengthQueue) take(n int) ([]uint32, error) {
	lengths, err := q.peek(n)
	q.ahead = q.ahead[len(lengths):]
	if err == nil && len(lengths) < n {
		err = errShortStream
	}
	return lengths, err
}

// skipSum consumes n lengths and adds them up.
func (q *lengthQueue) skipSum(n int) (sum uint64, err error) {
	for ; n > 0; n -= vector.BatchRows {
		lengths, err := q.take(min(n, vector.BatchRows))
		if err != nil {
			return 0, err
		}
		_, more := kernel.Sum(lengths)
		sum += more
		if sum > maxSkipped {
			return 0, errShortStream
		}
	}
	return sum, nil
}

func (c *column) openDirectStrings(n *node) decoder {
	d := reuse[directStrings](c)
	d.reset(c, n, dataStream)
	c.follow(n, &d.in, &d.lengths)
	c.looksAhead = true
	return d
}

// reset takes the kind of the stream that holds the bytes.
func (d *directStrings) reset(c *column, n *node, kind int) {
	d.column, d.dataType, d.lengths.ahead = c, n.dataType, nil
	d.in.reset(c.source(n, kind))
	openRuns(c, &d.lengths.integerRuns, n, lengthStream, false)
}

// span leaves the bytes alone, since the batch may yet be skipped.
func (d *directStrings) span(n, size int) (int, error) {
	lengths, err := d.lengths.peek(n)
	return fitting(lengths, size, n), err
}

func (d *directStrings) skip(n int) error {
	size, err := d.lengths.skipSum(n)
	d.in.skip(int64(size))
	return err
}

func (d *directStrings) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	lengths, err := d.lengths.take(n)
	if err != nil {
		return nil, err
	}
	v, offsets := d.all.Offsets(d.dataType, n, nil)
	size := fillOffsets(offsets, lengths)
	if size > maxStringBytes {
		return nil, vector.ErrTooLarge
	}
	if err := d.hold(int(size)); err != nil {
		return nil, err
	}
	if err := d.in.need(int(size)); err != nil {
		return nil, err
	}
	v.Data = d.in.take(int(size))
	return d.selected.Select(v, picked), nil
}

// hold allows so much text. The stream's buffer doubles as it grows, so its old memory
// is half as much again.
func (d *directStrings) hold(size int) error { return d.column.meter.Hold(d, size+size/2, "the text") }

// fillOffsets returns the sum of the lengths, which the offsets may not hold.
func fillOffsets(offsets, lengths []uint32) (size uint64) {
	offsets[0] = 0
	ends := offsets[1:][:len(lengths)]
	for i, length := range lengths {
		size += uint64(length)
		ends[i] = uint32(size)
	}
	return size
}

// codedStrings are a stream of codes into the stripe's dictionary.
type codedStrings struct {
	output
	codes integerRuns[int32]

	// The dictionary is loaded at the first read. It outlasts the column if the
	// next one is another part of the same, which keeps the work done per entry.
	of         *columnLayout
	rows       int
	loaded     bool
	longest    int // of the entries; -1 until their lengths are read
	entries    directStrings
	dictionary vector.Dictionary
}

func (c *column) openCodedStrings(n *node) decoder {
	d := reuse[codedStrings](c)
	if of := &c.layout.columns[n.id]; of != d.of || !d.loaded {
		d.of, d.rows, d.loaded, d.longest = of, int(c.Rows), false, -1
		d.entries.reset(c, n, dictionaryStream)
	}
	d.entries.column = c
	openRuns(c, &d.codes, n, dataStream, false)
	c.follow(n, &d.codes)
	return d
}

// measure reads the lengths of the entries, unless it has already.
func (d *codedStrings) measure() error {
	size := d.of.dictionarySize
	if size == 0 || size > maxDictionarySize {
		return fmt.Errorf("it has %d entries, and must have from 1 to %d", size, maxDictionarySize)
	}
	if err := d.entries.column.meter.Hold(d, entrySize*int(size), "the list of entries"); err != nil {
		return err
	}
	// Memory grows only as fast as lengths prove to be there.
	for n := vector.BatchRows; d.longest < 0; n *= 8 {
		n = min(n, int(size))
		lengths, err := d.entries.lengths.peek(n)
		if err != nil || len(lengths) < n {
			return cmp.Or(err, errShortStream)
		}
		if n == int(size) {
			_, longest := kernel.MinMax(lengths)
			d.longest = int(longest)
		}
	}
	return nil
}

// span allows for a few codes that stand for a great deal of text.
func (d *codedStrings) span(n, size int) (int, error) {
	if d.of.dictionarySize == 0 { // a column of NULLs
		return n, nil
	}
	if err := d.measure(); err != nil {
		return 0, fmt.Errorf("dictionary: %w", err)
	}
	return min(n, size/(d.longest+1)+1), nil
}

func (d *codedStrings) load() error {
	if err := d.measure(); err != nil {
		return err
	}
	values, err := d.entries.read(int(d.of.dictionarySize), nil)
	if err != nil {
		return err
	}
	d.dictionary.Reset(values, d.rows)
	d.loaded = true
	return nil
}

func (d *codedStrings) skip(n int) error {
	d.codes.skip(n)
	return nil
}

func (d *codedStrings) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	if !d.loaded {
		if err := d.load(); err != nil {
			return nil, fmt.Errorf("dictionary: %w", err)
		}
	}
	if err := d.entries.hold(len(d.dictionary.Values.Data)); err != nil { // which may outlast its column
		return nil, err
	}
	v := d.all.Coded(&d.dictionary, n)
	if err := d.codes.read(mem.Cast[int32](v.Codes)); err != nil {
		return nil, err
	}
	v = d.selected.Select(v, picked)
	if _, greatest := kernel.MinMax(v.Codes); uint64(greatest) >= d.of.dictionarySize {
		return nil, fmt.Errorf("code %d is outside a dictionary of %d entries", greatest, d.of.dictionarySize)
	}
	return v, nil
}
