package parquet

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/calendar"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/vector"
)

const (
	secondsPerDay = 86_400
	julianEpoch   = 2_440_588 // the Julian day number of 1970-01-01
	// Before 1900, Spark's old calendar also differs in its zones' offsets.
	firstPlainSecond = -2_208_988_800
)

// timeRules are what a footer reveals about its writer's dates and times.
type timeRules struct {
	clock columnar.Clock // for INT96
	spark bool
	// Whether dates and timestamps, and INT96, count days before October 1582 by
	// the Julian calendar, as Spark did before versions 3.0 and 3.1.
	julian, julianInt96 bool
	utc                 bool // whether the writer's zone is known to be UTC
}

func timeRulesOf(f *footer, unit scan.TimestampUnit) timeRules {
	has := func(key string) bool { _, ok := f.lookup("org.apache.spark." + key); return ok }
	version, _ := f.lookup("org.apache.spark.version")
	zone, _ := f.lookup("org.apache.spark.timeZone")
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // old versions state none, which reads as 0.0

	r := timeRules{spark: has("version") || has("sql.parquet.row.metadata"), utc: zone == "UTC" || zone == "Etc/UTC"}
	r.julian = r.spark && (major < 3 || has("legacyDateTime"))
	r.julianInt96 = r.spark && (major < 3 || major == 3 && minor == 0 || has("legacyINT96"))
	r.clock = columnar.NewClock(unit, r.spark || hasExtremeInt96(f))
	return r
}

// hasExtremeInt96 reports whether statistics show a time that nanoseconds cannot
// hold. They are in no reliable order, but they are values that occur.
func hasExtremeInt96(f *footer) bool {
	nanoseconds := columnar.NewClock(scan.NanosecondTimestamps, false)
	for _, group := range f.RowGroups {
		for i := range group.Chunks {
			meta := &group.Chunks[i].Meta
			if meta.Physical != format.Int96 {
				continue
			}
			s := &meta.Statistics
			for _, bound := range [][]byte{s.Min, s.Max, s.SignedMin, s.SignedMax} {
				if len(bound) != int96Size {
					continue
				}
				if _, err := nanoseconds.Timestamp(splitInt96(bound, false)); err != nil {
					return true
				}
			}
		}
	}
	return false
}

// splitInt96 reads nanoseconds of a Julian day as a Unix time.
func splitInt96(b []byte, spark bool) (seconds, nanos int64) {
	nanos = int64(binary.LittleEndian.Uint64(b))
	days := int64(int32(binary.LittleEndian.Uint32(b[8:]))) - julianEpoch
	if spark {
		// Spark's arithmetic wraps at extreme years, and wrapping again undoes it.
		seconds, micros := floorDivide(days*secondsPerDay*1e6+nanos/1e3, 1e6)
		return seconds, micros*1e3 + max(nanos%1e3, 0)
	}
	seconds, nanos = floorDivide(nanos, 1e9)
	return days*secondsPerDay + seconds, nanos
}

func (r *timeRules) int96(dst, src *vector.Vector) (err error) {
	values := vector.Values[int64](dst)
	for i := range values {
		seconds, nanos := splitInt96(src.Bytes(i), r.spark)
		if r.julianInt96 && seconds < firstPlainSecond {
			if seconds, err = r.rebase(seconds); err != nil {
				return err
			}
		}
		if values[i], err = r.clock.Timestamp(seconds, nanos); err != nil {
			return err
		}
	}
	return nil
}

func (r *timeRules) dates() converter {
	if !r.julian {
		return nil
	}
	return func(dst, src *vector.Vector) error {
		days := vector.Values[int32](dst)
		for i, day := range vector.Values[int32](src) {
			days[i] = calendar.RebaseDays(day)
		}
		return nil
	}
}

func (r *timeRules) timestamps(unit arrow.TimeUnit) converter {
	if !r.julian {
		return nil
	}
	perSecond := int64(time.Second / unit.Multiplier())
	return func(dst, src *vector.Vector) error {
		values := vector.Values[int64](dst)
		for i, value := range vector.Values[int64](src) {
			if value < firstPlainSecond*perSecond {
				seconds, fraction := floorDivide(value, perSecond)
				seconds, err := r.rebase(seconds)
				if err != nil {
					return err
				}
				value = seconds*perSecond + fraction
			}
			values[i] = value
		}
		return nil
	}
}

// rebase moves a time before 1900 from Spark's old calendar to the standard one.
func (r *timeRules) rebase(seconds int64) (int64, error) {
	if !r.utc {
		return 0, fmt.Errorf("a timestamp in the year %d is ambiguous: Spark wrote it in its legacy calendar, "+
			"in a zone other than UTC or one that it did not record; rewrite the file with Spark 3.1 or later",
			time.Unix(seconds, 0).UTC().Year())
	}
	return calendar.RebaseSeconds(seconds), nil
}

func floorDivide(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}
