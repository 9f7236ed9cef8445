package hashtable

import (
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Prober looks keys up in a frozen table, for one goroutine. It ignores the validity of keys
// that are not nullable, so what it finds for their NULLs means nothing.
type Prober struct {
	table *Frozen
	same  func(row, id uint32) bool // nil if equal words suffice

	encoder Encoder
	views   []vector.Vector
	columns []*vector.Vector
	keys    *Keys
	hashes  []uint64
	missed  [stepRows]uint32
	step    int // its first row
}

// NewProber returns a prober of the table.
func (f *Frozen) NewProber() *Prober {
	p := &Prober{table: f, views: make([]vector.Vector, len(f.layout.fields))}
	for i := range p.views {
		p.columns = append(p.columns, &p.views[i])
	}
	if slices.ContainsFunc(f.long, func(v *vector.Vector) bool { return v != nil }) {
		p.same = func(row, id uint32) bool { return f.sameStrings(p.keys.long, uint32(p.step)+row, id) }
	}
	return p
}

func (p *Prober) encode(keys []*vector.Vector) {
	for i, v := range keys {
		p.views[i] = *v
		if !p.table.layout.fields[i].nullable {
			p.views[i].Valid = nil
		}
	}
	p.keys = p.encoder.Encode(p.table.layout, p.columns)
}

func (p *Prober) hash(keys []*vector.Vector) {
	p.encode(keys)
	p.hashes = mem.Resize(p.hashes, p.keys.Len+kernel.ProbeAhead)
	kernel.Hash(p.hashes[:p.keys.Len], p.keys.words, p.table.index.Width, p.table.layout.seed)
}

// Find sets ids to those of the rows' keys, or to [Absent].
func (p *Prober) Find(ids []uint32, keys []*vector.Vector) {
	p.hash(keys)
	index := &p.table.index
	for p.step = 0; p.step < len(ids); p.step += stepRows {
		ids, hashes, words := ids[p.step:min(p.step+stepRows, len(ids))], p.hashes[p.step:], p.keys.words[p.step*index.Width:]
		index.Probe(ids, hashes)
		index.Find(ids, index.Mismatches(p.missed[:], ids, words), hashes, words, p.same)
		if p.same != nil || p.table.lacksZero {
			index.Find(ids, p.doubted(ids), hashes, words, p.same)
		}
	}
}

// doubted lists the rows whose guess has the right words, and is wrong all the same.
func (p *Prober) doubted(ids []uint32) []uint32 {
	rows := p.missed[:0]
	for row, id := range ids {
		if id == 0 && p.table.lacksZero || id != Absent && p.same != nil && !p.same(uint32(row), id) {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// Sift sets the bit of each row whose key the table has, and of a few in a hundred
// others. It is cheaper than Find, but the first call makes a Bloom filter of all keys.
func (p *Prober) Sift(dst vector.Bitmap, keys []*vector.Vector) {
	p.table.sifting.Do(p.table.makeBloom)
	p.hash(keys)
	kernel.InBloom(dst, p.table.bloom, p.hashes[:p.keys.Len])
}
