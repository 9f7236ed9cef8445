package csv

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// A habit is the way in which a file writes its numbers, or its dates.
type habit struct {
	way              int
	isKnown, isGiven bool
}

type habits struct {
	mark, order habit
	dialect     *dialect
}

// findHabit takes the option's way, or else the only one that some columns prove.
func (s *sniffer) findHabit(kind traits, given int) habit {
	if given >= 0 {
		return habit{given, true, true}
	}
	proves := func(way int) bool {
		return slices.ContainsFunc(s.evidence, func(e evidence) bool {
			own := e.ways[way]
			shows := own.has(ordered) || own.has(marked) && marks[way] != s.dialect.Delimiter
			return shows && e.stray == nil && own.are(kind&^zeros&^shortYear) && !e.ways[1-way].are(kind)
		})
	}
	return habit{way: int(kernel.Bit(proves(1) && !proves(0))), isKnown: proves(0) != proves(1)}
}

// wayOf returns the option's way, or the only one that a column's values allow, or else the file's.
func (h habits) wayOf(e *evidence, kind traits) (way int, isOpen bool) {
	first, second := e.ways[0], e.ways[1]
	usual, matters := h.mark, second.has(marked) || first.has(marked) && h.dialect.mayGroupByPoints()
	if kind == moments {
		usual, matters = h.order, first.has(ordered) && !first.has(dotted)
	}
	if !usual.isGiven && first.are(kind) != second.are(kind) {
		return int(kernel.Bit(second.are(kind))), false
	}
	return usual.way, matters && !usual.isKnown
}

func (s *sniffer) typeColumns() error {
	for i := range s.columns {
		s.evidence = append(s.evidence, s.examine(&s.top, s.rows, i))
	}
	mark, order := slices.Index(marks[:], s.options.Decimal), slices.Index(orders[:], s.options.DateOrder)
	s.usual = habits{s.findHabit(numbers, mark), s.findHabit(moments, order), &s.dialect}
	for i := range s.columns {
		c := &s.columns[i]
		if c.dataType == nil && s.hasOnlyTwins(i) { // its own type is of no consequence
			s.inferQuietly(i)
		} else if c.dataType == nil {
			s.inferColumn(i)
		}
		if err := s.settle(c, &s.evidence[i]); err != nil {
			s.doubt("column %q: %w", c.name, err)
		} else if err := c.prepare(); err != nil {
			return fmt.Errorf("column %q: %w", c.name, err)
		}
	}
	return s.prepareTwins()
}

func (s *sniffer) inferColumn(index int) {
	c, e := &s.columns[index], &s.evidence[index]
	t, why := s.usual.infer(e)
	if !e.hasAny && s.Whole {
		t = arrow.Null // which goes with any type that other files have
	}
	if e.stray != nil && !isValue(e.stray) && s.share(s.rows, index, isValue) > 0.5 {
		s.notify("column %q is text because of %s; if that means NULL, pass --null", c.name, textfile.Quoted(e.stray))
	} else if why != "" {
		s.notify("column %q is text, such as %s; %s", c.name, textfile.Quoted(e.example), why)
	}
	c.dataType, c.isUnseen = t, !e.hasAny && !s.Whole
	c.mayBeCodes = t.ID() == arrow.FLOAT64 && max(e.ways[0].scale, e.ways[1].scale) <= guess.MostScale
}

// infer returns the narrowest type that loses nothing. Text may come with advice.
func (h habits) infer(e *evidence) (_ arrow.DataType, advice string) {
	way, isOpen := h.wayOf(e, numbers)
	if (e.ways[0].traits | e.ways[1].traits).has(date) {
		way, _ = h.wayOf(e, moments)
	}
	n, unit := e.ways[way], arrow.Microsecond
	if n.has(nanos) {
		unit = arrow.Nanosecond
	}
	text := arrow.BinaryTypes.String
	// 1,5 and 100,200,300 may be lists, and 1.100.200 a version.
	mayBeList := way == 1 && h.dialect.Delimiter == ',' ||
		n.has(grouped) && !n.has(marked) && !e.ways[1-way].are(numbers) && (!h.mark.isKnown || h.mark.way != way)
	switch {
	case e.stray != nil, !n.areOfOneKind(), n.has(zeros), n.has(code) && !n.has(fraction):
	case n.has(zoned) && n.has(unzoned), n.has(nanos) && n.has(far):
	case !n.has(integer|fraction|date|timeOfDay|truth) && (!n.has(letterT) || !n.has(letterF)): // NO and F are also codes
	case e.hasEmpty && e.hasBare: // a writer that quotes all writes "" for nothing
		return text, wording.Of(`it has "", which --columns makes NULL`)
	case n.are(truths):
		return arrow.FixedWidthTypes.Boolean, ""
	case n.are(times):
		return &arrow.Time64Type{Unit: unit}, ""
	case n.has(shortYear) && !h.order.isGiven:
		return text, wording.Of("if it holds dates, pass --date-order")
	case n.has(zoned):
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}, ""
	case n.has(clock):
		return &arrow.TimestampType{Unit: unit}, ""
	case n.has(date):
		return arrow.FixedWidthTypes.Date32, ""
	case !n.has(undotted), mayBeList && !isOpen && !h.mark.isGiven:
		return text, wording.Sprintf("if it holds numbers, declare it in --columns with --decimal '%c'", marks[way])
	case !n.has(fraction | named | infinite):
		return arrow.PrimitiveTypes.Int64, ""
	case !n.has(inexact):
		return arrow.PrimitiveTypes.Float64, ""
	case !n.has(named|infinite|exponent) && n.whole+n.scale <= vector.MaxDecimal:
		return &arrow.Decimal128Type{Precision: vector.MaxDecimal, Scale: int32(n.scale)}, ""
	default:
		return text, wording.Of("no type keeps all its digits, so declare it a double in --columns to round them")
	}
	return text, ""
}

// settle finds how a column of known type spells its values.
func (s *sniffer) settle(c *column, e *evidence) error {
	switch id := c.dataType.ID(); {
	case arrow.IsInteger(id) || arrow.IsFloating(id) || id == arrow.DECIMAL128:
		way, isOpen := s.usual.wayOf(e, numbers)
		c.mark, c.digits = marks[way], max(e.ways[way].digits, parse.KeptDigits+1)
		if c.isDeclared {
			c.digits = parse.PrintedDigits
		}
		c.isMarkKnown = s.usual.mark.isKnown || e.ways[way].has(marked|grouped)
		c.doubtsPoint = !c.isMarkKnown && s.dialect.mayGroupByPoints()
		if isOpen {
			s.usual.mark.isKnown = true // one column is enough to name a flag
			return wording.Errorf("%s could have decimals or thousands; pass --decimal '.' or --decimal ','", textfile.Quoted(e.twoWays))
		}
	case id == arrow.DATE32 || id == arrow.TIMESTAMP:
		way, isOpen := s.usual.wayOf(e, moments)
		if s.usual.order.isKnown || e.ways[way].has(ordered) {
			c.order = orders[way]
		}
		c.takesShortYears = c.isDeclared || s.usual.order.isGiven
		if isOpen {
			s.usual.order.isKnown = true
			return wording.Errorf("%s could have the day or the month first; pass --date-order dmy or --date-order mdy", textfile.Quoted(e.twoWays))
		}
	}
	return nil
}
