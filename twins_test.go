package sluice_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/doris"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/internal/testserver/doristest"
	"github.com/sluice/sluice/internal/twin"
)

// A typedTable is a table t, in a test that runs in a folder of its own.
type typedTable struct {
	dbtest.Database
	to sluice.Destination
}

func newTypedTable(t *testing.T, db dbtest.Database, target bridge.Target, columns string) typedTable {
	t.Chdir(t.TempDir())
	db.Exec(t, "DROP TABLE IF EXISTS t", "CREATE TABLE t ("+columns+")")
	return typedTable{db, sluice.Destination{Target: target, Table: "t"}}
}

func typedSQLite(t *testing.T, columns string) typedTable {
	db := dbtest.SQLite(t)
	return newTypedTable(t, db, must(sqlite.New(strings.TrimPrefix(db.URL, "sqlite:"))), columns)
}

func saveText(path, text string) {
	must(0, os.MkdirAll("in", 0o700))
	must(0, os.WriteFile(path, []byte(text), 0o600))
}

// A typedCase is a CSV file, and the table after it is loaded or else "!" and parts of the error.
type typedCase struct{ columns, file, query, want string }

// check has spaces stand for line breaks, and underscores for spaces.
func (c typedCase) check(t *testing.T, table typedTable, options ...sluice.Option) {
	t.Helper()
	spell := strings.NewReplacer(" ", "\n", "_", " ").Replace
	saveText("f", spell(c.file)+"\n")
	query := strings.Replace(c.query, "FROM f", "FROM 'f'", 1)
	if query == "" {
		query = "SELECT * FROM 'f'"
	}
	_, err := sluice.Load(t.Context(), query, table.to, options...)
	if phrases, refused := strings.CutPrefix(c.want, "!"); refused {
		for phrase := range strings.SplitSeq(phrases, "…") {
			wantFault(t, err, phrase)
		}
		table.Want(t, "SELECT count(*) FROM t", "0")
	} else if err != nil {
		t.Error(err)
	} else {
		table.Want(t, "SELECT * FROM t", spell(c.want))
	}
}

func TestTheTableKnowsTheTypes(t *testing.T) {
	const versions = "v,n 1.10,1 1.1,2 10.0,3 9.5,4 1.10,5"
	for name, c := range map[string]typedCase{
		"text":           {"a text, B text, c text", "a,b,c 1.10,Yes,31/01/2024 3,no,01/02/2024", "", "1.10|Yes|31/01/2024 3|no|01/02/2024"},
		"aliases":        {"x text, y real", "a,b 1.50,2", "SELECT a AS x, a AS y FROM f", "1.50|1.5"},
		"star and more":  {"a text, b text", "a,b 1.50,2.50", "SELECT * EXCLUDE (b), b * 2 AS b FROM f", "1.50|5.0"},
		"ambiguous":      {"a text, b text", "a;b 03/04/2020;1.234", "", "03/04/2020|1.234"},
		"ambiguous used": {"a text, b text", "a;b 03/04/2020;1", "SELECT * FROM f ORDER BY 1 LIMIT 1", "!--date-order"},
		"local spelling": {"a date, b real, c decimal(5,2)", "a;b;c 31.01.2024;1,5;1.234,50", "", "2024-01-31T00:00:00Z|1.5|1234.5"},
		"integers":       {"a integer, b boolean", "a,b 007,t +8,0", "", "7|true 8|false"},
		"no integer":     {"a integer", "a 1 n/a", "", `!line 3, column "a": "n/a" does not fit the table's column…--null`},
		"empty":          {"a integer, b date, c blob", "a,b,c 1,,", "", "1|NULL|NULL"},
		"rowid":          {"a integer PRIMARY KEY, b text", "a,b ,x", "", "!NULL would be replaced"},
		"filter":         {"v text", "v,n 1.10,1 10.0,2 9.5,3", "SELECT v FROM f WHERE v > 9", "10.0 9.5"},
		"filter by day":  {"d text", "d,n 31/01/2024,1 01/02/2024,2", "SELECT d FROM f WHERE d >= '2024-02-01'", "01/02/2024"},
		"order":          {"x text", "v,n 10.0,1 9.50,2 1.5,3", "SELECT v AS x FROM f ORDER BY x DESC LIMIT 2", "10.0 9.50"},
		"groups":         {"v text, n int", versions, "SELECT v, sum(n) AS n FROM f GROUP BY ALL", "1.1|2 1.10|6 10.0|3 9.5|4"},
		"distinct":       {"v text", versions, "SELECT DISTINCT v FROM f", "1.1 1.10 10.0 9.5"},
		"groups used": {
			"v text, w int", "v,n 10.0,1 9.50,2 1.5,3", "SELECT v, v * 2 AS w FROM f GROUP BY v HAVING v > 2 ORDER BY v", "9.50|19 10.0|20",
		},
		"equal keys":          {"k int, n int", "k,n 007,1 7,2 10,4", "SELECT k, sum(n) AS n FROM f GROUP BY 1 ORDER BY k", "7|3 10|4"},
		"latest":              {"v text", "v,n 1.5,1 2.50,2", "SELECT arg_max(v, n) AS v FROM f", "2.50"},
		"no header":           {"a text, b, c int", "1.10,2,007", "SELECT * FROM f WHERE b > 1", "1.10|2|7"},
		"too narrow":          {"a text, b int, c int", "1.10,2", "", `!has no column "column0"`},
		"odd header":          {`a text, "1" int`, "a,1 x,2", "", `!has no column "column0"`},
		"own names":           {"column1 text, column0 int", "1,2.50", "", "2.50|1"},
		"by number":           {"a text, b int", "1,2.50", "SELECT column1 AS a, column0 AS b FROM f", "2.50|1"},
		"greatest":            {"v text, w text", "v,n 9.50,1 10.00,2", "SELECT max(v) AS v, min(v) AS w FROM f", "10.00|9.50"},
		"a value like a name": {"id int, kind text, admin int", "1,admin,0 2,user,1", "", "1|admin|0 2|user|1"},
		"codes":               {"v text", "v,n 4.1,1 4.10,2", "SELECT v FROM f WHERE v <> '4.1'", "4.10"},
		"counts on it":        {"a int, b text", "a,b 007,1.0 012,2.0", "SELECT * FROM f WHERE a > 8", "12|2.0"},
		"misspelt":            {"a text", "a 1", "SELECT a FROM f WHERE zzz > 1", `!unknown column "zzz"; the nearest is "a" (`},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, typedSQLite(t, c.columns)) })
	}
}

