//go:build integration

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// BenchmarkUpsert upserts a CSV file of SLUICE_UPSERT_ROWS rows, by default a million, into a
// PostgreSQL table of ten times as many. The keys come in no order, and a tenth are new. Beside that it
// times psql copying the file into a temporary table and running one statement, which takes the
// newest row of each key and keeps no deleted keys. It reports the ratio of the best times.
func BenchmarkUpsert(b *testing.B) {
	rows := must(strconv.Atoi(cmp.Or(os.Getenv("SLUICE_UPSERT_ROWS"), "1000000")))
	db, file := dbtest.PostgreSQL(b), filepath.Join(b.TempDir(), "changes.csv")
	text := []byte("id,v,price,name,gone\n")
	for n := range rows {
		text = fmt.Appendf(text, "%d,%d,%d.5,item %[1]d,%[4]t\n", n*15485863%(11*rows), 2+n, n%1000, n%10 == 0)
	}
	must(0, os.WriteFile(file, text, 0o644))
	db.Exec(b, "ALTER SYSTEM SET max_wal_size = '8GB'", "ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()")
	fill := []string{
		"DROP TABLE IF EXISTS t, sluice_deleted_t, sluice_progress",
		fmt.Sprintf("CREATE TABLE t AS SELECT n::bigint AS id, 1::bigint AS v, 0::float8 AS price, 'item ' || n AS name FROM generate_series(0, %d) n", 10*rows-1),
		"ALTER TABLE t ADD PRIMARY KEY (id)", "VACUUM ANALYZE t", "CHECKPOINT",
	}
	const (
		latest = "WITH latest AS (SELECT DISTINCT ON (id) * FROM c ORDER BY id, v DESC) "
		upsert = "INSERT INTO t SELECT id, v, price, name FROM latest %s " +
			"ON CONFLICT (id) DO UPDATE SET v = excluded.v, price = excluded.price, name = excluded.name "
		newer  = "WHERE t.v <= excluded.v"
		remove = ", removed AS (DELETE FROM t USING latest c WHERE gone AND t.id = c.id AND t.v <= c.v) "
	)
	for _, c := range []struct {
		name, columns, statement string
		flags                    []string
	}{
		{"plain", "* EXCLUDE (gone)", latest + fmt.Sprintf(upsert, ""), nil},
		{"newest-by", "* EXCLUDE (gone)", latest + fmt.Sprintf(upsert, "") + newer, []string{"--newest-by=v"}},
		{"delete-if", "*", latest + remove + fmt.Sprintf(upsert, "WHERE NOT gone") + newer, []string{"--newest-by=v", "--delete-if=gone"}},
	} {
		commands := [][]string{
			append([]string{"sluice", "load", "--to", db.URL, "--table=t", "--mode=upsert", "--key=id", "SELECT " + c.columns + " FROM '" + file + "'"}, c.flags...),
			{
				"psql", "-X", "-1", "-v", "ON_ERROR_STOP=1", db.URL, "-c", "CREATE TEMP TABLE c (LIKE t, gone boolean)",
				"-c", `\copy c FROM '` + file + `' (FORMAT csv, HEADER)`, "-c", c.statement,
			},
		}
		b.Run(c.name, func(b *testing.B) {
			best, sums := [2]time.Duration{time.Hour, time.Hour}, [2]string{}
			for b.Loop() {
				for i, command := range commands {
					db.Exec(b, fill...)
					best[i] = min(best[i], timeTogether(b, command))
					sums[i] = db.Query(b, "SELECT count(*), sum(id), sum(v) FROM t")
				}
			}
			if sums[0] != sums[1] {
				b.Errorf("sluice left %s, and psql %s", sums[0], sums[1])
			}
			b.ReportMetric(float64(best[0]), "ns/op")
			b.ReportMetric(float64(best[1]), "psql-ns/op")
			b.ReportMetric(float64(best[0])/float64(best[1]), "of-psql")
		})
	}
}
