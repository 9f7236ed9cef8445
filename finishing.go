package sluice

import (
	"errors"
	"io"
	"os"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow/array"
)

// A finishingReader calls finish after its last record.
type finishingReader struct {
	array.RecordReader
	finish   func() error // nil once it is called
	retained atomic.Int64 // negative once a Release has ended the reading
	err      error
}

func (f *finishingReader) Next() bool {
	if f.RecordReader.Next() {
		return true
	}
	if f.finish != nil && f.retained.Load() >= 0 && f.RecordReader.Err() == nil {
		f.err, f.finish = f.finish(), nil
	}
	return false
}

func (f *finishingReader) Release() {
	f.retained.Add(-1)
	f.RecordReader.Release()
}

func (f *finishingReader) Retain() {
	f.retained.Add(1)
	f.RecordReader.Retain()
}

func (f *finishingReader) Err() error { return errors.Join(f.RecordReader.Err(), f.err) }

func syncIfFile(w io.Writer) error {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file.Sync()
		}
	}
	return nil
}
