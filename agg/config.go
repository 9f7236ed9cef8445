package agg

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// A config is a Spec checked against a schema, with what its calls share worked out.
type config struct {
	Spec
	schema       *arrow.Schema
	layout       *hashtable.Layout // nil without keys
	inputConfigs []inputConfig
	sets         []*config // group by the keys and the arguments of DISTINCT calls
	results      []resultConfig
	grows        bool // whether some state grows with the rows of its group
	unfinished   bool // whether the result has the states in place of the calls
}

// A resultConfig finishes one call from the accumulators at the given places.
type resultConfig struct {
	Recipe
	states []stateRef
}

type stateRef struct{ input, part int }

func newConfig(input *arrow.Schema, spec Spec) (*config, error) {
	if len(spec.Keys)+len(spec.Calls) == 0 {
		return nil, errors.New("an aggregation needs a key or a call")
	}
	spec.Workers = work.Threads(spec.Workers)
	p := &config{Spec: spec}
	keyTypes, err := typesOf(input, spec.Keys)
	if err != nil {
		return nil, err
	}
	var fields []arrow.Field
	for i, key := range spec.Keys {
		fields = append(fields, input.Field(key))
		if err := mustBeFlat(keyTypes[i]); err != nil {
			return nil, fmt.Errorf("cannot group by %q: a key %w", fields[i].Name, err)
		}
	}
	if len(keyTypes) > 0 {
		minWords := 1
		if private.Of(&spec).HashMode == hashtable.HashedKey {
			minWords = 2
		}
		p.layout = hashtable.NewLayout(keyTypes, minWords)
	}
	for _, call := range spec.Calls {
		if err := p.addCall(input, call); err != nil {
			return nil, err
		}
		result := arrow.Field{Name: cmp.Or(call.Name, call.Function), Type: p.results[len(p.results)-1].Result, Nullable: true}
		if len(call.Args) > 0 && keepsValues(call.Function) {
			result = format.MarkedLike(result, input.Field(call.Args[0]))
		}
		fields = append(fields, result)
	}
	p.schema = arrow.NewSchema(fields, nil)
	return p, nil
}

// readsInput reports whether the groups need the input itself. Each set has all
// their keys too.
func (p *config) readsInput() bool {
	return len(p.sets) == 0 || slices.ContainsFunc(p.inputConfigs, func(f inputConfig) bool { return f.source == inputRows })
}

func (p *config) addCall(input *arrow.Schema, call Call) error {
	s, args, err := signatureOf(input, call)
	if err != nil {
		return err
	}
	s.inOrder = p.inOrder
	var result resultConfig
	if result.Recipe, err = s.resolve(call.Function); err != nil {
		return err
	}
	in := intake{filter: -1, args: args}
	if call.Filter != nil {
		in.filter = *call.Filter
		if types, err := typesOf(input, []int{in.filter}); err != nil || types[0].ID() != arrow.BOOL {
			return fmt.Errorf("the filter of %s is not a column of bools", call.Function)
		}
	}
	if call.Distinct && len(call.Args) > 0 {
		if in, err = p.addSet(input, in); err != nil {
			return err
		}
	}
	for _, part := range result.Parts {
		result.states = append(result.states, p.addPart(part, in))
	}
	p.results = append(p.results, result)
	return nil
}

// addSet returns an intake that takes the distinct rows of another.
func (p *config) addSet(input *arrow.Schema, in intake) (intake, error) {
	keys, out := slices.Concat(p.Keys, in.args), intake{filter: -1}
	for i := range in.args {
		out.args = append(out.args, len(p.Keys)+i)
	}
	if in.filter >= 0 {
		out.filter, keys = len(keys), append(keys, in.filter)
	}
	out.source = 1 + slices.IndexFunc(p.sets, func(set *config) bool { return slices.Equal(set.Keys, keys) })
	if out.source > 0 {
		return out, nil
	}
	set, err := newConfig(input, Spec{Keys: keys, Workers: p.Workers, privateSpec: p.privateSpec})
	p.sets = append(p.sets, set)
	out.source = len(p.sets)
	return out, err
}

// addPart returns the place of an accumulator, which calls share where they can:
// sum(x), avg(x) and count(*) need only three between them.
func (p *config) addPart(part Part, in intake) stateRef {
	in.rows = part.rows
	p.grows = p.grows || part.grows
	if in.rows == allRows {
		in.args = nil
	}
	at := slices.IndexFunc(p.inputConfigs, func(f inputConfig) bool { return f.equal(in) })
	if at < 0 {
		at, p.inputConfigs = len(p.inputConfigs), append(p.inputConfigs, inputConfig{intake: in})
	}
	f := &p.inputConfigs[at]
	if i := slices.IndexFunc(f.parts, func(other Part) bool { return other.name == part.name }); i >= 0 && part.name != "" {
		return stateRef{at, i}
	}
	width := len(part.New().State())
	f.parts, f.widths, f.width = append(f.parts, part), append(f.widths, width), f.width+width
	return stateRef{at, len(f.parts) - 1}
}

// stateAt finds an accumulator's state among the states of all, in order.
func (p *config) stateAt(columns []*vector.Vector, at stateRef) State {
	for _, f := range p.inputConfigs[:at.input] {
		columns = columns[f.width:]
	}
	widths := p.inputConfigs[at.input].widths
	for _, width := range widths[:at.part] {
		columns = columns[width:]
	}
	return columns[:widths[at.part]]
}

func typesOf(schema *arrow.Schema, columns []int) ([]arrow.DataType, error) {
	types := make([]arrow.DataType, len(columns))
	for i, column := range columns {
		if column < 0 || column >= schema.NumFields() {
			return nil, fmt.Errorf("the input has no column %d", column)
		}
		types[i] = schema.Field(column).Type
	}
	return types, nil
}
