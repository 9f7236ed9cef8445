package columnar

import (
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

// Clock turns seconds and nanoseconds into timestamps of one unit.
type Clock struct {
	Unit arrow.TimeUnit // microseconds or nanoseconds
	cut  bool           // whether the user accepts the loss of nanoseconds
}

// NewClock returns the clock for a file. wide tells whether its footer calls for
// microseconds.
func NewClock(u scan.TimestampUnit, wide bool) Clock {
	if u == scan.MicrosecondTimestamps || u == scan.InferredTimestamps && wide {
		return Clock{Unit: arrow.Microsecond, cut: u == scan.MicrosecondTimestamps}
	}
	return Clock{Unit: arrow.Nanosecond}
}

// Timestamp returns the time nanos (0 to 999,999,999) past a Unix time in seconds.
func (c Clock) Timestamp(seconds, nanos int64) (int64, error) {
	perSecond, fraction, limit := int64(1e9), nanos, int64(math.MaxInt64/1_000_000_000)
	if c.Unit == arrow.Microsecond {
		perSecond, fraction, limit = 1e6, nanos/1e3, math.MaxInt64/1_000_000
		if fraction*1e3 != nanos && !c.cut {
			return 0, wording.Errorf("timestamp %s has nanoseconds; pass --timestamps ns to keep them or --timestamps us to cut them off",
				formatTime(seconds, nanos))
		}
	}
	// In the outermost seconds, a value that does not fit wraps to the other sign.
	value := seconds*perSecond + fraction
	if seconds <= limit && seconds >= -limit-1 && (value < 0) == (seconds < 0) {
		return value, nil
	}
	if c.Unit == arrow.Microsecond {
		return 0, fmt.Errorf("a timestamp %d seconds from 1970 is out of range", seconds)
	}
	return 0, wording.Errorf("timestamp %s does not fit in nanoseconds; pass --timestamps us", formatTime(seconds, nanos))
}

func formatTime(seconds, nanos int64) string {
	return time.Unix(seconds, nanos).UTC().Format("2006-01-02 15:04:05.999999999")
}
