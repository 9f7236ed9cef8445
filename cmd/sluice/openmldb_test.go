package main

import (
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/testserver/openmldbtest"
)

func TestOpenMLDB(t *testing.T) {
	cluster := openmldbtest.Start(t, openmldbtest.Options{User: "ann", Password: "hush"}, openmldbtest.Table{
		Database: "shop", Name: "sales", ID: 3, Partitions: 4,
		Columns: []openmldbtest.Column{{Name: "mode", Type: "string"}, {Name: "qty", Type: "smallint"}, {Name: "price", Type: "double"}, {Name: "day", Type: "date"}},
		Indexes: []openmldbtest.Index{{Key: []string{"mode"}}, {Key: []string{"day", "qty"}}},
	})
	t.Run("scripts", func(t *testing.T) { scripts(t, "testdata/openmldb", "SERVER="+cluster.NameServer) })
	if err := cluster.Check(3); err != nil {
		t.Error(err)
	}
	want := []string{"AIR|12|10.5|2019-04-14", "NULL|40|7|2022-01-08", "RAIL|3|4.25|2019-07-23", "new|1|NULL|NULL", "|7|0.99|2022-04-18"}
	if got := cluster.Rows(3, 1); !slices.Equal(got, want) {
		t.Errorf("the table has %q, want %q", got, want)
	}
}
