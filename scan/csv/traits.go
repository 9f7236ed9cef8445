package csv

// traits is a set of what can be seen in a value, or in any value of a column.
type traits uint32

const (
	other traits = 1 << iota // the value is not of the kind in question

	integer
	fraction // or an exponent that no code would have, as in 1e-05
	code     // +4412, 1e5, 1., (4) or too many digits, which are numbers only among fractions
	zeros    // leading ones, as in 00501
	named    // nan or inf
	exponent
	inexact  // as a double
	grouped  // in thousands
	marked   // with the decimal mark
	undotted // without the three points of an address
	infinite // which both numbers and dates can be

	date
	clock
	zoned
	unzoned
	far       // beyond what nanoseconds reach
	ordered   // by day or month first
	dotted    // as 31.01.2020 is, which nobody writes month first
	shortYear // of two digits
	nanos
	timeOfDay

	truth // true, false or yes
	no
	letterT
	letterF
)

// The kinds of value, by the traits that they can have.
const (
	numbers = integer | fraction | code | zeros | named | exponent | inexact | grouped | marked | undotted | infinite
	moments = date | clock | zoned | unzoned | far | ordered | dotted | shortYear | nanos | infinite
	times   = timeOfDay | nanos
	truths  = truth | no | letterT | letterF
)

func (t traits) has(some traits) bool { return t&some != 0 }
func (t traits) are(kind traits) bool { return t&^kind == 0 }
func (t traits) areOfOneKind() bool {
	return t.are(numbers) || t.are(moments) || t.are(times) || t.are(truths)
}

func when(condition bool, t traits) traits {
	if condition {
		return t
	}
	return 0
}
