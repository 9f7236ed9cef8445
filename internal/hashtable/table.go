package hashtable

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// stepRows is how many rows go through all steps of a search together: enough for
// their cache misses to overlap, and few enough for what those bring to stay near.
const stepRows = 256

// nearBuckets are as many as stay in a core's own cache.
const nearBuckets = 1 << 13

// everyRow is 0, 1, 2 and so on.
var everyRow = func() (rows [stepRows]uint32) {
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}()

// Table is a hash table that numbers distinct keys from 0. It holds no values: its user
// keeps those in arrays, indexed by the ids. Call Reset before use.
//
// Take SELECT city, sum(n) ... GROUP BY city, and a batch of four rows. [Table.Intern] leaves:
//
//	city    hash     id        buckets (4)              keys          the user's sums
//	Oslo    a1..02    0        0 |                      0 | Oslo      0 | 5 + 1
//	Lima    3c..01    1        1 | 3c:1                 1 | Lima      1 | 2
//	Oslo    a1..02    0        2 | a1:0  77:2           2 | Rome      2 | 9
//	Rome    77..06    2        3 |
//
// A hash's low bits choose a bucket, which has six slots of a tag (the hash's top byte) and
// an id. Keys lie apart, in the order of their ids, so growing rebuilds only the buckets.
// A search takes three steps, each over [stepRows] rows so that their cache misses overlap:
//
//  1. Probe guesses the id of the first slot with the row's tag. A later Rome gets 2.
//  2. Mismatches compares each row with the key of its guess, and lists those that differ.
//  3. Insert searches for those few in full, and gives the next id to each key that is new.
//
// In a column with long strings, one of over 15 bytes is its hash and length in the key.
// Its text lies in a heap, against
// which the rows are checked afterwards.
type Table struct {
	layout *Layout
	index  kernel.Table
	heaps  []heap // by key column
	// appending is set once Append has made groups that the buckets lack.
	appending bool
	mostlyNew bool // whether the last step's keys were

	hashes, differences []uint64
	scratch             []uint32
	missed              [stepRows]uint32
	checks              []longCheck
	spans               []vector.Buffer
}

// Reset empties the table for keys in layout l, of which it expects about n.
func (t *Table) Reset(l *Layout, n int) {
	t.layout, t.index.Width, t.index.Keys, t.appending = l, l.words, t.index.Keys[:0], false
	t.clearBuckets(n)
	t.heaps = mem.ExtendTo(t.heaps, len(l.fields))
	for i := range t.heaps {
		t.heaps[i].reset()
	}
}

// clearBuckets leaves enough for most to have a free slot after n keys. It writes
// even to fresh memory, which would otherwise be faulted in twice.
func (t *Table) clearBuckets(n int) {
	t.index.Buckets = mem.Resize(t.index.Buckets, 1<<bits.Len(uint(2*n/7)))
	clear(t.index.Buckets)
}

// Layout returns the layout of the table's keys.
func (t *Table) Layout() *Layout { return t.layout }

// Len returns the number of groups.
func (t *Table) Len() int { return len(t.index.Keys) / max(t.index.Width, 1) }

// Size returns about the bytes that the groups take.
func (t *Table) Size() int {
	const bucketBytes = 16 // for each group, when the buckets are at their emptiest
	size := 8*len(t.index.Keys) + bucketBytes*t.Len()
	for i := range t.heaps {
		size += len(t.heaps[i].text) + 4*len(t.heaps[i].starts)
	}
	return size
}

// Intern sets ids to the groups of k's rows, and makes groups for new keys.
func (t *Table) Intern(ids []uint32, k *Keys) error {
	t.reserve(k.Len)
	t.search(ids, k.words)
	return t.settleLongStrings(ids, k)
}

