package incremental

import (
	"context"
	"fmt"
	"io"

	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/internal/wholefile"
)

// WriteFile has write put a run's rows into a file, and advances the state once that has appeared.
func (st *State) WriteFile(ctx context.Context, path string, write func(*physical.Run, io.Writer) (rows int64, _ error)) error {
	if err := st.checkOutput(ctx, path); err != nil {
		return err
	}
	run, err := st.Start()
	if err != nil {
		return err
	}
	fill := func(w io.Writer) (int64, error) { return write(run.Run, w) }
	if st.commitsItself() {
		return st.advance(run, func(done store.Run) error { return st.folder.CommitWith(ctx, done, path, fill) })
	}
	return wholefile.Write(path, func(w io.Writer) error {
		_, err := fill(w)
		return err
	}, nil)
}

// checkOutput refuses a file that may have rows which the state will not give again. If a run
// has written it, but not committed, the state goes back to before that run.
func (st *State) checkOutput(ctx context.Context, path string) error {
	switch rewound, err := st.folder.Rewind(path); {
	case err != nil:
		return fmt.Errorf("removing the output of a run that was not committed: %w", err)
	case rewound:
		return st.reopen(ctx, nil)
	case st.EmitAll || st.Manual:
		return nil
	default:
		return st.folder.CheckOutput(path)
	}
}
