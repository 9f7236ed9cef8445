package records

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/ipc"

	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
)

// Pipe returns a store whose one file is a pipe, which carries some structs as an Arrow stream.
func Pipe[T any](rows iter.Seq2[T, error]) (scan.Store, error) {
	builder, err := newBuilder[T]()
	if err != nil {
		return nil, err
	}
	return &pipe{write: func(w io.Writer) error {
		stream := ipc.NewWriter(w, ipc.WithSchema(builder.Schema()))
		err := builder.each(rows, func(record arrow.Record) error { return stream.Write(record) })
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // which would pass for the stream's own
			return errors.New(err.Error())
		} else if err != nil {
			return err
		}
		return stream.Close()
	}}, nil
}

type pipe struct {
	write  func(io.Writer) error
	opened atomic.Bool
}

var errReadOnce = errors.New("an iterator is read once, as a pipe is")

func (*pipe) Stat(_ context.Context, path string) (scan.Entry, error) {
	return scan.Entry{Path: path, Size: -1}, nil
}

func (*pipe) List(context.Context, string) ([]scan.Entry, error) { return nil, errReadOnce }

func (*pipe) Open(context.Context, scan.Entry) (scan.Object, error) { return nil, errReadOnce }

// OpenPipe starts the iterator, which stops once the reader is closed.
func (p *pipe) OpenPipe() (io.ReadCloser, error) {
	if p.opened.Swap(true) {
		return nil, errReadOnce
	}
	r, w := io.Pipe()
	go func() { w.CloseWithError(work.Catch(func() error { return p.write(w) })) }()
	return r, nil
}
