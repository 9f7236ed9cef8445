//go:build integration

// Package spark_test runs sluice_spark.py on a real Spark, as `make test-spark` does.
package spark_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/internal/testserver/foldertest"
	"github.com/sluice/sluice/internal/testserver/sparktest"
)

const (
	driver = "sluice_spark.py"
	// Unlike dbtest's, it has no word that Spark hides by itself.
	password = "f0rty-Herons"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

// run requires an exit status and a phrase of a command, and returns all its output.
func run(t *testing.T, command *exec.Cmd, status int, phrase string) []byte {
	t.Helper()
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status || !bytes.Contains(output, []byte(phrase)) {
		t.Fatalf("got %v, want exit status %d and %q:\n%s", err, status, phrase, output[max(len(output)-8000, 0):])
	}
	return output
}

// A trial is a cluster, and the binary and the table that it works on.
type trial struct {
	sparktest.Cluster
	sluice, from string
}

// submit has the JVMs, which do little, start sooner.
func (s trial) submit(args ...string) *exec.Cmd {
	const quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
	return s.Submit(append([]string{"--driver-java-options", quick, "--conf", "spark.executor.extraJavaOptions=" + quick}, args...)...)
}

func TestDriver(t *testing.T) {
	sluice, folder := sparktest.Build(t), t.TempDir()
	for seed := range uint64(4) {
		check(t, dataset.Sales(fmt.Sprint(folder, "/", seed, ".parquet"), 50_000, seed))
	}
	for name, test := range map[string]func(*testing.T, trial){
		"loads once though tasks fail":       testLoad,
		"writes files":                       testOutput,
		"writes partitions that others read": testPartitions,
		"tells why a task has failed":        testFault,
		"refuses before it starts a cluster": testRefusals,
	} {
		t.Run(name, func(t *testing.T) { test(t, trial{sparktest.New(t), sluice, dataset.From(folder)}) })
	}
}

func testLoad(t *testing.T, s trial) {
	db, notes := dbtest.PostgreSQL(t), t.TempDir()
	db.Exec(t, "CREATE ROLE loader LOGIN SUPERUSER PASSWORD '"+password+"'")
	url := strings.Replace(db.URL, "sluice:"+dbtest.Password, "loader:"+password, 1)
	faulty, report := filepath.Join(t.TempDir(), "faulty"), filepath.Join(notes, "report.json")
	variables := fmt.Appendf(nil, "\nreal='%s' notes='%s'\n", s.sluice, notes)
	check(t, os.WriteFile(faulty, bytes.Replace(read(t, "testdata/faulty.sh"), []byte("\n"), variables, 1), 0o777))

	query := "SELECT day, mode, count(*) AS n, sum(price) AS revenue, avg(qty) AS qty, count(DISTINCT region) AS regions " +
		s.from + " WHERE discount > 0 GROUP BY day, mode"
	run(t, exec.Command(s.sluice, "load", "--to", url, "--table", "alone", "--create", query), 0, "")
	rows := db.Query(t, "SELECT count(*) FROM alone")
	args := []string{
		driver, "--sluice", faulty, "--to", url, "--table", "spark", "--create", "--report", report,
		"--split-rows", "50000", "--divisions", "4", query,
	}
	output := run(t, s.submit(args...), 0, "\nloaded "+rows+" rows\n")
	const difference = "SELECT count(*) FROM ((TABLE spark EXCEPT ALL TABLE alone) UNION ALL (TABLE alone EXCEPT ALL TABLE spark)) d"
	db.Want(t, difference, "0")
	read(t, notes+"/killed/halfway")
	if failed := bytes.Count(s.Events(t), []byte(`"Reason":"ExceptionFailure"`)); failed != 3 {
		t.Errorf("%d tasks have failed", failed)
	}
	var counts struct {
		Loaded json.Number `json:"rows_loaded"`
	}
	check(t, json.Unmarshal(read(t, report), &counts))
	if counts.Loaded.String() != rows {
		t.Errorf("the report has %s of %s rows", counts.Loaded, rows)
	}

	check(t, os.WriteFile(notes+"/output", output, 0o666))
	for _, folder := range []string{s.Home, notes} {
		check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && bytes.Contains(read(t, path), []byte(password)) {
				t.Errorf("%s has the password", path)
			}
			return err
		}))
	}

	run(t, s.Python(args...), 0, "already loaded its rows")
	db.Want(t, difference, "0")
}

