//go:build integration

package postgres_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/bridge/internal/loadtest"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/vector"
)

type server struct {
	url  string
	conn *pgconn.PgConn
}

func connect(t testing.TB, url string) server {
	conn := fixture.Must(pgconn.Connect(t.Context(), url))
	t.Cleanup(func() { conn.Close(t.Context()) })
	return server{url, conn}
}

// query returns the last statement's rows, with | between cells and a line a row.
func (s server) query(t testing.TB, sql string) string {
	t.Helper()
	results, err := s.conn.Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		var cells []string
		for _, cell := range row {
			if cell == nil {
				cell = []byte("NULL")
			}
			cells = append(cells, string(cell))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "\n")
}

func (s server) want(t *testing.T, sql, want string) {
	t.Helper()
	if got := s.query(t, sql); got != want {
		t.Errorf("%s: got\n%s\nwant\n%s", sql, got, want)
	}
}

func (s server) load(t testing.TB, table string, rows vector.Stream) error {
	to := bridge.Destination{Target: fixture.Must(postgres.New(s.url)), Table: table, Create: true}
	_, err := bridge.Load(t.Context(), bridge.FromStream(rows, bridge.Limits{Workers: 2}), to)
	return err
}

func TestGuarantees(t *testing.T) {
	dbtest.EachPostgreSQL(t, func(t *testing.T, db dbtest.Database) { loadtest.Run(t, db, postgres.New) })
}

func TestServer(t *testing.T) { dbtest.EachPostgreSQL(t, testServer) }

func testServer(t *testing.T, db dbtest.Database) {
	s := connect(t, db.URL)
	for name, test := range map[string]func(*testing.T){
		"every type": s.everyType, "numeric": s.numeric, "conversions": s.conversions, "names": s.names,
		"failures": s.failures, "nested": s.nested, "text COPY": s.textCopy, "arrays": s.arrays, "roles": s.roles,
		"truncation": s.truncation, "snapshots": s.snapshots, "keepalives": s.keepalives,
	} {
		s.query(t, "DROP TABLE IF EXISTS t")
		t.Run(name, test)
	}
}

func (s server) everyType(t *testing.T) {
	fixture.Must(0, s.load(t, "t", fixture.Stream(fixture.EveryType()...)))
	fixture.Must(0, s.load(t, "t", fixture.Coded(fixture.EveryType()...)))
	rows := `t|1|2|3|4|5|6|7|8|1.5|0.1|12.25|12.50|0.500|1.0000000000|plain|\x616263|\x6162|2020-01-01|01:02:03|` +
		"01:02:03.5|2020-01-01 01:02:03|2020-01-01 01:02:03.12|2020-01-01 01:02:03.000001+00\n" +
		strings.Repeat("NULL|", 23) + "NULL\n" +
		`f|-128|-32768|-2147483648|-9223372036854775808|0|0|0|0|-2|-Infinity|5e-324|-0.05|-0.001|-0.0000000001||\x|` +
		`\x0000|0001-12-31 BC|00:00:00|00:00:00.000001|0001-01-01 00:00:00|1969-12-31 23:59:59.999999|` +
		"1969-12-31 23:59:59.999999+00\n" +
		"t|127|32767|2147483647|9223372036854775807|255|65535|4294967295|18446744073709551615|65504|3e+38|Infinity|" +
		"9999999.99|0.000|9999999999999999999999999999.9999999999|a,\"b\"\\N\n\t\x1b[0m é 日本|" +
		`\x00ff2c225c|\xfffe|9999-12-31|23:59:59|23:59:59.999999|9999-12-31 23:59:59|1970-01-01 00:00:00|` +
		"2000-01-01 00:00:00+00"
	s.want(t, "SELECT * FROM t", rows+"\n"+rows)
}

func (s server) keepalives(t *testing.T) {
	s.query(t, `CREATE TABLE t (n bigint, idle text DEFAULT current_setting('tcp_keepalives_idle'),
		tries text DEFAULT current_setting('tcp_keepalives_count'))`)
	s.url += "&tcp_keepalives_count=5"
	fixture.Must(0, s.load(t, "t", fixture.Counting(1)))
	s.want(t, "SELECT idle, tries FROM t", "60|5")
}

