package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// What the protocol calls an offset to list, and the isolation levels.
const (
	latest, earliest               = -1, -2
	readUncommitted, readCommitted = 0, 1
)

// extents returns what each partition has now, up to its last stable offset, and
// whether an open transaction holds any of those back.
func (c *cluster) extents(ctx context.Context) (extents []extent, isHeld bool, _ error) {
	err := c.ask(ctx, func(*metadata) (err error) {
		if err := c.refresh(ctx); err != nil { // for any partitions that were added
			return err
		}
		m := c.metadata.Load()
		var starts, ends, stable []int64 // in an order that keeps a log in motion from confusing them
		if starts, err = c.list(ctx, m, earliest, readUncommitted); err != nil {
			return err
		} else if ends, err = c.list(ctx, m, latest, readUncommitted); err != nil {
			return err
		} else if stable, err = c.list(ctx, m, latest, readCommitted); err != nil {
			return err
		}
		for p, leader := range m.leaders {
			extents = append(extents, extent{starts[p], max(starts[p], stable[p]), leader.epoch})
			isHeld = isHeld || stable[p] < ends[p]
		}
		return nil
	})
	return extents, isHeld, err
}

// list returns an offset for each partition.
func (c *cluster) list(ctx context.Context, m *metadata, which int64, isolation int8) ([]int64, error) {
	topic := kmsg.ListOffsetsRequestTopic{Topic: c.topic}
	for p, leader := range m.leaders {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.CurrentLeaderEpoch, partition.Timestamp = int32(p), leader.epoch, which
		topic.Partitions = append(topic.Partitions, partition)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = isolation, []kmsg.ListOffsetsRequestTopic{topic}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	offsets := slices.Repeat([]int64{-1}, len(m.leaders))
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("partition %d: %w", p.Partition, err)
			} else if 0 <= p.Partition && int(p.Partition) < len(offsets) {
				offsets[p.Partition] = p.Offset
			}
		}
	}
	if slices.Min(offsets) < 0 {
		return nil, errNoAnswer
	}
	return offsets, nil
}

// verify makes sure that a partition's new leader has all that an earlier one had.
func (c *cluster) verify(ctx context.Context, m *metadata, partition int32, had extent) error {
	now := m.leaders[partition]
	if now.epoch == had.epoch || min(now.epoch, had.epoch) < 0 { // brokers before 2.1 tell no epochs
		return nil
	}
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: c.topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{
		{Partition: partition, CurrentLeaderEpoch: now.epoch, LeaderEpoch: had.epoch},
	}}}
	response, err := request.RequestWith(ctx, c.client.Broker(int(now.broker)))
	if err != nil {
		return err
	} else if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return errNoAnswer
	}
	p := response.Topics[0].Partitions[0]
	if p.ErrorCode == 0 && 0 <= p.EndOffset && p.EndOffset < had.next {
		return backoff.Permanent(truncated(partition, p.EndOffset, had.next))
	}
	return kerr.ErrorForCode(p.ErrorCode)
}

func truncated(partition int32, end, had int64) error {
	return fmt.Errorf("partition %d had reached offset %d, and has been cut back to %d, as after an unclean election; "+
		"other records may have those offsets now, so load the topic anew, into an empty table or a new state", partition, had, end)
}

func lost(partition int32, from, start int64) error {
	return fmt.Errorf("the offsets %d to %d of partition %d were deleted before they were read, as by retention; "+
		"to go on without them, add ?lost=skip to the path", from, start-1, partition)
}
