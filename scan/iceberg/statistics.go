package iceberg

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan/internal/lake"
)

type (
	nullCount struct {
		ID    int32 `avro:"_121"`
		Value int64 `avro:"_122"`
	}
	lowerBound struct {
		ID    int32  `avro:"_126"`
		Value []byte `avro:"_127"`
	}
	upperBound struct {
		ID    int32  `avro:"_129"`
		Value []byte `avro:"_130"`
	}
)

// statistics are the facts about a file's columns, one after the other, since as maps they would
// take ten times the memory. Each is a field's id, a kind, a length and that many bytes:
//
//	1 noNulls 0   1 lower 4 07 00 00 00   1 upper 4 2a 00 00 00   2 allNulls 0
type statistics []byte

const (
	noNulls = iota
	allNulls
	lower
	upper
)

func statisticsOf(e *entry) statistics {
	s := make([]byte, 0, 1<<10)
	add := func(id int32, kind byte, value []byte) {
		if len(value) <= math.MaxUint8 {
			s = append(append(binary.AppendUvarint(s, uint64(uint32(id))), kind, byte(len(value))), value...)
		}
	}
	for _, nulls := range e.File.Nulls {
		switch nulls.Value {
		case 0:
			add(nulls.ID, noNulls, nil)
		case e.File.Rows:
			add(nulls.ID, allNulls, nil)
		}
	}
	for _, bound := range e.File.Lower {
		add(bound.ID, lower, bound.Value)
	}
	for _, bound := range e.File.Upper {
		add(bound.ID, upper, bound.Value)
	}
	return bytes.Clone(s)
}

// bounds returns what a data file's entry proves about a column.
func (f *file) bounds(column *lake.Field) (b expr.Bounds) {
	if len(column.Children) > 0 {
		return b
	}
	for rest := f.stats; len(rest) > 0; {
		id, n := binary.Uvarint(rest)
		kind, value := rest[n], []byte(rest[n+2:][:rest[n+1]])
		rest = rest[n+2+len(value):]
		switch {
		case int32(id) != column.ID:
		case kind == noNulls:
			b.NoNulls = true
		case kind == allNulls:
			b.AllNulls = true
		case kind == lower:
			b.Min = fromBytes(column.Type, value)
		case kind == upper:
			b.Max = fromBytes(column.Type, value)
		}
	}
	_, isUUID := format.TypeOf(column.Field).(*format.UUIDType)
	switch {
	case isUUID: // Java's writers order them as two signed numbers
		b.Min, b.Max = nil, nil
	case column.Type.ID() == arrow.TIMESTAMP && strings.EqualFold(f.format, "orc"): // whose older writers keep only milliseconds
		millisecond := ticksInSecond(column.Type) / 1000
		b.Min, b.Max = shifted(b.Min, -millisecond), shifted(b.Max, millisecond)
	}
	f.partition.narrow(column.ID, &b)
	return b
}

// shifted returns the sum, or nil if the bound is no integer or that overflows.
func shifted(bound any, by int64) any {
	n, ok := bound.(int64)
	return lake.When(ok && (n+by < n) == (by < 0), n+by)
}
