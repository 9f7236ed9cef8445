package doris_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/doris"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/doristest"
	"github.com/sluice/sluice/vector"
)

var (
	text, long, double = arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float64
	day                = arrow.FixedWidthTypes.Date32
	naive              = &arrow.TimestampType{Unit: arrow.Nanosecond}
	zoned              = &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "UTC"}
)

func TestValues(test *testing.T) {
	const bad, never = "a bad row", "refused"
	for _, c := range []struct {
		from     arrow.DataType
		value    any
		to, want string
	}{
		{arrow.FixedWidthTypes.Boolean, true, "boolean", "1"},
		{arrow.FixedWidthTypes.Boolean, false, "tinyint", "0"},
		{long, 2, "boolean", never},
		{long, nil, "int", "NULL"},
		{long, nil, "int not null", bad},
		{long, -128, "tinyint", "-128"},
		{long, 128, "tinyint", bad},
		{long, -32769, "smallint", bad},
		{long, math.MinInt64, "bigint", "-9223372036854775808"},
		{arrow.PrimitiveTypes.Uint64, uint64(math.MaxUint64), "bigint", bad},
		{arrow.PrimitiveTypes.Uint64, uint64(math.MaxUint64), "largeint", "18446744073709551615"},
		{double, 1e20, "largeint", "100000000000000000000"},
		{double, 3.0, "int", "3"},
		{double, 3.5, "int", bad},
		{double, 0.1, "float", "0.1"},
		{double, 0.123456789, "float", bad},
		{double, 5e-324, "double", "5e-324"},
		{double, math.NaN(), "double", bad},
		{double, math.Inf(-1), "double", bad},
		{arrow.PrimitiveTypes.Float32, 0.1, "double", "0.10000000149011612"},
		{long, 1<<53 + 1, "double", bad},
		{double, -0.25, "decimal(2,2)", "-0.25"},
		{double, 0.125, "decimal(9,2)", bad},
		{long, 1000, "decimal(5,2)", bad},
		{fixture.Decimal(10, 4), "12.3400", "decimal(4,2)", "12.34"},
		{fixture.Decimal(10, 4), "12.3450", "decimal(4,2)", bad},
		{text, "12", "int", never},
		{day, -719162, "date", "0001-01-01"},
		{day, 2932897, "date", bad},
		{day, 1, "datetime", "1970-01-02 00:00:00"},
		{naive, -1_000_000, "datetime(3)", "1969-12-31 23:59:59.999"},
		{naive, 1_000, "datetime(3)", bad},
		{naive, 1, "datetime(6)", bad},
		{naive, 0, "date", never},
		{zoned, math.MaxInt64, "datetime(6)", bad},
		{zoned, 1500, "datetime(1)", "1970-01-01 00:00:01.5"},
		{text, "", "string", ""},
		{text, `\N`, "string", `\N`},
		{text, "null", "string", "null"},
		{text, "\ufeffa\t\"b\",\r\n\\\x00\u2028😀", "string", "\ufeffa\t\"b\",\r\n\\\x00\u2028😀"},
		{text, "\xff", "string", bad},
		{text, "äö", "varchar(4)", "äö"},
		{text, "äöü", "varchar(4)", bad},
		{text, "a\x00b", "char(5)", bad},
		{long, 12345, "varchar(4)", bad},
		{long, 12345, "string", "12345"},
		{arrow.BinaryTypes.Binary, "YQ==", "string", never},
		{text, "{\n\"a\": [1, 2]}", "json", `{"a":[1,2]}`},
		{text, "true", "json", bad},
		{text, `{},"__op":1`, "json", bad},
		{text, "[1]", "array", never},
		{text, `{"a":1}`, "variant", `{"a":1}`},
		{text, `{"a":1}`, "variant(1)", never},
		{text, `[0.30000000000000004,-1.50E+30,0.0e0,-9223372036854775808,18446744073709551615]`, "json",
			`[0.30000000000000004,-1.50E+30,0.0e0,-9223372036854775808,18446744073709551615]`},
		{text, `["\"99999999999999.99"]`, "json", `["\"99999999999999.99"]`},
		{text, `["\\",99999999999999.99]`, "json", bad},
		{text, `{"a":18446744073709551617}`, "variant", bad},
		{text, `[1e400]`, "json", bad},
		{text, `[1e-400]`, "json", bad},
		{arrow.Null, nil, "date", "NULL"},
		{arrow.Null, nil, "boolean", "NULL"},
		{arrow.Null, nil, "json", "NULL"},
		{arrow.Null, nil, "array", "NULL"},
		{arrow.Null, nil, "date not null", bad},
	} {
		t := start(test, doristest.LatestDoris, "v "+c.to)
		_, err := t.send(t.Context(), fixture.Repeat(1, 1, fixture.Of("v", c.from, c.value)), bridge.Destination{NoProgress: true})
		got := strings.Join(t.Rows(), "\n")
		if _, ok := errors.AsType[*bridge.RowError](err); ok {
			got += bad
		} else if err != nil && strings.Contains(err.Error(), "cannot be loaded into") {
			got += never
		}
		if got != c.want || err != nil && got == "" {
			t.Errorf("%v to %s: got %q and %v, want %q", c.value, c.to, got, err, c.want)
		}
	}
}

