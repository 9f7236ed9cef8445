package lake_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow/go/v14/arrow"
	writer "github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/deltatest"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A table is a feed of one file.
type table struct {
	fields  []lake.Field
	byID    bool
	file    lake.DataFile
	options scan.FeedOptions
}

func (table) ID() string   { return "test" }
func (table) Close() error { return nil }

func (f table) Read(context.Context, string, string) (*scan.Snapshot, error) {
	t := lake.NewTable(f.fields, f.byID, f.options)
	file, err := t.File(f.file)
	return &scan.Snapshot{Version: "1", Schema: t.Schema(), Files: []scan.FeedFile{file}}, err
}

// ask returns the rows of a query on one line, or its error. The query calls the table t, and its file plain.
func (f table) ask(t *testing.T, query string) (string, scan.Stats) {
	kind := scan.FeedKind{Names: func(path string) bool { return path == "lake" }}
	kind.Open = func(_ context.Context, _ string, options scan.FeedOptions) (scan.Feed, error) {
		f.options = options
		return f, nil
	}
	var text strings.Builder
	result, err := sluice.Query(t.Context(), query, sluice.Feeds(kind), sluice.Source("t", "lake"), sluice.Source("plain", f.file.Path))
	if err == nil {
		defer result.Close()
		_, err = result.Write(t.Context(), &text, bridge.CSV)
	}
	if err != nil {
		return "error: " + err.Error(), scan.Stats{}
	}
	_, rows, _ := strings.Cut(strings.TrimSuffix(text.String(), "\n"), "\n")
	return strings.NewReplacer("\n", " | ", `"`, "").Replace(rows), result.Stats()
}

func (f table) check(t *testing.T, answers map[string]string) {
	t.Helper()
	for query, want := range answers {
		if got, _ := f.ask(t, query); got != want {
			t.Errorf("%s\n got %.400s\nwant %.400s", query, got, want)
		}
	}
}

func fileOf[T any](t *testing.T, rows []T, options ...writer.WriterOption) lake.DataFile {
	path := filepath.Join(t.TempDir(), "a.parquet")
	if err := writer.WriteFile(path, rows, options...); err != nil {
		t.Fatal(err)
	}
	return lake.DataFile{Path: path, Size: must(os.Stat(path)).Size(), Format: "PARQUET"}
}

func flat(t arrow.DataType) lake.Field { return lake.Field{Field: arrow.Field{Type: t}} }

func named(id int32, name string, field lake.Field, initial ...any) lake.Field {
	field.ID, field.Name, field.Nullable = id, name, true
	for _, value := range initial {
		field.Default = value
	}
	return field
}

var (
	long = flat(arrow.PrimitiveTypes.Int64)
	text = flat(arrow.BinaryTypes.String)
)

func TestNestedFieldsGoByTheirIDs(t *testing.T) {
	type point struct {
		X int32 `parquet:"x,id(3)"`
		Y int32 `parquet:"y,id(4)"`
	}
	type row struct {
		At    *point           `parquet:"at,id(1)"`
		Path  []point          `parquet:"path,list,id(2)"`
		Named map[string]point `parquet:"named,id(5)"`
	}
	swapped := lake.StructOf(named(4, "x", long), named(3, "y", long), named(6, "z", long, int64(7)), named(7, "w", text))
	f := table{byID: true, file: fileOf(t, []row{{&point{1, 2}, []point{{3, 4}}, map[string]point{"k": {5, 6}}}, {}})}
	f.fields = []lake.Field{
		named(1, "p", swapped), named(2, "l", lake.ListOf(swapped)), named(5, "m", lake.MapOf(text, swapped)),
		named(8, "new", lake.StructOf(named(9, "tags", lake.ListOf(text)), named(10, "n", long)), []any{[]any{[]byte("a"), nil}, int64(1)}),
	}
	f.check(t, map[string]string{
		"SELECT p, l, m FROM t":                         "{x:2,y:1,z:7,w:null},[{x:4,y:3,z:7,w:null}],{k:{x:6,y:5,z:7,w:null}} | ,[],{}",
		"SELECT p.x, p.z, p.w, new.n, new FROM t":       "2,7,,1,{tags:[a,null],n:1} | ,,,1,{tags:[a,null],n:1}",
		"SELECT count(*) FROM t WHERE p.z = 7":          "1",
		"SELECT count(*) FROM t WHERE p.z IS NULL":      "1",
		"SELECT min(p.x), max(p.y), count(p.z) FROM t ": "2,1,1",
	})
	f.file.Constant = func(field *lake.Field) (any, bool) { return int64(9), field.ID == 4 }
	f.file.Deleted = deleting(1)
	f.check(t, map[string]string{"SELECT p.x, p, l FROM t": "9,{x:9,y:1,z:7,w:null},[{x:9,y:3,z:7,w:null}]"})
}