func (s server) nested(t *testing.T) {
	fixture.Must(0, s.load(t, "t", fixture.Stream(fixture.Nested()...)))
	s.want(t, `SELECT pg_typeof(list), list->>2, map->'1', struct->'n', "union" FROM t LIMIT 3`,
		"jsonb|\"é\n|[0.500]|1|7\njsonb|NULL|NULL|NULL|NULL\njsonb|NULL|NULL|2|\"7\"")
	s.query(t, `DROP TABLE t; CREATE TABLE t (list text, map json, struct varchar, "union" json)`)
	fixture.Must(0, s.load(t, "t", fixture.Coded(fixture.Nested()...)))
	s.want(t, "SELECT list, map FROM t LIMIT 1", `["a",null,"\"é\n"]|{"1":[0.500],"2":null}`)
	s.query(t, "DROP TABLE t")
	fixture.Must(0, s.load(t, "t", fixture.UUIDs()))
	s.want(t, "SELECT pg_typeof(id), id FROM t", "uuid|30313233-3435-3637-3839-3a3b3c3d3eff")
}

func (s server) numeric(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, precision := range []int{18, 38} {
		for scale := range precision + 1 {
			var values []any
			for range 200 {
				digits := []byte(strings.Repeat("0", precision))
				for range random.IntN(8) { // mostly zeros, so that whole groups are
					digits[precision-1-random.IntN(1+random.IntN(precision))] = byte('0' + random.IntN(10))
				}
				values = append(values, fmt.Sprintf("%c%se-%d", "+-"[random.IntN(2)], digits, scale))
			}
			values = append(values, fmt.Sprintf("%se-%d", strings.Repeat("9", precision), scale))
			fixture.Must(0, s.load(t, "t", fixture.Stream(fixture.Of("text", arrow.BinaryTypes.String, values...),
				fixture.Of("n", fixture.Decimal(int32(precision), int32(scale)), values...))))
			s.want(t, "SELECT count(*) FROM t WHERE n = text::numeric", "201")
			s.query(t, "DROP TABLE t")
		}
	}
}

