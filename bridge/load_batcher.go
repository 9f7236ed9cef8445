package bridge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

const (
	defaultPacketBytes = 4 << 20
	// upsertPacketBytes is larger, since each packet of an upsert may pass over all of a table's pages.
	// One of twice the size takes PostgreSQL a sixth less work for each row.
	upsertPacketBytes = 16 << 20
	minPacketBytes    = 64 << 10
	// copyBytes is what a worker hands to the batcher at once.
	copyBytes = 256 << 10
	// loadAheadBytes is what a worker may hold of those. More gains little, since
	// targets are slower than scans, and touching new memory is not free.
	loadAheadBytes = 2 << 20
	// maxGrowth is how many times their bytes as vectors a txBatch's rows may take when
	// encoded. Names, replicas and index entries make short rows grow far more.
	maxGrowth  = 3
	sampleRows = 16
	// maxFilling is how long a txBatch waits for more rows from a slow source.
	maxFilling = time.Second
	// idlePeriod is how often the batcher looks at the time while no rows come.
	idlePeriod = maxFilling / 4
)

var (
	errLimit  = errors.New("the run has reached its limit")
	errUnlike = inventory.ErrUnlike
)

// A batcher cuts a reading's rows, in order, into txBatches. It hands one over when it
// has seen the row after it, so that the last is known as such, or when the source
// pauses. If that pause was its end, the last txBatch is empty.
type batcher struct {
	*loader
	schema            *arrow.Schema // of the reading
	empty, full       chan *txBatch
	maxRows, maxBytes int

	at      position // of the next row
	resume  position // where the run's own rows start
	skip    int64    // the rows still before that
	doubted int64    // the rows after that which have to make up the first txBatch
	part    int
	taken   int64 // rows that were put into txBatches

	txBatch      *txBatch // being filled
	last         turn     // of the one before
	encodedBytes int      // of a row, in the latest sample
	sampled      bool     // whether that was for this txBatch
	slicer       batches.Mover
	scratch      []byte
}

func newBatcher(l *loader, txBatches int) *batcher {
	b := &batcher{
		loader: l, empty: make(chan *txBatch, txBatches), full: make(chan *txBatch, txBatches), part: -1,
		maxRows: math.MaxInt32, maxBytes: cmp.Or(l.PacketBytes, l.promise.PacketBytes, defaultPacketBytes), last: newTurn(0),
		resume: l.checkpoint.position, skip: l.checkpoint.Skip, schema: l.reading.Rows.Schema(),
	}
	if l.request.Mode == Upsert && l.direct == nil {
		b.maxBytes = cmp.Or(l.PacketBytes, l.promise.PacketBytes, upsertPacketBytes)
	}
	b.at = position{Place: b.resume.Place, Row: b.resume.Row - b.resume.Skip, Digest: b.resume.Before, Before: b.resume.Before}
	if doubt := l.checkpoint.Doubt; doubt != nil {
		b.doubted = doubt.Row - b.resume.Row
	}
	close(b.last.started)
	close(b.last.committed)
	if memory := l.reading.Limits.Memory; memory > 0 {
		b.maxBytes = int(min(int64(b.maxBytes), max(memory/int64((1+maxGrowth)*txBatches), minPacketBytes)))
	}
	if l.throttle.rows != nil && l.held == nil {
		b.maxRows = int(min(max(l.RowsPerSecond/throttledCommits, 1), math.MaxInt32))
	}
	if l.throttle.bytes != nil && l.held == nil { // encoded rows tend to be larger
		b.maxBytes = int(min(int64(b.maxBytes), l.BytesPerSecond/(2*throttledCommits)))
	}
	for range txBatches {
		b.empty <- &txBatch{loader: l, encoder: l.newEncoder()}
	}
	return b
}

