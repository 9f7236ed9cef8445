package sluice

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Result is a query that is ready to run. It keeps no rows: each way of reading it
// runs the query anew, and several may do so at once. Rows come in the files'
// order unless the query groups or sorts them. One with a [State] runs until that has
// advanced.
type Result struct {
	query   *sql.Select
	table   *scan.Table
	options plan.Options

	settings settings // that the table was opened with

	// With the table's files, these make a load's job.
	text   string
	params []any
	file   scan.FileOptions

	state  *state       // nil without one
	listed []scan.Entry // nil unless some files that the path names were left unopened

	rejects rejectSettings

	mu      sync.Mutex
	latest  *plan.Plan
	started bool          // whether latest has been handed out
	streams []*spill.Held // those handed out that may not be over
}

// Rows yields the result's rows as values of T, which is a struct or []any.
// [bridge.Rows] says how columns map to fields.
func Rows[T any](ctx context.Context, r *Result) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		p, err := r.start()
		if err == nil {
			for row, err := range bridge.Rows[T](ctx, p.Result, p.Limits) {
				if !yield(row, err) || err != nil {
					return
				}
			}
			err = r.state.finish(ctx, p)
		}
		if err != nil {
			var none T
			yield(none, err)
		}
	}
}

// Records returns the rows as Arrow records. The caller releases the reader.
func (r *Result) Records(ctx context.Context) (array.RecordReader, error) {
	p, err := r.start()
	if err != nil {
		return nil, err
	}
	records := bridge.Records(ctx, p.Result, p.Limits)
	if r.state == nil {
		return records, nil
	}
	return &finishingReader{RecordReader: records, finish: func() error { return r.state.finish(ctx, p) }}, nil
}

// Write writes the rows to w in a format such as [bridge.CSV], and counts them.
func (r *Result) Write(ctx context.Context, w io.Writer, format bridge.Format) (rows int64, err error) {
	p, err := r.start()
	if err != nil {
		return 0, err
	}
	if rows, err = bridge.Write(ctx, w, format, p.Result, p.Limits); err != nil || r.state == nil {
		return rows, err
	}
	if err := syncIfFile(w); err != nil {
		return rows, err
	}
	return rows, r.state.finish(ctx, p)
}

// Stream returns the rows as batches of vectors, with no conversion.
func (r *Result) Stream() (vector.Stream, error) {
	p, err := r.start()
	if err != nil {
		return nil, err
	}
	stream := &spill.Held{Stream: p.Result}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.streams = append(slices.DeleteFunc(r.streams, (*spill.Held).IsOver), stream)
	return stream, nil
}

// start returns a plan that has not run.
func (r *Result) start() (*plan.Plan, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.started || r.rejects.path != "" {
		next, err := r.newRun()
		if err != nil {
			return nil, err
		}
		r.latest = next
	}
	r.started = true
	return r.latest, r.state.begin(r.latest)
}

// Path returns the path that the query reads.
func (r *Result) Path() string { return r.query.From }

// Schema lists the result's columns.
func (r *Result) Schema() *arrow.Schema { return r.plan().Result.Schema() }

// Stats counts what the latest run has read so far.
func (r *Result) Stats() scan.Stats { return r.plan().Scan.Stats() }

// Done estimates the share of its input that the latest run has read, or returns 0.
func (r *Result) Done() float64 { return r.plan().Scan.Done() }

func (r *Result) plan() *plan.Plan {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

// Close releases the files, and any state folder. Runs that have not ended fail.
func (r *Result) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stream := range r.streams {
		stream.Release()
	}
	if r.state == nil {
		return r.table.Close()
	}
	return errors.Join(r.table.Close(), r.state.folder.Close())
}
