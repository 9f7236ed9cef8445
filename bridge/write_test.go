package bridge_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/ipc"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/vector"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var (
	text    = arrow.BinaryTypes.String
	bigint  = arrow.PrimitiveTypes.Int64
	double  = arrow.PrimitiveTypes.Float64
	formats = map[string]bridge.Format{
		"table": bridge.Table, "csv": bridge.CSV, "jsonl": bridge.JSONLines,
		"stream": bridge.ArrowStream, "file": bridge.ArrowFile,
	}
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func written(t *testing.T, format bridge.Format, s vector.Stream) string {
	t.Helper()
	var out strings.Builder
	if _, err := bridge.Write(t.Context(), &out, format, s, bridge.Limits{Workers: 3}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		fixture.Must(0, os.WriteFile("testdata/"+name, []byte(got), 0o644))
	}
	if want := string(fixture.Must(os.ReadFile("testdata/" + name))); got != want {
		t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
	}
}

func everyForm() []vector.Stream {
	return []vector.Stream{fixture.Stream(fixture.EveryType()...), fixture.Coded(fixture.EveryType()...)}
}

func TestTextOfEveryType(t *testing.T) {
	for _, name := range []string{"table", "csv", "jsonl"} {
		for _, s := range everyForm() {
			golden(t, "types."+name, written(t, formats[name], s))
		}
	}
}

func TestArrowOfEveryType(t *testing.T) {
	want := fixture.Record(fixture.EveryType()...)
	for _, s := range everyForm() {
		r := fixture.Must(ipc.NewReader(strings.NewReader(written(t, bridge.ArrowStream, s))))
		if !r.Next() || !array.RecordEqual(r.Record(), want) || r.Next() {
			t.Errorf("the stream has %v, error %v", r.Record(), r.Err())
		}
	}
	for _, s := range everyForm() {
		r := fixture.Must(ipc.NewFileReader(strings.NewReader(written(t, bridge.ArrowFile, s))))
		if got := fixture.Must(r.Record(0)); !array.RecordEqual(got, want) || r.NumRecords() != 1 {
			t.Errorf("the file has %v", got)
		}
	}
	for _, s := range everyForm() {
		r := bridge.Records(t.Context(), s, bridge.Limits{Workers: 2})
		if !r.Next() || !array.RecordEqual(r.Record(), want) || r.Next() || r.Err() != nil {
			t.Errorf("the reader has %v, error %v", r.Record(), r.Err())
		}
		r.Release()
	}
}

func TestEmptyResultKeepsItsColumns(t *testing.T) {
	for name, want := range map[string]string{"csv": "n\n", "jsonl": "", "table": "    n\nint64\n─────\n0 rows\n"} {
		if got := written(t, formats[name], fixture.Counting()); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	stream := fixture.Must(ipc.NewReader(strings.NewReader(written(t, bridge.ArrowStream, fixture.Counting(0)))))
	file := fixture.Must(ipc.NewFileReader(strings.NewReader(written(t, bridge.ArrowFile, fixture.Counting(0)))))
	if !stream.Schema().HasField("n") || stream.Next() || !file.Schema().HasField("n") || file.NumRecords() != 0 {
		t.Error("an empty Arrow output must have its schema and no record")
	}
}

func TestArrowGathersSmallParts(t *testing.T) {
	s := fixture.Counting(1, 2, 0, 3, 50000, 4, 5)
	r := fixture.Must(ipc.NewReader(strings.NewReader(written(t, bridge.ArrowStream, s))))
	var got []string
	for r.Next() {
		got = append(got, fmt.Sprint(r.Record().NumRows(), " from ", r.Record().Column(0).ValueStr(0)))
	}
	if want := "[6 from 0 50000 from 6 9 from 50006]"; fmt.Sprint(got) != want {
		t.Errorf("got records %v, want %s", got, want)
	}
}

func TestTableFitsATerminal(t *testing.T) {
	for width, want := range map[int]string{
		51: "a b c d|1 row",
		41: "a b c d|1 row",
		40: "a b … d|1 row, 4 columns (3 shown)",
		30: "a … d|1 row, 4 columns (2 shown)",
		1:  "a …|1 row, 4 columns (1 shown)",
	} {
		s := fixture.Stream(fixture.Of("a", bigint, 1), fixture.Of("b", text, strings.Repeat("x", 30)),
			fixture.Of("c", bigint, 3), fixture.Of("d", bigint, 4))
		lines := strings.Split(written(t, bridge.TableWithin(width), s), "\n")
		got := strings.Join(strings.Fields(lines[0]), " ") + "|" + lines[4]
		if got != want || width > 1 && len([]rune(lines[2])) > width {
			t.Errorf("within %d:\n%s", width, strings.Join(lines, "\n"))
		}
	}
}

func TestTableShortens(t *testing.T) {
	for _, s := range []vector.Stream{fixture.Counting(1000), fixture.Counting(3, 30, 900, 60, 1, 6)} {
		golden(t, "long.table", written(t, bridge.Table, s))
	}
	wide := fixture.Of("a\x1b\u202e", text, strings.Repeat("x", 48), strings.Repeat("x", 49), strings.Repeat("日", 30))
	golden(t, "wide.table", written(t, bridge.Table, fixture.Stream(wide, fixture.Of("n", bigint, 1, 2, 3))))
}

func TestAwkwardNamesAndNaN(t *testing.T) {
	columns := []fixture.Column{fixture.Of("a,\"b\"\n", double, math.NaN()), fixture.Of("", text, "\x00\x7f")}
	got := written(t, bridge.CSV, fixture.Stream(columns...))
	if want := "\"a,\"\"b\"\"\n\",\"\"\nnan,\x00\x7f\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	var row map[string]string
	err := json.Unmarshal([]byte(written(t, bridge.JSONLines, fixture.Stream(columns...))), &row)
	if err != nil || row[columns[0].Name] != "NaN" || row[""] != "\x00\x7f" {
		t.Errorf("got %q, error %v, want NaN and the control characters as strings", row, err)
	}
	_, err = bridge.Write(t.Context(), io.Discard, bridge.JSONLines, fixture.Stream(columns[1], columns[1]), bridge.Limits{Workers: 1})
	fixture.WantError(t, err, "two columns named")
}

func TestInvalidUTF8(t *testing.T) {
	split := fixture.Of("s", text, "é", "\xc3", "\xa9") // valid as one buffer
	for name, format := range formats {
		for _, last := range []*fixture.Batches{fixture.Repeat(1, 1, split), fixture.Coded(split)} {
			s := fixture.Repeat(5, 2, fixture.Of("s", text, "a", "é", nil))
			s.Parts = append(s.Parts, append(s.Parts[0][:1:1], last.Parts[0]...))
			t.Run(name, func(t *testing.T) {
				_, err := bridge.Write(t.Context(), io.Discard, format, s, bridge.Limits{Workers: 3})
				fixture.WantError(t, err, `row 35, column "s": "\xc3" is not valid UTF-8`)
			})
		}
	}
}

func TestUnusedBadEntriesAndConstants(t *testing.T) {
	s := fixture.Coded(fixture.Of("s", text, "\xff", "b"), fixture.Of("k", bigint, 7, nil))
	columns := s.Parts[0][0].Columns
	clear(columns[0].Codes)
	columns[1].Dict.Reset(new(vector.Buffer).Slice(&columns[1].Dict.Values, 1, 1), 2)
	clear(columns[1].Codes)
	if got := written(t, bridge.CSV, s); got != "s,k\nb,7\nb,\n" {
		t.Errorf("got %q, want the rows b,7 and b,NULL", got)
	}
}

func TestFailingWriter(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	for _, format := range formats {
		_, err := bridge.Write(t.Context(), w, format, fixture.Counting(1e5, 1e5, 1e5), bridge.Limits{Workers: 2})
		fixture.WantError(t, err, "closed pipe")
	}
}

func TestEncodersAllocateNothing(t *testing.T) {
	for _, s := range []*fixture.Batches{
		fixture.Sales(1, 1), fixture.Repeat(1, 1, fixture.EveryType()...), fixture.Coded(fixture.EveryType()...),
	} {
		for name, format := range formats {
			encoder, p := fixture.Must(format(new(bytes.Buffer), s.Schema())).NewEncoder(), new(bridge.Packet)
			if n := testing.AllocsPerRun(5, func() {
				p.Reset()
				fixture.Must(0, encoder.Encode(p, s.Parts[0][0]))
			}); n != 0 {
				t.Errorf("%s: %v allocations a batch", name, n)
			}
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	s := fixture.Sales(16, 32)
	for _, name := range []string{"stream", "csv", "jsonl"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var rows int64
			for b.Loop() {
				rows += fixture.Must(bridge.Write(b.Context(), io.Discard, formats[name], s.Rewind(), bridge.Limits{}))
			}
			b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
