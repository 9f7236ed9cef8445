package spill

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Writer writes batches, for one goroutine. The zero Writer is ready for use.
type Writer struct {
	encoder block.Encoder
	data    []byte
}

// Write appends a batch to a file. Its columns may have any form, or be nil.
func (w *Writer) Write(f *File, batch *vector.Batch) (_ Block, err error) {
	if w.data, err = w.encoder.Append(w.data[:0], batch); err != nil {
		return Block{}, err
	}
	return f.write(w.data)
}

// Reader reads batches back, for one goroutine. The zero Reader is ready for use.
type Reader struct {
	decoder block.Decoder
	data    []byte
}

// Read returns the batch in a block, with flat columns of the given types, which
// are nil for nil columns. It is valid until the next call.
func (r *Reader) Read(f *File, b Block, types []arrow.DataType) (*vector.Batch, error) {
	r.data = mem.Resize(r.data, b.Size)
	if err := f.read(r.data, b); err != nil {
		return nil, err
	}
	return r.decoder.Decode(r.data, types)
}
