package incremental

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
)

// goneColumn marks the rows of a load that only deletes.
const goneColumn = "sluice: vanished"

// deleteVanished takes out of an upsert's table the stored groups that a recomputation lacks.
// It needs no record of its progress: the state has not advanced, and a delete may be repeated.
func (st *State) deleteVanished(ctx context.Context, recomputed *store.Update, to bridge.Destination) error {
	if err := recomputed.Complete(ctx); err != nil {
		return err
	}
	merge := mergeState{folder: st.folder, emit: store.Vanished, built: func(u *store.Update) { u.Survivors = recomputed }}
	build := func(tree logical.Node) logical.Node { return markGone(merge.rewrite(tree)) }
	run, err := st.Query.Build(build)
	if err != nil {
		return err
	}
	vanished, err := bridge.Write(ctx, io.Discard, bridge.CSV, run.Result, run.Limits)
	if err != nil || vanished == 0 {
		return err
	} else if run, err = st.Query.Build(build); err != nil {
		return err
	}
	deleting := bridge.Destination{
		Target: to.Target, Table: to.Table, Mode: bridge.Upsert, Key: to.Key, DeleteIf: goneColumn, NoProgress: true,
		RowsPerSecond: to.RowsPerSecond, BytesPerSecond: to.BytesPerSecond, Connections: to.Connections, RetryFor: to.RetryFor,
	}
	if _, err := bridge.Load(ctx, bridge.FromStream(run.Result, run.Limits), deleting); err != nil {
		return wording.Errorf("deleting the %d groups that have vanished (--mode replace with --emit all needs no deletes): %w", vanished, err)
	}
	if to.Notify != nil {
		to.Notify(fmt.Sprintf("groups that have vanished, and were deleted from the table: %d", vanished))
	}
	return nil
}

func markGone(tree logical.Node) logical.Node {
	gone := logical.Column{ID: logical.NewID(tree), Field: arrow.Field{Name: goneColumn, Type: arrow.FixedWidthTypes.Boolean}}
	return &logical.Project{Input: tree, Items: append(logical.Keep(tree.Columns()...), logical.Item{Column: gone, Expr: sql.Lit(true)})}
}
