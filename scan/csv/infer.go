package csv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// A habit is which of the two marks, or of the two orders, a file has.
type habit struct {
	way              int
	isKnown, isGiven bool
}

type habits struct{ mark, order habit }

// pick returns a column's way: the option's, or the only one that its values allow, or the file's.
func (h habit) pick(first, second traits) (way int, isSure bool) {
	if !h.isGiven && first.has(other) != second.has(other) {
		return int(kernel.Bit(first.has(other))), true
	}
	return h.way, h.isKnown
}

// habits takes the options, or else the only way that some columns prove.
func (s *sniffer) habits() habits {
	of := func(given int, proves func(e evidence, way int) bool) habit {
		first := slices.ContainsFunc(s.evidence, func(e evidence) bool { return proves(e, 0) })
		second := slices.ContainsFunc(s.evidence, func(e evidence) bool { return proves(e, 1) })
		if given >= 0 {
			return habit{given, true, true}
		}
		return habit{way: int(kernel.Bit(second && !first)), isKnown: first != second}
	}
	return habits{
		of(slices.Index(marks[:], s.options.Decimal), func(e evidence, way int) bool {
			n := e.numbers[way]
			return n.has(marked) && !n.has(other|zeros) && e.numbers[1-way].has(other) && marks[way] != s.dialect.Delimiter
		}),
		of(slices.Index(orders[:], s.options.DateOrder), func(e evidence, way int) bool {
			return e.moments[way].has(ordered) && !e.moments[way].has(other|shortYear) && e.moments[1-way].has(other)
		}),
	}
}

// markOf returns which of marks a column has, and whether the other would do as well.
func (s *sniffer) markOf(e *evidence) (way int, isOpen bool) {
	point, comma := e.numbers[0], e.numbers[1]
	way, isSure := s.usual.mark.pick(point.traits, comma.traits)
	// Semicolons are the delimiter where commas are the decimal mark.
	return way, !isSure && !point.has(other) && (point.has(marked) && s.dialect.Delimiter == ';' || comma.has(marked))
}

func (s *sniffer) typeColumns() error {
	if !s.options.KeepEmptyRows && !s.dialect.isDump && slices.ContainsFunc(s.rows, func(r row) bool { return s.top.isEmpty(r) && len(s.top.raw(r.first)) == 0 }) {
		s.notify("rows with nothing in any field are read as NULLs; --skip-empty-rows drops them")
	}
	for i := range s.columns {
		s.evidence = append(s.evidence, s.examine(&s.top, s.rows, i))
	}
	s.usual = s.habits()
	for i := range s.columns {
		c, e := &s.columns[i], &s.evidence[i]
		if c.dataType == nil && s.hasOnlyTwins(i) { // its own type is of no consequence
			s.inferQuietly(i)
		} else if c.dataType == nil {
			s.inferColumn(i)
		}
		if err := s.settle(c, e); err != nil {
			s.doubt("column %q: %w", c.name, err)
		} else if err := c.prepare(); err != nil {
			return fmt.Errorf("column %q: %w", c.name, err)
		}
	}
	return s.prepareTwins()
}

func (s *sniffer) inferColumn(index int) {
	c, e := &s.columns[index], &s.evidence[index]
	c.dataType, c.isUnseen = s.infer(c.name, e), !e.hasAny && !s.Whole
	c.mayBeCodes = c.dataType.ID() == arrow.FLOAT64 && max(e.numbers[0].scale, e.numbers[1].scale) <= guess.MostScale
	if e.stray != nil && !isValue(e.stray) && s.share(s.rows, index, isValue) > 0.5 {
		s.notify("column %q is text because of %s; if that means NULL, pass --null", c.name, textfile.Quoted(e.stray))
	}
}

// infer returns the narrowest type that loses nothing.
func (s *sniffer) infer(name string, e *evidence) arrow.DataType {
	if !e.hasAny && s.Whole {
		return arrow.Null // which goes with any type that other files have
	}
	var t arrow.DataType
	if e.example != nil && e.stray == nil {
		t = cmp.Or(s.numberType(name, e), s.momentType(name, e), otherType(e))
	}
	if t != nil && e.hasEmpty && e.hasBare { // a writer that quotes all writes "" for nothing
		s.notify(`column %q is text because it has ""; --columns makes that NULL`, name)
	} else if t != nil {
		return t
	}
	return arrow.BinaryTypes.String
}

