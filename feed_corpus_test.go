package sluice_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

type historyStep struct {
	Version          int
	Metadata, Change string
	Rows             int64
	Expected         string
}

// isLater reports whether a file of a log comes after the step.
func (s historyStep) isLater(name string) bool {
	if s.Metadata != "" {
		return strings.HasSuffix(name, ".metadata.json") && name > s.Metadata
	}
	return name > fmt.Sprintf("%020d~", s.Version) // as _last_checkpoint is
}

// show makes the folder "table" what another was after the step.
func (s historyStep) show(from string) {
	must(0, os.RemoveAll("table"))
	must(0, os.CopyFS("table", os.DirFS(from)))
	for _, path := range append(must(filepath.Glob("table/_delta_log/*")), must(filepath.Glob("table/metadata/*"))...) {
		if s.isLater(filepath.Base(path)) {
			must(0, os.Remove(path))
		}
	}
}

func TestHistoriesOfTheCorpusUnderAState(t *testing.T) {
	shared := os.Getenv("SLUICE_SHARED")
	if shared == "" {
		t.Skip("SLUICE_SHARED is not set")
	}
	corpus := must(filepath.Abs(filepath.Join(shared, "corpus", "tables")))
	var tables []struct {
		Name  string
		Steps []historyStep
	}
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(corpus, "manifest.json"))), &tables))
	replayed := 0
	for _, table := range tables {
		if table.Steps != nil {
			replayed++
			t.Run(table.Name, func(t *testing.T) { replay(t, filepath.Join(corpus, table.Name), table.Steps) })
		}
	}
	if replayed == 0 {
		t.Fatalf("%s has no history", corpus)
	}
}

// replay has a group for each row, so that every deleted row is a group that vanishes.
func replay(t *testing.T, folder string, steps []historyStep) {
	const query = "SELECT id, min(region) AS region, sum(qty) AS qty, count(*) AS n FROM ? GROUP BY id"
	table := typedSQLite(t, "id integer primary key, region text, qty integer, n integer")
	table.to.Mode, table.to.Key = bridge.Upsert, []string{"id"}
	plain := sluice.Destination{Target: table.to.Target, Table: "plain", Create: true, Mode: bridge.Replace}
	var before int64
	for _, step := range steps {
		step.show(filepath.Join(folder, "table"))
		report := must(sluice.Load(t.Context(), query, table.to, sluice.Params("table"), sluice.State("state")))
		must(sluice.Load(t.Context(), query, plain, sluice.Params(filepath.Join(folder, step.Expected))))
		table.Want(t, "SELECT * FROM t ORDER BY id", table.Query(t, "SELECT * FROM plain ORDER BY id"))
		want := step.Rows
		if step.Change == "append" || step.Change == "compaction" {
			want -= before
		}
		if report.RowsRead != want {
			t.Errorf("%s (%s): read %d rows, want %d", step.Expected, step.Change, report.RowsRead, want)
		}
		before = step.Rows
	}
}
