package voldemort

import (
	"errors"
	"math"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/vector"
)

// Clock is the vector clock of one entry that all values of a push carry.
type Clock struct {
	Node    int   // from 0 to 32767; it need not be one of the cluster's
	Version int64 // at least 1
	Time    time.Time
	// ByTime has a value replace whatever has an earlier Time, and nothing else.
	// Only BDB stores can do that. Otherwise the vector clocks decide.
	ByTime bool
}

const maxNode = math.MaxInt16

// Push is the Body of an encoder's packets.
type Push struct {
	Streams []Stream // one for each node that has partitions

	store *Store
}

// Stream is a node's share of a packet.
type Stream struct {
	Node Node
	// Data is a whole update stream, with its end mark, or is empty if the node gets no
	// entry. Send it to the admin port after the handshake, and await the one reply.
	Data []byte

	rows []uint32 // of the packet, one for each entry
}

// NewEncoder returns an encoder that makes one entry of each row, and addresses it to
// every replica. The Body of its packets is a [*Push]; they take whole batches.
//
// key lists the schema's columns that make the key; nil stands for the first. The others
// make the value. Each of the two is one column, or one for each field of an object,
// matched by name.
//
// A node acknowledges the entries that it drops, such as the second with one key and
// clock. Unlike a load, the encoder does not look for those.
func NewEncoder(store *Store, schema *arrow.Schema, key []int, clock Clock) (bridge.Encoder, error) {
	switch {
	case clock.Node < 0 || clock.Node > maxNode || clock.Version < 1:
		return nil, errors.New("a clock needs a node id from 0 to 32767, and a version of 1 or more")
	case clock.Time.UnixMilli() <= 0:
		return nil, errors.New("a clock needs a time, by which stores expire values and readers choose among them")
	case clock.ByTime && !store.byTime:
		return nil, errors.New("only BDB stores can resolve by time")
	}
	entries, err := newEntries(store, value.InVectors(schema), key)
	if err != nil {
		return nil, err
	}
	return newEncoder(store, entries, clock), nil
}

type encoder struct {
	*entries
	store  *Store
	framer framer

	frames cells
	places []uint32
	router batches.Router
}

func newEncoder(store *Store, entries *entries, clock Clock) *encoder {
	return &encoder{entries: entries, store: store, framer: newFramer(store.name, clock)}
}

func (e *encoder) Encode(p *bridge.Packet, batch *vector.Batch) error {
	e.serialize(batch)
	if e.fault != nil {
		return e.fault
	}
	e.address(p, nil)
	return nil
}

// address adds the serialized rows to the streams of their nodes, except those that
// have a mark other than 0.
func (e *encoder) address(p *bridge.Packet, marks []int64) {
	e.framer.frame(&e.frames, e.keys, e.values)
	e.places = e.store.ring.appendNodes(e.places[:0], e.keys)
	e.router.Route(e.places, len(e.store.nodes))
	push, copies := e.pushOf(p), uint32(e.store.ring.copies)
	p.BodyBytes = 0
	for node := range push.Streams {
		s := &push.Streams[node]
		data := s.Data[:max(len(s.Data)-len(endMark), 0)]
		for _, place := range e.router.Rows(node) {
			row := place / copies
			if marks != nil && marks[row] != 0 {
				continue
			}
			if len(data) == 0 {
				data = appendOpening(data, e.frames.at(int(row)))
			} else {
				data = append(data, e.frames.at(int(row))...)
			}
			s.rows = append(s.rows, uint32(p.Rows)+row)
		}
		if len(data) > 0 {
			data = append(data, endMark...)
		}
		s.Data, p.BodyBytes = data, p.BodyBytes+len(data)
	}
	p.Rows += e.keys.len()
}

// pushOf returns a packet's body, emptied if the packet is.
func (e *encoder) pushOf(p *bridge.Packet) *Push {
	push, ok := p.Body.(*Push)
	if !ok || push.store != e.store {
		push = &Push{store: e.store}
		for _, node := range e.store.nodes {
			push.Streams = append(push.Streams, Stream{Node: node})
		}
		p.Body = push
	}
	for i := 0; p.Rows == 0 && i < len(push.Streams); i++ {
		s := &push.Streams[i]
		s.Data, s.rows = s.Data[:0], s.rows[:0]
	}
	return push
}
