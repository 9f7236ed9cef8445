package twin

import "strings"

// Teller is a target that knows how to read a CSV column for each type of its columns.
type Teller interface {
	TwinKind(columnType string) Kind
}

// Standard is for other targets. It knows the names of types that mean the same everywhere.
func Standard(columnType string) Kind {
	name, _, _ := strings.Cut(strings.ToLower(columnType), "(")
	switch name {
	case "text", "string", "char", "varchar", "character", "character varying", "nchar", "nvarchar", "clob":
		return Text
	case "bool", "boolean":
		return Bool
	case "tinyint", "smallint", "int", "integer", "bigint":
		return Integer
	case "double", "double precision":
		return Double
	case "date", "datev2": // the second is Doris'
		return Date
	default:
		return Inferred
	}
}

// IsVerbatim reports whether the table takes the very characters, which an inferred type may not keep.
func (k Kind) IsVerbatim() bool { return k == Text || k == Dated || k == Bytes || k == Bytea }

// IsText reports whether the values stay as they are written, and so do not sort as what they mean.
func (k Kind) IsText() bool {
	return k == Text || k == Dated || k == Bytes || k == Numeral || k == Decimal || k == ISO
}

// For settles the kinds that depend on the load. With --create, a later run must fill a column
// as the first did, which inferred its type.
func (k Kind) For(creates, isDump bool) Kind {
	switch {
	case k == Bits && isDump:
		return Bytes
	case k == Bits:
		return Flag
	case k == Integer && creates:
		return Unpadded
	case k == Dated && !creates:
		return Text
	default:
		return k
	}
}
