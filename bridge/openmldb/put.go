package openmldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/call"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vector"
)

// putGrace is how long a row may take to finish after the load is cancelled.
const putGrace = 2 * time.Second

// Fields of a PutRequest.
const (
	putTime      = 2
	putRow       = 3
	putTable     = 4
	putPartition = 5
	putDimension = 6
	putOnlyCheck = 11
)

// A putCall is a request in a packet's Data.
type putCall struct {
	from, to  int
	partition int
	kind      callKind
	keyer     int // of a look-up
}

type callKind uint8

const (
	writes      callKind = iota
	asksPrimary          // whether a clustered index has the row's primary key
	looksUp              // whether an index on disk has the row's key and time
)

// putCalls is the Body of a packet for Put.
type putCalls struct {
	calls []putCall
	ends  []int // of each row's calls
}

// A putEncoder makes a request for each partition that owns some key of a row. The time
// is added when it is sent.
type putEncoder struct {
	*codec
	listing *listing
}

func (e *putEncoder) Encode(p *bridge.Packet, batch *vector.Batch) error {
	if p.Body == nil {
		p.Body = new(putCalls)
	}
	body := p.Body.(*putCalls)
	if p.Rows == 0 {
		body.calls, body.ends = body.calls[:0], body.ends[:0]
	}
	if batch.Len == 0 {
		return nil
	} else if err := e.load(batch); err != nil {
		return err
	}
	for row := range batch.Len {
		if e.listing.clustered {
			body.calls = append(body.calls, e.appendCheck(p, row))
		}
		for i := 0; e.listing.onDisk && i < len(e.keyers); i++ {
			body.calls = append(body.calls, e.appendLookUp(p, row, i))
		}
		first := len(body.calls)
		for i := range e.keyers {
			partition := int(e.keyers[i].partitions[row])
			if !slices.ContainsFunc(body.calls[first:], func(c putCall) bool { return c.partition == partition }) {
				body.calls = append(body.calls, e.appendCall(p, row, partition, e.keyers))
			}
		}
		body.ends = append(body.ends, len(body.calls))
	}
	p.Rows += batch.Len
	return nil
}

func (e *putEncoder) appendCall(p *bridge.Packet, row, partition int, keyers []keyer) putCall {
	from := len(p.Data)
	b := wire.AppendNumber(wire.AppendBytes(p.Data, putRow, e.row(row)), putTable, uint64(e.table.ID))
	b = wire.AppendNumber(b, putPartition, uint64(partition))
	for i := range keyers {
		if k := &keyers[i]; int(k.partitions[row]) == partition {
			b = appendDimension(b, putDimension, k.at(row), k.number)
		}
	}
	p.Data = b
	return putCall{from: from, to: len(b), partition: partition}
}

// appendCheck asks whether the clustered index has the row's key and time. Tablets leave
// it to their clients to keep those unique.
func (e *putEncoder) appendCheck(p *bridge.Packet, row int) putCall {
	primary, at := &e.keyers[0], int64(0)
	if times := e.times(primary); times != nil {
		at = times[row]
	}
	call := e.appendCall(p, row, int(primary.partitions[row]), e.keyers[:1])
	p.Data = wire.AppendNumber(wire.AppendNumber(p.Data, putTime, uint64(at)), putOnlyCheck, 1)
	call.to, call.kind = len(p.Data), asksPrimary
	return call
}

// A putter is what a session remembers between packets for Put.
type putter struct {
	isStale bool // whether the leaders may have moved
	// A row that some of its partitions took before another turned it away for the time
	// being goes on from there.
	answered int
	took     []int // partitions
	time     int64
	request  []byte
	// isProven is whether a row was found in the indexes on disk after it was put.
	isProven bool
}

var errPrimaryKey = errors.New("the table already has a row with its primary key")

// putRows sends rows in order, each once the one before is in. So the table always has
// the first rows, and rows with equal key and time keep their order.
func (s *session) putRows(ctx context.Context, p *bridge.Packet) (int64, error) {
	if !p.Doubted.IsZero() && len(s.putter.took) == 0 {
		return 0, bridge.ErrInDoubt
	}
	if s.putter.isStale {
		if err := s.refresh(ctx); err != nil {
			return 0, &bridge.StateError{Err: err}
		}
		s.putter.isStale = false
	}
	lasting, cancel := call.Outlast(ctx, putGrace)
	defer cancel()
	body, first := p.Body.(*putCalls), 0
	for row, end := range body.ends {
		if err := ctx.Err(); err != nil {
			return int64(row), &bridge.StateError{Err: err}
		}
		if err := s.putRow(lasting, p.Data, body.calls[first:end], row); err != nil {
			return int64(row), err
		}
		if err := s.prove(lasting, p.Data, body.calls[first:end]); err != nil {
			return int64(row), &bridge.StateError{Doubtful: 1, Err: err}
		}
		first = end
	}
	return int64(p.Rows), nil
}

func (s *session) putRow(ctx context.Context, data []byte, calls []putCall, row int) error {
	p := &s.putter
	if len(p.took) == 0 {
		p.answered, p.time = 0, time.Now().UnixMilli()
	}
	for p.answered < len(calls) {
		call := calls[p.answered]
		switch err := s.makeCall(ctx, data, call); {
		case call.kind != writes && hasCode(err, codeNoKey), call.kind == looksUp && hasCode(err, codeExpired):
		case call.kind == asksPrimary && err == nil:
			return &bridge.RowError{Row: int64(row) + 1, Err: errPrimaryKey}
		case call.kind == looksUp && err == nil:
			if index := s.plan.indexes[call.keyer]; index.time != automatic {
				return &bridge.RowError{Row: int64(row) + 1, Err: overwrites(s.table.Indexes[index.number])}
			}
			time.Sleep(time.Until(time.UnixMilli(p.time + 1))) // for a time of loading that is free
			p.answered, p.time = 0, time.Now().UnixMilli()
			continue
		case err == nil:
			p.took = append(p.took, call.partition)
		default:
			return p.account(fmt.Errorf("partition %d: %w", call.partition, err), call, row)
		}
		p.answered++
	}
	p.took = p.took[:0]
	return nil
}

// makeCall adds the time of loading to the calls that need it.
func (s *session) makeCall(ctx context.Context, data []byte, call putCall) error {
	p, method := &s.putter, put
	p.request = append(p.request[:0], data[call.from:call.to]...)
	switch call.kind {
	case writes:
		p.request = wire.AppendNumber(p.request, putTime, uint64(p.time))
	case looksUp:
		method = get
		if s.plan.indexes[call.keyer].time == automatic {
			p.request = appendGetTime(p.request, p.time)
		}
	case asksPrimary:
	}
	_, err := s.client.call(ctx, s.table.leaders[call.partition], method, p.request, nil)
	return err
}

// account says what a failed call leaves of its row.
func (p *putter) account(err error, call putCall, row int) error {
	p.isStale = mayPass(err)
	switch {
	case len(p.took) > 0:
		return &bridge.StateError{Doubtful: 1, Err: fmt.Errorf("%w, when partitions %v had taken the row, so that only some indexes may list it", err, p.took)}
	case hasCode(err, codeBadKey, codeBadRow):
		return &bridge.RowError{Row: int64(row) + 1, Err: err}
	case call.kind != writes || didNothing(err):
		return &bridge.StateError{Err: err}
	default:
		return &bridge.StateError{Doubtful: 1, Err: err}
	}
}
