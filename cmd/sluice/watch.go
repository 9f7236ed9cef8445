package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/query/load"
)

// watchFlags keep a command running.
type watchFlags struct {
	Watch   *time.Duration `group:"Keeping it running" placeholder:"INTERVAL" help:"Keep running, and look for new data at this interval, such as 10s."`
	Metrics string         `group:"Keeping it running" placeholder:"ADDRESS" help:"With --watch, serve /metrics for Prometheus at this address, such as 127.0.0.1:9464."`

	metrics metrics
}

// watch has consume take each round that finds something new.
func (f *runFlags) watch(ctx context.Context, consume consumer) error {
	limits, err := f.limits()
	if err != nil {
		return err
	}
	stop, err := f.metrics.serve(f.Metrics)
	if err != nil {
		return err
	}
	defer stop()
	var hitches hitchLog
	watcher := sluice.Watcher{
		Interval: *f.Watch,
		Take: func(_ context.Context, result *sluice.Result) error {
			return f.consume(result, consume, time.Now())
		},
		After: func(round sluice.Round) {
			f.metrics.addRound(round)
			hitches.note(round)
		},
	}
	return sluice.Watch(ctx, f.SQL, watcher, slices.Concat(f.options(), limits, f.stateOptions(), f.table)...)
}

// A hitchLog tells once of what keeps rounds from their work.
type hitchLog struct {
	last   string
	rounds int // that it has lasted
}

func (h *hitchLog) note(round sluice.Round) {
	hitch, tellAt := "", 1
	if round.Err != nil {
		hitch = "will try again after: " + round.Err.Error()
	} else if round.Awaits != "" {
		hitch, tellAt = "waiting for "+round.Awaits+", which keeps changing", 3 // a shorter wait is usual
	}
	if hitch != h.last {
		h.last, h.rounds = hitch, 0
	}
	h.rounds++
	if hitch != "" && h.rounds == tellAt {
		logRound(os.Stderr, "%s", format.Printable(hitch))
	}
}

func (f *watchFlags) check() error {
	if f.Metrics != "" && f.Watch == nil {
		return usageError{errors.New("--metrics needs --watch")}
	}
	return nil
}

// noteLoad logs a round of a load, unless that has done nothing.
func (f *watchFlags) noteLoad(w io.Writer, to *sluice.Destination, r bridge.Report, _ error) {
	f.metrics.finish(r)
	if to.Mode == bridge.Replace && r.Complete || to.Mode != bridge.Replace && r.RowsRead+r.RowsLoaded+r.RowsRejected > 0 {
		logRound(w, "loaded %s into %s in %v; %d read, %d rejected, %d retries",
			countRows(r.RowsLoaded), format.Printable(to.Table), brief(r.Elapsed), r.RowsRead, r.RowsRejected, r.Retries)
	}
}

// addRound sums the counts of a load's rounds. Only the last one's files are kept, so that the sum does not grow.
func addRound(earlier, round bridge.Report) bridge.Report {
	if earlier.Started.IsZero() {
		return round
	}
	earlier.Files = ""
	return load.AddReports(earlier, round)
}

// noteOutput logs a round of a query, unless that has done nothing.
func (f *watchFlags) noteOutput(result *sluice.Result, rows int64) {
	r := bridge.Report{RowsRead: result.Stats().RowsRead, RowsLoaded: rows, RowsRejected: result.Rejected()}
	f.metrics.finish(r)
	if r.RowsRead+rows+r.RowsRejected > 0 {
		logRound(remarks, "wrote %s; %d read, %d rejected", countRows(rows), r.RowsRead, r.RowsRejected)
	}
}

func logRound(w io.Writer, text string, args ...any) {
	fmt.Fprintln(w, time.Now().UTC().Format(time.RFC3339), fmt.Sprintf(text, args...))
}
