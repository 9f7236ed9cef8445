package pages

import "bytes"

// pageSize weighs the store's cost for a value against that of rewriting a page for
// one entry. Two such pages fit one of the system's.
const pageSize = 1900

// Write is a change to a store. A nil value removes the key.
type Write struct{ Key, Value []byte }

// Apply returns the writes that make the given changes, which are in order, and the
// root that will then hold. The store stays as it is. Only Reset may follow.
func (p *Partition) Apply(changes []Entry) ([]Write, Root, error) {
	if len(changes) == 0 {
		return nil, p.root, nil
	}
	p.writes, p.written = nil, p.written[:0]
	for len(changes) > 0 {
		if err := p.load(changes[0].Rank); err != nil {
			return nil, Root{}, err
		}
		low := p.page.low
		// A page that becomes empty leaves its range to the next.
		for changes = p.merge(changes); len(p.merged) == 0 && p.page.high != last; changes = p.merge(changes) {
			p.write(p.page.high, nil, nil)
			if err := p.load(p.page.high.next()); err != nil {
				return nil, Root{}, err
			}
		}
		if err := p.split(low); err != nil {
			return nil, Root{}, err
		}
	}
	if p.root.Levels <= 1 {
		if len(p.written) == 1 {
			return p.writes, Root{1, [8]byte(p.written[0].Value)}, nil
		}
		p.resetAbove(Root{})
	}
	writes, root, err := p.above.Apply(p.written)
	root.Levels++
	return append(p.writes, writes...), root, err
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
func (p *Partition) split(low Rank) error {
	entries, total := p.merged, 0
	for i := range entries {
		total += entries[i].size()
	}
	share, from, size := total/(total/pageSize+1), 0, 0
	for i := 1; i < len(entries); i++ {
		// A large entry gets a page of its own, so that its neighbours do not pay for it.
		size += entries[i-1].size()
		if high := entries[i-1].Rank; (size >= share || entries[i].size() > pageSize) && high != entries[i].Rank {
			if err := p.put(&page{low, high, entries[from:i]}); err != nil {
				return err
			}
			from, low, size = i, high.next(), 0
		}
	}
	return p.put(&page{low, p.page.high, entries[from:]})
}

func (p *Partition) put(page *page) (err error) {
	if p.scratch, err = page.encode(p.scratch[:0], p.shelf); err == nil {
		frame := bytes.Clone(p.scratch)
		p.write(page.high, frame, checksumOf(frame))
	}
	return err
}

func (p *Partition) write(high Rank, frame, checksum []byte) {
	p.writes = append(p.writes, Write{p.shelf.address(make([]byte, 0, addressSize), high), frame})
	p.written = append(p.written, Entry{Rank: high, Value: checksum})
}
