package openmldb

import (
	"path/filepath"
	"testing"

	standin "github.com/sluice/sluice/internal/testserver/openmldbtest"
)

func onDisk(indexes ...standin.Index) standin.Table {
	table := cards()
	table.OnDisk, table.Indexes = true, indexes
	return table
}

func TestRowThatWouldOverwriteAnotherIsBad(t *testing.T) {
	table := onDisk(standin.Index{Key: []string{"card"}, Time: "at"}, standin.Index{Key: []string{"n"}, Time: "at"})
	j := newJob(t, "", 0, table)
	j.record = recordOf(t, j.record.Schema().Fields(), `[{"card": "a", "n": 1, "at": 5}, {"card": "a", "n": 1, "at": 0},
		{"card": "a", "n": 2, "at": 5}, {"card": "b", "n": 1, "at": 5}, {"card": "a", "n": 3, "at": 0}, {"card": "b", "n": 2, "at": 5}]`)
	_, err := j.run()
	wantText(t, err, "row 3", `key ["card"] and time "at"`, "would overwrite")

	j.MaxRejects, j.Rejects, j.want = 9, filepath.Join(t.TempDir(), "bad"), []string{"a|1|5", "a|1|0", "b|2|5"}
	same(t, "rejected", j.finish(table).JobRejected, 3)
	j.Name, j.Rejects = "another", filepath.Join(t.TempDir(), "bad")
	same(t, "rejected by another job", j.finish(table).JobRejected, 6)
}

func TestRowsOfOneKeyGetTimesOfTheirOwn(t *testing.T) {
	table := onDisk(standin.Index{Key: []string{"other"}})
	table.Columns = append(table.Columns, standin.Column{Name: "other", Type: "int"})
	j := newJob(t, "", 200, table)
	for i := range j.want {
		j.want[i] += "|NULL"
	}
	j.finish(table)
}

func TestExpiredRowsGoToDisk(t *testing.T) {
	table := onDisk(standin.Index{Key: []string{"card"}, Time: "at", From: 50})
	newJob(t, "", 50, table).finish(table)
}

func TestFailedLookUpLeavesNoDoubt(t *testing.T) {
	table := onDisk(standin.Index{Key: []string{"card"}, Time: "at"})
	j := newJob(t, "", 10, table)
	j.failOnce(4, func(c standin.Call) bool { return c.Method == "Get" }, standin.Fault{HangUp: true})
	report, err := j.run()
	wantText(t, err, "closed the connection")
	same(t, "in doubt", report.RowsInDoubt, 0)
	j.finish(table)
}
