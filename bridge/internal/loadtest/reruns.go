//go:build unix

package loadtest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/scan"
)

// These check the rules for running a load again.

func touch(path string) { fixture.Must(0, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour))) }

func finishedJob(t trial) {
	query := all(t.file("a.csv", 0, rows)) + " WHERE k >= ?"
	r := t.load(rows, query, with{}, sluice.Params(0))
	if !r.Complete || r.AlreadyLoaded || r.Token != "" || r.RowsRead != rows || r.Packets < 4 || r.LatencyP99 < r.LatencyP50 {
		t.Errorf("got %+v, want a complete load in several packets", r)
	}
	respelled := "select\n * from '" + t.folder + "/' AS f where f.K >= 0;"
	r = t.load(0, respelled, with{})
	if !r.AlreadyLoaded || r.JobLoaded != rows || r.RowsRead != 0 {
		t.Errorf("got %+v, want nothing read", r)
	}
	t.load(rows, query, with{Again: true}, sluice.Params(0))
	t.load(rows, query, with{}, sluice.Params(-1))
	t.wantNumbers(rows, 3)
	t.Want(t, "SELECT count(*) FROM sluice_progress", "3") // the history, and each job's last attempt

	_, err := t.try(query, with{}, sluice.Params(0), sluice.Text(scan.TextOptions{Nulls: []string{"s1"}}))
	fixture.WantError(t, err, "read with other flags")
	t.Exec(t, "DELETE FROM sluice_progress")
	t.load(rows, query, with{}, sluice.Params(0))
}

func growingFolder(t trial) {
	query := all(t.folder)
	first := t.file("m.csv", 0, 10)
	t.load(10, query, with{})
	t.file("a.csv", 10, 20)
	touch(first)
	t.load(10, query, with{})

	fixture.Must(0, os.Rename(first, t.folder+"/m.1.csv"))
	t.file("m.csv", 20, 30)
	fixture.Must(0, os.Symlink("a.csv", t.folder+"/latest.csv"))
	t.load(10, query, with{})
	t.wantNumbers(30, 1)

	// A file that is unchanged by its size and time is not opened.
	info := fixture.Must(os.Stat(first))
	t.write("m.csv", strings.Repeat("\x00", int(info.Size())))
	fixture.Must(0, os.Chtimes(first, time.Time{}, info.ModTime()))
	t.file("copy.csv", 10, 20)
	t.load(10, query, with{})
}

func emptiedTable(t trial) {
	query := all(t.file("a.csv", 0, rows))
	t.load(rows, query, with{})
	t.Exec(t, "DROP TABLE t")
	t.interrupt(query, with{})
	t.Exec(t, "DELETE FROM t")
	t.load(rows, query, with{})
	t.Exec(t, "DELETE FROM t")
	t.load(rows, "SELECT n FROM '-'", with{}, sluice.Stdin(fixture.Must(os.Open(t.file("b.csv", rows, 2*rows)))))
	t.load(rows, query, with{})
	t.wantNumbers(2*rows, 1)
	t.Exec(t, "DELETE FROM t WHERE n > 0") // as users prune old rows
	t.load(0, query, with{})
}

func drainedTable(t trial) {
	query := all(t.folder)
	t.file("a.csv", 0, 10)
	t.load(10, query, with{})
	t.Exec(t, "DELETE FROM t")
	t.load(0, query, with{SkipKnown: true})
	t.file("b.csv", 10, 15)
	t.refuse(query, with{}, "was emptied", "a.csv", "b.csv", "--skip-known", "--again")
	t.load(5, query, with{SkipKnown: true})
	t.Exec(t, "DELETE FROM t")
	t.file("c.csv", 15, 20)
	t.load(20, query, with{Again: true})
	t.wantNumbers(20, 1)
}

