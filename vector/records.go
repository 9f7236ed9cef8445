package vector

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
)

// recordPartRows cuts large records, so that one of them occupies every worker.
const recordPartRows = 16 * BatchRows

// FromReader returns the records of r as a stream, without copying them. The
// caller releases r after closing the stream's cursors.
func FromReader(r array.RecordReader) Stream {
	fields := slices.Clone(r.Schema().Fields())
	for i := range fields {
		fields[i].Type = ValueType(fields[i].Type)
	}
	return &recordStream{schema: arrow.NewSchema(fields, nil), reader: r}
}

type recordStream struct {
	schema *arrow.Schema

	mu      sync.Mutex
	reader  array.RecordReader
	batch   *Batch // the reader's current record
	claimed int    // rows of batch
	parts   int
	ended   bool
}

func (s *recordStream) Schema() *arrow.Schema { return s.schema }

func (s *recordStream) Open() Cursor {
	n := s.schema.NumFields()
	return &recordCursor{stream: s, slices: make([]Buffer, n), out: Batch{Columns: make([]*Vector, n)}}
}

// advance moves to a record with unclaimed rows, if there is one.
func (s *recordStream) advance() (ok bool, err error) {
	for s.batch == nil || s.claimed == s.batch.Len {
		s.ended = s.ended || !s.reader.Next()
		if s.ended {
			return false, endError(s.reader)
		}
		if s.batch, err = FromRecord(s.reader.Record()); err != nil {
			return false, err
		}
		s.claimed = 0
	}
	if want, got := s.schema.NumFields(), len(s.batch.Columns); got != want {
		return false, fmt.Errorf("the schema has %d columns but a record has %d", want, got)
	}
	for i, column := range s.batch.Columns {
		if field := s.schema.Field(i); !arrow.TypeEqual(column.Type, field.Type) {
			return false, fmt.Errorf("column %q is declared as %s but holds %s", field.Name, field.Type, column.Type)
		}
	}
	return true, nil
}

// endError returns why r ended. Arrow's Parquet reader calls a plain end io.EOF.
func endError(r array.RecordReader) error {
	if err := r.Err(); err != io.EOF { //nolint:errorlint // a wrapped io.EOF is a truncated file
		return err
	}
	return nil
}

type recordCursor struct {
	stream   *recordStream
	record   arrow.Record // keeps the memory of batch alive
	batch    *Batch
	row, end int
	slices   []Buffer
	out      Batch
}

func (c *recordCursor) Claim(context.Context) (part int, ok bool, err error) {
	c.Close()
	s := c.stream
	s.mu.Lock()
	defer s.mu.Unlock()
	if ok, err := s.advance(); !ok {
		return 0, false, err
	}
	c.record, c.batch = s.reader.Record(), s.batch
	c.record.Retain()
	c.row, c.end = s.claimed, min(s.claimed+recordPartRows, s.batch.Len)
	s.claimed = c.end
	s.parts++
	return s.parts - 1, true, nil
}

func (c *recordCursor) Next(context.Context) (*Batch, error) {
	if c.row == c.end {
		return nil, nil
	}
	c.out.Len = min(BatchRows, c.end-c.row)
	for i, column := range c.batch.Columns {
		c.out.Columns[i] = c.slices[i].Slice(column, c.row, c.out.Len)
	}
	c.row += c.out.Len
	return &c.out, nil
}

func (c *recordCursor) Close() {
	if c.record != nil {
		c.record.Release()
		c.record = nil
	}
}
