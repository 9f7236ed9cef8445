package scan_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/parquet-go/parquet-go"
	"go.uber.org/goleak"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// files maps paths to content.
type files map[string][]byte

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for path, content := range f {
		fsys[path] = &fstest.MapFile{Data: content}
	}
	return fsys
}

func parquetOf[T any](rows []T, options ...parquet.WriterOption) []byte {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		panic(err)
	}
	return file.Bytes()
}

type numbered struct {
	N int64 `parquet:"n"`
}

// withN returns a Parquet file of one row and the column n.
func withN(n int64) []byte { return parquetOf([]numbered{{n}}) }

// ask returns a query's columns and rows on one line, or its error.
func ask(ctx context.Context, query string, options ...sluice.Option) (string, scan.Stats) {
	result, err := sluice.Query(ctx, query, options...)
	if err != nil {
		return "error: " + err.Error(), scan.Stats{}
	}
	defer result.Close()
	var columns []string
	for _, field := range result.Schema().Fields() {
		columns = append(columns, field.Name+" "+format.TypeName(field.Type))
	}
	var text strings.Builder
	if _, err := result.Write(ctx, &text, bridge.CSV); err != nil {
		return "error: " + err.Error(), scan.Stats{}
	}
	_, rows, _ := strings.Cut(strings.TrimSuffix(text.String(), "\n"), "\n")
	return strings.Join(columns, ", ") + ": " + strings.ReplaceAll(rows, "\n", " | "), result.Stats()
}

// check requires each query's answer, with pruning and without. An error need only start as given.
func (f files) check(t *testing.T, answers map[string]string, options ...sluice.Option) {
	t.Helper()
	options = append(options, sluice.FS(f.fs()))
	for query, want := range answers {
		for _, options := range [][]sluice.Option{options, append(slices.Clip(options), sluice.NoPruning())} {
			got, _ := ask(t.Context(), query, options...)
			if got != want && (!strings.HasPrefix(want, "error: ") || !strings.HasPrefix(got, want)) {
				t.Errorf("%s\n got %s\nwant %s", query, got, want)
			}
		}
	}
}

func declare(columns string) sluice.Option { return sluice.Columns(must(expr.ParseColumns(columns))) }

func TestFoldersAndGlobs(t *testing.T) {
	junk := []byte("\x00junk")
	table := files{
		"t/b.parquet": withN(3), "t/a/000000_0": withN(1), "t/a/z/c.parquet": withN(2), "t/empty": nil,
		"t/_SUCCESS": nil, "t/.b.parquet.crc": junk, "t/_temporary/0/d.parquet": withN(9), "t/e._COPYING_": junk,
		"x[1].parquet": withN(4), "x1.parquet": withN(5), "y[1]/a.parquet": withN(6), "_root/a": withN(7),
		"bare/_SUCCESS": nil, "bare/part": nil,
	}
	table.check(t, map[string]string{
		"SELECT * FROM 't'":                    "n int64: 1 | 2 | 3",
		"SELECT * FROM 't/'":                   "n int64: 1 | 2 | 3",
		"SELECT * FROM 't/*'":                  "n int64: 1 | 2 | 3",
		"SELECT * FROM 't/*.parquet'":          "n int64: 3",
		"SELECT * FROM 't/**/*.parquet'":       "n int64: 2 | 3",
		"SELECT * FROM 't/?/*/c.*'":            "n int64: 2",
		"SELECT * FROM '{t/a/z,_root}/[a-c]*'": "n int64: 2",
		"SELECT * FROM 't/_temp*/*/*'":         "n int64: 9",
		"SELECT * FROM '_root'":                "n int64: 7",
		"SELECT * FROM 'x[1].parquet'":         "n int64: 4",
		"SELECT * FROM 'x[12].parquet'":        "n int64: 5",
		"SELECT * FROM 'y[1]/*'":               "n int64: 6",
		"SELECT * FROM 'file://t/b.parquet'":   "n int64: 3",
		"SELECT * FROM 't/*.orc'":              "error: t/*.orc: no file matches",
		"SELECT * FROM 'nowhere/*'":            "error: nowhere/*: no file matches",
		"SELECT * FROM 't/[a'":                 "error: t/[a: no such file, and as a glob",
		"SELECT * FROM 'bare'":                 "error: bare: the folder has no data file (hidden or empty, and skipped: 2)",
		"SELECT * FROM 't/empty'":              "error: t/empty: the file is empty",
		"SELECT * FROM 'gs://bucket/'":         "error: gs://: no store has this scheme; a path must be a local file",
	})
	if _, stats := ask(t.Context(), "SELECT n FROM 't'", sluice.FS(table.fs())); stats.Files != 3 || stats.Ignored != 5 {
		t.Errorf("got %+v, want 3 files and 5 ignored", stats)
	}
}

