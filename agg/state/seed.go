package state

import (
	"errors"
	"iter"
	"reflect"

	"github.com/sluice/sluice/agg/state/internal/marshal"
	"github.com/sluice/sluice/internal/stable"
)

// A seedList has the initial states of one partition.
type seedList struct {
	keys    keyList
	records [][]byte
}

// Seed sets the initial states, in place of any that it was given before. They apply
// to the first trigger and to every batch, where their keys are called even without
// rows. A store that is past its first trigger ignores them, so a program may seed at
// every start. A key that comes twice is an error.
func (o *Operator[K, S, O]) Seed(states iter.Seq2[K, S]) error {
	var (
		seeds [partitions]seedList
		coder marshal.Coder
		key   K
		state S
	)
	seen := make(map[string]bool)
	for key, state = range states {
		encoded, err := coder.Append(nil, o.keyType, reflect.ValueOf(&key).Elem())
		if err != nil {
			return keyError(key, err)
		}
		if seen[string(encoded)] {
			return keyError(key, errors.New("it has two initial states"))
		}
		seen[string(encoded)] = true
		stored, err := coder.Append(record{exists: true}.appendHead(nil), o.stateType, reflect.ValueOf(&state).Elem())
		if err != nil {
			return keyError(key, err)
		}
		hash := stable.Sum(encoded)
		list := &seeds[partitionOf(hash)]
		list.keys.add(hash, encoded)
		list.records = append(list.records, stored)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.seeds = seeds
	return nil
}
