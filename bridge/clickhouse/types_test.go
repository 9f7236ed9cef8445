package clickhouse_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/clickhouse"
	"github.com/sluice/sluice/bridge/internal/fixture"
)

var (
	int64s, uint64s = arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint64
	doubles, texts  = arrow.PrimitiveTypes.Float64, arrow.BinaryTypes.String
	days, bools     = arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Boolean
	instants        = arrow.FixedWidthTypes.Timestamp_ms
	clocks          = &arrow.TimestampType{Unit: arrow.Second}
	nanos           = &arrow.TimestampType{Unit: arrow.Nanosecond}
	pairs           = arrow.StructOf(arrow.Field{Name: "a", Type: int64s, Nullable: true}, arrow.Field{Name: "b c", Type: texts, Nullable: true})
)

func of(t arrow.DataType, values ...any) fixture.Column { return fixture.Of("x", t, values...) }

func ofJSON(t arrow.DataType, rows string) fixture.Column { return fixture.FromJSON("x", t, rows) }

// A conversion has values that fit a type, as a server shows them, and values that do not.
type conversion struct {
	to       string
	fit      fixture.Column
	shown    string
	misfits  fixture.Column
	isRecent bool // whether 18.16 lacks the type
}

func allConversions() []conversion {
	nines, none := strings.Repeat("9", 38), of(int64s)
	return []conversion{
		{"Int8", of(int64s, -128, 127), "-128 127", of(int64s, -129, 128, nil), false},
		{"Int32", of(doubles, -2147483648, 7), "-2147483648 7", of(doubles, 1.5, 2147483648, "NaN", "+Inf", 1e300, 1e-300), false},
		{"Int64", of(uint64s, 0, math.MaxInt64), "0 9223372036854775807", of(uint64s, uint64(1<<63)), false},
		{"Int64", of(doubles, 1<<62), "4611686018427387904", of(doubles, uint64(1<<63)), false},
		{"UInt16", of(fixture.Decimal(9, 2), "65535.00", 0), "65535 0", of(fixture.Decimal(9, 2), "0.01", -1, 65536), false},
		{"UInt8", of(bools, true, false), "1 0", none, false},
		{"UInt32", of(arrow.PrimitiveTypes.Int16, 0, 32767), "0 32767", of(arrow.PrimitiveTypes.Int16, -1), false},
		{"UInt64", of(texts, "18446744073709551615", "1e3", "007"), "18446744073709551615 1000 7",
			of(texts, "18446744073709551616", "-1", "", "1.5", "x", "1e9999"), false},
		{"Nullable(UInt64)", of(int64s, math.MaxInt64, nil), `9223372036854775807 \N`, of(int64s, -1), false},
		{"Int128", of(fixture.Decimal(38, 0), "-"+nines, -1), "-" + nines + " -1", of(fixture.Decimal(38, 1), "0.5"), true},
		{"Int256", of(int64s, -2, math.MaxInt64), "-2 9223372036854775807", of(texts, nines+nines+"9"), true},
		{"UInt256", of(uint64s, uint64(math.MaxUint64)), "18446744073709551615", of(int64s, -1), true},
		{"Bool", of(int64s, 0, 1), "false true", of(int64s, 2, -1), true},
		{"Decimal(4, 2)", of(fixture.Decimal(9, 3), "-99.99", "0.01"), "-99.99 0.01", of(fixture.Decimal(9, 3), 100, -100, "0.001"), false},
		{"Decimal(18, 2)", of(doubles, 0.11, -1234.56), "0.11 -1234.56", of(doubles, 0.30000000000000004, 1e16), false},
		{"Decimal(38, 2)", of(fixture.Decimal(30, 2), "-0.01"), "-0.01", of(fixture.Decimal(38, 0), nines), false},
		{"Decimal(20, 2)", of(fixture.Decimal(38, 2), "-999999999999999999.99"), "-999999999999999999.99", of(int64s, int64(1e18)), false},
		{"Decimal(76, 38)", of(texts, "-"+nines+"."+nines, "2.500"), "-" + nines + "." + nines + " 2.5", of(texts, "1e38", "1e-39"), true},
		{"Float32", of(doubles, 0.1, "-Inf"), "0.1 -inf", of(doubles, 0.123456789, 1e300), false},
		{"Float32", of(texts, "0.1", "NaN"), "0.1 nan", of(texts, "0.123456789", "x"), false},
		{"Float64", of(int64s, 1<<53), "9007199254740992", of(int64s, 1<<53+1), false},
		{"Date", of(days, 1, 49000), "1970-01-02 2104-02-28", of(days, -1, 65536, math.MaxInt32), false},
		{"Date32", of(days, -25567, 120529), "1900-01-01 2299-12-31", of(days, -25568, 120530), true},
		{"DateTime", of(instants, 1000, 4000_000_000_000), "1970-01-01_00:00:01 2096-10-02_07:06:40", of(instants, -1000, 1, 1000<<32), false},
		{"DateTime('Asia/Tokyo')", of(instants, 86400_000), "1970-01-02_09:00:00", none, false},
		{"DateTime('Asia/Tokyo')", of(days, 2), "1970-01-03_00:00:00", of(days, 0, math.MaxInt32), false},
		{"DateTime('Europe/Paris')", of(clocks, 1719792000), "2024-07-01_00:00:00", of(clocks, 1711852200, 1729996200), false},
		{"DateTime64(3, 'Europe/Paris')", of(texts, "2024-01-02 03:04:05.678", "2024-10-27T02:30:00+01:00", "1900-01-02T00:00:00.5"),
			"2024-01-02_03:04:05.678 2024-10-27_02:30:00.000 1900-01-02_00:00:00.500",
			of(texts, "2024-10-27 02:30:00", "2024-01-02 03:04:05.6789", "2024-01-02 03:04:05.0000000001", "soon", "infinity", "2300-01-02"), true},
		{"DateTime64(6)", of(clocks, -2208988800, 10413791999), "1900-01-01_00:00:00.000000 2299-12-31_23:59:59.000000",
			of(clocks, -2208988801, 10413792000, math.MaxInt64), true},
		{"DateTime64(9)", of(nanos, -1), "1969-12-31_23:59:59.999999999", of(nanos, math.MaxInt64, -math.MaxInt64), true},
		{"Nullable(String)", of(texts, "", nil, "é", strings.Repeat("x", 200)), ` \N é ` + strings.Repeat("x", 200), none, false},
		{"String", of(fixture.Decimal(4, 2), "1.50"), "1.50", of(texts, nil), false},
		{"String", ofJSON(arrow.ListOf(int64s), "[[1, null]]"), "[1,null]", none, false},
		{"FixedString(2)", of(texts, "é", "a"), `é a\0`, of(texts, "abc"), false},
		{"UUID", of(texts, "00010203-0405-0607-0809-0a0b0c0d0e0f"), "00010203-0405-0607-0809-0a0b0c0d0e0f", of(texts, "0001"), false},
		{`Nullable(Enum16('a,\'(' = -300, 'b\n' = 1))`, of(texts, "a,'(", nil, "b\n"), `a,\'( \N b\n`, of(texts, "c", "1"), false},
		{"IPv4", of(texts, "10.1.2.3"), "10.1.2.3", of(texts, "::1", "10.1.2"), true},
		{"IPv6", of(texts, "2001:db8::1", "10.1.2.3"), "2001:db8::1 ::ffff:10.1.2.3", of(texts, "x", "fe80::1%eth0"), true},
		{"SimpleAggregateFunction(max, Int8)", of(int64s, 3), "3", of(int64s, 128), true},
		{"LowCardinality(String)", of(texts, "a", "", "a"), "a  a", of(texts, nil), false},
		{"LowCardinality(Nullable(String))", of(texts, nil, "", "a"), `\N  a`, none, false},
		{"LowCardinality(Nullable(FixedString(2)))", of(texts, nil, "ab"), `\N ab`, of(texts, "abc"), false},
		{"LowCardinality(Date)", of(days, 1, 2, 1), "1970-01-02 1970-01-03 1970-01-02", of(days, -1), false},
		{"Array(Array(Nullable(Int8)))", ofJSON(arrow.ListOf(arrow.ListOf(int64s)), "[[[1, null], []], [], [[2]]]"), "[[1,NULL],[]] [] [[2]]",
			ofJSON(arrow.ListOf(arrow.ListOf(int64s)), "[null, [null], [[], [1, 128]]]"), false},
		{"Array(LowCardinality(String))", ofJSON(arrow.ListOf(texts), `[[], ["a", "b"], ["a"]]`), "[] ['a','b'] ['a']", none, false},
		{"Array(LowCardinality(String))", ofJSON(arrow.ListOf(texts), "[[]]"), "[]", none, false},
		{"Tuple(Int8, String)", ofJSON(pairs, `[{"a": 1, "b c": "x"}]`), "(1,'x')", ofJSON(pairs, `[null, {"a": 1}]`), false},
		{"Tuple(`b c` LowCardinality(String), A Int8)", ofJSON(pairs, `[{"a": 1, "b c": "x"}]`), "('x',1)", none, true},
		{"Nested(a Int8, `b c` String)", ofJSON(arrow.ListOf(pairs), `[[{"a": 1, "b c": "x"}]]`), "[(1,'x')]", none, true},
		{"Map(LowCardinality(String), Array(LowCardinality(String)))", ofJSON(arrow.MapOf(texts, arrow.ListOf(texts)),
			`[[{"key": "k", "value": ["v"]}], []]`), "{'k':['v']} {}", ofJSON(arrow.MapOf(texts, arrow.ListOf(texts)), `[[{"key": "k"}]]`), true},
		{"Nullable(Date)", of(arrow.Null, nil), `\N`, none, false},
		{"Nullable(String)", of(arrow.Null, nil), `\N`, none, false},
		{"LowCardinality(Nullable(String))", of(arrow.Null, nil), `\N`, none, false},
	}
}

