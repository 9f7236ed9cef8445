package sqljob

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/vector"
)

// A scalar is a value to compare: a text, or else a number.
type scalar struct {
	text    []byte
	integer int64
	ratio   *big.Rat // in place of integer
}

func (s scalar) compare(other scalar) int {
	if s.ratio == nil && other.ratio == nil {
		return cmp.Or(cmp.Compare(s.integer, other.integer), bytes.Compare(s.text, other.text))
	}
	return cmp.Or(s.ratio, big.NewRat(s.integer, 1)).Cmp(cmp.Or(other.ratio, big.NewRat(other.integer, 1)))
}

// numberOf takes what is no number, such as NaN, for one beyond all others.
func numberOf(text []byte) (_ scalar, ok bool) {
	if n, fit := parse.Int(text); fit == parse.Exact {
		return scalar{integer: n}, true
	}
	numeral := string(parse.Trim(text))
	if _, ok = value.ReadNumeral(nil, []byte(numeral)); !ok && strings.HasPrefix(numeral, "-") {
		numeral = "-1e999"
	} else if !ok {
		numeral = "1e999"
	}
	ratio, _ := new(big.Rat).SetString(numeral)
	return scalar{ratio: ratio}, ok
}

// A converter returns a constant as a value of some column, and as SQL.
type converter func(edit.Constant) (_ scalar, literal string, _ error)

// comparerFor returns how to read values of type t that go to a column, or nil if they cannot be compared.
func (j *Job) comparerFor(t arrow.DataType, column Column) (read func(*vector.Vector, int) scalar, _ converter) {
	quote, spell := j.Builtin.Editing.Literal, format.For(t)
	misfit := func(c edit.Constant, kind string) error { return fmt.Errorf("holds %s, and %q is none", kind, c.Text) }
	switch isText := t.ID() == arrow.STRING || t.ID() == arrow.NULL; {
	case t.ID() == arrow.BOOL:
		return func(v *vector.Vector, row int) scalar { return scalar{text: spell(nil, v, row)} },
			func(c edit.Constant) (scalar, string, error) {
				truth, ok := parse.Bool([]byte(c.Text))
				if !ok {
					return scalar{}, "", misfit(c, "booleans")
				}
				return scalar{text: strconv.AppendBool(nil, truth)}, strconv.FormatBool(truth), nil
			}
	case value.IsNumeric(t) || isText && column.IsNumber:
		return func(v *vector.Vector, row int) scalar {
				if arrow.IsSignedInteger(t.ID()) {
					return scalar{integer: value.Stored(v, row)}
				}
				s, _ := numberOf(spell(nil, v, row))
				return s
			}, func(c edit.Constant) (scalar, string, error) {
				if !c.IsQuoted { // a column of integers may stand for booleans
					c.Text = strings.NewReplacer("true", "1", "false", "0", "_", "").Replace(strings.ToLower(c.Text))
				}
				s, ok := numberOf([]byte(c.Text))
				if !ok {
					return s, "", misfit(c, "numbers")
				}
				ratio := cmp.Or(s.ratio, big.NewRat(s.integer, 1))
				digits, _ := ratio.FloatPrec()
				if column.IsText {
					return s, quote(ratio.FloatString(digits)), nil
				} else if rounded, _ := ratio.Float32(); column.IsFloat32 && !math.IsInf(float64(rounded), 0) {
					// A server compares in 64 bits, where the column's 0.1 is greater than 0.1.
					return s, strconv.FormatFloat(float64(rounded), 'e', -1, 64), nil
				}
				return s, ratio.FloatString(digits), nil
			}
	case parse.Ticks(t) != nil && edit.Moment(0, t) != "":
		return func(v *vector.Vector, row int) scalar { return scalar{integer: value.Stored(v, row)} },
			func(c edit.Constant) (scalar, string, error) {
				ticks, fit := parse.Ticks(t)([]byte(c.Text))
				if fit != parse.Exact || !c.IsQuoted {
					return scalar{}, "", misfit(c, "values of type "+format.TypeName(t))
				}
				return scalar{integer: ticks}, quote(strings.Replace(edit.Moment(ticks, t), "+00", j.Builtin.Editing.UTC, 1)), nil
			}
	case isText || format.IsUUID(t):
		return func(v *vector.Vector, row int) scalar {
				if isText {
					return scalar{text: v.Bytes(row)}
				}
				return scalar{text: spell(nil, v, row)}
			}, func(c edit.Constant) (scalar, string, error) {
				if !c.IsQuoted {
					return scalar{}, "", fmt.Errorf("holds text; write %s in single quotes", c.Text)
				} else if !isText {
					c.Text = strings.ToLower(c.Text)
				}
				return scalar{text: []byte(c.Text)}, quote(c.Text), nil
			}
	default:
		return nil, nil
	}
}
