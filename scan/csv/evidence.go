package csv

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan"
)

// evidence is what the sampled values of a column show. Each reading that a file
// leaves open has a set of the traits that the values have under it.
type evidence struct {
	numbers [2]numberEvidence // by marks
	moments [2]traits         // by orders
	clocks  traits
	truths  traits

	example  []byte // the first value
	stray    []byte // the value that left no reading but text
	twoWays  []byte // the first value that depends on the mark or the order
	hasAny   bool   // whether a value is not NULL
	hasEmpty bool   // whether a value is ""
	hasBare  bool   // whether a value has no quotes
	scratch  []byte
}

var (
	marks  = [2]byte{'.', ','}
	orders = [2]scan.DateOrder{scan.DayFirst, scan.MonthFirst}
	truths = map[string]traits{"true": truth, "false": truth, "yes": truth, "no": no, "t": letterT, "f": letterF}
)

type numberEvidence struct {
	traits
	whole, scale int   // the most digits before and after the mark
	long         int   // counts the values of 16 or 17 significant digits
	digits       uint8 // the most that one of those has
}

func (l *layout) examine(g *grid, rows []row, index int) (e evidence) {
	for i := 0; i < len(rows) && e.stray == nil; i++ {
		text, isQuoted := l.cell(g, rows[i], index)
		e.hasAny = e.hasAny || isQuoted || len(text) > 0
		text = parse.Trim(text)
		if len(text) == 0 {
			e.hasEmpty = e.hasEmpty || isQuoted
		} else if e.hasBare = e.hasBare || !isQuoted; !e.addUsual(text) {
			e.add(text)
		}
	}
	return e
}

// addUsual is a short cut for a number like those that the column has had. If doubles have kept
// many long ones, those were printed from doubles, though not always by one rule.
func (e *evidence) addUsual(text []byte) bool {
	const many = 32
	n, digits := &e.numbers[0], uint8(parse.KeptDigits)
	if n.has(other|inexact) || !n.has(integer|fraction) {
		return false
	} else if n.long >= many {
		digits = n.digits
	}
	value, scale := kernel.Numeral(text)
	if !parse.IsEveryday(value, scale, digits) || scale > 0 && (!n.has(fraction) || !e.numbers[1].has(other)) {
		return false
	}
	n.whole, n.scale = max(n.whole, len(text)-int(scale)), max(n.scale, int(scale))
	return true
}

func (e *evidence) add(text []byte) {
	if e.example == nil {
		e.example = text
	}
	const longestValue = 64 << 10 // a field's start then tells that it is text, at less cost
	if len(text) > longestValue && digitsAt(text[1:]) < 2 {
		text = text[:longestValue]
	}
	var seen traits
	for way := range 2 {
		if !e.numbers[way].has(other) {
			e.addNumber(&e.numbers[way], text, marks[way])
		}
		if e.moments[way].has(other) {
			continue
		} else if seen == 0 || seen.has(ordered) {
			_, seen = readMoment(&e.scratch, text, orders[way])
		}
		e.moments[way] |= seen
		if e.twoWays == nil && seen.has(ordered) {
			e.twoWays = text
		}
	}
	if !e.clocks.has(other) {
		e.clocks |= clockTraits(&e.scratch, text)
	}
	if !e.truths.has(other) {
		e.truths |= cmp.Or(truths[strings.ToLower(string(text))], other)
	}
	if (e.numbers[0].traits & e.numbers[1].traits & e.moments[0] & e.moments[1] & e.clocks & e.truths).has(other) {
		e.stray = text
	}
}

func (e *evidence) addNumber(n *numberEvidence, text []byte, mark byte) {
	plain, seen := plainNumber(&e.scratch, text, mark)
	shape := shapeOf(plain)
	n.traits |= seen | shape.traits | when(bytes.Count(text, []byte{'.'}) != 3, undotted)
	n.whole, n.scale = max(n.whole, shape.whole), max(n.scale, shape.scale)
	if _, digits := significant(plain); shape.has(fraction) && !shape.has(exponent) && digits > parse.KeptDigits &&
		digits <= parse.PrintedDigits {
		n.long, n.digits = n.long+1, max(n.digits, uint8(digits))
	}
	if e.twoWays == nil && seen.has(grouped) {
		e.twoWays = text
	}
}

// isValue reports whether a text is a number, a date, a time, true or false.
func isValue(text []byte) bool {
	var e evidence
	text = parse.Trim(text)
	if _, scale := kernel.Numeral(text); scale != kernel.NoNumeral {
		return true
	} else if !bytes.ContainsAny(text, "0123456789") {
		return bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))
	}
	e.add(text)
	return e.stray == nil
}

func isDate(text []byte) bool {
	var e evidence
	e.add(text)
	return !(e.moments[0] & e.moments[1]).has(other)
}
