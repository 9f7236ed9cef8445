package csv

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// habits are the decimal mark and the date order of a file, where they are known, and its long numbers.
type habits struct {
	mark  byte
	order scan.DateOrder
	kept  longCounts // of the columns whose digits doubles keep
}

func (s *sniffer) typeColumns(p *sample, hasHeader bool) error {
	if !hasHeader {
		s.observe(p, &s.top, p.first)
	}
	if err := s.checkOddRows(p, hasHeader); err != nil {
		return err
	}
	if err := s.findTwins(); err != nil {
		return err
	}
	usual := s.habits(p)
	for i := range s.columns {
		c, e, told := &s.columns[i], &p.evidence[i], len(s.notices)
		if c.isDeclared = c.dataType != nil && c.dataType.ID() != arrow.NULL; !c.isDeclared {
			c.dataType = s.infer(c.name, e, usual)
		}
		err := s.settle(c, e, usual)
		if s.hasOnlyTwins(i) { // its own type is of no consequence
			if s.notices = s.notices[:told]; err != nil {
				c.dataType, err = arrow.BinaryTypes.String, nil
			}
		}
		if err == nil {
			err = c.prepare()
		}
		if err != nil {
			return fmt.Errorf("column %q: %w", c.name, err)
		}
	}
	return s.prepareTwins(p, usual)
}

// habits takes the options, or else what the columns that allow one reading agree on.
func (s *sniffer) habits(p *sample) (usual habits) {
	var provenMarks, provenOrders [2]bool
	for i := range p.evidence {
		e := &p.evidence[i]
		for way := range 2 {
			n, m := e.numbers[way], e.moments[way]
			provenMarks[way] = provenMarks[way] || n.has(marked) && !n.has(other|zeros) && e.numbers[1-way].has(other)
			provenOrders[way] = provenOrders[way] || m.has(ordered) && !m.has(other|shortYear) &&
				e.moments[1-way].has(other)
			for length, count := range n.long {
				if !n.has(other | inexact) {
					usual.kept[length] += count
				}
			}
		}
	}
	provenMarks[1] = provenMarks[1] && s.dialect.Delimiter != ','
	for way := range 2 {
		if provenMarks[way] && !provenMarks[1-way] {
			usual.mark = marks[way]
		}
		if provenOrders[way] && !provenOrders[1-way] {
			usual.order = orders[way]
		}
	}
	return habits{cmp.Or(s.options.Decimal, usual.mark), cmp.Or(s.options.DateOrder, usual.order), usual.kept}
}

// markOf returns which of marks a column has, and whether the other would do as well.
func (s *sniffer) markOf(e *evidence, usual habits) (way int, isOpen bool) {
	point, comma := e.numbers[0], e.numbers[1]
	switch {
	case s.options.Decimal == 0 && point.has(other) && !comma.has(other):
		return 1, false
	case s.options.Decimal == 0 && comma.has(other) && !point.has(other):
		return 0, false
	case usual.mark == ',':
		return 1, false
	}
	// Semicolons are the delimiter where commas are the decimal mark.
	differ := point.has(marked) && s.dialect.Delimiter == ';' || comma.has(marked)
	return 0, usual.mark == 0 && differ && !point.has(other)
}

// orderOf is markOf for orders.
func (s *sniffer) orderOf(e *evidence, usual habits) (way int, isOpen bool) {
	dayFirst, monthFirst := e.moments[0], e.moments[1]
	switch {
	case s.options.DateOrder == 0 && dayFirst.has(other) && !monthFirst.has(other):
		return 1, false
	case s.options.DateOrder == 0 && monthFirst.has(other) && !dayFirst.has(other):
		return 0, false
	case usual.order == scan.MonthFirst:
		return 1, false
	}
	return 0, usual.order == 0 && dayFirst.has(ordered) && !dayFirst.has(dotted|other)
}

