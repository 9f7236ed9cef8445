//go:build unix

// Package dbtest starts real database servers for tests: on loopback, in temporary
// folders, until the test ends. A test fails if its server is not installed.
package dbtest

import (
	"cmp"
	"database/sql"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Password is the password in every server's URL.
const Password = "dbtest-Secret"

// Database is a database, empty at first, for sluice to load and a test to look at.
type Database struct {
	URL string
	DB  *sql.DB
	// Restart crashes the server, if there is one, and waits until it is back.
	Restart func()
}

// Exec runs statements, one after another.
func (d Database) Exec(t testing.TB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := d.DB.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Query returns rows as text, with | between cells and a line a row.
func (d Database) Query(t testing.TB, query string) string {
	t.Helper()
	rows, err := d.DB.Query(query)
	must(t, err)
	defer rows.Close()
	var lines []string
	for names, _ := rows.Columns(); rows.Next(); {
		cells, places := make([]string, len(names)), make([]any, len(names))
		for i := range places {
			places[i] = &sql.NullString{}
		}
		must(t, rows.Scan(places...))
		for i, place := range places {
			cells[i] = "NULL"
			if place.(*sql.NullString).Valid {
				cells[i] = place.(*sql.NullString).String
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	must(t, rows.Err())
	return strings.Join(lines, "\n")
}

// Want checks the result of a query.
func (d Database) Want(t testing.TB, query, want string) {
	t.Helper()
	if got := d.Query(t, query); got != want {
		t.Errorf("%s: got\n%s\nwant\n%s", query, got, want)
	}
}

// open keeps no connection that a restart could break.
func open(t testing.TB, driver, address string) *sql.DB {
	db, err := sql.Open(driver, address)
	must(t, err)
	db.SetMaxIdleConns(0)
	t.Cleanup(func() { db.Close() })
	return db
}

// installed returns the folder into which .ci/servers has put a server.
func installed(t testing.TB, name string) string {
	t.Helper()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	folder, err := filepath.EvalSymlinks(filepath.Join(cache, "sluice-ci", name))
	if err != nil {
		t.Fatalf("%v; .ci/servers installs it", err)
	}
	return folder
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t testing.TB) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
