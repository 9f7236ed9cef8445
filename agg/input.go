package agg

import (
	"slices"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/vector"
)

// An inputConfig lists the accumulators that take the same rows and arguments.
type inputConfig struct {
	intake
	parts  []Part
	widths []int // the vectors in each part's state
	width  int   // in all of them
}

// A source is what batches hold: one of these, or else the rows of a set of distinct
// ones, by its number from 1. All but the input have the keys first.
const (
	inputRows   = 0
	partialRows = -1
)

// An intake is which rows of which batches an accumulator input takes.
type intake struct {
	source int
	filter int // a column that must be true, or -1
	rows   rowChoice
	args   []int
}

func (a intake) equal(b intake) bool {
	return a.source == b.source && a.filter == b.filter && a.rows == b.rows && slices.Equal(a.args, b.args)
}

// A target is where the rows of a batch go.
type target struct {
	ids            []uint32
	before, groups int // the number of groups before and after the batch
}

// An accumulatorInput hands its accumulators the rows that they take, dense and flat, and
// remembers which groups have had any. One that gets no row costs no memory.
type accumulatorInput struct {
	*inputConfig
	accumulators []Accumulator
	started      bool
	gaps         bool             // until this is set, every group has had a row
	seen         []uint8          // by group, once there are gaps
	deferred     batches.Deferred // the argument, if batches come without it
	account      *memory.Account  // that its rows must fit

	chosen, open vector.Bitmap // rows, and groups that the deferred argument may change
	picked       vector.Selection
	ids          []uint32
	vectors      []*vector.Vector
	dense        batches.Mover
	flat         []vector.Buffer
	valid        vector.Bitmap
	condition    vector.Buffer
}

func newAccumulatorInput(p *inputConfig) accumulatorInput {
	f := accumulatorInput{inputConfig: p, flat: make([]vector.Buffer, len(p.args))}
	for _, part := range p.parts {
		f.accumulators = append(f.accumulators, part.New())
	}
	return f
}

func (f *accumulatorInput) reset() {
	f.started, f.gaps, f.seen = false, false, f.seen[:0]
	f.resize(0)
}

func (f *accumulatorInput) resize(groups int) {
	for _, a := range f.accumulators {
		a.Resize(groups)
	}
}

func (f *accumulatorInput) update(to target, batch *vector.Batch, source int) error {
	if f.deferred != nil {
		if needed, err := f.fetch(to, batch); !needed {
			return err
		}
	}
	ids, picked := f.route(to, f.choose(batch, source))
	if len(ids) == 0 {
		return nil
	}
	f.vectors = f.vectors[:0]
	if f.rows.hasArguments() {
		for _, column := range f.args {
			f.vectors = append(f.vectors, batch.Columns[column])
		}
		for i, v := range f.pick(f.vectors, picked) {
			f.vectors[i] = f.flat[i].Flatten(v)
		}
	}
	for _, a := range f.accumulators {
		if r, ok := a.(reducer); ok && to.groups == 1 {
			r.reduce(len(ids), f.vectors)
		} else if err := a.Update(ids, f.vectors); err != nil {
			return err
		}
	}
	return nil
}

// merge folds in the states of another accumulator input, one after another in columns. They are
// all nil if that accumulator input had no row.
func (f *accumulatorInput) merge(to target, columns []*vector.Vector) error {
	if columns[0] == nil {
		f.route(to, f.none(len(to.ids)))
		return nil
	}
	ids, picked := f.route(to, columns[0].Valid)
	if len(ids) == 0 {
		return nil
	}
	states := f.pick(columns, picked)
	for i, a := range f.accumulators {
		if err := a.Merge(ids, states[:f.widths[i]]); err != nil {
			return err
		}
		states = states[f.widths[i]:]
	}
	return nil
}

func (f *accumulatorInput) pick(columns []*vector.Vector, picked *vector.Selection) []*vector.Vector {
	if picked == nil {
		return columns
	}
	return f.dense.Select(&vector.Batch{Columns: columns}, picked).Columns
}

// choose returns the rows of a batch that the accumulator input takes, or nil for all.
func (f *accumulatorInput) choose(batch *vector.Batch, source int) vector.Bitmap {
	if source != f.source {
		return f.none(batch.Len)
	}
	var chosen vector.Bitmap
	f.chosen = f.chosen.Resize(batch.Len)
	require := func(bits vector.Bitmap) {
		if chosen == nil {
			chosen = bits
		} else if bits != nil {
			f.chosen.And(chosen, bits)
			chosen = f.chosen
		}
	}
	for i, column := range f.args {
		if f.rows.needs(i) {
			require(batch.Columns[column].Valid)
		}
	}
	if f.rows == nullRows {
		if chosen == nil {
			return f.none(batch.Len)
		}
		f.chosen.Not(chosen, batch.Len)
		chosen = f.chosen
	}
	if f.filter >= 0 {
		condition := f.condition.Flatten(batch.Columns[f.filter])
		require(condition.Bits())
		require(condition.Valid)
	}
	return chosen
}

func (f *accumulatorInput) none(n int) vector.Bitmap {
	f.chosen = f.chosen.Resize(n)
	clear(f.chosen)
	return f.chosen
}

// route returns the groups of the chosen rows, and readies those for them.
func (f *accumulatorInput) route(to target, chosen vector.Bitmap) (ids []uint32, picked *vector.Selection) {
	ids = to.ids
	if chosen != nil {
		f.picked.Reset(chosen, len(ids))
		if f.picked.Count < len(ids) {
			f.startGaps(to.before)
			f.ids = mem.Resize(f.ids, f.picked.Count)
			batches.Pick(f.ids, ids, &f.picked)
			ids, picked = f.ids, &f.picked
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	f.started = true
	f.resize(to.groups)
	if f.gaps {
		f.seen = mem.ExtendTo(f.seen, to.groups)
		kernel.MarkAt(f.seen, ids)
	}
	return ids, picked
}

func (f *accumulatorInput) startGaps(groups int) {
	if !f.gaps {
		f.gaps, f.seen = true, mem.Resize(f.seen, groups)
		kernel.Fill(f.seen, 1)
	}
}

// appendStates appends the accumulators' states, which are NULL for the groups
// that had no row.
func (f *accumulatorInput) appendStates(columns []*vector.Vector, groups int) []*vector.Vector {
	f.resize(groups)
	var valid vector.Bitmap
	if f.gaps || !f.started {
		f.seen, f.valid = mem.ExtendTo(f.seen, groups), f.valid.Resize(groups)
		kernel.InRange(f.valid, f.seen, 1, 1)
		valid = f.valid
	}
	for _, a := range f.accumulators {
		state := a.State()
		state[0].Valid = valid
		columns = append(columns, state...)
	}
	return columns
}

func (f *accumulatorInput) size() int {
	size := len(f.seen)
	for _, a := range f.accumulators {
		size += a.Size()
	}
	return size
}
