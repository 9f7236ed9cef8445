package format

import (
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
)

// ForeignType is the type of a file's column that no vector has, such as a decimal of 50 digits. Its
// vectors hold the values' text, which a query has to ask for by a cast. If there is no
// such text either, reading the column is an error.
type ForeignType struct {
	arrow.ExtensionBase
	Label   string // by which users know it
	HasText bool

	// These are for readers, and do not outlast serializing.
	Stored arrow.DataType                  // what --columns can read in its place, or nil
	Spell  func(dst, stored []byte) []byte // appends the text of a value
}

// Outlines of tables store these types.
func init() { _ = arrow.RegisterExtensionType(Foreign("", nil, nil)) }

// Foreign returns a type, which has no text if spell is nil.
func Foreign(label string, stored arrow.DataType, spell func(dst, stored []byte) []byte) *ForeignType {
	text := arrow.ExtensionBase{Storage: arrow.BinaryTypes.String}
	return &ForeignType{ExtensionBase: text, Label: label, HasText: spell != nil, Stored: stored, Spell: spell}
}

// FindForeign returns a foreign type within t, one without text if there is any, or nil.
func FindForeign(t arrow.DataType) (found *ForeignType) {
	switch t := t.(type) {
	case *ForeignType:
		return t
	case arrow.NestedType:
		for _, field := range t.Fields() {
			if inner := FindForeign(field.Type); inner != nil && (found == nil || found.HasText) {
				found = inner
			}
		}
	}
	return found
}

func (t *ForeignType) String() string { return Printable(t.Label) }

// ExtensionName implements [arrow.ExtensionType].
func (*ForeignType) ExtensionName() string { return "sluice.foreign" }

// ArrayType implements [arrow.ExtensionType].
func (*ForeignType) ArrayType() reflect.Type { return reflect.TypeFor[foreignArray]() }

type foreignArray struct{ array.ExtensionArrayBase }

// ExtensionEquals implements [arrow.ExtensionType].
func (t *ForeignType) ExtensionEquals(other arrow.ExtensionType) bool {
	return other.ExtensionName() == t.ExtensionName() && other.Serialize() == t.Serialize()
}

// Serialize implements [arrow.ExtensionType].
func (t *ForeignType) Serialize() string { return strconv.FormatBool(t.HasText) + " " + t.Label }

// Deserialize implements [arrow.ExtensionType].
func (*ForeignType) Deserialize(_ arrow.DataType, data string) (arrow.ExtensionType, error) {
	hasText, label, _ := strings.Cut(data, " ")
	t := Foreign(label, nil, nil)
	t.HasText = hasText == "true"
	return t, nil
}

// LongDecimal appends a decimal of any length, given in two's complement from its highest byte.
func LongDecimal(dst, unscaled []byte, precision, scale int32) []byte {
	n := new(big.Int).SetBytes(unscaled)
	if len(unscaled) > 0 && int8(unscaled[0]) < 0 {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))), n)
		dst = append(dst, '-')
	}
	digits := n.String()
	switch {
	case scale == 0:
		return append(dst, digits...)
	case scale < 0 || scale > min(precision, MaxLongDecimal):
		return Int(append(append(dst, digits...), 'e'), -int64(scale))
	}
	digits = strings.Repeat("0", max(int(scale)+1-len(digits), 0)) + digits
	point := len(digits) - int(scale)
	return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
}

// MaxLongDecimal is the most digits that databases declare for a decimal.
const MaxLongDecimal = 1000
