// Package budget keeps the decoders of all formats within a memory pool.
package budget

import (
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
)

// MostBatchBytes is what the strings of one column of a batch take where memory is ample.
const MostBatchBytes = 16 << 20

// smallBuffer is the size below which a buffer is part of a column's flat allowance.
const smallBuffer = 64 << 10

// A Reader is the budget of one reader, such as a worker's cursor over all its columns.
// A reader cannot spill, so it takes what it needs, and the operators have that much
// less. What would not fit the pool is refused before it is allocated.
type Reader struct {
	// MayCheckLate lets decoders give the values of a page before they have held and checked all of it.
	MayCheckLate bool

	account    *memory.Account
	held       int64
	batchBytes int
	isTight    bool
}

// NewReader returns the budget of one of some readers, which has so many columns of
// strings or nested values.
func NewReader(account *memory.Account, readers, longColumns int) *Reader {
	const leastBatchBytes, ample = 128 << 10, 1 << 30
	each := account.Limit() / int64(readers)
	batchBytes := min(max(each/32/int64(max(longColumns, 1)), leastBatchBytes), MostBatchBytes)
	return &Reader{account: account, batchBytes: int(batchBytes), isTight: each < ample}
}

// NewMeter returns a meter for one column, or for one chunk of a sequence.
func (r *Reader) NewMeter() *Meter { return &Meter{reader: r} }

// Private returns a budget that answers only to a limit, which is none if it is 0.
func Private(limit int64) *Reader {
	return NewReader(memory.NewPool(limit).NewAccount(), 1, 1)
}

// A Meter counts the large buffers of one decoder. A nil Meter allows anything.
type Meter struct {
	reader  *Reader
	buffers map[any]int64 // the most that each has held, since decoders keep that memory
	held    int64
}

// Metered is a scan.Column or a scan.Chunk that asks a meter before it allocates.
type Metered interface{ SetMeter(*Meter) }

// Sized is a scan.Sequence whose chunks may be large.
type Sized interface {
	// ChunkSize estimates the memory of a chunk from the first few, or returns 0.
	ChunkSize() int64
}

// Holder is a scan.File that keeps more in memory than its footer.
type Holder interface{ Held() int64 }

// Hold allows a buffer, which goes by its address, to grow to so many bytes.
func (m *Meter) Hold(buffer any, bytes int, what string) error {
	if m == nil || bytes < smallBuffer {
		return nil
	}
	more := int64(bytes) - m.buffers[buffer]
	if more <= 0 {
		return nil
	}
	if err := m.Pass(int(more), what); err != nil {
		return err
	}
	if m.buffers == nil {
		m.buffers = make(map[any]int64)
	}
	m.buffers[buffer] += more
	m.add(more)
	return nil
}

// Pass allows so many bytes for a moment.
func (m *Meter) Pass(bytes int, what string) error {
	if m == nil || bytes < smallBuffer {
		return nil
	}
	total := m.reader.held + int64(bytes)
	if m.reader.held > int64(bytes) {
		what += ", with the rest that is being read,"
	}
	return m.reader.account.Check(what, total)
}

// Resize is Hold and [mem.Resize]. It lets go of a large buffer before it makes a larger one.
func (m *Meter) Resize(buffer *[]byte, bytes int, what string) error {
	if err := m.Hold(buffer, bytes, what); err != nil {
		return err
	}
	if bytes > cap(*buffer) && bytes > m.BatchBytes() {
		*buffer = nil
		*buffer = mem.Make[byte](bytes + bytes/16) // the next may be a little larger, and what is not touched takes no memory
	}
	*buffer = mem.Resize(*buffer, bytes)
	return nil
}

// Reset stops counting the buffers, and reports whether they are so large that the
// decoder must be dropped, since it would keep them uncounted.
func (m *Meter) Reset() (drop bool) {
	drop = m.held > m.reader.account.Limit()/8
	clear(m.buffers)
	m.add(-m.held)
	return drop
}

func (m *Meter) add(bytes int64) {
	if bytes != 0 {
		m.held += bytes
		m.reader.held += bytes
		m.reader.account.Grow(bytes)
	}
}

// BatchBytes returns about the most that the strings of one column of a batch should take.
func (m *Meter) BatchBytes() int {
	if m == nil {
		return MostBatchBytes
	}
	return m.reader.batchBytes
}

// IsTight reports whether memory is so short that a decoder should measure its values,
// at some cost, and not trust their mean size.
func (m *Meter) IsTight() bool { return m != nil && m.reader.isTight }

// MayCheckLate returns that of the reader.
func (m *Meter) MayCheckLate() bool { return m != nil && m.reader.MayCheckLate }
