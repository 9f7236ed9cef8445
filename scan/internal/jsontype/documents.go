package jsontype

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/vector"
)

// NewDocuments is set by package json, which spares that package an export.
var NewDocuments func() Documents

// Documents parses rows that come apart from each other, as the messages of a topic do. It is
// a scan.Chunk of those that it was last given. They lie one after another in a text, whose
// spare capacity it may use, and each ends where ends says.
type Documents interface {
	Chunk
	budget.Metered
	// Sample returns the shape of the good documents, and what is wrong with the first if all are bad.
	Sample(text []byte, ends []int) (*arrow.StructType, error)
	// Start begins to read documents. fault makes the scan.RowFault of a bad one.
	Start(text []byte, ends []int, fault func(document int, cause error) error)
	Advance(limit int) (int, error)
	Read(column int, picked *vector.Selection) (*vector.Vector, error)
}

// RepeatedKey is the fault of an object that has the field of this path twice.
type RepeatedKey string

func (k RepeatedKey) Error() string { return fmt.Sprintf("an object has the key %q twice", string(k)) }

const shapesMark = "sluice.shapes"

// Marked returns the schema of a feed whose rows are JSON. Its fields have shapes, which its table settles.
func Marked(fields []arrow.Field) *arrow.Schema {
	return arrow.NewSchema(fields, new(arrow.NewMetadata([]string{shapesMark}, []string{Name})))
}

// IsMarked reports whether a schema is one of [Marked].
func IsMarked(schema *arrow.Schema) bool { return schema.Metadata().FindKey(shapesMark) >= 0 }
