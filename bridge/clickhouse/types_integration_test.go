//go:build integration

package clickhouse_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/clickhouse"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/clickhousetest"
)

func conversions(isRecent bool) test {
	return func(t *testing.T, s clickhousetest.Server) {
		for _, c := range allConversions() {
			if c.isRecent && !isRecent {
				continue
			}
			create := "CREATE TABLE shop.t (x " + c.to + ") ENGINE = Memory"
			if isRecent {
				create += " SETTINGS allow_suspicious_low_cardinality_types = 1, flatten_nested = 0"
			}
			s.Exec(t, "DROP TABLE IF EXISTS shop.t", create)
			if _, err := newJob(t, s.URL()).load(fixture.Repeat(1, 1, c.fit)); err != nil {
				t.Errorf("%s: %v", c.to, err)
			} else if got := strings.NewReplacer(" ", "_", "\n", " ").Replace(s.Query(t, "SELECT x FROM shop.t")); got != c.shown {
				t.Errorf("%s: got %s, want %s", c.to, got, c.shown)
			}
		}
	}
}

// Codes widen twice within one block, whose batches are flat and coded by turns.
func dictionaries(t *testing.T, s clickhousetest.Server) {
	s.Exec(t, "CREATE TABLE shop.t (n Int64, x LowCardinality(Nullable(String))) ENGINE = MergeTree ORDER BY n")
	columns := []bridge.Column{{Name: "n", Type: "Int64"}, {Name: "x", Type: "LowCardinality(Nullable(String))"}}
	var p bridge.Packet
	var encoder bridge.Encoder
	for i, size := range []int{100, 155, 1, 4000, 70_000, 10} {
		ns, xs := make([]any, size), make([]any, size)
		for row := range size {
			ns[row] = p.Rows + row
			if (p.Rows+row)%1000 != 999 {
				xs[row] = fmt.Sprint("value number ", (p.Rows+row)%72_000)
			}
		}
		rows := fixture.Repeat(1, 1, fixture.Of("n", int64s, ns...), of(texts, xs...))
		if i%2 == 1 {
			rows = fixture.Coded(fixture.Of("n", int64s, ns...), of(texts, xs...))
		}
		if encoder == nil {
			encoder = fixture.Must(clickhouse.NewEncoder(rows.Fields, columns))
		}
		fixture.Must(0, encoder.Encode(&p, rows.Parts[0][0]))
		var block bytes.Buffer
		fixture.Must(p.Body.(io.WriterTo).WriteTo(&block))
		s.Exec(t, "TRUNCATE TABLE shop.t")
		s.Insert(t, "shop.t", &block)
		s.Want(t, "SELECT count() FROM shop.t WHERE ifNull(x, '') = (n % 1000 = 999 ? '' : concat('value number ', toString(n % 72000)))",
			fmt.Sprint(p.Rows))
	}
}

const types = "SELECT arrayStringConcat(groupArray(type), ' ') FROM system.columns WHERE database = 'shop'"

func create(t *testing.T, s clickhousetest.Server) {
	columns := fixture.EveryType()
	for i, c := range columns {
		if c.Name == "date" || c.Name == "stamp_s" { // whose extremes are beyond the server's
			columns[i] = fixture.Of(c.Name, c.Array.DataType(), 1, nil, -1, 0)
		}
	}
	j := newJob(t, s.URL())
	j.Create = true
	if report := j.mustLoad(fixture.Stream(columns...)); report.Notices != "" {
		t.Errorf("the table that was made gives the notice %s", report.Notices)
	}
	got := strings.NewReplacer("Nullable(", "", ") ", " ", `\'`, "'").Replace(s.Query(t, types) + " ")
	if want := "Bool Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 Float32 Float32 Float64 Decimal(9, 2) Decimal(3, 3) Decimal(38, 10) " +
		"String String String Date32 String String DateTime64(0, 'UTC') DateTime64(9, 'UTC') DateTime64(6, 'UTC') "; got != want {
		t.Errorf("made %s", got)
	}
	s.Want(t, "SELECT * EXCEPT (binary, fixed), hex(binary), hex(fixed) FROM shop.t", strings.Join([]string{
		"true|1|2|3|4|5|6|7|8|1.5|0.1|12.25|12.5|0.5|1|plain|1970-01-02|01:02:03|01:02:03.5|1970-01-01 00:00:01|" +
			"2020-01-01 01:02:03.120000000|2020-01-01 01:02:03.000001|616263|6162",
		strings.Repeat(`\N|`, 23) + `\N`,
		"false|-128|-32768|-2147483648|-9223372036854775808|0|0|0|0|-2|-inf|5e-324|-0.05|-0.001|-0.0000000001||1969-12-31|00:00:00|" +
			"00:00:00.000001|1969-12-31 23:59:59|1969-12-31 23:59:59.999999000|1969-12-31 23:59:59.999999||0000",
		"true|127|32767|2147483647|9223372036854775807|255|65535|4294967295|18446744073709551615|65504|3e38|inf|9999999.99|0|" +
			"9999999999999999999999999999.9999999999|" + `a,"b"\\N\n\t` + "\x1b[0m é 日本|1970-01-01|23:59:59|23:59:59.999999|" +
			"1970-01-01 00:00:00|1970-01-01 00:00:00.000000000|2000-01-01 00:00:00.000000|00FF2C225C|FFFE",
	}, "\n"))
}

func createNested(t *testing.T, s clickhousetest.Server) {
	j := newJob(t, s.URL())
	j.Create = true
	j.mustFail(fixture.Stream(fixture.Nested()...), `row 1, column "map": {"1":[0.500],"2":null} holds NULL, which does not fit Array(`, "coalesce")
	columns := fixture.Nested()
	for i := range columns {
		columns[i].Array = slice(columns[i].Array, 3)
	}
	j.mustLoad(fixture.Stream(columns...))
	s.Want(t, "SELECT * FROM shop.t", `['']|{-3:[]}|(3,NULL,'00010203-0405-0607-0809-0a0b0c0d0e0f')|""`)
}

func createOld(t *testing.T, s clickhousetest.Server) {
	j := newJob(t, s.URL())
	j.Create = true
	j.mustLoad(fixture.Stream(fixture.Of("a", bools, true), fixture.Of("b", days, 1), fixture.Of("c", instants, 1000),
		fixture.FromJSON("d", arrow.MapOf(texts, int64s), `[[{"key": "k", "value": 1}]]`)))
	s.Want(t, "SELECT * FROM shop.t", `1|1970-01-02|1970-01-01 00:00:01|{"k":1}`)
}
