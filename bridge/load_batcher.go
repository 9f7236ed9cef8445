package bridge

import (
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
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

const (
	defaultPacketBytes = 4 << 20
	minPacketBytes     = 64 << 10
	// pieceBytes is what a worker hands to the feeder at once.
	pieceBytes = 256 << 10
	// loadAheadBytes is what a worker may hold of those. More gains little, since
	// targets are slower than scans, and touching new memory is not free.
	loadAheadBytes = 2 << 20
	// maxGrowth is how many times their bytes as vectors a parcel's rows may take when
	// encoded. Names, replicas and index entries make short rows grow far more.
	maxGrowth  = 3
	sampleRows = 16
	// maxFilling is how long a parcel waits for more rows from a slow source.
	maxFilling = time.Second
	// idlePeriod is how often the feeder looks at the time while no rows come.
	idlePeriod = maxFilling / 4
)

var (
	errLimit  = errors.New("the run has reached its limit")
	errUnlike = inventory.ErrUnlike
)

// A feeder cuts a reading's rows, in order, into parcels. It hands one over when it
// has seen the row after it, so that the last is known as such, or when the source
// pauses. If that pause was its end, the last parcel is empty.
type feeder struct {
	*loader
	schema            *arrow.Schema // of the reading
	empty, full       chan *parcel
	maxRows, maxBytes int

	at      position // of the next row
	resume  position // where the run's own rows start
	skip    int64    // the rows still before that
	doubted int64    // the rows after that which have to make up the first parcel
	part    int
	taken   int64 // rows that were put into parcels

	parcel       *parcel // being filled
	last         turn    // of the one before
	encodedBytes int     // of a row, in the latest sample
	sampled      bool    // whether that was for this parcel
	slicer       batches.Mover
	scratch      []byte
}

func newFeeder(l *loader, parcels int) *feeder {
	f := &feeder{
		loader: l, empty: make(chan *parcel, parcels), full: make(chan *parcel, parcels), part: -1,
		maxRows: math.MaxInt32, maxBytes: cmp.Or(l.PacketBytes, l.promise.PacketBytes, defaultPacketBytes), last: newTurn(0),
		resume: l.progress.position, skip: l.progress.Skip, schema: l.reading.Rows.Schema(),
	}
	f.at = position{Place: f.resume.Place, Row: f.resume.Row - f.resume.Skip}
	if doubt := l.progress.Doubt; doubt != nil {
		f.doubted = doubt.Row - f.resume.Row
	}
	close(f.last.started)
	close(f.last.committed)
	if memory := l.reading.Limits.Memory; memory > 0 {
		f.maxBytes = int(min(int64(f.maxBytes), max(memory/int64((1+maxGrowth)*parcels), minPacketBytes)))
	}
	if l.throttle.rows != nil && l.held == nil {
		f.maxRows = int(min(max(l.RowsPerSecond/throttledCommits, 1), math.MaxInt32))
	}
	if l.throttle.bytes != nil && l.held == nil { // encoded rows tend to be larger
		f.maxBytes = int(min(int64(f.maxBytes), l.BytesPerSecond/(2*throttledCommits)))
	}
	for range parcels {
		f.empty <- &parcel{loader: l, encoder: l.newEncoder()}
	}
	return f
}

func (f *feeder) run(ctx context.Context) error {
	defer close(f.full)
	limits := f.reading.Limits
	ahead := int64(loadAheadBytes * work.Threads(limits.Workers))
	if limits.Memory = min(cmp.Or(limits.Memory, ahead), ahead); f.Limit > 0 {
		limits.Memory = 1 // what is read ahead may not be needed
	}
	f.takeParcel(<-f.empty)
	newEncoder := func() Encoder { return &copier{fields: f.schema.Fields()} }
	pieces := startRelay(ctx, f.reading.Rows, limits, pieceBytes, newEncoder)
	err := f.feed(ctx, pieces)
	pieces.stop()
	if errors.Is(err, errLimit) {
		if f.held() > 0 {
			f.handOver(false)
		}
		return nil
	} else if err = cmp.Or(err, f.reconcile()); err == nil {
		f.handOver(true)
	}
	return err
}

func (f *feeder) feed(ctx context.Context, pieces *relay) error {
	alarm := time.AfterFunc(idlePeriod, pieces.hurry)
	defer alarm.Stop()
	for {
		alarm.Reset(idlePeriod)
		piece, err := pieces.next()
		switch {
		case piece != nil:
			err = f.addPiece(ctx, piece)
		case !errors.Is(err, errIdle):
			return err
		case f.held() > 0 && f.taken >= f.doubted && time.Since(f.parcel.begun) >= maxFilling:
			err = f.passOn(ctx)
		default:
			continue
		}
		if err != nil {
			return err
		}
	}
}

func (f *feeder) addPiece(ctx context.Context, piece *Packet) error {
	if f.reading.Place != nil && piece.part != f.part {
		f.part, f.at.Place, f.at.Skip = piece.part, f.reading.Place(piece.part), 0
	}
	if bad, ok := piece.Body.(*vector.BadRow); ok {
		return f.add(ctx, &vector.Batch{Len: 1}, bad, len(bad.Text))
	}
	return f.add(ctx, batchOf(piece, f.schema), nil, piece.Size()/piece.Rows)
}

// reconcile checks, at the end of the reading, that every row of it has arrived.
func (f *feeder) reconcile() error {
	if f.skip > 0 {
		return errUnlike
	}
	if f.reading.Counts != nil {
		if c, arrived := f.reading.Counts(), f.resume.Skip+f.taken; c.Passing && c.Read-c.Filtered != arrived {
			return fmt.Errorf("the counts do not add up: %d rows were read and %d filtered, but %d arrived",
				c.Read, c.Filtered, arrived)
		}
	}
	return nil
}

// add takes the rows of a batch, or else the one bad row that it stands for.
func (f *feeder) add(ctx context.Context, batch *vector.Batch, bad *vector.BadRow, rowBytes int) error {
	from := int(min(f.skip, int64(batch.Len)))
	if from > 0 {
		f.advance(batch, 0, from)
		f.tally.passed.Add(int64(from))
		if f.skip -= int64(from); f.skip == 0 && f.at.Digest != f.resume.Digest {
			return errUnlike
		}
	}
	for from < batch.Len {
		if !f.sampled && bad == nil {
			f.sample(f.slicer.Slice(batch, from, min(batch.Len-from, sampleRows)))
		}
		rowBytes := max(rowBytes, f.encodedBytes/maxGrowth)
		n, err := f.room(ctx, rowBytes+1)
		if err != nil {
			return err
		}
		if n = min(n, batch.Len-from); bad != nil {
			f.parcel.addBad(bad)
		} else if err := f.parcel.add(f.slicer.Slice(batch, from, n)); err != nil {
			return err
		}
		f.advance(batch, from, n)
		f.parcel.bytes, f.taken, from = f.parcel.bytes+n*rowBytes, f.taken+int64(n), from+n
		f.parcel.reserve(f.maxBytes)
	}
	return nil
}

// sample finds out what rows take when encoded. If one is bad, the parcel will tell.
func (f *feeder) sample(rows *vector.Batch) {
	p, batch := f.parcel, &vector.Batch{Len: rows.Len}
	for _, column := range f.carried {
		batch.Columns = append(batch.Columns, rows.Columns[column])
	}
	p.packet.Reset()
	err := p.encoder.Encode(&p.packet, batch)
	if bad, ok := errors.AsType[*RowError](err); ok && 1 < bad.Row && bad.Row <= int64(rows.Len) {
		f.sample(new(batches.Mover).Slice(rows, 0, int(bad.Row)-1))
	} else if f.sampled = err == nil; f.sampled {
		f.encodedBytes = p.packet.Size() / rows.Len
	}
}

// room returns how many rows of a size the parcel has room for, after handing over
// one that has none.
func (f *feeder) room(ctx context.Context, rowBytes int) (int, error) {
	left := cmp.Or(f.Limit, math.MaxInt64) - f.taken
	if left == 0 {
		return 0, errLimit
	} else if f.taken < f.doubted {
		return int(f.doubted - f.taken), nil
	}
	for {
		p, held := f.parcel, f.held()
		n := int(min(int64(min(f.maxRows-held, (f.maxBytes-p.bytes)/rowBytes)), left))
		if held == 0 || n > 0 && f.taken != f.doubted && time.Since(p.begun) < maxFilling {
			if held == 0 {
				p.begun = time.Now()
			}
			return max(n, 1), nil
		}
		if err := f.passOn(ctx); err != nil {
			return 0, err
		}
	}
}

// held counts the parcel's rows. It is negative while those of earlier runs pass.
func (f *feeder) held() int { return int(f.at.Row - f.parcel.first) }

// passOn hands the parcel over, and waits for an empty one.
func (f *feeder) passOn(ctx context.Context) error {
	f.handOver(false)
	if f.last.number == 1 {
		f.addLinks(ctx)
	}
	next, err := await(ctx, f.empty)
	if err == nil {
		f.takeParcel(next)
	}
	return err
}

func (f *feeder) takeParcel(p *parcel) {
	f.parcel, f.sampled = p, false
	p.reset(f.resume.Row + f.taken)
}

func (f *feeder) handOver(final bool) {
	p := f.parcel
	p.end, p.final, p.before, p.turn = f.at, final, f.last, newTurn(f.last.number+1)
	f.last = p.turn
	f.full <- p
}

// advance moves the position past n rows of a batch.
func (f *feeder) advance(batch *vector.Batch, from, n int) {
	f.at.Row += int64(n)
	f.at.Skip += int64(n)
	if len(f.reading.Keys) == 0 || len(batch.Columns) == 0 || f.job.nameless || f.DryRun {
		return
	}
	for row := from; row < from+n; row++ {
		f.scratch = f.scratch[:0]
		for _, key := range f.reading.Keys {
			f.scratch = appendKey(f.scratch, batch.Columns[key], row)
		}
		if f.at.Digest += hash64(f.scratch); f.direct != nil && f.skip == 0 {
			f.parcel.digests = append(f.parcel.digests, f.at.Digest)
		}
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
