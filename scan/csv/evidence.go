package csv

import (
	"bytes"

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

	count, values int    // of the first values, and of those among them that look like more than text
	example       []byte // the first value
	stray         []byte // the value that left no reading but text
	twoWays       []byte // the first value that depends on the mark or the order
	hasAny        bool   // whether a value is not NULL
	hasEmpty      bool   // whether a value is ""
	hasBare       bool   // whether a value has no quotes
	scratch       []byte
}

var (
	marks  = [2]byte{'.', ','}
	orders = [2]scan.DateOrder{scan.DayFirst, scan.MonthFirst}
)

type numberEvidence struct {
	traits
	whole, scale int // the most digits before and after the mark
	// long counts the values of 16 and of 17 significant digits.
	long longCounts
}

type longCounts [parse.PrintedDigits - parse.KeptDigits]int

// trustedDigits returns how many digits need no check. If doubles have kept many values of
// some length, here or in other columns, those were printed from doubles, though not always by one rule.
func (n *numberEvidence) trustedDigits(kept longCounts) uint8 {
	const many = 32
	for i := len(n.long); i > 0; i-- {
		if n.long[i-1] > 0 && kept[i-1] >= many {
			return parse.KeptDigits + uint8(i)
		}
	}
	return parse.KeptDigits
}

// closeLook is how many values of a column are examined in every way.
const closeLook = 64

func (e *evidence) isSettled() bool { return e.stray != nil && e.count == closeLook }

func (e *evidence) add(text []byte, isQuoted bool) {
	e.hasAny = e.hasAny || isQuoted || len(text) > 0
	if text = parse.Trim(text); len(text) == 0 {
		e.hasEmpty = e.hasEmpty || isQuoted
		return
	}
	if e.hasBare = e.hasBare || !isQuoted; e.count == closeLook && e.addUsual(text) {
		return
	}
	if e.count < closeLook {
		if e.count++; e.count == 1 {
			e.example = bytes.Clone(text)
		}
		if e.stray == nil || isValue(text) {
			e.values++
		}
	}
	if e.stray != nil {
		return
	}
	e.addNumber(text)
	e.addMoment(text)
	if !e.clocks.has(other) {
		e.clocks |= clockTraits(&e.scratch, text)
	}
	e.truths |= truthTraits(text)
	if (e.numbers[0].traits & e.numbers[1].traits & e.moments[0] & e.moments[1] & e.clocks & e.truths).has(other) {
		e.stray = bytes.Clone(text)
		e.values--
	}
}

// addUsual is a short cut for a number like those that the column has had.
func (e *evidence) addUsual(text []byte) bool {
	n := &e.numbers[0]
	if n.has(other|inexact) || !n.has(integer|fraction) {
		return false
	}
	value, scale := kernel.Numeral(text)
	if !parse.IsEveryday(value, scale, n.trustedDigits(n.long)) || scale > 0 && (!n.has(fraction) || !e.numbers[1].has(other)) {
		return false
	}
	n.whole, n.scale = max(n.whole, len(text)-int(scale)), max(n.scale, int(scale))
	return true
}

func (e *evidence) addNumber(text []byte) {
	for i, mark := range marks {
		n := &e.numbers[i]
		if n.has(other) {
			continue
		}
		plain, seen := plainNumber(&e.scratch, text, mark)
		shape := shapeOf(plain)
		n.traits, n.whole, n.scale = n.traits|seen|shape.traits, max(n.whole, shape.whole), max(n.scale, shape.scale)
		if len(plain) > parse.KeptDigits && shape.has(fraction) && !shape.has(exponent) {
			if _, digits := significant(plain); digits > parse.KeptDigits && digits <= parse.PrintedDigits {
				n.long[digits-parse.KeptDigits-1]++
			}
		}
		if e.twoWays == nil && seen.has(grouped) {
			e.twoWays = bytes.Clone(text)
		}
	}
}

func (e *evidence) addMoment(text []byte) {
	var seen traits
	for i, order := range orders {
		if e.moments[i].has(other) {
			continue
		}
		if seen == 0 || seen.has(ordered) {
			_, seen = readMoment(&e.scratch, text, order)
		}
		if e.moments[i] |= seen; e.twoWays == nil && seen.has(ordered) {
			e.twoWays = bytes.Clone(text)
		}
	}
}

// rejects reports whether the values have a type that a text which is no value lacks.
func (e *evidence) rejects(text []byte) bool {
	if e.count == 0 || isValue(text) {
		return false
	}
	if e.stray != nil {
		return e.count > 2 && e.values*10 >= e.count*9
	}
	tried := *e
	tried.count = 0
	tried.add(text, false)
	return tried.stray != nil
}

// isValue reports whether a text is a number, a date, a time, true or false.
func isValue(text []byte) bool {
	var scratch []byte
	text = parse.Trim(text)
	if !bytes.ContainsAny(text, "0123456789") {
		return bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))
	}
	for i := range marks {
		plain, seen := plainNumber(&scratch, text, marks[i])
		if !(seen | shapeOf(plain).traits).has(other) {
			return true
		}
		if _, seen = readMoment(&scratch, text, orders[i]); !seen.has(other) {
			return true
		}
	}
	return !clockTraits(&scratch, text).has(other)
}

// traits is a set of what can be seen in a value.
type traits uint32

const (
	other traits = 1 << iota // the value is not of the kind in question

	// Of numbers:
	integer
	fraction // or an exponent that no code would have, as in 1e-05
	code     // +4412, 1e5, 1., (4) or too many digits, which are numbers only among fractions
	zeros    // leading ones, as in 00501
	named    // nan or inf
	exponent
	inexact // as a double
	grouped // in thousands
	marked  // with the decimal mark

	// Of dates and times:
	date
	clock
	zoned
	unzoned
	nanos
	far       // beyond what nanoseconds reach
	ordered   // by day or month first
	dotted    // as 31.01.2020 is, which nobody writes month first
	shortYear // of two digits

	// Of booleans:
	trueWord // true or false
	yes
	no
	letterT
	letterF
)

func (t traits) has(some traits) bool { return t&some != 0 }

func when(condition bool, t traits) traits {
	if condition {
		return t
	}
	return 0
}

func truthTraits(text []byte) traits {
	value, ok := parse.Bool(text)
	switch first := text[0] | 0x20; {
	case !ok || len(text) == 1 && first != 't' && first != 'f':
		return other
	case len(text) == 1:
		return when(value, letterT) | when(!value, letterF)
	case first == 'y':
		return yes
	case first == 'n':
		return no
	default:
		return trueWord
	}
}
