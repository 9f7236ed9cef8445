package csv

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// A twinColumn reads a field a second time, as the type that a table has for it. Twins
// follow the file's own columns in the schema, and have no say in its layout.
type twinColumn struct {
	twin.Twin
	column
	field int
	// respell, if not nil, gives the value of a string or of bytes; nil leaves it as it is.
	respell func(scratch *[]byte, text []byte) (value []byte, ok bool)
}

// mayHoldBytes reports whether the table has a column for bytes, which need not be UTF-8.
func (s *sniffer) mayHoldBytes() bool {
	return slices.ContainsFunc(s.askedTwins(), func(name string) bool {
		t, _ := twin.Parse(name)
		return t.Kind == twin.Bytes
	})
}

func (s *sniffer) askedTwins() (names []string) {
	if s.twinNames != nil {
		names, _ = s.twinNames() // findTwins tells of an error
	}
	return names
}

// findNaming returns the twin that has the names of a table as wide as the file, or nil.
func (s *sniffer) findNaming() *twinColumn {
	for _, name := range s.askedTwins() {
		if t, _ := twin.Parse(name); len(t.Names()) == len(s.columns) {
			return &twinColumn{Twin: t, column: column{name: name, dataType: t.Kind.Type()}}
		}
	}
	return nil
}

// isRowOfTable reports whether a row is as wide as the table, and has neither a name in its place nor mostly names.
func (s *sniffer) isRowOfTable(r row) bool {
	naming, names := s.findNaming(), 0
	for i := 0; naming != nil && i < r.width; i++ {
		cell := string(s.trimmed(r, i))
		at := slices.IndexFunc(naming.Names(), func(name string) bool { return strings.EqualFold(name, cell) })
		if at >= 0 {
			names++
		}
		if at == i || 2*names >= r.width {
			return false
		}
	}
	return naming != nil
}

// namesOfTable is for a file without a header. The naming joins the twins, to last in an outline.
func (s *sniffer) namesOfTable() []string {
	naming := s.findNaming()
	if naming == nil {
		return nil
	}
	s.twins = append(s.twins, naming)
	return naming.Names()
}

// findTwins matches the twins that are asked for with the file's columns.
func (s *sniffer) findTwins() error {
	if s.twinNames == nil {
		return nil
	}
	names, err := s.twinNames()
	for _, name := range names {
		t, _ := twin.Parse(name)
		field := slices.IndexFunc(s.columns, func(c column) bool { return c.name == t.Of })
		if field < 0 {
			field = slices.IndexFunc(s.columns, func(c column) bool { return strings.EqualFold(c.name, t.Of) })
		}
		if field >= 0 && t.Names() == nil {
			s.twins = append(s.twins, &twinColumn{Twin: t, field: field, column: column{name: name, dataType: t.Kind.Type()}})
		}
	}
	return err
}

// hasOnlyTwins reports whether a query uses nothing of a column but its twins.
func (l *layout) hasOnlyTwins(field int) bool {
	return slices.ContainsFunc(l.twins, func(t *twinColumn) bool { return t.field == field && t.Alone })
}

// inferQuietly is for such a column, which is text if its type is in doubt.
func (s *sniffer) inferQuietly(field int) {
	trial, c := *s, &s.columns[field]
	trial.inferColumn(field)
	if trial.settle(c, &s.evidence[field]) != nil {
		*c = column{name: c.name, dataType: arrow.BinaryTypes.String}
	}
}

// prepareTwins finds how the twins' values are spelled, as for declared columns.
func (s *sniffer) prepareTwins() error {
	for _, t := range s.twins {
		t.isDeclared = true
		switch t.Kind { // texts that follow the file's marks or its order
		case twin.Numeral, twin.Decimal:
			t.dataType = arrow.PrimitiveTypes.Float64
		case twin.ISO:
			t.dataType = arrow.FixedWidthTypes.Date32
		case twin.Dated:
			s.doubtSpelling(t)
		}
		if err := s.settle(&t.column, &s.evidence[t.field]); err != nil {
			s.doubt("column %q: %w", s.columns[t.field].name, err)
			return nil
		}
		t.dataType, t.takesShortYears = t.Kind.Type(), s.options.DateOrder != 0
		if t.Kind == twin.Amount {
			t.dataType = s.amountType(&s.evidence[t.field])
		}
		if err := t.prepare(); err != nil {
			return err
		}
		t.adapt()
		if read := t.read; s.cutsNanos && (t.Kind == twin.Time || t.Kind == twin.Timestamp || t.Kind == twin.Instant) {
			t.read = func(scratch *[]byte, text []byte) (decimal.Int, bool) { return read(scratch, withoutNanos(text)) }
		}
		s.settleCodes(t)
	}
	return nil
}

// doubtSpelling is for dates on their way to a text column, which may hold such dates as they are written or in ISO 8601.
func (s *sniffer) doubtSpelling(t *twinColumn) {
	c := &s.columns[t.field]
	if id := c.dataType.ID(); id != arrow.DATE32 && id != arrow.TIMESTAMP {
		return
	}
	for _, r := range s.rows {
		text := s.trimmed(r, t.field)
		if _, seen := readMoment(new([]byte), text, c.order); seen.has(date) && !startsAsISO(text) {
			s.doubt("%s goes into the text column %q; pass %s to write it in ISO 8601, or %s to keep it as it is",
				textfile.Quoted(text), t.Into, t.declaring(format.TypeName(c.dataType)), t.declaring("text"))
			return
		}
	}
}

// amountType is a decimal for numbers such as prices, with room for what the sample has missed.
func (s *sniffer) amountType(e *evidence) arrow.DataType {
	const spareScale, spareDigits = 4, 3
	way, _ := s.usual.wayOf(e, numbers)
	n := e.ways[way]
	if !s.Whole {
		n.scale = max(n.scale, spareScale)
	}
	if n.has(named|infinite|exponent) || n.whole+spareDigits+n.scale > vector.MaxShortDecimal {
		return arrow.PrimitiveTypes.Float64
	}
	return &arrow.Decimal128Type{Precision: vector.MaxShortDecimal, Scale: int32(n.scale)}
}
