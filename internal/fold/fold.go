// Package fold lends package agg's accumulators to windows, which make their own groups.
// It keeps that from being a part of agg's promise.
package fold

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// Groups are the states of one aggregate call, for one goroutine. What they return is valid
// until they change.
type Groups interface {
	// Reset starts over with n groups that have had no row.
	Reset(n int)
	// Update folds row i of the input into group ids[i], for each i.
	Update(ids []uint32, rows *vector.Batch) error
	// Merge does so for rows of the States of other groups.
	Merge(ids []uint32, states *vector.Batch) error
	// Kept returns the bytes of the states that grow with their rows.
	Kept() int
	// States and Results have a row for each group.
	States() *vector.Batch
	Results() (*vector.Vector, error)
}

// New returns the groups of an agg.Call that is not DISTINCT. Package agg sets it.
var New func(input *arrow.Schema, call any) (Groups, error)
