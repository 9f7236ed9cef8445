package scan

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/work"
)

// stdinPath is the path of standard input.
const stdinPath = "-"

// describePipe is describe for standard input, a named pipe or a device.
func (s *source) describePipe(ctx context.Context, options *Options) (schema *arrow.Schema, err error) {
	// A goroutine of its own reads the input, since nothing can interrupt that.
	r, w := io.Pipe()
	release := sync.OnceFunc(func() { _ = r.CloseWithError(errClosed) })
	feed := func() error { return copyPipe(w, s.entry.Path, options.Stdin) }
	go func() { _ = w.CloseWithError(work.Catch(feed)) }()
	defer context.AfterFunc(ctx, release)()

	buffered := bufio.NewReaderSize(r, textSample)
	sample, err := buffered.Peek(textSample)
	if err == nil || errors.Is(err, io.EOF) {
		head := sample[:min(len(sample), HeadSize)]
		err = s.recognize(head, func() []byte { return sample }, options.Formats, func(later []Format) (err error) {
			if !s.isSequence() {
				return fmt.Errorf("%s cannot be read from a pipe, since its footer comes last; name a file instead",
					s.format.Name)
			}
			schema, err = s.keep(s.newPass(ctx, buffered, release, later))
			return err
		})
	}
	if err != nil {
		release()
		return nil, err
	}
	s.interrupt = release
	return schema, nil
}

func copyPipe(w io.Writer, path string, input io.Reader) error {
	if path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		input = file
	} else if input == nil {
		input = os.Stdin
	}
	const bufferSize = 256 << 10
	_, err := io.CopyBuffer(w, struct{ io.Reader }{input}, make([]byte, bufferSize)) // without its WriteTo
	return err
}
