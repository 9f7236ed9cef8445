//go:build unix

package loadtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
)

// Changing applies changes: the key is id, the version v and the flag gone.
var Changing = with{Mode: bridge.Upsert, Key: []string{"id"}, NewestBy: "v", DeleteIf: "gone"}

// changes writes a file of changes, given with a space between them, and returns its query.
func (t trial) changes(name, lines string) string {
	return all(t.write(name, "id,gone,v,s\n"+strings.ReplaceAll(lines+" ", " ", "\n")))
}

func (t trial) wantRows(want string) {
	t.Helper()
	t.Want(t, "SELECT id, v, s FROM t ORDER BY id", strings.ReplaceAll(want, " ", "\n"))
}

// randomLog returns changes in the order of their versions, and the rows that they end in.
func randomLog(random *rand.Rand, keys, length int) (log []string, rows string) {
	table := make(map[int]string)
	for v := range length {
		id := 100 + random.IntN(keys)
		if random.IntN(3) == 0 {
			log = append(log, fmt.Sprintf("%d,true,%d,", id, v))
			delete(table, id)
		} else {
			log = append(log, fmt.Sprintf("%d,false,%d,s%d", id, v, v))
			table[id] = fmt.Sprintf("%d|%d|s%d", id, v, v)
		}
	}
	return log, strings.Join(slices.Sorted(maps.Values(table)), " ")
}

// shuffledLogs spreads logs over folders of files, some changes twice. It loads those in
// chunks, one after another or all at once.
func shuffledLogs(t trial) {
	random := rand.New(rand.NewPCG(5, 6))
	for round, keys := range []int{2, 30, 150} {
		log, want := randomLog(random, keys, 400)
		log = append(log, log[:50]...)
		random.Shuffle(len(log), func(i, j int) { log[i], log[j] = log[j], log[i] })
		t.Exec(t, "DROP TABLE IF EXISTS t")
		var queries []string
		for run, share := range slices.Collect(slices.Chunk(log, 150)) {
			folder := fmt.Sprint(round, "-", run)
			fixture.Must(0, os.Mkdir(filepath.Join(t.folder, folder), 0o777))
			cut := 1 + random.IntN(len(share)-1)
			t.changes(folder+"/a.csv", strings.Join(share[:cut], " "))
			t.changes(folder+"/b.csv", strings.Join(share[cut:], " "))
			queries = append(queries, all(filepath.Join(t.folder, folder)))
		}
		to := Changing
		to.Limit = 100
		t.load(100, queries[0], to)
		t.load(50, queries[0], to)
		var runs sync.WaitGroup
		for _, query := range queries[1:] {
			runs.Go(func() {
				if r, err := t.try(query, Changing); err != nil || r.RowsRead != r.RowsLoaded {
					t.Errorf("got %+v", r)
				}
			})
		}
		runs.Wait()
		t.wantRows(want)
		t.load(150, queries[0], Changing)
		t.wantRows(want)
	}
}

// overtaking has packets under way at once whose changes of a key meet no common row.
func overtaking(t trial) {
	path := t.file("a.csv", 0, rows)
	for _, columns := range []string{
		"n // 200 * 100 + n % 100 AS id, n AS v, n // 100 % 2 = 1 AS gone",  // insertions, and then their deletions
		"n // 200 * 100 + n % 100 AS id, -n AS v, n // 100 % 2 = 0 AS gone", // deletions, and then older insertions
	} {
		t.Exec(t, "DROP TABLE IF EXISTS t")
		t.load(rows, "SELECT "+columns+" FROM '"+path+"'", Changing)
		t.Want(t, "SELECT count(*) FROM t", "0")
	}
}

// versionsAlone has packets of the same keys under way at once.
func versionsAlone(t trial) {
	query := "SELECT n % 300 AS id, (n * 7) % 1000 AS v, s FROM '" + t.file("a.csv", 0, rows) + "'"
	t.load(rows, query, with{Mode: bridge.Upsert, Key: []string{"id"}, NewestBy: "v"})
	newest, sum := make([]int, 300), 0
	for n := range rows {
		newest[n%300] = max(newest[n%300], n*7%1000)
	}
	for _, v := range newest {
		sum += v
	}
	t.Want(t, "SELECT count(*), sum(v) FROM t", fmt.Sprint("300|", sum))
}

func deletionsAlone(t trial) {
	to := Changing
	to.NewestBy = ""
	log, want := randomLog(rand.New(rand.NewPCG(7, 8)), 20, 500)
	query := t.changes("a.csv", strings.Join(log, " "))
	t.load(500-t.interrupt(query, to).RowsLoaded, query, to)
	t.wantRows(want)
	t.Exec(t, "CREATE TABLE sluice_deleted_t (proof_that_there_was_none int)")
}

