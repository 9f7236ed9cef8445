package bridge

import (
	"context"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/vector"
)

// Records returns the rows of s as Arrow records, in order. Each record owns its
// memory: retain one to keep it past the next call of Next. The workers start at
// the first Next, and stop at the end, at an error or at the reader's Release.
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
	var p *Packet
	if p, r.err = r.exchange.next(); p != nil {
		r.record, r.err = batchOf(p, r.schema).ToRecord(r.schema)
		*p = Packet{Limit: p.Limit} // the record keeps the memory
	}
	if r.record == nil {
		r.end()
	}
	return !r.ended
}

func (r *recordReader) dropRecord() {
	if r.record != nil {
		r.record.Release()
		r.record = nil
	}
}

func (r *recordReader) end() {
	if r.exchange != nil {
		r.exchange.stop()
	}
	r.exchange, r.ended = nil, true
}