func (s server) conversions(t *testing.T) {
	const misfit, never = "!does not fit", "!cannot be loaded"
	const uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	p, f, text := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes.String
	nanos, money := &arrow.TimestampType{Unit: arrow.Nanosecond}, fixture.Decimal(38, 4)
	seconds := &arrow.TimestampType{Unit: arrow.Second}
	s.query(t, `CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN code AS varchar(2);
		CREATE DOMAIN known AS code CHECK (VALUE <> 'no')`)
	for _, c := range []struct {
		from     arrow.DataType
		value    any
		to, want string
	}{
		{p.Int64, -32768, "int2", "-32768"},
		{p.Int64, 1 << 31, "int4", `!row 2, column "x": 2147483648 does not fit integer`},
		{p.Uint64, uint64(1 << 63), "int8", misfit},
		{p.Int64, 1<<24 + 1, "real", misfit},
		{p.Int64, 1200, "numeric(2,-2)", "1200"},
		{p.Int64, 1210, "numeric(2,-2)", misfit},
		{p.Int64, 5, "varchar(3)", "5"},
		{p.Int64, 1, "boolean", never},
		{p.Int64, 1, "int[]", never},
		{p.Float64, 0.1, "real", "0.1"},
		{p.Float64, 2.5, "int4", misfit},
		{p.Float64, 1.25e21, "numeric", "1250000000000000000000"},
		{p.Float64, -1.5e-7, "numeric", "-0.00000015"},
		{p.Float64, 0.125, "numeric(5,2)", misfit},
		{p.Float64, math.NaN(), "numeric(5,2)", "NaN"},
		{p.Float64, math.Inf(-1), "numeric", "-Infinity"},
		{p.Float64, math.Inf(1), "numeric(5,2)", misfit},
		{money, "999.99", "numeric(5,2)", "999.99"},
		{money, "1000", "numeric(5,2)", misfit},
		{money, "0.001", "numeric(5,2)", misfit},
		{money, "-12", "int2", "-12"},
		{money, "0.1", "float8", "0.1"},
		{money, "12345678901234567.0001", "float8", misfit},
		{text, "日本語", "varchar(3)", "日本語"},
		{text, "abc ", "varchar(3)", misfit},
		{text, "a", "char(2)", "a "},
		{text, "a\x00", "text", "!zero byte"},
		{text, "\xff", "text", "!not valid UTF-8"},
		{text, "\xff", "bytea", `\xff`},
		{text, "1", "int4", never},
		{text, `{"a":1}`, "jsonb", `{"a": 1}`},
		{text, `{"a":1}`, "json", `{"a":1}`},
		{text, `{`, "jsonb", "!not valid JSON"},
		{text, uuid, "uuid", uuid},
		{text, uuid[2:], "uuid", misfit},
		{text, "10.0.0.1/8", "inet", "10.0.0.1/8"},
		{text, "ten", "inet", `!row 2, column "x": ERROR: invalid input syntax`},
		{p.Int64, 1, "inet", never},
		{text, "{1,2}", "int[]", "{1,2}"},
		{text, "ok", "mood", "ok"},
		{text, "sad", "mood", "!row 2, column \"x\": ERROR: invalid input value for enum"},
		{text, "ok", "known", "ok"},
		{text, "yes", "known", misfit},
		{text, "no", "known", "!row 2, column \"x\": ERROR: value for domain"},
		{arrow.BinaryTypes.Binary, "a", "text", never},
		{f.Date32, -2440588, "date", "4714-11-24 BC"},
		{f.Date32, -2440589, "date", misfit},
		{f.Date32, -math.MaxInt32, "date", "-infinity"},
		{f.Date32, -1, "timestamp", "1969-12-31 00:00:00"},
		{f.Date32, 0, "timestamptz", never},
		{f.Time64ns, 1, "time", misfit},
		{f.Time32s, 86400, "time", "24:00:00"},
		{f.Time32ms, 86400001, "time", misfit},
		{nanos, 1, "timestamp", "!1970-01-01 00:00:00.000000001 does not fit"},
		{nanos, 1000000, "timestamp(3)", "1970-01-01 00:00:00.001"},
		{nanos, 1000, "timestamp(3)", misfit},
		{nanos, math.MaxInt64, "timestamp", "infinity"},
		{nanos, 0, "timestamptz", never},
		{f.Timestamp_us, 0, "timestamp", never},
		{seconds, 9224318015999, "timestamp", "294276-12-31 23:59:59"},
		{seconds, 9224318016000, "timestamp", misfit},
	} {
		s.query(t, "DROP TABLE IF EXISTS t; CREATE TABLE t (x "+c.to+")")
		t.Run(fmt.Sprintf("%v into %s", c.value, c.to), func(t *testing.T) {
			err := s.load(t, "t", fixture.Stream(fixture.Of("x", c.from, nil, c.value)))
			if want, refused := strings.CutPrefix(c.want, "!"); refused {
				fixture.WantError(t, err, want)
			} else if err != nil {
				t.Error(err)
			} else {
				s.want(t, "SELECT x FROM t", "NULL\n"+want)
			}
		})
	}
}

func (s server) names(t *testing.T) {
	one := func(names ...string) vector.Stream {
		var columns []fixture.Column
		for i, name := range names {
			columns = append(columns, fixture.Of(name, arrow.PrimitiveTypes.Int32, i+1))
		}
		return fixture.Stream(columns...)
	}
	s.query(t, `CREATE SCHEMA "My.Own"; CREATE TABLE t (ab int, "AB" int, gone int, "Cd" int, e int DEFAULT 9);
		ALTER TABLE t DROP gone`)
	fixture.Must(0, s.load(t, `"My.Own".a"; DROP TABLE t; --`, one("select", `x" int, "y`)))
	s.want(t, `SELECT "select", "x"" int, ""y" FROM "My.Own"."a""; DROP TABLE t; --"`, "1|2")
	fixture.Must(0, s.load(t, "public.t", one("cD", "AB")))
	s.want(t, "SELECT * FROM t", "NULL|2|1|9")
	fixture.WantError(t, s.load(t, "t", one("Ab")), "two columns that match")
	fixture.WantError(t, s.load(t, "t", one("cd", "CD")), `would fill column "Cd"`)
	fixture.WantError(t, s.load(t, "t", one("z")), `no column "z"`)
	fixture.WantError(t, s.load(t, "u", one(strings.Repeat("é", 32))), "63 bytes")
	fixture.WantError(t, s.load(t, strings.Repeat("t", 64), one("a")), "63 bytes")
	fixture.WantError(t, s.load(t, "a.b.c", one("a")), "schema.table")
}

