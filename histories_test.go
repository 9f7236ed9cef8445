//go:build unix

package sluice_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

var histories = flag.Int("histories", 44, "how many random histories of a load to try")

// A routine is a command that a user runs again and again.
type routine struct {
	mode          bridge.Mode
	groups, state bool
}

var routines = []routine{
	{mode: bridge.Append}, {mode: bridge.Append}, {mode: bridge.Upsert}, {mode: bridge.Replace},
	{mode: bridge.Append, state: true}, {mode: bridge.Upsert, state: true},
	{mode: bridge.Append, groups: true}, {mode: bridge.Upsert, groups: true}, {mode: bridge.Replace, groups: true},
	{mode: bridge.Upsert, groups: true, state: true}, {mode: bridge.Replace, groups: true, state: true},
}

// A world is a folder and a table, and what has really happened to them. No number is in two files.
type world struct {
	*testing.T
	*rand.Rand
	routine
	db     dbtest.Database
	target bridge.Target
	log    []string

	root, folder, stateFolder string
	files                     map[string][]int // by name
	confirmed                 map[string]bool  // the files that a complete run has seen
	retired                   []int            // the numbers that have left the folder since such a run
	numbers, names            int              // that are used up
	hasBackup                 bool

	mayStop          bool // whether anything has happened that sluice cannot make out
	touched, renamed bool // which is ambiguous, if it has befallen one file
	lost             bool // whether the table has ever lost rows
	mixed            bool // whether loaded rows may be in new files, so that no flag is true
}

