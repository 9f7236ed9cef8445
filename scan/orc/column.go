package orc

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/vector"
)

// Field numbers of a row index and its entries.
const (
	indexEntries   = 1
	entryPositions = 1
)

// A decoder turns a node's streams into vectors. It counts values, not rows:
// only the rows that its parent does not make NULL have a value.
type decoder interface {
	// read consumes n values and returns the picked ones, at least one.
	read(n int, picked *vector.Selection) (*vector.Vector, error)
	skip(n int) error
}

// A seeker reads a stream and can go to a position from the row index.
type seeker interface {
	positionSize() int // in numbers
	seek(position []uint64) error
}

// track is the seekers of one node, in the order of their positions.
type track struct {
	node    int
	seekers []seeker
	entries [][]byte // of the row index, once it is read
}

// column is a tree of decoders, and its place in the stripe.
type column struct {
	file   *file
	layout *layout
	scan.Group
	meter *budget.Meter

	decoder    decoder
	looksAhead bool // whether the span depends on the row
	tracks     []track

	row       int64 // where the decoders stand
	settled   int64 // where they stood after the latest read or seek
	positions []uint64

	// The parts that hold memory, and those of an earlier column still to be reused.
	parts, spare []any
}

// reuse returns a part of an earlier column for the caller to reset, or a new one.
func reuse[T any](c *column) *T {
	var part *T
	if i := slices.IndexFunc(c.spare, func(p any) bool { _, ok := p.(*T); return ok }); i >= 0 {
		part = c.spare[i].(*T)
		c.spare = slices.Delete(c.spare, i, i+1)
	} else {
		part = new(T)
	}
	c.parts = append(c.parts, part)
	return part
}

func (f *file) OpenColumn(group, index int, used scan.Column) (scan.Column, error) {
	if err := columnar.CheckReadable(f.columns[index].dataType); err != nil {
		return nil, err
	}
	l, err := f.layoutOf(group)
	if err != nil {
		return nil, err
	}
	c := &column{file: f, layout: l, Group: f.groups[group]}
	if old, ok := used.(*column); ok {
		c.spare, old.parts, old.spare = slices.Concat(old.parts, old.spare), nil, nil
	}
	n := f.columns[index]
	if c.decoder, err = c.open(n); err != nil {
		return nil, err
	}
	for parent := n.parent; parent != nil; parent = parent.parent {
		c.decoder = c.withNulls(parent, n.dataType, c.decoder)
	}
	return c, nil
}

// open returns the decoder of a node, NULLs included.
func (c *column) open(n *node) (decoder, error) {
	values, err := c.openValues(n)
	if err != nil {
		return nil, err
	}
	return c.withNulls(n, n.dataType, values), nil
}

func (c *column) openValues(n *node) (decoder, error) {
	text := n.dataType.ID() == arrow.STRING || n.dataType.ID() == arrow.BINARY
	switch e := c.layout.columns[n.id].encoding; {
	case n.kind == kindStruct: // which has nothing to decode by its encoding
		return c.openStructs(n.dataType, n)
	case e > dictionaryEncoded|secondRunVersion || e&dictionaryEncoded != 0 && !text:
		return nil, fmt.Errorf("encoding %d is not supported for type %s", e, n.dataType)
	case e&dictionaryEncoded != 0:
		return c.openCodedStrings(n), nil
	case text:
		return c.openDirectStrings(n), nil
	}
	switch n.kind {
	case kindBoolean:
		return c.openBooleans(n), nil
	case kindByte:
		return c.openTinyIntegers(n), nil
	case kindShort:
		return c.openShorts(n), nil
	case kindInt, kindDate:
		return openIntegers[int32](c, n), nil
	case kindLong:
		return openIntegers[int64](c, n), nil
	case kindFloat, kindDouble:
		return c.openFloats(n), nil
	case kindDecimal:
		return c.openDecimals(n), nil
	case kindTimestamp, kindInstant:
		return c.openTimestamps(n)
	case kindUnion:
		return c.openUnions(n)
	default:
		return c.openLists(n)
	}
}

// source returns where one of a node's streams lies.
func (c *column) source(n *node, kind int) (*storage, extent) {
	return &c.file.storage, c.layout.columns[n.id].streams[kind]
}

// openRuns resets r to one of a node's streams.
func openRuns[T integer](c *column, r *integerRuns[T], n *node, kind int, signed bool) {
	st, at := c.source(n, kind)
	r.reset(st, at, c.layout.columns[n.id].encoding, signed)
}

// follow has the seekers follow a node's row index, ahead of those given earlier.
func (c *column) follow(n *node, seekers ...seeker) {
	if last := len(c.tracks) - 1; last >= 0 && c.tracks[last].node == n.id {
		c.tracks[last].seekers = append(seekers, c.tracks[last].seekers...)
	} else {
		c.tracks = append(c.tracks, track{node: n.id, seekers: seekers})
	}
}

// SetMeter implements [budget.Metered].
func (c *column) SetMeter(m *budget.Meter) { c.meter = m }

func (c *column) Span(row int64) (int, error) {
	if c.looksAhead {
		if err := c.advance(row); err != nil {
			return 0, err
		}
	}
	n := int(min(c.Rows-row, vector.BatchRows))
	span, err := spanOf(n, c.meter.BatchBytes(), c.decoder)
	if span == n && !c.looksAhead {
		span = int(c.Rows - row)
	}
	return span, err
}

func (c *column) Read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	if err := c.advance(row); err != nil {
		return nil, err
	}
	c.row += int64(n)
	c.settled = c.row
	return c.decoder.read(n, picked)
}

// advance brings the decoders to a row. They put off most of the work of a skip,
// so a seek pays whenever nothing has been read for a stride.
func (c *column) advance(row int64) error {
	if c.Stride > 0 && row-c.settled >= c.Stride {
		if err := c.seek(row / c.Stride); err != nil {
			return fmt.Errorf("row index: %w", err)
		}
	}
	n := int(row - c.row)
	c.row = row
	if n == 0 {
		return nil
	}
	return c.decoder.skip(n)
}

// seek goes to the start of a row group. If the index has no entry that suits
// the streams, it stays where it is and gives up the index.
func (c *column) seek(rowGroup int64) error {
	var p parser
	c.positions = c.positions[:0]
	size := 0
	for i := range c.tracks {
		t := &c.tracks[i]
		if t.entries == nil {
			message, err := c.file.readMessage(c.layout.columns[t.node].streams[indexStream])
			if err != nil {
				return err
			}
			t.entries = p.messages(message, indexEntries)
		}
		for _, s := range t.seekers {
			size += s.positionSize()
		}
		if int64(len(t.entries)) == (c.Rows+c.Stride-1)/c.Stride {
			c.positions = p.appendNumbers(c.positions, t.entries[rowGroup], entryPositions)
		}
		if p.err != nil || len(c.positions) != size {
			c.Stride = 0
			return p.err
		}
	}
	rest := c.positions
	for _, t := range c.tracks {
		for _, s := range t.seekers {
			if err := s.seek(rest[:s.positionSize()]); err != nil {
				return err
			}
			rest = rest[s.positionSize():]
		}
	}
	c.row, c.settled = rowGroup*c.Stride, rowGroup*c.Stride
	return nil
}
