package random

import (
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// maxFactorScale keeps a product of four factors within 38 decimal places.
const maxFactorScale = 9

// column returns one that suits. Every table has one of each family, and integers.
func (w *writer) column(suits func(*column) bool) *column {
	return pick(w.source, slices.DeleteFunc(slices.Clone(w.columns), func(c *column) bool { return !suits(c) })...)
}

func (w *writer) anyColumn() *column { return pick(w.source, w.columns...) }

func (w *writer) of(f family) *column { return w.column(func(c *column) bool { return c.family == f }) }

// modest reports whether the values fit any type that they may be converted to.
func (c *column) modest() bool {
	if c.family == numbers {
		return c.tame && c.scale <= maxFactorScale
	}
	return c.ordinary || c.family != instants
}

// relative returns a column to compare c with, or to take a constant from. DuckDB
// converts both to one type, and fails or rounds if that cannot hold them.
func (w *writer) relative(c *column) *column {
	return w.column(func(other *column) bool {
		refused := c.nanos && other.zoned || c.zoned && other.nanos
		return other.family == c.family && (!w.likeDuckDB || other == c || c.modest() && other.modest() && !refused)
	})
}

// value returns an expression of any type that names a column.
func (w *writer) value() string {
	switch w.IntN(22) {
	case 0, 1:
		return w.arithmetic(2, false)
	case 2:
		return w.condition(2)
	case 3:
		return w.dateArithmetic()
	case 4:
		return strings.ToUpper(w.anyColumn().name)
	case 5, 6:
		return w.numberCall(2, false)
	case 7, 8, 9:
		return w.text(2)
	case 10, 11:
		return w.instant(1 + w.IntN(2))
	case 12:
		return w.anyChoice()
	case 13:
		return w.conversion()
	case 14, 15:
		if w.likeDuckDB {
			return w.nested()
		}
	case 16, 17, 18:
		if w.likeDuckDB {
			return pick(w.source, w.spelling, w.ofInterval)()
		}
	}
	return w.anyColumn().name
}

// literal returns a constant to compare a column with, usually one of its values.
func (w *writer) literal(c *column) string {
	switch w.IntN(20) {
	case 0:
		w.MaySkipErrors = true
		return "NULL"
	case 1, 2, 3:
		return c.draw().literal
	case 4, 5, 6:
		return pick(w.source, w.relative(c).samples...).literal
	case 7, 8:
		if c.family == numbers && (c.modest() || !w.likeDuckDB) {
			return pick(w.source, "0", "-1", "2.6", "-0.5", "0.1", "1e-1", "300", "9007199254740993", "1e30")
		}
	case 9, 10:
		return w.indirect(c, pick(w.source, c.samples...))
	}
	return pick(w.source, c.samples...).literal
}

// indirect gives a sample as a parameter, or as a string that must be read as c's type.
func (w *writer) indirect(c *column, s sample) string {
	if n, err := strconv.ParseInt(s.literal, 10, 64); err == nil {
		return w.parameter(n)
	}
	switch {
	case c.family == booleans:
		return w.parameter(s.value.Boolean())
	case c.family == texts:
		return w.parameter(string(s.value.ByteArray()))
	case c.family == blobs:
		return w.parameter(s.value.ByteArray())
	case s.value.Kind() == parquet.Double:
		return w.parameter(s.value.Double())
	case c.family == instants:
		return w.textConstant(strings.Split(s.literal, "'")[1])
	}
	return s.literal
}

// constant returns a value to stand in for one of c's.
func (w *writer) constant(c *column) string {
	if w.oneIn(8) {
		w.MaySkipErrors = true
		return "NULL"
	}
	if c.float { // of which a literal would make any sum inexact
		return "0"
	}
	return pick(w.source, c.samples...).literal
}

// arithmetic returns a number that names a column, and is exact if that is asked.
func (w *writer) arithmetic(depth int, exact bool) string {
	operator := pick(w.source, "+", "-", "*", "*", "%", "/")
	if exact && (operator == "/" || operator == "%") { // either can give a float
		operator = "+"
	}
	x, y := w.operand(depth-1, exact), w.operand(depth-1, exact)
	switch w.IntN(12) {
	case 0:
		return "(-" + x + ")"
	case 1, 2, 3, 4, 5:
		y = pick(w.source, "1", "2", "7", "-3", "100", "1000", "3000000000", "0.5", "1.25", "-0.001")
		if w.oneIn(8) && !exact {
			y = pick(w.source, "0", "-1", "2.5e0")
		} else if w.oneIn(24) && !exact && !w.likeDuckDB { // where the result then has no type
			y, w.MaySkipErrors = "NULL", true
		}
	}
	if w.oneIn(3) {
		x, y = y, x
	}
	return "(" + x + " " + operator + " " + y + ")"
}

func (w *writer) operand(depth int, exact bool) string {
	if depth > 0 && w.oneIn(4) {
		return w.arithmetic(depth, exact)
	}
	if depth > 0 && w.oneIn(6) {
		return w.numberCall(depth, exact)
	}
	return w.factor(exact).name
}

// factor prefers columns that seldom overflow.
func (w *writer) factor(exact bool) *column {
	for tries := 0; ; tries++ {
		c := w.column(func(c *column) bool {
			return c.family == numbers && c.scale <= maxFactorScale && (!exact || !c.float)
		})
		if c.tame || tries == 2 {
			return c
		}
	}
}

func (w *writer) dateArithmetic() string {
	isDate := func(c *column) bool { return c.date }
	start, days := w.column(isDate).name, strconv.Itoa(w.IntN(400))
	other := w.column(isDate).name
	return "(" + pick(w.source, start+" + "+days, days+" + "+start, start+" - "+days, start+" - "+other) + ")"
}

func (w *writer) condition(depth int) string {
	if depth == 0 || w.oneIn(4) {
		return w.test(w.anyColumn())
	}
	if w.oneIn(6) {
		return "(NOT " + w.condition(depth-1) + ")"
	}
	operands, c := make([]string, 2+w.IntN(2)), w.anyColumn()
	for i := range operands {
		if w.oneIn(3) { // tests of one column can be merged
			operands[i] = w.test(c)
		} else {
			operands[i] = w.condition(depth - 1)
		}
	}
	return "(" + strings.Join(operands, pick(w.source, " AND ", " OR ")) + ")"
}

func (w *writer) test(c *column) string {
	x := c.name
	switch {
	case c.family == numbers && w.oneIn(8):
		x, w.MaySkipErrors = pick(w.source, w.arithmetic, w.numberCall)(1, false), true
	case c.family == texts && w.oneIn(2):
		return w.match(w.text(w.IntN(2)))
	case c.family == texts && w.oneIn(4):
		x, w.MaySkipErrors = w.text(1), true
	case c.ordinary && w.oneIn(4):
		x = w.moved(x)
	}
	partner := w.relative(c)
	other := func() string {
		if !w.oneIn(6) {
			return w.literal(c)
		}
		// The two may have no type that holds both.
		w.MaySkipErrors = w.MaySkipErrors || c.family == numbers || c.family == instants
		return partner.name
	}
	not := pick(w.source, "", "", " NOT")
	switch shape := w.IntN(10); {
	case shape == 0:
		return "(" + x + " IS" + not + " NULL)"
	case shape == 1:
		return "(" + x + not + " BETWEEN " + other() + " AND " + other() + ")"
	case shape < 4:
		list := []string{other()}
		for range pick(w.source, 0, 1, 2, 4, 30) {
			list = append(list, w.literal(c))
		}
		return "(" + x + not + " IN (" + strings.Join(list, ", ") + "))"
	case shape < 7 && c.family == booleans:
		return x
	}
	return w.compared(x, other())
}

func (w *writer) compared(x, y string) string {
	if w.oneIn(5) {
		x, y = y, x
	}
	return "(" + x + pick(w.source, " = ", " <> ", " < ", " <= ", " > ", " >= ",
		pick(w.source, " IS DISTINCT FROM ", " IS NOT DISTINCT FROM ")) + y + ")"
}
