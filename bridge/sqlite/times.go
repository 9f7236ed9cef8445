package sqlite

import (
	"errors"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/sqldb"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lazy"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/vector"
)

// SQLite has no types for times, so these names tell later loads what a column holds. Without the
// word TEXT a column would compare as a number, and no day would be before '2027'.
const (
	dateText      = "DATE TEXT"
	timeText      = "TIME TEXT"
	timestampText = "TIMESTAMP TEXT"
	instantText   = "TIMESTAMPTZ TEXT"
)

var timeKinds = map[string]twin.Kind{
	dateText: twin.Date, timeText: twin.Time, timestampText: twin.Timestamp, instantText: twin.Instant,
}

// toTime lets a value of another type into such a column if its text is a time of the column's kind.
func toTime(from arrow.DataType, kind twin.Kind) sqldb.Converter {
	textOf := format.For(from)
	misfit := errors.New(map[twin.Kind]string{
		twin.Date:      "is no date such as 2026-01-31",
		twin.Time:      "is no time such as 23:59:00",
		twin.Timestamp: "is no timestamp without an offset, such as 2026-01-31 23:59:00",
		twin.Instant:   "is no timestamp with an offset, such as 2026-01-31 23:59:00+01",
	}[kind] + "; cast it in the query")
	return func(v *vector.Vector, row int) (any, error) {
		if text, ok := respell(textOf(nil, v, row), kind); ok {
			return text, nil
		}
		return nil, misfit
	}
}

var fullYear = lazy.Regexp(`^ *(\d{4}|-?infinity)`)

// respell gives a time the one spelling that its column has, so that it sorts among the others.
func respell(text []byte, kind twin.Kind) (string, bool) {
	if kind != twin.Time && !fullYear().Match(text) { // a cast would take 03/04/26 for a day of the year 3
		return "", false
	}
	switch kind {
	case twin.Date:
		days, fit := parse.Date(text)
		return mem.String(format.Date(nil, days)), fit == parse.Exact
	case twin.Time:
		ticks, fit := parse.Time(text, arrow.Nanosecond)
		return mem.String(format.Time(nil, ticks, arrow.Nanosecond)), fit == parse.Exact
	}
	m, ok := parse.ReadMoment(text)
	unit, isZoned := arrow.Microsecond, kind == twin.Instant
	if m.Nanos%1000 != 0 {
		unit = arrow.Nanosecond
	}
	ticks, fit := m.Timestamp(unit, isZoned)
	return timestamp(ticks, unit, isZoned), ok && fit == parse.Exact && (m.Infinite() || isZoned == (m.Has&parse.Offset != 0))
}

func timestamp(ticks int64, unit arrow.TimeUnit, isZoned bool) string {
	text := mem.String(format.Timestamp(make([]byte, 0, 40), ticks, unit, isZoned))
	return strings.Replace(text, "+00", "+00:00", 1) // SQLite's functions do not read "+00"
}