func (w *world) note(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

func (w *world) fail(format string, args ...any) {
	w.Fatalf("%+v: %s, after\n%s", w.routine, fmt.Sprintf(format, args...), strings.Join(w.log, "\n"))
}

func (w *world) path(name string) string { return filepath.Join(w.folder, name) }

func (w *world) newName() string {
	w.names++
	return fmt.Sprintf("%c%d.csv", 'a'+w.IntN(26), w.names)
}

func (w *world) newNumbers() (numbers []int) {
	for range 1 + w.IntN(30) {
		w.numbers++
		numbers = append(numbers, w.numbers)
	}
	return numbers
}

func (w *world) write(name string, numbers []int) {
	text := "n\n"
	for _, n := range numbers {
		text += fmt.Sprintln(n)
	}
	must(0, os.WriteFile(w.path(name), []byte(text), 0o644))
	w.files[name], w.confirmed[name] = numbers, false
	w.touch(name)
}

// touch gives a file a time that no other has had.
func (w *world) touch(name string) {
	w.names++
	must(0, os.Chtimes(w.path(name), time.Time{}, time.Unix(1e9+int64(w.names), 0)))
}

func (w *world) rename(from, to string) {
	must(0, os.Rename(w.path(from), w.path(to)))
	w.files[to], w.confirmed[to] = w.files[from], w.confirmed[from]
	delete(w.files, from)
}

func (w *world) remove(name string) {
	must(0, os.Remove(w.path(name)))
	delete(w.files, name)
}

// change does something to the folder or the table.
func (w *world) change() {
	names := slices.Sorted(maps.Keys(w.files))
	name, other := names[w.IntN(len(names))], w.newName()
	switch event := w.IntN(22); {
	case event < 5:
		w.note("add %s", other)
		w.write(other, w.newNumbers())
		w.mayStop = w.mayStop || w.groups && w.mode == bridge.Append
	case event < 7:
		w.note("touch %s", name)
		w.touch(name)
		w.touched = true
	case event < 11:
		w.renamed = true
		w.note("rename %s to %s", name, other)
		w.rename(name, other)
		if event >= 9 {
			w.note("add %s", name)
			w.write(name, w.newNumbers())
			w.mayStop = w.mayStop || w.groups && w.mode == bridge.Append
		}
	case event == 11 && w.confirmed[name] && len(names) > 1:
		w.note("archive %s", name)
		w.retired, w.mayStop = append(w.retired, w.files[name]...), true
		w.remove(name)
	case event == 12 && w.confirmed[name]:
		w.note("overwrite %s", name)
		w.retired, w.mayStop = append(w.retired, w.files[name]...), true
		w.write(name, w.newNumbers())
	case event == 13:
		w.note("grow %s", name)
		w.write(name, append(w.files[name], w.newNumbers()...))
		w.mayStop, w.mixed = true, true
	case event == 14 && name != names[0]:
		w.note("compact %s and %s into %s", name, names[0], other)
		w.write(other, slices.Concat(w.files[name], w.files[names[0]]))
		w.remove(name)
		w.remove(names[0])
		w.mayStop, w.mixed = true, true
	case event == 15:
		w.truncate()
		w.mayStop, w.lost = true, true
	case event == 16 || event == 17:
		w.note("back up")
		w.copyTables("", "old_")
		w.hasBackup = true
	case event >= 18 && event < 20 && w.hasBackup:
		w.note("restore")
		w.copyTables("old_", "")
		w.mayStop, w.lost = true, true
	}
}

func (w *world) truncate() {
	statement := []string{"DELETE FROM t", "TRUNCATE t"}[w.IntN(2)]
	if strings.HasPrefix(w.db.URL, "sqlite:") {
		statement = "DELETE FROM t"
	}
	w.note("%s", statement)
	w.db.Exec(w, statement)
}

func (w *world) copyTables(from, to string) {
	for _, table := range []string{"t", "sluice_progress"} {
		w.db.Exec(w, "DELETE FROM "+to+table, "INSERT INTO "+to+table+" SELECT * FROM "+from+table)
	}
}

// try runs the command under some spelling of its path, and kills it after so many commits.
func (w *world) try(to sluice.Destination, commits int) (bridge.Report, error) {
	path := []string{"in", "in/", "./in", w.folder, "link", "in/*.csv", "link/../in"}[w.IntN(7)]
	query, options := "SELECT n, 1 AS total FROM ?", []sluice.Option{sluice.Params(path), sluice.Threads(1 + w.IntN(2))}
	if w.groups {
		query = "SELECT n % 40 AS n, sum(n) AS total FROM ? GROUP BY 1"
	}
	if w.state {
		options = append(options, sluice.State(w.stateFolder))
	}
	if w.state && w.mode == bridge.Replace {
		options = append(options, sluice.EmitAll())
	}
	to.Mode = w.mode
	if w.mode == bridge.Upsert {
		to.Key = []string{"n"}
	}
	ctx, kill := context.WithCancel(w.Context())
	defer kill()
	to.Target, to.Table, to.PacketBytes = w.target, "t", 200
	to.Progress = func(bridge.Report) {
		commits--
		if commits == 0 {
			kill()
		}
	}
	report, err := sluice.Load(ctx, query, to, options...)
	w.note("load %s with archived %t, overwritten %t, skip-known %t, again %t: %d rows, %v",
		path, to.Archived, to.Overwritten, to.SkipKnown, to.Again, report.RowsLoaded, err)
	return report, err
}

// run answers each stop truthfully. Where no flag is true, it empties the table and starts anew.
func (w *world) run(commits int) {
	var to sluice.Destination
	for range 6 {
		_, err := w.try(to, commits)
		says := func(phrase string) bool { return strings.Contains(err.Error(), phrase) }
		switch {
		case err == nil:
			w.check()
			return
		case errors.Is(err, context.Canceled):
			w.mayStop = w.mayStop || w.groups && w.mode == bridge.Append
			return
		case !w.mayStop && (!w.touched || !w.renamed):
			w.fail("it stopped without cause")
		case says("the table was emptied after") && !to.Again:
			to.Again = true
		case says("as on a second mount") && !to.SkipKnown && !to.Again && !w.lost && !w.mixed && (!w.groups || w.state):
			to.SkipKnown = true
		case says("pass --archived") && !to.Archived && !w.mixed:
			to.Archived = true
		case says("pass --overwritten") && !to.Overwritten && !w.mixed:
			to.Overwritten = true
		default:
			w.truncate()
			w.stateFolder, w.retired, w.mixed, w.hasBackup = filepath.Join(w.root, w.newName()), nil, false, false
			clear(w.confirmed)
			to = sluice.Destination{}
		}
	}
	w.fail("no answer helps")
}

// check compares the table with the files after a complete run.
func (w *world) check() {
	numbers := slices.Concat(slices.Collect(maps.Values(w.files))...)
	if w.state && w.groups {
		numbers = append(numbers, w.retired...)
	}
	want, got := make(map[int]int), make(map[int]int)
	for _, n := range numbers {
		if w.groups {
			want[n%40] += n
		} else {
			want[n] = 1
		}
	}
	for line := range strings.Lines(w.db.Query(w, "SELECT n, total FROM t")) {
		n, total, _ := strings.Cut(strings.TrimSpace(line), "|")
		got[must(strconv.Atoi(n))] += must(strconv.Atoi(total))
	}
	switch {
	case w.mode == bridge.Replace, w.state && w.groups:
	case !w.groups: // rows may outlive their files, once each
		maps.DeleteFunc(got, func(n, total int) bool { return want[n] == 0 && total == 1 })
	case w.mode == bridge.Upsert:
		maps.DeleteFunc(got, func(n, _ int) bool { return want[n] == 0 })
	default: // appended groups add up, with those of any retired files
		for _, n := range w.retired {
			delete(got, n%40)
			delete(want, n%40)
		}
	}
	if !maps.Equal(got, want) {
		w.fail("the table has %v, want %v", got, want)
	}
	for name := range w.files {
		w.confirmed[name] = true
	}
	w.touched, w.renamed = w.touched && w.hasBackup, w.renamed && w.hasBackup // whose history is older
	w.mayStop = w.mayStop && (w.hasBackup || w.retired != nil || w.mixed)
}

func testHistories(t *testing.T, db dbtest.Database, target bridge.Target, count int) {
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			root := t.TempDir()
			t.Chdir(root)
			w := &world{
				T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 0)), routine: routines[seed%len(routines)], db: db, target: target,
				root: root, folder: filepath.Join(root, "in"), stateFolder: "state", files: map[string][]int{}, confirmed: map[string]bool{},
			}
			must(0, errors.Join(os.Mkdir("in", 0o777), os.Symlink("in", "link")))
			for _, table := range []string{"t", "old_t", "sluice_progress", "old_sluice_progress"} {
				db.Exec(t, "DROP TABLE IF EXISTS "+table)
			}
			key := map[bool]string{true: " PRIMARY KEY"}[w.mode == bridge.Upsert]
			db.Exec(t, "CREATE TABLE t (n bigint"+key+", total bigint)", "CREATE TABLE old_t (n bigint, total bigint)")
			w.write(w.newName(), w.newNumbers())
			w.run(1)
			db.Exec(t, "CREATE TABLE old_sluice_progress AS SELECT * FROM sluice_progress")
			for range 12 {
				for range w.IntN(4) {
					w.change()
				}
				w.run([]int{1, 2, -1, -1}[w.IntN(4)])
			}
			w.run(-1)
		})
	}
}

func TestRandomHistories(t *testing.T) {
	db := dbtest.SQLite(t)
	testHistories(t, db, must(sqlite.New(strings.TrimPrefix(db.URL, "sqlite:"))), *histories)
}
