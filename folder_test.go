package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	writer "github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/internal/testserver/foldertest"
)

func readFolder(t *testing.T, query, folder string) string {
	t.Helper()
	rows, err := foldertest.Read(t.Context(), query, sluice.Source("t", folder))
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestFolderKilledAtEachStep(t *testing.T) {
	for _, renames := range []bool{true, false} {
		if folders := foldertest.Kills(t, foldertest.Disk{}, "disk://"+t.TempDir(), renames, true); len(folders) < 20 {
			t.Errorf("only %d steps were tried", len(folders))
		}
	}
}

func TestStateAddsEachRowOnceThoughRunsAreKilled(t *testing.T) {
	root, disk := t.TempDir(), foldertest.Disk{}
	must(0, os.Mkdir(root+"/in", 0o777))
	to := sluice.Folder{Path: "disk://" + root + "/out", PartitionBy: []string{"k"}}
	run := func(steps int) error {
		return foldertest.Write(t.Context(), "SELECT n, n % 2 AS k FROM '"+root+"/in'", to,
			sluice.State(root+"/state"), sluice.Store("disk", foldertest.Mortal(disk, steps, true)))
	}
	const totals = "SELECT count(*), count(DISTINCT n), count(*) % 4 FROM t"
	files := 0
	add := func() {
		must(0, os.WriteFile(fmt.Sprint(root, "/in/", files, ".csv"), fmt.Appendf(nil, "n\n%d\n%d\n", 2*files, 2*files+1), 0o666))
		files++
	}
	for steps, killed := 0, true; killed; steps++ {
		add()
		add()
		err := run(steps)
		if killed = err != nil; killed && !errors.Is(err, foldertest.ErrKilled) {
			t.Fatal(err)
		}
		if got, err := foldertest.Read(t.Context(), totals, sluice.Source("t", root+"/out")); err == nil && !strings.HasSuffix(got, ",0\n") {
			t.Fatalf("after %d steps, a part of a run shows: %s", steps, got)
		}
		if steps%3 == 0 { // the next run has more to read, and is killed too
			add()
			add()
			_ = run(steps / 2)
		}
		must(0, run(1000))
		if got, want := readFolder(t, totals, root+"/out"), fmt.Sprintf("%d,%[1]d,0\n", 2*files); got != want {
			t.Fatalf("after %d steps and another run, got %s, want %s", steps, got, want)
		}
	}
}

// A run may be killed when its output has appeared, and its state does not say so yet.
func TestStateFindsTheOutputOfAKilledRun(t *testing.T) {
	for _, output := range []string{"rows/", "groups/", "groups.csv"} {
		root := t.TempDir()
		must(0, os.WriteFile(root+"/in.csv", []byte("n\n1\n2\n"), 0o666))
		query := "SELECT n, count(*) AS c FROM '" + root + "/in.csv' GROUP BY n"
		if output == "rows/" {
			query = "SELECT n FROM '" + root + "/in.csv'"
		}
		run := func(name string) (int64, error) {
			result := must(sluice.Query(t.Context(), query, sluice.State(root+"/state"), sluice.Store("disk", foldertest.Disk{})))
			defer result.Close()
			if strings.HasSuffix(name, "/") {
				return result.WriteFolder(t.Context(), sluice.Folder{Path: root + "/" + name})
			}
			return result.WriteFile(t.Context(), "disk://"+root+"/"+name, bridge.CSV)
		}
		must(run(output))
		for _, name := range []string{output, "other-" + output} {
			must(0, os.Rename(root+"/state/_sluice-manifest", root+"/state/_sluice-next"))
			if rows, err := run(name); rows != 0 || err != nil {
				t.Errorf("%s: %d rows were written again: %v", name, rows, err)
			}
			if got := readFolder(t, "SELECT count(*) FROM t", root+"/"+output); got != "2\n" {
				t.Errorf("%s has %s rows", output, got)
			}
			if output == "rows/" { // whose second run has a number of its own
				break
			}
		}
	}
}

func TestPartitionsKeepTheirValuesAndTypes(t *testing.T) {
	for _, values := range []string{
		`'', NULL, '.', '..', '../../x', '/', '%', '%2F', 'A', 'a', 'NULL', 'é 日本', 'a=b', '_x', 'x._COPYING_', 'a\b', '*?[', chr(10), chr(0)`,
		`'007', '12'`, `'2026-01-31'`, `NULL::date`, `(-1)::tinyint, NULL`, `18446744073709551615::ubigint`, `true, false`,
		`1.50::decimal(9,2), -0.01`, `0.1::double, 'nan'::double, '-inf'::double, 1e300`, `DATE '0001-01-01', DATE '2026-01-31'`,
		`TIMESTAMP '2026-01-31 08:00:00.25'`, `TIMESTAMPTZ '2026-01-31 08:00:00+02'`, `TIME '08:00:00'`, `'\xFF\x00/'::blob`,
		`'123e4567-e89b-12d3-a456-426614174000'::uuid`,
	} {
		root := t.TempDir()
		var selects []string
		for i, value := range strings.Split(values, ", ") {
			selects = append(selects, fmt.Sprintf(`SELECT %d AS n, %s AS "_k/ey"`, i, value))
		}
		query := strings.Join(selects, " UNION ALL ")
		must(0, foldertest.Write(t.Context(), query, sluice.Folder{Path: root + "/out", PartitionBy: []string{"_K/ey"}}))
		const shown = `SELECT *, typeof("_k/ey") FROM %s ORDER BY n`
		want := must(foldertest.Read(t.Context(), fmt.Sprintf(shown, "("+query+")")))
		for _, path := range []string{root + "/out", root + "/out/*/*.parquet"} {
			if got := readFolder(t, fmt.Sprintf(shown, "t"), path); got != want {
				t.Errorf("%s has\n%swant\n%s", path, got, want)
			}
		}
		if files := must(filepath.Glob(root + "/out/*/*")); len(files) != len(selects) || len(must(os.ReadDir(root))) != 1 {
			t.Errorf("%s: got the files %q", values, files)
		}
	}
}

func TestFilesKeepToTheirSizeAndOrder(t *testing.T) {
	const most, query = 40_000, "SELECT range AS n, md5(range::text) AS s, range % 100 AS few, range % 2 AS k FROM range(12000)"
	want := must(foldertest.Read(t.Context(), query+" ORDER BY k, n"))
	for extension, format := range map[string]bridge.Format{
		".parquet": writer.Format, ".gz.parquet": bridge.Compressed(writer.Format, bridge.Gzip), ".csv": bridge.CSV,
		".jsonl.zst": bridge.Compressed(bridge.JSONLines, bridge.Zstd), ".csv.gz": bridge.Compressed(bridge.CSV, bridge.Gzip),
		".arrow": bridge.ArrowFile,
	} {
		to := sluice.Folder{Path: t.TempDir(), Format: format, Extension: extension, PartitionBy: []string{"k"}, MaxFileSize: most}
		must(0, foldertest.Write(t.Context(), query, to))
		if readFolder(t, "SELECT * FROM t", to.Path) != want {
			t.Errorf("%s: the rows differ", extension)
		}
		var largest int64
		for _, file := range must(filepath.Glob(to.Path + "/*/*")) {
			largest = max(largest, must(os.Stat(file)).Size())
		}
		if largest > most || largest < most/4 {
			t.Errorf("%s: the largest file has %d bytes", extension, largest)
		}
	}
}

func TestPartitionsSpill(t *testing.T) {
	to := sluice.Folder{Path: t.TempDir(), PartitionBy: []string{"a", "b"}}
	const query = "SELECT range AS n, repeat('x', 100) AS s, range % 7 AS a, range % 11 AS b FROM range(200000)"
	if err := foldertest.Write(t.Context(), query, to, sluice.Memory(16<<20), sluice.TempDir(to.Path+"/none")); err == nil || !strings.Contains(err.Error(), "--temp-dir") {
		t.Fatalf("without a folder to spill to, got %v", err)
	} else if left := must(os.ReadDir(to.Path)); len(left) > 0 {
		t.Errorf("a failed run has left %v", left)
	}
	must(0, foldertest.Write(t.Context(), query, to, sluice.Memory(16<<20)))
	if got := readFolder(t, "SELECT count(*), count(DISTINCT filename) FROM t WHERE n % 7 = a AND n % 11 = b", to.Path); got != "200000,77\n" {
		t.Errorf("got %s", got)
	}
}

// An overtaken store lets another run start once the first has.
type overtaken struct {
	foldertest.Disk
	overtake func()
}

func (o overtaken) Publish(ctx context.Context, path, draft, ticket string) error {
	err := o.Disk.Publish(ctx, path, draft, ticket)
	if strings.HasSuffix(path, "/owner") {
		o.overtake()
	}
	return err
}

func TestOfTwoRunsAtOnceTheLaterWins(t *testing.T) {
	folder := t.TempDir() + "/out"
	later := func() { must(0, foldertest.Write(t.Context(), "SELECT 2 AS n", sluice.Folder{Path: folder})) }
	err := foldertest.Write(t.Context(), "SELECT 1 AS n", sluice.Folder{Path: "disk://" + folder, Overwrite: true},
		sluice.Store("disk", overtaken{overtake: later}))
	if got := readFolder(t, "SELECT n FROM t", folder); err == nil || !strings.Contains(err.Error(), "another run") || got != "2\n" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestOverwritingKeepsTheFolderItself(t *testing.T) {
	to := sluice.Folder{Path: t.TempDir(), Overwrite: true}
	must(0, os.Chmod(to.Path, 0o700))
	before := must(os.Stat(to.Path))
	for range 2 {
		must(0, foldertest.Write(t.Context(), "SELECT 1 AS n", to))
	}
	if after := must(os.Stat(to.Path)); !os.SameFile(before, after) || after.Mode() != fs.ModeDir|0o700 {
		t.Errorf("it is another folder, of the mode %v", after.Mode())
	}
}

func TestHiddenFilesOfOthersStay(t *testing.T) {
	to := sluice.Folder{Path: t.TempDir()}
	others := []string{"_backup.csv", ".notes.json", "_schema.parquet", ".mine.crc"}
	for _, name := range append(others, "._SUCCESS.crc") {
		must(0, os.WriteFile(filepath.Join(to.Path, name), []byte("mine"), 0o666))
	}
	for _, to.Overwrite = range []bool{false, true} {
		must(0, foldertest.Write(t.Context(), "SELECT 1 AS n", to))
		for _, name := range others {
			must(os.Stat(filepath.Join(to.Path, name)))
		}
	}
	if _, err := os.Stat(to.Path + "/._SUCCESS.crc"); err == nil {
		t.Error("the checksum of another _SUCCESS has stayed, for which Hadoop would refuse this one")
	}
}

func TestFolderThatSparkIsWritingHoldsData(t *testing.T) {
	to := sluice.Folder{Path: t.TempDir()}
	must(0, os.MkdirAll(to.Path+"/_temporary/0", 0o777))
	if err := foldertest.Write(t.Context(), "SELECT 1 AS n", to); err == nil || !strings.Contains(err.Error(), "--overwrite") {
		t.Errorf("got %v", err)
	}
}
