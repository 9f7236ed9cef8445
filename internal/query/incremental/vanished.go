package incremental

import (
	"context"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
)

func (st *State) deleteVanished(context.Context, *store.Update, bridge.Destination) error {
	return query.Refusal("groups that have vanished cannot be deleted; pass --mode replace and --emit all")
}
