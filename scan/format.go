package scan

import (
	"io"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// Format is a kind of file. It supplies decoders; pruning, filtering and the
// division of work are the same for all formats. Its errors need not name the
// file, the column or the group, since the scan adds those.
type Format struct {
	Name      string // such as "Parquet"
	GroupName string // what the format calls a Group
	// GuessesTypes is set for text. Where its files disagree about a column, they are
	// opened again with FileOptions.Columns, to read that as text.
	GuessesTypes bool
	// Recognize reports whether a file that starts with head is of this format.
	// head has HeadSize bytes unless the file is shorter.
	Recognize func(head []byte) bool
	// Open reads the file's metadata.
	Open func(r io.ReaderAt, size int64, options FileOptions) (File, error)
	// OpenSequence stands in for Open in a format that is read from front to back.
	OpenSequence func(r io.Reader, options FileOptions) (Sequence, error)
}

// HeadSize is how many bytes Format.Recognize gets to see.
const HeadSize = 8

// FileOptions settle what a file leaves open.
type FileOptions struct {
	Timestamps TimestampUnit
	// Columns, if not nil, declares the names and types of the file's columns.
	Columns *arrow.Schema
	// KeepsNames is for sluice's own queries. Columns may be meant for another table, so they rename no header.
	KeepsNames bool
	Text       TextOptions
	// Twins is for sluice's own loads. It names further readings of a CSV file's columns,
	// as the types that a table has for them.
	Twins func() ([]string, error)
	// Memory, if positive, is the budget of the queries that will read the file. What
	// must be held whole and would not fit is an error. It changes no row.
	Memory int64
	// Notify, if not nil, is told of what was left out on purpose, such as a title. A
	// sequence may call it as it is read.
	Notify func(message string)
}

// File is an open file's metadata. It is safe for concurrent use.
type File interface {
	// Schema lists the top-level columns, also those that cannot be read.
	Schema() *arrow.Schema
	// Groups lists the row groups or stripes in file order.
	Groups() []Group
	// Bounds returns what the statistics prove about a column in a group.
	Bounds(group, column int) expr.Bounds
	// OpenColumn returns a decoder for a column of a group. used, if not nil, is a
	// decoder of any file that the caller has done with; its memory may be reused.
	OpenColumn(group, column int, used Column) (Column, error)
}

// A File that can do more says so by implementing these too.
type (
	// MemberFile reads a field of a struct without its siblings.
	MemberFile interface {
		// Member returns a number that stands for a field of a struct column, or of
		// another member, wherever the file takes a column's. The member is NULL
		// where the struct is.
		Member(column, field int) int
	}

	// IndexedFile knows more about a group than its bounds. A missing or unusable
	// index gives nil.
	IndexedFile interface {
		// Zones divides a group's rows, in order, into pages or the like.
		Zones(group, column int) ([]Zone, error)
		// Bloom returns a test that is false only for values that the rows [from, to)
		// do not hold. It takes the Go types of [expr.Bounds].
		Bloom(group, column int) (mayHold func(from, to int64, value any) bool, err error)
	}

	// ExactFile can vouch for its statistics, which then answer min, max and count.
	ExactFile interface {
		// Exact counts the NULLs of a column in a group, if both of its bounds are known to occur.
		Exact(group, column int) (nulls int64, ok bool)
	}

	// RangedFile tells a remote store what to fetch ahead.
	RangedFile interface {
		// Ranges lists the bytes that decoding a column of a group reads.
		Ranges(group, column int) ([]Range, error)
	}

	// SizedFile tells how much memory its decoders take. Damage is left for those to report.
	SizedFile interface {
		// Bulk is a generous guess for some columns of a group, from the footer alone.
		Bulk(group int, columns []int) int64
		// Footprint is a close estimate for one column, and may read a little. What is
		// passing is needed only while the column is being read, and serves the others too.
		Footprint(group, column int) (held, passing int64)
	}
)

// Zone is an entry of a zone map: some rows of a group, and what the index proves about a column in them.
type Zone struct {
	Rows   int64
	Bounds expr.Bounds
}

// Group is a row group or a stripe: a run of rows that a file encodes independently of the others.
type Group struct {
	Rows int64
	// Stride is the distance between the rows at which decoding can begin without
	// decoding the rows before them. It is 0 if only the first row is such a place.
	Stride int64
}

// BatchBytes is about the most that the strings of one column of a batch should take.
const BatchBytes = 16 << 20

// Column decodes one column of one group, for one goroutine. Rows are counted
// from the start of the group. Calls move forward only, and rows that they leave
// out are skipped, if possible without being read or decompressed.
type Column interface {
	// Span returns the most rows, at least one, that the column would like to be
	// asked for at row: up to the end of a page, say, or as many as keep a batch
	// of long strings small. Read accepts more, at some cost.
	Span(row int64) (int, error)
	// Read decodes those of the n rows from row on that picked picks, at least
	// one. Dictionary-encoded data stays coded. The vector is valid until the next
	// call on the column.
	Read(row int64, n int, picked *vector.Selection) (*vector.Vector, error)
}

// BoundedColumn is a [Column] whose pages bring their own statistics.
type BoundedColumn interface {
	// ZoneAt returns the rows from row to the end of its page, and what is known of them
	// without decoding any. It comes between the calls of Span and Read for that row.
	ZoneAt(row int64) Zone
}
