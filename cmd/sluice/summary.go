package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/format"
)

// summarize says what a run of a load has done, and how to go on.
func summarize(w io.Writer, to *sluice.Destination, r bridge.Report, err error) {
	table := format.Printable(to.Table)
	switch {
	case r.AlreadyLoaded:
		fmt.Fprintf(w, "loaded nothing: this job has already loaded its rows into %s, in earlier runs; "+
			"if they were changed or deleted since, --again loads them anew\n", table)
		return
	case err != nil && r.JobLoaded+r.JobRejected == 0 && (r.Token == "" || r.RowsInDoubt == 0 && !errors.Is(err, context.Canceled)):
		return
	case to.DryRun:
		fmt.Fprintf(w, "dry run: would load %s into %s\n", countRows(r.RowsLoaded), table)
	case to.Mode == bridge.Replace && !r.Complete:
		fmt.Fprintf(w, "staged %s for %s, which still has its old rows\n", countRows(r.RowsLoaded), table)
	case to.ReplaceWhere != "":
		fmt.Fprintf(w, "loaded %s into %s, in place of %d\n", countRows(r.RowsLoaded), table, r.RowsDeleted)
	default:
		fmt.Fprintf(w, "loaded %s into %s\n", countRows(r.RowsLoaded), table)
	}
	fmt.Fprintf(w, "  rows: %d read, %d filtered, %d skipped, %d sent, %d rejected; %.0f a second for %v\n", r.RowsRead,
		r.RowsFiltered, r.RowsSkipped, r.RowsSent, r.RowsRejected, float64(r.RowsLoaded)/r.Elapsed.Seconds(), brief(r.Elapsed))
	if to.NewestBy+to.DeleteIf != "" && !to.DryRun {
		fmt.Fprintf(w, "  changes: %d superseded by newer ones; %s deleted\n", r.RowsSuperseded, countRows(r.RowsDeleted))
	}
	fmt.Fprintf(w, "  packets: %d, of %s in all; %d retries; latency p50 %v, p99 %v\n",
		r.Packets, humanize.Bytes(uint64(r.Bytes)), r.Retries, brief(r.LatencyP50), brief(r.LatencyP99))
	if r.JobLoaded != r.RowsLoaded || r.JobRejected != r.RowsRejected {
		fmt.Fprintf(w, "  with earlier runs: %d loaded, %d rejected\n", r.JobLoaded, r.JobRejected)
	}
	if r.JobRejected > 0 && to.Rejects != "" {
		fmt.Fprintf(w, "  the rejected rows are in %s\n", format.Printable(to.Rejects))
	}
	switch {
	case r.Complete || to.DryRun || errors.Is(err, bridge.ErrInDoubt) && (!to.NoProgress || r.Token == ""): // whose message has the advice
	case r.Token == "":
		fmt.Fprintln(w, "this load cannot be resumed; one with a --name can")
	case err == nil || to.NoProgress:
		fmt.Fprintf(w, "to go on, run the same command with --token %s\n", r.Token)
	case errors.As(err, new(*bridge.RowError)):
		fmt.Fprint(w, "to resume, set bad rows aside with --max-rejects and --rejects; to change a flag such as --null or --columns, start over")
		if to.Mode != bridge.Replace && to.Mode != bridge.Upsert {
			fmt.Fprint(w, ": delete the loaded rows and pass --again")
		}
		fmt.Fprintln(w)
	default:
		fmt.Fprintln(w, "to resume, run the same command again")
	}
}

func countRows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}

// brief rounds a duration to about three digits.
func brief(d time.Duration) time.Duration {
	unit := time.Microsecond
	for unit < time.Second && d >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit)
}

// writeReport does nothing if path is empty.
func writeReport(ctx context.Context, path string, report bridge.Report, failure error) error {
	if path == "" {
		return nil
	}
	whole := struct {
		bridge.Report
		Files []string `json:"files"`
		Error string   `json:"error,omitempty"`
	}{Report: report, Files: []string{}}
	if report.Files != "" {
		whole.Files = strings.Split(report.Files, "\n")
	}
	if failure != nil {
		whole.Error = failure.Error()
	}
	return writeOutput(ctx, path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(whole)
	})
}
