//go:build integration

package main

import (
	"cmp"
	"os"
	"strconv"
	"testing"

	"github.com/sluice/sluice/internal/testserver/dbtest"
)

func TestPostgreSQL(t *testing.T) { scripts(t, "testdata/postgres", "URL="+dbtest.PostgreSQL(t).URL) }

// killsWanted is how many loads of each server are killed.
func killsWanted(t *testing.T) int {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("SLUICE_KILLS"), "25"))
	if err != nil {
		t.Fatal(err)
	}
	return kills
}

func TestChaos(t *testing.T) {
	kills := killsWanted(t)
	for name, start := range map[string]func(testing.TB) dbtest.Database{"PostgreSQL": dbtest.PostgreSQL, "MariaDB": dbtest.MariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runChaos(t, start(t), 40_000, kills)
		})
	}
}
