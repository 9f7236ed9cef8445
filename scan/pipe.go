package scan

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow/go/v14/arrow"
)

// stdinPath is the path of standard input.
const stdinPath = "-"

// describePipe is describe for standard input, a named pipe or a device.
func (s *source) describePipe(ctx context.Context, options *Options) (schema *arrow.Schema, err error) {
	r := newPipeReader(func() (io.ReadCloser, error) { return s.openPipe(options.Stdin) }, options.HeedsPauses)
	defer context.AfterFunc(ctx, r.close)()
	sample, err := r.peek(textSample)
	if err == nil {
		head := sample[:min(len(sample), HeadSize)]
		err = s.recognize(head, func() []byte { return sample }, options.Formats, func(later []Format) (err error) {
			if !s.isSequence() {
				return fmt.Errorf("%s cannot be read from a pipe, since its footer comes last; name a file instead",
					s.format.Name)
			}
			schema, err = s.keep(s.newPass(ctx, r, r.close, later))
			return err
		})
	}
	if err != nil {
		r.close()
		return nil, err
	}
	s.interrupt = r.close
	return schema, nil
}

// A pipeStore is a store of sluice's own, whose file is a pipe.
type pipeStore interface{ OpenPipe() (io.ReadCloser, error) }

func (s *source) openPipe(stdin io.Reader) (io.ReadCloser, error) {
	switch own, isOwn := s.store.(pipeStore); {
	case isOwn:
		return own.OpenPipe()
	case s.entry.Path != stdinPath:
		return os.Open(s.entry.Path)
	case stdin == nil:
		return io.NopCloser(os.Stdin), nil
	default:
		return io.NopCloser(stdin), nil
	}
}
