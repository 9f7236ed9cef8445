// Package state calls a function for each key of a recurring input, and keeps a state
// for the key from one time to the next. It follows Spark's mapGroupsWithState and
// flatMapGroupsWithState.
//
// [Map] or [FlatMap] makes an [Operator]. Each [Operator.Trigger] then groups some rows,
// calls the function for every key that has rows or whose deadline has passed, delivers
// the outputs, and commits all changes together with the input's position. States live
// in memory, or in a [Store] such as that of package bolt.
//
// Workers group their batches with the tables of package agg, and sort them into
// partitions by a stable hash of the key. A partition has its own pages in the store,
// so one worker takes it from its rows to its writes with no lock.
//
// # Keys
//
// The key type K has one part for each key column: it is a single value, or a struct
// whose fields take the columns in order.
//
//	Column            Part
//	bool              bool
//	integer           any integer that holds its values
//	float             a float that is as wide or wider
//	string, binary    string
//	decimal           string, without trailing zeros
//	date, timestamp   time.Time in UTC
//
// A NULL is a key like any other, and needs a part such as sql.Null[string].
//
// # States
//
// The state type S is made of booleans, integers, floats, strings, arrays, slices, maps,
// pointers, structs with exported fields, and types that have MarshalBinary and
// UnmarshalBinary, such as time.Time, or GobEncode and GobDecode, such as big.Int. Any
// other type is refused, since part of it would be lost.
package state

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/agg/state/internal/marshal"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// Spec says how to group rows, tell the time and keep states.
type Spec struct {
	Keys     []string // columns of the input
	Timeouts Timeouts

	// EventTime names a timestamp or date column, and so declares a watermark that
	// follows its latest value by Delay.
	EventTime string
	Delay     time.Duration

	Store   Store            // nil means memory. The operator opens and closes it
	Workers int              // 0 means one a core
	Now     func() time.Time // gives the processing time; nil means time.Now

	// QuietSeeds stores the states of [Operator.Seed] without a call for their keys,
	// unless those have rows.
	QuietSeeds bool
}

// Timeouts is the clock by which an operator's deadlines pass.
type Timeouts uint8

const (
	// NoTimeouts allows no deadlines.
	NoTimeouts Timeouts = iota
	// ProcessingTime allows [Handle.TimeoutAfter].
	ProcessingTime
	// EventTime allows [Handle.TimeoutAt]. It also drops late rows: those whose time
	// is not after the watermark of the trigger before.
	EventTime
)

func (t Timeouts) String() string {
	if t > EventTime {
		return fmt.Sprintf("Timeouts(%d)", t)
	}
	return [...]string{"NoTimeouts", "ProcessingTime", "EventTime"}[t]
}

// Operator applies a function to the keys K of one trigger after another, keeps their
// states S, and gives outputs O. Its methods may be called concurrently, and triggers
// take turns.
type Operator[K comparable, S, O any] struct {
	spec               Spec
	call               func(K, *vector.Batch, *Handle[S], func(O)) error
	parts              []keyPart
	keyType, stateType *marshal.Type

	ledger atomic.Pointer[ledger] // as stored, and never changed in place
	crews  sync.Pool              // the workers' memory, until a pause lets it go

	mu      sync.Mutex
	seeds   [partitions]seedList
	stopped error
}

// Map returns an operator whose function gives one output for each call.
//
// The function gets a key, its rows of this trigger, and its state. The rows have all
// columns of the input, as flat vectors in the input's order, and are valid until it
// returns. A timeout has the same columns with no rows. The function runs for several
// keys at once. An error or a panic fails the trigger.
func Map[K comparable, S, O any](
	spec Spec, f func(key K, rows *vector.Batch, state *Handle[S]) (O, error),
) (*Operator[K, S, O], error) {
	return FlatMap(spec, func(key K, rows *vector.Batch, state *Handle[S], emit func(O)) error {
		output, err := f(key, rows, state)
		emit(output)
		return err
	})
}

// FlatMap is [Map] for a function that emits any number of outputs.
func FlatMap[K comparable, S, O any](
	spec Spec, f func(key K, rows *vector.Batch, state *Handle[S], emit func(O)) error,
) (_ *Operator[K, S, O], err error) {
	key := reflect.TypeFor[K]()
	o := &Operator[K, S, O]{spec: spec.withDefaults(), call: f, parts: keyParts(key)}
	if err := spec.check(key, len(o.parts)); err != nil {
		return nil, err
	}
	if o.keyType, err = marshal.ForKey(key); err != nil {
		return nil, fmt.Errorf("the key type: %w", err)
	}
	if o.stateType, err = marshal.For(reflect.TypeFor[S]()); err != nil {
		return nil, fmt.Errorf("the state type: %w", err)
	}
	store := o.spec.Store
	if err := store.Open(); err != nil {
		return nil, err
	}
	columns := strings.ToLower(fmt.Sprintf("%q", spec.Keys))
	l, err := claim(store, owner{columns, o.keyType.Name, o.stateType.Name, spec.Timeouts.String()})
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	o.ledger.Store(l)
	return o, nil
}

func (s Spec) withDefaults() Spec {
	s.Keys, s.Workers = slices.Clone(s.Keys), work.Threads(s.Workers)
	if s.Store == nil {
		s.Store = new(memory)
	}
	if s.Now == nil {
		s.Now = time.Now
	}
	return s
}

func (s Spec) check(key reflect.Type, parts int) error {
	switch {
	case len(s.Keys) == 0:
		return errors.New("Spec.Keys names no column")
	case len(s.Keys) != parts:
		return fmt.Errorf("Spec.Keys names %d columns, but a key of type %s takes %d", len(s.Keys), key, parts)
	case s.Timeouts > EventTime:
		return fmt.Errorf("Spec.Timeouts is the unknown %s", s.Timeouts)
	case s.EventTime == "" && (s.Timeouts == EventTime || s.Delay != 0):
		return fmt.Errorf("%w: event-time timeouts and Spec.Delay need a column in Spec.EventTime", ErrNoWatermark)
	case s.Delay < 0:
		return fmt.Errorf("Spec.Delay is negative: %s", s.Delay)
	}
	return nil
}

// ErrClosed reports the use of an operator after [Operator.Close].
var ErrClosed = errors.New("the operator is closed")

// Close waits for a trigger that is running, and releases the store.
func (o *Operator[K, S, O]) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if errors.Is(o.stopped, ErrClosed) {
		return nil
	}
	o.stopped = ErrClosed
	return o.spec.Store.Close()
}
