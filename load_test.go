//go:build unix

package sluice_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// numberFiles writes the numbers below 400,000 as one row group and as CSV. Their
// sizes and times are the same on every run.
func numberFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	type row struct {
		N int64 `parquet:"n"`
	}
	rows, text := make([]row, 400_000), []byte("n,pad\n")
	for n := range rows {
		rows[n].N, text = int64(n), fmt.Appendf(text, "%d,\"a\nb\"\n", n)
	}
	err := errors.Join(parquet.WriteFile("n.parquet", rows), os.WriteFile("n.csv", text, 0o644),
		os.Chtimes("n.csv", time.Time{}, time.Unix(1e9, 0)))
	if err != nil {
		t.Fatal(err)
	}
}

func loadChunk(t *testing.T, db dbtest.Database, file string, to sluice.Destination, options ...sluice.Option) bridge.Report {
	t.Helper()
	to.Target, _ = sqlite.New(strings.TrimPrefix(db.URL, "sqlite:"))
	to.Table, to.Create = "t", true
	report, err := sluice.Load(t.Context(), "SELECT n FROM '"+file+"' WHERE n % 100 = 0", to, options...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestChunksSeekToTheirPlace(t *testing.T) {
	numberFiles(t)
	for _, file := range []string{"n.parquet", "n.csv"} {
		db, last := dbtest.SQLite(t), bridge.Report{}
		for threads := 1; !last.Complete; threads++ {
			last = loadChunk(t, db, file, sluice.Destination{Limit: 950, Token: last.Token}, sluice.Threads(threads))
		}
		if last.RowsLoaded != 200 || last.RowsRead > 200_000 {
			t.Errorf("%s: the last chunk gave %+v", file, last)
		}
		db.Want(t, "SELECT count(*), count(DISTINCT n) FROM t", "4000|4000")
	}
}

// The sample is the schema and the progress after 3,000 rows. Every release has to
// go on from it, and so has to cut the file into the same chunks.
func TestProgressTableOfVersion1(t *testing.T) {
	sample, err := os.ReadFile(filepath.Join("testdata", "progress-v1.sql"))
	if err != nil {
		t.Fatal(err)
	}
	numberFiles(t)
	db := dbtest.SQLite(t)
	db.Exec(t, string(sample), "INSERT INTO t WITH s AS (SELECT 0 AS n UNION ALL SELECT n + 100 FROM s LIMIT 3000) SELECT n FROM s")
	if r := loadChunk(t, db, "n.csv", sluice.Destination{}); r.RowsLoaded != 1000 || r.JobLoaded != 4000 {
		t.Errorf("got %+v, want 1000 rows loaded of the job's 4000", r)
	}
	db.Want(t, "SELECT count(*), count(DISTINCT n) FROM t", "4000|4000")
}
