package openmldb

import (
	"bytes"
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/emit"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vector"
)

// cheapOrder puts every entry at the head of its skip list: keys descend within a
// segment, and times ascend within a key. Ties stay in the order of their rows.
var cheapOrder = []sorting.Key{{Column: 0}, {Column: 1, Descending: true}, {Column: 2}}

func (l *lane) sendIndex(ctx context.Context, held *heldPartition) error {
	fields := make([]arrow.Field, len(entryTypes))
	for i, t := range entryTypes {
		fields[i].Type = t
	}
	entries := emit.Stream(func(_ context.Context, to emit.To) error { return l.emitEntries(held, to) }, fields...)
	sorted := emit.Sorted(entries, cheapOrder, l.sortBytes, l.encoder.options.TempDir)
	w := indexWriter{lane: l}
	var flattened [4]vector.Buffer
	err := vector.Drain(ctx, sorted, func(b *vector.Batch) error {
		flat := func(column int) *vector.Vector { return flattened[column].Flatten(b.Columns[column]) }
		keys, times, blocks := flat(1), vector.Values[int64](flat(2)), vector.Values[uint32](flat(3))
		for i, slot := range vector.Values[uint32](flat(0)) {
			if err := w.add(ctx, slot, keys.Bytes(i), times[i], blocks[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.flushOpen(ctx)
}

func (l *lane) emitEntries(held *heldPartition, to emit.To) error {
	for i := range held.chunks {
		e, err := l.reader.entries(&held.chunks[i])
		for from := 0; err == nil && from < len(e.slots); from += vector.BatchRows {
			err = to.Columns(e.batch(from, min(from+vector.BatchRows, len(e.slots))).Columns...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// The messages around a TimeEntry, from the outside in.
const (
	inIndex = iota
	inSegment
	inKey
	inList
	allLevels
)

// The most bytes of a TimeEntry, and of the messages around one without their key.
const (
	maxEntryBytes   = 18
	maxNestingBytes = 40
)

// An indexWriter nests ordered entries in index parts. A part may end after any entry,
// and the next then opens the same index, segment and key again.
type indexWriter struct {
	*lane
	starts [allLevels]int // of the open messages
	open   int
	slot   uint32
	key    []byte // in the open part
}

func (w *indexWriter) add(ctx context.Context, slot uint32, key []byte, time int64, block uint32) error {
	if len(w.part.Message)+len(key)+maxEntryBytes+2*maxNestingBytes > w.partBytes && w.part.Entries > 0 {
		if err := w.flushOpen(ctx); err != nil {
			return err
		}
	}
	switch {
	case slot>>segmentBits != w.slot>>segmentBits:
		w.closeTo(inIndex)
	case slot != w.slot:
		w.closeTo(inSegment)
	case w.open > inKey && !bytes.Equal(key, w.key):
		w.closeTo(inKey)
	}
	b := w.part.Message
	switch w.open {
	case inIndex:
		b, w.starts[inIndex] = wire.Begin(b, requestIndex)
		b = wire.AppendNumber(b, 1, uint64(w.encoder.table.innerIndex(w.encoder.indexes[slot>>segmentBits].number)))
		fallthrough
	case inSegment:
		b, w.starts[inSegment] = wire.Begin(b, 2)
		b = wire.AppendNumber(b, 1, uint64(slot&(1<<segmentBits-1)))
		fallthrough
	case inKey:
		b, w.starts[inKey] = wire.Begin(b, 2)
		b = wire.AppendBytes(b, 1, key)
		w.key = b[len(b)-len(key):]
		b, w.starts[inList] = wire.Begin(b, 2)
		b = wire.AppendNumber(b, 1, 0) // the key_entry_id of an inner index that has one list
	}
	b, start := wire.Begin(b, 2)
	w.part.Message = wire.End(wire.AppendNumber(wire.AppendNumber(b, 1, uint64(time)), 2, uint64(block)), start)
	w.open, w.slot = allLevels, slot
	w.part.Entries++
	return nil
}

// closeTo ends the messages from a level inwards.
func (w *indexWriter) closeTo(level int) {
	for ; w.open > level; w.open-- {
		w.part.Message = wire.End(w.part.Message, w.starts[w.open-1])
	}
}

func (w *indexWriter) flushOpen(ctx context.Context) error {
	w.closeTo(inIndex)
	return w.flush(ctx)
}
