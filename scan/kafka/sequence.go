package kafka

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/vector"
)

const (
	// windowOffsets must not change, since loads and plans store the numbers of chunks.
	windowOffsets = 1 << 15

	leastFetchBytes, mostFetchBytes = 128 << 10, 1 << 20
	// textBytes is about the most JSON that is parsed at a time, so that it stays in the cache.
	textBytes = 256 << 10
)

// A sequence cuts a range into windows, and fetches nothing.
type sequence struct {
	*offsetRange
	notify func(string)
	// all is for a caller other than the scan, which says what it wants.
	all   func() (*jsontype.Request, error)
	dealt int64 // the offset at which the next window starts
	// latest serves many windows where compaction has left few records, or retention none.
	latest atomic.Pointer[stretch]
}

func newSequence(r *offsetRange, shapes *arrow.Schema, options scan.FileOptions) *sequence {
	all := func() (*jsontype.Request, error) {
		return jsontype.RequestAll(arrow.StructOf(shapes.Fields()...), options.Columns)
	}
	return &sequence{offsetRange: r, notify: options.Notify, all: sync.OnceValues(all), dealt: r.first}
}

// Schema leaves an error to the first chunk.
func (s *sequence) Schema() *arrow.Schema {
	all, _ := s.all()
	return all.Schema()
}

func (*sequence) Close() {}

func (s *sequence) Next(used scan.Chunk) (scan.Chunk, error) {
	if s.dealt == s.next {
		return nil, nil
	}
	w, ok := used.(*window)
	if !ok || w.feed != s.feed {
		w = &window{ctx: context.Background(), documents: jsontype.NewDocuments(), encoder: encoder{feed: s.feed}}
	}
	w.sequence, w.at, w.end = s, s.dealt, min(s.dealt+windowOffsets, s.next)
	w.waiting, w.parsing = nil, nil
	s.dealt = w.end
	return w, nil
}

// stretchAt returns one that has an offset. It tries not to fetch much past end.
func (s *sequence) stretchAt(ctx context.Context, offset, end int64, mostBytes int) (got *stretch, err error) {
	got = s.latest.Load()
	if got == nil || offset < got.from || offset >= got.to {
		bytes := mostBytes
		if got != nil {
			bytes = int(1.1 * float64(got.bytes) / float64(got.to-got.from) * float64(end-offset))
		}
		if got, err = s.fetch(ctx, offset, min(max(bytes, leastFetchBytes), mostBytes)); err != nil {
			return nil, err
		}
		s.latest.Store(got)
	}
	if got.isLost && !s.skipsLost {
		err := lost(s.partition, offset, got.to)
		if offset > s.first && (offset-s.first)%windowOffsets == 0 { // the worker of the window before may not have found out yet
			err = fmt.Errorf("%w; earlier offsets may be lost too", err)
		}
		return nil, err
	} else if got.isLost && s.notify != nil {
		s.notify(fmt.Sprintf("going on at offset %d, since those before it were deleted before they were read", got.to))
	}
	return got, nil
}

// A window is a chunk: the records at some offsets. They go through three steps, some at a time.
type window struct {
	ctx      context.Context
	sequence *sequence
	meter    *budget.Meter
	request  *jsontype.Request

	at, end int64         // the offsets yet to be fetched
	waiting []*kgo.Record // to be encoded
	parsing []*kgo.Record // whose JSON the documents have

	encoder
	documents jsontype.Documents
}

// Prepare is for the scan, which calls it before Advance. A resumed load has had the records before from.
func (w *window) Prepare(ctx context.Context, from int64) { w.ctx, w.at = ctx, max(w.at, from) }

// SetMeter implements [budget.Metered].
func (w *window) SetMeter(meter *budget.Meter) {
	w.meter = meter
	w.documents.SetMeter(meter)
}

// Want implements [jsontype.Chunk].
func (w *window) Want(request *jsontype.Request) {
	if request != w.request {
		w.request = request
		w.want(request.Fields)
		w.documents.Want(request)
	}
}

func (w *window) Advance(limit int) (int, error) {
	if w.request == nil {
		all, err := w.sequence.all()
		if err != nil {
			return 0, err
		}
		w.Want(all)
	}
	for {
		if w.parsing != nil {
			if n, err := w.documents.Advance(limit); n > 0 || err != nil {
				return n, err
			}
			w.parsing = nil
		}
		var err error
		switch {
		case len(w.waiting) > 0:
			err = w.encodeSome()
		case w.at < w.end:
			err = w.fetchSome()
		default:
			return 0, nil
		}
		if err != nil {
			return 0, err
		}
	}
}

func (w *window) Read(column int, picked *vector.Selection) (*vector.Vector, error) {
	return w.documents.Read(column, picked)
}

func (w *window) fetchSome() error {
	got, err := w.sequence.stretchAt(w.ctx, w.at, w.end, min(mostFetchBytes, w.meter.BatchBytes()))
	if err != nil {
		return err
	}
	w.waiting, w.at = got.within(w.at, w.end), got.to
	return w.meter.Hold(w, got.memory, "a batch of records")
}

func (w *window) encodeSome() error {
	w.reset()
	for len(w.ends) < len(w.waiting) && len(w.text) < textBytes {
		if err := w.add(w.ctx, w.waiting[len(w.ends)]); err != nil {
			return err
		}
	}
	w.parsing, w.waiting = w.waiting[:len(w.ends)], w.waiting[len(w.ends):]
	w.documents.Start(w.text, w.ends, func(document int, cause error) error { return w.fault(w.parsing[document], document, cause) })
	const copies = 2 // since strings are unescaped after the text
	return w.meter.Hold(&w.text, copies*len(w.text), "a record")
}
