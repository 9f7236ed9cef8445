package parquet

import (
	"bytes"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

func (f *file) Bounds(group, index int) expr.Bounds {
	node := f.columns[index]
	if !node.isFlat() {
		return expr.Bounds{}
	}
	s := &f.footer.RowGroups[group].Chunks[node.leaf.index].Meta.Statistics
	if f.overlooksRows(node.leaf) {
		s = new(statistics)
	}
	bounds := f.boundsOf(node, s, f.groups[group].Rows)
	if f.mergesPagesWrongly(node.leaf) {
		bounds.Min, bounds.Max = nil, nil
	}
	return bounds
}

// ZoneAt reads the statistics in a page's header. A failure is left for Read to meet.
func (c *column) ZoneAt(row int64) scan.Zone {
	p := &c.page
	zone := scan.Zone{Rows: c.first + int64(p.values) - row}
	// A loaded page may lie in the reader's window, which a fetch would move.
	if c.loaded || p.statisticsAt == 0 || !c.file.hasTestedHeaders() || c.file.misplacesRows(c.leaf, c.meta) {
		return zone
	}
	size := int(p.offset - p.header)
	if header, err := c.pages.fetch(p.header, size, size); err == nil {
		var s statistics
		r := newThriftReader(header[p.statisticsAt:size])
		// Told to leave statistics out, parquet-go writes a count of no NULLs, and no bounds.
		s.read(&r)
		if r.err == nil && s.Min != nil && s.Max != nil {
			s.Min, s.Max = bytes.Clone(s.Min), bytes.Clone(s.Max)
			zone.Bounds = c.file.boundsOf(c.rows.node, &s, int64(p.values))
		}
	}
	return zone
}

// Exact takes the writer's word alone, since the format allows bounds that do not occur.
func (f *file) Exact(group, index int) (nulls int64, ok bool) {
	node := f.columns[index]
	if !node.isFlat() || node.inNullable || !f.hasLogicalOrder(node.leaf) || f.overstatesExactness(node.leaf) {
		return 0, false
	}
	s := &f.footer.RowGroups[group].Chunks[node.leaf.index].Meta.Statistics
	nulls, counted := s.Nulls.Get()
	return nulls, counted && s.ExactMin && s.ExactMax && s.Min != nil && s.Max != nil && (nulls == 0 || node.field.Nullable)
}

// boundsOf returns what can be trusted of the statistics of a chunk or a page.
func (f *file) boundsOf(node *node, s *statistics, rows int64) expr.Bounds {
	l := node.leaf
	nulls, counted := s.Nulls.Get()
	bounds := expr.Bounds{
		NoNulls: !node.field.Nullable || counted && nulls == 0 && !node.inNullable,
		// Polars gives each dictionary-encoded page the whole chunk's count, and adds those up.
		AllNulls: node.field.Nullable && counted && nulls == rows && !f.isByPolars(),
	}
	switch {
	case l.physical == format.Int96 || l.unordered || f.misordersValues(l):
	case f.hasLogicalOrder(l) && (s.Min != nil || s.Max != nil):
		bounds.Min, bounds.Max = l.scalar(s.Min), l.scalar(s.Max)
	case l.hasSignedOrder():
		bounds.Min, bounds.Max = l.scalar(s.SignedMin), l.scalar(s.SignedMax)
	}
	return bounds
}

// hasLogicalOrder reports whether the writer compared values as their type asks.
func (f *file) hasLogicalOrder(l *leaf) bool {
	switch orders := f.footer.ColumnOrders; {
	case l.unordered, l.index < len(orders) && orders[l.index].Value == nil: // an order that we do not know
		return false
	case l.index >= len(orders):
		return l.hasSignedOrder()
	}
	// Before Arrow 4, the C++ writer misordered decimals stored as bytes.
	return l.logical.ID() != arrow.DECIMAL128 || l.hasSignedOrder() || !f.isByArrowBefore(4)
}

// hasSignedOrder reports whether values sort as signed numbers, which is how the
// older pair of bounds is ordered whatever the type.
func (l *leaf) hasSignedOrder() bool {
	return vector.KindOf(l.stored) != vector.Bytes && !arrow.IsUnsignedInteger(l.logical.ID())
}

// A boundDecoder is far larger than the bound that it decodes, so it is reused.
type boundDecoder struct {
	values    valueDecoder
	converted vector.Buffer
}

var boundDecoders = sync.Pool{New: func() any { return new(boundDecoder) }}

// scalar decodes a bound, or returns nil if it is absent or unusable.
func (l *leaf) scalar(bound []byte) any {
	if bound == nil || l.width != 0 && len(bound) != l.width {
		return nil
	}
	var stored *vector.Vector
	scratch := boundDecoders.Get().(*boundDecoder)
	if vector.KindOf(l.logical) != vector.Bytes { // whose values lie in the decoder
		defer boundDecoders.Put(scratch)
	}
	values := &scratch.values
	if l.physical == format.ByteArray {
		stored = values.buffer.Spans(l.stored, 1, bound)
		stored.Starts[0], stored.Ends[0] = 0, uint32(len(bound))
	} else if stored, _ = values.decode(l, format.Plain, bound, 1); stored == nil {
		return nil
	}
	logical, err := l.toLogical(stored, &scratch.converted)
	if err != nil {
		return nil
	}
	value := logical.Scalar(0)
	// A Julian leap day may merge with the next, and their times of day mingle.
	if l.isRebased() && l.logical.ID() == arrow.TIMESTAMP && value != stored.Scalar(0) {
		return nil
	}
	return value
}
