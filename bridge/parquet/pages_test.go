package parquet_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	pq "github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/bridge/parquet"
)

// Another reader finds each page where the index says, with values within its bounds.
func TestPagesAndTheirIndex(t *testing.T) {
	const rows = 60_000
	columns := []struct {
		typ   arrow.DataType
		value func(row int) any
	}{
		{arrow.PrimitiveTypes.Int64, func(row int) any { return row*row - 1<<30 }},
		{arrow.PrimitiveTypes.Int64, func(row int) any { return math.MinInt64 + row/2*2 + row }},
		{arrow.PrimitiveTypes.Int64, func(row int) any { return row % 3000 * (1 + row/3000) }},
		{arrow.BinaryTypes.String, func(row int) any { return fmt.Sprint(row/2, strings.Repeat("-", row/2%150)) }}, // which fills the dictionary
		{arrow.BinaryTypes.String, func(row int) any { return fmt.Sprint(row) }},
		{arrow.PrimitiveTypes.Float64, func(row int) any { return math.Copysign(float64(row%4/2), float64(row%2)-0.5) }},
		{arrow.BinaryTypes.String, func(row int) any { return strings.Repeat("é", row%200) + fmt.Sprint(row%7) }},
		{arrow.BinaryTypes.String, func(row int) any { return map[bool]any{true: ""}[row > rows/2] }},
	}
	var arrays []fixture.Column
	for i, column := range columns {
		values := make([]any, rows)
		for row := range values {
			if row%11 != 0 {
				values[row] = column.value(row)
			}
		}
		arrays = append(arrays, fixture.Of(fmt.Sprint("c", i), column.typ, values...))
	}
	for with, codec := range map[bridge.Compression]meta.CompressionCodec{
		bridge.Zstd: meta.Zstd, bridge.Snappy: meta.Snappy, bridge.Gzip: meta.Gzip, bridge.Uncompressed: meta.Uncompressed,
	} {
		var out bytes.Buffer
		fixture.Must(bridge.Write(t.Context(), &out, bridge.Compressed(parquet.Format, with), fixture.Stream(arrays...), bridge.Limits{Workers: 2}))
		file := fixture.Must(pq.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len())))
		first := file.Metadata().RowGroups[0].Columns[0].MetaData
		if first.Codec != codec || slices.Contains(first.Encoding, meta.DeltaBinaryPacked) != (with == bridge.Zstd) {
			t.Errorf("%s: got %v in %v", with, first.Encoding, first.Codec)
		}
		varied := file.Metadata().RowGroups[0].Columns[3].MetaData.Encoding
		if !slices.Contains(varied, meta.RLEDictionary) || slices.Contains(varied, meta.DeltaLengthByteArray) != (with == bridge.Zstd) {
			t.Errorf("%s: strings that fill their dictionary have %v", with, varied)
		}
		for i, chunk := range file.RowGroups()[0].ColumnChunks() {
			if got := checkPages(t, chunk, columns[i].value); got != rows {
				t.Errorf("%s, column %d: got %d rows", with, i, got)
			}
		}
	}
}

func checkPages(t *testing.T, chunk pq.ColumnChunk, want func(row int) any) (row int) {
	bounds, offsets, pages := fixture.Must(chunk.ColumnIndex()), fixture.Must(chunk.OffsetIndex()), chunk.Pages()
	defer pages.Close()
	if offsets.NumPages() < 4 {
		t.Errorf("there are only %d pages", offsets.NumPages())
	}
	for i := range offsets.NumPages() {
		fixture.Must(0, pages.SeekToRow(offsets.FirstRowIndex(i)))
		page := fixture.Must(pages.ReadPage())
		values := make([]pq.Value, page.NumValues())
		_, _ = page.Values().ReadValues(values)
		if bounds.NullCount(i) != page.NumNulls() || bounds.NullPage(i) != (page.NumNulls() == page.NumValues()) {
			t.Fatalf("column %d, page %d: the index has %d NULLs of %d", chunk.Column(), i, bounds.NullCount(i), page.NumNulls())
		}
		for _, v := range values {
			var expected pq.Value
			if row%11 != 0 {
				expected = pq.ValueOf(want(row))
			}
			compare := chunk.Type().Compare
			if v.IsNull() != expected.IsNull() || !v.IsNull() &&
				(!bytes.Equal(v.Bytes(), expected.Bytes()) || compare(v, bounds.MinValue(i)) < 0 || compare(v, bounds.MaxValue(i)) > 0) {
				t.Fatalf("column %d, row %d: got %v, want %v within %v and %v", chunk.Column(), row, v, expected, bounds.MinValue(i), bounds.MaxValue(i))
			}
			row++
		}
	}
	return row
}

func TestNaNLeavesNoBounds(t *testing.T) {
	chunk := written(t, fixture.Stream(fixture.Of("f", arrow.PrimitiveTypes.Float64, 1.0, math.NaN()))).Metadata().RowGroups[0].Columns[0]
	if chunk.ColumnIndexOffset != 0 || chunk.OffsetIndexOffset == 0 || chunk.MetaData.Statistics.MaxValue != nil {
		t.Errorf("got %+v", chunk)
	}
}
