package agg

import (
	"slices"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// judgedGroups is as many groups as are cheaper to ask than a batch is to decode.
const judgedGroups = vector.BatchRows / 8

// A judge is an accumulator that can tell from a range of values that they are of no use.
type judge interface {
	// mayChange reports whether a value within two bounds could change a group. A nil
	// bound is unknown.
	mayChange(id int, least, greatest any) bool
}

// deferring is the input of a table, which it asks to leave undecoded the columns that
// only min and max take. Once their groups have met good values, most pages have none better.
type deferring struct {
	vector.Stream
	source int
	table  *table
}

func (d deferring) Open() vector.Cursor {
	cursor := d.Stream.Open()
	deferrer, ok := cursor.(batches.Deferrer)
	ok = ok && d.source == inputRows // other sources have other columns
	for i := range d.table.inputs {
		f := &d.table.inputs[i]
		f.deferred, f.account = nil, d.table.budget.Account
		if ok && f.isJudged() && d.table.uses(f.args[0]) == 1 {
			f.deferred = deferrer.Defer(f.args[0])
		}
	}
	return cursor
}

// isJudged reports whether the accumulator input takes one column of the input, and only for judges.
func (f *accumulatorInput) isJudged() bool {
	return f.source == inputRows && len(f.args) == 1 && !slices.ContainsFunc(f.accumulators, func(a Accumulator) bool {
		_, ok := a.(judge)
		return !ok
	})
}

// uses counts the keys, sets and accumulator inputs that take a column of the input.
func (p *config) uses(column int) (n int) {
	count := func(columns ...int) { n += int(kernel.Bit(slices.Contains(columns, column))) }
	count(p.Keys...)
	for _, set := range p.sets {
		count(set.Keys...)
	}
	for _, f := range p.inputConfigs {
		if f.source == inputRows {
			count(f.args...)
			count(f.filter)
		}
	}
	return n
}

// fetch puts the accumulator input's deferred column into the batch, unless it can change no group.
func (f *accumulatorInput) fetch(to target, batch *vector.Batch) (needed bool, err error) {
	// A new group needs its rows, if only to learn whether they are NULL.
	if f.started && to.groups == to.before && to.groups <= judgedGroups {
		least, greatest, err := f.deferred.Range()
		if err != nil || !f.mayChange(to, least, greatest) {
			return false, err
		}
	}
	batch.Columns[f.args[0]], err = f.deferred.Read()
	if err == nil {
		err = checkRows(f.account, batch)
	}
	return err == nil, err
}

// mayChange reports whether a value within two bounds could change the group of some row.
func (f *accumulatorInput) mayChange(to target, least, greatest any) bool {
	f.resize(to.groups)
	open := func(id int) bool {
		return slices.ContainsFunc(f.accumulators, func(a Accumulator) bool { return a.(judge).mayChange(id, least, greatest) })
	}
	if open(int(to.ids[0])) { // as it mostly is where statistics do not help
		return true
	}
	f.open = f.open.Resize(to.groups)
	clear(f.open)
	for id := range to.groups {
		if open(id) {
			f.open.Set(id)
		}
	}
	if f.open.Count() == 0 {
		return false
	}
	f.chosen = f.chosen.Resize(len(to.ids))
	kernel.GatherBits(f.chosen, f.open, to.ids)
	return f.chosen.Count() > 0
}