func (b *batcher) run(ctx context.Context) error {
	defer close(b.full)
	limits := b.reading.Limits
	ahead := int64(loadAheadBytes * work.Threads(limits.Workers))
	limits.Memory = min(cmp.Or(limits.Memory, ahead), ahead)
	if b.Limit > 0 {
		limits.Memory = 1 // what is read ahead may not be needed
	}
	b.begin(<-b.empty)
	newEncoder := func() Encoder { return &copier{fields: b.schema.Fields()} }
	copies := startExchange(ctx, b.reading.Rows, limits, copyBytes, newEncoder)
	err := b.feed(ctx, copies)
	copies.stop()
	if errors.Is(err, errLimit) {
		if b.held() > 0 {
			b.handOver(false)
		}
		return nil
	} else if err = cmp.Or(err, b.reconcile()); err == nil {
		b.handOver(true)
	}
	return err
}

func (b *batcher) feed(ctx context.Context, copies *exchange) error {
	alarm := time.AfterFunc(idlePeriod, copies.hurry)
	defer alarm.Stop()
	for {
		alarm.Reset(idlePeriod)
		copied, err := copies.next()
		switch {
		case copied != nil:
			err = b.addCopy(ctx, copied)
		case !errors.Is(err, errIdle):
			return err
		case b.held() > 0 && b.taken >= b.doubted && time.Since(b.txBatch.begun) >= maxFilling:
			err = b.passOn(ctx)
		default:
			continue
		}
		if err != nil {
			return err
		}
	}
}

func (b *batcher) addCopy(ctx context.Context, copied *Packet) error {
	if b.reading.Place != nil && copied.part != b.part {
		place := b.reading.Place(copied.part)
		if !bytes.Equal(place, b.resume.Place) {
			b.passVanished()
		}
		b.part = copied.part
		b.reach(place)
	}
	if bad, ok := copied.Body.(*vector.BadRow); ok {
		return b.add(ctx, &vector.Batch{Len: 1}, bad, len(bad.Text))
	}
	return b.add(ctx, batchOf(copied, b.schema), nil, copied.Size()/copied.Rows)
}

// reach notes that the next row is the first at a place.
func (b *batcher) reach(place []byte) { b.at.Place, b.at.Skip, b.at.Before = place, 0, b.at.Digest }

// passVanished is for a run that has had no row of the part that it resumes. In a source that
// may differ they have expired, and so there is none to pass over. A direct session's may lie further on.
func (b *batcher) passVanished() {
	if b.part < 0 && b.reading.Place != nil && len(b.reading.Keys) > 0 && b.direct == nil {
		b.at, b.skip, b.resume.Skip = b.resume, 0, 0
	}
}

// reconcile checks, at the end of the reading, that every row of it has arrived.
func (b *batcher) reconcile() error {
	b.passVanished()
	if b.skip > 0 {
		return errUnlike
	}
	if b.reading.Counts != nil {
		if c, arrived := b.reading.Counts(), b.resume.Skip+b.taken; c.Passing && c.Read-c.Filtered != arrived {
			return fmt.Errorf("the counts do not add up: %d rows were read and %d filtered, but %d arrived",
				c.Read, c.Filtered, arrived)
		}
	}
	return nil
}

// add takes the rows of a batch, or else the one bad row that it stands for.
func (b *batcher) add(ctx context.Context, batch *vector.Batch, bad *vector.BadRow, rowBytes int) error {
	from := int(min(b.skip, int64(batch.Len)))
	if from > 0 {
		b.advance(batch, 0, from)
		b.tally.passed.Add(int64(from))
		b.skip -= int64(from)
		if b.skip == 0 && b.at.Digest != b.resume.Digest {
			return errUnlike
		}
	}
	for from < batch.Len {
		if !b.sampled && bad == nil {
			b.sample(b.slicer.Slice(batch, from, min(batch.Len-from, sampleRows)))
		}
		rowBytes := max(rowBytes, b.encodedBytes/maxGrowth)
		n, err := b.room(ctx, rowBytes+1)
		if err != nil {
			return err
		}
		n = min(n, batch.Len-from)
		if bad != nil {
			b.txBatch.addBad(bad)
		} else if err := b.txBatch.add(b.slicer.Slice(batch, from, n)); err != nil {
			return err
		}
		b.advance(batch, from, n)
		b.txBatch.bytes, b.taken, from = b.txBatch.bytes+n*rowBytes, b.taken+int64(n), from+n
		b.txBatch.reserve(b.maxBytes)
	}
	return nil
}

