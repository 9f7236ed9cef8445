//go:build integration

package sluice_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/mysql"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/internal/dbtest"
)

func checkTypedCases(t *testing.T, db dbtest.Database, target bridge.Target, cases map[string]typedCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.check(t, newTypedTable(t, db, target, c.columns)) })
	}
	t.Run("null type", func(t *testing.T) {
		table := newTypedTable(t, db, target, "id int, a date, b point, c time")
		path := arrowFileOf(t, schemaOf(idField, arrow.Field{Name: "a", Type: arrow.Null}), `[{"id": 1}]`)
		query := "SELECT *, a AS b, NULL AS c FROM " + quote(path)
		must(sluice.Load(t.Context(), query, table.to))
		table.Want(t, "SELECT * FROM t", "1|NULL|NULL|NULL")
		table.Exec(t, "DROP TABLE t")
		table.to.Create = true
		must(sluice.Load(t.Context(), query, table.to))
		table.Exec(t, "INSERT INTO t VALUES (2, 'text', 'here', 'too')")
	})
}

func TestPostgreSQLKnowsTheTypes(t *testing.T) {
	db := dbtest.PostgreSQL(t)
	target := must(postgres.New(db.URL))
	db.Exec(t, "CREATE TYPE answer AS ENUM ('yes', 'no')", "CREATE DOMAIN code AS varchar(5)")
	const sums = "SELECT sum(a) AS a FROM f"
	checkTypedCases(t, db, target, map[string]typedCase{
		"as COPY": {
			"a bool, b int, c interval, d answer, e code, f money, g bytea", `a,b,c,d,e,f,g 1,007,01:30:00,yes,1.10,1.50,\x4869`, "",
			"true|7|01:30:00|yes|1.10|$1.50|Hi",
		},
		"dates":     {"a date, b date", "a,b 20240102,31/01/2024", "", "2024-01-02T00:00:00Z|2024-01-31T00:00:00Z"},
		"commas":    {"a numeric, b numeric(6,2), c real, d money", "a;b;c;d 1,10;1.234,5;0,5;1,5", "", "1.10|1234.50|0.5|$1.50"},
		"rounded":   {"a numeric(6,2), b real", "a,b 1.005,0.123456789", "", `!::decimal(6,2)…Also, column "b"…::real`},
		"no number": {"a numeric", "a 1 n/a", "", `!"n/a" is no number`},
		"sums":      {"a numeric", "a 0.10 0.20", sums, "0.30"},
		"bounded":   {"a numeric(12,2)", "a 0.10 0.20", sums, "0.30"},
		"doubles":   {"a numeric(12,2)", "a 0.1 2e-01", sums, "!::decimal(12,2)"},
		"all that do not fit": {
			"a timestamptz, b timestamp, c timestamp, d numeric(5,2)",
			"a,b,c,d 2024-01-02T03:04:05,2024-01-02T03:04:05Z,2024-01-02T03:04:05.123456789,1.5",
			"SELECT a, b, c, d / 7 AS d FROM f", `!"a"…"b"…AT TIME ZONE…"c"…--timestamps us…"d"…::decimal(5,2)`,
		},
		"the advice works": {
			"a timestamptz, b timestamp(0), c date, d time(0)", "a,b,c,d 2024-01-02,2024-01-02T03:04:05.5,20240102,01:02:03.5",
			"SELECT a::timestamp AT TIME ZONE 'UTC' AS a, date_trunc('second', b) AS b, strptime(c::text, '%Y%m%d')::date AS c, " +
				"substring(d::text, 1, 8)::time AS d FROM f", "2024-01-02T12:45:00+12:45|2024-01-02T03:04:05Z|2024-01-02T00:00:00Z|01:02:03",
		},
	})
	t.Run("a plan", func(t *testing.T) {
		const query = "SELECT * FROM 'in'"
		table := newTypedTable(t, db, target, "v text, n int")
		saveText("in/a", "v,n\n1.50,007\n")
		_, err := shipped(t, query, sluice.Cut{}).Prepare(t.Context(), table.to)
		wantFault(t, err, "pass the option Into")
		plan := shipped(t, query, sluice.Cut{}, sluice.Into(table.to))
		must(plan.Prepare(t.Context(), table.to))
		division := must(plan.Merge(t.Context(), 0, nil))
		defer division.Close()
		must(division.Load(t.Context(), table.to))
		table.Want(t, "TABLE t", "1.50|7")
	})
	for name, columns := range map[string][]roundColumn{"binary COPY": postgresColumns[:postgresBinaries], "text COPY": postgresColumns} {
		t.Run("round trip by "+name, func(t *testing.T) {
			table := newRoundTrip(t, db, target, columns)
			conn := must(pgconn.Connect(t.Context(), db.URL))
			defer conn.Close(t.Context())
			must(0, conn.Exec(t.Context(), "SET timezone = 'Asia/Kolkata'").Close())
			for _, export := range postgresExports {
				file := must(os.Create("dump"))
				must(conn.CopyTo(t.Context(), file, "COPY original TO STDOUT "+export.form))
				must(0, file.Close())
				table.check(t, "dump", "SELECT x::text FROM %s x ORDER BY id", export.options(columns)...)
			}
		})
	}
}

