package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// Evaluator computes expressions on batches, for one goroutine. What they have in
// common is computed once, and what depends on one dictionary-coded column is
// computed once per entry.
type Evaluator struct {
	program *program
	out     vector.Batch
}

// NewEvaluator returns an evaluator of expressions that are bound to one schema.
func NewEvaluator(exprs ...*Bound) *Evaluator {
	roots := make([]*node, len(exprs))
	for i, e := range exprs {
		roots[i] = e.root
	}
	return &Evaluator{program: newProgram(roots...), out: vector.Batch{Columns: make([]*vector.Vector, len(exprs))}}
}

// Eval returns a column for each expression. They are valid until the next call,
// and for no longer than the batch. The batch's columns follow the bound schema,
// and those that no expression reads may be nil. The error is a [*DataError].
func (e *Evaluator) Eval(batch *vector.Batch) (*vector.Batch, error) {
	e.program.begin(batch)
	e.out.Len = batch.Len
	for i, root := range e.program.roots {
		e.out.Columns[i] = root.eval()
		if root.failed != nil {
			return nil, explain(root, int(firstOne(root.failed)))
		}
		if root.node.kind == sql.KindCall && root.out.Kind.Nested() { // few stages expect such values in a dictionary
			e.out.Columns[i] = root.flat()
		}
	}
	return &e.out, nil
}

func explain(root *Step, failed int) error {
	err := &DataError{message: whyFailed(root, failed)}
	private.Of(err).Row = failed
	return err
}

// whyFailed finds that out by running a failed row alone.
func whyFailed(root *Step, failed int) string {
	batch, row := root.program.batch, []uint32{uint32(failed)}
	alone := vector.Batch{Len: 1, Columns: make([]*vector.Vector, len(batch.Columns))}
	for _, column := range root.node.columns {
		alone.Columns[column] = new(vector.Buffer).Flatten(new(vector.Buffer).Take(batch.Columns[column], row))
	}
	culprit := newProgram(root.node).runOne(&alone)
	if culprit.failed == nil && root.program.overflowed == nil {
		return lex.Shorten(root.node.source.String()) + " fails in a batch, but not for the row alone"
	}
	if culprit.failed == nil || culprit.program.overflowed != nil {
		wasteful := cmp.Or(culprit.program.overflowed, root.program.overflowed)
		cause := fmt.Sprintf("%s makes more than %d MiB of text for one batch of rows",
			lex.Shorten(wasteful.source.String()), root.program.maxText>>20)
		if root.program.maxText < mostText {
			cause += wording.Of("; raise --memory")
		}
		return cause
	}
	for {
		cause := slices.IndexFunc(culprit.args, func(arg *Step) bool { return arg.failed != nil })
		if cause < 0 {
			break
		}
		culprit = culprit.args[cause]
	}
	var operands []any
	var shown []string
	for _, arg := range culprit.args {
		operands, shown = append(operands, arg.flat().Scalar(0)), append(shown, lex.Shorten(valueText(arg.flat())))
	}
	fault := outOfTime // a damaged file may hold instants past infinity
	if culprit.node.fault != nil {
		fault = culprit.node.fault(operands)
	}
	return fmt.Sprintf("%s %s, given %s", lex.Shorten(culprit.node.source.String()), fault, strings.Join(shown, " and "))
}

// valueText shows the first value of a flat vector.
func valueText(v *vector.Vector) string {
	if v.IsNull(0) {
		return "NULL"
	}
	text := string(format.For(v.Type)(nil, v, 0))
	if v.Kind == vector.Bytes {
		return sql.Quote(text)
	}
	return text
}
