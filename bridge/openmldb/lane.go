package openmldb

import (
	"context"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/wire"
)

// Fields of a BulkLoadRequest.
const (
	requestPart   = 3
	requestBlock  = 4
	requestBinlog = 5
	requestIndex  = 6
	requestEOF    = 7
)

// A lane makes the parts of one partition after another.
type lane struct {
	encoder *Encoder
	send    func(*Part) error
	// partBytes is where parts are cut. A row or an entry alone may take more, since it
	// was checked against the request's limit.
	partBytes int
	sortBytes int64 // 0 for no limit
	reader    holdReader
	part      Part
}

// newLane gives half of its memory to sorting, and half to a part's two buffers.
func newLane(e *Encoder, memory int64, send func(*Part) error) *lane {
	const leastPart = 64 << 10
	l := &lane{encoder: e, send: send, partBytes: e.requestBytes, sortBytes: memory / 2, reader: holdReader{file: &e.hold.file}}
	if memory > 0 {
		l.partBytes = int(min(int64(l.partBytes), max(memory/4, leastPart)))
	}
	return l
}

func (l *lane) run(ctx context.Context, partition int) error {
	held := &l.encoder.hold.partitions[partition]
	if held.rows == 0 {
		return nil
	}
	// Taking all memory at once spares the garbage of growing in steps.
	const rowOverhead = 36
	message := rowOverhead*held.rows + keyOverhead*held.entries + held.keyBytes
	l.part.Message = mem.Resize(l.part.Message, int(min(message, int64(l.partBytes))))
	l.part.Attachment = mem.Resize(l.part.Attachment, int(min(held.rowBytes, int64(l.partBytes))))
	l.begin(partition, 0)
	if err := l.sendData(ctx, held); err != nil {
		return err
	}
	if err := l.sendIndex(ctx, held); err != nil {
		return err
	}
	held.chunks = nil
	l.part.Message, l.part.EOF = wire.AppendNumber(l.part.Message, requestEOF, 1), true
	return l.flush(ctx)
}

func (l *lane) begin(partition, id int) {
	message := wire.AppendNumber(appendPartition(l.part.Message[:0], l.encoder.table.ID, partition), requestPart, uint64(id))
	l.part = Part{Partition: partition, ID: id, Message: message, Attachment: l.part.Attachment[:0]}
}

// flush sends the part and begins the next.
func (l *lane) flush(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	part := l.part
	err := l.send(&part)
	l.begin(l.part.Partition, l.part.ID+1)
	return err
}

func (l *lane) sendData(ctx context.Context, held *heldPartition) error {
	var offset uint64 // of a row among all of the partition
	for i := range held.chunks {
		c := &held.chunks[i]
		rows, err := l.reader.rows(c)
		if err != nil {
			return err
		}
		e, err := l.reader.entries(c)
		if err != nil {
			return err
		}
		stamp := wire.AppendNumber(nil, 3, uint64(c.time))
		p, taken, first := &l.part, 0, 0 // rows[:taken] are in the message, but not yet in the attachment
		for first < len(e.blocks) {
			size, before := rowSize(rows[taken:]), len(p.Message)
			message, next := l.appendRow(p.Message, &e, first, offset, size, stamp)
			p.Message = message
			if len(message)+len(p.Attachment)+taken+size > l.partBytes && p.Rows > 0 {
				p.Message, p.Attachment, rows, taken = message[:before], append(p.Attachment, rows[:taken]...), rows[taken:], 0
				if err := l.flush(ctx); err != nil {
					return err
				}
				continue
			}
			p.Rows, taken, first, offset = p.Rows+1, taken+size, next, offset+uint64(size)
		}
		p.Attachment = append(p.Attachment, rows...)
		if c.kept != nil {
			c.kept.rows = nil
		}
	}
	return l.flush(ctx)
}

// appendRow appends the DataBlockInfo and the BinlogInfo of the row whose entries start
// at first, and returns where those of the next row do.
func (l *lane) appendRow(b []byte, e *entries, first int, offset uint64, size int, stamp []byte) (_ []byte, next int) {
	block := e.blocks[first]
	for next = first + 1; next < len(e.blocks) && e.blocks[next] == block; {
		next++
	}
	b, start := wire.Begin(b, requestBlock)
	b = wire.AppendNumber(b, 1, uint64(next-first)) // ref_cnt
	b = wire.AppendNumber(b, 2, offset)
	b = wire.End(wire.AppendNumber(b, 3, uint64(size)), start)

	b, start = wire.Begin(b, requestBinlog)
	for i := first; i < next; i++ {
		b = appendDimension(b, 1, e.key(i), l.encoder.indexes[e.slots[i]>>segmentBits].number)
	}
	return wire.End(wire.AppendNumber(append(b, stamp...), 4, uint64(block)), start), next
}

// appendPartition appends the tid and the pid with which most requests start.
func appendPartition(b []byte, table uint32, partition int) []byte {
	return wire.AppendNumber(wire.AppendNumber(b, 1, uint64(table)), 2, uint64(partition))
}

func appendDimension(b []byte, field wire.Field, key []byte, index int) []byte {
	b, start := wire.Begin(b, field)
	return wire.End(wire.AppendNumber(wire.AppendBytes(b, 1, key), 2, uint64(index)), start)
}
