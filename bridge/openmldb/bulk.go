package openmldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/wording"
)

// BulkLoadError is the account of a BulkLoad that failed after it had changed the table,
// which must then be dropped and created again.
type BulkLoadError struct {
	Partitions []PartitionState
	Err        error
}

// PartitionState tells how far a partition's load came, by its leader's answers.
type PartitionState struct {
	Rows, Entries int64 // that it was to get
	Logged        int64 // rows that are in its binlog
	Indexed       int64 // entries that make those readable on the leader
	Complete      bool
	// InDoubt means that one more part may have taken effect, wholly or in part.
	InDoubt bool
}

func (p PartitionState) isTouched() bool { return p.Logged > 0 || p.InDoubt }

func (p PartitionState) String() (text string) {
	switch {
	case p.Complete:
		return "complete"
	case !p.isTouched():
		return "untouched"
	case p.Indexed == 0:
		text = fmt.Sprintf("%d of %d rows in the binlog, none readable on the leader", p.Logged, p.Rows)
	default:
		text = fmt.Sprintf("all %d rows sent, %d of %d index entries readable, expiry off", p.Rows, p.Indexed, p.Entries)
	}
	if p.InDoubt {
		text += ", and one more part may have taken effect"
	}
	return text
}

func (e *BulkLoadError) Error() string {
	var states []string
	for from := 0; from < len(e.Partitions); {
		to, state := from+1, e.Partitions[from].String()
		for to < len(e.Partitions) && e.Partitions[to].String() == state {
			to++
		}
		if to-from == 1 {
			states = append(states, fmt.Sprintf("partition %d: %s", from, state))
		} else {
			states = append(states, fmt.Sprintf("partitions %d to %d: %s", from, to-1, state))
		}
		from = to
	}
	return wording.Sprintf("%v. The table's state is [%s]. BulkLoad cannot be resumed or repeated: "+
		"drop the table, create it again and run the same command", e.Err, strings.Join(states, "; "))
}

func (e *BulkLoadError) Unwrap() error { return e.Err }

func (s *session) Release(ctx context.Context) error {
	states := make([]PartitionState, s.table.Partitions)
	for i, held := range s.held.hold.partitions {
		states[i] = PartitionState{Rows: held.rows, Entries: held.entries}
	}
	err := s.checkStillIdle(ctx)
	if err == nil {
		// A failure ends the others' waits, but not their calls, whose outcome would be lost.
		pacing, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		err = s.held.Finish(ctx, func(part *Part) error {
			send := func() error {
				err := s.sendPart(ctx, part, &states[part.Partition])
				if err != nil {
					stop(fmt.Errorf("partition %d, part %d: %w", part.Partition, part.ID, err))
				}
				return err
			}
			if s.job.Transmit(pacing, part.Rows, len(part.Message)+len(part.Attachment), send) != nil {
				return context.Cause(pacing)
			}
			return nil
		})
	}
	switch {
	case err == nil:
		return nil
	case slices.ContainsFunc(states, PartitionState.isTouched):
		return &BulkLoadError{states, err}
	default:
		return &bridge.StateError{Err: wording.Errorf("%w; no row has reached the table, so the same command can run again", err)}
	}
}

// checkStillIdle surveys the table again, since reading the rows may have taken long.
func (s *session) checkStillIdle(ctx context.Context) error {
	before := s.table.statuses
	if err := s.refresh(ctx); err != nil {
		return err
	} else if s.table.hazard != "" {
		return fmt.Errorf("while the rows were read, this came about: %s", s.table.hazard)
	} else if !slices.Equal(s.table.statuses, before) {
		return errors.New("another program wrote to the table while the rows were read")
	}
	return nil
}

func (s *session) sendPart(ctx context.Context, part *Part, state *PartitionState) error {
	if part.EOF {
		if err := s.checkCounts(ctx, part.Partition, state); err != nil {
			return err
		}
	}
	if _, err := s.client.call(ctx, s.table.leaders[part.Partition], bulkLoad, part.Message, part.Attachment); err != nil {
		state.InDoubt = !didNothing(err)
		return err
	}
	state.Logged, state.Indexed, state.Complete = state.Logged+int64(part.Rows), state.Indexed+int64(part.Entries), part.EOF
	return nil
}

// checkCounts is needed because a tablet that fails to write its binlog still answers
// with success. It comes before eof, while no row can expire.
func (s *session) checkCounts(ctx context.Context, partition int, state *PartitionState) error {
	now, err := s.status(ctx, s.table.listing, partition)
	if logged := now.binlog - s.table.statuses[partition].binlog; err == nil && (logged < state.Rows || now.entries < state.Entries) {
		return fmt.Errorf("the leader acknowledged %d rows and %d index entries, but has %d and %d", state.Rows, state.Entries, logged, now.entries)
	}
	return err
}
