package agg

import (
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/vector"
)

const (
	cachedBytes    = 4 << 20
	ripeBytes      = 1 << 20
	ripeGroupBytes = 512
)

// states are groups and what has been accumulated for them.
type states struct {
	keys    hashtable.Table // unused without keys
	encoder hashtable.Encoder
	inputs  []accumulatorInput
	groups  int
	ids     []uint32
}

func newStates(p *config) states {
	s := states{inputs: make([]accumulatorInput, len(p.inputConfigs))}
	for i := range s.inputs {
		s.inputs[i] = newAccumulatorInput(&p.inputConfigs[i])
	}
	return s
}

// reset drops all groups, and readies for about n in the given layout.
func (s *states) reset(layout *hashtable.Layout, n int) {
	s.groups = 0
	if layout != nil {
		s.keys.Reset(layout, n)
	}
	for i := range s.inputs {
		s.inputs[i].reset()
	}
}

// target takes note of the groups that the rows in s.ids have been given.
func (s *states) target() target {
	before := s.groups
	s.groups = max(s.keys.Len(), 1)
	return target{ids: s.ids, before: before, groups: s.groups}
}

// merge folds in other groups' states, those of each accumulator input in turn.
func (s *states) merge(to target, columns []*vector.Vector) error {
	for i := range s.inputs {
		f := &s.inputs[i]
		if err := f.merge(to, columns[:f.width]); err != nil {
			return err
		}
		columns = columns[f.width:]
	}
	return nil
}

// size returns about the bytes that the groups take.
func (s *states) size() (size int) {
	if s.keys.Len() > 0 {
		size = s.keys.Size()
	}
	for i := range s.inputs {
		size += s.inputs[i].size()
	}
	return size
}

// A table is one worker's aggregation of the batches that it reads.
type table struct {
	*config
	states
	budget         *budget
	direct         hashtable.Direct
	preAggregation preAggregation
	runs           []*run

	reserved memory.Reservation // for the most that the table has held, since it keeps that memory
	most     int                // content at which it is flushed: less than the budget allows, after a refusal
	evicted  int                // runs that are known to be on disk

	columns     []*vector.Vector
	wider       *hashtable.Layout // what the last keys need, if the table cannot hold them
	err         error
	partitioner partitioner
	flat        batches.Mover
}

func newTable(p *config, b *budget) *table {
	t := &table{config: p, states: newStates(p), budget: b, preAggregation: newPreAggregation(), columns: make([]*vector.Vector, len(p.Keys))}
	t.most = b.mostTable()
	t.reserved = b.Account.NewReservation()
	t.reset(p.layout, 0)
	return t
}

func (t *table) add(batch *vector.Batch, source int) error {
	if err := checkRows(t.budget.Account, batch); err != nil {
		return err
	}
	t.ids = mem.Resize(t.ids, batch.Len)
	for i, key := range t.Keys {
		if source != inputRows {
			key = i
		}
		t.columns[i] = batch.Columns[key]
	}
	if err := t.findGroups(); err != nil {
		return err
	}
	to := t.target()
	if err := t.accumulate(to, batch, source); err != nil {
		return err
	}
	roomy, err := t.reserve()
	if err == nil && (t.preAggregation.full(to, roomy || to.groups == 1 && !t.grows) || t.isRipe()) {
		return t.flush()
	}
	return err
}

// isRipe reports whether the table has collected so many values for each group that a flush
// costs little. They are then put together while they are still in cache.
func (t *table) isRipe() bool {
	least := ripeBytes
	if n := len(t.runs); n > 0 && t.runs[n-1].groups == nil { // on disk, small runs make many small blocks
		least = cachedBytes
	}
	return t.grows && t.size() > max(least, t.groups*ripeGroupBytes)
}

// reserve accounts for what the table has grown to, and reports whether it may grow on.
func (t *table) reserve() (roomy bool, err error) {
	size := t.size()
	needed := tableSlack * int64(size)
	for !t.reserved.TryGrowTo(needed) {
		if t.evicted == len(t.runs) {
			t.most = min(t.most, max(int(t.reserved.Size()/tableSlack), t.budget.leastTable()))
			t.reserved.Resize(needed)
			break
		}
		if err := t.partitioner.evict(t.runs[t.evicted], t.budget); err != nil {
			return false, err
		}
		t.evicted++
	}
	return size < t.most, nil
}

func (t *table) accumulate(to target, batch *vector.Batch, source int) error {
	if source == partialRows {
		return t.merge(to, t.flat.Flatten(batch.Columns[len(t.Keys):], batch.Len).Columns)
	}
	for i := range t.inputs {
		if err := t.inputs[i].update(to, batch, source); err != nil {
			return err
		}
	}
	return nil
}

// findGroups fills t.ids. Without keys they stay zero.
func (t *table) findGroups() error {
	if len(t.Keys) == 0 {
		return nil
	}
	for {
		var found bool
		if private.Of(&t.Spec).HashMode == hashtable.DirectArray && !t.preAggregation.appending && t.direct.Fits(t.columns) {
			found = t.direct.Lookup(t.ids, t.columns, t.intern)
		} else {
			found = t.intern(t.ids, t.columns)
		}
		if found || t.err != nil {
			return t.err
		}
		if err := t.flush(); err != nil {
			return err
		}
		t.reset(t.wider, 0)
	}
}

func (t *table) intern(ids []uint32, columns []*vector.Vector) (ok bool) {
	switch keys := t.encoder.Encode(t.keys.Layout(), columns); {
	case keys.Layout != t.keys.Layout():
		t.wider = keys.Layout
		return false
	case t.preAggregation.appending:
		t.err = t.keys.Append(ids, keys)
	default:
		t.err = t.keys.Intern(ids, keys)
	}
	return t.err == nil
}

// flush moves the groups to a run.
func (t *table) flush() error {
	if t.groups == 0 {
		return nil
	}
	r, err := t.partitioner.newRun(&t.states, t.budget, 0)
	t.runs = append(t.runs, r)
	expected := 0
	if !t.preAggregation.appending {
		expected = min(t.groups, cachedGroups)
	}
	t.reset(t.keys.Layout(), expected)
	t.direct.Forget()
	if t.budget.Account.Available() > t.reserved.Size() { // the pool has room again
		t.most = t.budget.mostTable()
	}
	return err
}

// close makes a last run, in the table's own memory if it can.
func (t *table) close() error {
	defer t.reserved.Free()
	if t.keys.Len() == 0 || t.grows { // lists are best put together while they are in cache
		return t.flush()
	}
	r, err := t.partitioner.newRun(&t.states, t.budget, t.reserved.Size())
	t.runs = append(t.runs, r)
	return err
}