func recreatedTable(t trial) {
	query := "SELECT n FROM '" + t.file("a.csv", 0, 2) + "'"
	t.Exec(t, "CREATE TABLE t (n int CHECK (n > 5))")
	t.load(0, query, with{MaxRejects: 2, Rejects: t.write("rejects", "")})
	t.Exec(t, "DROP TABLE t")
	token := t.load(1, query, with{Limit: 1}).Token
	t.load(1, query, with{Token: token})

	t.Exec(t, "DROP TABLE t", "CREATE TABLE t (n int)", "INSERT INTO t VALUES (7), (8)")
	t.load(2, "SELECT n FROM '"+t.file("b.csv", 2, 4)+"'", with{})
	t.refuse(query, with{}, "made anew", "--skip-known", "--again")
	t.refuse(query, with{Token: token}, "run without it")
	t.load(2, query, with{Again: true})
	t.load(0, query, with{})
}

func emptiedDuringALoad(t trial) {
	query, commits := all(t.file("a.csv", 0, rows)), 0
	to := with{Progress: func(bridge.Report) {
		commits++
		if commits == 2 {
			t.Exec(t, "DELETE FROM t")
		}
	}}
	one := t.complete(to)
	one.Connections = 1
	_, err := sluice.Load(t.Context(), query, one)
	fixture.WantError(t, err, "emptied, truncated or rewritten during the load")
	t.load(rows, query, with{})
	t.wantNumbers(rows, 1)
}

func changedInputs(t trial) {
	query := all(t.folder + "/*.csv")
	first := t.file("m.csv", 0, rows)
	done := t.interrupt(query, with{}).RowsLoaded
	_, err := t.try(query, with{}, sluice.Text(scan.TextOptions{Nulls: []string{"s1"}}))
	fixture.WantError(t, err, "have changed", fmt.Sprint(done, " rows"))
	t.file("m.csv", 1, rows)
	t.refuse(query, with{Overwritten: true}, "m.csv has changed", fmt.Sprint(done, " rows"))

	// The attempt goes on with its own files, wherever they are now, before newer ones.
	t.file("m.csv", 0, rows)
	done += t.interrupt(query, with{}).RowsLoaded
	fixture.Must(0, os.Rename(first, t.folder+"/z.csv"))
	t.file("a.csv", rows, 2*rows)
	r := t.load(rows-done, query, with{Limit: rows - done})
	if r.Complete {
		t.Errorf("got %+v, want a token for the newer file", r)
	}
	t.load(rows, query, with{Token: r.Token})
	t.wantNumbers(2*rows, 1)
}

func mendedFile(t trial) {
	query := "SELECT CAST(substr(s, 2) AS INT) AS n FROM '" + t.folder + "'"
	t.write("a.csv", "n,k,s\n0,0,sx\n")
	t.refuse(query, with{}, "row 1")
	t.file("a.csv", 0, rows)
	t.write("b.csv", "n,k,s\n0,0,sx\n")
	t.refuse(query, with{}, fmt.Sprint("row ", rows+1))
	t.file("b.csv", rows, rows+5)
	fixture.Must(t.try(query, with{}))
	t.wantNumbers(rows+5, 1)
}

// An export puts new rows under one name each day, and on some days it has none.
func overwrittenInputs(t trial) {
	query := all(t.folder)
	t.file("old.csv", 0, 1)
	t.file("export.csv", 1, 1)
	t.load(1, query, with{})
	t.file("export.csv", 1, 3)
	t.load(2, query, with{})
	t.file("export.csv", 3, 6)
	t.refuse(query, with{}, "export.csv was read before", "--overwritten", "--mode replace")
	daily := with{Overwritten: true}
	t.load(3, query, daily)
	t.load(0, query, daily)
	t.file("export.csv", 6, 6)
	t.load(0, query, daily)
	t.file("export.csv", 6, 10)
	t.load(4, query, daily)
	t.wantNumbers(10, 1)
}

