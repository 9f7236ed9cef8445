package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// Source makes one try to fill dst with a file's bytes from offset on. If it brings
// fewer, it says why. After a [Passing] fault it is asked for the rest.
type Source func(ctx context.Context, dst []byte, offset int64) (n int, err error)

// StallTimeout is how long a connection may be silent.
const StallTimeout = 30 * time.Second

var errStalled = errors.New("the server stopped sending")

// fill reads all of dst from offset on. Each byte that arrives renews the patience.
func (o *Object) fill(ctx context.Context, dst []byte, offset int64) error {
	for len(dst) > 0 {
		err := o.pool.Patience.Retry(ctx, func() error {
			n, err := o.source(ctx, dst, offset)
			dst, offset = dst[n:], offset+int64(n)
			if _, passing := errors.AsType[fault](err); passing && n > 0 {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Streamed returns a source that requests a body for each range. A body that breaks
// off or falls silent is a passing fault.
func Streamed(request func(ctx context.Context, offset, length int64) (io.ReadCloser, error)) Source {
	return func(ctx context.Context, dst []byte, offset int64) (n int, err error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		body, err := request(ctx, offset, int64(len(dst)))
		if err != nil {
			return 0, err
		}
		defer body.Close()
		watchdog := time.AfterFunc(StallTimeout, func() { cancel(errStalled) })
		defer watchdog.Stop()
		for n < len(dst) && err == nil {
			var got int
			got, err = body.Read(dst[n:])
			n, err = n+got, cmp.Or(context.Cause(ctx), err)
			watchdog.Reset(StallTimeout)
		}
		if n == len(dst) {
			return n, nil
		}
		return n, Passing(fmt.Errorf("the transfer broke off at byte %d: %w", offset+int64(n), err))
	}
}
