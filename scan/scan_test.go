package scan_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// A counting file computes its values from the row number, and counts those that
// each column has been asked for.
type counting struct {
	groups  []scan.Group
	decoded [3]int
	broken  bool
}

var formulas = [3]func(id int64) int64{
	func(id int64) int64 { return id },
	func(id int64) int64 { return id % 100 },
	func(id int64) int64 { return id << 50 },
}

func (f *counting) Schema() *arrow.Schema {
	t := arrow.PrimitiveTypes.Int64
	return arrow.NewSchema([]arrow.Field{{Name: "id", Type: t}, {Name: "cent", Type: t}, {Name: "big", Type: t}}, nil)
}

func (f *counting) Groups() []scan.Group { return f.groups }

func (f *counting) Bounds(group, column int) expr.Bounds {
	if first := int64(group) * f.groups[0].Rows; column == 0 {
		return expr.Bounds{Min: first, Max: first + f.groups[0].Rows - 1, NoNulls: true}
	}
	return expr.Bounds{}
}

func (f *counting) OpenColumn(group, column int, _ scan.Column) (scan.Column, error) {
	return &countingColumn{file: f, index: column, first: int64(group) * f.groups[0].Rows}, nil
}

type countingColumn struct {
	file   *counting
	index  int
	first  int64
	buffer vector.Buffer
	values []int64
}

func (c *countingColumn) Span(int64) (int, error) { return 1000, nil }

func (c *countingColumn) Read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	if c.file.broken {
		return nil, io.ErrUnexpectedEOF
	}
	c.values = c.values[:0]
	for i := range n {
		if picked == nil || picked.Bits.Get(i) {
			c.values = append(c.values, formulas[c.index](c.first+row+int64(i)))
		}
	}
	v := c.buffer.Flat(arrow.PrimitiveTypes.Int64, len(c.values))
	c.file.decoded[c.index] += copy(vector.Values[int64](v), c.values)
	return v, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *counting) options() scan.Options {
	return scan.Options{Formats: []scan.Format{{
		Name: "Counting", GroupName: "block",
		Recognize: func(head []byte) bool { return string(head) == "count" },
		Open:      func(io.ReaderAt, int64, scan.FileOptions) (scan.File, error) { return f, nil },
	}}}
}

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "table")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (f *counting) scan(t *testing.T, request scan.Request, where string) scan.Scan {
	table := must(scan.Open(t.Context(), fileWith(t, "count"), f.options()))
	t.Cleanup(func() { _ = table.Close() })
	request.Filter = must(expr.BindPredicate(must(expr.Parse(where)), table.Schema()))
	return must(table.Scan(request))
}

func firstColumn(s vector.Stream) (values []int64, err error) {
	err = vector.Drain(context.Background(), s, func(b *vector.Batch) error {
		values = append(values, vector.Values[int64](b.Columns[0])...)
		return nil
	})
	return values, err
}

func tenGroups() *counting { return &counting{groups: slices.Repeat([]scan.Group{{Rows: 10_000}}, 10)} }

func TestOnlyWhatIsNeededIsDecoded(t *testing.T) {
	f := tenGroups()
	s := f.scan(t, scan.Request{Columns: []int{2}}, "id >= 70000 AND cent = 7")
	if kept := len(must(firstColumn(s))); kept != 300 || f.decoded != [3]int{0, 30_000, 300} {
		t.Errorf("kept %d rows and decoded %v", kept, f.decoded)
	}
	want := scan.Stats{
		Files: 1, Groups: 10, GroupsPruned: 7, Rows: 100_000, RowsPruned: 70_000, RowsRead: 30_000, RowsKept: 300,
		Bytes: int64(len("count")),
	}
	if s.Stats() != want {
		t.Errorf("got %+v, want %+v", s.Stats(), want)
	}
}

func TestFiltersKeepTheSameRowsHoweverTheyRun(t *testing.T) {
	for where, keeps := range map[string]func(id int64) bool{
		"cent < 90 AND id > 15000 AND cent % 2 = 0": func(id int64) bool { return id%100 < 90 && id > 15000 && id%2 == 0 },
		"cent < 5 AND id <> 1 AND cent <> id":       func(id int64) bool { return id%100 < 5 && id >= 100 },
		"id < 500 OR cent = 99":                     func(id int64) bool { return id < 500 || id%100 == 99 },
		"id < 4000 AND big + big > 0":               func(id int64) bool { return id < 4000 && id > 0 }, // later rows overflow
		"1 = 2":                                     func(int64) bool { return false },
	} {
		var want []int64
		for id := range int64(100_000) {
			if keeps(id) {
				want = append(want, id)
			}
		}
		for _, request := range []scan.Request{{}, {NoPruning: true}, {BatchRows: 77}} {
			request.Columns = []int{0, 1, 0}
			if got, err := firstColumn(tenGroups().scan(t, request, where)); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s with %+v: got %d rows, want %d: %v", where, request, len(got), len(want), err)
			}
		}
	}
}