func TestSubqueriesThatGroupKeepTheTablesTypes(t *testing.T) {
	const with = "WITH u AS (SELECT * FROM 'f' UNION ALL SELECT * FROM 'g') "
	for query, want := range map[string]string{
		"SELECT v, n FROM (SELECT v, sum(n) AS n FROM u GROUP BY v HAVING v < 2)":                        "1.1|2 1.10|6",
		"SELECT v, n FROM (SELECT v, sum(n) AS n FROM u GROUP BY ROLLUP (v)) WHERE v < 2":                "1.1|2 1.10|6",
		"SELECT v, 0 AS n FROM (SELECT DISTINCT v FROM u ORDER BY v)":                                    "1.1|0 1.10|0 2.50|0",
		"SELECT v, n FROM (SELECT max(v) AS v, count(*) AS n FROM u)":                                    "2.50|4",
		"SELECT v, n FROM (SELECT arg_max(v, n) AS v, count(*) AS n FROM u)":                             "1.10|4",
		"SELECT v, n FROM (SELECT v FROM 'g') FULL JOIN 'f' USING (v)":                                   "1.1|1 1.1|5 2.50|3",
		"SELECT v, n FROM 'f' FULL JOIN (SELECT 7.5::double AS v) USING (v) WHERE v < 7":                 "1.10|1 1.10|5 2.50|3",
		"SELECT v, 0 AS n FROM u UNION SELECT v, 0 FROM u":                                               "1.1|0 1.10|0 2.50|0",
		"SELECT v, 0 AS n FROM u EXCEPT SELECT v, 0 FROM u WHERE n = 2":                                  "1.10|0 2.50|0",
		"SELECT v, 0 AS n FROM u INTERSECT ALL SELECT v, 0 FROM u WHERE n != 2":                          "1.10|0 1.10|0 2.50|0",
		"SELECT v, 0 AS n FROM u INTERSECT SELECT 2.5::double, 0":                                        "2.50|0",
		", g AS (SELECT DISTINCT v FROM u) SELECT v, (SELECT count(*) FROM g) AS n FROM g":               "1.1|3 1.10|3 2.50|3",
		"SELECT v, c AS n FROM u JOIN (SELECT v, count(*) AS c FROM u GROUP BY v) USING (v) WHERE n < 3": "1.1|3 1.10|3",
	} {
		t.Run(query, func(t *testing.T) {
			table := typedSQLite(t, "v text, n integer")
			saveText("g", "v,n\n1.1,2\n")
			saveText("f", "v,n\n1.10,1\n2.50,3\n1.10,5\n")
			must(sluice.Load(t.Context(), with+query, table.to))
			table.Want(t, "SELECT * FROM t ORDER BY v, n", strings.ReplaceAll(want, " ", "\n"))
		})
	}
}