func goneFiles(t trial) {
	query := all(t.folder)
	first, second := t.file("a.csv", 0, 10), t.file("b.csv", 10, 20)
	t.load(20, query, with{})
	fixture.Must(0, os.Remove(first))
	t.load(0, query, with{})
	third := t.file("c.csv", 20, 30)
	t.refuse(query, with{}, "a.csv was read before, and is gone", "--archived")
	t.refuse(all(third), with{Overwritten: true, SkipKnown: true}, "--archived")
	t.load(10, query, with{Archived: true})
	t.load(10, all(t.file("d.csv", 30, 40)), with{}) // the others are there, though not listed

	// A file that comes back from the archive is known.
	t.file("a.csv", 0, 10)
	t.load(0, query, with{})
	fixture.Must(0, os.Remove(second))
	t.file("e.csv", 10, 20)
	t.refuse(query, with{Archived: true}, "e.csv has the content of", "b.csv")

	// One that another was renamed over is gone too.
	fixture.Must(0, os.Rename(t.folder+"/e.csv", second))
	fixture.Must(0, os.Rename(third, t.folder+"/d.csv"))
	t.file("f.csv", 30, 50)
	t.refuse(query, with{}, "d.csv was read before, and is gone")
	t.wantNumbers(40, 1)
}

func filesElsewhere(t trial) {
	t.file("a.csv", 0, 10)
	t.load(10, all(t.folder), with{})
	mount := filepath.Join(t.TempDir(), "mount")
	fixture.Must(0, os.CopyFS(mount, os.DirFS(t.folder)))
	t.refuse(all(mount), with{Overwritten: true, Archived: true}, "mount/a.csv has the content of", "--skip-known", "--again")
	t.load(0, all(mount), with{SkipKnown: true})
	t.load(0, all(mount), with{})
	t.load(0, all(t.folder), with{})

	// A file that moves to another partition has other rows.
	for _, day := range []string{"day=1", "day=2"} {
		fixture.Must(0, os.Mkdir(filepath.Join(t.folder, day), 0o777))
	}
	query := "SELECT n, k, s FROM '" + t.folder + "'"
	moved := t.file("day=1/b.csv", 10, 20)
	t.load(10, query, with{SkipKnown: true})
	fixture.Must(0, os.Rename(moved, t.folder+"/day=2/b.csv"))
	t.refuse(query, with{}, "day=2/b.csv has the content of")
	t.load(10, query, with{Again: true})
}

func otherQueries(t trial) {
	from := " FROM '" + t.folder + "'"
	t.file("a.csv", 0, rows)
	done := t.interrupt("SELECT *"+from+" WHERE k IN (0, 1, 2)", with{}).RowsLoaded
	t.refuse("SELECT *"+from+" WHERE k IN (3, 4, 5, 6)", with{SkipKnown: true}, "another query stopped", fmt.Sprint(done, " rows"))
	t.load(429-done, "SELECT *"+from+" WHERE k IN (0, 1, 2)", with{})
	t.load(571, "SELECT *"+from+" WHERE k IN (3, 4, 5, 6)", with{})

	edited := "SELECT n, upper(s) AS s" + from
	t.file("b.csv", rows, rows+10)
	t.refuse(edited, with{}, "a.csv from another query", "--skip-known", "--name")
	t.load(10, edited, with{SkipKnown: true})
	t.file("c.csv", rows+10, rows+20)
	t.load(10, edited, with{})
	t.wantNumbers(rows+20, 1)
	t.load(rows+20, edited, with{Name: "second feed"})
}

func appendedGroups(t trial) {
	query := "SELECT k, count(*) AS n FROM '" + t.folder + "' GROUP BY k"
	t.file("a.csv", 0, 70)
	t.load(7, query, with{})
	t.load(0, strings.Replace(query, "BY k", "BY 1", 1), with{})
	t.file("b.csv", 70, 73)
	t.refuse(query, with{}, "groups or limits", "--mode replace", "--skip-known")
	t.load(3, query, with{SkipKnown: true})
	t.Want(t, "SELECT sum(n) FROM t", "73")
}

func modesShareFiles(t trial) {
	query, other := all(t.folder), "SELECT s, k, n FROM '"+t.folder+"'"
	t.file("a.csv", 0, 10)
	t.load(10, other, with{})
	t.load(10, query, with{Mode: bridge.Replace})
	t.file("b.csv", 10, 20)
	t.load(10, query, with{})
	t.wantNumbers(20, 1)

	t.load(0, other+" WHERE n < 0", with{Mode: bridge.Replace, Name: "none"})
	t.load(20, other, with{})
}

