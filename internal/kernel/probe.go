package kernel

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/mem"
)

// Prefetch starts to load the element at index*stride of array into the cache,
// for each index. A loop that is about to visit them then waits for all its cache
// misses at once. Indexes may be out of range.
func Prefetch[T any](array []T, indexes []uint32, stride int) {
	const cached = 2 << 20 // a smaller array is near enough already
	if size := mem.SizeOf[T](); useAVX2 && len(array)*size > cached {
		prefetchAVX2(mem.Cast[byte](array), indexes, stride*size)
	}
}

// Bucket is half a cache line of a hash table, with slots for six ids. Each has a
// tag, the top byte of its key's hash, so that few keys are compared in vain.
type Bucket struct {
	tags uint64 // a byte for each slot, and on top the number in use
	ids  [bucketSlots]uint32
}

const (
	bucketSlots = 6
	eachSlot    = 0x010101010101
)

// matches has a bit set for each slot with the hash's tag, in use or not. Above the
// lowest of those, it may have bits for other slots.
func (b *Bucket) matches(hash uint64) uint64 {
	x := b.tags ^ hash>>56*eachSlot
	return (x - eachSlot) &^ x & (0x80 * eachSlot)
}

// first returns the id in the lowest slot of matches, or any id if there is none.
func (b *Bucket) first(matches uint64) uint32 {
	return b.ids[min(uint(bits.TrailingZeros64(matches|1<<47))/8, bucketSlots-1)]
}

// Table numbers keys of Width words. A key's id lies in the bucket that its hash's
// low bits name or, if that was full, in the first of hash^1, hash^2 and so on that
// was not. The first of those shares its cache line.
type Table struct {
	Buckets []Bucket // a power of two of them
	Keys    []uint64 // by id; its capacity is room for new ones
	Width   int
}

// ProbeAhead is how many hashes past its rows [Table.Probe] can use, to load their
// buckets early.
const ProbeAhead = 32

// Probe guesses: it sets ids[i] to the first id with the tag of hashes[i] in its own
// bucket, or to 0. As [Prefetch] does, it starts to load each id's key.
func (t *Table) Probe(ids []uint32, hashes []uint64) {
	if useAVX2 && len(hashes) > ProbeAhead && len(t.Buckets) > 0 {
		done := probeAVX2(ids[:min(len(ids), len(hashes)-ProbeAhead)], hashes, mem.Cast[byte](t.Buckets), bytesOf(t.Keys), 8*t.Width)
		ids, hashes = ids[done:], hashes[done:]
	}
	// Go cannot prefetch, but in a loop as short as the first, loads overlap.
	buckets, mask := t.Buckets, uint64(len(t.Buckets)-1)
	hashes = fit(hashes, len(ids))
	for i, hash := range hashes {
		ids[i] = buckets[hash&mask].ids[0]
	}
	for i, hash := range hashes {
		b := &buckets[hash&mask]
		matches := b.matches(hash)
		ids[i] = b.first(matches) & -uint32(Bit(matches != 0))
	}
}

// Mismatches lists, in dst, each row whose key is not that of ids[row].
func (t *Table) Mismatches(dst, ids []uint32, keys []uint64) []uint32 {
	width, stored, n, row := t.Width, t.Keys, 0, 0
	dst, keys = fit(dst, len(ids)), fit(keys, len(ids)*width)
	if useAVX2 && width > 0 {
		row, n = mismatchesAVX2(dst, ids, keys, stored, width)
	}
	for ; row < len(ids); row++ {
		at := int(ids[row]) * width
		difference := stored[at] ^ keys[row*width]
		for w := 1; w < width; w++ {
			difference |= stored[at+w] ^ keys[row*width+w]
		}
		dst[n] = uint32(row)
		n += int(Bit(difference != 0))
	}
	return dst[:n]
}

