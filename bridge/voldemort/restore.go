package voldemort

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/bridge"
)

// watched runs a step on each node, and succeeds only if the node then has both the job's
// first rows and what the step has sent.
//
// A stock node acknowledges entries, and lets them be read, before it writes its log. So a
// crash loses rows that were counted as loaded. It also breaks the node's watch connection,
// which a fault of some other call does not. After that, and at the start of each run, the
// node gets the earlier rows again.
func (s *session) watched(ctx context.Context, rows int64, step func(ctx context.Context, node int) error) error {
	err := s.eachNode(ctx, func(ctx context.Context, node int) error {
		if p := &s.peers[node]; p.watch.socket == nil {
			p.isWhole, p.restored = false, 0
			if err := s.check(ctx, node); err != nil {
				return err
			}
		}
		if err := s.restore(ctx, node, rows); err != nil {
			return fmt.Errorf("making sure of the job's earlier rows: %w", err)
		}
		return step(ctx, node)
	})
	if err != nil {
		return err
	}
	// This also notices rebalancing, which moves earlier entries but may have missed these.
	return s.eachNode(ctx, s.check)
}

func (s *session) Confirm(ctx context.Context, rows int64) error {
	return s.watched(ctx, rows, func(context.Context, int) error { return nil })
}

// restore makes a node whole. After a fault it goes on from where it was.
func (s *session) restore(ctx context.Context, node int, rows int64) error {
	p := &s.peers[node]
	if p.isWhole || rows == 0 {
		p.isWhole = true
		return nil
	}
	var packet bridge.Packet
	encoder, reader := newEncoder(s.store, s.newEntries(), s.clock), copyReader{rowCopy: s.copy}
	for ; p.restored < len(s.copy.pieces) && s.copy.pieces[p.restored].before < rows; p.restored++ {
		piece := &s.copy.pieces[p.restored]
		if piece.bad != nil {
			continue
		}
		batch, marks, err := reader.read(piece)
		if err != nil {
			return err
		}
		encoder.serialize(batch)
		for row := range marks {
			if encoder.bad[row] || piece.before+int64(row) >= rows {
				marks[row] = -1
			}
		}
		packet.Reset()
		encoder.address(&packet, marks)
		if err := s.resend(ctx, node, &packet.Body.(*Push).Streams[node]); err != nil {
			return err
		}
	}
	p.isWhole = true
	return nil
}

// resend spares the node a stream that it has, if that is quick to find out. Whether these
// rows lose to other versions was settled when they first went.
func (s *session) resend(ctx context.Context, node int, stream *Stream) error {
	if len(stream.rows) == 0 {
		return nil
	}
	if s.reading == byKey {
		if loss, err := s.readBack(ctx, node, stream); loss == nil && !errors.Is(err, errMissing) {
			return err
		}
	}
	return s.job.Transmit(ctx, len(stream.rows), len(stream.Data), func() error {
		_, err := s.peers[node].admin.call(ctx, stream.Data, 1)
		return err
	})
}