// textCopy has one column force text on all the others.
func (s server) textCopy(t *testing.T) {
	columns := append(fixture.EveryType(), fixture.Of("span", arrow.BinaryTypes.String, "1 day", nil, "00:00:01", "2 mons"))
	fixture.Must(0, s.load(t, "binaries", fixture.Stream(columns...)))
	s.query(t, `CREATE TABLE t (LIKE binaries); ALTER TABLE t ALTER span TYPE interval USING NULL`)
	fixture.Must(0, s.load(t, "t", fixture.Coded(columns...)))
	s.want(t, "SELECT * FROM t", s.query(t, "SELECT * FROM binaries"))
}

func (s server) arrays(t *testing.T) {
	s.query(t, "CREATE TYPE size AS ENUM ('S', 'L')")
	numbers, words := arrow.ListOf(arrow.PrimitiveTypes.Int64), arrow.ListOf(arrow.BinaryTypes.String)
	for _, c := range []struct {
		from           arrow.DataType
		rows, to, want string
	}{
		{numbers, `[[1, null, -3], [], null]`, "int2[]", "{1,NULL,-3}\n{}\nNULL"},
		{numbers, `[[1]]`, "numeric(5,2)[]", "{1.00}"},
		{numbers, `[[1], [70000]]`, "int2[]", `!row 2, column "x": [70000] has an item that does not fit smallint`},
		{numbers, `[[1]]`, "date[]", "!cannot be loaded"},
		{words, `[["a\"\\\t", "NULL", "", null]]`, "text[]", "{\"a\\\"\\\\\t\",\"NULL\",\"\",NULL}"},
		{words, `[["abcd"]]`, "varchar(3)[]", "!does not fit"},
		{words, `[["L", null]]`, "size[]", "{L,NULL}"},
		{words, `[["M"]]`, "size[]", "!invalid input value"},
		{arrow.ListOf(numbers), `[[[1, 2], [3, null]], []]`, "int[][]", "{{1,2},{3,NULL}}\n{}"},
		{arrow.ListOf(numbers), `[[[1, 2], [3]]]`, "int[][]", "!row 1"},
		{arrow.ListOf(numbers), `[[[], []]]`, "int[][]", "!is NULL or empty"},
	} {
		for _, other := range []string{"text", "inet"} { // which choose binary and text COPY
			s.query(t, "DROP TABLE IF EXISTS t; CREATE TABLE t (x "+c.to+", other "+other+")")
			column := fixture.FromJSON("x", c.from, c.rows)
			nulls := fixture.Of("other", arrow.BinaryTypes.String, make([]any, column.Array.Len())...)
			err := s.load(t, "t", fixture.Stream(column, nulls))
			if want, refused := strings.CutPrefix(c.want, "!"); refused {
				fixture.WantError(t, err, want)
			} else if err != nil {
				t.Errorf("%s into %s: %v", c.rows, c.to, err)
			} else {
				s.want(t, "SELECT x FROM t", want)
			}
		}
	}
}

// named loads the numbers below 100 as a job that can resume.
func named(t *testing.T, url string, to bridge.Destination) (bridge.Report, error) {
	to.Target, to.Table, to.Name = fixture.Must(postgres.New(url)), cmp.Or(to.Table, "t"), t.Name()
	return bridge.Load(t.Context(), bridge.FromStream(fixture.Counting(100), bridge.Limits{}), to)
}

