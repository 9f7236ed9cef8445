package call

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestIsBroken(t *testing.T) {
	cause := errors.New("cause")
	for err, want := range map[error]bool{
		fmt.Errorf("reading: %w", io.ErrUnexpectedEOF):                 true,
		&net.OpError{Op: "dial", Err: cause}:                           true,
		&net.OpError{Op: "dial", Err: &net.DNSError{IsTimeout: true}}:  true,
		&net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}: false,
		&net.OpError{Op: "remote error", Err: cause}:                   false,
		context.Canceled: false,
	} {
		if got := IsBroken(err); got != want {
			t.Errorf("%v: got %v, want %v", err, got, want)
		}
	}
}

func TestGraceStartsWhenTheParentEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		parent, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		ctx, stop := Outlast(parent, time.Second)
		defer stop()
		<-ctx.Done()
		if got, want := time.Since(start), time.Minute+time.Second; got != want {
			t.Errorf("got the end after %v, want %v", got, want)
		}
	})
}
