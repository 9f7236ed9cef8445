package sluice

import (
	"context"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Result is a query that is ready to run. It keeps no rows: each way of reading it
// runs the query anew, and several may do so at once. Rows come in the files'
// order unless the query groups or sorts them. One with a [State] runs until that has
// advanced.
type Result struct {
	query *query.Query
	state *incremental.State // nil without one

	mu      sync.Mutex
	streams []*spill.Held // those handed out that may not be over
}

// Rows yields the result's rows as values of T, which is a struct, []any or the type of the only column.
// [bridge.Rows] says how columns map to fields.
func Rows[T any](ctx context.Context, r *Result) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		run, finish, err := r.start()
		if err == nil {
			for row, err := range bridge.Rows[T](ctx, run.Result, run.Limits) {
				if !yield(row, err) || err != nil {
					return
				}
			}
			err = finish(ctx)
		}
		if err != nil {
			var none T
			yield(none, err)
		}
	}
}

// Records returns the rows as Arrow records. The caller releases the reader.
func (r *Result) Records(ctx context.Context) (array.RecordReader, error) {
	run, finish, err := r.start()
	if err != nil {
		return nil, err
	}
	records := bridge.Records(ctx, run.Result, run.Limits)
	if r.state == nil {
		return records, nil
	}
	return &finishingReader{RecordReader: records, finish: func() error { return finish(ctx) }}, nil
}

// Write writes the rows to w in a format such as [bridge.CSV], and counts them.
func (r *Result) Write(ctx context.Context, w io.Writer, format bridge.Format) (rows int64, err error) {
	run, finish, err := r.start()
	if err != nil {
		return 0, err
	}
	if rows, err = bridge.Write(ctx, w, format, run.Result, run.Limits); err != nil || r.state == nil {
		return rows, err
	}
	if err := syncIfFile(w); err != nil {
		return rows, err
	}
	return rows, finish(ctx)
}

// Stream returns the rows as batches of vectors, with no conversion.
func (r *Result) Stream() (vector.Stream, error) {
	run, _, err := r.start()
	if err != nil {
		return nil, err
	}
	stream := &spill.Held{Stream: run.Result}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.streams = append(slices.DeleteFunc(r.streams, (*spill.Held).IsOver), stream)
	return stream, nil
}

// start returns a run that has not been read, and what to call once all its rows have got out.
func (r *Result) start() (_ *physical.Run, finish func(context.Context) error, _ error) {
	if r.state == nil {
		run, err := r.query.Start(nil)
		return run, func(context.Context) error { return nil }, err
	}
	run, err := r.state.Start()
	if err != nil {
		return nil, nil, err
	}
	return run.Run, func(ctx context.Context) error { return r.state.Finish(ctx, run) }, nil
}

// Path returns the first path that the query reads, or "" if it reads none.
func (r *Result) Path() string { return r.query.Path() }

// Schema lists the result's columns.
func (r *Result) Schema() *arrow.Schema { return r.query.Schema() }

// Stats counts what the latest run has read so far.
func (r *Result) Stats() scan.Stats { return r.query.Latest().Stats() }

// Done estimates the share of its input that the latest run has read, or returns 0.
func (r *Result) Done() float64 { return r.query.Latest().Done() }

// Close releases the files, and any state folder. Runs that have not ended fail.
func (r *Result) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stream := range r.streams {
		stream.Release()
	}
	if r.state != nil {
		return r.state.Close()
	}
	return r.query.Close()
}