// The first so many of postgresColumns go by binary COPY.
const postgresBinaries = 19

var postgresColumns = []roundColumn{
	{"boolean", "true", "false", "true"},
	{"smallint", "0", "-32768", "1"},
	{"bigint", "9223372036854775807", "-9223372036854775808", "20240102"},
	{"real", "0.1", "1.2345679e10", "'NaN'"},
	{"real", "1e-45", "3.4028235e38", "'-Infinity'"},
	{"double precision", "0.30000000000000004", "5e-324", "'Infinity'"},
	{"numeric", "1.10", "-123456789012345678901234567890123456789012345.0000000000000000000001", "1e30"},
	{"numeric(12,2)", "0", "-9999999999.99", "'NaN'"},
	{"text", "''", `E'a,"b"\\N\t\r\n\\.\n é'`, "' 1.10 '"},
	{"varchar(9)", "'1.10'", "'3'", "'1,234'"},
	{"char(4)", "'007'", "'t'", "'\\N'"},
	{"bytea", "''", `'\x005c0aff'`, "'abc'"},
	{"date", "'2024-01-02'", "'0044-03-15 BC'", "'infinity'"},
	{"time", "'24:00:00'", "'01:02:03.000001'", "'00:00'"},
	{"timestamp", "'2024-01-02 03:04:05.123456'", "'0001-01-01 12:00 BC'", "'12345-01-01'"},
	{"timestamptz", "'2024-01-02 03:04:05.5+01'", "'1800-01-01 00:00+00'", "'-infinity'"},
	{"uuid", "'00000000-0000-0000-0000-000000000000'", "gen_random_uuid()", "gen_random_uuid()"},
	{"jsonb", `'{"a": [1.10, "\\"]}'`, "'1.10'", "'null'"},
	{"answer", "'yes'", "'no'", "'no'"},
	{"interval", "'01:30:00'", "'1 year -2 days 00:00:00.5'", "'100:00:00'"},
	{"money", "1234.5", "-1", "0"},
	{"inet", "'10.1.100.200'", "'::1'", "'10.0.0.0/8'"},
	{"int[]", "'{}'", "'{{1,NULL},{2,3}}'", "'{1}'"},
	{"text[]", `'{"a b","\\","NULL"}'`, "'{1.10}'", `'{""}'`},
	{"bit(4)", "'0101'", "'1111'", "'0000'"},
	{"timetz", "'01:02:03+02'", "'23:00-11'", "'00:00Z'"},
	{"int4range", "'[1,5)'", "'empty'", "'(,3)'"},
	{"point", "'(1.5,2)'", "'(0,0)'", "'(1,1)'"},
}

