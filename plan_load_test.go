//go:build unix

package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// A dividedLoad is a command that loads the numbers in a folder, in divisions.
type dividedLoad struct {
	*testing.T
	db       dbtest.Database
	query    string
	to       sluice.Destination
	parallel int // tasks
}

func (d dividedLoad) write(name string, from, to int) {
	text := []byte("n\n")
	for n := from; n < to; n++ {
		text = fmt.Appendf(text, "%d\n", n)
	}
	must(0, os.WriteFile(d.to.Table+"/"+name, text, 0o644))
}

func (d dividedLoad) plan(divisions int) *sluice.Plan {
	return shipped(d.T, d.query, sluice.Cut{SplitRows: 1, Divisions: divisions, Mode: d.to.Mode, Key: d.to.Key})
}

// run starts every division's task twice. If it fails, each stops after its first packet.
func (d dividedLoad) run(divisions int, fails bool) error {
	plan := d.plan(divisions)
	if _, err := plan.Prepare(d.Context(), d.to); err != nil {
		return err
	}
	pieces := shuffled(d.T, plan, 2)
	var tasks errgroup.Group
	tasks.SetLimit(d.parallel)
	for task := range 2 * plan.Divisions() {
		tasks.Go(func() error {
			ctx, stop := context.WithCancel(d.Context())
			defer stop()
			to := d.to
			if fails {
				to.PacketBytes, to.Progress = 64, func(bridge.Report) { stop() }
			}
			division := must(plan.Merge(ctx, task/2, pieces[task/2]))
			defer division.Close()
			if _, err := division.Load(ctx, to); !fails || !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		})
	}
	return tasks.Wait()
}

// loads runs the command to its end, and checks the count of rows and of numbers.
func (d dividedLoad) loads(divisions int, want string) {
	d.Helper()
	if err := d.run(divisions, false); err != nil {
		d.Fatal(err)
	}
	d.db.Want(d.T, "SELECT count(*), count(DISTINCT n) FROM "+d.to.Table, want)
}

func (d dividedLoad) alone() error {
	_, err := sluice.Load(d.Context(), d.query, d.to)
	return err
}

func testDividedLoads(t *testing.T, db dbtest.Database, target bridge.Target, parallel int) {
	t.Chdir(t.TempDir())
	start := func(table, query string) dividedLoad {
		to := sluice.Destination{Target: target, Table: table, Create: true, Connections: 1}
		d := dividedLoad{t, db, strings.Replace(query, "$", "'"+table+"'", 1), to, parallel}
		must(0, os.Mkdir(table, 0o777))
		for i, name := range []string{"a", "b", "c"} {
			d.write(name, 100*i, 100*i+100)
		}
		return d
	}
	timed := start("timed", "SELECT n, now() AS at FROM $ WHERE year(now()) > 2020")
	stale := must(timed.plan(3).Merge(t.Context(), 0, nil))
	must(0, timed.run(3, true))
	_, refusal := stale.Load(t.Context(), timed.to)
	wantFault(t, errors.Join(refusal, stale.Close()), "not ready for this plan")
	timed.loads(3, "300|300")
	db.Want(t, "SELECT count(DISTINCT at) FROM timed", "1")

	const grouped = "SELECT n, count(*) AS c FROM $ GROUP BY n"
	for table, query := range map[string]string{"totals": grouped, "numbers": "SELECT n FROM $"} {
		d := start(table, query)
		must(0, d.run(3, true))
		db.Want(t, "SELECT sign(count(*)), sign(300 - count(*)) FROM "+table, "1|1")
		wantFault(t, d.run(2, false), "stopped after loading")
		wantFault(t, d.alone(), "stopped after loading")
		d.loads(3, "300|300")
		d.loads(3, "300|300")
		if report := must(d.plan(3).Prepare(t.Context(), d.to)); !report.AlreadyLoaded || report.JobLoaded != 300 {
			t.Errorf("got %+v, want 300 rows already loaded", report)
		}
		d.loads(2, "300|300")
		must(0, d.alone())
		finished := d.plan(3)
		must(finished.Prepare(t.Context(), d.to))
		db.Exec(t, "DELETE FROM "+table)
		late := must(finished.Merge(t.Context(), 0, shuffled(t, finished, 2)[0]))
		_, err := late.Load(t.Context(), d.to)
		wantFault(t, errors.Join(err, late.Close()), "or was emptied")
		d.loads(3, "300|300")
		db.Exec(t, "DROP TABLE "+table)
		d.loads(2, "300|300")
		d.to.Again = true
		d.loads(2, "600|300")

		d.to.Again = false
		d.write("bb", 300, 400)
		if query == grouped {
			wantFault(t, d.run(2, false), "cannot leave files out")
			continue
		}
		d.loads(2, "700|400")
		d.write("0", 400, 450)
		d.write("d", 450, 500)
		must(0, d.run(1, true))
		d.loads(1, "800|500")
		d.write("d", 500, 551)
		wantFault(t, d.run(2, false), "--overwritten")
		d.to.Overwritten = true
		d.loads(4, "851|551")
	}

	testRivalLoads(start("rivals", "SELECT n FROM $"))
	testDividedEdits(start("edited", "SELECT n, count(*) AS v, count(*) = 2 AS gone FROM $ GROUP BY n"))

	d := start("merged", grouped)
	d.to.Mode, d.to.Key = bridge.Upsert, []string{"N"}
	d.loads(3, "300|300")
	d.write("d", 290, 310)
	d.loads(3, "310|310")
	db.Want(t, "SELECT sum(c) FROM merged", "320")
	several := d.plan(3)
	d.to.Key = []string{"c"}
	_, err := several.Prepare(t.Context(), d.to)
	wantFault(t, err, "needs a plan of one division, since rows of one --key")
	if several.Divisions() != 3 || d.plan(3).Divisions() != 1 {
		t.Error("the key does not decide the divisions")
	}

	d.to.Mode, d.to.Key = bridge.Replace, nil
	must(0, os.Remove("merged/a"))
	must(0, d.run(3, true))
	db.Want(t, "SELECT count(*) FROM merged", "310")
	d.loads(3, "210|210")

	d.to.Mode = bridge.Append
	plan := d.plan(3)
	division := must(plan.Merge(t.Context(), 0, shuffled(t, plan, 9)[0]))
	defer division.Close()
	_, err = division.Load(t.Context(), d.to)
	wantFault(t, err, "not ready for this plan")
}

