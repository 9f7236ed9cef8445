package sluice

import (
	"context"
	"io"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/internal/wholefile"
)

// WriteFile is Write to a regular file, which appears whole or not at all. It replaces
// none of the query's inputs, and no file with rows that a [State] will not give again.
func (r *Result) WriteFile(ctx context.Context, path string, format bridge.Format) (rows int64, err error) {
	if err := r.query.CheckOutput(ctx, path, r.state != nil); err != nil {
		return 0, err
	} else if store.IsOwn(path) {
		return 0, query.Refusal("the output, %s, is named as the files of a state are; name another", path)
	}
	write := func(run *physical.Run, w io.Writer) (_ int64, err error) {
		rows, err = bridge.Write(ctx, w, format, run.Result, run.Limits)
		return rows, err
	}
	if r.state != nil {
		err = r.state.WriteFile(ctx, path, write)
		return rows, err
	}
	run, err := r.query.Start(nil)
	if err != nil {
		return 0, err
	}
	err = wholefile.Write(path, func(w io.Writer) error {
		_, err := write(run, w)
		return err
	}, nil)
	return rows, err
}
