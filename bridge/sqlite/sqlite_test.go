package sqlite_test

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/bridge/internal/loadtest"
	"github.com/sluice/sluice/bridge/sqldb"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func load(ctx context.Context, path string, s vector.Stream) error {
	to := bridge.Destination{Target: fixture.Must(sqlite.New(path)), Table: "t", Create: true}
	_, err := bridge.Load(ctx, bridge.FromStream(s, bridge.Limits{Workers: 2}), to)
	return err
}

func open(t *testing.T) (path string, db *sql.DB) {
	path = filepath.Join(t.TempDir(), "test.db")
	db = fixture.Must(sql.Open("sqlite3", path))
	t.Cleanup(func() { db.Close() })
	return path, db
}

func want(t *testing.T, db *sql.DB, query, want string) {
	t.Helper()
	var got string
	if err := db.QueryRow(query).Scan(&got); err != nil || got != want {
		t.Errorf("%s: got %s, want %s; error %v", query, got, want, err)
	}
}

func Example() {
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	target, err := sqlite.New(filepath.Join(folder, "sales.db"))
	if err != nil {
		panic(err)
	}
	rows := bridge.FromStream(fixture.Counting(1000), bridge.Limits{}) // any vector.Stream
	report, err := bridge.Load(context.Background(), rows, bridge.Destination{Target: target, Table: "sales", Create: true})
	fmt.Println(report.RowsLoaded, err)
	// Output: 1000 <nil>
}

func TestGuarantees(t *testing.T) {
	loadtest.Run(t, dbtest.SQLite(t), func(url string) (bridge.Target, error) {
		return sqlite.New(strings.TrimPrefix(url, "sqlite:"))
	})
}

func TestAnotherDriversHandle(t *testing.T) {
	_, db := open(t)
	db.SetMaxOpenConns(1)
	to := bridge.Destination{Target: sqldb.New(db, sqlite.Dialect()), Table: "t", Create: true, Name: "job", Limit: 70}
	for _, to.Table = range []string{"t", "T", "t"} { // which are one table
		fixture.Must(bridge.Load(t.Context(), bridge.FromStream(fixture.Counting(100), bridge.Limits{}), to))
	}
	want(t, db, "SELECT count(*) || ' ' || sum(n) FROM t", "100 4950")
}

func TestRegistersNoDriver(t *testing.T) {
	imports := fixture.Must(exec.Command("go", "list", "-deps", ".").Output())
	if strings.Contains(string(imports), "go-sqlite3/driver") {
		t.Error(`the package links a driver that registers the name "sqlite3"`)
	}
}

func TestEveryType(t *testing.T) {
	path, db := open(t)
	columns := slices.DeleteFunc(fixture.EveryType(), func(c fixture.Column) bool { return c.Name == "long" })
	fixture.Must(0, load(t.Context(), path, fixture.Stream(columns...)))
	fixture.Must(0, load(t.Context(), path, fixture.Coded(columns...)))
	for column, values := range map[string]string{
		"bool": "1,NULL,0,1", "i64": "4,NULL,-9223372036854775808,9223372036854775807", "u32": "7,NULL,0,4294967295",
		"u64": "'8',NULL,'0','18446744073709551615'", "f16": "1.5,NULL,-2.0,65504.0", "f64 > 1e308": "0,NULL,0,1",
		"short":            "12.5,NULL,-0.05,9999999.99",
		"text":             "'plain',NULL,'','a,\"b\"\\N\n\t\x1b[0m é 日本'",
		"binary":           "X'616263',NULL,X'',X'00FF2C225C'",
		"date":             "'2020-01-01',NULL,'0001-12-31 (BC)','9999-12-31'",
		"time(time_us)":    "'01:02:03',NULL,'00:00:00','23:59:59'",
		"unixepoch(zoned)": "1577840523,NULL,-1,946684800",
	} {
		want(t, db, "SELECT group_concat(quote("+column+")) FROM t", values+","+values)
	}
}

