package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A txBatch is the rows of one transaction. It keeps them as vectors, so that any
// of them can be encoded again without those that turn out bad.
type txBatch struct {
	loader  *loader
	encoder Encoder

	first  int64    // the job's rows before the txBatch's
	end    position // of the row after them
	final  bool
	begun  time.Time
	bytes  int
	before turn
	turn

	reserved bool
	builders []vector.Builder
	rows     vector.Batch
	unread   []unreadRow // in order
	bad      []badRow    // in order
	digests  []uint64    // after each row of the vectors, if the job has any and may stop within the txBatch

	packet    Packet
	whole     bool         // whether the packet has all rows but the bad ones
	sentBytes int          // in the current transaction
	outcome   edit.Outcome // likewise
	latency   time.Duration
	slicer    batches.Mover
}

// An unreadRow is one that the source could not make.
type unreadRow struct {
	*vector.BadRow
	at int // the index in the txBatch's vectors of the row after it
}

// A badRow is a row of the vectors that cannot be encoded or that the target refuses.
type badRow struct {
	*RowError
	at int
}

func (p *txBatch) reset(first int64) {
	p.first, p.bytes, p.latency, p.rows.Len, p.unread, p.bad = first, 0, 0, 0, nil, nil
	p.digests = p.digests[:0]
	if columns := len(p.loader.carried); p.builders == nil {
		p.builders, p.rows.Columns = make([]vector.Builder, columns), make([]*vector.Vector, columns)
	}
}

func (p *txBatch) add(batch *vector.Batch) error {
	for i, column := range p.loader.carried {
		builder, v := &p.builders[i], batch.Columns[column]
		if p.rows.Len == 0 {
			builder.Reset(v.Type)
		}
		if err := builder.Append(v); err != nil {
			return err
		}
		p.rows.Columns[i] = builder.Vector()
	}
	p.rows.Len += batch.Len
	return nil
}

// reserve takes all memory at once when the txBatch is first likely to fill, which
// spares the garbage of growing in steps.
func (p *txBatch) reserve(maxBytes int) {
	if p.reserved || p.bytes < maxBytes/16 || p.rows.Len == 0 {
		return
	}
	p.reserved = true
	for i := range p.builders {
		p.builders[i].Reserve(1.1 * float64(maxBytes) / float64(p.bytes+1))
		p.rows.Columns[i] = p.builders[i].Vector()
	}
}

func (p *txBatch) addBad(bad *vector.BadRow) { p.unread = append(p.unread, unreadRow{bad, p.rows.Len}) }

func (p *txBatch) rejected() int64 { return int64(len(p.unread) + len(p.bad)) }

// number returns the number in the job, from 1, of a row of the vectors.
func (p *txBatch) number(at int) int64 {
	unread, _ := slices.BinarySearchFunc(p.unread, at+1, func(r unreadRow, at int) int { return cmp.Compare(r.at, at) })
	return p.first + int64(at+unread) + 1
}

// findBad returns the index in p.bad of the first that is at or after a row.
func (p *txBatch) findBad(at int) int {
	i, _ := slices.BinarySearchFunc(p.bad, at, func(r badRow, at int) int { return cmp.Compare(r.at, at) })
	return i
}

// good counts the rows in [from, to) that are not known to be bad.
func (p *txBatch) good(from, to int) int { return to - from - (p.findBad(to) - p.findBad(from)) }

// nthGood returns the index of the nth such row from a place on. n counts from 0.
func (p *txBatch) nthGood(from, n int) int {
	at := from + n
	for i := p.findBad(from); i < len(p.bad) && p.bad[i].at <= at; i++ {
		at++
	}
	return at
}

func (p *txBatch) markBad(at int, fault *RowError) {
	fault.Row, p.whole = p.number(at), false
	p.bad = slices.Insert(p.bad, p.findBad(at), badRow{fault, at})
}

// errTooMany ends the search for bad rows once there are more than the job allows.
var errTooMany = errors.New("too many bad rows")

// sift calls try for the good rows of [from, to). Where that gives a [*RowError], it
// splits them, until the row at fault stands alone and is marked as bad. It gives up
// once the txBatch has more of those than allowed.
func (p *txBatch) sift(from, to int, allowed int64, try func(from, to int) error) error {
	n := p.good(from, to)
	if n == 0 {
		return nil
	}
	err := try(from, to)
	fault, ok := errors.AsType[*RowError](err)
	if !ok {
		return err
	}
	if n == 1 {
		p.markBad(p.nthGood(from, 0), fault)
		if int64(len(p.bad)) > allowed {
			return errTooMany
		}
		return nil
	}
	cuts := []int{from, p.nthGood(from, n/2), to}
	if 0 < fault.Row && fault.Row <= int64(n) { // halving the rest bounds the work if many are bad
		at := p.nthGood(from, int(fault.Row)-1)
		cuts = []int{from, at, at + 1, (at + 1 + to) / 2, to}
	}
	for i := range len(cuts) - 1 {
		if err := p.sift(cuts[i], cuts[i+1], allowed, try); err != nil {
			return err
		}
	}
	return nil
}

// encode fills the packet with the good rows of [from, to), and finds those that
// cannot be encoded.
func (p *txBatch) encode(from, to int) error {
	isAll := from == 0 && to == p.rows.Len
	if isAll && p.whole {
		return nil
	}
	p.packet.Reset()
	for p.whole = false; from < to; {
		end := min(from+vector.BatchRows, to)
		if i := p.findBad(from); i < len(p.bad) {
			end = min(end, p.bad[i].at)
		}
		if err := p.sift(from, end, p.loader.MaxRejects, p.encodeRun); err != nil {
			return err
		}
		if data := p.packet.Data; isAll && from == 0 && end > 0 && cap(data) < len(data)*to/end {
			p.packet.Data = mem.Extend(data, len(data)*to/end)[:len(data)] // as reserve does
		}
		from = max(end, from+1)
	}
	p.whole = isAll
	return nil
}

func (p *txBatch) encodeRun(from, to int) error {
	batch, request := p.slicer.Slice(&p.rows, from, to-from), &p.loader.request
	for _, column := range request.Key {
		if v := batch.Columns[column]; v.Nulls() > 0 {
			row := 0
			for !v.IsNull(row) {
				row++
			}
			return NewRowError(request.Schema.Field(column).Name, v, row, value.ErrNullKey)
		}
	}
	before := p.packet.Rows
	err := p.encoder.Encode(&p.packet, batch)
	if taken := p.packet.Rows - before; err == nil && taken != batch.Len {
		return fmt.Errorf("an encoder took %d of %d rows", taken, batch.Len)
	}
	return err
}

// A rejection is a bad row of either kind.
type rejection struct {
	*RowError
	text string // of a row that the source could not make
	at   int    // else its index in the vectors
}

// rejections lists the txBatch's bad rows in order.
func (p *txBatch) rejections() (all []rejection) {
	for i, r := range p.unread {
		all = append(all, rejection{&RowError{Row: p.first + int64(r.at+i) + 1, Err: r.Err}, r.Text, -1})
	}
	for _, r := range p.bad {
		all = append(all, rejection{RowError: r.RowError, at: r.at})
	}
	slices.SortFunc(all, func(a, b rejection) int { return cmp.Compare(a.Row, b.Row) })
	return all
}
