package parquet

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

func TestOnlyTrustworthyBoundsAreUsed(t *testing.T) {
	one, minusOne := []byte{1, 0, 0, 0}, []byte{255, 255, 255, 255}
	signed, unsigned := leafOf(t, format.Int32, 0, nil), leafOf(t, format.Int32, 0, &format.IntType{BitWidth: 32})
	text := leafOf(t, format.ByteArray, 0, &format.StringType{})
	decimal := leafOf(t, format.FixedLenByteArray, 4, &format.DecimalType{Precision: 9})
	for name, c := range map[string]struct {
		leaf      *leaf
		stats     statistics
		unordered bool
		writer    string
		want      string
	}{
		"none":               {leaf: signed, want: "{<nil> <nil> false false}"},
		"no NULLs":           {leaf: signed, stats: statistics{Nulls: thrift.New[int64](0)}, want: "{<nil> <nil> true false}"},
		"only NULLs":         {leaf: signed, stats: statistics{Nulls: thrift.New[int64](5)}, want: "{<nil> <nil> false true}"},
		"old and signed":     {leaf: signed, stats: statistics{SignedMin: minusOne, SignedMax: one}, want: "{-1 1 false false}"},
		"old and unsigned":   {leaf: unsigned, stats: statistics{SignedMin: minusOne, SignedMax: one}, want: "{<nil> <nil> false false}"},
		"new and unsigned":   {leaf: unsigned, stats: statistics{Min: one, Max: minusOne}, want: "{1 4294967295 false false}"},
		"old text":           {leaf: text, stats: statistics{SignedMin: one}, want: "{<nil> <nil> false false}"},
		"new text":           {leaf: text, stats: statistics{Min: []byte{}, Max: []byte{9}}, want: "{[] [9] false false}"},
		"text with no order": {leaf: text, stats: statistics{Min: one}, unordered: true, want: "{<nil> <nil> false false}"},
		"wrong length":       {leaf: signed, stats: statistics{Min: one[:3], Max: one}, want: "{<nil> 1 false false}"},
		"decimal":            {leaf: decimal, stats: statistics{Min: minusOne}, want: "{-1 <nil> false false}"},
		"INT96": {
			leaf: leafOf(t, format.Int96, 0, nil), stats: statistics{Min: make([]byte, 12)}, want: "{<nil> <nil> false false}",
		},
		"overcounted NULLs": {
			leaf: signed, stats: statistics{Nulls: thrift.New[int64](5)}, writer: "Polars", want: "{<nil> <nil> false false}",
		},
		"misordered decimal": {
			leaf: decimal, stats: statistics{Min: minusOne}, writer: "parquet-cpp version 1.5.1", want: "{<nil> <nil> false false}",
		},
	} {
		f := file{
			columns: []*node{{leaf: c.leaf, field: arrow.Field{Type: c.leaf.logical, Nullable: true}}},
			groups:  []scan.Group{{Rows: 5}},
			footer:  footer{CreatedBy: c.writer, RowGroups: []rowGroup{{Chunks: []columnChunk{{Meta: chunkMeta{Statistics: c.stats}}}}}},
		}
		if !c.unordered {
			f.footer.ColumnOrders = []format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}
		}
		b := f.Bounds(0, 0)
		if got := fmt.Sprintf("{%v %v %v %v}", b.Min, b.Max, b.NoNulls, b.AllNulls); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyBoundsThatOccurAreExact(t *testing.T) {
	const oldDuckDB, newDuckDB = "DuckDB version v1.5.1 (build 7dbb2e6)", "DuckDB version v2.0.0 (build d54cbbe3df)"
	number, text := leafOf(t, format.Int32, 0, nil), leafOf(t, format.ByteArray, 0, &format.StringType{})
	for name, c := range map[string]struct {
		leaf         *leaf
		writer       string
		marked, want bool
	}{
		"text":               {text, newDuckDB, true, true},
		"unmarked":           {text, newDuckDB, false, false},
		"perhaps an enum":    {text, oldDuckDB, true, false},
		"surely not an enum": {number, oldDuckDB, true, true},
	} {
		bound := make([]byte, 4)
		stats := statistics{Nulls: thrift.New[int64](2), Min: bound, Max: bound, ExactMin: true, ExactMax: c.marked}
		f := file{
			columns: []*node{{leaf: c.leaf, field: arrow.Field{Type: c.leaf.logical, Nullable: true}}},
			footer: footer{
				CreatedBy: c.writer, ColumnOrders: []format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}},
				RowGroups: []rowGroup{{Chunks: []columnChunk{{Meta: chunkMeta{Statistics: stats}}}}},
			},
		}
		if nulls, exact := f.Exact(0, 0); exact != c.want || exact && nulls != 2 {
			t.Errorf("%s: got %d NULLs, exact %v, want exact %v, and then 2", name, nulls, exact, c.want)
		}
	}
}

func TestInt96FollowsItsWriter(t *testing.T) {
	const year1, year2020 = 1_721_426, 2_458_850 // Julian day numbers of 1 January
	for _, c := range []struct {
		spark      string // keys and values in the footer
		unit       scan.TimestampUnit
		day, nanos int
		want       string
	}{
		{day: year2020, nanos: 1, want: "2020-01-01T00:00:00.000000001Z"},
		{day: year1, want: "pass scan.MicrosecondTimestamps"},
		{day: year1, nanos: 1001, unit: scan.MicrosecondTimestamps, want: "0001-01-01T00:00:00.000001Z"},
		{spark: "version 4.1.2", day: year1, want: "0001-01-01T00:00:00Z"},
		{spark: "version 4.1.2", day: year2020, nanos: 1, want: "pass scan.NanosecondTimestamps"},
		{spark: "version 4.1.2 legacyINT96 - timeZone UTC", day: year1 - 2, want: "0001-01-01T00:00:00Z"},
		{spark: "version 2.4.8", day: year1, want: "ambiguous"},
		{spark: "version 2.4.8", day: year2020, want: "2020-01-01T00:00:00Z"},
	} {
		var f footer
		for words := strings.Fields(c.spark); len(words) > 0; words = words[2:] {
			f.KeyValues = append(f.KeyValues, format.KeyValue{Key: "org.apache.spark." + words[0], Value: words[1]})
		}
		rules := timeRulesOf(&f, c.unit)
		data := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(c.nanos)), uint32(c.day))
		src := &vector.Vector{Len: 1, Data: data, Starts: []uint32{0}, Ends: []uint32{int96Size}}
		dst := new(vector.Buffer).Flat(arrow.PrimitiveTypes.Int64, 1)
		err := rules.int96(dst, src)
		got := fmt.Sprint(err)
		if value := vector.Values[int64](dst)[0]; err == nil && rules.clock.Unit == arrow.Microsecond {
			got = time.UnixMicro(value).UTC().Format(time.RFC3339Nano)
		} else if err == nil {
			got = time.Unix(0, value).UTC().Format(time.RFC3339Nano)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s, want %s in it", c, got, c.want)
		}
	}
}