// One job may load different files at once.
func parallelFiles(t trial) {
	const files = 4
	t.Exec(t, "CREATE TABLE t (n int, k int, s text)")
	var loads sync.WaitGroup
	for i := range files {
		query := all(t.file(fmt.Sprint(i, ".csv"), i*rows, (i+1)*rows))
		loads.Go(func() {
			if _, err := t.try(query, with{}); err != nil {
				t.Error(err)
			}
		})
	}
	loads.Wait()
	t.load(0, all(t.folder), with{})
	t.wantNumbers(files*rows, 1)
}

func replacedDuringALoad(t trial) {
	query, commits := all(t.file("a.csv", 0, rows)), 0
	one := t.complete(with{Progress: func(bridge.Report) {
		commits++
		if commits == 2 {
			t.load(5, all(t.file("b.csv", rows, rows+5)), with{Mode: bridge.Replace})
		}
	}})
	one.Connections = 1
	if _, err := sluice.Load(t.Context(), query, one); err == nil {
		t.Error("an append has finished, though its first rows were replaced")
	}
	t.Want(t, "SELECT count(*) FROM sluice_progress", "2") // the history and the replacement
	t.load(rows, query, with{})
	t.wantNumbers(rows+5, 1)
}

func linksInEveryMode(t trial) {
	t.file("a.csv", 0, rows)
	fixture.Must(0, os.Symlink("a.csv", t.folder+"/latest.csv"))
	t.load(10, all(t.folder), with{Mode: bridge.Replace, Limit: 10})
	t.load(rows-10, all(t.folder), with{Mode: bridge.Replace})
	t.load(0, all(t.folder), with{})
	t.wantNumbers(rows, 1)
}

func namedStreams(t trial) {
	first, second := t.file("a.csv", 0, 10), t.file("b.csv", 10, 20)
	input := func(path string) sluice.Option { return sluice.Stdin(bytes.NewReader(fixture.Must(os.ReadFile(path)))) }
	to := with{Name: "feed"}
	t.load(4, all("-"), with{Name: "feed", Limit: 4}, input(first))
	_, err := t.try("SELECT n FROM '-'", to, input(first))
	fixture.WantError(t, err, "another query stopped", "4 rows")
	t.load(6, all("-"), to, input(first))
	t.load(0, all("-"), to, input(first))
	for _, other := range []string{second, t.file("longer.csv", 0, 11), t.file("shorter.csv", 0, 9)} {
		_, err = t.try(all("-"), to, input(other))
		fixture.WantError(t, err, "has finished, with other rows", "--again")
	}
	t.load(0, all("-"), with{Name: "feed", SkipKnown: true}, input(second))
	t.load(10, all("-"), with{Name: "feed", Again: true}, input(second))
	t.wantNumbers(20, 1)
}

func allQuestionsAtOnce(t trial) {
	query := all(t.folder)
	t.file("a.csv", 0, 10)
	t.load(10, query, with{})
	t.file("b.csv", 20, 30)
	t.load(3, query, with{Limit: 3})
	t.file("a.csv", 0, 11)
	t.file("b.csv", 20, 31)
	t.refuse(query, with{}, "b.csv has changed", "a.csv was read before, and has been overwritten")
}

func appendAfterUpserts(t trial) {
	query := all(t.folder)
	for _, n := range []int{10, 12} {
		t.file("a.csv", 0, n)
		t.load(int64(n), query, with{Mode: bridge.Upsert, Key: []string{"n"}})
	}
	t.file("b.csv", 12, 15)
	t.load(3, query, with{})
	t.wantNumbers(15, 1)
}

func rejectsIntoData(t trial) {
	t.refuse(all(t.file("a.csv", 0, 10)), with{MaxRejects: 1, Rejects: t.file("unlisted.csv", 10, 20)}, "of another kind")
}
