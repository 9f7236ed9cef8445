package bridge

import (
	"context"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/vector"
)

// Records returns the rows of s as Arrow records, in order. Each record owns its
// memory: retain one to keep it, or a slice of its values, past the next call of Next.
// The workers start at the first Next, and stop at the end, at an error or at the
// reader's Release.
func Records(ctx context.Context, s vector.Stream, limits Limits) array.RecordReader {
	r := &recordReader{schema: s.Schema(), err: checkTypes(s.Schema())}
	r.start = func() *exchange {
		return startExchange(ctx, s, limits, outputPacketBytes, func() Encoder { return newCopier(r.schema, true) })
	}
	r.ended = r.err != nil
	r.Retain()
	return r
}

type recordReader struct {
	references atomic.Int64
	schema     *arrow.Schema
	start      func() *exchange
	exchange   *exchange
	record     arrow.Record
	packet     *Packet // that the record is a view of
	loans      []loan  // by column of the record
	ended      bool
	err        error
}

func (r *recordReader) Schema() *arrow.Schema { return r.schema }
func (r *recordReader) Record() arrow.Record  { return r.record }
func (r *recordReader) Err() error            { return r.err }
func (r *recordReader) Retain()               { r.references.Add(1) }

func (r *recordReader) Release() {
	if r.references.Add(-1) == 0 {
		r.dropRecord()
		r.end()
	}
}

func (r *recordReader) Next() bool {
	r.dropRecord()
	if r.ended {
		return false
	}
	if r.exchange == nil {
		r.exchange = r.start()
	}
	if r.packet, r.err = r.exchange.next(); r.packet != nil {
		r.record, r.err = batchOf(r.packet, r.schema).ToRecord(r.schema)
	}
	if r.record == nil {
		r.end()
		return false
	}
	r.loans = make([]loan, r.record.NumCols())
	for i, column := range r.record.Columns() {
		// Strings are never lent, since Arrow hands them out as Go strings, which must not change.
		if t := column.DataType(); vector.KindOf(t).Width() > 0 || t.ID() == arrow.FIXED_SIZE_BINARY {
			r.loans[i].lend(column.Data().Buffers())
		}
	}
	return true
}

// dropRecord leaves the packet only the memory that nobody else refers to.
func (r *recordReader) dropRecord() {
	if r.record == nil {
		return
	}
	r.record.Release()
	builders := r.packet.Body.([]vector.Builder)
	for i := range builders {
		if !r.loans[i].isRepaid() {
			builders[i], r.packet.reserved = vector.Builder{}, false
		}
	}
	r.record, r.packet = nil, nil
}

func (r *recordReader) end() {
	if r.exchange != nil {
		r.exchange.stop()
	}
	r.exchange, r.ended = nil, true
}

// A loan is the allocator of one column's buffers, which tells it when Arrow's
// reference counts have let go of them.
type loan struct {
	memory.GoAllocator
	lent  int32
	freed atomic.Int32
}

// lend replaces each buffer with a counted one over the same bytes.
func (l *loan) lend(buffers []*memory.Buffer) {
	for i, plain := range buffers {
		if plain != nil {
			counted := memory.NewResizableBuffer(l)
			counted.Reset(plain.Bytes())
			buffers[i] = memory.SliceBuffer(counted, 0, plain.Len()) // which does not call itself mutable
			counted.Release()
			l.lent++
		}
	}
}

func (l *loan) Free([]byte) { l.freed.Add(1) }

func (l *loan) isRepaid() bool { return l.lent > 0 && l.freed.Load() == l.lent }
