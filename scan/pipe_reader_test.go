package scan

import (
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPipeThatTricklesPausesToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := io.Pipe()
		go func() {
			defer out.Close()
			for range 25 {
				_, _ = out.Write([]byte("1\n"))
				time.Sleep(pipePause * 3 / 10)
			}
		}()
		r := newPipeReader(func() (io.ReadCloser, error) { return in, nil }, true)
		defer r.close()
		var pauses []time.Duration
		for begun, err := time.Now(), error(nil); err == nil; _, err = r.Read(make([]byte, 8)) {
			if r.Paused() {
				pauses = append(pauses, time.Since(begun)/time.Millisecond)
			}
		}
		if want := []time.Duration{5000, 6100, 7300}; !slices.Equal(pauses, want) {
			t.Errorf("it paused at %d ms, want %d", pauses, want)
		}
	})
}
