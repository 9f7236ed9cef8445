//go:build integration

package postgres_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/bridge/internal/loadtest"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

const reset = `DROP PUBLICATION IF EXISTS everything; DROP SCHEMA public CASCADE; CREATE SCHEMA public;
	GRANT ALL ON SCHEMA public TO PUBLIC; CREATE EXTENSION citext`

func TestNothingElseIsHarmed(t *testing.T) {
	dbtest.EachPostgreSQL(t, func(t *testing.T, db dbtest.Database) {
		db.Exec(t, "CREATE ROLE clerk LOGIN PASSWORD '"+dbtest.Password+"'")
		for _, scenarios := range [][]loadtest.Scenario{loadtest.Common("citext"), replacements(), otherWrites(), sequences()} {
			loadtest.Play(t, db, postgres.New, reset, scenarios)
		}
		for name, test := range map[string]func(*testing.T, dbtest.Database){
			"truncated part": truncatedPart, "lost stage": lostStage, "libpq": libpqParameters, "late deletions": lateDeletions,
		} {
			db.Exec(t, reset)
			t.Run(name, func(t *testing.T) { test(t, db) })
		}
	})
}

const (
	parted = "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (5);"
	policy = `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (9); GRANT ALL ON t TO clerk;
		ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (id < 5)`
)

func replacements() []loadtest.Scenario {
	child := func(parent, rule string) string {
		return "INSERT INTO t VALUES (1); CREATE TABLE child (id int REFERENCES " + parent + " " + rule + "); INSERT INTO child VALUES (1)"
	}
	const plain = "CREATE TABLE t (id int PRIMARY KEY);"
	const views = "CREATE TABLE base (id int PRIMARY KEY); CREATE VIEW v AS TABLE base; CREATE VIEW t AS TABLE v;"
	scenarios := []loadtest.Scenario{
		{Name: "view", Setup: views + "INSERT INTO t VALUES (7)", Want: "1 2"},
		{Name: "cascade under views", Setup: views + child("base", "ON DELETE CASCADE"), Refusal: `"child"`, Want: "1"},
		{Name: "cascade from a partition", Setup: parted + child("low", "ON DELETE SET NULL"), Refusal: `"child"`, Want: "1"},
		{Name: "heir", Setup: plain + "CREATE TABLE heir () INHERITS (t); INSERT INTO heir VALUES (7)", Refusal: `"heir"`, Want: "7"},
		{Name: "deferred key", Setup: plain + child("t", "DEFERRABLE INITIALLY DEFERRED"), Want: "1 2"},
		{Name: "policy", Setup: policy, User: "clerk", Refusal: "row-level security", Want: "9"},
		{Name: "rule", Setup: plain + "INSERT INTO t VALUES (7); CREATE RULE r AS ON DELETE TO t DO INSTEAD NOTHING", Refusal: "still there", Want: "7"},
		{Name: "no partition", Setup: parted, CSV: "id 1 9 2", Rejected: 1, Want: "1 2"},
	}
	for i := range scenarios {
		s := &scenarios[i]
		s.Name, s.To = "replace, "+s.Name, loadtest.Replacing
		if s.CSV == "" {
			s.CSV = "id 1 2"
		}
	}
	return scenarios
}