// flagsOfCSV has files from which no boolean could be inferred. The table's own column of the flag's name is left alone.
func flagsOfCSV(t trial) {
	t.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v int, s text, gone int)")
	t.load(3, t.changes("a.csv", "1,,1,a 2,,1,b 3,,1,c"), Changing)
	t.load(2, t.changes("b.csv", "1,1,2, 2,0,2,x"), Changing)
	t.load(1, t.changes("c.csv", "3,t,2,"), Changing)
	t.load(0, all(t.write("d.csv", "id,gone,v,s\n")), Changing)
	t.Want(t, "SELECT * FROM t", "2|2|x|NULL")
}

func deletedKeys(t trial) {
	old := t.changes("old.csv", "1,false,1,a 2,false,1,b")
	t.load(2, old, Changing)
	if r := t.load(4, t.changes("new.csv", "1,true,5, 2,true,4, 2,true,5, 3,true,5,"), Changing); r.RowsDeleted != 2 || r.RowsSuperseded != 1 {
		t.Errorf("got %+v, want 2 rows deleted and 1 change superseded", r)
	}
	// A table that its own changes have emptied does not start over.
	t.load(2, old, Changing)
	t.load(2, strings.Replace(old, "*", "id, v, s", 1), with{Mode: bridge.Upsert, Key: []string{"id"}, NewestBy: "v"})
	t.wantRows("")
	t.load(1, t.changes("back.csv", "3,false,5,c"), Changing)
	t.Want(t, "SELECT * FROM sluice_deleted_t ORDER BY id", "1|5\n2|5")
	t.Exec(t, "DELETE FROM sluice_deleted_t WHERE id = 2")
	t.load(2, old, Changing)
	t.wantRows("2|1|b 3|5|c")

	deleteOne := func() {
		t.load(2, all("-"), Changing, sluice.Stdin(strings.NewReader("id,gone,v,s\n1,true,5,\n7,false,5,x\n")))
	}
	for _, startOver := range []func(){
		func() { t.Exec(t, "DELETE FROM t") },
		func() { t.Exec(t, "DROP TABLE t", "DELETE FROM sluice_progress") },
		func() { t.Exec(t, "DELETE FROM t") }, // of which only standard input has told the history
		func() { t.load(2, strings.Replace(old, "*", "id, 0 AS v, s", 1), Replacing) },
	} {
		deleteOne()
		startOver()
		t.load(2, old, Changing)
		t.wantRows("1|1|a 2|1|b")
		t.Exec(t, "DELETE FROM sluice_progress")
	}
}

func wrongChanges(t trial) {
	query := t.changes("a.csv", "1,false,1,a 2,true,2,b")
	t.refuse(strings.Replace(query, "*", "id, v, v + 1 AS gone", 1), Changing, "not boolean")
	for phrase, change := range map[string]func(*with){
		"need --mode upsert": func(to *with) { to.Mode, to.Key = bridge.Append, nil },
		`no column "x"`:      func(to *with) { to.NewestBy = "x" },
		"two versions":       func(to *with) { to.NewestBy = "id" },
		"is not loaded":      func(to *with) { to.Key = []string{"gone"} },
	} {
		to := Changing
		change(&to)
		t.refuse(query, to, phrase)
	}
	to := Changing
	to.DryRun = true
	t.load(2, query, to)
	t.Exec(t, "CREATE TABLE sluice_deleted_t (proof_that_there_was_none int)", "CREATE TABLE t (id int PRIMARY KEY, v int, s text)")
	t.load(2, query, to)
	t.refuse(query, Changing, "sluice_deleted_t", "drop it")
	t.Exec(t, "DROP TABLE sluice_deleted_t")
	to = Changing
	to.NewestBy = "s"
	t.refuse(strings.Replace(query, "*", "id, gone, v + 1 AS s", 1), to, "10 would be older than 9")
	t.refuse(t.changes("numerals.csv", "1,false,1,10 1,false,1,9"), to, "10 would be older than 9", "--columns")
	times := t.changes("times.csv", "1,false,1,2026-01-01T10:00:00.5Z 1,false,2,2026-01-01T10:00:00Z")
	if !strings.HasPrefix(t.URL, "sqlite:") {
		t.refuse(times, to, "times with offsets", "--columns")
	}

	position := func(s string) string { return "SELECT 1 AS id, false AS gone, '" + s + "' AS s" }
	t.refuse(position("0/9FFFFFF")+" UNION ALL "+position("0/10000000"), to, "only at one length")
	t.load(1, position("9"), to)
	t.refuse(position("10"), to, `the versions "9" and "10"`)
	t.load(1, strings.Replace(position("9"), "false", "true", 1), to)
	t.refuse(position("10"), to, `the versions "9" and "10"`)
	t.Exec(t, "DROP TABLE sluice_deleted_t")

	// Another rule makes another attempt.
	to = Changing
	to.Limit = 1
	to.Token = t.load(1, query, to).Token
	to.NewestBy = ""
	t.refuse(query, to, "another job")
	to.Token, to.Limit = "", 0
	t.load(2, query, to)

	to = Changing
	to.MaxRejects, to.Rejects = 1, filepath.Join(t.folder, "rejects")
	t.load(1, t.changes("b.csv", "1,true,,x 3,false,1,c"), to)
	if r := t.rejects(to.Rejects)[0]; r.Column != "v" || r.Values["gone"] != true || r.Values["s"] != "x" {
		t.Errorf("got %+v, want the row without a version", r)
	}
}