func (s *sniffer) numberType(name string, e *evidence) arrow.DataType {
	way, isOpen := s.markOf(e)
	n := e.numbers[way]
	switch {
	case n.has(other|zeros) || !n.has(integer|fraction) || n.has(code) && !n.has(fraction):
		return nil
	case s.options.Decimal == 0 && !isOpen && (way == 1 && s.dialect.Delimiter == ',' ||
		n.has(grouped) && !n.has(marked) && (!s.usual.mark.isKnown || s.usual.mark.way != way) && e.numbers[1-way].has(other)),
		!n.has(undotted):
		// 1,5 and 100,200,300 may be lists, 1.100.200 a version, and 192.168.100.200 an address.
		s.notify("column %q is text, such as %s; if it holds numbers, declare it in --columns with --decimal '%c'",
			name, textfile.Quoted(e.example), marks[way])
		return nil
	case !n.has(fraction | named):
		return arrow.PrimitiveTypes.Int64
	case !n.has(inexact):
		return arrow.PrimitiveTypes.Float64
	case !n.has(named|exponent) && n.whole+n.scale <= vector.MaxDecimal:
		return &arrow.Decimal128Type{Precision: vector.MaxDecimal, Scale: int32(n.scale)}
	default:
		s.notify("column %q is text, since no type keeps all its digits; declare it a double in --columns to round them", name)
		return nil
	}
}

func (s *sniffer) momentType(name string, e *evidence) arrow.DataType {
	way, _ := s.usual.order.pick(e.moments[0], e.moments[1])
	m := e.moments[way]
	switch {
	case m.has(other) || !m.has(date) || m.has(zoned) && m.has(unzoned) || m.has(nanos) && m.has(far):
		return nil
	case m.has(shortYear) && s.options.DateOrder == 0:
		s.notify("column %q is text, such as %s; if it holds dates, pass --date-order", name, textfile.Quoted(e.example))
		return nil
	case !m.has(clock):
		return arrow.FixedWidthTypes.Date32
	}
	t := &arrow.TimestampType{Unit: arrow.Microsecond}
	if m.has(nanos) {
		t.Unit = arrow.Nanosecond
	}
	if m.has(zoned) {
		t.TimeZone = "UTC"
	}
	return t
}

// otherType leaves a column of nothing but NO or F text, since those are also codes.
func otherType(e *evidence) arrow.DataType {
	switch t := e.truths; {
	case !e.clocks.has(other) && e.clocks.has(nanos):
		return arrow.FixedWidthTypes.Time64ns
	case !e.clocks.has(other):
		return arrow.FixedWidthTypes.Time64us
	case !t.has(other) && (t.has(truth) || t.has(letterT) && t.has(letterF)):
		return arrow.FixedWidthTypes.Boolean
	}
	return nil
}

// settle finds how a column of known type spells its values.
func (s *sniffer) settle(c *column, e *evidence) error {
	switch id := c.dataType.ID(); {
	case arrow.IsInteger(id) || arrow.IsFloating(id) || id == arrow.DECIMAL128:
		way, isOpen := s.markOf(e)
		c.mark, c.digits = marks[way], max(e.numbers[way].digits, parse.KeptDigits+1)
		if c.isDeclared {
			c.digits = parse.PrintedDigits
		}
		c.isMarkKnown = s.usual.mark.isKnown || e.numbers[way].has(marked|grouped)
		c.doubtsPoint = !c.isMarkKnown && s.dialect.Delimiter == ';'
		if isOpen {
			s.usual.mark.isKnown = true // one column is enough to name a flag
			return fmt.Errorf("%s could have decimals or thousands; pass --decimal '.' or --decimal ','", textfile.Quoted(e.twoWays))
		}
	case id == arrow.DATE32 || id == arrow.TIMESTAMP:
		way, isSure := s.usual.order.pick(e.moments[0], e.moments[1])
		if m := e.moments[0]; !isSure && m.has(ordered) && !m.has(dotted|other) {
			s.usual.order.isKnown = true
			return fmt.Errorf("%s could have the day or the month first; pass --date-order dmy or --date-order mdy",
				textfile.Quoted(e.twoWays))
		}
		if s.usual.order.isKnown || e.moments[way].has(ordered) {
			c.order = orders[way]
		}
		c.takesShortYears = c.isDeclared || s.options.DateOrder != 0
	}
	return nil
}
