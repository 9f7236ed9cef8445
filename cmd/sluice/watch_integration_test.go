//go:build unix && integration

package main

import (
	"testing"

	"github.com/sluice/sluice/internal/testserver/dbtest"
)

func TestAWatchRidesOutARestart(t *testing.T) {
	db := dbtest.PostgreSQL(t)
	w := startWatching(t, "load", "--to", db.URL, "--table", "t", "--create", "--retry-for", "1ms", "FROM 'in'")
	w.deliver("a.csv", "n\n1\n2\n")
	w.await("loaded 2 rows")
	w.deliver("b.csv", "n\n3\n")
	db.Restart()
	w.await("loaded 1 row")
	must(0, w.Process.Kill())
	_ = w.Wait() // which tells of the kill
	db.Want(t, "SELECT n FROM t ORDER BY n", "1\n2\n3")
}
