package scan

import (
	"slices"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/vector"
)

// A deferred is an output that the cursor decodes only on request.
type deferred struct {
	cursor *cursor
	slot   *slot

	task  *task  // that the other fields are about
	zones []Zone // of its index or footer, once a page's header has not sufficed
	start int64  // the row at which zones[0] starts

	until           int64 // the row up to which these two hold
	least, greatest any
}

// Defer implements [batches.Deferrer].
func (c *cursor) Defer(column int) batches.Deferred {
	s := c.outputs[column]
	isRepeated := slices.Contains(c.outputs[:column], s) || slices.Contains(c.outputs[column+1:], s)
	if isRepeated || !c.takesShortcuts() || c.pushed.Numbered {
		return nil
	}
	c.eager = slices.DeleteFunc(slices.Clone(c.eager), func(other *slot) bool { return other == s })
	return &deferred{cursor: c, slot: s}
}

func (d *deferred) Read() (*vector.Vector, error) {
	err := d.cursor.decode([]*slot{d.slot})
	return d.cursor.rows.Columns[d.slot.index], err
}

func (d *deferred) Range() (least, greatest any, err error) {
	c, s := d.cursor, d.slot
	if c.rows.Columns[s.index] != nil || !s.isAsStored { // a conversion may fail
		return nil, nil, nil
	}
	if d.task != c.task {
		d.task, d.zones, d.until = c.task, nil, 0
	}
	if to := c.first + int64(c.n); to > d.until {
		err = d.learn(c.first, to)
	}
	return d.least, d.greatest, err
}

// learn finds the range of at least the rows [from, to), by their page's header or else by zones.
func (d *deferred) learn(from, to int64) error {
	pageEnd := d.task.Rows
	if column, ok := d.slot.decoder.(BoundedColumn); ok {
		page := column.ZoneAt(from)
		pageEnd = from + page.Rows
		d.least, d.greatest = ranked(page.Bounds)
		if d.least != nil && pageEnd >= to {
			d.until = pageEnd
			return nil
		}
	}
	if d.zones == nil {
		if err := d.readZones(); err != nil {
			return d.cursor.blame(d.slot, err)
		}
	}
	for d.start+d.zones[0].Rows <= from {
		d.start, d.zones = d.start+d.zones[0].Rows, d.zones[1:]
	}
	d.least, d.greatest = ranked(d.zones[0].Bounds)
	end := d.start + d.zones[0].Rows
	d.until = min(end, pageEnd) // the next page's header may know better
	for rest := d.zones[1:]; end < to; end, rest = end+rest[0].Rows, rest[1:] {
		least, greatest := ranked(rest[0].Bounds)
		d.least, d.greatest = outermost(d.least, least, -1), outermost(d.greatest, greatest, 1)
	}
	return nil
}

// outermost returns the bound that lies further in a direction, or nil if either is unknown.
func outermost(a, b any, direction int) any {
	switch {
	case a == nil || b == nil:
		return nil
	case compareBounds(a, b) == direction:
		return a
	default:
		return b
	}
}

// readZones does without an index that would take a remote store's round trips.
func (d *deferred) readZones() (err error) {
	c, t := d.cursor, d.task
	number := c.table.columns[d.slot.index].number(t.source, c.file)
	if file, ok := c.file.(IndexedFile); ok && !t.isPrefetched() {
		d.zones, err = zonesOf(file, t, number)
	}
	d.start = 0
	if d.zones == nil {
		d.zones = []Zone{{t.Rows, c.file.Bounds(t.index, number)}}
	}
	return err
}
