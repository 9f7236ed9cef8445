package bridge

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/bridge/internal/call"
)

// A direct session replaces a table by a swap, which cannot commit with the job's record.
// So the record names the stage from the start, and says that the job is done only after
// the swap, which any run may try again.

// swapper returns nil unless the session replaces in that way.
func (l *loader) swapper() call.Swapper {
	s, _ := l.direct.(call.Swapper)
	return s
}

// hasStage reports whether a replacement can go on from a checkpoint.
func (l *loader) hasStage(ctx context.Context, s Session, p checkpoint) (bool, error) {
	if l.swapper() == nil {
		rows, err := s.(Stager).Stage(ctx)
		return rows == p.Loaded, err
	}
	most := p.Loaded
	if p.Doubt != nil {
		most += p.Doubt.Row - p.Row
	}
	return l.swapper().HasStage(ctx, p.Stage, p.Loaded, most)
}

// prepareSwap gives a checkpoint its stage.
func (l *loader) prepareSwap(ctx context.Context, s Session, p *checkpoint) (err error) {
	if p.Stage == "" {
		if p.Stage, err = l.swapper().NewStage(ctx); err != nil {
			return err
		}
	}
	ok, err := l.hasStage(ctx, s, *p)
	if err == nil && !ok {
		return call.ErrNoStage
	}
	return err
}

// swap ends a replacement whose rows are all in its stage.
func (l *loader) swap(ctx context.Context, conn *connection) error {
	next := l.checkpoint
	err := l.retry(ctx, conn, func(s Session) error { return l.prepareSwap(ctx, s, &next) })
	if err == nil {
		err = l.retry(ctx, conn, func(Session) error { return l.swapper().Swap(ctx, next.Stage) })
	}
	if err == nil && l.recorded {
		err = l.forgetOthers(ctx, conn.session.(Ledger))
	}
	if err != nil {
		return fmt.Errorf("replacing the old rows: %w", err)
	}
	next.Done = true
	return l.note(ctx, next)
}

// dropStage is for either way of replacing.
func (l *loader) dropStage(ctx context.Context, s Session) error {
	if l.swapper() != nil {
		return l.swapper().Unstage(ctx)
	}
	return s.(Stager).Unstage(ctx)
}