func (t *trial) want(source vector.Stream, rows ...string) {
	t.Helper()
	if _, err := t.send(t.Context(), source, bridge.Destination{}); err != nil || !slices.Equal(t.Rows(), rows) {
		t.Errorf("got %q and %v, want %q", t.Rows(), err, rows)
	}
}

func TestNestedValuesAndDictionaries(t *testing.T) {
	list := func(name string) fixture.Column {
		return fixture.FromJSON(name, arrow.ListOf(text), `[["a\"", null], null]`)
	}
	start(t, doristest.StarRocks, "a json", "b string").want(fixture.Stream(list("a"), list("b")), `["a\"",null]|["a\"",null]`, "NULL|NULL")
	start(t, doristest.Doris, "s string", "n int").want(
		fixture.Coded(fixture.Of("s", text, "x", nil, "y"), fixture.Of("n", long, 1, 2, nil)), "x|1", "NULL|2", "y|NULL")
}

func TestNestedDecimalsKeepTheirDigits(test *testing.T) {
	source := func() vector.Stream {
		return fixture.Stream(fixture.FromJSON("v", arrow.ListOf(fixture.Decimal(30, 2)), `[["12.50"], ["99999999999999.99"]]`))
	}
	t := start(test, doristest.StarRocks, "v json")
	_, err := t.send(t.Context(), source(), bridge.Destination{})
	fixture.WantError(t, err, "row 2", "99999999999999.99", "would round")
	start(test, doristest.StarRocks, "v string").want(source(), "[12.50]", "[99999999999999.99]")
}

func TestFractionsOfASecond(test *testing.T) {
	source := func() vector.Stream { return fixture.Stream(fixture.Of("at", naive, 0, 500_000_000)) }
	t := start(test, doristest.Doris, "at datetime(3)")
	_, err := t.send(t.Context(), source(), bridge.Destination{})
	fixture.WantError(t, err, "row 2", "datetime_scale=N")
	t.url += "?datetime_scale=3"
	t.want(source(), "1970-01-01 00:00:00", "1970-01-01 00:00:00.5")
	start(test, doristest.StarRocks, "at datetime(6)").want(source(), "1970-01-01 00:00:00", "1970-01-01 00:00:00.5")
}

func TestTimeZone(test *testing.T) {
	for zone, want := range map[string]string{"UTC": "00", "Asia/Shanghai": "08"} {
		t := start(test, doristest.Doris, "a datetime", "b datetime")
		t.url += "?timezone=" + zone
		t.want(fixture.Stream(fixture.Of("a", zoned, 0), fixture.Of("b", naive, 0)), "1970-01-01 "+want+":00:00|1970-01-01 00:00:00")
		if got := t.Loads()[0].Header.Get("timezone"); got != zone {
			t.Errorf("the header says %s", got)
		}
	}
}

func TestNamesStayText(test *testing.T) {
	const odd = "a`,b=sleep(1),`\"ü"
	t := start(test, doristest.Doris, "other int", odd+" int", "Qty int")
	t.Table = "a/../b?c#d %@"
	t.want(fixture.Stream(fixture.Of("qty", long, 1), fixture.Of(odd, long, 2)), "DEFAULT|2|1")
	for _, name := range []string{"a\r\nstrict_mode: false", "\xff", "", "__op", "__DORIS_DELETE_SIGN__"} {
		if _, _, err := doris.NewEncoder(arrow.NewSchema([]arrow.Field{{Name: name, Type: long}}, nil), nil, nil); err == nil {
			t.Errorf("%q passes", name)
		}
	}
}

func TestEncoderTakesArrowsOtherForms(t *testing.T) {
	record := fixture.Record(fixture.FromJSON("a", &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: long}, `[7]`),
		fixture.FromJSON("b", arrow.BinaryTypes.LargeString, `["x"]`))
	encoder, _, err := doris.NewEncoder(record.Schema(), nil, nil)
	var packet bridge.Packet
	if err == nil {
		err = encoder.Encode(&packet, fixture.Must(vector.FromRecord(record)))
	}
	if string(packet.Data) != `{"a":7,"b":"x"}`+"\n" {
		t.Errorf("got %s and %v, want one line with a = 7 and b = x", packet.Data, err)
	}
}

func TestLongNamesMakeNoLargePackets(test *testing.T) {
	name := strings.Repeat("n", 60)
	t := start(test, doristest.Doris, name+" boolean")
	flags := fixture.Of(name, arrow.FixedWidthTypes.Boolean, slices.Repeat([]any{true}, 1000)...)
	r := fixture.Must(t.send(t.Context(), fixture.Stream(flags), bridge.Destination{PacketBytes: 10_000}))
	if r.RowsLoaded != 1000 || r.Bytes/r.Packets > 30_000 || r.Packets > 4 {
		t.Errorf("got %+v, want 1000 rows in up to 4 packets of up to 30,000 bytes", r)
	}
}

func BenchmarkEncoder(b *testing.B) {
	sales := fixture.Sales(1, 1)
	encoder, _, err := doris.NewEncoder(sales.Schema(), nil, nil)
	if err != nil {
		b.Fatal(err)
	}
	var packet bridge.Packet
	b.ReportAllocs()
	for b.Loop() {
		packet.Reset()
		if err := encoder.Encode(&packet, sales.Parts[0][0]); err != nil {
			b.Fatal(err)
		}
	}
	b.SetBytes(int64(packet.Size()))
	b.ReportMetric(float64(b.N*packet.Rows)/b.Elapsed().Seconds(), "rows/s")
}
