//go:build integration

package mysql_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/bridge/internal/loadtest"
	"github.com/sluice/sluice/bridge/mysql"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

const reset = "DROP DATABASE IF EXISTS other;\nDROP TABLE IF EXISTS child;\nDROP TABLE IF EXISTS t, sluice_progress;\nDROP VIEW IF EXISTS t"

func (s server) isMariaDB(t *testing.T) bool {
	return strings.Contains(s.Query(t, "SELECT VERSION()"), "MariaDB")
}

func (s server) addClerk(t *testing.T) {
	s.Exec(t, "CREATE USER IF NOT EXISTS clerk@'127.0.0.1' IDENTIFIED BY '"+dbtest.Password+"'", "GRANT ALL ON test.* TO clerk@'127.0.0.1'")
}

func (s server) scenarios(t *testing.T) {
	s.addClerk(t)
	parent := func(rule string) string {
		return "CREATE TABLE t (id int PRIMARY KEY);\nINSERT INTO t VALUES (1);\nCREATE DATABASE other;\n" +
			"CREATE TABLE other.t (id int, FOREIGN KEY (id) REFERENCES test.t (id) ON DELETE " + rule + ");\nINSERT INTO other.t VALUES (1)"
	}
	const unseen = "cannot see"
	const plain = "CREATE TABLE t (id int PRIMARY KEY, n int UNIQUE);\nINSERT INTO t VALUES (1, 5)"
	const coded = plain + ";\nCREATE DATABASE other;\nCREATE TABLE other.t (n int, FOREIGN KEY (n) REFERENCES test.t (n) ON DELETE "
	const used = ");\nINSERT INTO other.t VALUES (5)"
	const child = ";\nCREATE TABLE child (a int, b int, FOREIGN KEY (a) REFERENCES t (id), FOREIGN KEY (b) REFERENCES t (id) ON UPDATE CASCADE)"
	const children = "SELECT * FROM other.t"
	const engines = "SELECT DISTINCT engine FROM information_schema.tables WHERE table_schema = 'test' AND table_name NOT LIKE '%stage%'"
	const folded = "CREATE TABLE t (id int PRIMARY KEY, email varchar(9), folded varchar(9) AS (lower(email)) STORED UNIQUE)"
	demand := "innodb_force_primary_key"
	scenarios := loadtest.Common("varchar(9) COLLATE utf8mb4_general_ci")
	if !s.isMariaDB(t) {
		demand = "sql_require_primary_key"
		scenarios = append(scenarios, loadtest.Scenario{
			Name: "index on an expression", Setup: "CREATE TABLE t (id int PRIMARY KEY, email varchar(9), UNIQUE e ((lower(email))))",
			CSV: "id,email 1,a", To: loadtest.Upserting, Refusal: `unique index "e"`,
		})
	}
	defer s.Exec(t, "SET GLOBAL default_storage_engine = InnoDB, GLOBAL "+demand+" = OFF", "DROP TABLE t")
	loadtest.Play(t, s.Database, mysql.New, reset, append(scenarios, []loadtest.Scenario{
		{Name: "index on a generated column", Setup: folded, CSV: "id,email 1,a", To: loadtest.Upserting, Refusal: `unique index "folded"`},
		{
			Name: "deletion without a timestamp", CSV: "id,gone,v,at 1,true,1, 2,false,1,", To: loadtest.Changing, Rejected: 1,
			Setup: "DROP TABLE IF EXISTS sluice_deleted_t;\nCREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, v int, at timestamp NOT NULL);\n" +
				"INSERT INTO t VALUES (1, 0, NOW())",
		},
		{
			Name: "part beside a hidden child", Setup: parent("CASCADE"), User: "clerk", CSV: "id 2", To: loadtest.ReplacingWhere("id > 1"), Want: "1 2",
		},
		{
			Name: "part with a hidden child", Setup: parent("CASCADE"), User: "clerk", CSV: "id 2", To: loadtest.ReplacingWhere("id < 5"),
			Refusal: unseen, Want: "1",
		},
		{Name: "value for a generated column", Setup: folded, CSV: "id,folded 1,a", Refusal: `"folded" is generated`},
		{
			Name: "prefix index", Setup: "CREATE TABLE t (id varchar(9), PRIMARY KEY (id(2)))",
			CSV: "id abc", To: loadtest.Upserting, Refusal: "unique index on exactly",
		},
		{
			Name: "index on a default", CSV: "id,n 2,2", To: loadtest.Upserting, Rejected: 1, Want: "1|1|0",
			Setup: "CREATE TABLE t (id int PRIMARY KEY, n int, slot int DEFAULT 0 UNIQUE);\nINSERT INTO t VALUES (1, 1, 0)",
		},
		{Name: "cascade to a namesake", Setup: parent("CASCADE"), CSV: "id 1", To: loadtest.Replacing, Refusal: "refer to", Query: children, Want: "1"},
		{Name: "hidden cascade", Setup: parent("CASCADE"), User: "clerk", CSV: "id 1 2", To: loadtest.Replacing, Query: children, Want: "1"},
		{Name: "hidden cascade from a lost key", Setup: parent("CASCADE"), User: "clerk", CSV: "id 2", To: loadtest.Replacing, Refusal: unseen, Want: "1"},
		{
			Name: "hidden SET NULL", Setup: parent("SET NULL ON UPDATE CASCADE"), User: "clerk", CSV: "id 2", To: loadtest.Replacing,
			Refusal: unseen, Want: "1",
		},
		{Name: "hidden cascade from a unique key", Setup: coded + "CASCADE" + used, User: "clerk", CSV: "id,n 1,6", To: loadtest.Replacing, Refusal: unseen, Want: "1|5"},
		{Name: "hidden restriction of a unique key", Setup: coded + "RESTRICT" + used, User: "clerk", CSV: "id,n 1,6", To: loadtest.Replacing, Refusal: "foreign key", Want: "1|5"},
		{Name: "hidden cascade beside a child", Setup: parent("CASCADE") + child, User: "clerk", CSV: "id 2", To: loadtest.Replacing, Refusal: unseen, Want: "1"},
		{Name: "nothing hidden", Setup: plain, User: "clerk", CSV: "id,n 2,6", To: loadtest.Replacing, Want: "2|6"},
		{Name: "nothing hidden but a child", Setup: plain + child, User: "clerk", CSV: "id,n 2,6", To: loadtest.Replacing, Want: "2|6"},
		{
			Name: "nothing hidden but a key to itself", User: "clerk", CSV: "id,n 2,2", To: loadtest.Replacing, Want: "2|2",
			Setup: "CREATE TABLE t (id int PRIMARY KEY, n int, FOREIGN KEY (n) REFERENCES t (id) ON DELETE CASCADE);\nINSERT INTO t VALUES (1, 1)",
		},
		{
			Name: "child of a unique key", CSV: "id,n 2,5", To: loadtest.Replacing, User: "clerk", Want: "2|5",
			Setup: plain + ";\nCREATE TABLE child (n int, FOREIGN KEY (n) REFERENCES t (n));\nINSERT INTO child VALUES (5)",
		},
		{
			Name: "trigger that logs", CSV: "id,n 2,6", To: loadtest.Replacing, Query: "SELECT * FROM child", Want: "1",
			Setup: plain + ";\nCREATE TABLE child (id int);\nCREATE TRIGGER log AFTER DELETE ON t FOR EACH ROW INSERT INTO child VALUES (OLD.id)",
		},
		{Name: "hidden restriction", Setup: parent("RESTRICT"), User: "clerk", CSV: "id 2", To: loadtest.Replacing, Refusal: "foreign key", Want: "1"},
		{Name: "child that keeps its parent", Setup: parent("RESTRICT"), CSV: "id 1 2", To: loadtest.Replacing, Want: "1 2"},
		{
			Name: "view without transactions", CSV: "id 1", Refusal: "MyISAM, has no transactions",
			Setup: "CREATE TABLE child (id int) ENGINE MyISAM;\nCREATE VIEW t AS SELECT * FROM child",
		},
		{Name: "view", Setup: "CREATE TABLE child (id int);\nCREATE VIEW t AS SELECT * FROM child", CSV: "id 1", Want: "1"},
		{Name: "character set", Setup: "CREATE TABLE t (s text CHARACTER SET latin1)", CSV: "s a 😀 b", Rejected: 1, Want: "a b"},
		{
			Name: "no partition", Setup: "CREATE TABLE t (id int) PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (5))",
			CSV: "id 1 9 2", Rejected: 1, Want: "1 2",
		},
		{
			Name: "progress without transactions", CSV: "id 1", Query: engines, Want: "InnoDB",
			Setup: "CREATE TABLE t (id int);\nCREATE TABLE sluice_progress (job varchar(64) NOT NULL PRIMARY KEY, target text NOT NULL, " +
				"loaded bigint NOT NULL, state text NOT NULL, files longtext NOT NULL) ENGINE MyISAM",
		},
		{
			Name: "default engine", Setup: "SET GLOBAL default_storage_engine = MyISAM", CSV: "id 1",
			To: bridge.Destination{Create: true}, Query: engines, Want: "InnoDB",
		},
		{
			Name: "primary key demanded", Setup: "SET GLOBAL " + demand + " = ON", CSV: "id 1 1",
			To: bridge.Destination{Create: true, Mode: bridge.Replace}, Want: "1 1",
		},
	}...))
}