func testOutput(t *testing.T, s trial) {
	query, folder := "SELECT day, region, price "+s.from+" WHERE qty > 40", filepath.Join(t.TempDir(), "out")
	run(t, s.submit(driver, "--sluice", s.sluice, "--output", folder, "--split-rows", "50000", "--divisions", "3", query), 0, "")
	read(t, folder+"/part-00002-00000.parquet")
	read(t, folder+"/_SUCCESS")
	got := run(t, exec.Command(s.sluice, "query", "SELECT * "+dataset.From(folder)), 0, "")
	if want := run(t, exec.Command(s.sluice, "query", query), 0, ""); !bytes.Equal(got, want) || len(want) < 10_000 {
		t.Errorf("got %d bytes of rows, want %d", len(got), len(want))
	}
}

// testPartitions has pyarrow and Spark read what the tasks have written, and what killed runs leave.
func testPartitions(t *testing.T, s trial) {
	root := t.TempDir()
	query := "SELECT *, [qty, NULL] AS list, {'mode': mode} AS struct, repeat(region, 100) AS long, " +
		"qty * 0.5::double AS half, ['..', 'a/b%', 'é +', 'A', 'a', NULL][qty % 6 + 1] AS k " + s.from
	run(t, s.submit(driver, "--sluice", s.sluice, "--output", root+"/zstd", "--split-rows", "50000", "--divisions", "2",
		"--partition-by", "k", "--compression", "zstd", "--max-file-size", "200KB", query), 0, "wrote 200000 rows")
	run(t, exec.Command(s.sluice, "query", "-o", root+"/gzip", "--partition-by", "k", "--compression", "gzip", query), 0, "")
	run(t, exec.Command(s.sluice, "query", "-o", root+"/rows.arrow", query), 0, "")
	run(t, exec.Command(s.sluice, "query", "-o", root+"/deltas.parquet", "--compression", "zstd",
		"SELECT range * range AS n FROM range(300000)"), 0, "")
	killed := foldertest.Kills(t, foldertest.Disk{}, "disk://"+root+"/kills", false, false)
	run(t, s.submit(append([]string{"--master", "local[2]", "testdata/readers.py", root}, killed...)...), 0, "all agree")
}

func testFault(t *testing.T, s trial) {
	folder := t.TempDir()
	output := run(t, s.submit("--master", "local[1]", driver, "--sluice", s.sluice, "--output", folder,
		"SELECT sum(region::int) "+s.from), 1, "")
	if !bytes.Contains(output[bytes.LastIndex(output, []byte("Successfully stopped SparkContext")):], []byte("\nsluice: ")) {
		t.Errorf("the cause is not at the end:\n%s", output)
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("a failed job has left %v", left)
	}
}

func testRefusals(t *testing.T, s trial) {
	const to = "--to=postgres://loader@127.0.0.1:1/none"
	for _, refusal := range []struct {
		status int
		phrase string
		flags  []string
	}{
		{1, "from many tasks", []string{"--to=sqlite:" + t.TempDir() + "/db"}},
		{1, "load its rows twice", []string{to, "--no-progress"}},
		{1, "--limit", []string{to, "--limit", "5"}},
		{2, "--state", []string{to, "--state", t.TempDir()}},
		{2, "name another folder", []string{"-o", s.Home}},
		{2, "no column", []string{"-o", t.TempDir(), "--partition-by", "day"}},
		{2, "need --output", []string{to, "--partition-by", "day"}},
	} {
		args := append([]string{driver, "--sluice", s.sluice, "SELECT region " + s.from}, refusal.flags...)
		run(t, s.Python(args...), refusal.status, refusal.phrase)
	}
	if len(s.Events(t)) > 0 {
		t.Error("Spark has started")
	}
}
