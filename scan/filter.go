package scan

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/vector"
)

// reorderEvery is the number of batches over which conditions are measured.
const reorderEvery = 32

// A filter tests a batch against one condition after another, in the order that
// has lately dropped rows most cheaply.
type filter struct {
	all     []*step
	steps   []*step // those that the current group needs
	batches int
	keep    vector.Bitmap
}

// A step is one condition.
type step struct {
	index   int // in the order written
	tester  tester
	canFail bool
	slots   []*slot

	pages   pageJudge
	spent   time.Duration // decoding included
	dropped int
}

func (f *filter) add(index int, condition condition, comesLast bool, slots []*slot) {
	f.all = append(f.all, &step{index: index, tester: condition.newTester(), canFail: comesLast, slots: slots, pages: pageJudge{condition: condition}})
}

// open chooses the steps for a group.
func (f *filter) open(needed []bool) {
	f.steps = f.steps[:0]
	for _, s := range f.all {
		s.pages.until = 0
		if needed[s.index] {
			f.steps = append(f.steps, s)
		}
	}
	f.reorder()
}

// reads reports whether a step that the group needs reads a column.
func (f *filter) reads(column *slot) bool {
	return slices.ContainsFunc(f.steps, func(s *step) bool { return slices.Contains(s.slots, column) })
}

// reorder keeps conditions that can fail last and in the order written, so that
// each sees only rows that all those written before it have kept.
func (f *filter) reorder() {
	slices.SortFunc(f.steps, func(a, b *step) int {
		switch {
		case a.canFail && b.canFail:
			return a.index - b.index
		case a.canFail:
			return 1
		case b.canFail:
			return -1
		default:
			return cmp.Or(cmp.Compare(a.cost(), b.cost()), a.index-b.index)
		}
	})
	for i, s := range f.steps {
		s.spent, s.dropped = s.spent/2, s.dropped/2
		for _, slot := range s.slots {
			slot.lastStep = i
		}
	}
}

func (s *step) cost() float64 { return float64(s.spent) / float64(s.dropped+1) }

// apply narrows the cursor's batch to the rows that pass.
func (f *filter) apply(c *cursor) error {
	f.batches++
	if f.batches%reorderEvery == 0 {
		f.reorder()
	}
	// While many rows pass, testing a few doomed ones is cheaper than moving the
	// others, so verdicts pile up in f.keep before the batch is narrowed.
	passing, started := c.rows.Len, time.Now()
	for i, s := range f.steps {
		verdicts, err := s.test(c)
		if err != nil {
			return err
		}
		if passing == c.rows.Len {
			f.keep = append(f.keep[:0], verdicts...)
		} else {
			f.keep.And(f.keep, verdicts)
		}
		passed, took := f.keep.Count(), time.Since(started)
		s.spent, s.dropped = s.spent+took, s.dropped+passing-passed
		passing, started = passed, started.Add(took)
		if passing == 0 {
			c.rows.Len = 0
			break
		}
		if i+1 == len(f.steps) || f.steps[i+1].canFail || passing*3 < c.rows.Len {
			c.narrow(f.keep, i)
		}
	}
	return nil
}

func (s *step) test(c *cursor) (vector.Bitmap, error) {
	if verdicts := s.pages.verdicts(c, s.slots); verdicts != nil {
		return verdicts, nil
	}
	if err := c.decode(s.slots); err != nil {
		return nil, err
	}
	verdicts, err := s.tester.Test(&c.rows)
	if failure, ok := errors.AsType[*expr.DataError](err); ok {
		return nil, c.Blame(private.Of(failure).Row, err)
	}
	return verdicts, err
}
