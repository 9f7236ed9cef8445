//go:build integration

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// BenchmarkImport writes the file that SLUICE_LOAD_FILE names as CSV, JSON Lines and Parquet, and loads each
// into an empty table. Beside that it times the database's own loader on the CSV file, which should have no
// NULLs. It reports the ratios of the best times.
func BenchmarkImport(b *testing.B) {
	source, folder := fileToLoad(b), b.TempDir()
	selectAll := func(format string) string { return "SELECT * FROM '" + filepath.Join(folder, "rows."+format) + "'" }
	formats, csv := []string{"csv", "jsonl", "parquet"}, filepath.Join(folder, "rows.csv")
	for _, format := range formats {
		timeTogether(b, []string{"sluice", "query", "-o", filepath.Join(folder, "rows."+format), "SELECT * FROM '" + source + "'"})
	}
	mysql.RegisterLocalFile(csv)
	for _, server := range []struct {
		name  string
		start func(testing.TB) dbtest.Database
		load  func(*testing.B, dbtest.Database)
	}{
		{"PostgreSQL", dbtest.PostgreSQL, func(b *testing.B, db dbtest.Database) {
			timeTogether(b, []string{"psql", "-X", db.URL, "-c", fmt.Sprintf(`\copy t FROM '%s' (FORMAT csv, HEADER)`, csv)})
		}},
		{"MariaDB", dbtest.MariaDB, func(b *testing.B, db dbtest.Database) {
			db.Exec(b, fmt.Sprintf(`LOAD DATA LOCAL INFILE '%s' INTO TABLE t FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES`, csv))
		}},
		{"SQLite", dbtest.SQLite, func(b *testing.B, db dbtest.Database) {
			timeTogether(b, []string{"sqlite3", strings.TrimPrefix(db.URL, "sqlite:"), ".import --csv --skip 1 " + csv + " t"})
		}},
	} {
		b.Run(server.name, func(b *testing.B) {
			db, best := server.start(b), map[string]time.Duration{}
			load := []string{"sluice", "load", "--to", db.URL, "--table", "t", "--create"}
			try := func(name string, fill func()) {
				db.Exec(b, "DROP TABLE IF EXISTS t")
				timeTogether(b, append(load, "--no-progress", selectAll("parquet")+" WHERE false"))
				start := time.Now()
				fill()
				if took := time.Since(start); best[name] == 0 || took < best[name] {
					best[name] = took
				}
			}
			for b.Loop() {
				try("own", func() { server.load(b, db) })
				want := db.Query(b, "SELECT count(*) FROM t")
				for _, format := range formats {
					try(format, func() { timeTogether(b, append(load, selectAll(format))) })
					db.Want(b, "SELECT count(*) FROM t", want)
				}
			}
			b.ReportMetric(float64(best["own"]), "ns/op")
			for _, format := range formats {
				b.ReportMetric(float64(best["own"])/float64(best[format]), format+"-speed-up")
			}
		})
	}
}

func fileToLoad(b *testing.B) string {
	file := os.Getenv("SLUICE_LOAD_FILE")
	if file == "" {
		b.Skip("SLUICE_LOAD_FILE names no file")
	}
	return file
}