// An interrupted target calls a function before a task connects to load, by when that has found its division.
type interrupted struct {
	bridge.Target
	by func()
}

func (i interrupted) Connect(ctx context.Context, request bridge.Request) (bridge.Session, error) {
	if !request.DryRun {
		i.by()
	}
	return i.Target.Connect(ctx, request)
}

func testDividedEdits(d dividedLoad) {
	d.to.Mode, d.to.Key, d.to.NewestBy, d.to.DeleteIf = bridge.Upsert, []string{"n"}, "v", "gone"
	d.loads(3, "300|300")
	d.write("d", 0, 300)
	must(0, d.run(3, true))
	d.loads(3, "0|0")
	d.write("d", 300, 310)
	d.loads(3, "10|10")

	d.to.Mode, d.to.Key, d.to.NewestBy, d.to.DeleteIf = bridge.Replace, nil, "", ""
	d.to.ReplaceWhere, d.to.AddColumns, d.query = "n < 305", true, d.query+" HAVING n < 100"
	must(0, d.run(3, true))
	d.loads(3, "105|105")
	d.db.Want(d.T, "SELECT count(gone) FROM edited", "100")
}

// testRivalLoads has a whole load overtake a task.
func testRivalLoads(d dividedLoad) {
	plan := d.plan(3)
	task := func(number int, to sluice.Destination) error {
		division := must(plan.Merge(d.Context(), number, nil))
		defer division.Close()
		_, err := division.Load(d.Context(), to)
		return err
	}
	overtaken := d.to
	overtaken.Target = interrupted{d.to.Target, func() { must(0, d.alone()) }}
	must(plan.Prepare(d.Context(), d.to))
	wantFault(d.T, task(0, overtaken), "another job has taken over")
	d.db.Want(d.T, "SELECT count(*) FROM rivals", "300")

	// The job was resumed, and then the table emptied.
	d.db.Exec(d.T, "DELETE FROM rivals")
	must(plan.Prepare(d.Context(), d.to))
	must(0, task(0, d.to))
	must(plan.Prepare(d.Context(), d.to))
	d.db.Exec(d.T, "DELETE FROM rivals")
	wantFault(d.T, task(1, d.to), "or was emptied")
	must(0, d.alone())
	wantFault(d.T, task(2, d.to), "another job has taken over")
	d.db.Want(d.T, "SELECT count(*) FROM rivals", "300")
}

// manyWriters passes SQLite off as a server, which it is like for one task at a time.
type manyWriters struct{ bridge.Target }

func (m manyWriters) Promise() bridge.Promise {
	promise := m.Target.Promise()
	promise.Writers = 2
	return promise
}

func TestDividedLoads(t *testing.T) {
	db := dbtest.SQLite(t)
	testDividedLoads(t, db, manyWriters{must(sqlite.New(strings.TrimPrefix(db.URL, "sqlite:")))}, 1)
}

func TestDividedLoadsRefuseWhatIsUnsafe(t *testing.T) {
	from, path := writeSales(t, 1)
	plan, local := shipped(t, "SELECT * "+from, sluice.Cut{}), must(sqlite.New(path+".db"))
	server := manyWriters{local}
	for phrase, to := range map[string]sluice.Destination{
		"from many tasks": {Target: local},
		"--no-progress":   {Target: server, NoProgress: true},
		"--limit":         {Target: server, Limit: 1},
		"--rejects":       {Target: server, MaxRejects: 1, Rejects: path + ".jsonl"},
	} {
		to.Table, to.Create = "t", true
		_, err := plan.Prepare(t.Context(), to)
		wantFault(t, err, phrase)
	}
	if _, err := os.Stat(path + ".db"); err == nil {
		t.Error("a refused load made its database")
	}
}
