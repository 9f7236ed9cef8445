package bridge

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/rejects"
	"github.com/sluice/sluice/vector"
)

// A packer is one worker of an exchange: it cuts its parts into packets. Where the
// cuts fall depends on the part alone, not on the worker or its past, unless the
// exchange is hurried.
type packer struct {
	exchange *exchange
	encoder  Encoder
	held     int // the bytes in the queues of its parts, under the exchange's lock

	mu       sync.Mutex // of the packet
	part     *part
	packet   *Packet // being filled, or nil
	rowBytes int     // the last rows' mean size, or 0 at the start of a part

	slicer batches.Mover
}

func newPacker(r *exchange, encoder Encoder) *packer { return &packer{exchange: r, encoder: encoder} }

func (w *packer) run(ctx context.Context, s vector.Stream) error {
	cursor := s.Open()
	defer cursor.Close()
	for ctx.Err() == nil {
		number, ok, err := cursor.Claim(ctx)
		if !ok || err != nil {
			return err
		}
		w.part, w.rowBytes = w.exchange.begin(number, w), 0
		err = w.drain(ctx, cursor)
		if bad, ok := errors.AsType[*RowError](err); ok {
			w.exchange.update(func() { w.part.bad = bad })
			// Earlier parts must finish, so this is no failure yet. The cursor stays
			// open, or a stage that waits for its part could take it for complete.
			<-ctx.Done()
			break
		} else if err != nil {
			return err
		}
		w.flush()
		w.exchange.update(func() { w.part.ended = true })
		// With a worker on every core, the consumer would wait for one until all of
		// them had run as far ahead as they may.
		runtime.Gosched()
	}
	return ctx.Err()
}

// drain encodes a part. A bad row, which only some streams give, is a packet of its own.
func (w *packer) drain(ctx context.Context, cursor vector.Cursor) error {
	for {
		err := vector.DrainPart(ctx, cursor, func(batch *vector.Batch) error { return w.add(ctx, batch) })
		bad, ok := errors.AsType[*vector.BadRow](err)
		if !ok {
			return err
		}
		w.flush()
		if err := w.pushBad(ctx, bad); err != nil {
			return err
		}
	}
}

func (w *packer) pushBad(ctx context.Context, body any) error {
	if err := w.exchange.await(ctx, w.part); err != nil {
		return err
	}
	w.exchange.push(w.part, &Packet{Rows: 1, Body: body})
	return nil
}

// pushUnfit passes on a row that the encoder has refused, after the rows before it.
func (w *packer) pushUnfit(ctx context.Context, row *vector.Batch, fault *RowError) error {
	w.push()
	flat := make([]*vector.Vector, len(row.Columns))
	for i, v := range row.Columns {
		flat[i] = new(vector.Buffer).Flatten(v)
	}
	return w.pushBad(ctx, unfitRow{fault, rejects.Values(w.exchange.rejectFilter.Schema(), flat, 0)})
}

// add encodes a batch. It offers the encoder only the rows that are likely to
// fit, so that few are converted twice.
func (w *packer) add(ctx context.Context, batch *vector.Batch) (err error) {
	const rowCopies = 5 // in its page, and in the packets between the encoder and the consumer
	if err := batches.CheckRows(w.exchange.account, "writing the longest row", batch, rowCopies); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for done, end := 0, batch.Len; done < batch.Len; { // end is where a row may be unfit
		if done >= end {
			end = batch.Len
		}
		if w.packet == nil {
			if w.packet, err = w.exchange.empty(ctx, w.part); err != nil {
				return err
			}
		}
		p, offered := w.packet, end-done
		rows, size := p.Rows, p.Size()
		if w.rowBytes > 0 {
			offered = min(offered, max((p.Limit-size)/w.rowBytes, 1))
		}
		err := w.encoder.Encode(p, w.slicer.Slice(batch, done, offered))
		switch bad, isBad := errors.AsType[*RowError](err); {
		case isBad && w.exchange.rejectFilter != nil && bad.Row > 1:
			end = done + int(bad.Row) - 1
			continue
		case isBad && w.exchange.rejectFilter != nil:
			if err := w.pushUnfit(ctx, w.slicer.Slice(batch, done, 1), bad); err != nil {
				return err
			}
			done++
			continue
		case isBad:
			bad.Row += int64(rows)
			fallthrough
		case err != nil:
			w.packet = nil
			return err
		}
		if taken := p.Rows - rows; taken > 0 {
			done += taken
			w.rowBytes = (p.Size()-size)/taken + 1
		} else if rows == 0 {
			return errors.New("an encoder left a packet empty")
		}
		if done < end || p.Size() >= p.Limit {
			w.push()
		}
	}
	return nil
}

func (w *packer) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.push()
}

// flushIfIdle is for another goroutine than the worker's.
func (w *packer) flushIfIdle() {
	if w.mu.TryLock() {
		defer w.mu.Unlock()
		w.push()
	}
}

func (w *packer) push() {
	if w.packet != nil && w.packet.Rows > 0 {
		sealPacket(w.encoder, w.packet)
		w.exchange.push(w.part, w.packet)
		w.packet = nil
	}
}
