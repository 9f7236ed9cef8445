//go:build integration

package mysql_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/bridge/internal/loadtest"
	"github.com/sluice/sluice/bridge/mysql"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/vector"
)

type server struct{ dbtest.Database }

func (s server) load(t *testing.T, rows vector.Stream, to bridge.Destination) error {
	to.Target, to.Table, to.Create = fixture.Must(mysql.New(s.URL)), "t", true
	to.RetryFor = 5 * time.Second
	_, err := bridge.Load(t.Context(), bridge.FromStream(rows, bridge.Limits{Workers: 2}), to)
	return err
}

func TestServer(t *testing.T) { dbtest.EachMySQL(t, testServer) }

func testServer(t *testing.T, db dbtest.Database) {
	s := server{db}
	t.Run("guarantees", func(t *testing.T) { loadtest.Run(t, s.Database, mysql.New) })
	s.Exec(t, "DROP TABLE IF EXISTS child")
	t.Run("refusals", s.refusals)
	t.Run("scenarios", s.scenarios)
	t.Run("truncation", s.truncation)
	t.Run("passing faults", s.passingFaults)
	const loads = "SHOW GLOBAL STATUS LIKE 'Com_insert'"
	inserts := map[string]int{}
	for _, infile := range []string{"ON", "OFF"} {
		s.Exec(t, "SET GLOBAL local_infile = "+infile, "DROP TABLE IF EXISTS t")
		before := fixture.Must(strconv.Atoi(strings.TrimPrefix(s.Query(t, loads), "Com_insert|")))
		fixture.Must(0, s.load(t, fixture.Counting(100), bridge.Destination{NoProgress: true}))
		inserts[infile] = fixture.Must(strconv.Atoi(strings.TrimPrefix(s.Query(t, loads), "Com_insert|"))) - before
		t.Run("every type, infile "+infile, s.everyType)
		t.Run("conversions, infile "+infile, s.conversions)
	}
	if inserts["ON"] != 0 || inserts["OFF"] != 1 {
		t.Errorf("INSERTs by local_infile: %v", inserts)
	}
}

func (s server) everyType(t *testing.T) {
	s.Exec(t, "DROP TABLE IF EXISTS t")
	to := bridge.Destination{MaxRejects: 2, Rejects: t.TempDir() + "/rejects"} // for the rows with infinities
	fixture.Must(0, s.load(t, fixture.Coded(fixture.EveryType()...), to))
	s.Want(t, "SELECT * FROM t", "1|1|2|3|4|5|6|7|8|1.5|0.1|12.25|12.50|0.500|1.0000000000|plain|abc|ab|2020-01-01|"+
		"01:02:03.000000|01:02:03.500000|2020-01-01 01:02:03.000000|2020-01-01 01:02:03.120000|2020-01-01 01:02:03.000001\n"+
		strings.Repeat("NULL|", 23)+"NULL")
	s.Exec(t, "DROP TABLE t")
	fixture.Must(0, s.load(t, fixture.Stream(fixture.Nested()...), bridge.Destination{}))
	s.Want(t, "SELECT replace(list, ' ', '') FROM t LIMIT 1", `["a",null,"\"é\n"]`)
}

