package iceberg_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/parse"
)

// bounds takes pairs of a field's id and a value.
func bounds(pairs ...any) (list []object) {
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, object{"key": pairs[i], "value": must(binary.Append(nil, binary.LittleEndian, pairs[i+1]))})
	}
	return list
}

func TestPartitionsRuleOutFiles(t *testing.T) {
	at := func(text string) time.Time { return must(time.Parse("2006-01-02 15:04:05", text)) }
	uuid, _ := parse.UUID([]byte("f79c3e09-677c-4bbd-a479-3f349cb785e7"))
	// With so many buckets, a value's is its hash. Those are the specification's examples.
	buckets := fmt.Sprintf("bucket[%d]", math.MaxInt32)
	hash := func(h int32) int32 { return h & math.MaxInt32 }
	const date, decimal = `{"type": "int", "logicalType": "date"}`, `{"type": "fixed", "name": "d", "size": 4, "logicalType": "decimal", "precision": 9, "scale": 2}`
	for _, c := range []struct {
		kind, transform, avroType string
		value, partition          any
		matches, ruledOut         string // conditions with | between them
	}{
		{"int", buckets, "int", int32(34), hash(2017239379), "= 34|IN (1, 34)|> 33|<> 35", "= 35|IN (1, 2, 35)|IS NULL"},
		{"long", "bucket[16]", "int", int64(34), 2017239379 % 16, "= 34|= 34.0", "= 35"},
		{"decimal(9,2)", buckets, "int", int32(1420), hash(-500754589), "= 14.2", "= 14.21"},
		{"decimal(20,2)", buckets, "int", [9]byte{7: 0x05, 8: 0x8c}, hash(-500754589), "= 14.2", "= 14.21"},
		{"date", buckets, "int", int32(17486), hash(-653330422), "= '2017-11-16'", "= '2017-11-17'"},
		{"timestamp", buckets, "int", at("2017-11-16 22:31:08").UnixMicro(), hash(-2047944441), "= '2017-11-16 22:31:08'", "= '2017-11-16'"},
		{"timestamp_ns", buckets, "int", at("2017-11-16 22:31:08.000001001").UnixNano(), hash(-1207196810), "= '2017-11-16 22:31:08.000001001'", "= '2017-11-16'"},
		{"string", buckets, "int", "iceberg", hash(1210000089), "= 'iceberg'|LIKE 'ice%'", "= 'ice'"},
		{"uuid", buckets, "int", uuid, hash(1488055340), "= 'f79c3e09-677c-4bbd-a479-3f349cb785e7'", "= 'f79c3e09-677c-4bbd-a479-3f349cb785e8'"},
		{"long", "bucket[4]", "int", nil, nil, "IS NULL", "= 1|IS NOT NULL"},

		{"int", "truncate[10]", "int", int32(-1), -10, "= -1|> -2", ">= 0|< -10"},
		{"int", "truncate[10]", "int", int32(math.MinInt32), math.MaxInt32 - 1, "< 0", "IS NULL"},
		{"long", "truncate[10]", "long", int64(math.MaxInt64), math.MaxInt64 - 7, "> 0", "< 0"},
		{"decimal(9,2)", "truncate[50]", decimal, int32(1099), []byte{0, 0, 0x04, 0x1a}, "= 10.99", ">= 11|< 10.5"},
		{"string", "truncate[2]", "string", "äöü", "äö", "= 'äöü'|> 'äö'|LIKE 'äöü%'", "< 'äö'|= 'äü'"},

		{"date", "year", "int", int32(17531), 47, "= '2017-12-31'", ">= '2018-01-01'|< '2017-01-01'"},
		{"date", "day", date, int32(17531), 17531, "= '2017-12-31'", "> '2017-12-31'|< '2017-12-31'"},
		{"timestamptz", "month", "int", at("2024-02-29 23:59:59.999999").UnixMicro(), 649, "> '2024-02-29 23:59:59.999998'", ">= '2024-03-01'|< '2024-02-01'"},
		{"timestamp", "day", "int", at("2024-02-29 00:00:00").UnixMicro(), 19782, "= '2024-02-29'", ">= '2024-03-01'|< '2024-02-29'"},
		{"timestamp_ns", "hour", "int", int64(2*time.Hour - 1), 1, "> '1970-01-01 01:59:59.999999'", ">= '1970-01-01 02:00:00'|< '1970-01-01 01:00:00'"},
		{"timestamp_ns", "year", "int", int64(math.MaxInt64 - 1), 292, "> '2262-01-01'", "< '2262-01-01'"},
		{"timestamp", "month", "int", int64(-1), -1, "< '1970-01-01'", ">= '1970-01-01'"},
		{"timestamp", "hour", "int", int64(-1), 0, "< '1970-01-01'", "< '1969-12-31'"}, // as early writers had it

		{"string", "identity", "string", "a", "a", "= 'a'", "> 'a'|IS NULL"},
		{"double", "identity", "double", math.NaN(), math.NaN(), "> 1", "IS NULL"},
		{"uuid", "identity", `{"type": "fixed", "name": "u", "size": 16, "logicalType": "uuid"}`, uuid, uuid, "= 'f79c3e09-677c-4bbd-a479-3f349cb785e7'", "IS NULL"},
		{"timestamptz", "identity", `{"type": "long", "logicalType": "timestamp-micros"}`, int64(1), int64(1), "> '1970-01-01'", "> '1970-01-02'"},
		{"long", "void", "long", int64(1), nil, "= 1", ""},
		{"long", "zorder[3]", "int", int64(1), nil, "= 1", ""},
	} {
		t.Run(c.kind+" "+c.transform, func(t *testing.T) {
			b := newTable(t, col(1, "c", c.kind))
			b.partitionBy(part{1, c.transform, c.avroType})
			b.append(b.data(row{c.value}).in(c.partition))
			for condition := range strings.SplitSeq(c.matches, "|") {
				b.want("SELECT count(*) FROM t WHERE c "+condition, "1")
			}
			b.opens("")
			for _, condition := range strings.FieldsFunc(c.ruledOut, func(r rune) bool { return r == '|' }) {
				b.want("SELECT count(*) FROM t WHERE c "+condition, "0")
				if b.opens(".parquet") > 0 {
					t.Errorf("c %s opened the file", condition)
				}
			}
		})
	}
}

func TestStatisticsRuleOutFiles(t *testing.T) {
	b := newTable(t, name, col(3, "x", "double"))
	b.append(
		b.data(row{"abc", 1.0}, row{"abd", math.NaN()}).with("null_value_counts", []object{{"key": 2, "value": 0}}).
			with("lower_bounds", bounds(2, []byte("ab"), 3, 1.0)).with("upper_bounds", bounds(2, []byte("ac"), 3, 1.0)),
		b.data(row{nil, nil}).with("null_value_counts", []object{{"key": 2, "value": 1}, {"key": 3, "value": 1}}))
	for condition, want := range map[string]int{"name = 'abd'": 1, "name IS NULL": 1, "x > 5": 1, "name > 'b'": 0, "name < 'ab'": 0, "x < 1": 0} {
		b.want("SELECT count(*) FROM t WHERE "+condition, fmt.Sprint(want))
		if got := b.opens(".parquet"); got != want {
			t.Errorf("%s opened %d files, want %d", condition, got, want)
		}
	}
}
