//go:build integration

package sluice_test

import (
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/mysql"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/scan"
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

func TestPostgreSQLKnowsTheTypes(t *testing.T) { dbtest.EachPostgreSQL(t, testPostgreSQLTypes) }

func testPostgreSQLTypes(t *testing.T, db dbtest.Database) {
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
	t.Run("nanoseconds", func(t *testing.T) {
		c := typedCase{"a timestamp, b time", "a,b 2024-01-02T03:04:05.123456789,01:02:03.123456789", "", "2024-01-02T03:04:05.123456Z|01:02:03.123456"}
		c.check(t, newTypedTable(t, db, target, c.columns), sluice.Timestamps(scan.MicrosecondTimestamps))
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
}

func TestMySQLKnowsTheTypes(t *testing.T) { dbtest.EachMySQL(t, testMySQLTypes) }

func testMySQLTypes(t *testing.T, db dbtest.Database) {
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
}

func TestMySQLChangesNoValue(t *testing.T) {
	db := dbtest.MySQL(t)
	db.Exec(t, "SET GLOBAL local_infile = ON")
	target := must(mysql.New(db.URL))
	checkTypedCases(t, db, target, map[string]typedCase{
		"json":      {"a json, b int", `a;b [1.5,18446744073709551615];1`, "", "[1.5,_18446744073709551615]|1"},
		"long json": {"a json, b int", `a;b [99999999999999.99];1`, "", "!would round to a double"},
	})
	money := arrow.Field{Name: "m", Type: &arrow.Decimal128Type{Precision: 30, Scale: 2}}
	path := arrowFileOf(t, schemaOf(arrow.Field{Name: "s", Type: arrow.StructOf(money)},
		arrow.Field{Name: "d", Type: &arrow.Decimal128Type{Precision: 38, Scale: 35}}, arrow.Field{Name: "b", Type: arrow.BinaryTypes.Binary}),
		`[{"s": {"m": "99999999999999.99"}, "d": "0", "b": "/wA="}]`)
	table := newTypedTable(t, db, target, "s json, d decimal(5,2), b blob")
	_, err := sluice.Load(t.Context(), "SELECT * FROM "+quote(path), table.to)
	wantFault(t, err, "would round to a double")
	table.Exec(t, "DROP TABLE t")
	table.to.Create = true
	inserts := table.Query(t, "SHOW GLOBAL STATUS LIKE 'Com_insert'")
	table.to.NoProgress = true
	must(sluice.Load(t.Context(), "SELECT * FROM "+quote(path), table.to))
	table.Want(t, "SELECT s, d = 0, hex(b) FROM t", `{"m":99999999999999.99}|1|FF00`)
	table.Want(t, "SHOW GLOBAL STATUS LIKE 'Com_insert'", inserts) // the bytes went by LOAD DATA
}
