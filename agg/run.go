package agg

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

const partitions = 256

// A groupBatch is some groups. Their states are nil for an accumulator input that had no row.
type groupBatch struct {
	rows   int
	keys   hashtable.Keys // unused without keys
	states []*vector.Vector
	memory batches.Mover
}

func (p *groupBatch) slice(of *groupBatch, from, n int) *groupBatch {
	p.rows = n
	p.states = p.memory.Slice(&vector.Batch{Len: of.rows, Columns: of.states}, from, n).Columns
	if of.keys.Layout != nil {
		p.keys.Slice(&of.keys, from, n)
	}
	return p
}

func (p *groupBatch) take(of *groupBatch, rows []uint32) *groupBatch {
	p.rows, p.states = len(rows), p.memory.Take(of.states, rows).Columns
	if of.keys.Layout != nil {
		p.keys.Take(&of.keys, rows)
	}
	return p
}

// A run is the groups of a table, sorted by partition.
type run struct {
	layout  *hashtable.Layout
	offsets [partitions + 1]uint32
	size    int
	held    int64 // of the budget

	groups *groupBatch   // in memory, or else
	blocks []spill.Block // on disk, one for each partition
	types  []arrow.DataType
	order  []uint32 // of the groups, if they still lie as their table had them
}

// A partitioner makes runs, in memory that it reuses as far as it can.
type partitioner struct {
	hashes    []uint64
	partition []uint8
	router    batches.Router
	order     []uint32
	states    []*vector.Vector
	taken     groupBatch
	batch     vector.Batch
	writer    spill.Writer
}

// newRun copies the groups, unless their table hands over its memory, of so many bytes, and the pool has room for that.
func (p *partitioner) newRun(s *states, b *budget, handedOver int64) (*run, error) {
	r := &run{layout: s.keys.Layout(), size: s.size()}
	p.sort(s, r)
	p.states = p.states[:0]
	for i := range s.inputs {
		if f := &s.inputs[i]; f.started {
			p.states = f.appendStates(p.states, s.groups)
		} else {
			p.states = mem.ExtendTo(p.states, len(p.states)+f.width)
		}
	}
	if handedOver > 0 && r.reserve(b, handedOver) {
		r.groups, r.order = &groupBatch{rows: s.groups, states: p.states}, p.order
		s.keys.Slice(&r.groups.keys, 0, s.groups)
		return r, nil
	}
	if r.reserve(b, int64(r.size)) {
		return r, p.keep(s, r)
	}
	return r, p.spill(r, b.File, func(from, to uint32) *groupBatch {
		ids := p.order[from:to]
		if r.layout != nil {
			s.keys.Take(&p.taken.keys, ids)
		}
		p.taken.rows = len(ids)
		p.taken.states = p.taken.memory.Take(p.states, ids).Columns
		return &p.taken
	})
}

func (r *run) reserve(b *budget, size int64) bool {
	ok := b.Account.TryGrow(size)
	if ok {
		r.held = size
	}
	return ok
}

// evict moves a run to disk, unless it is there.
func (p *partitioner) evict(r *run, b *budget) error {
	groups := r.groups
	if groups == nil {
		return nil
	}
	r.groups = nil
	defer b.Account.Shrink(r.held)
	var sliced groupBatch
	return p.spill(r, b.File, func(from, to uint32) *groupBatch { return sliced.slice(groups, int(from), int(to-from)) })
}

// sort lists the groups in p.order, by partition.
func (p *partitioner) sort(s *states, r *run) {
	const step = 512 // keys, which stay in the nearest cache for a pass over each column
	p.partition = mem.Resize(p.partition, s.groups)
	for from := 0; from < s.keys.Len(); from += step {
		n := min(step, s.groups-from)
		p.hashes = mem.Resize(p.hashes, n)
		s.keys.Slice(&p.taken.keys, from, n)
		p.taken.keys.Fingerprint(p.hashes)
		kernel.Convert(p.partition[from:], p.hashes)
	}
	p.router.RouteBytes(p.partition)
	p.order = p.router.Order()
	copy(r.offsets[:], p.router.Offsets())
}

func (p *partitioner) keep(s *states, r *run) (err error) {
	r.groups = &groupBatch{rows: s.groups}
	if s.keys.Len() > 0 {
		err = s.keys.Copy(&r.groups.keys, p.order)
	}
	r.groups.states = r.groups.memory.Take(p.states, p.order).Columns
	for i, v := range r.groups.states {
		if v != nil && (v.Kind == vector.Bytes || v.Kind == vector.List) && err == nil { // which still lie in the table
			r.groups.states[i], err = v.Clone()
		}
	}
	return err
}

// spill writes a run, whose groups at some offsets it gets from a function.
func (p *partitioner) spill(r *run, file *spill.File, groupsAt func(from, to uint32) *groupBatch) (err error) {
	r.blocks = make([]spill.Block, partitions)
	for i := range r.blocks {
		if r.offsets[i] == r.offsets[i+1] {
			continue
		}
		groups := groupsAt(r.offsets[i], r.offsets[i+1])
		p.batch = vector.Batch{Len: groups.rows, Columns: p.batch.Columns[:0]}
		if r.layout != nil {
			p.batch.Columns = groups.keys.AppendColumns(p.batch.Columns)
		}
		p.batch.Columns = append(p.batch.Columns, groups.states...)
		if r.blocks[i], err = p.writer.Write(file, &p.batch); err != nil {
			return err
		}
	}
	r.types = make([]arrow.DataType, len(p.batch.Columns))
	for i, v := range p.batch.Columns {
		if v != nil {
			r.types[i] = v.Type
		}
	}
	return nil
}
