package sluice_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
)

// shipped plans a query, and returns the plan as another process would have it.
func shipped(t *testing.T, query string, cut sluice.Cut, options ...sluice.Option) *sluice.Plan {
	t.Helper()
	first, err := sluice.NewPlan(t.Context(), query, cut, options...)
	if err != nil {
		t.Fatal(err)
	}
	plan := new(sluice.Plan)
	if err := json.Unmarshal(must(json.MarshalIndent(first, "", "\t")), plan); err != nil {
		t.Fatal(err)
	}
	return plan
}

func pieceOf(name string, data []byte) sluice.Piece {
	return sluice.Piece{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// partial returns the bytes of each division's piece.
func partial(ctx context.Context, plan *sluice.Plan, from, to int, options ...sluice.Option) (pieces [][]byte, err error) {
	var writers []io.Writer
	for range plan.Divisions() {
		writers = append(writers, new(bytes.Buffer))
	}
	_, err = plan.Partial(ctx, from, to, writers, options...)
	for _, w := range writers {
		pieces = append(pieces, w.(*bytes.Buffer).Bytes())
	}
	return pieces, err
}

// shuffled runs tasks of so many splits each, and returns the pieces by division.
func shuffled(t *testing.T, plan *sluice.Plan, splits int, options ...sluice.Option) [][]sluice.Piece {
	t.Helper()
	byDivision := make([][]sluice.Piece, plan.Divisions())
	for from := 0; from < plan.Splits(); from += splits {
		pieces, err := partial(t.Context(), plan, from, min(from+splits, plan.Splits()), options...)
		if err != nil {
			t.Fatal(err)
		}
		for division, piece := range pieces {
			byDivision[division] = slices.Insert(byDivision[division], 0, pieceOf(fmt.Sprint(from), piece))
		}
	}
	return byDivision
}

// drained closes a result, and returns its columns and then its rows.
func drained(ctx context.Context, result *sluice.Result) (lines []string, err error) {
	defer result.Close()
	var text strings.Builder
	_, err = result.Write(ctx, &text, bridge.JSONLines)
	return slices.AppendSeq([]string{result.Schema().String()}, strings.Lines(text.String())), err
}

func merged(t *testing.T, plan *sluice.Plan, pieces [][]sluice.Piece, options ...sluice.Option) (lines []string) {
	t.Helper()
	for division := range plan.Divisions() {
		own := must(drained(t.Context(), must(plan.Merge(t.Context(), division, pieces[division], options...)).Result))
		lines = append(lines, own[min(division, 1):]...)
	}
	return lines
}

type visit struct {
	ID   int64   `parquet:"id"`
	User *string `parquet:"user"`
	Kind string  `parquet:"kind,dict"`
	Cost int64   `parquet:"cost,decimal(2:12)"`
	At   struct {
		X float64 `parquet:"x"`
	} `parquet:"at"`
}

// visitFiles writes tables whose files differ, so that no task sees all their types.
func visitFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	visits, text := make([]visit, 12_000), []byte("id,user,kind,cost\n")
	for i := range visits {
		v := &visits[i]
		v.ID, v.Kind, v.Cost, v.At.X = int64(i), fmt.Sprint(i%7), int64(i*i%1009), float64(i%5)/4
		if i%11 > 0 {
			v.User = new(fmt.Sprint("a rather long name ", i%4999))
		}
		text = fmt.Appendf(text, "%d,\"%s\n%d\",%s,%d\n", i, strings.Repeat("x", 80), i%4999, v.Kind, v.Cost)
	}
	type narrow struct {
		ID   int32 `parquet:"id"`
		More bool  `parquet:"more"`
	}
	for _, folder := range []string{"lake/day=1", "lake/day=2", "lake/day=007", "text"} {
		must(0, os.MkdirAll(folder, 0o777))
	}
	must(0, errors.Join(
		parquet.WriteFile("lake/day=1/a", visits[:7000]),
		parquet.WriteFile("lake/day=2/b", visits[7000:], parquet.MaxRowsPerRowGroup(600)),
		parquet.WriteFile("lake/day=2/none", visits[:0]),
		parquet.WriteFile("lake/day=007/c", []narrow{{-1, true}}),
		os.WriteFile("text/a.csv", text, 0o644),
		os.WriteFile("text/b.csv", []byte("kind,id,user,cost\nother,-1,u,1.5\n"), 0o644)))
}

func TestTasksGiveWhatOneProcessDoes(t *testing.T) {
	visitFiles(t)
	for query, divided := range map[string]bool{
		"SELECT user, count(*), sum(cost), avg(id), min(kind), arg_max(kind, id) FROM $ GROUP BY user":            true,
		"SELECT kind, count(DISTINCT user), sum(DISTINCT cost), max(user) FROM $ GROUP BY kind":                   true,
		"SELECT count(*) FILTER (WHERE id > 9) FROM $ GROUP BY id % 100 HAVING sum(cost) % 2 < 1":                 true,
		"SELECT kind, median(cost), list(DISTINCT user), last(user order by id), mode(cost) FROM $ GROUP BY kind": true,
		"SELECT kind, max(id, 2), approx_count_distinct(user), approx_quantile(id, 0.3) FROM $ GROUP BY kind":     true,
		"SELECT DISTINCT kind, cost > 5 FROM $":                                                                   true,
		"SELECT * FROM $ WHERE id % 3 = 0 OR id < 0":                                                              true,
		"SELECT kind, count(*) FROM $ WHERE id % 2 = 5 GROUP BY kind":                                             true,
		"SELECT day, at.x, count(more), sum(at.x) FROM 'lake' GROUP BY ALL":                                       true,
		"SELECT id FROM 'lake' WHERE id BETWEEN 6000 AND 9000":                                                    true,
		"SELECT count(*), count(DISTINCT user), min(id) FROM $":                                                   false,
		"SELECT count(*), sum(id) FROM $ WHERE id % 2 = 5":                                                        false,
		"SELECT count(*), max(kind) FROM 'lake' WHERE day = 'none'":                                               false,
		"SELECT id FROM 'lake' WHERE day = 'none'":                                                                false,
		"SELECT DISTINCT count(*) FROM $ GROUP BY user":                                                           false,
		"SELECT user, sum(id) AS n FROM $ GROUP BY user ORDER BY n DESC, user LIMIT 5":                            false,
		"SELECT id FROM $ LIMIT 4 OFFSET 6998":                                                                    false,
		"SELECT cost, id FROM $ ORDER BY cost, id":                                                                false,
	} {
		for _, query := range slices.Compact([]string{strings.Replace(query, "$", "'lake'", 1), strings.Replace(query, "$", "'text'", 1)}) {
			want := must(drained(t.Context(), must(sluice.Query(t.Context(), query))))
			plan := shipped(t, query, sluice.Cut{SplitRows: 1000, Divisions: 3})
			if (plan.Divisions() == 3) != divided {
				t.Errorf("%s: %d divisions of %d splits", query, plan.Divisions(), plan.Splits())
			}
			memory := sluice.Memory(int64(len(query)%2) << 18) // for some, so little that they spill
			got := merged(t, plan, shuffled(t, plan, 1+len(query)%3, memory), memory)
			if plan.Shuffles() && !strings.Contains(query, "ORDER") {
				slices.Sort(got[1:])
				slices.Sort(want[1:])
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s: got %d lines, %.300s\nwant %d, %.300s", query, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
			}
		}
	}
}

func TestSplitsLieWithinFiles(t *testing.T) {
	visitFiles(t)
	oneGroup := make([]struct{ ID int64 }, 90_000)
	for i := range oneGroup {
		oneGroup[i].ID = int64(i)
	}
	must(0, parquet.WriteFile("one-group", oneGroup))
	for file, rows := range map[string]int64{"one-group": 90_000, "lake/day=2/b": 5000, "text/a.csv": 12_000} {
		query := "SELECT id % 10 AS k, count(*), sum(id) FROM '" + file + "' GROUP BY k ORDER BY k"
		plan := shipped(t, query, sluice.Cut{SplitRows: 1000})
		for split := range plan.Splits() {
			if read := must(plan.Partial(t.Context(), split, split+1, []io.Writer{io.Discard})).RowsRead; read == 0 || read > rows/2 {
				t.Errorf("%s: split %d has %d of %d rows", file, split, read, rows)
			}
		}
		want := must(drained(t.Context(), must(sluice.Query(t.Context(), query))))
		if got := merged(t, plan, shuffled(t, plan, 1)); !slices.Equal(got, want) {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}

func TestPlanCarriesAllThatTasksNeed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.WriteFile("t.csv", []byte("1;?\n2;x\n"), 0o644))
	const query = "SELECT n, s, ?, ?, ?, ?, ?, ?, ?, md5(?), md5(?), ?, ?, ? FROM 't.csv'"
	options := []sluice.Option{
		sluice.Params(nil, true, time.March, uint64(1<<63), float32(0.1), 0.1, arrow.Date32(9), []byte{0}, "\xff", time.Unix(5, 0),
			math.NaN(), float32(math.Inf(-1))),
		sluice.Text(scan.TextOptions{Delimiter: ';', Nulls: []string{"?"}, Header: scan.WithoutHeader}),
		sluice.Columns(must(expr.ParseColumns("n smallint, s varchar"))),
	}
	want := must(drained(t.Context(), must(sluice.Query(t.Context(), query, options...))))
	plan := shipped(t, query, sluice.Cut{}, options...)
	if again := shipped(t, query, sluice.Cut{}, options...); !bytes.Equal(must(plan.MarshalJSON()), must(again.MarshalJSON())) {
		t.Error("planning again gave another plan")
	}
	t.Chdir(t.TempDir())
	if got := merged(t, plan, make([][]sluice.Piece, 1)); !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPlanOfFolderWhoseNameIsNotUTF8(t *testing.T) {
	t.Chdir(t.TempDir())
	const folder = "\xcf\xfa\xca\xdb\xb6\xee" // in GBK
	if err := os.MkdirAll(folder+"/k=1", 0o777); err != nil {
		t.Skip(err)
	}
	must(0, os.WriteFile(folder+"/k=1/a.csv", []byte("n\n2\n"), 0o644))
	plan := shipped(t, "SELECT k, n FROM '"+folder+"'", sluice.Cut{})
	if got := merged(t, plan, make([][]sluice.Piece, 1))[1]; got != `{"k":1,"n":2}`+"\n" {
		t.Errorf("got %s, want one row with k = 1 and n = 2", got)
	}
}

func wantFault(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %q", err, phrase)
	}
}

func TestMergeRefusesWrongPieces(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, parquet.WriteFile("sales", slices.Concat(sales, sales), parquet.MaxRowsPerRowGroup(2)))
	const query = "SELECT region, count(DISTINCT mode), sum(qty) FROM 'sales' GROUP BY region"
	cut := sluice.Cut{SplitRows: 2, Divisions: 2}
	plan, other := shipped(t, query, cut), shipped(t, query+" HAVING true", cut)
	piece := func(plan *sluice.Plan, from, to, division int) sluice.Piece {
		return pieceOf(fmt.Sprintf("p%d%d", from, to), must(partial(t.Context(), plan, from, to))[division])
	}
	refuses := func(phrase string, pieces ...sluice.Piece) {
		t.Helper()
		division, err := plan.Merge(t.Context(), 0, pieces)
		if err == nil {
			_, err = drained(t.Context(), division.Result)
		}
		wantFault(t, err, phrase)
		if !errors.As(err, new(*sluice.PieceError)) {
			t.Errorf("%v is no PieceError", err)
		}
	}
	refuses("piece of splits 0-3 is missing from division 0")
	refuses("piece of split 1 is missing", piece(plan, 0, 1, 0), piece(plan, 2, 4, 0))
	refuses("piece of split 3 is missing", piece(plan, 0, 3, 0))
	refuses("piece p04 has splits 0-3 a second time", piece(plan, 0, 4, 0), piece(plan, 0, 4, 0))
	refuses("piece p24 has split 2 a second time, after p03", piece(plan, 2, 4, 0), piece(plan, 0, 3, 0))
	refuses("piece p04 is of division 1, not 0", piece(plan, 0, 4, 1))
	refuses("piece p04 is of another plan", piece(other, 0, 4, 0))
	refuses("piece gone cannot be read", sluice.PieceFile("gone"))

	whole := must(partial(t.Context(), plan, 0, 4))[0]
	refuses("piece x is damaged", pieceOf("x", slices.Concat(whole, whole)))
	var frames []int
	for at := 0; at < len(whole); at += 8 {
		refuses("piece x is damaged or incomplete", pieceOf("x", whole[:at]))
		spoilt := slices.Clone(whole)
		spoilt[at] ^= 1
		refuses("piece x is damaged or incomplete", pieceOf("x", spoilt))
		if bytes.HasPrefix(whole[at:], []byte("slc")) {
			frames = append(frames, at-8)
		}
	}
	refuses("piece x is damaged", pieceOf("x", slices.Delete(slices.Clone(whole), frames[1], frames[2])))
}