// sample finds out what rows take when encoded. If one is bad, the txBatch will tell.
func (b *batcher) sample(rows *vector.Batch) {
	p, batch := b.txBatch, &vector.Batch{Len: rows.Len}
	for _, column := range b.carried {
		batch.Columns = append(batch.Columns, rows.Columns[column])
	}
	p.packet.Reset()
	err := p.encoder.Encode(&p.packet, batch)
	if bad, ok := errors.AsType[*RowError](err); ok && 1 < bad.Row && bad.Row <= int64(rows.Len) {
		b.sample(new(batches.Mover).Slice(rows, 0, int(bad.Row)-1))
	} else if b.sampled = err == nil; b.sampled {
		b.encodedBytes = p.packet.Size() / rows.Len
	}
}

// room returns how many rows of a size the txBatch has room for, after handing over
// one that has none.
func (b *batcher) room(ctx context.Context, rowBytes int) (int, error) {
	left := cmp.Or(b.Limit, math.MaxInt64) - b.taken
	if left == 0 {
		return 0, errLimit
	} else if b.taken < b.doubted {
		return int(b.doubted - b.taken), nil
	}
	for {
		p, held := b.txBatch, b.held()
		n := int(min(int64(min(b.maxRows-held, (b.maxBytes-p.bytes)/rowBytes)), left))
		if held == 0 || n > 0 && b.taken != b.doubted && time.Since(p.begun) < maxFilling {
			if held == 0 {
				p.begun = time.Now()
			}
			return max(n, 1), nil
		}
		if err := b.passOn(ctx); err != nil {
			return 0, err
		}
	}
}

// held counts the txBatch's rows. It is negative while those of earlier runs pass.
func (b *batcher) held() int { return int(b.at.Row - b.txBatch.first) }

// passOn hands the txBatch over, and waits for an empty one.
func (b *batcher) passOn(ctx context.Context) error {
	b.handOver(false)
	if b.last.number == 1 {
		b.addConnections(ctx)
	}
	next, err := await(ctx, b.empty)
	if err == nil {
		b.begin(next)
	}
	return err
}

func (b *batcher) begin(p *txBatch) {
	b.txBatch, b.sampled = p, false
	p.reset(b.resume.Row + b.taken)
}

func (b *batcher) handOver(final bool) {
	p := b.txBatch
	p.end, p.final, p.before, p.turn = b.at, final, b.last, newTurn(b.last.number+1)
	b.last = p.turn
	b.full <- p
}

// advance moves the position past n rows of a batch.
func (b *batcher) advance(batch *vector.Batch, from, n int) {
	b.at.Row += int64(n)
	b.at.Skip += int64(n)
	if len(b.reading.Keys) == 0 || len(batch.Columns) == 0 || b.job.nameless || b.DryRun {
		return
	}
	for row := from; row < from+n; row++ {
		b.scratch = b.scratch[:0]
		for _, key := range b.reading.Keys {
			b.scratch = appendKey(b.scratch, batch.Columns[key], row)
		}
		b.at.Digest += hash64(b.scratch)
		if b.direct != nil && b.skip == 0 {
			b.txBatch.digests = append(b.txBatch.digests, b.at.Digest)
		}
	}
	// A count of rows would be wrong once compaction had removed any.
	if placeAt := private.Of(&b.reading).PlaceAt; placeAt != nil && b.reading.Place != nil {
		last := vector.Values[int64](batch.Columns[b.reading.Keys[0]])[from+n-1]
		b.reach(placeAt(b.part, last+1))
	}
}

// appendKey encodes a row of a flat vector for a digest, which users store.
func appendKey(dst []byte, v *vector.Vector, row int) []byte {
	start := len(dst)
	switch width := v.Kind.Width(); {
	case v.IsNull(row):
		return append(dst, 0)
	case width > 0:
		return append(append(dst, v.Data[row*width:][:width]...), 1)
	case v.Kind == vector.Bytes:
		dst = append(dst, v.Bytes(row)...)
	default:
		dst = format.JSON(v.Type)(dst, v, row)
	}
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(dst)-start)), 1)
}
