package expr

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// Predicate is a condition that is bound to a schema. It is immutable.
type Predicate struct{ root *node }

// BindPredicate resolves a condition against a schema. Its error is an [*Error].
func BindPredicate(e Expr, schema *arrow.Schema) (*Predicate, error) {
	root, err := bind(nil, sql.Tree(e), schema, 0)
	if err == nil {
		root, err = condition(root)
	}
	if err != nil {
		return nil, err
	}
	return &Predicate{root}, nil
}

// Conjuncts returns one or more predicates that together keep the same rows: the
// operands of the outermost AND, in order. Comparisons of one column with
// constants are merged into the first of them.
func (p *Predicate) Conjuncts() []*Predicate {
	var conjuncts []*Predicate
	for _, n := range conjunction.operands(p.root) {
		conjuncts = append(conjuncts, &Predicate{n})
	}
	return conjuncts
}

// Columns returns the sorted positions of the columns that the predicate reads.
func (p *Predicate) Columns() []int { return slices.Clone(p.root.columns) }

// CanFail reports whether a test can end in an error. Such a conjunct must see
// only the rows that those before it have kept.
func (p *Predicate) CanFail() bool { return p.root.canFail }

// Judge tells what the predicate keeps of rows whose columns lie within bounds.
func (p *Predicate) Judge(bounds func(column int) Bounds) Verdict {
	switch possible := p.root.outcomes(bounds); {
	case possible&mayBeTrue == 0:
		return KeepsNone
	case possible == mayBeTrue:
		return KeepsAll
	default:
		return KeepsSome
	}
}

// Tester tests a predicate on batches, for one goroutine.
type Tester struct {
	program  *program // with a root for each conjunct
	branches []branch
	kept     vector.Bitmap
}

// NewTester returns a tester of p.
func (p *Predicate) NewTester() *Tester {
	conjuncts := conjunction.operands(p.root)
	return &Tester{program: newProgram(conjuncts...), branches: make([]branch, len(conjuncts))}
}

// Test returns the rows for which the predicate is TRUE. The caller may change
// the bitmap, which is valid until the next call. The batch and the error are as
// for [Evaluator.Eval].
func (t *Tester) Test(batch *vector.Batch) (vector.Bitmap, error) {
	t.program.begin(batch)
	t.kept = t.kept.Resize(batch.Len)
	setAll(t.kept, batch.Len)
	for i, conjunct := range t.program.roots {
		if isEmpty(t.kept) {
			break
		}
		v, failed := conjunct.flatFor(t.kept, &t.branches[i])
		for row := range failed.Ones() {
			if t.kept.Get(row) {
				return nil, explain(conjunct, row)
			}
		}
		t.kept.And(t.kept, v.Bits())
		if v.Valid != nil {
			t.kept.And(t.kept, v.Valid)
		}
	}
	return t.kept, nil
}
