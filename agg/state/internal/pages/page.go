// Package pages keeps many small entries in few values of an ordered store.
//
// A store charges by the value, and checks none. So neighbouring entries share a page,
// which has one checksum and says what range of ranks it covers. The pages of a level
// cover all ranks without a gap. The level above has an entry for each, at its highest
// rank, whose value is its checksum, and so on up to a level of one page, whose checksum
// the caller keeps in a [Root]. Thus a page that is changed, lost or out of date is
// found when it is read, and no search can take a lost entry for an absent one.
//
// The layout is part of what users store.
//
//	address   1 + the partition, the level, the highest rank covered
//	page      a frame of package block around: address, lowest rank covered, entries
//	rank      time and hash, 8 big-endian bytes each
//	entry     time, hash, length of the key, length of the value, key, value
//
// Entries are in order. Their hash is 8 bytes, and their other numbers are varints.
package pages

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/sluice/sluice/internal/block"
)

// ErrDamaged reports bytes that are not those that were written.
var ErrDamaged = errors.New("the store is damaged")

// Rank orders entries. Those of one rank lie in one page, in the order of their keys.
type Rank struct{ Time, Hash uint64 }

var last = Rank{math.MaxUint64, math.MaxUint64}

func (r Rank) less(other Rank) bool {
	return r.Time < other.Time || r.Time == other.Time && r.Hash < other.Hash
}

func (r Rank) next() Rank {
	r.Hash++
	if r.Hash == 0 {
		r.Time++
	}
	return r
}

func (r Rank) appendTo(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, r.Time), r.Hash)
}

func rankAt(data []byte) Rank {
	return Rank{binary.BigEndian.Uint64(data), binary.BigEndian.Uint64(data[8:])}
}

// Entry is a key and its value. As a change, one with an empty value is a removal.
type Entry struct {
	Rank
	Key, Value []byte
}

// Compare gives the order of entries.
func Compare(a, b *Entry) int {
	switch {
	case a.Time != b.Time:
		return cmp.Compare(a.Time, b.Time)
	case a.Hash != b.Hash:
		return cmp.Compare(a.Hash, b.Hash)
	default:
		return bytes.Compare(a.Key, b.Key)
	}
}

// size is about the bytes that the entry takes in a page.
func (e *Entry) size() int { return 11 + len(e.Key) + len(e.Value) }

const (
	addressSize = 2 + 16
	headSize    = addressSize + 16
)

// A shelf is the start of the addresses of one level of one partition.
type shelf [2]byte

func (s shelf) address(dst []byte, r Rank) []byte { return r.appendTo(append(dst, s[:]...)) }

// checksumOf returns the checksum that a frame starts with.
func checksumOf(frame []byte) []byte { return frame[:8] }

// A page holds all entries whose ranks are from low to high.
type page struct {
	low, high Rank
	entries   []Entry
}

func (p *page) encode(dst []byte, s shelf) ([]byte, error) {
	return block.AppendFrame(dst, func(dst []byte) ([]byte, error) {
		dst = p.low.appendTo(s.address(dst, p.high))
		for i := range p.entries {
			e := &p.entries[i]
			dst = binary.BigEndian.AppendUint64(binary.AppendUvarint(dst, e.Time), e.Hash)
			dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(e.Key))), uint64(len(e.Value)))
			dst = append(append(dst, e.Key...), e.Value...)
		}
		return dst, nil
	})
}

// decode reads what a store gave for rank r of a shelf.
func (p *page) decode(frame []byte, s shelf, r Rank) error {
	data, _, err := block.CutFrame(frame)
	if frame != nil && err != nil {
		return fmt.Errorf("%w: a page fails its checksum", ErrDamaged)
	}
	ok := len(data) >= headSize && shelf(data) == s
	if ok {
		p.high, p.low, p.entries = rankAt(data[len(s):]), rankAt(data[addressSize:]), p.entries[:0]
	}
	if !ok || !p.covers(r) {
		return fmt.Errorf("%w: a page is missing", ErrDamaged)
	}
	for data = data[headSize:]; len(data) > 0; {
		time, at := varint(data, 0)
		hash := binary.BigEndian.Uint64(data[at:])
		keySize, at := varint(data, at+8)
		valueSize, at := varint(data, at)
		middle := at + int(keySize)
		end := middle + int(valueSize)
		p.entries = append(p.entries, Entry{})
		e := &p.entries[len(p.entries)-1]
		e.Time, e.Hash, e.Key, e.Value, data = time, hash, data[at:middle], data[middle:end], data[end:]
	}
	return nil
}

func varint(data []byte, at int) (n uint64, end int) {
	n, size := binary.Uvarint(data[at:])
	return n, at + size
}

func (p *page) covers(r Rank) bool { return !r.less(p.low) && !p.high.less(r) }
