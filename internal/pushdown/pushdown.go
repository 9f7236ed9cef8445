// Package pushdown is what the planner may ask of a scan beyond a scan.Request: to let
// statistics stand in for rows, to resume, and to read one share of a table. It is no
// promise to users.
package pushdown

import (
	"context"
	"encoding/binary"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/memory"
)

// Scan has the further methods of a scan that the planner has made.
type Scan interface {
	// Skip has a scan without a filter start after its first rows, as far as footers count
	// them, and returns how many that is. Call it before anything is read.
	Skip(rows int64) (skipped int64)
	// Place names where a claimed part starts, if [Options.Places] is set. It holds for
	// any scan of the same files.
	Place(part int) []byte
	// PlaceAt is Place for a record within the part, if the table has a column of offsets.
	PlaceAt(part int, offset int64) []byte
	// Cut divides the table into shares, each with about that many rows that statistics
	// do not rule out. It returns where they start; the first is the zero Mark.
	Cut(ctx context.Context, rows int64) ([]Mark, error)
	// ReaderMemory estimates the most bytes that one cursor holds: a page or a block, and
	// the dictionary, of each column that it reads. It looks at the bulkiest group of each
	// of the largest files, and reads nothing if their footers show that no more than
	// harmless bytes are needed; it then returns 0. Of an Arrow file it looks at the first records.
	ReaderMemory(ctx context.Context, harmless int64) (int64, error)
	// Survey rules out all that it can without decoding rows, so that Stats tell how
	// much a run will skip.
	Survey(ctx context.Context) error
	// SampleBounds returns a column's bounds in some of the table's groups, for estimates. It
	// looks only at footers that are in memory.
	SampleBounds(column int) []expr.Bounds
}

// Options change which rows a scan gives, and what it tells of them.
type Options struct {
	// These let statistics stand in for rows. The map has columns of the table's schema.
	Top                *Top
	MetadataAggregates map[int]MetadataAggregate

	RuntimeFilters []RuntimeFilter

	// Numbered adds a last column of int64s, which tell the rows apart for a [LateMaterialization].
	Numbered bool
	Late     *LateMaterialization // in place of a Filter

	// Places has the scan name where its parts start, and From is such a place to
	// start at, or nil.
	Places bool
	From   []byte
	// Tolerant yields a [*vector.BadRow] for a line of text that cannot be read. It
	// leaves it to the caller to test the conditions that can fail.
	Tolerant bool
	// Star means that the query takes whatever columns there are. A row of JSON that has a field
	// beyond those is then bad.
	Star bool

	// IsQuantity says of each of the table's columns whether all its scans only compute with it.
	IsQuantity []bool
	// Drained means that no result comes before the scan has ended, so that it may give the values
	// of a page before it has checked all of that.
	Drained bool

	// Share, if not nil, is the only part of the table to read.
	Share *Share

	// Account, if not nil, is what the scan's readers and its read-ahead reserve from.
	Account *memory.Account
}

// Top is top-N pruning. It says that only the first Rows rows in the order of a column matter, and
// those that tie with them. The scan then leaves out groups that its statistics put later.
type Top struct {
	Column                 int // of the table's schema
	Descending, NullsFirst bool
	Rows                   int64
}

// MetadataAggregate is what matters of a column whose single values do not. Where
// exact statistics tell as much, the scan makes up values that agree with them, and decodes
// nothing.
type MetadataAggregate uint8

// The metadata aggregates, each of which includes the one before.
const (
	Extremes MetadataAggregate = iota + 1 // the least and the greatest value
	Counts                                // and the number of NULLs
)

// LateMaterialization has a scan read only some rows that an earlier one has given.
type LateMaterialization struct {
	First Scan // of the same files, with [Options.Numbered]
	// Choose reads First, and returns the numbers of the rows that it wants again.
	Choose func(context.Context) ([]int64, error)
}

// Mark is a resume offset: a place between two rows of a table. It holds for any table of the same
// files. Users store marks, in plans.
type Mark struct {
	File  int   `json:"file"`  // among the table's
	Group int   `json:"group"` // a row group or stripe
	At    int64 `json:"at"`    // a row of the group, or a chunk of a sequence
}

// Share is the rows from one mark up to another.
type Share struct{ From, To Mark }

// FileAt returns the index of the file that a place of [Scan.Place] lies in.
func FileAt(place []byte) int {
	file, _ := binary.Uvarint(place)
	return int(file)
}

// OffsetsKey is the key of the metadata by which a feed's schema names its column of offsets.
// Those rise within each of its files, and its chunks can start at any.
const OffsetsKey = "sluice.offsets"