// infer returns the narrowest type that loses nothing.
func (s *sniffer) infer(name string, e *evidence, usual habits) arrow.DataType {
	if !e.hasAny && s.whole {
		return arrow.Null // which goes with any type that other files have
	}
	var t arrow.DataType
	if e.count > 0 && e.stray == nil {
		t = cmp.Or(s.numberType(name, e, usual), s.momentType(name, e, usual), clockType(e.clocks), truthType(e.truths))
	}
	switch {
	case t != nil && e.hasEmpty && e.hasBare: // a writer that quotes all writes "" for nothing
		s.notify(`column %q is text because it has ""; --columns makes that NULL`, name)
	case t != nil:
		return t
	case e.stray != nil && e.values*2 > e.count && !isValue(e.stray) && (isValue(e.example) || e.values > 1):
		s.notify("column %q is text because of %s; if that means NULL, pass --null", name, quoted(e.stray))
	}
	return arrow.BinaryTypes.String
}

func (s *sniffer) numberType(name string, e *evidence, usual habits) arrow.DataType {
	way, isOpen := s.markOf(e, usual)
	n := e.numbers[way]
	switch {
	case n.has(other|zeros) || !n.has(integer|fraction) || n.has(code) && !n.has(fraction):
		return nil
	case s.options.Decimal == 0 && !isOpen && (way == 1 && s.dialect.Delimiter == ',' ||
		n.has(grouped) && !n.has(marked) && usual.mark != marks[way] && e.numbers[1-way].has(other)):
		// 1,5 and 100,200,300 may be lists, and 192.168.100.200 an address.
		s.notify("column %q is text, such as %s; if it holds numbers, pass --decimal '%c'", name, quoted(e.example),
			marks[way])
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

func (s *sniffer) momentType(name string, e *evidence, usual habits) arrow.DataType {
	way, _ := s.orderOf(e, usual)
	m := e.moments[way]
	switch {
	case m.has(other) || !m.has(date) || m.has(zoned) && m.has(unzoned) || m.has(nanos) && m.has(far):
		return nil
	case m.has(shortYear) && s.options.DateOrder == 0:
		if !m.has(dotted) {
			s.notify("column %q is text, such as %s; if it holds dates, pass --date-order", name, quoted(e.example))
		}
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

func clockType(t traits) arrow.DataType {
	switch {
	case t.has(other):
		return nil
	case t.has(nanos):
		return arrow.FixedWidthTypes.Time64ns
	default:
		return arrow.FixedWidthTypes.Time64us
	}
}

// truthType leaves a column of nothing but NO or F text, since those are also codes.
func truthType(t traits) arrow.DataType {
	if t.has(other) || !t.has(trueWord|yes) && (!t.has(letterT) || !t.has(letterF)) {
		return nil
	}
	return arrow.FixedWidthTypes.Boolean
}

// settle finds how a column of known type spells its values.
func (s *sniffer) settle(c *column, e *evidence, usual habits) error {
	switch id := c.dataType.ID(); {
	case arrow.IsInteger(id) || arrow.IsFloating(id) || id == arrow.DECIMAL128:
		way, isOpen := s.markOf(e, usual)
		if isOpen {
			return fmt.Errorf("%s could have decimals or thousands; pass --decimal '.' or --decimal ','",
				quoted(e.twoWays))
		}
		c.mark, c.digits = marks[way], e.numbers[way].trustedDigits(usual.kept)
		if c.isDeclared {
			c.digits = parse.PrintedDigits
		}
		c.isMarkKnown = usual.mark != 0 || e.numbers[way].has(marked|grouped)
		c.doubtsPoint = !c.isMarkKnown && s.dialect.Delimiter == ';'
	case id == arrow.DATE32 || id == arrow.TIMESTAMP:
		way, isOpen := s.orderOf(e, usual)
		if isOpen {
			return fmt.Errorf("%s could have the day or the month first; pass --date-order dmy or --date-order mdy",
				quoted(e.twoWays))
		}
		if usual.order != 0 || e.moments[way].has(ordered) {
			c.order = orders[way]
		}
		c.takesShortYears = c.isDeclared || s.options.DateOrder != 0
	}
	return nil
}
