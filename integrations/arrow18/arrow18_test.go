package arrow18_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/integrations/arrow18"
	"github.com/sluice/sluice/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func recordOf(allocator memory.Allocator, rows string, fields ...arrow.Field) arrow.RecordBatch {
	metadata := arrow.MetadataFrom(map[string]string{"origin": "test"})
	record, _, err := array.RecordFromJSON(allocator, arrow.NewSchema(fields, &metadata), strings.NewReader(rows))
	return must(record, err)
}

var (
	text    = arrow.BinaryTypes.String
	integer = arrow.PrimitiveTypes.Int32
)

func TestRecordsCrossAndReturnInTheSameMemory(t *testing.T) {
	fields := []arrow.Field{{Name: "a", Type: integer, Nullable: true}, {Name: "b", Type: text, Nullable: true}}
	for _, c := range []struct {
		of    arrow.DataType
		value string
	}{
		{arrow.Null, `null`},
		{arrow.FixedWidthTypes.Boolean, `true`},
		{integer, `7`},
		{text, `"north"`},
		{arrow.BinaryTypes.LargeString, `"north"`},
		{&arrow.Decimal128Type{Precision: 12, Scale: 2}, `"10.50"`},
		{&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, `"2026-01-31T08:00:00Z"`},
		{&arrow.DictionaryType{IndexType: integer, ValueType: text}, `"north"`},
		{arrow.ListOf(&arrow.DictionaryType{IndexType: integer, ValueType: text}), `["x", null, "x"]`},
		{arrow.ListViewOf(integer), `[1, 2]`},
		{arrow.StructOf(fields...), `{"a": 1, "b": "x"}`},
		{arrow.MapOf(text, integer), `[{"key": "k", "value": 1}]`},
		{arrow.DenseUnionOf(fields, []arrow.UnionTypeCode{3, 5}), `[5, "x"]`},
		{extensions.NewUUIDType(), `"123e4567-e89b-12d3-a456-426614174000"`},
	} {
		t.Run(c.of.String(), func(t *testing.T) {
			allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
			defer allocator.AssertSize(t, 0)
			rows := strings.ReplaceAll(`[{"x": V}, {"x": null}, {"x": V}]`, "V", c.value)
			whole := recordOf(allocator, rows, arrow.Field{Name: "x", Type: c.of, Nullable: true})
			original := whole.NewSlice(1, 3)
			whole.Release()
			want, schema := string(must(original.MarshalJSON())), original.Schema()
			var starts []*byte
			for _, buffer := range original.Column(0).Data().Buffers() {
				starts = append(starts, start(buffer))
			}

			old := must(arrow18.To14(original))
			original.Release()
			back := must(arrow18.To18(old))
			old.Release()
			defer back.Release()
			if got := string(must(back.MarshalJSON())); got != want || !back.Schema().Metadata().Equal(schema.Metadata()) ||
				!arrow.TypeEqual(back.Column(0).DataType(), c.of) {
				t.Errorf("got %s of %v, want %s of %v", got, back.Schema(), want, schema)
			}
			for i, buffer := range back.Column(0).Data().Buffers() {
				if start(buffer) != starts[i] {
					t.Errorf("buffer %d was copied", i)
				}
			}
		})
	}
}

func start(buffer *memory.Buffer) *byte {
	if buffer == nil || buffer.Len() == 0 {
		return nil
	}
	return &buffer.Bytes()[0]
}

func TestTypesThatV14LacksAreRefused(t *testing.T) {
	for _, lacking := range []arrow.DataType{
		arrow.BinaryTypes.StringView, arrow.ListOf(arrow.BinaryTypes.BinaryView),
		&arrow.Decimal32Type{Precision: 5}, &arrow.Decimal64Type{Precision: 12},
	} {
		record := recordOf(memory.DefaultAllocator, `[{"n": 1}]`, arrow.Field{Name: "n", Type: integer},
			arrow.Field{Name: "x", Type: lacking, Nullable: true})
		if _, err := arrow18.To14(record); err == nil || !strings.Contains(err.Error(), `column "x"`) {
			t.Errorf("%s: got %v, want an error that names the column", lacking, err)
		}
	}
}

func TestV18sParquetReaderWorksBesideSluice(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	sales := recordOf(allocator, `[{"region": "north", "qty": 12}, {"region": "north"}, {"region": "north", "qty": 40}]`,
		arrow.Field{Name: "region", Type: text}, arrow.Field{Name: "qty", Type: integer, Nullable: true})
	defer sales.Release()
	var stored bytes.Buffer
	writer := must(pqarrow.NewFileWriter(sales.Schema(), &stored, nil, pqarrow.DefaultWriterProps()))
	must(0, writer.Write(sales))
	must(0, writer.Close())

	// v18 reads, and sluice aggregates.
	parquetFile := must(file.NewParquetReader(bytes.NewReader(stored.Bytes())))
	defer parquetFile.Close()
	reader := must(pqarrow.NewFileReader(parquetFile, pqarrow.ArrowReadProperties{BatchSize: 2}, allocator))
	records := must(reader.GetRecordReader(t.Context(), nil, nil))
	defer records.Release()
	old := must(arrow18.ReaderTo14(records))
	defer old.Release()
	groups := must(agg.Group(vector.FromReader(old), agg.Spec{Keys: []int{0}, Calls: []agg.Call{{Function: "sum", Args: []int{1}}}}))
	var csv strings.Builder
	if _, err := bridge.Write(t.Context(), &csv, bridge.CSV, groups, bridge.Limits{}); csv.String() != "region,sum\nnorth,52\n" {
		t.Errorf("got %q, %v, want north with the sum 52", csv.String(), err)
	}

	// sluice reads, and v18 gets the records.
	result := must(sluice.Query(t.Context(), "SELECT * FROM 'sales'", sluice.ReaderAt(bytes.NewReader(stored.Bytes()), int64(stored.Len()))))
	defer result.Close()
	read := must(result.Records(t.Context()))
	defer read.Release()
	current := must(arrow18.ReaderTo18(read))
	defer current.Release()
	if !current.Next() || !array.RecordEqual(current.RecordBatch(), sales) || current.Next() || current.Err() != nil {
		t.Errorf("got %v, %v, want just %v", current.RecordBatch(), current.Err(), sales)
	}
}
