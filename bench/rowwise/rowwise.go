// Package rowwise runs sluice's queries one row at a time, in the plain way:
// parquet-go's row reader, a tagged value, expressions compiled to closures and a
// map of groups.
//
// It is the baseline of the benchmarks and the oracle of the tests, so it shares
// only the parser with sluice. To add an operator or a function, see functions; to
// add an aggregate, see aggregates. Functions know only the arguments that package
// random makes.
package rowwise

import (
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/sql"
)

// Query is a SELECT over one Parquet file that is ready to run.
type Query struct {
	Names []string // of the result's columns
	Types []Type

	table    *table
	where    *node
	grouping *grouping // nil unless the query aggregates
	having   *node
	items    []*node // those selected, and then the sort keys
	distinct bool
	ordering *ordering // nil unless the query sorts or limits
}

// Prepare checks a query against the file that it names. The caller closes it.
func Prepare(text string, params ...any) (*Query, error) {
	parsed, err := sql.Parse(text, params...)
	if err != nil {
		return nil, err
	}
	t, err := openTable(parsed.Sources()[0].Paths[0])
	if err != nil {
		return nil, err
	}
	q := &Query{table: t, distinct: parsed.Distinct}
	if err := q.bind(parsed); err != nil {
		return nil, errors.Join(err, q.Close())
	}
	return q, nil
}

// Close releases the file.
func (q *Query) Close() error { return q.table.source.Close() }

// Parts returns the number of parts that the result comes in.
func (q *Query) Parts() int { return max(1, len(q.table.file.RowGroups())) }

// Run reads up to workers row groups at once and passes the result's rows to
// emit, which must clone those that it keeps. The rows of one part come in order,
// from one goroutine, and the parts are numbered in order.
func (q *Query) Run(workers int, emit func(part int, row []Value)) error {
	if q.ordering == nil {
		return q.unordered(workers, emit)
	}
	parts := make([][][]Value, q.Parts())
	err := q.unordered(workers, func(part int, row []Value) { parts[part] = append(parts[part], CloneRow(row)) })
	if err != nil {
		return err
	}
	for _, row := range q.ordering.apply(slices.Concat(parts...)) {
		emit(0, row[:len(q.Names)])
	}
	return nil
}

func (q *Query) unordered(workers int, emit func(part int, row []Value)) error {
	if q.distinct {
		emit = withoutRepeats(emit)
	}
	workers = max(workers, 1)
	if q.grouping == nil {
		return q.scan(workers, func(_, part int) sink { return q.projected(part, emit) })
	}
	partials := make([]*groups, workers)
	for worker := range partials {
		partials[worker] = newGroups(q.grouping)
	}
	if err := q.scan(workers, func(worker, _ int) sink { return partials[worker].add }); err != nil {
		return err
	}
	for _, other := range partials[1:] {
		partials[0].merge(other)
	}
	return partials[0].each(filtered(q.having, q.projected(0, emit)))
}

// scan deals the row groups out to workers, and filters each into a sink.
func (q *Query) scan(workers int, sinkFor func(worker, part int) sink) error {
	var running errgroup.Group
	for worker := range workers {
		running.Go(func() (err error) {
			for part := worker; part < len(q.table.file.RowGroups()) && err == nil; part += workers {
				err = q.table.read(part, filtered(q.where, sinkFor(worker, part)))
			}
			return err
		})
	}
	return running.Wait()
}

// A sink takes rows that are valid only during the call.
type sink func(row []Value) error

func filtered(condition *node, next sink) sink {
	if condition == nil {
		return next
	}
	return func(row []Value) error {
		v, err := condition.eval(row)
		if err != nil || !v.Bool() {
			return err
		}
		return next(row)
	}
}

func (q *Query) projected(part int, emit func(int, []Value)) sink {
	out := make([]Value, len(q.items))
	return func(row []Value) error {
		err := evalAll(out, q.items, row)
		if err == nil {
			emit(part, out)
		}
		return err
	}
}

func withoutRepeats(emit func(int, []Value)) func(int, []Value) {
	var mu sync.Mutex
	var key []byte
	seen := make(map[string]bool)
	return func(part int, row []Value) {
		mu.Lock()
		defer mu.Unlock()
		key = appendKey(key[:0], row)
		if !seen[string(key)] {
			seen[string(key)] = true
			emit(part, row)
		}
	}
}
