//go:build unix

package dbtest

import (
	"path/filepath"
	"testing"

	_ "github.com/ncruces/go-sqlite3/driver" // for Database.DB
)

// SQLite returns a file that does not exist yet.
func SQLite(t testing.TB) Database {
	path := filepath.Join(t.TempDir(), "test.db")
	return Database{URL: "sqlite:" + path, DB: open(t, "sqlite3", path), Restart: func() {}}
}