func otherWrites() []loadtest.Scenario {
	const view = "CREATE TABLE base (id int PRIMARY KEY, s text NOT NULL, n int); INSERT INTO base VALUES (1, 'a', 0); CREATE VIEW t AS TABLE base;"
	byN := loadtest.Changing
	byN.NewestBy = "n"
	return []loadtest.Scenario{
		{Name: "required column of a view", Setup: view, CSV: "id 2", Refusal: `no default: "s"`, Want: "1|a|0"},
		{Name: "default of a view", Setup: view + "ALTER VIEW t ALTER s SET DEFAULT 'b'", CSV: "id 2", Want: "1|a|0 2|b|NULL"},
		{Name: "upsert of some columns of a view", Setup: view, CSV: "id,n 1,5 2,6", To: loadtest.Upserting, Rejected: 1, Want: "1|a|5"},
		{Name: "append under a policy", Setup: policy, User: "clerk", CSV: "id 1 7 2", Rejected: 1, Want: "1 2 9"},
		{Name: "upsert under a policy", Setup: policy, User: "clerk", CSV: "id 1 9", To: loadtest.Upserting, Rejected: 1, Want: "1 9"},
		{
			Name: "deletion past a domain", CSV: "id,gone,v,n 1,true,1, 2,false,1,", To: loadtest.Changing, Rejected: 1,
			Setup: "CREATE DOMAIN d AS int NOT NULL; CREATE TABLE t (id serial PRIMARY KEY, v int, n d); INSERT INTO t VALUES (1, 0, 0)",
		},
		{Name: "changes of a view", Setup: view, CSV: "id,gone,n,s 1,true,1, 2,false,1,b", To: byN, Want: "2|b|1"},
		{
			Name: "changes of partitions", Setup: parted + "ALTER TABLE t ADD n int; INSERT INTO t VALUES (1, 0)", To: byN,
			CSV: "id,gone,n 1,true,1 2,false,1 9,true,1 9,false,2", Rejected: 1, Want: "2|1",
		},
		{
			Name: "trigger that keeps a deleted row", CSV: "id,gone,n 1,true,1", To: byN, Refusal: "still there", Want: "1|0",
			Setup: `CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0); CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql
				AS 'BEGIN RETURN NULL; END'; CREATE TRIGGER f BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION f()`,
		},
		{Name: "append to a view", Setup: "CREATE TABLE base (id int); CREATE VIEW t AS TABLE base", CSV: "id 1 2", Want: "1 2"},
		{
			Name: "collation of the index", CSV: "id,n eu,1 us,2 US,3", To: loadtest.Upserting, Rejected: 2, Want: "EU|0 us|2",
			Setup: `CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
				CREATE TABLE t (id text, n int); CREATE UNIQUE INDEX ON t (id COLLATE loose); INSERT INTO t VALUES ('EU', 0)`,
		},
		{
			Name: "loose key and a required column", CSV: "id,n eu,1 EU,2 Eu,3", To: loadtest.Upserting, Rejected: 2, Want: "EU|2|a",
			Setup: "CREATE TABLE t (id citext PRIMARY KEY, n int, name text NOT NULL); INSERT INTO t VALUES ('EU', 0, 'a')",
		},
		{
			Name: "index on an expression", CSV: "id,s 2,A", To: loadtest.Upserting, Rejected: 1, Want: "1|a",
			Setup: "CREATE TABLE t (id int PRIMARY KEY, s text); CREATE UNIQUE INDEX ON t (lower(s)); INSERT INTO t VALUES (1, 'a')",
		},
		{
			Name: "column that a trigger fills", CSV: "id 1", Want: "1|a",
			Setup: `CREATE TABLE t (id int, s text NOT NULL); CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql
				AS 'BEGIN NEW.s = ''a''; RETURN NEW; END'; CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`,
		},
		{Name: "published progress", Setup: parted + "CREATE PUBLICATION everything FOR ALL TABLES", CSV: "id 1", Notice: `"everything"`, Want: "1"},
	}
}

func sequences() []loadtest.Scenario {
	const next, serial = "INSERT INTO t DEFAULT VALUES RETURNING id", "CREATE TABLE t (id serial PRIMARY KEY CHECK (id <> 99));"
	identity := func(options string) string {
		return "CREATE TABLE t (id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (" + options + "))"
	}
	return []loadtest.Scenario{
		{Name: "serial", Setup: serial, CSV: "id 5 99 2", Rejected: 1, Query: next, Want: "6"},
		{Name: "serial behind a view", Setup: "CREATE TABLE base (id serial); CREATE VIEW t AS TABLE base", CSV: "id 5", Query: next, Want: "6"},
		{
			Name: "identity of a partition", CSV: "id 5", Query: "INSERT INTO whole DEFAULT VALUES RETURNING id", Want: "6",
			Setup: "CREATE TABLE whole (id int GENERATED BY DEFAULT AS IDENTITY) PARTITION BY RANGE (id); CREATE TABLE t PARTITION OF whole DEFAULT",
		},
		{Name: "default with a cast", Setup: "CREATE SEQUENCE s; CREATE TABLE t (id int DEFAULT nextval('s')::int)", CSV: "id 5", Query: next, Want: "6"},
		{Name: "serial at its start", Setup: serial, CSV: "id 1", Query: next, Want: "2"},
		{Name: "serial in an upsert", Setup: serial, CSV: "id 5 2", To: loadtest.Upserting, Query: next, Want: "6"},
		{Name: "serial in an unfinished load", Setup: serial, CSV: "id 5 8", To: bridge.Destination{Limit: 1}, Query: next, Want: "6"},
		{Name: "serial without a right", Setup: serial + "GRANT ALL ON t TO clerk", User: "clerk", CSV: "id 5", Notice: "t_id_seq", Want: "5"},
		{Name: "identity in a replacement", Setup: identity("START 1"), CSV: "id 5 2", To: loadtest.Replacing, Query: next, Want: "6"},
		{Name: "identity that is ahead", Setup: identity("START 100"), CSV: "id 5", Query: next, Want: "100"},
		{Name: "identity that descends", Setup: identity("INCREMENT -1"), CSV: "id -5 3", Query: next, Want: "-6"},
	}
}