func (s server) truncation(t *testing.T) {
	for _, partitions := range []string{"", " PARTITION BY HASH (n) PARTITIONS 2"} {
		s.Exec(t, "DROP TABLE IF EXISTS t, sluice_progress", "CREATE TABLE t (n int)"+partitions)
		fixture.Must(0, s.load(t, fixture.Counting(1), bridge.Destination{Name: "job"}))
		s.Exec(t, "TRUNCATE t", "INSERT INTO t VALUES (5), (6)")
		fixture.WantError(t, s.load(t, fixture.Counting(1), bridge.Destination{Name: "job"}), "truncated")
	}
}

// passingFaults has the server turn read-only, and then close an idle connection.
func (s server) passingFaults(t *testing.T) {
	s.addClerk(t)
	s.Exec(t, "DROP TABLE IF EXISTS t, sluice_progress", "SET GLOBAL wait_timeout = 1")
	defer s.Exec(t, "SET GLOBAL wait_timeout = DEFAULT, GLOBAL read_only = OFF")
	var reports int
	to := bridge.Destination{Connections: 1, PacketBytes: 100, Progress: func(r bridge.Report) {
		switch reports++; reports {
		case 1:
			s.Exec(t, "SET GLOBAL read_only = ON")
		case 2:
			fixture.WantError(t, r.Fault, "read-only")
			s.Exec(t, "SET GLOBAL read_only = OFF")
		case 3:
			time.Sleep(1500 * time.Millisecond)
		}
	}}
	clerk := s
	clerk.URL = strings.Replace(s.URL, "sluice:", "clerk:", 1)
	fixture.Must(0, clerk.load(t, fixture.Counting(100), to))
	s.Want(t, "SELECT count(*), count(DISTINCT n) FROM t", "100|100")
}

// InnoDB then enforces foreign keys itself, as in MySQL 8.
func TestNativeForeignKeys(t *testing.T) {
	server{Database: dbtest.MySQL(t, "--loose-innodb-native-foreign-keys=ON")}.scenarios(t)
}
