package agg

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// Partial is an aggregation before its last step, as tables of ordinary columns that
// all start with the keys. The first has the groups' states. Each further one has the
// distinct arguments of some DISTINCT calls, which those states do not yet include.
//
// The partial results of any rows combine by putting like tables one after another,
// and they divide by sending equal keys the same way. A nil stream has no rows.
type Partial []vector.Stream

// Steps is partial and final aggregation, in steps that may run at different times or on
// different machines. It is safe for concurrent use.
type Steps struct{ whole, unfinished *config }

// NewSteps checks a spec against the columns of its input.
func NewSteps(input *arrow.Schema, spec Spec) (*Steps, error) {
	whole, err := newConfig(input, spec)
	if err != nil {
		return nil, err
	}
	return &Steps{whole, whole.stopped()}, nil
}

// stopped returns the same aggregation with the states in place of the calls.
func (p *config) stopped() *config {
	fields := p.schema.Fields()[:len(p.Keys)]
	for _, acc := range p.inputConfigs {
		for _, part := range acc.parts {
			for i, v := range part.New().State() {
				field := arrow.Field{Name: acc.describe(part, i), Type: arrow.PrimitiveTypes.Int64, Nullable: true}
				if v != nil {
					field.Type = v.Type
				}
				fields = append(fields, field)
			}
		}
	}
	unfinished := *p
	unfinished.schema, unfinished.unfinished = arrow.NewSchema(fields, nil), true
	return &unfinished
}

var rowNames = [...]string{presentRows: "present", nullRows: "null", allRows: "all", rankedRows: "ranked", valuedRows: "valued", wholeRows: "whole"}

// describe names a column of a part's state by all that gives it its meaning.
func (in intake) describe(part Part, column int) string {
	return fmt.Sprintf("%s.%d of %v, %s rows of source %d if %d",
		cmp.Or(part.name, "state"), column, in.args, rowNames[in.rows], in.source, in.filter)
}

// Names names the columns of [Steps.Tables] by what the input's columns mean, where those
// go by their positions. So the names stay when the input is rearranged, and change with its meaning.
func (s *Steps) Names(input []string) [][]string {
	pick := func(names []string, columns []int) (picked []string) {
		for _, column := range columns {
			picked = append(picked, names[column])
		}
		return picked
	}
	tables := [][]string{pick(input, s.whole.Keys)}
	for _, set := range s.whole.sets {
		tables = append(tables, pick(input, set.Keys))
	}
	for _, acc := range s.whole.inputConfigs {
		names, rows := input, rowNames[acc.rows]+" rows"
		if acc.source != inputRows {
			names = tables[acc.source]
			rows += " of distinct " + strings.Join(names[len(s.whole.Keys):], ", ")
		}
		if acc.filter >= 0 {
			rows += " if " + names[acc.filter]
		}
		for i, part := range acc.parts {
			for column := range acc.widths[i] {
				args := strings.Join(pick(names, acc.args), ", ")
				tables[0] = append(tables[0], fmt.Sprintf("%s.%d(%s) of %s", cmp.Or(part.name, "state"), column, args, rows))
			}
		}
	}
	return tables
}

// Tables returns the columns of each table of a [Partial]. Stored partial results suit
// the same spec for as long as these names and types are the same.
func (s *Steps) Tables() []*arrow.Schema {
	schemas := []*arrow.Schema{s.unfinished.schema}
	for _, set := range s.whole.sets {
		schemas = append(schemas, set.schema)
	}
	return schemas
}

// Reduce reads rows, and calls use with their partial result, in which no row repeats.
// Its streams are valid only during that call.
func (s *Steps) Reduce(ctx context.Context, rows vector.Stream, use func(Partial) error) error {
	b := s.unfinished.newBudget()
	b.Start()
	defer b.Close()
	w := newWorkspace(s.unfinished, b)
	if err := w.read(ctx, rows); err != nil {
		return err
	}
	var partial Partial
	for _, t := range append([]tables{w.groups}, w.sets...) {
		table, err := t.finish(ctx)
		if err != nil {
			return err
		}
		partial = append(partial, table)
	}
	return use(partial)
}

// Finish returns the result of the aggregation, as [Group] would for all the rows.
func (s *Steps) Finish(p Partial) (vector.Stream, error) { return s.combine(s.whole, p) }

// Fold is Finish but for the last step. It returns a first table that has each group
// once, and whose states include the rows of the other tables. A later Partial that
// starts with these states must leave out those rows, or they would count twice.
func (s *Steps) Fold(p Partial) (vector.Stream, error) { return s.combine(s.unfinished, p) }

func (s *Steps) combine(result *config, p Partial) (vector.Stream, error) {
	schemas := s.Tables()
	if len(p) > len(schemas) {
		return nil, fmt.Errorf("the partial result has %d tables, not %d", len(p), len(schemas))
	}
	for i, table := range p {
		if table != nil && !table.Schema().Equal(schemas[i]) {
			return nil, fmt.Errorf("table %d of the partial result is of another aggregation", i)
		}
	}
	return newAggregation(result, func(ctx context.Context, w *workspace) error {
		for i, t := range append([]tables{w.groups}, w.sets...)[:len(p)] {
			if p[i] == nil {
				continue
			}
			if err := fill(ctx, p[i], partialRows, t); err != nil {
				return err
			}
		}
		return nil
	}), nil
}
