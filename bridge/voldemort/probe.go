package voldemort

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/wire"
)

// probeTimeout is for a server that answers what it does not know with silence.
const probeTimeout = 1500 * time.Millisecond

// A reading is the way in which entries are read back.
type reading int

const (
	unread      reading = iota // since the URL says so
	byKey                      // with the clients' protocol
	byPartition                // with the admin protocol
	blind                      // since the server has neither way
)

// probe returns another connection, for a call that the server may not know.
func (c *conn) probe() *conn {
	return &conn{address: c.address, protocol: c.protocol, timeout: min(c.timeout, probeTimeout)}
}

// chooseReading takes the best way that the server knows. Any other fault is no reason
// to take a worse one.
func (s *session) chooseReading(ctx context.Context) (reading, error) {
	probe := s.peers[0].reader.probe()
	defer probe.close()
	_, err := probe.call(ctx, readRequest(s.store.name, wire.AppendBytes(nil, 1, "\x00")), 2)
	if !errors.Is(err, errNoHandshake) {
		return byKey, err
	}
	_, err = s.hasEntries(ctx, s.store.ring.nodesOf(0)[0], []int{0})
	if errors.Is(err, errNoFetch) {
		return blind, nil
	}
	return byPartition, err
}

var errNoFetch = errors.New("the server does not give its entries")

// hasEntries asks a node for one entry of each partition. A server that does not know
// the request may hang up, send an error or stay silent, and is not asked again.
func (s *session) hasEntries(ctx context.Context, node uint32, partitions []int) (found bool, err error) {
	if s.lacksFetch {
		return false, errNoFetch
	}
	probe := s.peers[node].admin.probe()
	defer probe.close()
	err = probe.fetch(ctx, fetchRequest(s.store.name, partitions, 1), func(wire.Message) { found = true })
	s.lacksFetch = err != nil && ctx.Err() == nil && !isTrouble(err)
	if s.lacksFetch {
		return false, errNoFetch
	}
	return found, err
}

// isTrouble reports whether a fault is that of a node which is down, busy or broken.
func isTrouble(err error) bool {
	if fault, ok := errors.AsType[*serverError](err); ok {
		return fault.code == codeQuota || fault.code == codeStorage
	}
	fault, ok := errors.AsType[*net.OpError](err)
	return ok && fault.Op == "dial" || errors.Is(err, errNoHandshake)
}

// Inspect asks the first replica of each partition. It knows nothing if a node does not say.
func (s *session) Inspect(ctx context.Context) (bridge.Standing, error) {
	owned := make([][]int, len(s.peers))
	for partition := range int(s.store.ring.partitions) {
		node := s.store.ring.nodesOf(partition)[0]
		owned[node] = append(owned[node], partition)
	}
	for node, partitions := range owned {
		if partitions == nil {
			continue
		}
		if found, err := s.hasEntries(ctx, uint32(node), partitions); found || err != nil {
			return bridge.Standing{}, ctx.Err()
		}
	}
	return bridge.Standing{Empty: true}, nil
}