func deleting(positions ...uint64) func(context.Context) (*roaring64.Bitmap, error) {
	return func(context.Context) (*roaring64.Bitmap, error) { return roaring64.BitmapOf(positions...), nil }
}

func TestIndexesServeAFileWithDeletedRows(t *testing.T) {
	type row struct {
		ID    int64   `parquet:"id,id(1)"`
		Key   int64   `parquet:"key,id(2)"`
		Items []int32 `parquet:"items,list,id(3)"`
	}
	var rows []row
	var deleted []uint64
	for id := range int64(20_000) {
		rows = append(rows, row{id, id * 7919 % 20_000 * 2, slices.Repeat([]int32{int32(id)}, int(id%3))})
		if id%7 == 0 || id >= 3000 && id < 9000 {
			deleted = append(deleted, uint64(id))
		}
	}
	f := table{byID: true, fields: []lake.Field{named(1, "id", long), named(2, "key", long), named(3, "items", lake.ListOf(long))}}
	f.file = fileOf(t, rows, writer.MaxRowsPerRowGroup(10_000), writer.PageBufferSize(2<<10),
		writer.BloomFilters(writer.SplitBlockFilter(20, "key")))
	f.file.Deleted = deleting(deleted...)
	for filter, mostRead := range map[string]int64{"id BETWEEN 2990 AND 9010": 1000, "key = 31": 0, "key = 15838": 10_000, "true": 20_000} {
		want, _ := f.ask(t, "SELECT * FROM plain WHERE id % 7 > 0 AND id NOT BETWEEN 3000 AND 8999 AND "+filter)
		if got, stats := f.ask(t, "SELECT * FROM t WHERE "+filter); got != want || stats.RowsRead > mostRead {
			t.Errorf("%s: read %d rows\n got %.300s\nwant %.300s", filter, stats.RowsRead, got, want)
		}
	}
}

func FuzzVector(f *testing.F) {
	var dense, run []uint64
	for position := range uint64(5000) {
		dense, run = append(dense, 2*position), append(run, 70+position)
	}
	for _, positions := range [][]uint64{{1, 5, 9_999}, {1 << 33}, dense, run} {
		f.Add(deltatest.Vector(positions...))
	}
	f.Add(binary.LittleEndian.AppendUint64(deltatest.Vector()[:4], 1<<62))
	const oneBitmap = "\xd1\xd39d\x01\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	f.Add([]byte(oneBitmap + ":0\x00\x00\x00\x00\x00\x00"))                                                 // without containers
	f.Add([]byte(oneBitmap + ";0\x00\x00\x01\x00\x00\x00\x00\x00\x00"))                                     // a container without runs
	f.Add([]byte(oneBitmap + ":0\x00\x00\x01\x00\x00\x00\x00\x00\x01\x00\x10\x00\x00\x00\x07\x00\x07\x00")) // one position twice
	var content bytes.Buffer
	if err := writer.Write(&content, make([]struct{ N int64 }, 10_000), writer.MaxRowsPerRowGroup(4000)); err != nil {
		f.Fatal(err)
	}
	file := lake.DataFile{Path: filepath.Join(f.TempDir(), "a"), Size: int64(content.Len()), Format: "Parquet"}
	if err := os.WriteFile(file.Path, content.Bytes(), 0o600); err != nil {
		f.Fatal(err)
	}
	n := named(1, "n", long)
	n.Names = []string{"N"}
	f.Fuzz(func(t *testing.T, data []byte) {
		positions, err := lake.DecodeVector(data)
		if err != nil {
			return
		}
		file := file
		file.Deleted = func(context.Context) (*roaring64.Bitmap, error) { return positions, nil }
		got, _ := table{fields: []lake.Field{n}, file: file}.ask(t, "SELECT sum(n + 1) FROM t")
		if want := fmt.Sprint(10_000 - positions.GetCardinality()); strings.Contains(got, "panicked") || got != want && !strings.HasPrefix(got, "error: ") {
			t.Errorf("got %s, want %s or a refusal", got, want)
		}
	})
}
