// Package way names the means by which an aggregation finds a row's group, and lets
// tests force each.
package way

import "github.com/sluice/sluice/vector"

// Way is the cheapest means that an aggregation may use.
type Way uint8

const (
	// DirectArray indexes an array by dictionary codes and small integers.
	DirectArray Way = iota
	// PackedWord hashes and compares all keys as one 64-bit word.
	PackedWord
	// HashedKey hashes and compares keys of any width.
	HashedKey
)

// All lists the ways, the cheapest first.
var All = [...]Way{DirectArray, PackedWord, HashedKey}

type forced struct {
	vector.Stream
	way Way
}

// Force returns the same rows, which agg.Group then groups by no cheaper way than w.
func (w Way) Force(input vector.Stream) vector.Stream {
	if w == DirectArray {
		return input
	}
	return forced{input, w}
}

// Of returns the cheapest way that may group the rows of input.
func Of(input vector.Stream) Way {
	f, _ := input.(forced)
	return f.way
}
