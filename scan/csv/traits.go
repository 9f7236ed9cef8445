package csv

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
	inexact  // as a double
	grouped  // in thousands
	marked   // with the decimal mark
	undotted // without the three points of an address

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
	truth // true, false or yes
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
