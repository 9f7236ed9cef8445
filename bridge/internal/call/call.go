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
