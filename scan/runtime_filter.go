package scan

import (
	"slices"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/vector"
)

// addRuntimeFilters makes conditions of what the joins above have learnt by the scan's start.
func (s *scanner) addRuntimeFilters() {
	s.filtering.Do(func() {
		for i, f := range s.pushed.RuntimeFilters {
			for _, p := range f.Bounds() {
				s.conditions = append(s.conditions, condition{Predicate: p, columns: p.Columns(), judged: p.JudgedColumns()})
			}
			s.conditions = append(s.conditions, condition{columns: f.Columns, runtime: &s.pushed.RuntimeFilters[i]})
		}
	})
}

// Judge tells what the condition keeps of rows within bounds.
func (c condition) Judge(bounds func(column int) expr.Bounds) expr.Verdict {
	if c.runtime != nil {
		return expr.KeepsSome
	}
	return c.Predicate.Judge(bounds)
}

// CanFail reports whether a test can end in an error.
func (c condition) CanFail() bool { return c.runtime == nil && c.Predicate.CanFail() }

type tester interface {
	Test(*vector.Batch) (vector.Bitmap, error)
}

func (c condition) newTester() tester {
	if c.runtime == nil {
		return c.NewTester()
	}
	return &runtimeTester{filter: c.runtime, test: c.runtime.NewTest(), keys: make([]*vector.Vector, len(c.columns))}
}

type runtimeTester struct {
	filter *pushdown.RuntimeFilter
	test   func([]*vector.Vector) vector.Bitmap
	keys   []*vector.Vector
	all    vector.Bitmap
}

func (t *runtimeTester) Test(rows *vector.Batch) (vector.Bitmap, error) {
	for i, column := range t.filter.Columns {
		t.keys[i] = rows.Columns[column]
	}
	if kept := t.test(t.keys); kept != nil {
		return kept, nil
	}
	t.all = t.all.Resize(rows.Len)
	clear(t.all)
	t.all.SetRange(0, rows.Len)
	return t.all, nil
}

// comesLast reports whether a condition keeps its place after those that cannot fail. A runtime
// filter does not always drop the same rows, so it must not hide any from one that can.
func (s *scanner) comesLast(c condition) bool {
	return c.CanFail() || c.runtime != nil && slices.ContainsFunc(s.conditions, condition.CanFail)
}
