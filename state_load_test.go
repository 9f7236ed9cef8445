//go:build unix

package sluice_test

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/scan"
)

// A feed is a growing table that a query loads into SQLite.
type feed struct {
	*growing
	db     dbtest.Database
	query  string
	key    []string      // nil for an append
	server bridge.Target // of db, unless that is SQLite
}

func newFeed(t *testing.T, query string, key ...string) *feed {
	return &feed{newGrowing(t), dbtest.SQLite(t), query, key, nil}
}

func (f *feed) run(to sluice.Destination, options ...sluice.Option) (bridge.Report, error) {
	to.Target = f.server
	if to.Target == nil {
		to.Target, _ = sqlite.New(strings.TrimPrefix(f.db.URL, "sqlite:"))
	}
	to.Table, to.Create = cmp.Or(to.Table, "t"), true
	if to.Mode == "" && f.key != nil {
		to.Mode, to.Key = bridge.Upsert, f.key
	}
	return sluice.Load(f.Context(), f.query, to, append(options, sluice.FS(f.files), sluice.State(f.folder))...)
}

// load requires the number of rows that a run loads, and the table's rows after it.
func (f *feed) load(to sluice.Destination, loaded int64, rows string, options ...sluice.Option) {
	f.Helper()
	if report, err := f.run(to, options...); err != nil || report.RowsLoaded != loaded {
		f.Fatalf("loaded %d rows with %v, want %d", report.RowsLoaded, err, loaded)
	}
	f.db.Want(f, "SELECT * FROM "+cmp.Or(to.Table, "t")+" ORDER BY 1", strings.ReplaceAll(rows, " ", "\n"))
}

func (f *feed) fail(to sluice.Destination, part string, options ...sluice.Option) {
	f.Helper()
	if _, err := f.run(to, options...); err == nil || !strings.Contains(err.Error(), part) {
		f.Errorf("%s: got %v, want %s", f.query, err, part)
	}
}

var plainly sluice.Destination

func TestADryRunLeavesTheStateAsItIs(t *testing.T) {
	f := newFeed(t, totals, "k")
	f.folder = filepath.Join(t.TempDir(), "new", "state")
	f.add("1.csv", "k,v\na,1\nb,2\n")
	dry := sluice.Destination{DryRun: true}
	if report, err := f.run(dry); err != nil || report.RowsLoaded != 2 {
		t.Fatalf("would load %d rows: %v", report.RowsLoaded, err)
	} else if _, err := os.Stat(filepath.Dir(f.folder)); !os.IsNotExist(err) {
		t.Fatalf("the folder was made: %v", err)
	}
	f.load(plainly, 2, "a|1 b|2")
	f.add("2.csv", "k,v\nb,1\n")
	must(0, os.Chtimes(f.folder, time.Time{}, time.Unix(1, 0)))
	f.load(dry, 1, "a|1 b|2")
	if changed := must(os.Stat(f.folder)).ModTime(); changed.Unix() != 1 {
		t.Error("a file was made in the folder")
	}
	f.load(plainly, 1, "a|1 b|3")
}

func TestStateUpsertsChangedGroups(t *testing.T) {
	f := newFeed(t, totals, "k")
	f.add("1.csv", "k,v\na,1\nb,2\n")
	f.load(plainly, 2, "a|1 b|2")
	f.load(plainly, 0, "a|1 b|2")
	f.add("2.csv", "k,v\nb,1\nc,5\n")
	f.load(sluice.Destination{DryRun: true}, 2, "a|1 b|2")
	f.load(plainly, 2, "a|1 b|3 c|5")

	f.db.Exec(t, `UPDATE t SET "sum(v)" = 0`)
	f.load(sluice.Destination{Again: true}, 3, "a|1 b|3 c|5")

	f.add("3.csv", "k,v\nd,1\n,1\n")
	f.fail(plainly, "NULL cannot be a key")
	f.add("3.csv", "k,v\nd,1.0\n") // nothing was loaded, so it may be mended
	f.load(plainly, 4, "a|1 b|3 c|5 d|1")
	f.load(plainly, 0, "a|1 b|3 c|5 d|1")
}

