//go:build integration

package sluice_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/mysql"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/scan"
)

// A roundColumn is a type, and then three of its values in SQL.
type roundColumn [4]string

// newRoundTrip fills a table called original with the values of some columns and a row of
// NULLs, and returns an empty copy of it.
func newRoundTrip(t *testing.T, db dbtest.Database, target bridge.Target, columns []roundColumn) typedTable {
	definition, rows := "id int", []string{"(1", "(2", "(3", "(4" + strings.Repeat(", NULL", len(columns))}
	for i, column := range columns {
		definition += fmt.Sprintf(", c%d %s", i+1, column[0])
		for row, value := range column[1:] {
			rows[row] += ", " + value
		}
	}
	db.Exec(t, "DROP TABLE IF EXISTS original", "CREATE TABLE original ("+definition+")",
		"INSERT INTO original VALUES "+strings.Join(rows, "), ")+")")
	return newTypedTable(t, db, target, definition)
}

// loadBack fills the copy from a file, and compares what a query shows of both tables.
func loadBack(t *testing.T, table typedTable, path, shown string, options ...sluice.Option) {
	t.Helper()
	table.Exec(t, "DELETE FROM t")
	if _, err := sluice.Load(t.Context(), "SELECT * FROM "+quote(path), table.to, options...); err != nil {
		t.Fatal(err)
	}
	table.Want(t, fmt.Sprintf(shown, "t"), table.Query(t, fmt.Sprintf(shown, "original")))
}

func TestRoundTripThroughPostgreSQL(t *testing.T) {
	dbtest.EachPostgreSQL(t, func(t *testing.T, db dbtest.Database) {
		db.Exec(t, "CREATE TYPE answer AS ENUM ('yes', 'no')")
		conn := must(pgconn.Connect(t.Context(), db.URL))
		defer conn.Close(t.Context())
		must(0, conn.Exec(t.Context(), "SET timezone = 'Asia/Kolkata'").Close())
		for _, columns := range [][]roundColumn{postgresColumns[:postgresBinaries], postgresColumns} {
			table := newRoundTrip(t, db, must(postgres.New(db.URL)), columns)
			for form, text := range map[string]scan.TextOptions{"CSV HEADER": {}, "CSV": {}, "": {Dump: true}} {
				t.Run(fmt.Sprint(len(columns), " columns as ", form), func(t *testing.T) {
					path := filepath.Join(t.TempDir(), "dump")
					file := must(os.Create(path))
					must(conn.CopyTo(t.Context(), file, "COPY original TO STDOUT "+form))
					must(0, file.Close())
					loadBack(t, table, path, "SELECT x::text FROM %s x ORDER BY id", sluice.Text(text))
				})
			}
		}
	})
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

func TestRoundTripThroughMySQL(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, db dbtest.Database) {
		table := newRoundTrip(t, db, must(mysql.New(db.URL)), mysqlColumns)
		for form, text := range map[string]scan.TextOptions{
			"": {Dump: true},
			`FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'`: {Dump: true, Delimiter: ','},
		} {
			for _, infile := range []string{"ON", "OFF"} {
				t.Run("infile "+infile+" "+form, func(t *testing.T) {
					path := filepath.Join(t.TempDir(), "dump")
					db.Exec(t, "SET GLOBAL local_infile = "+infile, "SELECT * FROM original INTO OUTFILE "+quote(path)+" "+form)
					inUTC := sluice.Columns(must(expr.ParseColumns("c1 timestamptz")))
					loadBack(t, table, path, "SELECT * FROM %s ORDER BY id", sluice.Text(text), inUTC)
				})
			}
		}
	})
}

var mysqlColumns = []roundColumn{
	{"timestamp(3) NULL", "'2024-01-02 03:04:05.5'", "'1970-01-02'", "'2038-01-01'"},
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

func TestRoundTripThroughSQLite(t *testing.T) {
	db := dbtest.SQLite(t)
	file := strings.TrimPrefix(db.URL, "sqlite:")
	table := newRoundTrip(t, db, must(sqlite.New(file)), sqliteColumns)
	var shown []string
	for i := range sqliteColumns {
		shown = append(shown, fmt.Sprintf("quote(c%d)", i+1))
	}
	for _, header := range []string{"-header", "-noheader"} {
		must(0, os.WriteFile(header[1:], must(exec.Command("sqlite3", "-csv", header, file, "SELECT * FROM original").Output()), 0o600))
		loadBack(t, table, header[1:], "SELECT "+strings.Join(shown, ", ")+" FROM %s ORDER BY id")
	}
}

// SQLite's shell prints 15 digits of a float, and ends a blob at its first zero byte.
var sqliteColumns = []roundColumn{
	{"INTEGER", "9223372036854775807", "-1", "20240102"},
	{"BOOLEAN", "1", "0", "1"},
	{"REAL", "0.1", "1e300", "3"},
	{"NUMERIC", "1.5", "7", "-0.001"},
	{"DECIMAL(12,2)", "1.10", "7", "-9999999999.99"},
	{"TEXT", "''", `'a,"b"\N' || char(9, 13, 10) || ' é'`, "' 1.10 '"},
	{"TEXT", "'1.10'", "'007'", "'1,234'"},
	{"VARCHAR(10)", "'03/04/2020'", "'04/03/2020'", "'01/01/2020'"},
	{"BLOB", "x'ff41fe'", "x'312e3130'", "x'5c783431'"},
	{"DATE", "'2024-01-02'", "'0001-01-01'", "'9999-12-31'"},
	{"TIME", "'01:02'", "'23:59:59.120'", "'00:00:00'"},
	{"DATETIME", "'2024-01-02T03:04:05Z'", "'2024-01-02 03:04:05.000'", "1700000000"},
}
