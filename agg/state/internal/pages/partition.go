package pages

import (
	"bytes"
	"fmt"
)

// Seeker is the reading side of a store.
type Seeker interface {
	// Seek returns the value of the first key that is not less than key, or nil.
	Seek(key []byte) ([]byte, error)
}

// Root vouches for all of a partition. The zero Root is that of one never written.
type Root struct {
	Levels   int
	Checksum [8]byte // of the top level's page
}

// Partition reads and changes the entries of one partition, for one goroutine.
type Partition struct {
	store Seeker
	shelf shelf
	root  Root       // counts the levels from this one up
	above *Partition // in use if there are several

	page    page
	loaded  bool
	next    int // the entry of the page at which a search goes on
	merged  []Entry
	scratch []byte
	writes  []Write
	written []Entry // what the writes change in the level above
}

// Reset turns to a partition of a store, as that is now.
func (p *Partition) Reset(store Seeker, number int, root Root) {
	p.reset(store, shelf{byte(1 + number)}, root)
}

func (p *Partition) reset(store Seeker, s shelf, root Root) {
	p.store, p.shelf, p.root = store, s, root
	p.page, p.loaded, p.next = page{high: last, entries: p.page.entries[:0]}, root.Levels == 0, 0
	if root.Levels > 1 {
		p.resetAbove(Root{root.Levels - 1, root.Checksum})
	}
}

func (p *Partition) resetAbove(root Root) {
	if p.above == nil {
		p.above = new(Partition)
	}
	p.above.reset(p.store, shelf{p.shelf[0], p.shelf[1] + 1}, root)
}

// load moves to the page that covers r.
func (p *Partition) load(r Rank) error {
	if p.loaded && p.page.covers(r) {
		return nil
	}
	p.loaded, p.next, p.scratch = false, 0, p.shelf.address(p.scratch[:0], r)
	frame, err := p.store.Seek(p.scratch)
	if err != nil {
		return err
	}
	if err := p.page.decode(frame, p.shelf, r); err != nil {
		return err
	}
	expected := Entry{Rank: p.page.high, Value: p.root.Checksum[:]}
	if p.root.Levels > 1 {
		if err := p.above.Find(&expected); err != nil {
			return err
		}
	}
	p.loaded = bytes.Equal(checksumOf(frame), expected.Value)
	if !p.loaded {
		return fmt.Errorf("%w: a page is not the one that was last written", ErrDamaged)
	}
	return nil
}

// Find sets the value of e to the stored one, or to nil. It is quickest for entries
// that come in order.
func (p *Partition) Find(e *Entry) error {
	if err := p.load(e.Rank); err != nil {
		return err
	}
	entries, at := p.page.entries, p.next
	if at > 0 && !entries[at-1].less(e.Rank) {
		at = 0
	}
	for at < len(entries) && entries[at].less(e.Rank) {
		at++
	}
	p.next, e.Value = at, nil
	for ; at < len(entries) && entries[at].Rank == e.Rank; at++ {
		if bytes.Equal(entries[at].Key, e.Key) {
			e.Value = entries[at].Value
			break
		}
	}
	return nil
}

// Scan visits the entries whose ranks are at least from and less than to.
func (p *Partition) Scan(from, to Rank, visit func(*Entry)) error {
	for ; from.less(to); from = p.page.high.next() {
		if err := p.load(from); err != nil {
			return err
		}
		for i := range p.page.entries {
			if e := &p.page.entries[i]; !e.less(from) && e.less(to) {
				visit(e)
			}
		}
		if p.page.high == last {
			break
		}
	}
	return nil
}