func TestTableMissesNoGroupThatWentElsewhere(t *testing.T) {
	f, other := newFeed(t, totals, "k"), sluice.Destination{Table: "other"}
	f.add("1.csv", "k,v\na,1\n")
	f.want(totals, "a,1")
	f.load(plainly, 1, "a|1")
	f.want(totals, "")

	f.add("2.csv", "k,v\nb,2\n")
	f.want(totals, `error: it feeds the table "t"`)
	f.want(totals, "a,1 b,2", sluice.EmitAll())
	f.load(plainly, 1, "a|1 b|2")

	f.add("3.csv", "k,v\nc,3\n")
	f.load(other, 3, "a|1 b|2 c|3")
	f.load(plainly, 3, "a|1 b|2 c|3")
	f.load(plainly, 0, "a|1 b|2 c|3")
}

func testLostGroups(f *feed) {
	f.add("1.csv", "k,v\na,1\nb,2\n")
	f.load(plainly, 2, "a|1 b|2")
	f.db.Exec(f, "DELETE FROM t WHERE k = 'a'")
	f.load(plainly, 2, "a|1 b|2")
	f.load(plainly, 0, "a|1 b|2")

	// Once it has two rows again, only the state knows that it lacks one.
	f.db.Exec(f, "DROP TABLE t")
	f.add("2.csv", "k,v\n0x,3\n")
	f.load(sluice.Destination{Limit: 2}, 2, "0x|3 a|1")
	f.load(plainly, 1, "0x|3 a|1 b|2")
}

func TestTableThatLacksGroupsGetsAll(t *testing.T) {
	f := newFeed(t, totals, "k")
	testLostGroups(f)
	f.db = dbtest.SQLite(t)
	f.db.Exec(t, `CREATE TABLE t (k TEXT PRIMARY KEY, "sum(v)" INTEGER)`, "INSERT INTO t VALUES ('0x', 0), ('a', 0), ('b', 0)")
	f.load(plainly, 3, "0x|3 a|1 b|2")
	f.load(plainly, 0, "0x|3 a|1 b|2")
}

func TestAppendStopsAtATableThatLacksEarlierRows(t *testing.T) {
	f := newFeed(t, "SELECT v FROM 't'")
	f.add("1.csv", "v\n1\n2\n")
	f.load(plainly, 2, "1 2")
	f.db.Exec(t, "DELETE FROM t WHERE v = 1")
	f.add("2.csv", "v\n3\n")
	f.fail(sluice.Destination{Table: "other"}, "not the table that the last run loaded")
	f.load(plainly, 1, "2 3")

	f.db.Exec(t, "DELETE FROM t")
	f.add("3.csv", "v\n4\n5\n")
	f.fail(plainly, "pass --skip-known")
	f.load(sluice.Destination{SkipKnown: true, Limit: 1}, 1, "4")
	f.load(plainly, 1, "4 5")
	f.load(plainly, 0, "4 5")
}

func TestStateNoticesARestoredDatabase(t *testing.T) {
	for _, f := range []*feed{newFeed(t, "SELECT k, v FROM 't'"), newFeed(t, totals, "k")} {
		f.add("1.csv", "k,v\na,1\n")
		f.load(plainly, 1, "a|1")
		f.db.Exec(t, "CREATE TABLE old AS SELECT * FROM t", "CREATE TABLE old_progress AS SELECT * FROM sluice_progress")
		f.add("2.csv", "k,v\na,2\n")
		must(f.run(plainly))
		f.db.Exec(t, "DELETE FROM t", "INSERT INTO t SELECT * FROM old",
			"DELETE FROM sluice_progress", "INSERT INTO sluice_progress SELECT * FROM old_progress")
		if f.key != nil {
			f.load(plainly, 1, "a|3")
			continue
		}
		f.fail(plainly, "start a new state")
		f.fail(sluice.Destination{Again: true}, "start a new state")
		f.folder += "2"
		f.load(plainly, 1, "a|1 a|2")
	}
}

