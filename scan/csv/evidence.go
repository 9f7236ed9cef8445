package csv

import (
	"bytes"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan"
)

// A value can be read in two ways: with the first of these, or with the second.
var (
	marks  = [2]byte{'.', ','}
	orders = [2]scan.DateOrder{scan.DayFirst, scan.MonthFirst}
)

// evidence is what the sampled values of a column show. 1,234 and 5 are grouped integers
// in the first way, and a fraction and an integer in the second.
type evidence struct {
	ways [2]shape // of the values above any stray one

	example  []byte // the first value
	stray    []byte // the first that is of another kind in both ways, or of none
	twoWays  []byte // the first that depends on the way
	hasAny   bool   // whether a value is not NULL
	hasEmpty bool   // whether a value is ""
	hasBare  bool   // whether a value has no quotes
}

// A shape describes a value, or several.
type shape struct {
	traits
	whole, scale int   // the most digits before and after the mark
	long         int   // counts the numbers of 16 or 17 significant digits
	digits       uint8 // the most that one of those has
}

func (a shape) with(b shape) shape {
	return shape{a.traits | b.traits, max(a.whole, b.whole), max(a.scale, b.scale), a.long + b.long, max(a.digits, b.digits)}
}

func (l *layout) examine(g *grid, rows []row, index int) (e evidence) {
	var scratch []byte
	for i := 0; i < len(rows) && e.stray == nil; i++ {
		text, isQuoted := l.cell(g, rows[i], index)
		e.hasAny = e.hasAny || isQuoted || len(text) > 0
		text = parse.Trim(text)
		e.hasEmpty = e.hasEmpty || isQuoted && len(text) == 0
		e.hasBare = e.hasBare || !isQuoted && len(text) > 0
		if len(text) > 0 && !e.addUsual(text) {
			e.add(&scratch, text)
		}
	}
	return e
}

// addUsual is a short cut for a number like those that the column has had. If doubles have kept
// many long ones, those were printed from doubles, though not always by one rule.
func (e *evidence) addUsual(text []byte) bool {
	const many = 32
	n, digits := &e.ways[0], uint8(parse.KeptDigits)
	if !n.are(numbers&^inexact) || !n.has(integer|fraction) {
		return false
	} else if n.long >= many {
		digits = n.digits
	}
	value, scale := kernel.Numeral(text)
	if !parse.IsEveryday(value, scale, digits) || scale > 0 && (!n.has(fraction) || e.ways[1].are(numbers)) {
		return false
	}
	n.whole, n.scale = max(n.whole, len(text)-int(scale)), max(n.scale, int(scale))
	return true
}

func (e *evidence) add(scratch *[]byte, text []byte) {
	if e.example == nil {
		e.example = text
	}
	first := shapeIn(scratch, text, 0)
	second := first
	if first.has(marked | grouped | ordered | other) {
		second = shapeIn(scratch, text, 1)
	}
	if e.twoWays == nil && (first.traits | second.traits).has(grouped|ordered) {
		e.twoWays = text
	}
	first, second = first.with(e.ways[0]), second.with(e.ways[1])
	if first.areOfOneKind() || second.areOfOneKind() {
		e.ways = [2]shape{first, second}
	} else {
		e.stray = text
	}
}

var truthWords = map[string]traits{"true": truth, "false": truth, "yes": truth, "no": no, "t": letterT, "f": letterF}

// shapeIn reads a text in one way, as whichever kind of value it is.
func shapeIn(scratch *[]byte, text []byte, way int) shape {
	const longestValue = 64 << 10
	if len(text) > longestValue {
		return shape{traits: other}
	} else if _, seen := readMoment(scratch, text, orders[way]); !seen.has(other) {
		return shape{traits: seen}
	} else if seen := clockTraits(scratch, text); !seen.has(other) {
		return shape{traits: seen}
	} else if len(text) <= len("false") && truthWords[string(bytes.ToLower(text))] != 0 {
		return shape{traits: truthWords[string(bytes.ToLower(text))]}
	}
	plain, seen := plainNumber(scratch, text, marks[way])
	n := shapeOf(plain)
	n.traits |= seen | when(bytes.Count(text, []byte{'.'}) != 3, undotted)
	if _, digits := significant(plain); n.has(fraction) && !n.has(exponent) && digits > parse.KeptDigits && digits <= parse.PrintedDigits {
		n.long, n.digits = 1, uint8(digits)
	}
	return n
}

// isOf reports whether a text has one of some traits, in either way.
func isOf(some traits, text []byte) bool {
	first, second := shapeIn(new([]byte), text, 0), shapeIn(new([]byte), text, 1)
	return first.has(some) && !first.has(other) || second.has(some) && !second.has(other)
}

// isValue reports whether a text is a number, a date, a time, true or false.
func isValue(text []byte) bool {
	if _, scale := kernel.Numeral(text); scale != kernel.NoNumeral {
		return true
	} else if !bytes.ContainsAny(text, "0123456789") {
		return bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))
	}
	return isOf(numbers|moments|times, parse.Trim(text))
}
