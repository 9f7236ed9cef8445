package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/ipc"

	"github.com/sluice/sluice/agg/state/internal/marshal"
	"github.com/sluice/sluice/agg/state/internal/pages"
	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/vector"
)

// A store holds the ledger under the key 0, and pages after it. The ledger is a frame of
// package block around its key, a varint of the format's version, and its fields as
// package marshal encodes them.
//
// A key's partition is the top bits of the stable hash of its encoding. There it has an
// entry at time 0, which is its record, and another at its deadline if it has one.
const (
	ledgerKey     = "\x00"
	formatVersion = 1
	partitionBits = 6
	partitions    = 1 << partitionBits
)

func partitionOf(hash uint64) int { return int(hash >> (64 - partitionBits)) }

// A ledger says whose a store is and how far it has come.
type ledger struct {
	Owner owner

	Triggers  int64 // that have committed
	Position  string
	Watermark instant // of the next trigger
	Previous  instant // the watermark of the last trigger, which tells what is late
	Schema    []byte  // of the last rows, as an Arrow stream
	Roots     [partitions]pages.Root

	Begun *intent // a trigger that has not committed
}

// An owner is what must agree between the operators that use one store in turn.
type owner struct{ Columns, Key, State, Timeouts string }

// An intent is what a replay could not otherwise know.
type intent struct {
	Position string
	Now      instant
	Empty    bool
}

var ledgerType = sync.OnceValue(func() *marshal.Type {
	t, err := marshal.For(reflect.TypeFor[ledger]())
	if err != nil {
		panic(err)
	}
	return t
})

// readLedger returns nil for a store that is new.
func readLedger(store Store) (*ledger, error) {
	frame, err := store.Seek([]byte(ledgerKey))
	if frame == nil || err != nil {
		return nil, err
	}
	data, _, err := block.CutFrame(frame)
	data, isLedger := bytes.CutPrefix(data, []byte(ledgerKey))
	version, size := binary.Uvarint(data)
	switch {
	case isLedger && version > formatVersion:
		return nil, fmt.Errorf("%w: it has format %d", ErrVersion, version)
	case errors.Is(err, block.ErrLaterVersion):
		return nil, fmt.Errorf("%w, or is damaged", ErrVersion)
	case !isLedger || size <= 0:
		return nil, fmt.Errorf("%w: its ledger is missing or fails its checksum", ErrDamaged)
	}
	l := new(ledger)
	if err := new(marshal.Coder).Read(data[size:], ledgerType(), reflect.ValueOf(l).Elem()); err != nil {
		return nil, fmt.Errorf("%w: its ledger: %w", ErrDamaged, err)
	}
	return l, nil
}

// write stores the ledger and the pages in one step.
func (l *ledger) write(store Store, lists ...[]pages.Write) error {
	frame, err := block.AppendFrame(nil, func(dst []byte) ([]byte, error) {
		dst = binary.AppendUvarint(append(dst, ledgerKey...), formatVersion)
		return new(marshal.Coder).Append(dst, ledgerType(), reflect.ValueOf(l).Elem())
	})
	if err != nil {
		return err
	}
	return store.Write(func(yield func(key, value []byte) bool) {
		if !yield([]byte(ledgerKey), frame) {
			return
		}
		for _, list := range lists {
			for _, w := range list {
				if !yield(w.Key, w.Value) {
					return
				}
			}
		}
	})
}

// columns returns those of a trigger's calls. One without rows has those of the last
// with rows, so that a function finds its columns in every call.
func (l *ledger) columns(rows vector.Stream) ([]arrow.Field, error) {
	if rows != nil {
		var stream bytes.Buffer
		err := ipc.NewWriter(&stream, ipc.WithSchema(rows.Schema())).Close()
		l.Schema = stream.Bytes()
		return rows.Schema().Fields(), err
	}
	if l.Schema == nil {
		return nil, nil
	}
	r, err := ipc.NewReader(bytes.NewReader(l.Schema))
	if err != nil {
		return nil, err
	}
	defer r.Release()
	return r.Schema().Fields(), nil
}

// claim returns the ledger of an open store, which it sets up if it is new.
func claim(store Store, o owner) (*ledger, error) {
	l, err := readLedger(store)
	if err != nil {
		return nil, err
	}
	if l == nil {
		l = &ledger{Owner: o}
		return l, l.write(store)
	}
	for _, part := range [][3]string{
		{"key type", l.Owner.Key, o.Key},
		{"state type", l.Owner.State, o.State},
		{"key columns", l.Owner.Columns, o.Columns},
		{"timeouts", l.Owner.Timeouts, o.Timeouts},
	} {
		if part[1] != part[2] {
			return nil, fmt.Errorf("%w: it has the %s %s, not %s", ErrMismatch, part[0], part[1], part[2])
		}
	}
	return l, nil
}

// A record is what is stored for a key: a varint of twice its deadline, plus 1 if it
// has a state, and then that state. A key with neither has no record.
type record struct {
	deadline instant
	exists   bool
	state    []byte
}

func readRecord(data []byte) record {
	head, size := binary.Uvarint(data)
	return record{instant(head >> 1), head&1 != 0, data[size:]}
}

// appendHead appends all but the state.
func (r record) appendHead(dst []byte) []byte {
	switch {
	case r.exists:
		return binary.AppendUvarint(dst, uint64(r.deadline)<<1|1)
	case r.deadline != 0:
		return binary.AppendUvarint(dst, uint64(r.deadline)<<1)
	default:
		return dst
	}
}
