//go:build unix

package sluice_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// An upgrade starts from testdata/loads-v1, where version 1 has loaded in/a.csv and in/b.csv:
//
//	finished  both, from 'in'                     stopped  three of their four rows
//	daily     each by a command of its own        staged, merged  one row of a replace and an upsert
//	fed       with a state: a.csv, and then one row of b.csv
type upgrade struct {
	*testing.T
	db dbtest.Database
}

func newUpgrade(t *testing.T) upgrade {
	u, sample := upgrade{t, dbtest.SQLite(t)}, must(filepath.Abs("testdata/loads-v1"))
	u.db.Exec(t, string(must(os.ReadFile(sample+"/database.sql"))))
	t.Chdir(t.TempDir())
	must(0, errors.Join(os.Mkdir("in", 0o777), os.CopyFS("state", os.DirFS(sample+"/state"))))
	u.write("a", 0, time.Unix(1e9, 0))
	u.write("b", 2, time.Unix(1e9, 0))
	return u
}

func (u upgrade) write(name string, first int, modified time.Time) {
	path := "in/" + name + ".csv"
	must(0, errors.Join(os.WriteFile(path, fmt.Appendf(nil, "n\n%d\n%d\n", first, first+1), 0o644), os.Chtimes(path, modified, modified)))
}

// want runs a load, and requires "rows loaded/rows in the table", all different, or a part of its error.
func (u upgrade) want(path string, to sluice.Destination, want string, options ...sluice.Option) {
	u.Helper()
	to.Target = must(sqlite.New(strings.TrimPrefix(u.db.URL, "sqlite:")))
	report, err := sluice.Load(u.Context(), "SELECT n FROM '"+path+"'", to, options...)
	got := fmt.Sprint(report.RowsLoaded, "/", u.db.Query(u, "SELECT count(*) FROM "+to.Table))
	if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
		u.Errorf("%s into %s: got %s and %v, want %s", path, to.Table, got, err, want)
	}
	u.db.Want(u, "SELECT count(*) - count(DISTINCT n) FROM "+to.Table, "0")
}

func TestLoadsOfVersion1GoOn(t *testing.T) {
	const token = "v1.eyJqb2IiOiJiZWQxOTJlYzgxODkwODlhODEwNDIzYWYyMmFhZTJjNiIsImF0dGVtcHQiOiJDSExURDdPUkZXS0kiLCJwbGFjZSI6IkFRQUEiLCJza2lwIjoxLCJyb3ciOjMsImxvYWRlZCI6M327-1gnZG53mA"
	u := newUpgrade(t)
	u.want("in", sluice.Destination{Table: "staged", Mode: bridge.Replace}, "3/4")
	u.want("in", sluice.Destination{Table: "merged", Mode: bridge.Upsert, Key: []string{"n"}}, "3/4")
	u.write("0", 4, time.Unix(1e9, 0))
	u.want("in", sluice.Destination{Table: "finished"}, "2/6")
	u.want("in", sluice.Destination{Table: "stopped", Token: token}, "3/6")
	u.want("in", sluice.Destination{Table: "fed", SkipKnown: true}, "3/6", sluice.State("state")) // the database has moved

	must(0, os.Rename("in/a.csv", "in/z.csv"))
	u.write("b", 2, time.Now())
	u.want("./in/", sluice.Destination{Table: "finished"}, "0/6")
	u.want("./in/", sluice.Destination{Table: "stopped"}, "0/6")
	u.want("./in/", sluice.Destination{Table: "fed"}, "0/6", sluice.State("state"))
}

func TestWhatVersion1LeavesOpenStops(t *testing.T) {
	u := newUpgrade(t)
	finished, daily := sluice.Destination{Table: "finished"}, sluice.Destination{Table: "daily"}
	u.want("./in", finished, "an earlier release")
	u.want("./in", sluice.Destination{Table: "stopped"}, "an earlier release")
	u.want("in/a.csv", daily, "0/4")
	u.want("./in/b.csv", daily, "an earlier release")
	u.write("c", 4, time.Now().Add(time.Hour))
	u.want("in/c.csv", daily, "2/6")
	daily.SkipKnown = true
	u.want("./in/b.csv", daily, "0/6")

	u.write("b", 2, time.Unix(2e9, 0))
	u.want("in", sluice.Destination{Table: "stopped"}, "stopped after loading 3 rows")
	u.want("in", finished, "b.csv may be among them")
	u.want("in", sluice.Destination{Table: "fed", SkipKnown: true}, "b.csv has changed", sluice.State("state"))
	u.db.Exec(t, "DELETE FROM finished")
	u.want("./in", finished, "6/6")
}

// sampleFeeds have loaded the sampleFile 0 into their tables, and 2 rows of what 1 adds.
func sampleFeeds(t *testing.T) (plain, grouped *feed) {
	plain = newFeed(t, "SELECT k, v FROM 't'")
	grouped = &feed{plain.growing, plain.db, "SELECT k, sum(v) AS v, count(DISTINCT s) FILTER (v > 0) AS n FROM 't' GROUP BY k", []string{"k"}, nil}
	return plain, grouped
}

func (f *feed) loadPlainly(to sluice.Destination) bridge.Report {
	to.Target, to.Table, to.Create = must(sqlite.New(strings.TrimPrefix(f.db.URL, "sqlite:"))), cmp.Or(to.Table, "plain"), true
	return must(sluice.Load(f.Context(), f.query, to, sluice.FS(f.files)))
}

func TestHistoryAndStateOfVersion2(t *testing.T) {
	plain, grouped := sampleFeeds(t)
	plain.db.Exec(t, string(must(os.ReadFile("testdata/loads-v2/database.sql"))))
	must(0, os.CopyFS(grouped.folder, os.DirFS("testdata/loads-v2/state")))
	sampleFile(plain.growing, 0)
	sampleFile(plain.growing, 1)
	plain.files["t/part=0/renamed.csv"] = plain.files["t/part=0/rows.csv"]
	delete(plain.files, "t/part=0/rows.csv")
	if report := plain.loadPlainly(plainly); report.RowsLoaded != 10 {
		t.Errorf("loaded %d rows, want 10", report.RowsLoaded)
	}
	plain.db.Want(t, "SELECT count(*) FROM plain", "24")

	var notices []string
	grouped.options = []sluice.Option{sluice.Notify(func(notice string) { notices = append(notices, notice) })}
	want := must(grouped.lines(grouped.query))
	must(grouped.run(plainly, grouped.options...))
	grouped.db.Want(t, "SELECT * FROM t ORDER BY k", strings.ReplaceAll(strings.Join(want, "\n"), ",", "|"))
	if notices != nil { // such as that all files are read anew
		t.Errorf("got the notices %q, want none", notices)
	}
}
