package sqlite_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/loadtest"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

func TestNothingElseIsHarmed(t *testing.T) {
	newTarget := func(url string) (bridge.Target, error) { return sqlite.New(strings.TrimPrefix(url, "sqlite:")) }
	const replacing = "CREATE TABLE t (id int PRIMARY KEY, email text UNIQUE ON CONFLICT REPLACE);\nINSERT INTO t VALUES (1, 'a')"
	for _, s := range append(loadtest.Common("text COLLATE NOCASE"), []loadtest.Scenario{
		{Name: "upsert on conflict replace", Setup: replacing, CSV: "id,email 2,a 3,b", To: loadtest.Upserting, Rejected: 1, Want: "1|a 3|b"},
		{Name: "replace on conflict replace", Setup: replacing, CSV: "id,email 2,a 3,a", To: loadtest.Replacing, Rejected: 1, Want: "2|a"},
		{
			Name: "collation of the index", CSV: "id,n eu,1", To: loadtest.Upserting, Rejected: 1, Want: "EU|0",
			Setup: "CREATE TABLE t (id text, n int);\nCREATE UNIQUE INDEX i ON t (id COLLATE NOCASE);\nINSERT INTO t VALUES ('EU', 0)",
		},
		{
			Name: "versions in several spellings", To: loadtest.Changing, Query: "SELECT id, n FROM t", Want: "1|0 2|1 3|0",
			Setup: "CREATE TABLE t (id int PRIMARY KEY, v text, n int);\nINSERT INTO t VALUES (1, '2026-01-02 10:00:00+00:00', 0), " +
				"(2, '2026-01-02T10:00:00Z', 0), (3, '2026-01-02 10:00:00.999999', 0)",
			CSV: "id,gone,v,n 1,false,2026-01-02T11:00:00+02:00,1 2,false,2026-01-02T10:00:00.000001Z,1 3,true,2026-01-02T10:00:00.999998,1",
		},
		{
			Name: "versions with short offsets", To: loadtest.Changing, Query: "SELECT id, n FROM t", Want: "1|1 2|1 3|1",
			Setup: "CREATE TABLE t (id int PRIMARY KEY, v text, n int)",
			CSV: "id,gone,v,n 1,,2026-11-01T01:10:00-05,1 1,,2026-11-01T01:50:00-04,0 2,,2026-01-02T05:00:00Z,1 2,,2026-01-02T10:00:00+0530,0 " +
				"3,,2026-01-02T12:00:00.5+02,1 3,,2026-01-02T10:00:00.25Z,0",
		},
		{Name: "NULL is no default", Setup: "CREATE TABLE t (id int, s text NOT NULL DEFAULT null)", CSV: "id 1", Refusal: `no default: "s"`},
		{Name: "rowid is not required", Setup: "CREATE TABLE t (id integer NOT NULL PRIMARY KEY, n int)", CSV: "n 5", Want: "1|5"},
		{
			Name: "trigger that keeps rows", CSV: "id 2", To: loadtest.Replacing, Refusal: "still there", Want: "1",
			Setup: "CREATE TABLE t (id int);\nINSERT INTO t VALUES (1);\nCREATE TRIGGER k BEFORE DELETE ON t BEGIN SELECT RAISE(IGNORE); END",
		},
		{
			Name: "odd self-reference", CSV: "id,boss 1,2 2,", To: loadtest.Replacing, Want: "1|2|references|t 2|NULL|references|t",
			Setup: `CREATE TABLE t (id int PRIMARY KEY, -- it's the key
				boss int CONSTRAINT up references "T"(id) on update set null on delete restrict deferrable initially deferred,
				a DEFAULT 'references', b DEFAULT 't')`,
		},
		{
			Name: "child that keeps its parent", CSV: "id 1 2", To: loadtest.Replacing, Want: "1 2",
			Setup: "CREATE TABLE t (id int PRIMARY KEY);\nCREATE TABLE child (id int REFERENCES t);\n" +
				"INSERT INTO t VALUES (1);\nINSERT INTO child VALUES (1)",
		},
	}...) {
		loadtest.Play(t, dbtest.SQLite(t), newTarget, "SELECT 1", []loadtest.Scenario{s})
	}
}
