package sluice_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
)

// A growing table is some files in memory, and a state folder.
type growing struct {
	*testing.T
	files   fstest.MapFS
	folder  string
	options []sluice.Option
}

func newGrowing(t *testing.T) *growing {
	return &growing{T: t, files: fstest.MapFS{}, folder: filepath.Join(t.TempDir(), "state")}
}

// add makes a file, whose time has nothing to do with its turn.
func (g *growing) add(name, content string) {
	g.files["t/"+name] = &fstest.MapFile{Data: []byte(content), ModTime: time.Unix(1e9-int64(len(g.files)), 0)}
}

func (g *growing) open(query string, options ...sluice.Option) (*sluice.Result, error) {
	return sluice.Query(g.Context(), query, slices.Concat([]sluice.Option{sluice.FS(g.files)}, g.options, options)...)
}

// lines returns a query's rows as sorted lines of CSV.
func (g *growing) lines(query string, options ...sluice.Option) ([]string, error) {
	result, err := g.open(query, options...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var text strings.Builder
	if _, err := result.Write(g.Context(), &text, bridge.CSV); err != nil {
		return nil, err
	}
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")[1:])), nil
}

// want runs a query with the state, and requires its rows, or a part of its error.
func (g *growing) want(query, want string, options ...sluice.Option) {
	g.Helper()
	rows, err := g.lines(query, append(options, sluice.State(g.folder))...)
	if part, fails := strings.CutPrefix(want, "error: "); fails && (err == nil || !strings.Contains(err.Error(), part)) ||
		!fails && (err != nil || strings.Join(rows, " ") != want) {
		g.Errorf("%s: got %q and %v, want %s", query, rows, err, want)
	}
}

func (g *growing) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// randomRows has values whose sums are exact, also as floats.
func randomRows(r *rand.Rand, rows, keys int) string {
	text := []byte("k,s,v,f\n")
	orNull := func(value any) any {
		if r.IntN(10) == 0 {
			return ""
		}
		return value
	}
	floats := []string{"NaN", "-0.0", "0.0", "1.5", "-2.25"}
	for range rows {
		text = fmt.Appendf(text, "%v,%v,%d,%v\n", orNull(r.IntN(keys)), orNull(strings.Repeat("ab", 1+r.IntN(12))), r.IntN(41)-20,
			orNull(floats[r.IntN(len(floats))]))
	}
	return string(text)
}

// Each query's first column tells its groups apart.
var growingQueries = []string{
	"SELECT k, count(*), sum(v), avg(v), min(s), sum(v * 0.01), sum(f) + 0 FROM 't' GROUP BY k",
	"SELECT k, max(v) FROM 't' GROUP BY k",
	"SELECT concat(k, '/', s), count(DISTINCT v), bool_and(v > -15) FROM 't' GROUP BY k, s",
	"SELECT concat(f + 0, v > 0), count(DISTINCT k), sum(DISTINCT k) FILTER (v > 5), max(k) FILTER (v = 20) FROM 't' GROUP BY f, v > 0",
	"SELECT 1, count(DISTINCT k), count(DISTINCT s), sum(9223372036854775000 * sign(v)::BIGINT + 0.0) FROM 't' WHERE v <> 0",
	"SELECT DISTINCT concat(k, '/', v) FROM 't'",
	"SELECT k, median(v), mode(s), string_agg(DISTINCT s), list(v ORDER BY s), approx_quantile(v, 0.9) FROM 't' GROUP BY k",
	"SELECT k, last(s ORDER BY v), max(v, 3), approx_count_distinct(s) FROM 't' GROUP BY k",
}

func TestStateAgreesWithRecomputing(t *testing.T) {
	columns, _ := expr.ParseColumns("k int, s text, v int, f double")
	checks := flag.Lookup("rapid.checks").Value
	if old := checks.String(); old == "100" {
		_ = checks.Set("16")
		defer func() { _ = checks.Set(old) }()
	}
	rapid.Check(t, func(rt *rapid.T) {
		g, r := newGrowing(t), rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		g.options = []sluice.Option{sluice.Columns(columns)}
		query, keys := growingQueries[r.IntN(len(growingQueries))], []int{3, 300, 30_000}[r.IntN(3)]
		target := map[string]string{}
		for step := range 6 {
			g.add(fmt.Sprint(r.Uint32(), ".csv"), randomRows(r, []int{0, 2, 60, 900, 9000}[r.IntN(5)], keys))
			options := []sluice.Option{sluice.State(g.folder), sluice.Threads(1 + r.IntN(3)), sluice.Memory([]int64{0, 0, 200_000}[r.IntN(3)])}
			all := r.IntN(5) == 0
			if all {
				options = append(options, sluice.EmitAll())
			}
			fails := step < 5 && r.IntN(4) == 0 && !strings.Contains(query, "SELECT DISTINCT")
			if fails { // after all its rows have got out
				options = append(options, sluice.ManualCommit())
			}
			rows, err := g.lines(query, options...)
			want, wantErr := g.lines(query)
			if err := errors.Join(err, wantErr); err != nil {
				rt.Fatal(err)
			}
			for _, row := range rows {
				key, _, _ := strings.Cut(row, ",")
				if target[key] == row && !all && strings.Contains(query, "SELECT DISTINCT") {
					rt.Fatalf("%s: step %d gives %s again", query, step, row)
				}
				target[key] = row
			}
			if got := slices.Sorted(maps.Values(target)); !slices.Equal(got, want) || all && !slices.Equal(rows, want) {
				rt.Fatalf("%s: step %d leaves %d rows that differ from the %d recomputed", query, step, len(got), len(want))
			}
		}
		g.want(query, "")
	})
}

const totals = "SELECT k, sum(v) FROM 't' GROUP BY k"

func TestStateGivesOnlyChangedGroups(t *testing.T) {
	const query = "SELECT k, max(v), count(DISTINCT v) FROM 't' GROUP BY k"
	g := newGrowing(t)
	g.add("m.csv", "k,v\na,5\na,1\nb,2\nc,3\n")
	g.want(query, "a,5,2 b,2,1 c,3,1")
	g.add("a.csv", "k,v\na,1\nb,1\nd,9\n")
	g.files["t/m.csv"].Data = make([]byte, len(g.files["t/m.csv"].Data)) // it is not opened again
	g.want(query, "b,2,2 d,9,1")
	g.want("select K, MAX(v), count(DISTINCT v) -- the same\nFROM 't' GROUP BY k;", "")
	g.want(query, "a,5,2 b,2,2 c,3,1 d,9,1", sluice.EmitAll())
}

func TestStateAdvancesOnlyAfterTheLastRow(t *testing.T) {
	g := newGrowing(t)
	read := func(use func(*sluice.Result), options ...sluice.Option) {
		result, err := g.open(totals, append(options, sluice.State(g.folder))...)
		g.must(err)
		defer result.Close()
		use(result)
	}
	g.add("1.csv", "k,v\na,1\n")
	read(func(r *sluice.Result) {
		for range sluice.Rows[[]any](t.Context(), r) {
			break
		}
		records, err := r.Records(t.Context())
		g.must(err)
		records.Next()
		records.Release()
		records.Next()
		closed, w := io.Pipe()
		closed.Close()
		if _, err := r.Write(t.Context(), w, bridge.CSV); err == nil {
			t.Error("wrote to a closed pipe")
		}
		if _, err := g.open(totals, sluice.State(g.folder)); !errors.Is(err, sluice.ErrStateBusy) {
			t.Errorf("a second query got %v", err)
		}
	})
	g.want(totals, "a,1")

	g.add("2.csv", "k,v\na,5\n")
	g.want(totals, "a,6", sluice.ManualCommit())
	g.add("3.csv", "k,v\na,-5\n")
	g.want(totals, "a,1") // as stored, but not as last seen

	for i, use := range []func(*sluice.Result){
		func(r *sluice.Result) {
			records, err := r.Records(t.Context())
			g.must(err)
			defer records.Release()
			for records.Next() {
				g.must(records.Err())
			}
			g.must(records.Err())
			if _, err := r.Stream(); err == nil {
				t.Error("ran again after its commit")
			}
		},
		func(r *sluice.Result) {
			_, err := r.Stream()
			g.must(errors.Join(err, r.Commit(t.Context())))
		},
	} {
		g.add(fmt.Sprint("more", i), "k,v\na,1\n")
		read(use)
		g.want(totals, "")
	}
	g.want(totals, "a,3", sluice.EmitAll())
}

func TestStateOfAFileThatAppeared(t *testing.T) {
	const query = "SELECT v FROM 't'"
	for _, samePath := range []bool{true, false} {
		g, out := newGrowing(t), filepath.Join(t.TempDir(), "out.csv")
		write := func(want string) {
			result, err := g.open(query, sluice.State(g.folder))
			g.must(err)
			defer result.Close()
			_, err = result.WriteFile(t.Context(), out, bridge.CSV)
			if got, _ := os.ReadFile(out); err != nil || string(got) != want {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		}
		g.add("1.csv", "v\n1\n")
		write("v\n1\n")
		// Undoing the last rename gives the folder of a run that was killed before it.
		manifest := filepath.Join(g.folder, "_sluice-manifest")
		g.must(os.Rename(manifest, filepath.Join(g.folder, "_sluice-next")))
		g.add("2.csv", "v\n2\n")
		if samePath {
			write("v\n1\n2\n")
		} else {
			out += ".2"
			write("v\n2\n")
		}
		g.must(os.Remove(out))
		write("v\n")
	}
}

// sampleQuery is that of testdata/state-v1, which has read the sampleFile 0 and then 1.
const sampleQuery = `SELECT k, s IS NULL AS bare, count(*), count(f), sum(v), sum(v * 0.01), sum(f) + 0, avg(v), min(s), max(v), max(f) + 0,
	any_value(k), arg_min(v * 2, v), arg_max(v * 2, v), min_by(s, s), max_by(s, s), bool_and(v > -9), bool_or(v > 9),
	round(stddev(v), 6), round(stddev_pop(v), 6), round(stddev_samp(v), 6),
	round(variance(v), 6), round(var_pop(v), 6), round(var_samp(v), 6),
	count(DISTINCT s), sum(DISTINCT v) FILTER (v > 0), count(*) FILTER (v < 0)
FROM 't' WHERE part < 9 GROUP BY ALL`

func sampleFile(g *growing, n int) {
	text := "k,s,v,f\n"
	for row := range 12 {
		text += fmt.Sprintf("%d,%s,%d,%d.25\n", row%(3+n), strings.Repeat("x", (row+n)%4), (row*7+n)%23-11, row)
	}
	g.add(fmt.Sprintf("part=%d/rows.csv", n), text)
}

func TestStateOfVersion1(t *testing.T) {
	samples := sampleQuery + latestQuery + holisticQuery
	for _, function := range agg.Functions() {
		ofTests := function == "bit_or" || strings.HasPrefix(function, "explode")
		if !ofTests && !strings.Contains(samples, function+"(") {
			t.Errorf("no stored sample has %s", function)
		}
	}
	g := newGrowing(t)
	g.must(os.CopyFS(g.folder, os.DirFS("testdata/state-v1")))
	for n := range 3 {
		sampleFile(g, n)
		if n == 0 {
			continue
		}
		want, err := g.lines(sampleQuery)
		g.must(err)
		if n == 1 {
			g.want(sampleQuery, "")
		}
		g.want(sampleQuery, strings.Join(want, " "), sluice.EmitAll())
	}
}

func TestDamagedStateIsAnError(t *testing.T) {
	names, _ := fs.Glob(os.DirFS("testdata/state-v1"), "*")
	for _, name := range names {
		data, _ := os.ReadFile(filepath.Join("testdata/state-v1", name))
		flipped := slices.Clone(data)
		flipped[len(data)/3] ^= 1
		for _, damaged := range [][]byte{flipped, data[:len(data)-8]} {
			g := newGrowing(t)
			g.must(os.CopyFS(g.folder, os.DirFS("testdata/state-v1")))
			g.must(os.WriteFile(filepath.Join(g.folder, name), damaged, 0o644))
			for n := range 3 {
				sampleFile(g, n)
			}
			g.want(sampleQuery, "error: "+name+" is damaged")
		}
	}
	if len(names) < 4 {
		t.Errorf("the sample has only %q", names)
	}
}
