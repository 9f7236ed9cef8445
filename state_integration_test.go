//go:build integration

package sluice_test

import (
	"testing"

	"github.com/sluice/sluice/bridge/mysql"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

func TestStateRefillsPostgreSQL(t *testing.T) {
	db := dbtest.PostgreSQL(t)
	testLostGroups(&feed{newGrowing(t), db, totals, []string{"k"}, must(postgres.New(db.URL))})
}

func TestStateRefillsMariaDB(t *testing.T) {
	db := dbtest.MariaDB(t)
	testLostGroups(&feed{newGrowing(t), db, totals, []string{"k"}, must(mysql.New(db.URL))})
}

func TestRandomHistoriesOnPostgreSQL(t *testing.T) {
	db := dbtest.PostgreSQL(t)
	testHistories(t, db, must(postgres.New(db.URL)), *histories/2)
}

func TestRandomHistoriesOnMariaDB(t *testing.T) {
	db := dbtest.MariaDB(t)
	testHistories(t, db, must(mysql.New(db.URL)), *histories/2)
}