// Insert sets ids[row] to the id of that row's key, for each of rows. Keys that are
// new take the next ids. The buckets must keep a free slot.
func (t *Table) Insert(ids, rows []uint32, hashes, keys []uint64) {
	width, mask := t.Width, uint64(len(t.Buckets)-1)
	hashes, keys = fit(hashes, len(ids)), fit(keys, len(ids)*width)
	next, stored := len(t.Keys)/width, t.Keys[:len(t.Keys)+len(rows)*width]
	if useAVX2 && len(t.Buckets) > 0 {
		var done int
		done, next = insertAVX2(ids, rows, hashes, keys, mem.Cast[byte](t.Buckets), stored, width, next)
		rows = rows[done:]
	}
	for _, row := range rows {
		hash, key := hashes[row], keys[int(row)*width:][:width]
	search:
		for step := uint64(0); ; step++ {
			b := &t.Buckets[(hash^step)&mask]
			used := b.tags >> 56
			for matches := b.matches(hash) & (1<<(8*used&63) - 1); matches != 0; matches &= matches - 1 {
				ids[row] = b.first(matches)
				if slices.Equal(stored[int(ids[row])*width:][:width], key) {
					break search
				}
			}
			if used < bucketSlots {
				b.ids[used], ids[row] = uint32(next), uint32(next)
				b.tags += 1<<56 + hash>>56<<(8*used)
				for w, word := range key {
					stored[next*width+w] = word
				}
				next++
				break
			}
		}
	}
	t.Keys = stored[:next*width]
}

// Absent is the id that [Table.Find] gives a key which the table lacks.
const Absent = 1<<32 - 1

// Link is Insert for keys that lie in Keys already. It enters each of ids, whose hashes are
// given, unless an equal key is in. To repeats it appends each id that it leaves out, with
// that key's. Keys with equal words are equal if same is nil or agrees.
func (t *Table) Link(repeats [][2]uint32, ids []uint32, hashes []uint64, same func(id, other uint32) bool) [][2]uint32 {
	width := t.Width
	for i, id := range ids {
		hash := hashes[i]
		b := &t.Buckets[hash&uint64(len(t.Buckets)-1)]
		if !b.settles(hash) {
			var first uint32
			first, b = t.search(hash, t.Keys[int(id)*width:][:width], id, same)
			if first != Absent {
				repeats = append(repeats, [2]uint32{id, first})
				continue
			}
		}
		used := b.tags >> 56
		b.ids[used] = id
		b.tags += 1<<56 + hash>>56<<(8*used)
	}
	return repeats
}

// Find sets ids[row] to the id of that row's key or to Absent, for each of rows. It changes
// nothing in the table. same is as for Link.
func (t *Table) Find(ids, rows []uint32, hashes, keys []uint64, same func(row, id uint32) bool) {
	width := t.Width
	for _, row := range rows {
		hash := hashes[row]
		ids[row] = Absent
		if !t.Buckets[hash&uint64(len(t.Buckets)-1)].settles(hash) {
			ids[row], _ = t.search(hash, keys[int(row)*width:][:width], row, same)
		}
	}
}

// settles reports whether a key's own bucket shows, by its tags alone, that the key is absent.
func (b *Bucket) settles(hash uint64) bool {
	used := b.tags >> 56
	return b.matches(hash)&(1<<(8*used&63)-1)|Bit(used == bucketSlots) == 0
}

// search returns the id of a key, or else Absent and the bucket that would take it.
func (t *Table) search(hash uint64, key []uint64, row uint32, same func(row, id uint32) bool) (uint32, *Bucket) {
	for step := uint64(0); ; step++ {
		b := &t.Buckets[(hash^step)&uint64(len(t.Buckets)-1)]
		used := b.tags >> 56
		for matches := b.matches(hash) & (1<<(8*used&63) - 1); matches != 0; matches &= matches - 1 {
			id := b.first(matches)
			if slices.Equal(t.Keys[int(id)*len(key):][:len(key)], key) && (same == nil || same(row, id)) {
				return id, b
			}
		}
		if used < bucketSlots {
			return Absent, b
		}
	}
}