func TestTextIsCarriedAsItIsWritten(t *testing.T) {
	const refused = `!would not reach the table's column "v" as it is written…--columns 'v text'`
	for query, want := range map[string]string{
		"SELECT lag(v) OVER (ORDER BY n) AS v FROM f":                                  "NULL 1.10 10.50",
		"SELECT lead(v, 1, w) OVER (ORDER BY v) AS v FROM f WHERE v > 0":               "10.50 3.30",
		"SELECT first_value(v) OVER (ORDER BY v DESC) AS v FROM f LIMIT 1":             "10.50",
		"SELECT max(coalesce(v, w)) OVER () AS v FROM f LIMIT 1":                       "10.50",
		"SELECT x AS v FROM (SELECT n, nth_value(v, 2) OVER () AS x FROM f) WHERE n=1": "10.50",
		"SELECT (SELECT v FROM f WHERE n = 1) AS v":                                    "1.10",
		"SELECT (SELECT max(v) FROM f WHERE n < o.n) AS v FROM 'f' o ORDER BY n":       "NULL 1.10 10.50",
		"SELECT (SELECT w FROM f WHERE n = o.n + 1) AS v FROM 'f' o ORDER BY n":        "3.30 4.40 NULL",
		"SELECT coalesce(v, w) AS v FROM f":                                            "1.10 10.50 4.40",
		"SELECT CASE WHEN v > 2 THEN v ELSE 0 END AS v FROM f":                         "0 10.50 0",
		"SELECT nullif(v, 1.1) AS v FROM f":                                            "NULL 10.50 NULL",
		"SELECT v FROM (SELECT DISTINCT ifnull(v, w) AS v FROM f) WHERE v < 2":         "1.10",
		"SELECT v FROM (SELECT coalesce(min(v), 0) AS v FROM f) WHERE v < 2":           "1.10",
		"SELECT lag(v * 2) OVER (ORDER BY n) AS v FROM f":                              "NULL 2.2 21.0",
		"SELECT v::text AS v FROM f":                                                   "1.10 10.50 NULL",
		"SELECT coalesce(TRY_CAST(v AS varchar), 'none') AS v FROM f":                  "1.10 10.50 none",
		"SELECT v::double::text AS v FROM f":                                           "1.1 10.5 NULL",
		"SELECT DISTINCT v::text AS v FROM f ORDER BY 1":                               "1.10 10.50 NULL",
		"SELECT v::text AS v FROM f GROUP BY v ORDER BY 1":                             refused,
		"SELECT v::text AS v FROM f GROUP BY ALL ORDER BY 1":                           refused,
		"SELECT greatest(v, 0) AS v FROM f":                                            refused,
		"SELECT DISTINCT coalesce(v, w) AS v FROM f ORDER BY v DESC":                   "10.50 4.40 1.10",
		"SELECT coalesce(g, w) AS v FROM (SELECT greatest(v, 0) AS g, w FROM f)":       refused,
		"SELECT a AS v FROM f AS t(a, b)":                                              refused,
		"SELECT (a * 2)::text AS v FROM f AS t(a, b)":                                  "2.2 21.0 NULL",
		"SELECT mode(v) AS v FROM f":                                                   refused,
		"SELECT lag(v) OVER (ORDER BY v) AS v FROM f GROUP BY v":                       refused,
	} {
		t.Run(query, func(t *testing.T) {
			typedCase{"", "v,w,n 1.10,2.20,1 10.50,3.30,2 ,4.40,3", query, want}.check(t, typedSQLite(t, "v text"))
		})
	}
}

func TestDatesMayBeGroupedAsText(t *testing.T) {
	typedCase{"", "v 2026-01-05 2026-01-05", "SELECT v::text AS v FROM f GROUP BY ALL", "2026-01-05"}.check(t, typedSQLite(t, "v varchar(10)"))
}