func TestPlansRefuseWhatTasksCannotShare(t *testing.T) {
	_, err := sluice.NewPlan(t.Context(), "SELECT * FROM '-'", sluice.Cut{}, sluice.Stdin(strings.NewReader("a\n1\n")))
	wantFault(t, err, "no pipe")
	from, path := writeSales(t, 1)
	_, err = sluice.NewPlan(t.Context(), "SELECT * "+from, sluice.Cut{}, sluice.State(t.TempDir()))
	wantFault(t, err, "a state")

	counts, lists := shipped(t, "SELECT count(*) "+from, sluice.Cut{}), shipped(t, "SELECT * "+from, sluice.Cut{})
	must(0, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	_, countErr := partial(t.Context(), counts, 0, 1)
	_, listErr := lists.Merge(t.Context(), 0, nil)
	for _, err := range []error{countErr, listErr} {
		wantFault(t, err, path)
		if !errors.Is(err, scan.ErrChanged) {
			t.Errorf("%v is not ErrChanged", err)
		}
	}
	stored := must(counts.MarshalJSON())
	wantFault(t, counts.UnmarshalJSON(bytes.Replace(stored, []byte("count"), []byte("COUNT"), 1)), "the plan is damaged")
	wantFault(t, counts.UnmarshalJSON(bytes.Replace(stored, []byte(`"version":1`), []byte(`"version":2`), 1)), "later release")
}

// The sample's query groups the sales of two files.
func TestPlanAndPiecesOfVersion1(t *testing.T) {
	const folder = "testdata/plan-v1"
	plan := new(sluice.Plan)
	must(0, json.Unmarshal(must(os.ReadFile(folder+"/plan.json")), plan))
	pieces := make([][]sluice.Piece, plan.Divisions())
	for division := range pieces {
		for _, path := range must(filepath.Glob(fmt.Sprint(folder, "/", division, "/*"))) {
			pieces[division] = append(pieces[division], sluice.PieceFile(path))
		}
	}
	got := merged(t, plan, pieces)[1:]
	slices.Sort(got)
	const want = `{"region":"east","modes":1,"mean":3.0}
{"region":"north","modes":2,"mean":26.0}
{"region":"south","modes":1,"mean":3.0}
`
	if strings.Join(got, "") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
