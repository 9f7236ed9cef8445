//go:build integration

package main

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/testserver/dbtest"
)

const (
	groupsQuery = "SELECT k, sum(id) AS total, count(DISTINCT v) AS kinds FROM 'rows' GROUP BY k"
	rowsQuery   = "SELECT id, k, v FROM 'rows'"
)

// A lake gets new files while runs with a state are killed.
type lake struct {
	*testing.T
	folder     string
	random     *rand.Rand
	rows, runs int
	wholeRun   time.Duration
	kills      int
}

func newLake(t *testing.T) *lake {
	l := &lake{T: t, folder: t.TempDir(), random: rand.New(rand.NewPCG(5, 6))}
	l.must(os.Mkdir(filepath.Join(l.folder, "rows"), 0o777))
	return l
}

func (l *lake) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lake) addFile() {
	text := []byte("id,k,v\n")
	for range 1 + l.random.IntN(1500) {
		text = fmt.Appendf(text, "%d,%d,%d\n", l.rows, l.random.IntN(4000), l.random.IntN(5))
		l.rows++
	}
	l.must(os.WriteFile(filepath.Join(l.folder, "rows", fmt.Sprint(l.random.Uint64(), ".csv")), text, 0o644))
}

// run returns what a command has printed, and whether it got to its end. A kill comes
// at any time within that of the last whole run.
func (l *lake) run(kill bool, flags, query string) (printed string, finished bool) {
	var stdout, stderr bytes.Buffer
	command := exec.Command("sluice", append(strings.Fields(flags), query)...)
	command.Dir, command.Stdout, command.Stderr = l.folder, &stdout, &stderr
	start := time.Now()
	l.must(command.Start())
	l.runs++
	if kill {
		defer time.AfterFunc(time.Duration(l.random.Int64N(int64(l.wholeRun))), func() { _ = command.Process.Kill() }).Stop()
	}
	if err := command.Wait(); command.ProcessState.ExitCode() < 0 {
		l.kills++
		return stdout.String(), false
	} else if err != nil {
		l.Fatalf("%s: %v\n%s", flags, err, &stderr)
	}
	l.wholeRun = time.Since(start)
	return stdout.String(), true
}

// churn has step run a command, and requires that what has got out is the query's
// result whenever that ends well. Files also come between a kill and the next run.
func (l *lake) churn(query string, step func(kill bool) (finished bool), delivered func() []string) {
	for inARow := 0; l.kills < 20 || inARow > 0; {
		if inARow == 0 || l.random.IntN(2) == 0 {
			l.addFile()
		}
		inARow++
		if !step(l.runs > 0 && inARow < 5) {
			continue
		}
		wholeRun := l.wholeRun
		whole, _ := l.run(false, "query", query)
		got, want := slices.Sorted(slices.Values(delivered())), slices.Sorted(slices.Values(wholeLines(whole)))
		inARow, l.wholeRun = 0, wholeRun
		if !slices.Equal(got, want) {
			l.Fatalf("after %d kills, %d rows have got out that are not the %d of the result", l.kills, len(got), len(want))
		}
	}
}

// wholeLines returns the rows of some CSV that may be cut short.
func wholeLines(text string) []string {
	lines := strings.Split(text, "\n")
	return lines[min(1, len(lines)-1) : len(lines)-1]
}

func TestKilledLoadsWithAState(t *testing.T) {
	for name, start := range map[string]func(testing.TB) dbtest.Database{"PostgreSQL": dbtest.PostgreSQL, "SQLite": dbtest.SQLite} {
		t.Run(name, func(t *testing.T) {
			db := start(t)
			for table, job := range map[string]struct{ flags, query string }{
				"upserted": {"--mode upsert --key k", groupsQuery},
				"appended": {"", rowsQuery},
			} {
				l := newLake(t)
				l.churn(job.query, func(kill bool) bool {
					// The rate makes several packets of a run.
					_, finished := l.run(kill, fmt.Sprintf("load --state state --rate 20000 --create --to %s --table %s %s",
						db.URL, table, job.flags), job.query)
					return finished
				}, func() []string {
					return strings.Split(strings.ReplaceAll(db.Query(t, "SELECT * FROM "+table), "|", ","), "\n")
				})
			}
		})
	}
}

func TestKilledQueriesWithAState(t *testing.T) {
	t.Run("files", func(t *testing.T) {
		l := newLake(t)
		l.churn(rowsQuery, func(kill bool) bool {
			_, finished := l.run(kill, fmt.Sprintf("query --state state --output out-%d.csv", l.runs), rowsQuery)
			return finished
		}, func() (rows []string) {
			files, _ := filepath.Glob(filepath.Join(l.folder, "out-*.csv"))
			for _, file := range files {
				text, err := os.ReadFile(file)
				l.must(err)
				rows = append(rows, wholeLines(string(text))...)
			}
			return rows
		})
	})
	t.Run("standard output", func(t *testing.T) {
		l, groups := newLake(t), map[string]string{}
		l.churn(groupsQuery, func(kill bool) bool {
			printed, finished := l.run(kill, "query --state state --memory 16MB", groupsQuery)
			for _, row := range wholeLines(printed) {
				key, _, _ := strings.Cut(row, ",")
				groups[key] = row
			}
			return finished
		}, func() []string { return slices.Collect(maps.Values(groups)) })
	})
}
