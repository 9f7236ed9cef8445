package remote

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestHowLongFaultsAreBorne(t *testing.T) {
	for _, c := range []struct {
		fault        error
		lasts        time.Duration
		least, most  time.Duration
		wantsFailure bool
	}{
		{Passing(io.EOF), 80 * time.Second, 80 * time.Second, 85 * time.Second, false},
		{Passing(io.EOF), time.Hour, 90 * time.Second, 95 * time.Second, true},
		{Unreached(io.EOF), time.Second, time.Second, 4 * time.Second, false},
		{Unreached(io.EOF), time.Hour, 2 * time.Second, 7 * time.Second, true},
		{errors.New("EOF, and final"), time.Hour, 0, 0, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := Patience(0).Retry(t.Context(), func() error {
				if time.Since(start) < c.lasts {
					return c.fault
				}
				return nil
			})
			took := time.Since(start)
			if took < c.least || took > c.most || strings.HasPrefix(fmt.Sprint(err), "EOF") != c.wantsFailure || errors.Is(err, io.EOF) {
				t.Errorf("%+v: got %v after %s", c, err, took)
			}
			if errors.As(err, new(Outage)) != (c.wantsFailure && c.most > 0) {
				t.Errorf("%+v: %v is taken for the wrong kind", c, err)
			}
		})
	}
}
