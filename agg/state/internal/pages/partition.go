package pages

import "bytes"

// pageSize weighs the store's cost for a value against that of rewriting a page for
// one entry. Two such pages fit one of the system's.
const pageSize = 1900

// Seeker is the reading side of a store.
type Seeker interface {
	// Seek returns the value of the first key that is not less than key, or nil.
	Seek(key []byte) ([]byte, error)
}

// Write is a change to a store. A nil value removes the key.
type Write struct{ Key, Value []byte }

// Empty returns the writes that make n partitions without entries.
func Empty(n int) (writes []Write, err error) {
	var p Partition
	for ; p.number < n && err == nil; p.number++ {
		writes, err = p.put(writes, &page{high: last})
	}
	return writes, err
}

// Partition reads and changes the entries of one partition, for one goroutine.
type Partition struct {
	store  Seeker
	number int

	page    page
	loaded  bool
	next    int // the entry of the page at which a search goes on
	merged  []Entry
	scratch []byte
}

// Reset turns to a partition of a store, as that is now.
func (p *Partition) Reset(store Seeker, number int) {
	p.store, p.number, p.loaded = store, number, false
}

// load moves to the page that covers r.
func (p *Partition) load(r Rank) error {
	if p.loaded && p.page.covers(r) {
		return nil
	}
	p.scratch = address(p.scratch[:0], p.number, r)
	frame, err := p.store.Seek(p.scratch)
	if err == nil {
		err = p.page.decode(frame, p.number, r)
	}
	p.loaded, p.next = err == nil, 0
	return err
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

// Apply returns, in the order of their keys, the writes that make the given changes,
// which are in order too. The store stays as it is.
func (p *Partition) Apply(changes []Entry) (writes []Write, err error) {
	for len(changes) > 0 {
		if err := p.load(changes[0].Rank); err != nil {
			return nil, err
		}
		low := p.page.low
		// A page that becomes empty leaves its range to the next.
		for changes = p.merge(changes); len(p.merged) == 0 && p.page.high != last; changes = p.merge(changes) {
			writes = append(writes, Write{Key: address(nil, p.number, p.page.high)})
			if err := p.load(p.page.high.next()); err != nil {
				return nil, err
			}
		}
		if writes, err = p.split(writes, low); err != nil {
			return nil, err
		}
	}
	return writes, nil
}

// merge sets p.merged to the page's entries with the changes that it covers, and
// returns the other changes.
func (p *Partition) merge(changes []Entry) []Entry {
	old, merged := p.page.entries, p.merged[:0]
	for ; len(changes) > 0 && p.page.covers(changes[0].Rank); changes = changes[1:] {
		for ; len(old) > 0; old = old[1:] {
			order := Compare(&old[0], &changes[0])
			if order > 0 {
				break
			}
			if order < 0 {
				merged = append(merged, old[0])
			}
		}
		if len(changes[0].Value) > 0 {
			merged = append(merged, changes[0])
		}
	}
	merged = append(merged, old...)
	p.merged = merged
	return changes
}

// split writes p.merged as pages of about equal size.
func (p *Partition) split(writes []Write, low Rank) (_ []Write, err error) {
	entries, total := p.merged, 0
	for i := range entries {
		total += entries[i].size()
	}
	share, from, size := total/(total/pageSize+1), 0, 0
	for i := 1; i < len(entries); i++ {
		// A large entry gets a page of its own, so that its neighbours do not pay for it.
		size += entries[i-1].size()
		if high := entries[i-1].Rank; (size >= share || entries[i].size() > pageSize) && high != entries[i].Rank {
			if writes, err = p.put(writes, &page{low, high, entries[from:i]}); err != nil {
				return nil, err
			}
			from, low, size = i, high.next(), 0
		}
	}
	return p.put(writes, &page{low, p.page.high, entries[from:]})
}

func (p *Partition) put(writes []Write, page *page) (_ []Write, err error) {
	p.scratch, err = page.encode(p.scratch[:0], p.number)
	return append(writes, Write{address(make([]byte, 0, addressSize), p.number, page.high), bytes.Clone(p.scratch)}), err
}