// changeScenarios are some of [Common].
func changeScenarios(caseless string) []Scenario {
	const strict = "CREATE TABLE t (id int PRIMARY KEY, v int, s varchar(3) NOT NULL CHECK (s <> 'bad'), kind int NOT NULL DEFAULT 7);\n" +
		"INSERT INTO t VALUES (1, 5, 'a', 1), (2, NULL, 'b', 2)"
	const head = "id,gone,v,s "
	loose := "CREATE TABLE t (id " + caseless + " PRIMARY KEY, v int);\nINSERT INTO t VALUES ('EU', 5)"
	pairs := Changing
	pairs.Key = []string{"id", "s"}
	var scenarios []Scenario
	for _, s := range []Scenario{
		{Name: "ties", Setup: strict, CSV: head + "1,false,5,x 1,false,5,y 1,false,4,z 3,true,1, 3,false,1,c 4,false,1,d 4,true,1,", Want: "1|5|y|1 2|NULL|b|2 3|1|c|7"},
		{Name: "NULL flags and stored versions", Setup: strict, CSV: head + "2,,0,x 1,true,4,", Want: "1|5|a|1 2|0|x|2"},
		{Name: "values of a deletion", Setup: strict, CSV: head + "1,true,6,toolong 2,true,6,bad", Want: ""},
		{Name: "deleted and back", Setup: strict, CSV: head + "1,true,6, 1,false,7,x", Want: "1|7|x|7 2|NULL|b|2"},
		{Name: "refused change", Setup: strict, CSV: head + "1,false,6,x 1,false,7,bad 2,true,1, 3,false,1,", Rejected: 2, Want: "1|6|x|1"},
		{Name: "changes of some columns", Setup: strict, CSV: "id,gone,v 1,false,6 3,false,1 2,true,1", Rejected: 1, Want: "1|6|a|1"},
		{Name: "loose keys of changes", Setup: loose, CSV: "id,gone,v eu,true,6 eu,false,1 us,true,9 US,false,1", Rejected: 2, Want: "EU|5 US|1"},
		{Name: "loose key that changes its case", Setup: loose, CSV: "id,gone,v EU,true,6 eu,false,6", Want: "eu|6"},
		{
			Name: "versions of text", CSV: "id,gone,v 1,false,B 2,false,b 2,true,C", Want: "1|a 2|b",
			Setup: "CREATE TABLE t (id int PRIMARY KEY, v " + caseless + ");\nINSERT INTO t VALUES (1, 'a')",
		},
		{
			Name: "key of two columns", CSV: head + "1,true,2,a 1,false,1,a 1,false,1,c", To: pairs, Query: "SELECT s FROM t ORDER BY s", Want: "b c",
			Setup: "CREATE TABLE t (id int, s varchar(3), v int, PRIMARY KEY (s, id));\nINSERT INTO t VALUES (1, 'a', 0), (1, 'b', 0)",
		},
		{
			Name: "deletion of a parent", CSV: "id,gone,v 1,true,1 2,true,1", Rejected: 1, Want: "1|0",
			Setup: "CREATE TABLE t (id int PRIMARY KEY, v int);\nCREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id));\n" +
				"INSERT INTO t VALUES (1, 0), (2, 0);\nINSERT INTO child VALUES (1)",
		},
		{Name: "changes without an index", Setup: "CREATE TABLE t (id int, v int)", CSV: "id,gone,v 1,true,1", Refusal: "unique index on exactly"},
	} {
		if s.To.Key == nil {
			s.To = Changing
		}
		s.Setup = "DROP TABLE IF EXISTS sluice_deleted_t;\n" + s.Setup
		scenarios = append(scenarios, s)
		s.Name, s.To.PacketBytes = s.Name+", a row a packet", 1
		scenarios = append(scenarios, s)
	}
	return scenarios
}
