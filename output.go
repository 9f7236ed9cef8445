package sluice

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/publish"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/internal/wholefile"
)

// WriteFile is Write to a regular file, which appears whole or not at all. It replaces
// none of the query's inputs, and no file with rows that a [State] will not give again.
// The path may be of a [Store] that is also a [bridge.FileStore], as those of S3 and HDFS are.
func (r *Result) WriteFile(ctx context.Context, path string, format bridge.Format) (rows int64, err error) {
	write := func(run *physical.Run, w io.Writer) (_ int64, err error) {
		rows, err = bridge.Write(ctx, w, format, run.Result, run.Limits)
		return rows, err
	}
	if publish.Scheme(path) != "" {
		err = r.writeRemote(ctx, path, write)
	} else {
		err = r.writeLocal(ctx, strings.TrimPrefix(path, "file://"), write)
	}
	return rows, err
}

func (r *Result) writeLocal(ctx context.Context, path string, write func(*physical.Run, io.Writer) (int64, error)) error {
	if err := r.query.CheckOutput(ctx, path, r.state != nil); err != nil {
		return err
	} else if store.IsOwn(path) {
		return query.Refusal("the output, %s, is named as the files of a state are; name another", path)
	} else if r.state != nil {
		return r.state.WriteFile(ctx, path, write)
	}
	return wholefile.Write(path, r.started(write), nil)
}

func (r *Result) writeRemote(ctx context.Context, path string, write func(*physical.Run, io.Writer) (int64, error)) error {
	place, err := locate(ctx, path, r.query.Settings.Table.Stores)
	if err != nil {
		return err
	} else if err := cmp.Or(place.CheckFile(ctx), r.query.CheckPlace(ctx, place, "", r.state != nil)); err != nil {
		return err
	} else if r.state != nil {
		return r.state.WriteRemote(ctx, place, write)
	}
	return place.WriteFile(ctx, r.started(write), nil)
}

// started gives write a new run.
func (r *Result) started(write func(*physical.Run, io.Writer) (int64, error)) func(io.Writer) error {
	return func(w io.Writer) error {
		run, err := r.query.Start(nil)
		if err == nil {
			_, err = write(run, w)
		}
		return err
	}
}
