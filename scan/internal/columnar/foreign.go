package columnar

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// LongDecimal returns the type of decimals that no vector can hold.
func LongDecimal(precision, scale int32, lowByteFirst bool) *format.ForeignType {
	return format.Foreign(fmt.Sprintf("decimal(%d,%d)", precision, scale), nil, func(dst, stored []byte) []byte {
		if lowByteFirst {
			stored = slices.Clone(stored)
			slices.Reverse(stored)
		}
		return format.LongDecimal(dst, stored, precision, scale)
	})
}

// AsStored reports whether the user wants what a foreign type stores, by having declared
// a type other than text or interval for its column.
func AsStored(declared *arrow.Schema, column string) bool {
	for i := 0; declared != nil && i < declared.NumFields(); i++ {
		if field := declared.Field(i); strings.EqualFold(field.Name, column) {
			return field.Type.ID() != arrow.STRING && field.Type.ID() != arrow.INTERVAL_MONTH_DAY_NANO
		}
	}
	return false
}

// Spell returns the texts of n values of a foreign type, and their n+1 offsets.
func Spell(t *format.ForeignType, n int, stored func(row int) []byte) (texts []byte, offsets []uint32, _ error) {
	const longest = format.MaxLongDecimal // in bytes, which is ample
	offsets = make([]uint32, n+1)
	for row := range n {
		value := stored(row)
		if len(value) > longest {
			return nil, nil, fmt.Errorf("a value is too large for the column's type, %s", t)
		}
		texts = t.Spell(texts, value)
		if len(texts) > math.MaxInt32 {
			return nil, nil, vector.ErrTooLarge
		}
		offsets[row+1] = uint32(len(texts))
	}
	return texts, offsets, nil
}

// CheckReadable refuses a type of which no vectors can be made.
func CheckReadable(t arrow.DataType) error {
	foreign := format.FindForeign(t)
	if foreign != nil && !foreign.HasText || vector.KindOf(vector.ValueType(t)) == vector.Unsupported {
		return fmt.Errorf("the type %s is not supported", format.TypeName(t))
	}
	return nil
}
