package bridge

import (
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/inventory"
)

// Report tells what one run of a job has done. Unless the query groups, sorts or
// limits, RowsRead is the sum of the rows filtered, skipped, loaded and rejected.
type Report struct {
	RowsRead     int64 `json:"rows_read"`
	RowsFiltered int64 `json:"rows_filtered"`
	// RowsSkipped were read, but are another run's: an earlier one's, or a later one's.
	RowsSkipped int64 `json:"rows_skipped"`
	// RowsSent counts a row each time that it was sent.
	RowsSent int64 `json:"rows_sent"`
	// RowsLoaded are committed. In a dry run, they would have been sent.
	RowsLoaded   int64 `json:"rows_loaded"`
	RowsRejected int64 `json:"rows_rejected"`
	// RowsSuperseded are those of the loaded changes that lost to a newer one of their key,
	// in the table or in their packet. RowsDeleted are the table's rows that changes or a
	// partial replacement have deleted.
	RowsSuperseded int64 `json:"rows_superseded,omitempty"`
	RowsDeleted    int64 `json:"rows_deleted,omitempty"`
	// RowsHeld wait for the source's end, with a target that sends all in one go.
	RowsHeld int64 `json:"-"`
	// RowsInDoubt come after those, and may be in a table that has no transactions.
	RowsInDoubt int64 `json:"rows_in_doubt,omitempty"`

	Packets int64 `json:"packets"` // that are committed
	Bytes   int64 `json:"bytes"`   // of those, encoded
	Retries int64 `json:"retries"`
	// LatencyP50 and LatencyP99 are of the time that a packet took to send and
	// commit, to within 5%.
	LatencyP50 time.Duration `json:"latency_p50_ns"`
	LatencyP99 time.Duration `json:"latency_p99_ns"`
	Elapsed    time.Duration `json:"elapsed_ns"`

	// JobLoaded and JobRejected add the earlier runs.
	JobLoaded   int64 `json:"job_rows_loaded"`
	JobRejected int64 `json:"job_rows_rejected"`
	// Complete means that the job has no rows left, and AlreadyLoaded that it had none for this run.
	Complete      bool `json:"complete"`
	AlreadyLoaded bool `json:"already_loaded"`
	// Token says where to go on. It is empty once the job is complete, and if the run
	// did not get as far as its first row or cannot be resumed.
	Token string `json:"token"`

	Table   string    `json:"table"`
	Started time.Time `json:"started,omitzero"`
	// Files has the paths of those that the run has taken, one a line.
	Files string `json:"-"`

	// Notices are what the target had to say, such as why it took a slower way, one a line.
	Notices string `json:"notices,omitempty"`

	// Done estimates the share of this run's work that is done, or is 0.
	Done float64 `json:"-"`
	// Fault is what is about to be retried, or what ended the run.
	Fault error `json:"-"`
}

// latencyStep is the ratio between neighbouring buckets of latency.
const latencyStep = 1.05

// A tally is what a loader counts. The atomic counts are for any goroutine.
type tally struct {
	Report
	sent         atomic.Int64
	passed       atomic.Int64 // rows that earlier runs did
	earlyRetries atomic.Int64 // of packets that were sent before their turn
	mu           sync.Mutex   // for notices
	notices      []string
	latencies    [700]int64 // which reach to a week
}

func newTally(table string) *tally { return &tally{Report: Report{Table: table, Started: time.Now()}} }

func (t *tally) noteFiles(files []inventory.File) {
	var paths []string
	for _, f := range files {
		paths = append(paths, strings.ReplaceAll(f.Place, "\n", `\n`))
	}
	t.Files = strings.Join(slices.Compact(paths), "\n")
}

func (t *tally) addPacket(bytes int, latency time.Duration) {
	t.Packets++
	t.Bytes += int64(bytes)
	t.latencies[min(int(math.Log(float64(max(latency, 1)))/math.Log(latencyStep)), len(t.latencies)-1)]++
}

func (t *tally) latency(quantile float64) time.Duration {
	left := int64(math.Ceil(quantile * float64(t.Packets)))
	for bucket, n := range t.latencies {
		left -= n
		if left <= 0 && n > 0 {
			return time.Duration(math.Pow(latencyStep, float64(bucket)+0.5))
		}
	}
	return 0
}

func (l *loader) notify(fault error) {
	if l.Progress != nil {
		l.Progress(l.report(fault))
	}
}

func (l *loader) notice(text string) {
	l.tally.mu.Lock()
	defer l.tally.mu.Unlock()
	l.tally.notices = append(l.tally.notices, text)
	if l.Notify != nil {
		l.Notify(text)
	}
}

func (l *loader) report(fault error) Report {
	t, p := l.tally, l.checkpoint
	r := t.Report
	if l.held != nil {
		p, r = *l.held, Report{Table: r.Table, Started: r.Started, Files: r.Files, RowsHeld: r.RowsLoaded, Packets: r.Packets, Bytes: r.Bytes}
	}
	if p.Doubt != nil {
		r.RowsInDoubt = p.Doubt.Row - p.Row
	}
	t.mu.Lock()
	r.Notices = strings.Join(t.notices, "\n")
	t.mu.Unlock()
	r.Fault, r.Elapsed, r.LatencyP50, r.LatencyP99 = fault, time.Since(t.Started), t.latency(0.5), t.latency(0.99)
	r.JobLoaded, r.JobRejected, r.Complete = p.Loaded, p.Rejected, p.Done
	if p.Job != "" && !p.Done && !l.job.nameless && !l.DryRun && l.held == nil {
		r.Token = p.token()
	}
	r.Retries += t.earlyRetries.Load()
	done := r.RowsLoaded + r.RowsRejected
	r.RowsSent, r.RowsSkipped = t.sent.Load(), t.passed.Load()
	r.RowsRead = done + r.RowsSkipped
	if l.reading.Counts != nil {
		c := l.reading.Counts()
		r.RowsRead, r.RowsFiltered = c.Read, c.Filtered
		if c.Passing {
			// The reading is ahead of the load, by rows that are like those to come.
			r.Done = c.Done * float64(done+r.RowsSkipped) / float64(max(c.Read-c.Filtered, 1))
			r.RowsSkipped = c.Read - c.Filtered - done
		}
	}
	if l.Limit > 0 {
		r.Done = max(r.Done, float64(done)/float64(l.Limit))
	}
	return r
}