func TestStateKeepsTheTotalsOfArchivedFiles(t *testing.T) {
	f := newFeed(t, totals, "k")
	f.add("1.csv", "k,v\na,10\n")
	f.add("2.csv", "k,v\na,20\n")
	f.load(plainly, 1, "a|30")
	delete(f.files, "t/1.csv")
	f.add("3.csv", "k,v\na,5\n")
	f.fail(sluice.Destination{Again: true}, "--archived")
	f.load(sluice.Destination{Archived: true}, 1, "a|35")
	f.load(plainly, 0, "a|35")
	f.add("4.csv", "k,v\na,0.5\n")
	f.fail(plainly, "t/1.csv is no longer there")
}

func TestANewStateDoesNotOverwriteTheTotalsOfArchivedFiles(t *testing.T) {
	f := newFeed(t, totals, "k")
	f.add("1.csv", "k,v\na,10\n")
	f.add("2.csv", "k,v\na,20\n")
	f.load(plainly, 1, "a|30")
	f.folder = t.TempDir()
	f.load(plainly, 1, "a|30")
	f.folder = t.TempDir()
	f.fail(plainly, "were made with other", sluice.Text(scan.TextOptions{Nulls: []string{"a"}}))
	f.folder, f.query = t.TempDir(), "SELECT upper(k) AS k, sum(v) FROM 't' GROUP BY 1"
	f.fail(plainly, "were made by another query")
	f.folder, f.query = t.TempDir(), strings.Replace(totals, "'t'", "'t/2*'", 1)
	f.load(plainly, 1, "a|20") // which is another share of the folder
	delete(f.files, "t/1.csv")
	f.folder, f.query = t.TempDir(), totals
	f.fail(sluice.Destination{Archived: true}, "1.csv, which has changed or is gone")
	f.load(sluice.Destination{Again: true}, 1, "a|20")
}

func TestStoppedLoadIsFinishedBeforeNewerFiles(t *testing.T) {
	f := newFeed(t, "SELECT v FROM 't'")
	f.add("m.csv", "v\n1\n2\n3\n")
	f.load(sluice.Destination{Limit: 1}, 1, "1")
	f.want(f.query, "error: a load with this state is unfinished")
	f.add("a.csv", "v\n4\n5\n")
	f.load(sluice.Destination{Limit: 3}, 3, "1 2 3 4")
	f.load(plainly, 1, "1 2 3 4 5")
	f.load(plainly, 0, "1 2 3 4 5")

	f = newFeed(t, totals, "k")
	f.add("1.csv", "k,v\na,1\nb,1\nc,1\n")
	f.load(plainly, 3, "a|1 b|1 c|1")
	f.add("2.csv", "k,v\na,1\nb,1\n")
	f.load(sluice.Destination{Limit: 1}, 1, "a|2 b|1 c|1")
	f.add("3.csv", "k,v\nc,1.0\n") // whose type has all files read anew
	f.load(sluice.Destination{Limit: 2}, 2, "a|2 b|2 c|1")
	f.add("4.csv", "k,v\na,1\n")
	f.load(plainly, 3, "a|3 b|2 c|2")
}

func TestFileOfAStoppedLoadChanges(t *testing.T) {
	f := newFeed(t, totals, "k")
	f.add("1.csv", "k,v\na,1\nb,1\n")
	f.load(plainly, 2, "a|1 b|1")
	f.add("2.csv", "k,v\na,10\nb,10\n")
	f.load(sluice.Destination{Limit: 1}, 1, "a|11 b|1")
	f.add("2.csv", "k,v\nb,10\n")
	f.fail(plainly, "t/2.csv has changed or vanished")
	f.load(sluice.Destination{Again: true}, 2, "a|1 b|11")
}

