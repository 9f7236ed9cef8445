package bridge

import (
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/vector"
)

// Packet is consecutive rows in the form that an output or a target takes.
type Packet struct {
	Rows int
	// Limit is the size that the packet should stay within, or 0 for any.
	Limit int
	// Data holds the rows if their form is bytes.
	Data []byte
	// Body holds them otherwise, in about BodyBytes of memory. Reset leaves it in
	// place, for an encoder to reuse when it finds Rows at 0.
	Body      any
	BodyBytes int

	// For a [Direct] session: the packet has the job's rows from First to Last, which
	// count from 1, but for bad ones. Doubted, if not zero, is when they were first sent
	// without a clear answer.
	First, Last int64
	Doubted     time.Time

	reserved  bool
	part      int    // of the stream
	partition string // the folders of an output's file
}

// Size returns the bytes that the rows take.
func (p *Packet) Size() int { return len(p.Data) + p.BodyBytes }

// Reset empties the packet and keeps its memory.
func (p *Packet) Reset() { p.Rows, p.Data, p.BodyBytes = 0, p.Data[:0], 0 }

// shouldReserve is true once, when the packet reaches a size from which it is
// likely to fill. Taking all its memory then spares the garbage of growing in steps.
func (p *Packet) shouldReserve(size int) bool {
	if p.reserved || size < p.Limit/32 {
		return false
	}
	p.reserved = true
	return true
}

// Encoder converts batches for one goroutine.
type Encoder interface {
	// Encode appends the rows of batch to p and adds their number to p.Rows. It
	// may stop before a row that would take p past its limit, unless p is empty.
	// p must not share memory with batch. A value that cannot be converted gives
	// a [*RowError], and leaves p.Rows as it was.
	Encode(p *Packet, batch *vector.Batch) error
}

// sealPacket lets an encoder do what takes all of a packet's rows, such as to compress them,
// while it still has them in its worker's cache.
func sealPacket(e Encoder, p *Packet) {
	if sealer, ok := e.(interface{ Seal(*Packet) }); ok {
		sealer.Seal(p)
	}
}

// RowError reports a row that cannot be converted or that a target refuses.
type RowError struct {
	// Row counts from 1: within the batch if the error comes straight from an
	// Encoder, within the packet if from a Session, and else within the result. A
	// Session that does not know the row leaves it 0.
	Row    int64
	Column string // empty if the row is at fault as a whole
	Value  string // shortened and escaped; empty if unknown
	Err    error
}

// NewRowError blames the value of v at index, which counts from 0. The cause
// continues a sentence that starts with the value, as in "does not fit smallint".
func NewRowError(column string, v *vector.Vector, index int, cause error) *RowError {
	return &RowError{Row: int64(index) + 1, Column: column, Value: value.Describe(v, index), Err: cause}
}

func (e *RowError) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("row %d: %s", e.Row, e.reason())
	}
	return fmt.Sprintf("row %d, column %q: %s", e.Row, e.Column, e.reason())
}

func (e *RowError) reason() string { return strings.TrimPrefix(e.Value+" "+e.Err.Error(), " ") }

func (e *RowError) Unwrap() error { return e.Err }

func checkTypes(schema *arrow.Schema) error {
	for _, field := range schema.Fields() {
		if vector.KindOf(field.Type) == vector.Unsupported {
			return fmt.Errorf("column %q: type %s is not supported", field.Name, field.Type)
		}
	}
	return nil
}

func checkText(checker *value.TextChecker, column string, v *vector.Vector) error {
	if row := checker.FirstInvalid(v); row >= 0 {
		return NewRowError(column, v, row, value.ErrNotText)
	}
	return nil
}