func TestLaterFilesKeepToTheTypeThatTheFirstHad(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{"05/13/2026", "05/15/2026", "2026-05-13\n2026-05-15"},
		{"05/13/2026", "05/15/2026\nTBD", `!"TBD" does not fit the table's column "due", which takes a date`},
		{"2026-05-13", "2026-02-30", `!"2026-02-30" does not fit`},
		{"2026-05-13 10:00", "2026-05-15T11:00:00", "2026-05-13 10:00:00\n2026-05-15 11:00:00"},
		{"2026-05-13 10:00Z", "2026-05-15 11:00", "!is no timestamp with an offset"},
		{"10115", "01067", "!would lose its leading zero"},
		{"10:00:00", "1:05 PM\nlate", `!"late" does not fit`},
		{"05/13/2026\nTBD", "05/15/2026", `!"05/15/2026" goes into the text column "due"`},
	} {
		table := typedSQLite(t, "due text")
		table.Exec(t, "DROP TABLE t")
		table.to.Create = true
		saveText("in/1.csv", "due\n"+c.first+"\n")
		must(sluice.Load(t.Context(), "FROM 'in'", table.to))
		saveText("in/2.csv", "due\n"+c.second+"\n")
		_, err := sluice.Load(t.Context(), "FROM 'in/2.csv'", table.to)
		if fault, refused := strings.CutPrefix(c.want, "!"); refused {
			wantFault(t, err, fault)
		} else {
			table.Want(t, "SELECT due FROM t ORDER BY due", c.want)
		}
	}
}

func TestAUnionStopsWhereAStarWouldRewriteText(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT * FROM f UNION ALL SELECT * FROM 'g'":       "!column \"version\"…--columns",
		"SELECT v FROM f UNION ALL SELECT version FROM 'g'": "1.10 2.50",
	} {
		table := typedSQLite(t, "v text")
		saveText("g", "version\n2.50\n")
		typedCase{"", "v 1.10", query, want}.check(t, table)
	}
}

func TestDeclaredColumnsWinOverTheTable(t *testing.T) {
	c := typedCase{"a text, b text", "a,b 1.50,1.50", "", "1.5|1.50"}
	c.check(t, typedSQLite(t, c.columns), sluice.Columns(must(expr.ParseColumns("A double"))))
}

func TestAnUpsertKeepsKeysApartThatOnlyLookAlike(t *testing.T) {
	c := typedCase{"v text PRIMARY KEY, n int", "v,n 1.50,1 2.5,2 1.50,3", "", "1.5|0 1.50|3 2.5|2"}
	table := typedSQLite(t, c.columns)
	table.Exec(t, "INSERT INTO t VALUES ('1.5', 0)")
	table.to.Mode, table.to.Key = bridge.Upsert, []string{"v"}
	c.check(t, table)
}

func TestEveryWayToLoadReadsAsTheTable(t *testing.T) {
	const query, both = "SELECT * FROM 'in'", "1.50|7\nx|8"
	loadResult := func(t *testing.T, query string, to sluice.Destination, options ...sluice.Option) error {
		result := must(sluice.Query(t.Context(), query, options...))
		defer result.Close()
		_, err := result.Load(t.Context(), to)
		return err
	}
	piped := func() sluice.Option { return sluice.Stdin(strings.NewReader("v,n\n1.50,007\n")) }
	for name, run := range map[string]func(*testing.T, typedTable) (want string){
		"a result": func(t *testing.T, table typedTable) string {
			must(0, loadResult(t, query, table.to))
			return both
		},
		"a target of the user's": func(t *testing.T, table typedTable) string {
			table.to.Target = struct{ bridge.Target }{table.to.Target}
			must(sluice.Load(t.Context(), query, table.to))
			return both
		},
		"a pipe": func(t *testing.T, table typedTable) string {
			wantFault(t, loadResult(t, "SELECT * FROM '-'", table.to, piped()), "pass the option Into")
			must(0, loadResult(t, "SELECT * FROM '-'", table.to, piped(), sluice.Into(table.to)))
			return "1.50|7"
		},
		"a dry run": func(t *testing.T, table typedTable) string {
			table.to.DryRun = true
			must(sluice.Load(t.Context(), query, table.to))
			return ""
		},
		"files without a header": func(t *testing.T, table typedTable) string {
			saveText("in/a", "1.50,007\n")
			saveText("in/b", "x,8\n")
			must(sluice.Load(t.Context(), query, table.to))
			return both
		},
		"a state": func(t *testing.T, table typedTable) string {
			must(0, loadResult(t, query, table.to, sluice.State("state")))
			saveText("in/c", "n,v\n9,2.50\n")
			must(sluice.Load(t.Context(), query, table.to, sluice.State("state")))
			return both + "\n2.50|9"
		},
		"a state of groups": func(t *testing.T, table typedTable) string {
			const counts = "SELECT v, count(*) AS n FROM 'in' GROUP BY v ORDER BY v"
			table.to.Mode, table.to.Key = bridge.Upsert, []string{"v"}
			must(sluice.Load(t.Context(), counts, table.to, sluice.State("state")))
			saveText("in/c", "v,n\n1.50,1\n1.5,1\n")
			must(sluice.Load(t.Context(), counts, table.to, sluice.State("state")))
			return "1.50|2\nx|1\n1.5|1"
		},
	} {
		t.Run(name, func(t *testing.T) {
			table := typedSQLite(t, "v text UNIQUE, n int")
			saveText("in/a", "v,n\n1.50,007\n")
			saveText("in/b", "v,n\nx,8\n")
			table.Want(t, "SELECT * FROM t ORDER BY rowid", run(t, table))
		})
	}
}

