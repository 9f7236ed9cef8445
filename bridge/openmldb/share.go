package openmldb

import (
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A share is what one partition gets of some rows: those that have a key there, and
// an index entry for each such key, in the order of the rows.
type share struct {
	rows  []byte
	count int
	entries
}

func (s *share) size() int { return len(s.rows) + len(s.keys) + 20*len(s.slots) }

func (s *share) reset() {
	*s = share{s.rows[:0], 0, entries{s.slots[:0], s.keys[:0], append(s.offsets[:0], 0), s.times[:0], s.blocks[:0]}}
}

// trim gives up memory that is mostly unused, and with it the rows. Otherwise rows that
// come in the order of their keys would leave every share as large as a packet.
func (s *share) trim() {
	if cap(s.rows) > 4*len(s.rows)+1024 {
		*s = share{}
	}
}

func (s *share) append(more *share) {
	for i, block := range more.blocks {
		s.blocks, s.offsets = append(s.blocks, uint32(s.count)+block), append(s.offsets, uint32(len(s.keys))+more.offsets[i+1])
	}
	s.slots, s.keys, s.times = append(s.slots, more.slots...), append(s.keys, more.keys...), append(s.times, more.times...)
	s.rows, s.count = append(s.rows, more.rows...), s.count+more.count
}

// entries are index entries, as columns.
type entries struct {
	slots   []uint32 // the position of a live index above segmentBits, and a segment
	keys    []byte
	offsets []uint32 // of each key, and of the end
	times   []int64
	blocks  []uint32 // a row's number in its share or, once that is kept, in its partition
}

var entryTypes = []arrow.DataType{
	arrow.PrimitiveTypes.Uint32, arrow.BinaryTypes.Binary, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint32,
}

func (e *entries) key(i int) []byte { return e.keys[e.offsets[i]:e.offsets[i+1]] }

func (e *entries) clone() entries {
	return entries{slices.Clone(e.slots), slices.Clone(e.keys), slices.Clone(e.offsets), slices.Clone(e.times), slices.Clone(e.blocks)}
}

// batch views the entries [from, to) as columns of entryTypes.
func (e *entries) batch(from, to int) *vector.Batch {
	b := &vector.Batch{Len: to - from}
	for i, data := range [][]byte{mem.Cast[byte](e.slots[from:to]), e.keys, mem.Cast[byte](e.times[from:to]), mem.Cast[byte](e.blocks[from:to])} {
		b.Columns = append(b.Columns, &vector.Vector{Type: entryTypes[i], Kind: vector.KindOf(entryTypes[i]), Len: b.Len, Data: data})
	}
	b.Columns[1].Starts, b.Columns[1].Ends = e.offsets[from:to], e.offsets[from+1:to+1]
	return b
}

// entriesOf undoes batch, for one whose keys follow each other.
func entriesOf(b *vector.Batch) entries {
	keys := b.Columns[1]
	return entries{
		vector.Values[uint32](b.Columns[0]), keys.Data, keys.Starts[:b.Len+1],
		vector.Values[int64](b.Columns[2]), vector.Values[uint32](b.Columns[3]),
	}
}

// A divider is the [bridge.Encoder] for BulkLoad. The Body of its packets is a
// []share, with one for each partition.
type divider struct {
	*codec
	router batches.Router
	places []uint32
	stamps [][]int64 // the times of each index
}

func (p *plan) newDivider() bridge.Encoder { return &divider{codec: p.newCodec()} }

func (d *divider) Encode(p *bridge.Packet, batch *vector.Batch) error {
	if p.Body == nil {
		p.Body = make([]share, d.table.Partitions)
	}
	shares := p.Body.([]share)
	for i := 0; p.Rows == 0 && i < len(shares); i++ {
		shares[i].reset()
	}
	if batch.Len == 0 {
		return nil
	}
	if err := d.load(batch); err != nil {
		return err
	}
	d.route(batch.Len)
	p.BodyBytes = 0
	for i := range shares {
		s := &shares[i]
		d.fill(s, d.router.Rows(i))
		if len(s.keys) > math.MaxInt32 {
			return errors.New("the keys of one batch take more than 2 GiB")
		}
		p.BodyBytes += s.size()
	}
	p.Rows += batch.Len
	return nil
}

// route numbers the entries row by row, and divides them between the partitions.
func (d *divider) route(rows int) {
	indexes := len(d.keyers)
	d.places, d.stamps = mem.Resize(d.places, rows*indexes), d.stamps[:0]
	for i := range d.keyers {
		for row, partition := range d.keyers[i].partitions {
			d.places[row*indexes+i] = partition
		}
		d.stamps = append(d.stamps, d.times(&d.keyers[i]))
	}
	d.router.Route(d.places, d.table.Partitions)
}

func (d *divider) fill(s *share, picked []uint32) {
	n, old := len(picked), len(s.slots)
	s.slots, s.offsets, s.times, s.blocks = mem.Extend(s.slots, n), mem.Extend(s.offsets, n), mem.Extend(s.times, n), mem.Extend(s.blocks, n)
	slots, ends, times, blocks := s.slots[old:][:n], s.offsets[old+1:][:n], s.times[old:][:n], s.blocks[old:][:n]
	rows, keys, last, indexes := s.rows, s.keys, -1, uint32(len(d.keyers))
	for i, entry := range picked {
		row, index := int(entry/indexes), entry%indexes
		if row != last {
			rows, last = append(rows, d.row(row)...), row
			s.count++
		}
		k := d.keyers[index].keys
		keys = append(keys, k.at(row)...)
		slots[i], ends[i], times[i], blocks[i] = index<<segmentBits|k.segments[row], uint32(len(keys)), automatic, uint32(s.count-1)
		if stamps := d.stamps[index]; stamps != nil {
			times[i] = stamps[row]
		}
	}
	s.rows, s.keys = rows, keys
}