// search finds or adds keys. Where few are known, it does not look first, though it
// still probes to bring the buckets near.
func (t *Table) search(ids []uint32, words []uint64) {
	width := t.index.Width
	t.hashes = mem.Resize(t.hashes, len(ids)+kernel.ProbeAhead)
	kernel.Hash(t.hashes[:len(ids)], words, width, t.layout.seed)
	for from := 0; from < len(ids); from += stepRows {
		ids, hashes, words := ids[from:min(from+stepRows, len(ids))], t.hashes[from:], words[from*width:]
		missed, before := everyRow[:len(ids)], len(t.index.Keys)
		if look := before > 0 && !t.mostlyNew; look || len(t.index.Buckets) > nearBuckets {
			t.index.Probe(ids, hashes)
			if look {
				missed = t.index.Mismatches(t.missed[:], ids, words)
			}
		}
		t.index.Insert(ids, missed, hashes, words)
		t.mostlyNew = 8*(len(t.index.Keys)-before) > 7*len(ids)*width
	}
}

// reserve makes room for n more groups.
func (t *Table) reserve(n int) {
	t.reserveKeys(n)
	if 2*(t.Len()+n) <= 7*len(t.index.Buckets) {
		return
	}
	t.clearBuckets(t.Len() + n)
	keys := t.index.Keys // which go back to where they are
	t.index.Keys = keys[:0]
	for words := range slices.Chunk(keys, vector.BatchRows*t.index.Width) {
		t.scratch = mem.Resize(t.scratch, len(words)/t.index.Width)
		t.search(t.scratch, words)
	}
}

func (t *Table) reserveKeys(n int) {
	t.index.Keys = mem.Extend(t.index.Keys, n*t.index.Width)[:len(t.index.Keys)]
}

// Append is Intern without the search: a row starts a new group unless its key is
// that of the row before. It suits keys that are sorted or hardly repeat. Only
// Reset may come between Append and Intern.
func (t *Table) Append(ids []uint32, k *Keys) error {
	t.appending = true
	t.reserveKeys(k.Len)
	t.scratch = mem.Resize(t.scratch, k.Len)
	firsts, before, n := t.scratch, uint32(t.Len()-1), uint32(0)
	for row, difference := range t.differencesOf(k) {
		firsts[n] = uint32(row)
		n += uint32(kernel.Bit(difference != 0))
		ids[row] = before + n
	}
	keys := t.index.Keys
	t.index.Keys = keys[:len(keys)+int(n)*t.index.Width]
	if int(n) == k.Len {
		copy(t.index.Keys[len(keys):], k.words)
	} else {
		kernel.GatherKeys(t.index.Keys[len(keys):], k.words, firsts[:n], t.index.Width)
	}
	return t.settleLongStrings(ids, k)
}

// differencesOf returns a word for each row, which is 0 if the row before has its key.
func (t *Table) differencesOf(k *Keys) []uint64 {
	t.differences = mem.Resize(t.differences, k.Len)
	differences, width := t.differences, t.index.Width
	clear(differences)
	for w := 0; w < width && slices.Contains(differences, 0); w++ {
		words, previous := k.words[w:], ^k.words[w]
		for row := range differences {
			word := words[row*width]
			differences[row] |= word ^ previous
			previous = word
		}
	}
	return differences
}

// Slice sets k to the keys of the groups [from, from+n), until the table changes.
func (t *Table) Slice(k *Keys, from, n int) {
	words := t.index.Keys[from*t.index.Width:][:n*t.index.Width]
	k.view(t.layout, words)
	if t.hasLongStrings() { // whose salts are about to go
		k.resize(t.layout, n)
		copy(k.words, words)
	}
	t.attachLongStrings(k, func(dst, starts []uint32) { copy(dst, starts[from:]) })
}

// Take sets k to the keys of the given groups.
func (t *Table) Take(k *Keys, ids []uint32) {
	k.resize(t.layout, len(ids))
	kernel.GatherKeys(k.words, t.index.Keys, ids, t.index.Width)
	t.attachLongStrings(k, func(dst, starts []uint32) { kernel.Gather(dst, starts, ids) })
}

// Copy is Take for keys that outlast the table.
func (t *Table) Copy(k *Keys, ids []uint32) (err error) {
	k.spans = t.spans
	t.Take(k, ids)
	for i, long := range k.long {
		if long != nil && err == nil {
			k.long[i], err = long.Clone()
		}
	}
	t.spans, k.spans = k.spans, nil
	return err
}
