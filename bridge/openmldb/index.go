package openmldb

import (
	"bytes"
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

// cheapOrder puts every entry at the head of its skip list: keys descend within a
// segment, and times ascend within a key. Ties stay in the order of their rows.
var cheapOrder = []sorting.Key{{Column: 0}, {Column: 1, Descending: true}, {Column: 2}}

func (l *lane) sendIndex(ctx context.Context, held *heldPartition) error {
	file := new(spill.Shared)
	file.Folder = l.encoder.options.TempDir
	sorted := sorting.Sort(&entryStream{reader: &l.reader, chunks: held.chunks}, sorting.Spec{
		Keys: cheapOrder, Window: sorting.Window{Limit: -1}, Workers: 1, Memory: l.sortBytes, Spill: file,
	})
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
		b, w.starts[inIndex] = beginMessage(b, requestIndex)
		b = appendNumber(b, 1, uint64(w.encoder.table.innerIndex(w.encoder.indexes[slot>>segmentBits].number)))
		fallthrough
	case inSegment:
		b, w.starts[inSegment] = beginMessage(b, 2)
		b = appendNumber(b, 1, uint64(slot&(1<<segmentBits-1)))
		fallthrough
	case inKey:
		b, w.starts[inKey] = beginMessage(b, 2)
		b = appendBytes(b, 1, key)
		w.key = b[len(b)-len(key):]
		b, w.starts[inList] = beginMessage(b, 2)
		b = appendNumber(b, 1, 0) // the key_entry_id of an inner index that has one list
	}
	b, start := beginMessage(b, 2)
	w.part.Message = endMessage(appendNumber(appendNumber(b, 1, uint64(time)), 2, uint64(block)), start)
	w.open, w.slot = allLevels, slot
	w.part.Entries++
	return nil
}

// closeTo ends the messages from a level inwards.
func (w *indexWriter) closeTo(level int) {
	for ; w.open > level; w.open-- {
		w.part.Message = endMessage(w.part.Message, w.starts[w.open-1])
	}
}

func (w *indexWriter) flushOpen(ctx context.Context) error {
	w.closeTo(inIndex)
	return w.flush(ctx)
}

// An entryStream is a partition's entries, as a stream of one part for one cursor.
type entryStream struct {
	reader  *holdReader
	chunks  []chunk
	claimed bool
	current entries
	next    int
}

func (*entryStream) Schema() *arrow.Schema {
	fields := make([]arrow.Field, len(entryTypes))
	for i, name := range []string{"slot", "key", "time", "block"} {
		fields[i] = arrow.Field{Name: name, Type: entryTypes[i]}
	}
	return arrow.NewSchema(fields, nil)
}

func (s *entryStream) Open() vector.Cursor { return s }

func (s *entryStream) Claim(context.Context) (part int, ok bool, err error) {
	ok, s.claimed = !s.claimed, true
	return 0, ok, nil
}

func (s *entryStream) Next(context.Context) (_ *vector.Batch, err error) {
	if s.next == len(s.current.slots) {
		if len(s.chunks) == 0 {
			return nil, nil
		}
		if s.current, err = s.reader.entries(&s.chunks[0]); err != nil {
			return nil, err
		}
		s.chunks, s.next = s.chunks[1:], 0
	}
	from := s.next
	s.next = min(from+vector.BatchRows, len(s.current.slots))
	return s.current.batch(from, s.next), nil
}

func (*entryStream) Close() {}
