// Package call has what all targets' calls to a server share.
package call

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// IsBroken reports whether an error is that of a connection which broke or could
// not be made.
func IsBroken(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op != "remote error" || // which is a refusal by TLS
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

// Outlast returns a context that ends some time after another. It is for a call whose
// outcome would only be hidden by cutting it short.
func Outlast(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel()
		case <-lasting.Done():
		}
	})
	return lasting, func() { stop(); cancel() }
}

// Confirmer is a direct session whose server can lose rows that it has taken. Its Send
// makes sure of the job's earlier rows, and Confirm does that where there is nothing to send.
type Confirmer interface {
	Confirm(ctx context.Context, rows int64) error
}

// Marker is a direct session that can settle a doubt only if it knows how the table stood
// before the packet first went. The job's progress keeps that mark for it.
type Marker interface {
	Mark(ctx context.Context) (string, error)
	// Remind comes before each Send of a packet that is in doubt.
	Remind(mark string)
}

// Swapper is a direct session that, in a replacement, sends its rows to a stage which then
// takes the table's place. A stage is known by the stamp that the table will have after that.
type Swapper interface {
	// NewStage makes an empty stage, in place of any other.
	NewStage(ctx context.Context) (stamp string, err error)
	// HasStage reports whether a stage is still there, or in the table's place, with so many
	// rows as far as the table's kind lets it tell. Packets then go to it.
	HasStage(ctx context.Context, stamp string, least, most int64) (bool, error)
	// Swap puts a stage in the table's place, unless it is there.
	Swap(ctx context.Context, stamp string) error
	// Unstage drops the stage, or the old rows after a swap.
	Unstage(ctx context.Context) error
}

// ErrNoStage stops a replacement that has to start over.
var ErrNoStage = errors.New("the stage is gone or has the wrong number of rows, or the table was altered; " +
	"run the load again, without a token")
