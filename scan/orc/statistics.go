package orc

import (
	"bytes"
	"math"
	"math/big"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/calendar"
	"github.com/sluice/sluice/vector"
)

// Field numbers of the statistics, and of the part that is particular to a type.
const (
	metadataStripes = 1
	stripeColumns   = 1

	statisticsValues     = 1
	statisticsIntegers   = 2
	statisticsFloats     = 3
	statisticsStrings    = 4
	statisticsBooleans   = 5
	statisticsDecimals   = 6
	statisticsDates      = 7
	statisticsTimestamps = 9
	statisticsHasNull    = 10

	rangeMin        = 1
	rangeMax        = 2
	floatSum        = 3
	booleanTrues    = 1
	stringLowerEdge = 4 // these two stand in for bounds that are too long
	stringUpperEdge = 5
	timestampMinUTC = 3
	timestampMaxUTC = 4
)

// Versions of the Java writer whose statistics have a fault.
const (
	wrongMaximumVersion      = 0 // HIVE-8732; strings were also ordered as UTF-16
	wrongShortDecimalVersion = 6 // ORC-517
)

// readStatistics returns nil for statistics that are absent or damaged: they
// then prove nothing, and the data is read instead.
func (f *file) readStatistics(at extent) [][]byte {
	message, err := f.readMessage(at)
	var p parser
	stripes := p.messages(message, metadataStripes)
	if err != nil || p.err != nil || len(stripes) != len(f.stripes) {
		return nil
	}
	return stripes
}

func (f *file) Bounds(group, column int) expr.Bounds {
	stripes, n := f.statistics(), f.columns[column]
	if stripes == nil || n.children != nil {
		return expr.Bounds{}
	}
	var p parser
	var statistics record
	id := 0
	for entry := range p.fields(stripes[group]) {
		if entry.number != stripeColumns {
			continue
		}
		id++
		if id > n.id {
			statistics = p.record(entry.bytes)
			break
		}
	}
	return f.boundsOf(&p, &statistics, f.groups[group].Rows, n, func() bool {
		l, err := f.layoutOf(group)
		return err == nil && isUTC(l.zone)
	})
}

// boundsOf returns what can be trusted of the statistics of a stripe or a row
// group. inUTC tells whether the writer's zone is UTC.
func (f *file) boundsOf(p *parser, statistics *record, rows int64, n *node, inUTC func() bool) expr.Bounds {
	values, hasNull := statistics[statisticsValues].value, statistics[statisticsHasNull].value != 0
	b := expr.Bounds{
		NoNulls:  statistics.has(statisticsHasNull) && !hasNull && values == uint64(rows),
		AllNulls: statistics.has(statisticsValues) && hasNull && values == 0,
	}
	if values > 0 && (!f.java || f.version != wrongMaximumVersion) {
		b.Min, b.Max = f.valueRange(p, statistics, n, inUTC)
	}
	if p.err != nil {
		return expr.Bounds{}
	}
	return b
}

func (f *file) valueRange(p *parser, statistics *record, n *node, inUTC func() bool) (least, greatest any) {
	switch n.kind {
	case kindBoolean:
		if trues := p.appendNumbers(nil, statistics[statisticsBooleans].bytes, booleanTrues); len(trues) == 1 {
			return trues[0] == statistics[statisticsValues].value, trues[0] > 0
		}
	case kindByte, kindShort, kindInt, kindLong:
		return integerRange(p.record(statistics[statisticsIntegers].bytes), false)
	case kindDate:
		return integerRange(p.record(statistics[statisticsDates].bytes), f.hybridCalendar)
	case kindFloat, kindDouble:
		return floatRange(p.record(statistics[statisticsFloats].bytes), n.kind == kindFloat)
	case kindString, kindVarchar: // writers differ on whether the bounds of a char are padded
		return stringRange(p.record(statistics[statisticsStrings].bytes))
	case kindDecimal:
		t := n.dataType.(*arrow.Decimal128Type)
		if !n.anyScale && (!f.java || f.version != wrongShortDecimalVersion || t.Precision > vector.MaxShortDecimal) {
			return decimalRange(p.record(statistics[statisticsDecimals].bytes), t)
		}
	case kindTimestamp, kindInstant:
		return f.timestampRange(p.record(statistics[statisticsTimestamps].bytes), n, inUTC)
	}
	return nil, nil
}