func TestMySQLKnowsTheTypes(t *testing.T) {
	db := dbtest.MariaDB(t)
	target := must(mysql.New(db.URL))
	for _, infile := range []string{"ON", "OFF"} {
		db.Exec(t, "SET GLOBAL local_infile = "+infile)
		checkTypedCases(t, db, target, map[string]typedCase{
			"bits":      {"a bit(1), b bit(16)", "a,b true,18537 1,12594", "", "\x01|Hi \x01|12"},
			"many bits": {"a bit(2)", "a 4", "", "!does not fit bit(2)"},
			"years":     {"a year", "a 2024 0000", "", "2024 0"},
			"no year":   {"a year", "a 24", "", "!does not fit year"},
			"flags":     {"a bool, b tinyint", "a,b t,true 0,7", "", "1|1 0|7"},
			"numbers":   {"a decimal(6,2), b bigint unsigned, c float", "a;b;c 1.234,5;018446744073709551615;0,5", "", "1234.50|18446744073709551615|0.5"},
			"times":     {"a time(1)", "a -100:00:00.50 1:05_PM", "", "-100:00:00.5 13:05:00.0"},
			"now":       {"a int, b timestamp NOT NULL DEFAULT '2000-01-01'", "a,b 1,", "", "!NULL would be replaced"},
			"next":      {"a int AUTO_INCREMENT PRIMARY KEY, b int", "a,b ,1", "", "!NULL would be replaced"},
			"zone":      {"a timestamp NULL", "a 2024-01-02_03:04:05", "", "!only that has a time zone…AT TIME ZONE"},
			"labels":    {"a enum('yes','1.10'), b set('1','2')", "a,b yes,2 1.10,1", "", "yes|2 1.10|1"},
			"no set":    {"a set('a','b')", "a 3", "", "!does not fit set"},
			"spaces":    {"a char(5), b int", "a,b a__,1", "", "!ends in a space"},
		})
	}
	t.Run("round trip", func(t *testing.T) {
		table := newRoundTrip(t, db, target, mysqlColumns)
		for _, export := range mysqlExports {
			path := filepath.Join(t.TempDir(), "dump")
			db.Exec(t, "SELECT * FROM original INTO OUTFILE '"+path+"' "+export.form)
			table.check(t, path, "SELECT * FROM %s ORDER BY id", export.options(mysqlColumns)...)
		}
	})
}

var mysqlColumns = []roundColumn{
	{"bool", "true", "false", "2"},
	{"int unsigned", "0", "4294967295", "7"},
	{"int(5) zerofill", "7", "70", "0"},
	{"bigint unsigned", "18446744073709551615", "0", "1"},
	{"decimal(65,30)", "1.10", "-12345678901234567890123456789012345.000000000000000000000000000001", "0"},
	{"float", "0.1", "1.5e30", "-3"},
	{"double", "0.30000000000000004e0", "1e-300", "1e15"},
	{"text", "''", `'a,"b"\\N\t\r\n\0 é😀'`, "'NULL'"},
	{"varchar(9)", "'1.10'", "'3'", "' 1,234 '"},
	{"char(4)", "'007'", "'t'", `'\\N'`},
	{"varbinary(9)", "''", "x'005c0a0941'", "'1.10'"},
	{"blob", "x'ff00fe'", "x'c3'", `'\\x41'`},
	{"bit(1)", "1", "0", "1"},
	{"bit(12)", "b'000000110101'", "4095", "0"},
	{"year", "2024", "0", "1901"},
	{"date", "'2024-01-02'", "'1000-01-01'", "'9999-12-31'"},
	{"time(3)", "'-838:59:59'", "'01:02:03.5'", "'00:00'"},
	{"datetime(6)", "'2024-01-02 03:04:05.123456'", "'1000-01-01'", "'9999-12-31 23:59:59'"},
	{"enum('yes','no','1')", "'yes'", "'no'", "'1'"},
	{"set('a','b')", "''", "'a,b'", "'b'"},
	{"json", `'{"a": [1.5, "\\\\"]}'`, "'1.5'", "'null'"},
}

var (
	postgresExports = []roundExport{{"CSV HEADER", withHeader}}
	mysqlExports    = []roundExport{}
)
