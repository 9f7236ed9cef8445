package scan

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/expr"
)

// A standing is where the rows of a group come in the order of a Top. A nil bound is unknown.
type standing struct {
	best  any // no row comes before it
	worst any // no row that passes the filter comes after it, and all do
}

func (s *scanner) standingOf(t *task, file File) (st standing) {
	top := s.pushed.Top
	b := s.table.columns[top.Column].bounds(t.source, file, t.index)
	st.best, st.worst = ranked(b)
	if top.Descending {
		st.best, st.worst = st.worst, st.best
	}
	if !b.NoNulls && top.NullsFirst {
		st.best = nil
	}
	if !b.NoNulls && !top.NullsFirst || slices.Contains(t.open, true) {
		st.worst = nil
	}
	return st
}

// ranked returns bounds that hold for every value, and that compareBounds takes. Those
// of floats do not cover NaN.
func ranked(b expr.Bounds) (least, greatest any) {
	switch b.Min.(type) {
	case int64, uint64, decimal128.Num, []byte:
	default:
		return nil, nil
	}
	if b.Max == nil || compareBounds(b.Min, b.Max) > 0 {
		return nil, nil
	}
	if prefix, ok := b.Max.([]byte); ok && !b.WholeMax {
		if len(prefix) == 0 || prefix[len(prefix)-1] == 0xff {
			return b.Min, nil
		}
		above := bytes.Clone(prefix)
		above[len(above)-1]++
		b.Max = above
	}
	if text, ok := b.Min.([]byte); ok { // lest it keep the footer in memory
		b.Min = bytes.Clone(text)
	}
	return b.Min, b.Max
}

func compareBounds(a, b any) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case uint64:
		return cmp.Compare(a, b.(uint64))
	case decimal128.Num:
		return a.Cmp(b.(decimal128.Num))
	default:
		return bytes.Compare(a.([]byte), b.([]byte))
	}
}

func (s *scanner) compareInTop(a, b any) int {
	if s.pushed.Top.Descending {
		return compareBounds(b, a)
	}
	return compareBounds(a, b)
}

// topLimit returns a value that enough rows are sure to reach, or nil.
func (s *scanner) topLimit() any {
	sure := slices.DeleteFunc(slices.Clone(s.tasks), func(t *task) bool { return t.standing.worst == nil })
	slices.SortFunc(sure, func(a, b *task) int { return s.compareInTop(a.standing.worst, b.standing.worst) })
	missing := s.pushed.Top.Rows
	for _, t := range sure {
		missing -= t.Rows
		if missing <= 0 {
			return t.standing.worst
		}
	}
	return nil
}

// keepTop drops the tasks that can have none of the rows of the Top.
func (s *scanner) keepTop() {
	if s.pushed.Top == nil {
		return
	}
	limit := s.topLimit()
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool {
		late := limit != nil && t.standing.best != nil && !t.source.isSequence() && s.compareInTop(t.standing.best, limit) > 0
		if late {
			s.count(t.ruleOut)
		}
		return late
	})
}

// Skip implements [pushdown.Scan].
func (s *scanner) Skip(rows int64) (skipped int64) {
	if len(s.conditions) > 0 || !s.takesShortcuts() {
		return 0
	}
	for file, source := range s.table.sources {
		s.start = (place{file: uint64(file)})
		if source.isSequence() {
			return skipped
		}
		for group, g := range source.groups {
			at := min(rows-skipped, g.Rows)
			s.start, skipped = (place{file: uint64(file), group: uint64(group), at: uint64(at)}), skipped+at
			if at < g.Rows {
				return skipped
			}
		}
	}
	return skipped
}

// takesShortcuts reports whether statistics may stand in for rows. They describe whole groups.
func (s *scanner) takesShortcuts() bool {
	return !s.request.NoPruning && !s.pushed.Tolerant && s.start == place{} && s.queue.end == nil
}
