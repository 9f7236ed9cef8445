package hashtable

import (
	"math"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

const (
	maxSlots    = 1 << 21
	slotsPerRow = 4 // the most that are worth clearing
	unknown     = math.MaxUint32
)

// Direct remembers group ids in an array. Each key column gives a digit, its
// dictionary code or its place in a range of integers, and a row's digits make
// its index. The zero Direct is ready for use.
type Direct struct {
	domains []domain
	slots   []uint32 // empty if nothing is remembered

	sources, recoded []*vector.Vector // what gives the digits: the keys, or those recoded
	lasting          []lasting        // by key, once recoding has begun
	cannotLast       bool
	rows             int // offered so far
	cleared          int // slots so far

	indexes, digits []uint32
	bits            vector.Bitmap
	missed, firsts  []uint32
	fresh           []uint32
	buffers         []vector.Buffer
	columns         []*vector.Vector
}

// Forget drops the remembered ids, for when the table has been reset.
func (d *Direct) Forget() { d.slots = d.slots[:0] }

// Fits adapts the array to a batch, and reports whether Lookup may be called.
func (d *Direct) Fits(keys []*vector.Vector) bool {
	d.sources, d.rows = keys, d.rows+keys[0].Len
	if d.outlasts(keys) {
		if d.recode(keys) && d.adapt(maxSlots) {
			return true
		}
		d.sources, d.lasting, d.cannotLast = keys, nil, true
	}
	return d.adapt(min(maxSlots, slotsPerRow*dictionaryRows(keys)))
}

// dictionaryRows returns about how many rows come before some key has another dictionary.
func dictionaryRows(keys []*vector.Vector) int {
	rows := math.MaxInt32
	for _, v := range keys {
		if v.Dict != nil && !v.IsConstant() {
			rows = min(rows, max(v.Dict.Rows, v.Len))
		}
	}
	return rows
}

// outlasts reports whether recoding the rows is cheaper than filling the array anew for
// each dictionary. For a lone key that has no range, the two are the same work.
func (d *Direct) outlasts(keys []*vector.Vector) bool {
	const recodingsPerMiss = 20
	switch {
	case d.lasting != nil:
		return true
	case d.cannotLast || len(keys) == 1 && !hasRange(keys[0].Kind):
		return false
	}
	slots := 1
	for i, v := range keys {
		if v.Dict != nil {
			slots *= v.Dict.Values.Len
		} else if i < len(d.domains) {
			slots *= max(d.domains[i].size, 1)
		}
		if slots > min(maxSlots, slotsPerRow*d.rows) {
			return false
		}
	}
	return slots*recodingsPerMiss/len(keys) > dictionaryRows(keys)
}

func (d *Direct) recode(keys []*vector.Vector) (ok bool) {
	d.lasting, d.recoded = mem.ExtendTo(d.lasting, len(keys)), append(d.recoded[:0], keys...)
	for i, v := range keys {
		if v.Dict != nil {
			d.recoded[i] = d.lasting[i].recode(v)
			if d.recoded[i] == nil {
				return false
			}
		}
	}
	d.sources = d.recoded
	return true
}

// adapt makes the array cover d.sources, if that takes at most so many slots.
func (d *Direct) adapt(most int) (ok bool) {
	d.domains = mem.ExtendTo(d.domains, len(d.sources))
	slots := 1
	for i, v := range d.sources {
		domain, ok := d.domains[i].covering(v)
		if domain != d.domains[i] {
			d.domains[i] = domain
			d.Forget()
		}
		slots *= domain.radix()
		if !ok || slots > most {
			return false
		}
	}
	if len(d.slots) == 0 {
		// Sparse keys in order would have it start afresh for every few rows.
		const freeSlots, clearedPerRow = 4 * maxSlots, 32
		if d.cleared+slots > freeSlots+clearedPerRow*d.rows {
			return false
		}
		d.cleared += slots
		d.slots = mem.Resize(d.slots, slots)
		kernel.Fill(d.slots, unknown)
	}
	return true
}

// Lookup sets ids to the groups of the rows. For keys that it has not met, it
// calls intern with one row of each, and stops if that reports failure.
func (d *Direct) Lookup(ids []uint32, keys []*vector.Vector, intern func([]uint32, []*vector.Vector) bool) bool {
	indexes := d.index(d.sources, len(ids))
	kernel.Gather(ids, d.slots, indexes)
	d.bits = d.bits.Resize(len(ids))
	kernel.InRange(d.bits, ids, unknown, unknown)
	misses := d.bits.Count()
	if misses == 0 {
		return true
	}
	d.missed, d.firsts = mem.Resize(d.missed, misses), mem.Resize(d.firsts, misses)
	kernel.Rows(d.missed, d.bits)
	slots, firsts, n := d.slots, d.firsts, 0
	for _, row := range d.missed {
		slot := &slots[indexes[row]]
		firsts[n] = row
		n += int(kernel.Bit(*slot == unknown))
		*slot = 0
	}
	firsts, d.fresh = firsts[:n], mem.Resize(d.fresh, n)
	d.buffers, d.columns = mem.ExtendTo(d.buffers, len(keys)), mem.Resize(d.columns, len(keys))
	for i, v := range keys {
		d.columns[i] = d.buffers[i].Take(v, firsts)
	}
	if !intern(d.fresh, d.columns) {
		d.Forget()
		return false
	}
	for i, row := range firsts {
		slots[indexes[row]] = d.fresh[i]
	}
	for _, row := range d.missed {
		ids[row] = slots[indexes[row]]
	}
	return true
}

func (d *Direct) index(keys []*vector.Vector, n int) []uint32 {
	d.indexes, d.digits = mem.Resize(d.indexes, n), mem.Resize(d.digits, n)
	indexes := d.domains[0].digits(d.indexes, keys[0], &d.bits)
	for i := 1; i < len(keys); i++ {
		digits := d.domains[i].digits(d.digits, keys[i], &d.bits)
		kernel.Combine(d.indexes, indexes, digits, uint32(d.domains[i].radix()))
		indexes = d.indexes
	}
	return indexes
}
