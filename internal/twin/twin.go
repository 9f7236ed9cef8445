// Package twin describes a second reading of a CSV column, as the type of the table's
// column that it is loaded into.
//
// Say "SELECT version FROM 'in.csv' WHERE version > 1" is loaded into a text column. The
// file then has two columns: version, inferred to be a double, and its twin, which is text.
// The filter reads the first and the table gets the second, so 1.10 arrives as 1.10.
// A twin's name says all about it, and so it lasts in a schema or an outline.
package twin

import (
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
)

// Kind is a way to read a column. Users store these words, in outlines.
type Kind string

// The kinds.
const (
	Inferred  Kind = ""
	Text      Kind = "text"  // as it is written
	Dated     Kind = "dated" // text, in a column that --create may have made for dates or times
	Bytes     Kind = "bytes" // likewise, in any encoding
	Bytea     Kind = "bytea" // bytes in PostgreSQL's hexadecimal or escape form
	Bool      Kind = "bool"
	Integer   Kind = "integer"
	Unpadded  Kind = "unpadded" // an integer without leading zeros, in a column that --create may have made for codes
	Double    Kind = "double"
	Numeral   Kind = "numeral" // text, in which a number gets a point and loses its thousands marks
	Decimal   Kind = "decimal" // a numeral for a column of a fixed scale
	Amount    Kind = "amount"  // a decimal of the scale that the file has, for an exact sum; or else a double
	Flag      Kind = "flag"    // an integer, or a word such as true for 1 and 0
	Bits      Kind = "bits"    // which is Bytes in an escaped dump, and else Flag
	Date      Kind = "date"
	Time      Kind = "time"
	Timestamp Kind = "timestamp"
	Instant   Kind = "instant" // a timestamp with an offset
	ISO       Kind = "iso"     // a date or a time, as text in the form of ISO 8601; or a number
)

// Type returns the type of the values.
func (k Kind) Type() arrow.DataType {
	switch k {
	case Bytes, Bytea:
		return arrow.BinaryTypes.Binary
	case Bool:
		return arrow.FixedWidthTypes.Boolean
	case Integer, Unpadded, Flag:
		return arrow.PrimitiveTypes.Int64
	case Double, Amount:
		return arrow.PrimitiveTypes.Float64
	case Date:
		return arrow.FixedWidthTypes.Date32
	case Time:
		return arrow.FixedWidthTypes.Time64us
	case Timestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case Instant:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	default:
		return arrow.BinaryTypes.String
	}
}

// IsNumber reports whether the kind is for a column of numbers.
func (k Kind) IsNumber() bool {
	return k == Integer || k == Unpadded || k == Double || k == Numeral || k == Decimal || k == Flag
}

// Twin is a reading of the file's column Of, for the table's column Into.
type Twin struct {
	Of, Into string
	Kind     Kind
	// Alone means that the query has no other use for the column, whose own type may then be in doubt.
	Alone bool
}

// Naming returns the twin that only gives a file without a header the names of all of a table's columns.
func Naming(names []string) Twin { return Twin{Of: strings.Join(names, "\x01"), Kind: naming} }

const naming Kind = "names"

// Names undoes Naming, and is nil for any other twin.
func (t Twin) Names() []string {
	if t.Kind != naming {
		return nil
	}
	return strings.Split(t.Of, "\x01")
}

// separator is in no name that a query or a table can have.
const separator = "\x00"

// Name returns the twin's name as a column.
func (t Twin) Name() string {
	use := "shared"
	if t.Alone {
		use = "alone"
	}
	return strings.Join([]string{"", t.Of, t.Into, string(t.Kind), use}, separator)
}

// Parse undoes Name; ok is false for the name of an ordinary column.
func Parse(name string) (t Twin, ok bool) {
	if !strings.HasPrefix(name, separator) || strings.Count(name, separator) != 4 {
		return t, false
	}
	parts := strings.Split(name, separator)
	return Twin{Of: parts[1], Into: parts[2], Kind: Kind(parts[3]), Alone: parts[4] == "alone"}, true
}

// Is reports whether a field is a twin.
func Is(field arrow.Field) bool {
	_, ok := Parse(field.Name)
	return ok
}
