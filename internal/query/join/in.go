package join

import (
	"context"
	"sync/atomic"

	"github.com/sluice/sluice/vector"
)

// An inList is what decides, for all rows alike, whether one that is not IN a list is unknown.
type inList struct{ hasItems, hasNull atomic.Bool }

// watchList has the list learnt of as its side is read.
func (p *plan) watchList() {
	side := &p.Build
	if p.Build.Alone != None {
		side = &p.Probe
	}
	p.list = new(inList)
	side.Input = watched{side.Input, p.list, side.Keys[0]}
}

type watched struct {
	vector.Stream
	list *inList
	key  int
}

func (w watched) Open() vector.Cursor { return watchedCursor{w.Stream.Open(), w} }

type watchedCursor struct {
	vector.Cursor
	of watched
}

func (c watchedCursor) Next(ctx context.Context) (*vector.Batch, error) {
	batch, err := c.Cursor.Next(ctx)
	if batch != nil {
		c.of.list.hasItems.Store(true)
		if batch.Columns[c.of.key].Nulls() > 0 {
			c.of.list.hasNull.Store(true)
		}
	}
	return batch, err
}

// doubt notes which values are unknown if they have no match, once the whole list has been read.
func (l *inList) doubt(t *tally, values *vector.Vector) {
	if l.hasNull.Load() {
		t.unknown.SetRange(0, values.Len)
	} else if l.hasItems.Load() {
		t.unknown = nullsOf(t.unknown, values)
	}
}

// doubt notes which probe rows would have a match but for a NULL in IN's key.
func (p *prober) doubt(ctx context.Context, batch *vector.Batch) error {
	if !p.In || p.Probe.Alone == None {
		return nil
	}
	values := batch.Columns[p.Probe.Keys[len(p.Probe.Keys)-1]]
	if p.list != nil {
		p.list.doubt(p.tally, values)
		return nil
	}
	search := func(m *matcher, skip vector.Bitmap) error {
		rows, err := m.first(ctx, batch, skip)
		p.hits = presence(p.hits, rows)
		p.tally.unknown.Or(p.tally.unknown, p.hits)
		return err
	}
	if err := search(p.nullMatcher, p.tally.matched); err != nil || values.Valid == nil {
		return err
	}
	return search(p.allMatcher, values.Valid)
}