func TestLoadThatEndedBeforeItsStateAdvanced(t *testing.T) {
	for _, f := range []*feed{newFeed(t, "SELECT DISTINCT k, v FROM 't'"), newFeed(t, totals, "k")} {
		f.add("1.csv", "k,v\na,1\nb,2\n")
		f.load(sluice.Destination{Limit: 1}, 1, "a|1")
		stopped := filepath.Join(t.TempDir(), "state")
		f.must(os.CopyFS(stopped, os.DirFS(f.folder)))
		f.load(plainly, 1, "a|1 b|2")

		f.folder = stopped
		f.add("2.csv", "k,v\nc,3\n")
		f.load(plainly, 1+2*int64(len(f.key)), "a|1 b|2 c|3") // an upsert runs again
		f.want(f.query, "a,1 b,2 c,3", sluice.EmitAll())
		if left, _ := fs.Glob(os.DirFS(f.folder), "*"); len(left) != 3 {
			t.Errorf("the folder has %q, want a lock, a manifest and a segment", left)
		}
	}
}

func TestStateGoesOnWhenRejectsAreAllowed(t *testing.T) {
	f := newFeed(t, "SELECT k, count(*) FROM 't' WHERE v::INT > 0 GROUP BY k", "k")
	f.add("1.csv", "k,v\na,01\nb,01\n")
	f.load(plainly, 2, "a|1 b|1")
	f.add("2.csv", "k,v\na,2\na,x\n")
	f.fail(plainly, "CAST")
	f.load(sluice.Destination{MaxRejects: 1, Rejects: filepath.Join(t.TempDir(), "rejects")}, 1, "a|2 b|1")
	f.load(plainly, 0, "a|2 b|1")
}

func TestStateReplacesATable(t *testing.T) {
	f, replace := newFeed(t, totals+" HAVING sum(v) > 1 ORDER BY k LIMIT 2"), sluice.Destination{Mode: bridge.Replace}
	f.add("1.csv", "k,v\na,2\nb,2\nc,2\n")
	f.load(replace, 2, "a|2 b|2", sluice.EmitAll())
	f.add("2.csv", "k,v\na,-1\nc,1\n")
	f.load(replace, 2, "b|2 c|3", sluice.EmitAll())
	f.db.Exec(t, `UPDATE t SET "sum(v)" = 0`)
	f.load(replace, 2, "b|2 c|3", sluice.EmitAll())
}

func TestLoadsThatWouldNotAddUpAreRefused(t *testing.T) {
	const pairs = "SELECT k, v, count(*) AS n FROM 't' GROUP BY k, v"
	upsert := func(key ...string) sluice.Destination { return sluice.Destination{Mode: bridge.Upsert, Key: key} }
	f := newFeed(t, "")
	f.add("1.csv", "k,v\na,1\n")
	for _, c := range []struct {
		query string
		to    sluice.Destination
		want  string
	}{
		{pairs, plainly, "pass --mode upsert"},
		{pairs, sluice.Destination{Mode: bridge.Replace}, "would drop the rows of earlier runs"},
		{pairs, upsert("k"), `; add "v" to`},
		{pairs, upsert("k", "v", "n"), `--key cannot have "n"`},
		{"SELECT k, count(*) FROM 't' GROUP BY k, v", upsert("k"), `; select and add "v" to`},
		{"SELECT k FROM 't'", sluice.Destination{NoProgress: true}, "drop --no-progress"},
	} {
		f.query = c.query
		f.fail(c.to, c.want)
	}
	f.query = pairs + " HAVING n = 1"
	f.fail(upsert("k", "v"), "pass --mode replace", sluice.EmitAll())
}
