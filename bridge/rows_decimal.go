package bridge

import (
	"database/sql/driver"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
)

// Decimal is the exact number Unscaled / 10^Scale.
type Decimal struct {
	Unscaled decimal128.Num
	Scale    int32
}

// String returns the number with Scale digits after the point.
func (d Decimal) String() string { return string(format.Decimal(nil, d.Unscaled, int(d.Scale))) }

// Float64 returns the nearest float.
func (d Decimal) Float64() float64 { return value.NumberOf(d.Unscaled, int(d.Scale)).Float(64) }

// MarshalJSON returns a JSON number with all the digits.
func (d Decimal) MarshalJSON() ([]byte, error) { return []byte(d.String()), nil }

// MarshalText returns what String does.
func (d Decimal) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// Value lets the number be an argument of a statement of database/sql, as a string.
func (d Decimal) Value() (driver.Value, error) { return d.String(), nil }
