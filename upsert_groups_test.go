//go:build unix

package sluice_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

const groupedRows = "a,b,name,v\n1,1,one,1\n1,2,one,20\n2,1,two,300\n2,1,two,4000\n"

func TestAnUpsertStopsAtGroupsThatShareAKey(t *testing.T) {
	const pairs = "SELECT a, b, sum(v) AS v FROM 'in.csv' GROUP BY a, b"
	for query, advice := range map[string]string{
		pairs:                         `add "b" to --key`,
		pairs + " ORDER BY v LIMIT 2": `add "b" to`,
		"SELECT a, sum(v) AS v FROM 'in.csv' GROUP BY a, b":                                   `select and add "b" to`,
		"SELECT DISTINCT a, b FROM 'in.csv'":                                                  `add "b" to`,
		"SELECT a, sum(v) AS v FROM 'in.csv' WHERE a = 1 GROUP BY ROLLUP (a, b)":              `add "b" to`,
		"SELECT a, b, rank() OVER (ORDER BY v) AS v FROM (" + pairs + ")":                     `add "b" to`,
		"SELECT a, b, v FROM (" + pairs + ") JOIN (VALUES (1), (2)) AS l(a) USING (a)":        `add "b" to`,
		"WITH g AS (" + pairs + ") SELECT a, b, v FROM g WHERE v < (SELECT max(v) FROM g)":    `add "b" to`,
		"SELECT a, unnest([1, 2]) AS b FROM 'in.csv' WHERE a = 1 GROUP BY a":                  "add a column that tells them apart",
		"SELECT 1 AS a, sum(v) AS v FROM 'in.csv' UNION ALL SELECT 1, count(*) FROM 'in.csv'": "add a column that tells them apart",
	} {
		f := newFedLoad(t, "a integer primary key, b integer, v integer", query, bridge.Upsert)
		saveText("in.csv", groupedRows)
		f.to.Key, f.to.MaxRejects, f.to.Rejects, f.to.PacketBytes = []string{"a"}, 9, "rejects", 1
		_, err := sluice.Load(t.Context(), query, f.to)
		if err == nil || !strings.Contains(err.Error(), `several groups have {"a":1}`) || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s: got %v, want %s", query, err, advice)
		}
		f.Want(t, "SELECT count(*) FROM t", "0")
	}
}

func TestAnUpsertTakesGroupsWithKeysOfTheirOwn(t *testing.T) {
	for _, c := range []struct{ query, newestBy, want string }{
		{"SELECT a, name AS b, sum(v) AS v FROM 'in.csv' GROUP BY a, name", "", "1|one|21\n2|two|4300"},
		{"SELECT a, b, sum(v) AS v FROM 'in.csv' WHERE b = 1 GROUP BY a, b", "", "1|1|1\n2|1|4300"},
		{"SELECT a, b, sum(v) AS v FROM 'in.csv' GROUP BY a, b ORDER BY v DESC LIMIT 2", "", "2|1|4300\n1|2|20"},
		{"SELECT a, b, sum(v) AS v FROM 'in.csv' GROUP BY a, b ORDER BY b DESC", "b", "1|2|20\n2|1|4300"},
		{"SELECT [a] AS a, name AS b, sum(v) AS v FROM 'in.csv' GROUP BY ALL", "", "[1]|one|21\n[2]|two|4300"},
		{"SELECT a, b, v FROM 'in.csv' JOIN (SELECT a FROM 'in.csv' GROUP BY a) USING (a)", "", "1|2|20\n2|1|4000"},
	} {
		f := newFedLoad(t, "a text unique, b, v integer", c.query, bridge.Upsert)
		saveText("in.csv", groupedRows)
		f.to.Key, f.to.NewestBy = []string{"a"}, c.newestBy
		if _, err := sluice.Load(t.Context(), c.query, f.to); err != nil {
			t.Errorf("%s: %v", c.query, err)
		}
		f.Want(t, "SELECT * FROM t ORDER BY rowid", c.want)
	}
}

func TestGroupsOfOneKeyAndVersionStopAnUpsert(t *testing.T) {
	f := newFedLoad(t, "name text primary key, b integer, v integer", "SELECT 'all' AS name, b, sum(v) AS v FROM 'in.csv' GROUP BY a, b", bridge.Upsert)
	saveText("in.csv", groupedRows)
	f.to.Key, f.to.NewestBy = []string{"name"}, "b"
	if _, err := sluice.Load(t.Context(), f.query, f.to); err == nil || !strings.Contains(err.Error(), `{"name":"all","b":1}`) {
		t.Errorf("got %v", err)
	}
}

func TestCheckedGroupsResumeAndKeepTheirBadRows(t *testing.T) {
	const query = "SELECT nullif(a, a // 19998 * a) AS a, b, sum(v::int) AS v FROM 'in.csv' GROUP BY a, b"
	f := newFedLoad(t, "a integer primary key, b integer, v integer", query, bridge.Upsert)
	var text strings.Builder
	for a := 1; a < 20000; a++ { // of which the last two get NULL
		fmt.Fprintf(&text, "%d,%d,1\n", a, a%7)
	}
	saveText("in.csv", "a,b,v\n1,1,many\n"+text.String())
	f.to.Key, f.to.MaxRejects, f.to.Rejects = []string{"a"}, 3, "rejects"
	var report bridge.Report
	for _, f.to.Limit = range []int64{7000, 0} {
		report = must(sluice.Load(t.Context(), query, f.to, sluice.Memory(32<<20)))
	}
	if report.RowsLoaded != 12998 || report.JobRejected != 3 {
		t.Errorf("got %+v", report)
	}
	f.Want(t, "SELECT count(*), sum(v), max(a) FROM t", "19997|19997|19997")
}