func (s server) roles(t *testing.T) {
	s.query(t, `CREATE ROLE clerk LOGIN CONNECTION LIMIT 2 PASSWORD '`+dbtest.Password+`'; CREATE SCHEMA shop;
		CREATE TABLE shop.t (n int); GRANT USAGE ON SCHEMA shop TO clerk; GRANT INSERT ON shop.t TO clerk`)
	url, to := strings.Replace(s.url, "sluice:", "clerk:", 1), bridge.Destination{Table: "shop.t", PacketBytes: 100, Connections: 4}
	_, err := named(t, url, to)
	fixture.WantError(t, err, "permission denied", "--progress-table", "--no-progress")
	s.query(t, strings.Split(err.Error(), "`")[1]+"; GRANT SELECT, INSERT, UPDATE, DELETE ON shop.sluice_progress TO clerk")
	fixture.Must(named(t, url, to))
	s.want(t, "SELECT count(*) FROM shop.t", "100")
	_, err = named(t, url, to)
	fixture.WantError(t, err, "cannot be looked at", "permission denied")
}

func (s server) truncation(t *testing.T) {
	fixture.Must(named(t, s.url, bridge.Destination{Create: true}))
	if !fixture.Must(named(t, s.url, bridge.Destination{Table: "public.t"})).AlreadyLoaded {
		t.Error("the table's other name made another job")
	}
	s.query(t, "TRUNCATE t; INSERT INTO t SELECT generate_series(1, 500)")
	_, err := named(t, s.url, bridge.Destination{})
	fixture.WantError(t, err, "truncated", "--again")
}

func (s server) snapshots(t *testing.T) {
	s.query(t, "CREATE TABLE t (n int GENERATED ALWAYS AS IDENTITY); INSERT INTO t DEFAULT VALUES; CREATE VIEW v AS TABLE t")
	s.query(t, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	fixture.Must(named(t, s.url, bridge.Destination{Mode: bridge.Replace}))
	s.want(t, "SELECT count(*) FROM v", "1")
	s.want(t, "COMMIT; SELECT count(*) FROM v", "100")
	s.query(t, "DROP VIEW v")
}

func (s server) failures(t *testing.T) {
	rows := fixture.Counting(100, 100, 100)
	err := server{url: strings.Replace(s.url, dbtest.Password, "hush", 1)}.load(t, "t", rows)
	fixture.WantError(t, err, "authentication failed")
	if strings.Contains(fmt.Sprint(err), "hush") {
		t.Errorf("the password is in %v", err)
	}

	bad := fixture.Repeat(3, 1, fixture.Of("s", arrow.BinaryTypes.String, "a"))
	bad.Parts[2] = fixture.Repeat(1, 1, fixture.Of("s", arrow.BinaryTypes.String, "\x00")).Parts[0]
	fixture.WantError(t, s.load(t, "t", bad), `row 3, column "s"`)
	s.want(t, "SELECT count(*) FROM t", "0")

	s.query(t, "DROP TABLE t; CREATE TABLE t (n int CHECK (n <> 250))")
	fixture.WantError(t, s.load(t, "t", rows.Rewind()), "row 251: ", "check constraint")

	s.query(t, "DROP TABLE t; CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO t VALUES (7)")
	fixture.WantError(t, s.load(t, "t", rows.Rewind()), "row 8: ", "already exists")

	s.query(t, `DROP TABLE t; CREATE TABLE t (n int); CREATE FUNCTION drop_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER d BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.n = 150) EXECUTE FUNCTION drop_row()`)
	fixture.WantError(t, s.load(t, "t", rows.Rewind()), "rows 1 to 300: the database took 299 of 300")
	s.want(t, "SELECT count(*) FROM t", "0")

	s.query(t, "DROP TABLE t; CREATE TABLE t (n bigint)")
	rows = fixture.Counting(5)
	rows.Before = func(ctx context.Context, _, _ int) error {
		return s.conn.Exec(ctx, "ALTER TABLE t ALTER n TYPE float8").Close()
	}
	fixture.WantError(t, s.load(t, "t", rows), "columns changed")
}

func BenchmarkLoad(b *testing.B) {
	s, rows := connect(b, dbtest.PostgreSQL(b).URL), fixture.Sales(4, 32)
	for b.Loop() {
		fixture.Must(0, s.load(b, "t", rows.Rewind()))
	}
	b.ReportMetric(float64(b.N*4*32*vector.BatchRows)/b.Elapsed().Seconds(), "rows/s")
}
