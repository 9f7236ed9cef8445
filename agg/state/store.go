package state

import (
	"errors"
	"iter"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/agg/state/internal/pages"
	"github.com/sluice/sluice/internal/mem"
)

// These errors tell why a store cannot be used.
var (
	ErrInUse    = errors.New("the store is in use by another operator or process")
	ErrMismatch = errors.New("the store belongs to another operator")
	ErrVersion  = errors.New("the store was written by a later release of sluice")
	ErrDamaged  = pages.ErrDamaged
)

// Store is an ordered map of bytes, in which an operator keeps all that it knows.
// Package bolt has one that lasts. The operator does the encoding and the checking.
type Store interface {
	// Open takes the store for one operator, or returns [ErrInUse].
	Open() error
	// Seek returns the value of the first key that is not less than key, or nil if
	// there is none. The value must never change. Seeks may be concurrent with each
	// other, but are not with any other call.
	Seek(key []byte) ([]byte, error)
	// Write makes all the changes or none. A nil value removes its key. The store
	// may keep the slices.
	Write(changes iter.Seq2[[]byte, []byte]) error
	Close() error
}

// memory is the store of an operator that was given none. It too holds encoded
// states, so that a trigger that fails cannot have changed one through a pointer.
type memory struct{ values btree.Map[string, []byte] }

func (m *memory) Open() error { return nil }

func (m *memory) Seek(key []byte) (found []byte, _ error) {
	m.values.Ascend(mem.String(key), func(_ string, value []byte) bool {
		found = value
		return false
	})
	return found, nil
}

func (m *memory) Write(changes iter.Seq2[[]byte, []byte]) error {
	for key, value := range changes {
		if value == nil {
			m.values.Delete(string(key))
		} else {
			m.values.Set(string(key), value)
		}
	}
	return nil
}

func (m *memory) Close() error {
	m.values.Clear()
	return nil
}