func TestLongDecimalsAreNumbersOrBadRows(t *testing.T) {
	path, db := open(t)
	sums := func(values ...any) vector.Stream {
		return fixture.Stream(fixture.Of("x", fixture.Decimal(38, 2), values...))
	}
	fixture.Must(0, load(t.Context(), path, sums("100.00", "9.50")))
	want(t, db, "SELECT group_concat(quote(x)) FROM (SELECT x FROM t ORDER BY x)", "9.5,100")
	fixture.WantError(t, load(t.Context(), path, sums("1234567890123456.01")), "cast it with ::double")
}

func TestNestedValuesAndUUIDsAreText(t *testing.T) {
	path, db := open(t)
	fixture.Must(0, load(t.Context(), path, fixture.Stream(fixture.Nested()...)))
	want(t, db, `SELECT group_concat(quote(map)) FROM t`, `'{"1":[0.500],"2":null}',NULL,'{}','{"-3":[]}'`)
	path, db = open(t)
	fixture.Must(0, load(t.Context(), path, fixture.UUIDs()))
	want(t, db, "SELECT quote(id) FROM t", "'30313233-3435-3637-3839-3a3b3c3d3eff'")
}

func TestAColumnOfTimesTakesNothingElse(t *testing.T) {
	for _, c := range []struct{ column, text, want string }{
		{"DATE TEXT", "2026-1-2 00:00", "2026-01-02"},
		{"DATE TEXT", "2026-01-02 10:00", ""},
		{"DATE TEXT", "2026-02-30", ""},
		{"DATE TEXT", "03/04/26", ""},
		{"TIMESTAMP TEXT", "epoch", ""},
		{"DATE TEXT", "-infinity", "-infinity"},
		{"date text", "TBD", ""},
		{"TIME TEXT", "9:05", "09:05:00"},
		{"TIME TEXT", "2026-01-02", ""},
		{"TIMESTAMP TEXT", "2026-01-02T03:04:05.123456789", "2026-01-02 03:04:05.123456789"},
		{"TIMESTAMP TEXT", "2026-01-02", "2026-01-02 00:00:00"},
		{"TIMESTAMP TEXT", "2026-01-02T03:04:05Z", ""},
		{"TIMESTAMPTZ TEXT", "2026-01-02T03:04:05+01", "2026-01-02 02:04:05+00:00"},
		{"TIMESTAMPTZ TEXT", "2026-01-02T03:04:05", ""},
	} {
		path, db := open(t)
		fixture.Must(db.Exec("CREATE TABLE t (x " + c.column + ")"))
		err := load(t.Context(), path, fixture.Stream(fixture.Of("x", arrow.BinaryTypes.String, c.text)))
		if c.want == "" {
			fixture.WantError(t, err, "cast it in the query")
		}
		want(t, db, "SELECT coalesce(max(x), '') FROM t WHERE x < '3000'", c.want)
	}
}

func TestColumnsAreAddedToAStrictTable(t *testing.T) {
	path, db := open(t)
	fixture.Must(db.Exec("CREATE TABLE t (i64 INTEGER) STRICT"))
	columns := slices.DeleteFunc(fixture.EveryType(), func(c fixture.Column) bool { return c.Name == "long" })
	to := bridge.Destination{Target: fixture.Must(sqlite.New(path)), Table: "t", AddColumns: true}
	fixture.Must(bridge.Load(t.Context(), bridge.FromStream(fixture.Stream(columns...), bridge.Limits{}), to))
	want(t, db, `SELECT concat_ws(' ', "bool", short, "date") FROM t`, "1 12.5 2020-01-01")
}

