//go:build integration

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// BenchmarkLoad loads the file that SLUICE_LOAD_FILE names into PostgreSQL. Beside
// that it times psql copying the same rows, in binary, on two connections, and a
// prepared INSERT for each row. It reports the ratios of the best times.
func BenchmarkLoad(b *testing.B) {
	db, folder, query := dbtest.PostgreSQL(b), b.TempDir(), "SELECT * FROM '"+fileToLoad(b)+"'"
	load := []string{"sluice", "load", "--to", db.URL, "--table", "t", "--create", query}
	psql := func(command string, half int) []string {
		return []string{"psql", "-X", db.URL, "-c", fmt.Sprintf(command, filepath.Join(folder, fmt.Sprint(half)))}
	}
	timeTogether(b, load)
	var rows int
	if err := db.DB.QueryRow("SELECT count(*) FROM t").Scan(&rows); err != nil {
		b.Fatal(err)
	}
	timeTogether(b, psql(fmt.Sprintf(`\copy (TABLE t ORDER BY ctid LIMIT %d) TO '%%s' (FORMAT binary)`, rows/2), 0),
		psql(fmt.Sprintf(`\copy (TABLE t ORDER BY ctid OFFSET %d) TO '%%s' (FORMAT binary)`, rows/2), 1))
	const copyIn = `\copy t FROM '%s' (FORMAT binary)`
	for _, fsync := range []string{"on", "off"} {
		db.Exec(b, "ALTER SYSTEM SET fsync = "+fsync, "SELECT pg_reload_conf()")
		b.Run("fsync="+fsync, func(b *testing.B) { compareLoads(b, db, rows, load, psql(copyIn, 0), psql(copyIn, 1)) })
	}
}

// compareLoads takes sluice's command, whose last word is the query, and psql's.
func compareLoads(b *testing.B, db dbtest.Database, rows int, load []string, copies ...[]string) {
	ours, theirs, single := time.Hour, time.Hour, time.Hour
	for b.Loop() {
		db.Exec(b, "TRUNCATE t", "CHECKPOINT")
		ours = min(ours, timeTogether(b, load))
		db.Exec(b, "TRUNCATE t", "CHECKPOINT")
		theirs = min(theirs, timeTogether(b, copies...))
		single = min(single, timeInserts(b, db.URL, load[len(load)-1]))
	}
	b.ReportMetric(float64(ours), "ns/op")
	b.ReportMetric(float64(theirs), "psql-ns/op")
	b.ReportMetric(1/single.Seconds(), "inserts/s")
	b.ReportMetric(float64(ours)/float64(theirs), "of-psql")
	b.ReportMetric(float64(single)*float64(rows)/float64(ours), "times-inserts")
}

func timeTogether(b *testing.B, commands ...[]string) time.Duration {
	start, failures := time.Now(), make(chan error)
	for _, words := range commands {
		go func() {
			output, err := exec.Command(words[0], words[1:]...).CombinedOutput()
			if err != nil {
				err = fmt.Errorf("%s: %w\n%s", words[0], err, output)
			}
			failures <- err
		}()
	}
	for range commands {
		if err := <-failures; err != nil {
			b.Error(err)
		}
	}
	return time.Since(start)
}

// timeInserts returns the mean time of an INSERT of one of the query's first rows.
func timeInserts(b *testing.B, url, query string) time.Duration {
	result, err := sluice.Query(b.Context(), query+" LIMIT 5000")
	if err != nil {
		b.Fatal(err)
	}
	defer result.Close()
	var rows [][]any
	for row, err := range sluice.Rows[[]any](b.Context(), result) {
		if err != nil {
			b.Fatal(err)
		}
		rows = append(rows, row)
	}
	conn, err := pgx.Connect(b.Context(), url)
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close(b.Context())
	marks := make([]string, len(rows[0]))
	for i := range marks {
		marks[i] = fmt.Sprint("$", i+1)
	}
	start, insert := time.Now(), "INSERT INTO t VALUES ("+strings.Join(marks, ", ")+")"
	for _, row := range rows {
		if _, err := conn.Exec(b.Context(), insert, row...); err != nil {
			b.Fatal(err)
		}
	}
	return time.Since(start) / time.Duration(len(rows))
}
