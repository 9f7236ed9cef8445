//go:build unix && integration

package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/testserver/dbtest"
)

func TestAWatchRidesOutARestart(t *testing.T) {
	t.Run("PostgreSQL", func(t *testing.T) { restartUnderAWatch(t, dbtest.PostgreSQL(t)) })
	t.Run("MariaDB", func(t *testing.T) { restartUnderAWatch(t, dbtest.MariaDB(t)) })
}

// restartUnderAWatch crashes the server while files keep coming, until a round has failed for it.
func restartUnderAWatch(t *testing.T, db dbtest.Database) {
	w := startWatching(t, "load", "--to", db.URL, "--table", "t", "--create", "--retry-for", "1ms", "FROM 'in'")
	w.deliver("0.csv", "n\n0\n")
	w.await("loaded 1 row")
	failed, delivered := make(chan struct{}), make(chan int, 1)
	go func() {
		defer close(failed)
		for w.log.Scan() {
			if strings.Contains(w.log.Text(), "will try again") {
				return
			}
		}
	}()
	go func() {
		for n := 1; ; n++ {
			select {
			case <-failed:
				delivered <- n
				return
			case <-time.After(20 * time.Millisecond):
				w.deliver(fmt.Sprint(n, ".csv"), fmt.Sprintf("n\n%d\n", n))
			}
		}
	}()
	for len(delivered) == 0 {
		db.Restart()
	}
	files := <-delivered
	w.deliver("last.csv", "n\n-1\n")
	for db.Query(t, "SELECT count(*) FROM t WHERE n < 0") == "0" {
		w.await("loaded")
	}
	must(0, w.Process.Kill())
	_ = w.Wait() // which tells of the kill
	db.Want(t, "SELECT count(*), count(DISTINCT n) FROM t WHERE n >= 0", fmt.Sprint(files, "|", files))
}
