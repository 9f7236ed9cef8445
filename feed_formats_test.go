//go:build unix

package sluice_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// openFeedsSample works in a copy of testdata/feeds-v2. Its table orders and its state have read the
// first commit of a Delta Lake table, whose second adds a row and whose third deletes the region south.
// In its table items, version 5 has deleted the key 2.
func openFeedsSample(t *testing.T) (dbtest.Database, bridge.Target) {
	db, folder := dbtest.SQLite(t), t.TempDir()
	must(0, os.CopyFS(folder, os.DirFS("testdata/feeds-v2")))
	t.Chdir(folder)
	db.Exec(t, string(must(os.ReadFile("database.sql"))))
	return db, must(sqlite.New(strings.TrimPrefix(db.URL, "sqlite:")))
}

func TestFeedsOfVersion2GoOn(t *testing.T) {
	db, target := openFeedsSample(t)
	must(0, os.Remove("orders/_delta_log/00000000000000000002.json"))

	must(sluice.Load(t.Context(), "SELECT * FROM 'orders'", sluice.Destination{Target: target, Table: "orders"}))
	db.Want(t, "SELECT id FROM orders ORDER BY id", "1\n2\n3")

	const totals = "SELECT region, sum(amount) AS amount FROM 'orders' GROUP BY region ORDER BY 1"
	if changed := must(linesOf(t.Context(), totals, sluice.State("state"))); !slices.Equal(changed[1:], []string{"north | 15"}) {
		t.Errorf("got the changed groups %q, want only north", changed)
	}
}

func TestDeletedKeysOfVersion1(t *testing.T) {
	db, target := openFeedsSample(t)
	must(0, os.WriteFile("2.csv", []byte("id,v,gone\n1,2,false\n2,4,false\n"), 0o600))
	to := sluice.Destination{Target: target, Table: "items", Mode: bridge.Upsert, Key: []string{"id"}, NewestBy: "v", DeleteIf: "gone"}
	must(sluice.Load(t.Context(), "SELECT * FROM '2.csv'", to))
	db.Want(t, "SELECT * FROM items", "1|2")
}

func TestOutputFolderOfVersion1(t *testing.T) {
	// Only the record says that the key is text.
	if got := must(linesOf(t.Context(), "SELECT code, code < '10', n FROM 'testdata/folder-v1'")); !slices.Equal(got[1:], []string{"7 | false | 1"}) {
		t.Errorf("got %q, want a code that compares as text", got)
	}
}