func truncatedPart(t *testing.T, db dbtest.Database) {
	db.Exec(t, "CREATE TABLE t (n int) PARTITION BY LIST (n); CREATE TABLE rest PARTITION OF t DEFAULT")
	fixture.Must(named(t, db.URL, bridge.Destination{}))
	db.Exec(t, "CREATE TABLE more PARTITION OF t FOR VALUES IN (-1)")
	if !fixture.Must(named(t, db.URL, bridge.Destination{})).AlreadyLoaded {
		t.Error("a new partition made the job start over")
	}
	db.Exec(t, "TRUNCATE t; INSERT INTO t SELECT generate_series(1, 500)")
	_, err := named(t, db.URL, bridge.Destination{})
	fixture.WantError(t, err, "truncated")
}

// lostStage crashes the server, which empties a stage that is unlogged so as not to be published.
func lostStage(t *testing.T, db dbtest.Database) {
	db.Exec(t, "CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (-1); CREATE PUBLICATION everything FOR TABLES IN SCHEMA public")
	to := bridge.Destination{Mode: bridge.Replace, PacketBytes: 100, ProgressTable: "kept.progress"}
	db.Exec(t, "CREATE SCHEMA kept")
	to.Progress = func(r bridge.Report) {
		if r.Packets == 1 && r.Retries == 0 {
			db.Want(t, "SELECT tablename FROM pg_publication_tables", "t")
			db.Restart()
		}
	}
	_, err := named(t, db.URL, to)
	fixture.WantError(t, err, "stage")
	db.Want(t, "TABLE t", "-1")
	to.Progress = nil
	fixture.Must(named(t, db.URL, to))
	db.Want(t, "SELECT count(*), min(n) FROM t", "100|0")
}

// lateDeletions has a packet's deletions commit while the next packet, with older changes of their keys, is under way.
func lateDeletions(t *testing.T, db dbtest.Database) {
	db.Exec(t, `CREATE TABLE t (id bigint PRIMARY KEY, v bigint);
		CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(random() / 20); RETURN NULL; END';
		CREATE TRIGGER nap BEFORE DELETE ON t EXECUTE FUNCTION nap()`)
	to := loadtest.Changing
	to.Target, to.Table, to.PacketBytes, to.Connections = fixture.Must(postgres.New(db.URL)), "t", 2000, 2
	for _, olderDeletes := range []string{"false", "true"} {
		db.Exec(t, "DROP TABLE IF EXISTS sluice_deleted_t; TRUNCATE t")
		fixture.Must(sluice.Load(t.Context(), "SELECT range // 2 - range % 2 * 30 AS id, 2 - range % 2 AS v, "+
			"range % 2 = 0 OR "+olderDeletes+" AS gone FROM range(1000)", to))
		db.Want(t, "SELECT count(*) FROM t WHERE id >= 0", "0")
		db.Want(t, "SELECT count(*), min(v) FROM sluice_deleted_t WHERE id >= 0", "500|2")
	}
}

func libpqParameters(t *testing.T, db dbtest.Database) {
	db.Exec(t, "CREATE TABLE t (n int, who text DEFAULT current_setting('application_name'))")
	url := strings.Replace(db.URL, "127.0.0.1", "localhost", 1) + "&hostaddr=127.0.0.1&keepalives=1&keepalives_idle=30" +
		"&gssencmode=disable&load_balance_hosts=disable&fallback_application_name=feed"
	fixture.Must(named(t, url, bridge.Destination{}))
	db.Want(t, "SELECT DISTINCT who FROM t", "feed")
	_, err := named(t, strings.Replace(db.URL, "sslmode=disable", "sslmode=prefer&nonsense=1", 1), bridge.Destination{})
	fixture.WantError(t, err, "nonsense")
	if strings.Contains(err.Error(), "TLS") {
		t.Errorf("got %v", err)
	}
}

func TestPooler(t *testing.T) {
	db := dbtest.PostgreSQL(t)
	db.URL = dbtest.PgBouncer(t, db)
	loadtest.Run(t, db, postgres.New)
	db.Want(t, "SELECT count(*) FROM pg_class WHERE relpersistence = 't'", "0")
	db.Exec(t, "SET lock_timeout = '5s'; SELECT pg_advisory_lock(classid::int, objid::int) FROM pg_locks WHERE locktype = 'advisory'")
}