func TestGroupsOfAStateKeepTheReadingThatTheyBeganWith(t *testing.T) {
	const counts = "SELECT k, count(*) AS n FROM 'in' GROUP BY k"
	table := typedSQLite(t, "k text")
	table.Exec(t, "DROP TABLE t")
	table.to.Create, table.to.Mode, table.to.Key = true, bridge.Upsert, []string{"k"}
	for _, name := range []string{"in/a", "in/b"} { // the first run finds no table, and infers
		saveText(name, "k,x\n31/01/2024,1\n")
		must(sluice.Load(t.Context(), counts, table.to, sluice.State("state")))
	}
	table.Want(t, "SELECT * FROM t", "2024-01-31|2")
}

func TestCreateFillsATableAlikeInEveryRun(t *testing.T) {
	for _, query := range []string{"SELECT * FROM 'f' ORDER BY d", "SELECT d, ok, max(at) AS at FROM 'f' GROUP BY ALL"} {
		table := typedSQLite(t, "k text")
		table.Exec(t, "DROP TABLE t")
		table.to.Create, table.to.Limit = true, 1
		saveText("f", "d,ok,at\n31/01/2024,true,2024-01-02T03:04:05\n01/02/2024,false,2024-01-02T03:04:06\n")
		for range 2 {
			must(sluice.Load(t.Context(), query, table.to))
		}
		table.Want(t, `SELECT d || ' ' || ok || ' ' || at FROM t`, "2024-01-31 1 2024-01-02 03:04:05\n2024-02-01 0 2024-01-02 03:04:06")
	}
}

func TestAJobThatBeganWithInferredTypesGoesOnWithThem(t *testing.T) {
	const counts = "SELECT k, count(*) AS n FROM 'f' GROUP BY k"
	table := typedSQLite(t, "k, n int") // a column without a type leaves it to inference
	saveText("f", "k,x\n9,1\n10,1\n11,1\n")
	table.to.Limit = 1
	must(sluice.Load(t.Context(), counts, table.to))
	table.to.Target, table.to.Limit = textTeller{table.to.Target}, 0
	must(sluice.Load(t.Context(), counts, table.to))
	table.Want(t, "SELECT k FROM t", "9\n10\n11")
}

// A textTeller has every column read as text, by which groups come in another order.
type textTeller struct{ bridge.Target }

func (textTeller) TwinKind(string) twin.Kind { return twin.Text }

func TestDorisKnowsTheTypes(t *testing.T) {
	cluster := doristest.Start(t, doristest.Doris, "v varchar(9)", "n int", "day date")
	to := sluice.Destination{Target: must(doris.New(cluster.URL())), Table: "t", ProgressDir: t.TempDir()}
	must(sluice.Load(t.Context(), "SELECT * FROM '-'", to, sluice.Stdin(strings.NewReader("v,n,day\n1.10,007,20240102\n"))))
	if got := cluster.Rows(); len(got) != 1 || got[0] != "1.10|7|2024-01-02" {
		t.Errorf("the table has %q", got)
	}
}
