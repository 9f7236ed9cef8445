package scan

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/work"
)

const (
	pipeBufferSize = 256 << 10
	// pipePause is how long a pipe is waited for, in all, before the rows so far are passed on.
	pipePause = time.Second
	// samplePauses is how many times as long the first rows wait while more trickle in, since they give the types.
	samplePauses = 5
)

// A pipeReader has a goroutine read its input, since nothing can interrupt that.
type pipeReader struct {
	arrivals chan arrival
	closed   chan struct{}
	close    func()
	pauses   bool          // whether Paused ever says so
	patience time.Duration // what is left of the wait for more

	arrival      // what is left of the latest
	paused  bool // since then
}

// An arrival is valid until the next has been received.
type arrival struct {
	data []byte
	err  error // that comes after the data
}

func newPipeReader(open func() (io.ReadCloser, error), pauses bool) *pipeReader {
	r := &pipeReader{arrivals: make(chan arrival), closed: make(chan struct{}), pauses: pauses, patience: samplePauses * pipePause}
	r.close = sync.OnceFunc(func() { close(r.closed) })
	go func() { r.send(arrival{err: work.Catch(func() error { return r.pump(open) })}) }()
	return r
}

func (r *pipeReader) pump(open func() (io.ReadCloser, error)) error {
	input, err := open()
	if err != nil {
		return err
	}
	defer input.Close()
	buffer, spare := make([]byte, pipeBufferSize), make([]byte, pipeBufferSize)
	for err == nil {
		var n int
		n, err = input.Read(buffer)
		if n == 0 {
			continue
		} else if !r.send(arrival{data: buffer[:n]}) {
			return errClosed
		}
		buffer, spare = spare, buffer
	}
	return err
}

func (r *pipeReader) send(a arrival) bool {
	select {
	case r.arrivals <- a:
		return true
	case <-r.closed:
		return false
	}
}

// receive waits for the next arrival, unless an alarm comes first.
func (r *pipeReader) receive(alarm <-chan time.Time) {
	select {
	case r.arrival = <-r.arrivals:
		r.paused = false
	case <-r.closed:
		r.err = errClosed
	case <-alarm:
		r.paused = true
	}
}

func (r *pipeReader) isDry() bool { return len(r.data) == 0 && r.err == nil }

// Paused reports whether the pipe has nothing now, and what it has given has waited long enough for more.
func (r *pipeReader) Paused() bool {
	if r.pauses && r.isDry() && !r.paused {
		begun := time.Now()
		r.receive(time.After(min(r.patience, pipePause)))
		r.patience -= time.Since(begun)
		if r.paused {
			r.patience = pipePause
		}
	}
	return r.pauses && r.isDry()
}

func (r *pipeReader) Read(dst []byte) (int, error) {
	if r.isDry() {
		r.receive(nil)
	}
	if len(r.data) == 0 {
		return 0, r.err
	}
	n := copy(dst, r.data)
	r.data = r.data[n:]
	return n, nil
}

// peek returns the first size bytes, or those that come before a pause or the end.
func (r *pipeReader) peek(size int) ([]byte, error) {
	var start []byte
	for len(start) < size && r.err == nil && (!slices.Contains(start, '\n') || !r.Paused()) {
		if r.isDry() {
			r.receive(nil)
		}
		start, r.data = append(start, r.data...), nil
	}
	r.data = start
	if r.err != nil && r.err != io.EOF { //nolint:errorlint // a wrapped one is a failure
		return nil, r.err
	}
	return start[:min(len(start), size)], nil
}
