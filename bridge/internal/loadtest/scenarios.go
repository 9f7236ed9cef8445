//go:build unix

package loadtest

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// Scenario is a load into a table t that has something special about it.
type Scenario struct {
	Name  string
	Setup string // statements, with ";\n" between them
	User  string // if not the server's own
	CSV   string // with a space between lines
	To    bridge.Destination

	Refusal, Notice string // phrases of the error or of a notice, if one is due
	Rejected        int64
	Query, Want     string // by default the query gives all of t; rows have a space between them
}

// Replacing and Upserting are a scenario's usual destinations. The key is id.
var (
	Replacing = bridge.Destination{Mode: bridge.Replace}
	Upserting = bridge.Destination{Mode: bridge.Upsert, Key: []string{"id"}}
)

// Play runs scenarios, each after reset has left the database without tables.
func Play(t *testing.T, db dbtest.Database, newTarget func(url string) (bridge.Target, error), reset string, scenarios []Scenario) {
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) {
			db.Exec(t, strings.Split(reset+";\n"+s.Setup, ";\n")...)
			folder, to := t.TempDir(), s.To
			path := filepath.Join(folder, "a.csv")
			fixture.Must(0, os.WriteFile(path, []byte(strings.ReplaceAll(s.CSV+" ", " ", "\n")), 0o644))
			to.Target = fixture.Must(newTarget(strings.Replace(db.URL, "//sluice:", "//"+cmp.Or(s.User, "sluice")+":", 1)))
			to.Table, to.RetryFor = "t", 5*time.Second
			to.MaxRejects, to.Rejects = s.Rejected, filepath.Join(folder, "rejects")
			report, err := sluice.Load(t.Context(), all(path), to)
			if s.Refusal != "" {
				fixture.WantError(t, err, s.Refusal)
			} else if err != nil || report.RowsRejected != s.Rejected || !strings.Contains(report.Notices, s.Notice) {
				t.Errorf("got %v, %d bad rows and the notices %q", err, report.RowsRejected, report.Notices)
			}
			db.Want(t, cmp.Or(s.Query, "SELECT * FROM t ORDER BY 1"), strings.ReplaceAll(s.Want, " ", "\n"))
		})
	}
}

// Common returns the scenarios of every SQL target. caseless is a type of text that ignores case.
func Common(caseless string) []Scenario {
	const required = "CREATE TABLE t (id int PRIMARY KEY, name varchar(9) NOT NULL, n int, kind int NOT NULL DEFAULT 7);\n" +
		"INSERT INTO t VALUES (1, 'a', 0, 1), (2, 'b', 0, 2)"
	const bosses = "CREATE TABLE t (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES t (id)"
	const staff = ");\nINSERT INTO t VALUES (7, NULL), (8, 7)"
	loose := "CREATE TABLE t (id " + caseless + " PRIMARY KEY, n int);\nINSERT INTO t VALUES ('EU', 0)"
	small := Upserting
	small.PacketBytes = 1
	return slices.Concat(changeScenarios(caseless), partScenarios(caseless), []Scenario{
		{Name: "required column", Setup: required, CSV: "id 3", Refusal: `no default: "name";`, Want: "1|a|0|1 2|b|0|2"},
		{
			Name: "required column in a dry run", Setup: required, CSV: "id 3", To: bridge.Destination{Mode: bridge.Replace, DryRun: true},
			Refusal: `no default: "name";`, Want: "1|a|0|1 2|b|0|2",
		},
		{
			Name: "upsert without an index in a dry run", Setup: "CREATE TABLE t (id int)", CSV: "id 1",
			To: bridge.Destination{Mode: bridge.Upsert, Key: []string{"id"}, DryRun: true}, Refusal: "unique index on exactly",
		},
		{Name: "upsert of some columns", Setup: required, CSV: "id,n 1,4 3,6 2,8 1,5", To: Upserting, Rejected: 1, Want: "1|a|5|1 2|b|8|2"},
		{
			Name: "upsert of some checked columns", CSV: "id,n 1,5", To: Upserting, Want: "1|a|5",
			Setup: "CREATE TABLE t (id int PRIMARY KEY, name varchar(9), n int, CHECK (name IS NOT NULL));\nINSERT INTO t VALUES (1, 'a', 0)",
		},
		{Name: "loose key, stored", Setup: loose, CSV: "id,n eu,1", To: Upserting, Refusal: "another row's", Want: "EU|0"},
		{Name: "loose key alone", Setup: loose, CSV: "id EU eu", To: Upserting, Rejected: 1, Want: "EU|0"},
		{Name: "loose keys in a packet", Setup: loose, CSV: "id,n us,1 US,2 us,3 EU,4", To: Upserting, Rejected: 1, Want: "EU|4 us|3"},
		{Name: "loose keys across packets", Setup: loose, CSV: "id,n us,1 US,2 us,3 EU,4", To: small, Rejected: 1, Want: "EU|4 us|3"},
		{Name: "self-reference", Setup: bosses + staff, CSV: "id,boss 1,3 2,1 3,", To: Replacing, Want: "1|3 2|1 3|NULL"},
		{Name: "cascading self-reference", Setup: bosses + " ON DELETE CASCADE" + staff, CSV: "id,boss 7, 9,7", To: Replacing, Want: "7|NULL 9|7"},
		{Name: "broken self-reference", Setup: bosses + staff, CSV: "id,boss 1,7", To: Replacing, Refusal: "loading", Want: "7|NULL 8|7"},
		{
			Name: "orphaned child", CSV: "id 2", To: Replacing, Refusal: "loading", Want: "1",
			Setup: "CREATE TABLE t (id int PRIMARY KEY);\nCREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id));\n" +
				"INSERT INTO t VALUES (1);\nINSERT INTO child VALUES (1)",
		},
	})
}
