package parquet_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	pq "github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	reader "github.com/sluice/sluice/scan/parquet"
	"github.com/sluice/sluice/vector"
)

func written(t *testing.T, s vector.Stream) *pq.File {
	var out bytes.Buffer
	fixture.Must(bridge.Write(t.Context(), &out, parquet.Format, s, bridge.Limits{Workers: 2}))
	return fixture.Must(pq.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len())))
}

func TestEveryType(t *testing.T) {
	want := string(fixture.Must(os.ReadFile("testdata/types.txt")))
	for _, s := range []vector.Stream{fixture.Stream(fixture.EveryType()...), fixture.Coded(fixture.EveryType()...)} {
		file, rows := written(t, s), make([]pq.Row, 5)
		n, _ := pq.NewReader(file).ReadRows(rows)
		var got strings.Builder
		for i, field := range file.Schema().Fields() {
			fmt.Fprint(&got, field.Name(), " ", field.Type())
			for _, row := range rows[:n] {
				fmt.Fprintf(&got, " %q", row[i].String())
			}
			got.WriteByte('\n')
		}
		if got.String() != want {
			t.Errorf("got\n%s", &got)
		}
	}
}

func TestRowGroupsSpanParts(t *testing.T) {
	file := written(t, fixture.Counting(1, 700000, 0, 500000, 9))
	if len(file.RowGroups()) != 2 || file.NumRows() != 1200010 {
		t.Fatalf("got %d rows in %d groups, want 1200010 in 2", file.NumRows(), len(file.RowGroups()))
	}
	reader, rows := pq.NewReader(file), make([]pq.Row, 1)
	for _, row := range []int64{0, 700001, 1200009} {
		fixture.Must(0, reader.SeekToRow(row))
		if n, _ := reader.ReadRows(rows); n != 1 || rows[0][0].Int64() != row {
			t.Errorf("row %d is %v", row, rows[0])
		}
	}
}

func TestEmptyResult(t *testing.T) {
	if file := written(t, fixture.Counting()); file.NumRows() != 0 || file.Schema().Fields()[0].Name() != "n" {
		t.Errorf("got %d rows of %v, want none, of the column n", file.NumRows(), file.Schema())
	}
}

func TestRefusals(t *testing.T) {
	text := fixture.Of("s", arrow.BinaryTypes.String, "a", "\xff")
	for want, s := range map[string]vector.Stream{
		`row 2, column "s"`:   fixture.Stream(text),
		"row 2, column \"l\"": fixture.Stream(fixture.FromJSON("l", arrow.ListOf(arrow.FixedWidthTypes.Time32s), `[[], [0, 9999999]]`)),
		"two columns":         fixture.Stream(text, text),
		"milliseconds":        fixture.Stream(fixture.Of("t", arrow.FixedWidthTypes.Timestamp_s, math.MaxInt64/999)),
	} {
		_, err := bridge.Write(t.Context(), io.Discard, parquet.Format, s, bridge.Limits{Workers: 1})
		fixture.WantError(t, err, want)
	}
}

func BenchmarkWrite(b *testing.B) {
	s, rows := fixture.Sales(8, 32), int64(0)
	for b.Loop() {
		rows += fixture.Must(bridge.Write(b.Context(), io.Discard, parquet.Format, s.Rewind(), bridge.Limits{}))
	}
	b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
}

func TestNestedTypes(t *testing.T) {
	var out bytes.Buffer
	fixture.Must(bridge.Write(t.Context(), &out, parquet.Format, fixture.Coded(fixture.Nested()...), bridge.Limits{Workers: 2}))
	file := fixture.Must(reader.Format.Open(bytes.NewReader(out.Bytes()), int64(out.Len()), scan.FileOptions{}))
	for i, column := range fixture.Nested() {
		want := fixture.Must(vector.FromArrow(column.Array))
		got := fixture.Must(fixture.Must(file.OpenColumn(0, i, nil)).Read(0, want.Len, nil))
		if want.Kind != vector.Union && format.TypeName(got.Type) != format.TypeName(want.Type) {
			t.Errorf("got %s, want %s", got.Type, want.Type)
		}
		for row := range want.Len {
			if got, want := value.Describe(got, row), value.Describe(want, row); got != want && got != strconv.Quote(want) {
				t.Errorf("%s, row %d: got %s, want %s", column.Name, row, got, want)
			}
		}
	}
}

// The dictionary fills up in the course of the chunk, so later pages are plain.
func TestManyValuesAndTheirBounds(t *testing.T) {
	const rows = 300_000
	numbers, texts := make([]any, rows), make([]any, rows)
	for row := range rows {
		if n := row % (1 + row*row/1_000_000); row%7 != 0 {
			numbers[row], texts[row] = n-5, fmt.Sprintf("%06d", n)
		}
	}
	file := written(t, fixture.Stream(
		fixture.Of("n", arrow.PrimitiveTypes.Int64, numbers...), fixture.Of("s", arrow.BinaryTypes.String, texts...)))
	type record struct {
		N *int64  `parquet:"n"`
		S *string `parquet:"s"`
	}
	got, greatest := make([]record, rows), int64(0)
	if n, _ := pq.NewGenericReader[record](file).Read(got); n != rows {
		t.Fatalf("got %d rows, want %d", n, rows)
	}
	for row, r := range got {
		if r.N == nil && r.S == nil && numbers[row] == nil {
			continue
		} else if r.N == nil || r.S == nil || numbers[row] != int(*r.N) || texts[row] != *r.S {
			t.Fatalf("row %d is %+v", row, r)
		}
		greatest = max(greatest, *r.N)
	}
	for i, want := range []string{fmt.Sprint(-5, greatest), fmt.Sprintf("000000 %06d", greatest+5)} {
		chunk := file.RowGroups()[0].ColumnChunks()[i].(*pq.FileColumnChunk)
		if least, most, _ := chunk.Bounds(); least.String()+" "+most.String() != want || chunk.NullCount() != (rows+6)/7 {
			t.Errorf("column %d: got %v to %v and %d NULLs, want %s", i, least, most, chunk.NullCount(), want)
		}
	}
}