func integerRange(r record, hybridDays bool) (any, any) {
	least, greatest := r[rangeMin].signed(), r[rangeMax].signed()
	if !r.has(rangeMin) || !r.has(rangeMax) || least > greatest {
		return nil, nil
	}
	if hybridDays {
		return int64(calendar.RebaseDays(int32(least))), int64(calendar.RebaseDays(int32(greatest)))
	}
	return least, greatest
}

// floatRange gives up on any sign of a NaN: one at the start of a row group
// hides that group's values from the bounds of the stripe.
func floatRange(r record, single bool) (any, any) {
	least, greatest := math.Float64frombits(r[rangeMin].value), math.Float64frombits(r[rangeMax].value)
	if single { // C++ notes its bounds before it rounds the values
		least, greatest = float64(float32(least)), float64(float32(greatest))
	}
	if r.has(rangeMin) && r.has(rangeMax) && least <= greatest && !math.IsNaN(math.Float64frombits(r[floatSum].value)) {
		return least, greatest
	}
	return nil, nil
}

func stringRange(r record) (any, any) {
	least, greatest := r[rangeMin].bytes, r[rangeMax].bytes
	if least == nil {
		least = r[stringLowerEdge].bytes
	}
	if greatest == nil {
		greatest = r[stringUpperEdge].bytes
	}
	// Java replaces invalid UTF-8 in its bounds, and C++ compares up to a zero byte.
	const suspect = "\x00\uFFFD"
	if least == nil || greatest == nil || bytes.Compare(least, greatest) > 0 ||
		bytes.ContainsAny(least, suspect) || bytes.ContainsAny(greatest, suspect) {
		return nil, nil
	}
	return least, greatest
}

func decimalRange(r record, t *arrow.Decimal128Type) (any, any) {
	least, hasLeast := parseDecimal(r[rangeMin].bytes, t)
	greatest, hasGreatest := parseDecimal(r[rangeMax].bytes, t)
	switch {
	case !hasLeast || !hasGreatest || greatest.Less(least):
		return nil, nil
	case t.Precision <= vector.MaxShortDecimal:
		return int64(least.LowBits()), int64(greatest.LowBits())
	default:
		return least, greatest
	}
}

// parseDecimal accepts plain digits that the type holds exactly.
func parseDecimal(text []byte, t *arrow.Decimal128Type) (value decimal128.Num, ok bool) {
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	fraction = bytes.TrimRight(fraction, "0")
	if len(text) == 0 || len(whole) > vector.MaxDecimal+1 || len(fraction) > int(t.Scale) {
		return value, false
	}
	zeros := bytes.Repeat([]byte("0"), int(t.Scale)-len(fraction))
	unscaled, ok := new(big.Int).SetString(string(whole)+string(fraction)+string(zeros), 10)
	if !ok || unscaled.BitLen() > 127 {
		return value, false
	}
	value = decimal128.FromBigInt(unscaled)
	return value, value.FitsInPrecision(t.Precision)
}

// timestampRange widens the bounds, which are milliseconds. Writers round them
// in different ways, and shift them inexactly from their zone.
func (f *file) timestampRange(r record, n *node, inUTC func() bool) (least, greatest any) {
	first, last := r[timestampMinUTC].signed(), r[timestampMaxUTC].signed()
	if !r.has(timestampMinUTC) || !r.has(timestampMaxUTC) || first > last {
		return nil, nil
	}
	slack := int64(2)
	if n.kind == kindTimestamp && !inUTC() {
		slack += secondsPerDay
	}
	bound := func(seconds, outwards int64) any {
		seconds += outwards * slack
		if f.hybridCalendar && seconds < calendar.FirstGregorianDay*secondsPerDay {
			// A Julian leap day may merge with the next, and their times of day mingle.
			seconds = calendar.RebaseSeconds(seconds) + outwards*secondsPerDay
		}
		if value, err := n.clock.Timestamp(seconds, 0); err == nil {
			return value
		}
		return nil
	}
	return bound(first/1000, -1), bound(last/1000, 1)
}

// exceedsNanoseconds reports whether a column's statistics show a timestamp that
// 64 bits of nanoseconds cannot hold.
func exceedsNanoseconds(message []byte) bool {
	const limit = math.MaxInt64 / 1_000_000
	var p parser
	statistics := p.record(message)
	r := p.record(statistics[statisticsTimestamps].bytes)
	for _, bound := range r[rangeMin : timestampMaxUTC+1] {
		if statistics[statisticsValues].value > 0 && (bound.signed() > limit || bound.signed() < -limit-1) {
			return true
		}
	}
	return false
}
