package sluice

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/wholefile"
	"github.com/sluice/sluice/scan"
)

// WriteFile is Write to a regular file, which appears whole or not at all. It replaces
// none of the query's inputs, and no file with rows that a [State] will not give again.
func (r *Result) WriteFile(ctx context.Context, path string, format bridge.Format) (rows int64, err error) {
	if err := r.checkOutput(ctx, path); err != nil {
		return 0, err
	}
	p, err := r.start()
	if err != nil {
		return 0, err
	}
	write := func(w io.Writer) (_ int64, err error) {
		rows, err = bridge.Write(ctx, w, format, p.Result, p.Limits)
		return rows, err
	}
	if r.state != nil && !r.state.manual {
		err = r.state.advance(p, func(run store.Run) error { return r.state.folder.CommitWith(ctx, run, path, write) })
		return rows, err
	}
	err = wholefile.Write(path, func(w io.Writer) error {
		_, err := write(w)
		return err
	}, nil)
	return rows, err
}

// checkOutput also takes a state back before a run that has written the file, but not committed.
func (r *Result) checkOutput(ctx context.Context, path string) error {
	st, inputs := r.state, r.listedFiles()
	if st != nil {
		inputs = st.listed
	}
	if isInput(ctx, path, inputs, r.settings.table.Stores[""]) {
		return refusal("the output, %s, is a file that the query reads; name another", path)
	} else if store.IsOwn(path) {
		return refusal("the output, %s, is named as the files of a state are; name another", path)
	} else if st == nil {
		return nil
	}
	if rewound, err := st.folder.Rewind(path); err != nil {
		return fmt.Errorf("removing the output of a run that was not committed: %w", err)
	} else if rewound {
		return r.reopen(ctx, nil)
	}
	if st.emitAll || st.settings.state.manual {
		return nil
	}
	return st.folder.CheckOutput(path)
}

// isInput takes the store of paths without a scheme, or nil for the usual one.
func isInput(ctx context.Context, path string, inputs []scan.Entry, local scan.Store) bool {
	isOutput := wholefile.Leads(path)
	resolver, resolves := local.(scan.Resolver)
	return slices.ContainsFunc(inputs, func(file scan.Entry) bool {
		if local == nil {
			return isOutput(file.Path)
		} else if !resolves {
			return false
		}
		location, _ := resolver.Resolve(ctx, file.Path)
		return isOutput(location)
	})
}
