package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg/state/internal/pages"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

const none = -1

// A shape is where an operator finds what it needs in one input.
type shape struct {
	fields      []arrow.Field
	keys        []keyColumn
	eventColumn int     // or none
	cutoff      instant // rows up to this time are late; 0 if none is
}

// A pass computes the outputs and the writes of one trigger or batch, and changes nothing.
type pass[K comparable, S, O any] struct {
	*Operator[K, S, O]
	shape
	moment
	input vector.Stream           // nil in an empty trigger
	store Store                   // nil in a batch
	roots *[partitions]pages.Root // of the store, and then of the writes
	seeds *[partitions]seedList   // nil after the first trigger

	crew   *crew[K, S, O]
	chunks []*chunk // in the input's order
	latest instant
	late   int64

	outputs [2 * partitions][]O // of each partition's data calls, and then of its timeouts
	writes  [partitions][]pages.Write
}

// A crew has the memory of each worker, for reading and then for calling.
type crew[K comparable, S, O any] struct {
	readers []reader
	callers []caller[K, S, O]
}

func (o *Operator[K, S, O]) newPass(ctx context.Context, input vector.Stream) (_ *pass[K, S, O], err error) {
	p := &pass[K, S, O]{Operator: o, input: input, moment: moment{timeouts: o.spec.Timeouts}}
	if input != nil {
		p.shape, err = shapeOf(input.Schema(), o.spec, o.parts)
	}
	return p, cmp.Or(err, ctx.Err())
}

func shapeOf(schema *arrow.Schema, spec Spec, parts []keyPart) (s shape, err error) {
	s = shape{fields: schema.Fields(), keys: make([]keyColumn, len(parts)), eventColumn: none}
	for _, field := range s.fields {
		if vector.KindOf(field.Type) == vector.Unsupported {
			return s, fmt.Errorf("column %q has the unsupported type %s", field.Name, field.Type)
		}
	}
	for i, part := range parts {
		if s.keys[i], err = bindKey(part, schema, spec.Keys[i]); err != nil {
			return s, err
		}
	}
	if spec.EventTime == "" {
		return s, nil
	}
	if s.eventColumn, err = findColumn(schema, spec.EventTime); err != nil {
		return s, err
	}
	if t := s.fields[s.eventColumn].Type; !isTime(t) {
		return s, fmt.Errorf("the event time %q has type %s, not timestamp or date", spec.EventTime, format.TypeName(t))
	}
	return s, nil
}

func (p *pass[K, S, O]) run(ctx context.Context) ([]O, error) {
	workers := p.spec.Workers
	p.crew, _ = p.crews.Get().(*crew[K, S, O])
	if p.crew == nil {
		p.crew = &crew[K, S, O]{make([]reader, workers), make([]caller[K, S, O], workers)}
	}
	if err := p.read(ctx); err != nil {
		return nil, err
	}
	var claimed, done atomic.Int32
	err := work.Run(ctx, workers, func(ctx context.Context, worker int) error {
		for number := claimed.Add(1); number <= partitions; number = claimed.Add(1) {
			if err := p.crew.callers[worker].visit(ctx, p, int(number-1)); err != nil {
				return err
			}
			done.Add(1)
		}
		return nil
	})
	if err == nil && done.Load() < partitions {
		err = errors.New("the function ended its goroutine")
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	outputs := slices.Concat(p.outputs[:]...)
	p.crews.Put(p.crew)
	return outputs, nil
}

// read takes in the whole input.
func (p *pass[K, S, O]) read(ctx context.Context) error {
	readers := p.crew.readers
	for worker := range readers {
		readers[worker].reset(worker, &p.shape, p.keyType, reflect.ValueOf(new(K)).Elem())
	}
	if p.input == nil {
		return nil
	}
	err := work.Run(ctx, len(readers), func(ctx context.Context, worker int) error {
		return readers[worker].drain(ctx, p.input)
	})
	for i := range readers {
		r := &readers[i]
		p.chunks = append(p.chunks, r.chunks[:r.used]...)
		p.latest, p.late = max(p.latest, r.clock.latest), p.late+r.clock.late
	}
	slices.SortStableFunc(p.chunks, func(a, b *chunk) int { return a.part - b.part })
	return err
}
