package kafka

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"sync/atomic"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An offsetRange is the offsets of a partition that lie between two versions.
type offsetRange struct {
	*feed
	partition int32
	extent
	verified atomic.Pointer[metadata] // the latest whose leader is known to have them
}

// A stretch is all the committed records that a partition has at the offsets [from, to).
type stretch struct {
	from, to int64
	records  []*kgo.Record
	bytes    int  // as they were sent
	memory   int  // that they take
	isLost   bool // whether the offsets lie before the log's start
}

// within returns the records at the offsets [from, to).
func (s *stretch) within(from, to int64) []*kgo.Record {
	find := func(offset int64) int {
		return sort.Search(len(s.records), func(i int) bool { return s.records[i].Offset >= offset })
	}
	return s.records[find(from):find(to)]
}

// fetch returns a stretch that starts at an offset and has at least one. It has about
// so many bytes, or else one batch, and may go past the range.
func (r *offsetRange) fetch(ctx context.Context, offset int64, bytes int) (s *stretch, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.closed, cancel)()
	err := r.cluster.ask(ctx, func(m *metadata) (err error) {
		if r.verified.Load() != m {
			if err := r.cluster.verify(ctx, m, r.partition, r.extent); err != nil {
				return err
			}
			r.verified.Store(m)
		}
		s, err = r.fetchOnce(ctx, m, offset, bytes)
		if errors.Is(err, kerr.OffsetOutOfRange) {
			s, err = r.missing(ctx, m, offset)
		}
		return err
	})
	return s, err
}

func (r *offsetRange) fetchOnce(ctx context.Context, m *metadata, offset int64, bytes int) (*stretch, error) {
	const tieredStorageWait = 2000 // in milliseconds; records on a broker's own disk come at once
	leader := m.leaders[r.partition]
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.CurrentLeaderEpoch, wanted.FetchOffset, wanted.PartitionMaxBytes = r.partition, leader.epoch, offset, int32(bytes)
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MinBytes, request.MaxWaitMillis = readCommitted, 1, tieredStorageWait
	request.Topics = []kmsg.FetchRequestTopic{{Topic: r.topic, TopicID: m.topicID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, r.cluster.client.Broker(int(leader.broker)))
	switch {
	case err != nil:
		return nil, err
	case response.ErrorCode != 0:
		return nil, kerr.ErrorForCode(response.ErrorCode)
	case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1: // as when a quota holds it back
		return nil, errNoAnswer
	}
	sent := &response.Topics[0].Partitions[0]
	if sent.ErrorCode != 0 {
		return nil, kerr.ErrorForCode(sent.ErrorCode)
	}
	return r.unpack(sent, offset, bytes)
}

// unpack leaves out markers and aborted records.
func (r *offsetRange) unpack(sent *kmsg.FetchResponseTopicPartition, offset int64, bytes int) (*stretch, error) {
	const mostGrowth, perRecord = 8, 200
	codecs := r.cluster.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted(), Partition: r.partition}
	s := &stretch{from: offset}
	got, next := kgo.ProcessFetchPartition(options, sent, &inflater{Decompressor: codecs, most: mostGrowth * bytes},
		func(batch kgo.FetchBatchMetrics) {
			s.bytes += batch.CompressedBytes
			s.memory += batch.UncompressedBytes + perRecord*batch.NumRecords
		})
	s.records, s.to = got.Records, next
	switch {
	case errors.As(got.Err, new(*kgo.ErrDecompressTooLarge)):
		return nil, backoff.Permanent(fmt.Errorf("the batch at offset %d is larger than the limit of %d MiB", next, maxBatchBytes>>20))
	case got.Err != nil && !errors.Is(got.Err, errEnough):
		return nil, backoff.Permanent(fmt.Errorf("the batch at offset %d is damaged: %w", next, got.Err))
	case next <= offset:
		return nil, fmt.Errorf("the broker sends nothing at offset %d, though the partition had reached %d", offset, r.next)
	}
	return s, nil
}

// missing finds out why an offset is out of range.
func (r *offsetRange) missing(ctx context.Context, m *metadata, offset int64) (*stretch, error) {
	starts, err := r.cluster.list(ctx, m, earliest, readUncommitted)
	if err != nil {
		return nil, err
	} else if start := starts[r.partition]; start > offset {
		return &stretch{from: offset, to: start, isLost: true}, nil
	}
	ends, err := r.cluster.list(ctx, m, latest, readUncommitted)
	if err != nil {
		return nil, err
	}
	return nil, backoff.Permanent(truncated(r.partition, ends[r.partition], r.next))
}

// An inflater decompresses batches until they have taken enough memory. The rest are fetched again.
type inflater struct {
	kgo.Decompressor
	most, taken int
}

var errEnough = errors.New("enough has been decompressed")

func (i *inflater) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if i.taken > i.most {
		return nil, errEnough
	}
	plain, err := i.Decompressor.Decompress(batch, codec)
	i.taken += len(plain)
	return plain, err
}
