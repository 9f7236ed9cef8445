package voldemort

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/internal/wording"
)

// ErrLost is the cause of a bad row that readers would not see, since the store keeps
// another version of its key.
var ErrLost = errors.New("loses to a stored version")

var errMissing = errors.New("does not have it")

// One read asks for about so much, which the node has to hold at once.
const readKeys, readBytes = 1024, 1 << 20

type entry struct{ key, value []byte }

// readBack returns the first of a stream's rows that the node's readers would not see.
func (s *session) readBack(ctx context.Context, node int, stream *Stream) (*bridge.RowError, error) {
	var asked []entry
	read, done, size, stored := s.get, 0, 0, make(map[string]wire.Message)
	if s.reading == byPartition {
		read = s.scan
	}
	for key, value := range stream.entries() {
		asked, size = append(asked, entry{key, value}), size+len(key)+len(value)
		if (s.reading == byPartition || len(asked) < readKeys && size < readBytes) && done+len(asked) < len(stream.rows) {
			continue
		}
		if err := read(ctx, &s.peers[node], asked, stored); err != nil {
			return nil, fmt.Errorf("reading entries back: %w", err)
		}
		for i, e := range asked {
			if versions := stored[string(e.key)]; versions.Field(2).Bytes == nil {
				return nil, fmt.Errorf("it acknowledged key %.60q, but %w", e.key, errMissing)
			} else if winner, lost := s.lostTo(versions, e.value); lost {
				return &bridge.RowError{Row: int64(stream.rows[done+i]) + 1, Err: lossError(stream.Node, e.key, s.clock, winner)}, nil
			}
		}
		clear(stored)
		done, asked, size = done+len(asked), asked[:0], 0
	}
	return nil, nil
}

// get finds, for each key, a message whose fields 2 are its versions.
func (s *session) get(ctx context.Context, p *peer, asked []entry, stored map[string]wire.Message) error {
	var keys []byte
	for _, e := range asked {
		keys = wire.AppendBytes(keys, 1, e.key)
	}
	reply, err := p.reader.call(ctx, readRequest(s.store.name, keys), 2)
	for versions := range reply.Each(1) {
		stored[mem.String(versions.Field(1).Bytes)] = versions
	}
	return err
}

// scan does the same by the admin protocol, which reads only whole partitions.
func (s *session) scan(ctx context.Context, p *peer, asked []entry, stored map[string]wire.Message) error {
	var partitions []int
	for _, e := range asked {
		partitions, stored[mem.String(e.key)] = append(partitions, s.store.ring.master(e.key)), wire.Parse(nil)
	}
	slices.Sort(partitions)
	return p.admin.fetch(ctx, fetchRequest(s.store.name, slices.Compact(partitions), 0), func(version wire.Message) {
		key := version.Field(1).Bytes
		if versions, ok := stored[string(key)]; ok {
			versions.Bytes = append(versions.Bytes, version.Bytes...)
			stored[string(key)] = versions
		}
	})
}

// lostTo returns the clock of a version that readers may get in place of a value that was
// sent. Of concurrent versions they get any one that has the latest time.
func (s *session) lostTo(versions wire.Message, value []byte) (winner wire.Message, lost bool) {
	latest := int64(math.MinInt64)
	for version := range versions.Each(2) {
		clock := version.Field(2)
		millis := clock.Number(2, 0)
		if millis > latest {
			latest, lost = millis, false
		}
		if millis == latest && !bytes.Equal(version.Field(1).Bytes, value) && !s.ledTo(clock) {
			winner, lost = clock, true
		}
	}
	return winner, lost
}

// ledTo reports whether a stored clock is that of a client which has read the job's entry
// and changed it since, or that of an earlier run over the same files. The latter's value
// can differ from this run's only in the last digits of a sum.
func (s *session) ledTo(stored wire.Message) bool {
	c, entries, includes := s.clock, 0, false
	for entry := range stored.Each(1) {
		entries++
		includes = includes || entry.Number(1, 0) == int64(c.Node) && entry.Number(2, 0) == c.Version
	}
	if entries == 1 {
		return includes && s.job.FromFiles && stored.Number(2, 0) == c.Time.UnixMilli()
	}
	return includes && stored.Number(2, 0) >= c.Time.UnixMilli()
}

func lossError(node Node, key []byte, sent Clock, stored wire.Message) error {
	var entries []string
	for entry := range stored.Each(1) {
		entries = append(entries, fmt.Sprintf("%d:%d", entry.Number(1, 0), entry.Number(2, 0)))
	}
	written, advice := time.UnixMilli(stored.Number(2, 0)), "push with a greater version in the URL, or with none"
	if written.After(time.Now()) {
		advice = "the clock of this host or of that writer is wrong"
	} else if !written.Before(sent.Time) {
		advice = wording.Of("a job with another --name has a new time")
	}
	return fmt.Errorf("key %.60q with clock {%d:%d} of %s %w on %s, with clock {%s} of %s; %s", key, sent.Node, sent.Version,
		formatTime(sent.Time), ErrLost, node, strings.Join(entries, ", "), formatTime(written), advice)
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000Z") }
