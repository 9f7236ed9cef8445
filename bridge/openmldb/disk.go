package openmldb

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/wire"
)

// Fields of a GetRequest.
const (
	getKey      = 3
	getTime     = 4
	getIndex    = 5
	getRelation = 6
)

// appendLookUp asks whether an index has the row's key and time. On disk it holds one row
// for each, and Put replaces that without a word.
func (e *putEncoder) appendLookUp(p *bridge.Packet, row, keyer int) putCall {
	k, from := &e.keyers[keyer], len(p.Data)
	b := wire.AppendBytes(appendPartition(p.Data, e.table.ID, int(k.partitions[row])), getKey, k.at(row))
	b = wire.AppendBytes(b, getIndex, e.listing.details[k.number].name)
	if times := e.times(k); times != nil {
		b = appendGetTime(b, times[row])
	}
	p.Data = b
	return putCall{from: from, to: len(b), partition: int(k.partitions[row]), kind: looksUp, keyer: keyer}
}

func appendGetTime(b []byte, time int64) []byte {
	const lessThan = 2
	if time == 0 { // which would ask for the latest
		return wire.AppendNumber(wire.AppendNumber(b, getTime, 1), getRelation, lessThan)
	}
	return wire.AppendNumber(b, getTime, uint64(time))
}

func overwrites(index Index) error {
	return fmt.Errorf("the table already has a row with its key %q and time %q, which a table on disk would overwrite", index.Key, index.Time)
}

// prove looks for a run's first row in each index. A table on disk does not tell its inner
// indexes, so nothing else shows that the tablet files rows wrongly.
func (s *session) prove(ctx context.Context, data []byte, calls []putCall) error {
	if s.putter.isProven {
		return nil
	}
	proven := true
	for _, call := range calls {
		if call.kind != looksUp {
			continue
		}
		index := s.table.details[s.plan.indexes[call.keyer].number]
		switch err := s.makeCall(ctx, data, call); {
		case hasCode(err, codeNoKey) && !index.keepsLatest:
			return fmt.Errorf("a row is not in index %q: %w; and delete that row, since %w", index.name, errAstray, bridge.ErrInDoubt)
		case err != nil && !hasCode(err, codeNoKey): // the next row may tell
			proven = false
		}
	}
	s.putter.isProven = proven
	return nil
}
