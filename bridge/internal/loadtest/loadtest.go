//go:build unix

// Package loadtest checks the loader's guarantees against a SQL target.
package loadtest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// rows is how many the usual file has.
const rows = 1000

// A trial is one test, with a folder of its own and no table t yet.
type trial struct {
	*testing.T
	dbtest.Database
	newTarget func(url string) (bridge.Target, error)
	folder    string
}

// Run runs all tests.
func Run(t *testing.T, db dbtest.Database, newTarget func(url string) (bridge.Target, error)) {
	for name, test := range map[string]func(trial){
		"finished job": finishedJob, "emptied table": emptiedTable, "changed inputs": changedInputs,
		"no files": noFiles, "interruption": interruption, "two copies": twoCopies, "chunks": chunks,
		"tokens": tokens, "no progress": noProgress, "groups": groups, "dry run": dryRun, "replace": replace,
		"upsert": upsert, "bad rows": badRows, "bad rows of groups": badRowsOfGroups, "collisions": collisions,
		"lost commits": lostCommits, "recreated table": recreatedTable, "overwritten inputs": overwrittenInputs,
		"growing folder": growingFolder, "mended file": mendedFile, "gone files": goneFiles, "files elsewhere": filesElsewhere,
		"other queries": otherQueries, "drained table": drainedTable, "emptied during a load": emptiedDuringALoad,
		"appended groups": appendedGroups, "modes share files": modesShareFiles, "parallel files": parallelFiles,
		"replaced during a load": replacedDuringALoad, "links in every mode": linksInEveryMode, "named streams": namedStreams,
		"all questions at once": allQuestionsAtOnce, "append after upserts": appendAfterUpserts, "rejects into data": rejectsIntoData,
		"changes, shuffled": shuffledLogs, "changes by versions alone": versionsAlone, "changes by deletions alone": deletionsAlone,
		"changes and deleted keys": deletedKeys, "changes that are wrong": wrongChanges, "changes that overtake": overtaking,
		"changes with flags of CSV": flagsOfCSV,
		"part, a day":               replacedDay, "part, filtered": filteredDay,
		"part, conditions": conditions, "part, days at once": daysAtOnce, "added columns": addedColumns,
	} {
		t.Run(name, func(t *testing.T) {
			db.Exec(t, "DROP TABLE IF EXISTS child", "DROP TABLE IF EXISTS t", "DROP TABLE IF EXISTS sluice_progress",
				"DROP TABLE IF EXISTS sluice_deleted_t")
			test(trial{t, db, newTarget, t.TempDir()})
		})
	}
}

// file writes a CSV file of the numbers n in [from, to), each with k = n % 7 and a text s.
func (t trial) file(name string, from, to int) (path string) {
	text := []byte("n,k,s\n")
	for n := from; n < to; n++ {
		text = fmt.Appendf(text, "%d,%d,s%d\n", n, n%7, n)
	}
	return t.write(name, string(text))
}

func (t trial) write(name, text string) (path string) {
	path = filepath.Join(t.folder, name)
	fixture.Must(0, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func all(path string) string { return "SELECT * FROM '" + path + "'" }

func (t trial) complete(to bridge.Destination) bridge.Destination {
	if to.Target == nil {
		to.Target = fixture.Must(t.newTarget(t.URL))
	}
	to.Table, to.Create, to.PacketBytes, to.Connections = "t", true, 4000, 3
	return to
}

func (t trial) try(query string, to bridge.Destination, options ...sluice.Option) (bridge.Report, error) {
	return sluice.Load(t.Context(), query, t.complete(to), options...)
}

// load requires a run to load so many rows.
func (t trial) load(want int64, query string, to bridge.Destination, options ...sluice.Option) bridge.Report {
	t.Helper()
	report, err := t.try(query, to, options...)
	if err != nil || report.RowsLoaded != want {
		t.Fatalf("want %d rows, got %+v", want, report)
	}
	return report
}

func (t trial) refuse(query string, to bridge.Destination, phrases ...string) {
	t.Helper()
	_, err := t.try(query, to)
	fixture.WantError(t, err, phrases...)
}

// interrupt cancels a run after its first commit.
func (t trial) interrupt(query string, to bridge.Destination) bridge.Report {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	to.Progress = func(r bridge.Report) {
		if r.RowsLoaded > 0 {
			cancel()
		}
	}
	report, err := sluice.Load(ctx, query, t.complete(to))
	fixture.WantError(t, err, "context canceled")
	if report.RowsLoaded == 0 || report.Token == "" {
		t.Fatalf("got %+v, want some rows loaded and a token", report)
	}
	return report
}

// wantNumbers requires the table to have each number below n, so many times.
func (t trial) wantNumbers(n, times int) {
	t.Helper()
	t.Want(t, "SELECT count(*), count(DISTINCT n), sum(n) FROM t", fmt.Sprintf("%d|%d|%d", times*n, n, times*n*(n-1)/2))
}

type reject struct {
	Row                  int
	Column, Reason, Text string
	Values               map[string]any
}

func (t trial) rejects(path string) (all []reject) {
	for lines := bufio.NewScanner(strings.NewReader(string(fixture.Must(os.ReadFile(path))))); lines.Scan(); {
		var r reject
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			t.Fatalf("%s: %v", lines.Text(), err)
		}
		all = append(all, r)
	}
	return all
}
