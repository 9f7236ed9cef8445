package voldemort

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/mem"
)

// ErrLost is the cause of a bad row that readers would not see, since the store keeps
// another version of its key.
var ErrLost = errors.New("loses to a stored version")

const (
	// probeTimeout is for a server that answers an unknown protocol with silence.
	probeTimeout = 3 * time.Second
	// One read asks for about so much, which the node has to hold at once.
	readKeys, readBytes = 1024, 1 << 20
)

// canRead reports whether the node answers a read.
func (p *peer) canRead(ctx context.Context, store string) bool {
	probe := p.reader
	probe.timeout = min(probe.timeout, probeTimeout)
	defer probe.close()
	_, err := probe.call(ctx, readRequest(store, appendField(nil, 1, []byte{0})), 2)
	return err == nil
}

// readBack returns the first of a stream's rows that the node's readers would not see.
func (p *peer) readBack(ctx context.Context, store string, s *Stream, clock Clock) (*bridge.RowError, error) {
	type entry struct{ key, value []byte }
	var asked []entry
	var keys []byte
	done, size, stored := 0, 0, make(map[string]message)
	for key, value := range s.entries() {
		asked, keys, size = append(asked, entry{key, value}), appendField(keys, 1, key), size+len(key)+len(value)
		if len(asked) < readKeys && size < readBytes && done+len(asked) < len(s.rows) {
			continue
		}
		reply, err := p.reader.call(ctx, readRequest(store, keys), 2)
		if err != nil {
			return nil, fmt.Errorf("reading entries back: %w", err)
		}
		for versions := range reply.each(1) {
			stored[mem.String(versions.field(1))] = versions
		}
		for i, e := range asked {
			versions := stored[string(e.key)]
			if versions.field(2) == nil {
				return nil, fmt.Errorf("it acknowledged key %.60q, but does not have it", e.key)
			} else if winner := clock.lostTo(versions, e.value); winner != nil {
				return &bridge.RowError{Row: int64(s.rows[done+i]) + 1, Err: lossError(s.Node, e.key, clock, winner)}, nil
			}
		}
		clear(stored)
		done, asked, keys, size = done+len(asked), asked[:0], keys[:0], 0
	}
	return nil, nil
}

// lostTo returns the clock of a version that readers may get in place of a value that was
// sent, or nil. Of concurrent versions they get any one that has the latest time.
func (c Clock) lostTo(versions message, value []byte) (winner message) {
	latest := int64(math.MinInt64)
	for version := range versions.each(2) {
		clock := version.field(2)
		millis := clock.number(2)
		if millis > latest {
			latest, winner = millis, nil
		}
		if millis == latest && !bytes.Equal(version.field(1), value) && !c.leadsTo(clock) {
			winner = append(message{}, clock...)
		}
	}
	return winner
}

// leadsTo reports whether a stored clock is this one, or that of a client which has read
// the entry and changed it since. An earlier run's value may differ from this one's in
// the last digits of a sum.
func (c Clock) leadsTo(stored message) bool {
	entries, includes := 0, false
	for entry := range stored.each(1) {
		entries++
		includes = includes || entry.number(1) == int64(c.Node) && entry.number(2) == c.Version
	}
	if entries == 1 {
		return includes && stored.number(2) == c.Time.UnixMilli()
	}
	return includes && stored.number(2) >= c.Time.UnixMilli()
}

func lossError(node Node, key []byte, sent Clock, stored message) error {
	var entries []string
	for entry := range stored.each(1) {
		entries = append(entries, fmt.Sprintf("%d:%d", entry.number(1), entry.number(2)))
	}
	written, advice := time.UnixMilli(stored.number(2)), "push with a greater version in the URL, or with none"
	if written.After(time.Now()) {
		advice = "the clock of this host or of that writer is wrong"
	} else if !written.Before(sent.Time) {
		advice = "a job with another --name has a new time"
	}
	return fmt.Errorf("key %.60q with clock {%d:%d} of %s %w on %s, with clock {%s} of %s; %s", key, sent.Node, sent.Version,
		formatTime(sent.Time), ErrLost, node, strings.Join(entries, ", "), formatTime(written), advice)
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000Z") }