func TestWorkersShareOneGroupInOrder(t *testing.T) {
	const rows, stride = 1_000_000, 10_000
	f := &counting{groups: []scan.Group{{Rows: rows, Stride: stride}}}
	s := f.scan(t, scan.Request{Columns: []int{0}, Workers: 2}, "true")
	cursors, next, parts := []vector.Cursor{s.Open(), s.Open()}, int64(0), 0
	for ; ; parts++ {
		cursor := cursors[parts%2]
		number, ok, err := cursor.Claim(t.Context())
		if !ok {
			break
		}
		if number != parts || next%stride != 0 {
			t.Fatalf("part %d is numbered %d and starts at row %d", parts, number, next)
		}
		err = errors.Join(err, vector.DrainPart(t.Context(), cursor, func(b *vector.Batch) error {
			if first := vector.Values[int64](b.Columns[0])[0]; first != next {
				t.Fatalf("got row %d, want %d", first, next)
			}
			next += int64(b.Len)
			return nil
		}))
		if err != nil {
			t.Fatal(err)
		}
	}
	if next != rows || parts < 4 {
		t.Errorf("got %d rows in %d parts, want %d in at least 4", next, parts, rows)
	}
}

func TestSmallGroupsAreCutOnlyIfTheyAreFew(t *testing.T) {
	for groups, want := range map[int]int{1: 2, 20: 20} {
		f := &counting{groups: slices.Repeat([]scan.Group{{Rows: 122_880, Stride: 20_000}}, groups)}
		cursor, parts := f.scan(t, scan.Request{Columns: []int{0}, Workers: 64}, "true").Open(), 0
		for ; ; parts++ {
			if _, ok, err := cursor.Claim(t.Context()); err != nil {
				t.Fatal(err)
			} else if !ok {
				break
			}
		}
		cursor.Close()
		if parts != want {
			t.Errorf("%d groups: got %d parts, want %d", groups, parts, want)
		}
	}
}

func TestSteadyBatchesAllocateNothing(t *testing.T) {
	f := &counting{groups: []scan.Group{{Rows: 1 << 20}}}
	cursor := f.scan(t, scan.Request{Columns: []int{0, 2}}, "cent < 20 AND id % 3 = 0").Open()
	if _, ok, err := cursor.Claim(t.Context()); !ok {
		t.Fatal(err)
	}
	if allocations := testing.AllocsPerRun(200, func() { must(cursor.Next(t.Context())) }); allocations > 0 {
		t.Errorf("%v allocations a batch", allocations)
	}
}

func TestErrorsNameTheFileAndThePlace(t *testing.T) {
	f := tenGroups()
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "missing"): "no such file",
		fileWith(t, ""):                       "the file is empty",
		fileWith(t, "<html>\n<body>"):         `not a Counting file: it starts with "<html>\n<"`,
	} {
		if _, err := scan.Open(t.Context(), path, f.options()); err == nil || !strings.HasPrefix(err.Error(), path+": "+want) {
			t.Errorf("got %v, want %s: %s", err, path, want)
		}
	}
	f.broken = true
	_, err := firstColumn(f.scan(t, scan.Request{Columns: []int{1}}, "id >= 30000"))
	if !errors.Is(err, io.ErrUnexpectedEOF) || !strings.Contains(err.Error(), `table: column "cent" in block 3: `) {
		t.Errorf("got %v, want an unexpected EOF with its column and block", err)
	}
}

// In a zoned file, an index halves each group, and from group 12 on rules out the second half.
type zoned struct {
	*counting
	asked []int
}

func (f *zoned) Zones(group, _ int) ([]scan.Zone, error) {
	f.asked = append(f.asked, group)
	half := f.groups[group].Rows / 2
	return []scan.Zone{{Rows: half}, {Rows: half, Bounds: expr.Bounds{AllNulls: group >= 12}}}, nil
}

func (*zoned) Bloom(int, int) (func(_, _ int64, _ any) bool, error) { return nil, nil }

func TestIndexesAreReadWhileTheyMayGain(t *testing.T) {
	for where, want := range map[string][]int{"cent = 7": {0, 1, 4, 8, 12, 13}, "cent % 2 = 7": nil, "id >= 0": nil} {
		f := &zoned{counting: &counting{groups: slices.Repeat([]scan.Group{{Rows: 1 << 20}}, 14)}}
		options := f.options()
		options.Formats[0].Open = func(io.ReaderAt, int64, scan.FileOptions) (scan.File, error) { return f, nil }
		options.Workers = 1
		table := must(scan.Open(t.Context(), fileWith(t, "count"), options))
		s := must(table.Scan(scan.Request{Filter: must(expr.BindPredicate(must(expr.Parse(where)), table.Schema()))}))
		if err := errors.Join(s.(pushdown.Scan).Survey(t.Context()), table.Close()); err != nil || !slices.Equal(f.asked, want) {
			t.Errorf("%s: read the indexes of groups %v: %v", where, f.asked, err)
		}
	}
}