func (s server) conversions(t *testing.T) {
	const misfit, never, awkward = "!does not fit", "!cannot be loaded", "\\N\t\n\r\x00'\"\\ 日本😀"
	p, f, text, money := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes.String, fixture.Decimal(38, 4)
	for _, c := range []struct {
		from     arrow.DataType
		value    any
		to, want string
	}{
		{p.Int64, 128, "tinyint", "!row 2: Error 1264"},
		{p.Int64, -1, "int unsigned", "!Out of range"},
		{p.Uint64, uint64(math.MaxUint64), "bigint unsigned", "18446744073709551615"},
		{p.Int64, 1<<24 + 1, "float", misfit},
		{p.Int64, 1, "date", never},
		{p.Float64, 2.5, "int", misfit},
		{p.Float64, 1.25e21, "decimal(30,2)", "1250000000000000000000.00"},
		{p.Float64, 0.30000000000000004, "double", "0.30000000000000004"},
		{p.Float64, 0.125, "double(5,2)", misfit},
		{p.Float64, math.NaN(), "double", misfit},
		{money, "-0.25", "decimal(2,2)", "-0.25"},
		{money, "0.001", "decimal(5,2)", misfit},
		{money, "1000", "decimal(5,2)", "!Out of range"},
		{text, awkward, "text", awkward},
		{text, "", "text", ""},
		{text, "NULL", "text", "NULL"},
		{text, "日本語", "varchar(3)", "日本語"},
		{text, "abc ", "varchar(3)", misfit},
		{text, "日", "text CHARACTER SET latin1", "!Incorrect string value"},
		{text, "{", "json", "!row 2"},
		{text, "b", "enum('a','b')", "b"},
		{text, "c", "enum('a','b')", "!truncated"},
		{text, "1", "enum('a','b')", misfit},
		{arrow.BinaryTypes.Binary, "\xff\xe6\\\x00\n", "blob", "\xff\xe6\\\x00\n"},
		{arrow.BinaryTypes.Binary, "a", "binary(2)", misfit},
		{f.Date32, 3000000, "date", misfit},
		{f.Timestamp_us, 1, "datetime", misfit},
		{f.Timestamp_us, 1500000, "timestamp(1) NULL", "1970-01-01 00:00:01.5"},
		{&arrow.TimestampType{Unit: arrow.Second}, 1, "timestamp NULL", never},
	} {
		s.Exec(t, "DROP TABLE IF EXISTS t", "CREATE TABLE t (`x``y` "+c.to+")")
		t.Run(fmt.Sprintf("%v into %s", c.value, c.to), func(t *testing.T) {
			err := s.load(t, fixture.Stream(fixture.Of("x`y", c.from, nil, c.value)), bridge.Destination{})
			if want, refused := strings.CutPrefix(c.want, "!"); refused {
				fixture.WantError(t, err, want)
			} else if err != nil {
				t.Error(err)
			} else {
				s.Want(t, "SELECT `x``y`, `x``y` IS NULL FROM t", "NULL|1\n"+want+"|0")
			}
		})
	}
}

func (s server) refusals(t *testing.T) {
	s.Exec(t, "DROP TABLE IF EXISTS t", "CREATE TABLE t (n int) ENGINE MyISAM")
	fixture.WantError(t, s.load(t, fixture.Counting(1), bridge.Destination{}), "MyISAM")

	s.Exec(t, "DROP TABLE t", "CREATE TABLE t (a int PRIMARY KEY, b int UNIQUE)")
	pair := fixture.Stream(fixture.Of("a", arrow.PrimitiveTypes.Int32, 1), fixture.Of("b", arrow.PrimitiveTypes.Int32, 1))
	fixture.WantError(t, s.load(t, pair, bridge.Destination{Mode: bridge.Upsert, Key: []string{"a"}}), `unique index "b"`)

	s.Exec(t, "DROP TABLE t")
	fixture.Must(0, s.load(t, fixture.Counting(1), bridge.Destination{Name: "job"}))
	s.Exec(t, "DO SLEEP(1.1)", "DROP TABLE t", "CREATE TABLE t AS SELECT 5 AS n") // the server counts whole seconds
	fixture.WantError(t, s.load(t, fixture.Counting(1), bridge.Destination{Name: "job"}), "made anew")

	s.URL = strings.Replace(s.URL, dbtest.Password, "hush", 1)
	err := s.load(t, fixture.Counting(1), bridge.Destination{})
	fixture.WantError(t, err, "Access denied")
	if strings.Contains(err.Error(), "hush") {
		t.Errorf("the password is in %v", err)
	}
}