func TestAffinityLosesNothing(t *testing.T) {
	p, text, long := arrow.PrimitiveTypes, arrow.BinaryTypes.String, fixture.Decimal(38, 2)
	for _, c := range []struct {
		from     arrow.DataType
		value    any
		to, want string
	}{
		{p.Uint64, uint64(math.MaxInt64), "INTEGER", "9223372036854775807"},
		{p.Uint64, uint64(math.MaxUint64), "INTEGER", `!row 1, column "x": 18446744073709551615 would lose digits`},
		{p.Uint64, uint64(math.MaxUint64), "", "'18446744073709551615'"},
		{p.Int64, 1<<53 + 1, "DOUBLE", "!would lose digits"},
		{p.Int64, 7, "REAL", "7.0"},
		{p.Float64, math.NaN(), "REAL", "!would become NULL"},
		{p.Float64, math.NaN(), "TEXT", "'nan'"},
		{p.Float64, 0.30000000000000004, "VARCHAR(9)", "'0.30000000000000004'"},
		{long, "12.25", "NUMERIC", "12.25"},
		{long, "1234567890123456789", "NUMERIC", "1234567890123456789"},
		{long, "1234567890123456.01", "NUMERIC", "!would lose digits"},
		{text, "007", "INTEGER", "!would become a number"},
		{text, " 1e3", "STRING", "!would become a number"},
		{text, "7", "INTEGER", "7"},
		{text, "1-2", "INTEGER", "'1-2'"},
		{text, "007", "", "'007'"},
		{text, "\xff", "TEXT", "!not valid UTF-8"},
	} {
		path, db := open(t)
		fixture.Must(db.Exec("CREATE TABLE t (X " + c.to + ")"))
		err := load(t.Context(), path, fixture.Stream(fixture.Of("x", c.from, c.value)))
		if cause, refused := strings.CutPrefix(c.want, "!"); refused {
			fixture.WantError(t, err, cause)
		} else {
			want(t, db, "SELECT quote(x) FROM t", c.want)
		}
	}
}

func TestOrderAndOddNames(t *testing.T) {
	path, db := open(t)
	odd := filepath.Join(filepath.Dir(path), "a b?mode=memory#%41é.db")
	const table = `x"; --.y`
	to := bridge.Destination{Target: fixture.Must(sqlite.New(odd)), Table: table, Create: true, PacketBytes: 5000}
	to.Mode = bridge.Replace
	rows := bridge.FromStream(fixture.Counting(5000, 0, 1, 999), bridge.Limits{Workers: 3})
	report := fixture.Must(bridge.Load(t.Context(), rows, to))
	if report.RowsLoaded != 6000 {
		t.Errorf("got %+v, want 6000 rows loaded", report)
	}
	fixture.Must(0, os.Rename(odd, path))
	want(t, db, `SELECT count(*) FROM "x""; --.y" WHERE rowid = n + 1`, "6000")
}

func TestDroppedRowsFailTheLoad(t *testing.T) {
	path, db := open(t)
	fixture.Must(db.Exec("CREATE TABLE t (n INTEGER UNIQUE ON CONFLICT IGNORE); INSERT INTO t VALUES (150)"))
	fixture.WantError(t, load(t.Context(), path, fixture.Counting(100, 100)), "rows 1 to 200: the database took 199")
	want(t, db, "SELECT count(*) FROM t", "1")
}

func TestForeignFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	fixture.Must(0, os.WriteFile(path, []byte(strings.Repeat("text\n", 100)), 0o644))
	fixture.WantError(t, load(t.Context(), path, fixture.Counting(1)), path, "not a database")
}

func BenchmarkLoad(b *testing.B) {
	rows, target := fixture.Sales(2, 32), fixture.Must(sqlite.New(filepath.Join(b.TempDir(), "bench.db")))
	to := bridge.Destination{Target: target, Table: "t", Create: true}
	for b.Loop() {
		fixture.Must(bridge.Load(b.Context(), bridge.FromStream(rows.Rewind(), bridge.Limits{}), to))
	}
	b.ReportMetric(float64(b.N*2*32*vector.BatchRows)/b.Elapsed().Seconds(), "rows/s")
}
