//go:build integration

package sluice_test

import (
	"testing"

	"github.com/sluice/sluice/bridge/mysql"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

func TestDividedLoadsOfPostgreSQL(t *testing.T) {
	db := dbtest.PostgreSQL(t)
	testDividedLoads(t, db, must(postgres.New(db.URL)), 6)
}

func TestDividedLoadsOfMariaDB(t *testing.T) {
	db := dbtest.MariaDB(t)
	testDividedLoads(t, db, must(mysql.New(db.URL)), 6)
}
