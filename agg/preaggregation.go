package agg

import (
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// cachedGroups is about as many groups as a table can have and stay in cache.
const cachedGroups = 1 << 17

// A preAggregation is the adaptive part of pre-aggregation. It decides, each time that a table
// fills up, whether it grows or is flushed, and how the next round finds its groups.
//
// A table grows while that makes clearly more rows find their group, or once it has
// been flushed many times. Where hardly any do, the keys are nearly unique or arrive
// in order, so searching is wasted: later rounds only append, and the merge finds
// the few repeats. A trial round, larger each time, searches again. That bounds
// memory by the groups rather than by the rows.
type preAggregation struct {
	limit     int // groups at which the round ends
	appending bool

	rows              int     // of this round
	sampled, revisits int     // rows near its end, and those that met an older group
	hits              float64 // their ratio when the table last grew
	old               vector.Bitmap

	trial     bool
	reduction float64 // rows to a group in the last trial
	flushed   int     // groups of all rounds
	nextTrial int
}

func newPreAggregation() preAggregation {
	return preAggregation{limit: cachedGroups / 2, trial: true, nextTrial: 16 * cachedGroups}
}

// full takes note of a batch, and reports whether to flush the table, which
// may grow only while it is roomy.
func (p *preAggregation) full(to target, roomy bool) bool {
	p.rows += len(to.ids)
	if !p.appending && to.before > 0 && (to.before > p.limit/2 || !roomy) {
		p.old = p.old.Resize(len(to.ids))
		kernel.InRange(p.old, to.ids, 0, uint32(to.before-1))
		p.sampled, p.revisits = p.sampled+len(to.ids), p.revisits+p.old.Count()
	}
	if to.groups < p.limit && roomy {
		return false
	}
	hits := float64(p.revisits) / float64(max(p.sampled, 1))
	p.sampled, p.revisits = 0, 0
	switch {
	case hits < 0.05*min(float64(p.limit)/cachedGroups, 1):
		p.startRound(float64(p.rows)/float64(to.groups), to.groups)
	case !roomy:
		p.rows, p.limit, p.hits = 0, cachedGroups, 0
	case hits > 1.25*p.hits || p.flushed > 64*p.limit:
		p.limit, p.hits = 2*p.limit, hits
		return false
	default: // a few hot keys make the hits, and they are back soon after a flush
		p.rows, p.flushed = 0, p.flushed+to.groups
	}
	return true
}

func (p *preAggregation) startRound(reduction float64, groups int) {
	p.rows, p.flushed, p.limit, p.hits = 0, p.flushed+groups, cachedGroups, 0
	switch {
	case p.flushed >= p.nextTrial:
		p.trial, p.appending = true, false
		p.limit, p.nextTrial = p.flushed/16, 2*p.flushed
	case p.trial:
		p.trial, p.appending, p.reduction = false, true, reduction
	case reduction*1.25 < p.reduction: // repeats lie close together, but not side by side
		p.appending = false
	}
}