func TestTablesThatAreMoreThanTheirFilesAreRefused(t *testing.T) {
	n, log := withN(1), []byte("{}")
	files{
		"acid/p=1/base_0000005/bucket_00000": n, "moved/delete_delta_0000006_0000006_0000/bucket_00000": n,
		"delta/_delta_log/0.json": log, "delta/p=1/a.parquet": n,
		"hudi/.hoodie/hoodie.properties": log, "hudi/a.parquet": n,
		"ice/metadata/v1.metadata.json": log, "ice/data/p=1/a.parquet": n,
		"stream/_spark_metadata/0": log, "stream/a.parquet": n,
		"plain/metadata/a.parquet": n, "plain/delta_force/only.parquet": n,
	}.check(t, map[string]string{
		"SELECT n FROM 'acid'":                  "error: acid/p=1: this is a Hive ACID (transactional) table (it has base_0000005)",
		"SELECT n FROM 'acid/p=1/base_0000005'": "error: acid/p=1: this is a Hive ACID",
		"SELECT n FROM 'moved/*/*'":             "error: moved: this is a Hive ACID",
		"SELECT n FROM 'delt*' WHERE p = 2":     "error: delta: this is a Delta Lake table (it has _delta_log), so name this folder alone",
		"SELECT n FROM 'delta/p=1'":             "error: delta: this is a Delta Lake table",
		"SELECT n FROM 'delta/**/*.parquet'":    "error: delta: this is a Delta Lake table",
		"SELECT n FROM 'hudi'":                  "error: hudi: this is a Hudi table",
		"SELECT n FROM 'ice/data'":              "error: ice: this is an Iceberg table",
		"SELECT n FROM 'ice/data/p=1/*'":        "error: ice: this is an Iceberg table",
		"SELECT n FROM 'stream'":                "error: stream: this is the output of a Spark stream",
		"SELECT n FROM 'delta/p=1/a.parquet'":   "n int64: 1",
		"SELECT n FROM 'plain'":                 "n int64: 1 | 1",
		"SELECT n FROM '**/only.parquet'":       "n int64: 1",
	})
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	folder := filepath.Dir(fileWith(t, string(withN(1))))
	for link, c := range map[string]struct{ target, want string }{
		"copy": {"table", "n int64: 1 | 1"}, "loop": {".", "not a regular file"}, "broken": {"gone", "not a regular file"},
	} {
		path := filepath.Join(folder, link)
		if err := os.Symlink(c.target, path); err != nil {
			t.Fatal(err)
		}
		if got, _ := ask(t.Context(), "SELECT * FROM '"+folder+"'"); !strings.Contains(got, c.want) || os.Remove(path) != nil {
			t.Errorf("%s: got %s, want %s in it", link, got, c.want)
		}
	}
}

func TestAFileThatChangesAfterPlanningIsAnError(t *testing.T) {
	for name, change := range map[string]func(fstest.MapFS){
		"touched": func(fsys fstest.MapFS) { fsys["t/b"].ModTime = time.Now() },
		"grown":   func(fsys fstest.MapFS) { fsys["t/b"].Data = parquetOf([]numbered{{1}, {2}}) },
		"removed": func(fsys fstest.MapFS) { delete(fsys, "t/b") },
	} {
		fsys := files{"t/a": withN(1), "t/b": withN(2)}.fs()
		result := must(sluice.Query(t.Context(), "SELECT count(*) FROM 't'", sluice.FS(fsys)))
		change(fsys)
		_, err := result.Write(t.Context(), new(bytes.Buffer), bridge.CSV)
		if !errors.Is(err, scan.ErrChanged) && !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "t/b: ") {
			t.Errorf("%s: got %v, want ErrChanged or ErrNotExist for t/b", name, err)
		}
		_ = result.Close()
	}
}

// plainFiles have only the methods that every fs.File must have.
type plainFiles struct{ fstest.MapFS }

func (p plainFiles) Open(name string) (fs.File, error) {
	file, err := p.MapFS.Open(name)
	return struct{ fs.File }{file}, err
}

func TestOwnStores(t *testing.T) {
	content := withN(7)
	fsys := files{"bucket/a": content}.fs()
	for path, option := range map[string]sluice.Option{
		"upload":       sluice.ReaderAt(bytes.NewReader(content), int64(len(content))),
		"/bucket/a":    sluice.FS(plainFiles{fsys}),
		"mem://bucket": sluice.Store("mem", scan.FS(fsys)),
	} {
		if got, _ := ask(t.Context(), "SELECT * FROM '"+path+"'", option); got != "n int64: 7" {
			t.Errorf("%s: got %s, want one row with 7", path, got)
		}
	}
}

// BenchmarkSmallFiles groups files of 500 rows, 100 to a partition. The footers of the
// first few thousand are kept, and the others are read twice.
func BenchmarkSmallFiles(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) { benchmarkSmallFiles(b, files) })
	}
}

func benchmarkSmallFiles(b *testing.B, files int) {
	rows := make([]numbered, 500)
	for i := range rows {
		rows[i].N = int64(i * i % 97)
	}
	root, content := b.TempDir(), parquetOf(rows)
	for i := range files {
		folder := filepath.Join(root, fmt.Sprint("day=", i/100))
		path := filepath.Join(folder, fmt.Sprint(i))
		if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		if got, stats := ask(b.Context(), "SELECT day, sum(n) FROM '"+root+"' GROUP BY day"); stats.RowsRead != int64(files*len(rows)) {
			b.Fatal(got)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*files), "ns/file")
}