func TestMisfitsAreBadRows(t *testing.T) {
	for _, c := range allConversions() {
		for row := range c.misfits.Array.Len() {
			misfit := fixture.Column{Name: "x", Array: slice(c.misfits.Array, row)}
			for _, rows := range []*fixture.Batches{fixture.Repeat(1, 1, misfit), fixture.Coded(misfit)} {
				encoder := fixture.Must(clickhouse.NewEncoder(rows.Fields, []bridge.Column{{Name: "x", Type: c.to}}))
				var p bridge.Packet
				err := encoder.Encode(&p, rows.Parts[0][0])
				if bad, ok := errors.AsType[*bridge.RowError](err); !ok || bad.Row != 1 || p.Rows != 0 {
					t.Errorf("%s took %v: %v", c.to, misfit.Array, err)
				}
			}
		}
	}
}

func slice(a arrow.Array, row int) arrow.Array { return array.NewSlice(a, int64(row), int64(row+1)) }

func TestInconvertibleTypesAreRefused(t *testing.T) {
	for to, from := range map[string]arrow.DataType{
		"Date": instants, "DateTime": int64s, "Bool": texts, "Int8": days, "Array(Int8)": int64s, "Enum8('a' = 1)": int64s,
		"Tuple(a Int8)": pairs, "Tuple(a Int8, c String)": pairs, "Map(Int8, Int8)": arrow.ListOf(int64s), "Nullable(Tuple(Int8, String))": pairs,
		"JSON": texts, "Dynamic": texts, "AggregateFunction(sum, Int8)": int64s, "BFloat16": doubles, "DateTime('Nowhere/Else')": clocks,
		"Array(": arrow.ListOf(int64s), "FixedString": texts, "": texts, "Int": int64s,
	} {
		_, err := clickhouse.NewEncoder(arrow.NewSchema([]arrow.Field{{Name: "x", Type: from}}, nil), []bridge.Column{{Name: "x", Type: to}})
		fixture.WantError(t, err, fmt.Sprint("cannot be loaded into one of type ", to))
	}
}
