package load

import (
	"errors"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query"
)

// InItsTime starts a load. One that goes on with an earlier run's takes that run's time.
func InItsTime(o *inventory.Origin, start func() (bridge.Report, error)) (bridge.Report, error) {
	for {
		report, err := start()
		other, ok := errors.AsType[*inventory.OtherTimeError](err)
		if !ok {
			return report, err
		} else if err := o.SetNow(other.Now); err != nil {
			return report, err
		}
	}
}

// catchUp runs a load. If that has finished yesterday's job of a filter like day = current_date,
// today's follows, which no later run would load.
func catchUp(q *query.Query, to bridge.Destination, run func(bridge.Destination) (bridge.Report, error)) (bridge.Report, error) {
	present := q.Settings.Bind.Now
	first, err := run(to)
	if err != nil || !first.Complete || q.Settings.Bind.Now.Equal(present) {
		return first, err
	}
	_, finished := q.Clock()
	minute := present.Truncate(time.Minute)
	var times [3]string
	for i, now := range []time.Time{minute, minute.Add(time.Minute - time.Microsecond), present} {
		if err := q.SetTime(now); err != nil {
			return first, err
		}
		_, times[i] = q.Clock()
	}
	// With a filter like at < now(), every moment is another job, and a second one would double the rows.
	to, spent := After(first, to)
	if spent || times[0] != times[1] || times[0] == finished {
		return first, nil
	}
	to.Again = false
	second, err := catchUp(q, to, run)
	return AddReports(first, second), err
}
