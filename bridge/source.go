package bridge

import (
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/vector"
)

// Source is rows to load that come in the same order on every run.
type Source struct {
	Schema *arrow.Schema
	// Recipe is what makes the rows of the inputs: a query and its parameters.
	Recipe string
	// Files has a text for each input: its name, a zero byte, and what changes with
	// its content. Settings tell how they are read. Rows without files are never
	// taken for those of an earlier load, unless both loads have one Name.
	Files    []string
	Settings string
	// Head, if not nil, returns up to n of an input's first bytes, or none if it has no rows.
	// It may be called concurrently. An input without rows may change unasked.
	Head func(ctx context.Context, file, n int) ([]byte, error)
	// Read starts a reading at a place that an earlier one named, or at the first
	// row for nil. A load calls it at most once.
	Read func(place []byte) (Reading, error)
	privateSource
}

type privateSource = private.Part[struct {
	Origin *inventory.Origin // of a query, which knows more of its files
}]

// Reading is one pass over a [Source].
type Reading struct {
	// Rows has the source's columns, and perhaps more after them. Its cursors may
	// yield a [*vector.BadRow] in place of a row.
	Rows   vector.Stream
	Limits Limits
	// Spare is the memory in which a target may hold rows back, if not Limits.Memory,
	// and TempDir is where it may spill them.
	Spare   int64
	TempDir string
	// Place names where a claimed part starts. If it is nil, every reading starts
	// at the first row, and a resumed load passes over the rows that are done.
	Place func(part int) []byte
	// Keys are columns that tell rows apart. A resumed load stops unless the rows
	// that it passes over have the keys of those that were done. It is for a reading
	// that may differ from the one before.
	Keys []int
	// Counts, if not nil, may be called at any time.
	Counts func() Counts
	privateReading
}

type privateReading = private.Part[struct {
	// PlaceAt is for topics, whose one key is an offset. It names the place of that offset within a part.
	PlaceAt func(part int, offset int64) []byte
}]

// Counts tell how far a [Reading] has come.
type Counts struct {
	Read, Filtered int64 // rows of the input
	// Passing is set if each row that is not filtered becomes a row of the reading.
	Passing bool
	Done    float64 // the share of the input that is read, or 0 if unknown
}

// FromStream returns a caller's own rows as a source.
func FromStream(s vector.Stream, limits Limits) Source {
	reading := Reading{Rows: s, Limits: limits}
	for column := range s.Schema().NumFields() {
		reading.Keys = append(reading.Keys, column)
	}
	return Source{Schema: s.Schema(), Read: func([]byte) (Reading, error) { return reading, nil }}
}
