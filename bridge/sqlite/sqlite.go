// Package sqlite loads SQLite files, in pure Go. It registers no database/sql
// driver, so a program may link any other.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/bridge/internal/typed"
	"github.com/sluice/sluice/bridge/sqldb"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/wording"
)

// New returns the database file at path as a target, without opening it. A load
// that may create its table may also create the file. No character of the path
// has a special meaning.
func New(path string) (bridge.Target, error) {
	if path == "" || strings.ContainsRune(path, 0) {
		return nil, fmt.Errorf("%q is not the path of a SQLite file", path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dialect := Dialect()
	dialect.Address = path
	dialect.Lock = func(_ context.Context, _ sqldb.Conn, name string) (func(), error) { return lock(path, name) }
	return typed.Target(sqldb.Opening(dialect, func(request bridge.Request) (*sql.DB, func(), error) {
		file := connector(path)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && !request.Create {
			return nil, nil, wording.Errorf("%s does not exist; --create makes it", path)
		} else if errors.Is(err, fs.ErrNotExist) && request.DryRun {
			file = ":memory:"
		}
		db := sql.OpenDB(file)
		return db, func() { _ = db.Close() }, nil // what was committed is on disk
	}), twinKind), nil
}

// Dialect returns SQLite's ways, for [sqldb.New] and a handle of any driver.
func Dialect() sqldb.Dialect {
	d := sqldb.Dialect{
		Quote:        quote,
		Placeholder:  func(int) string { return "?" },
		Parameters:   512,
		ColumnsQuery: "SELECT name, type FROM pragma_table_info(?)",
		ColumnType:   columnType,
		Converter:    converter,
		Fold:         fold,
		// Drivers have their own types for errors, but all keep SQLite's words.
		Refused: func(err error) bool {
			return errors.Is(err, sqlite3.CONSTRAINT) || says(err, "constraint failed", "datatype mismatch", "too big")
		},
		Transient: func(err error) bool { return says(err, "database is locked") },
		Check:     checkKey,
		Upsert:    upsert,
		CascadeQuery: `SELECT name FROM sqlite_master, pragma_foreign_key_list(name) WHERE type = 'table'
			AND "table" = ? COLLATE NOCASE AND "table" <> name COLLATE NOCASE AND on_delete NOT IN ('NO ACTION', 'RESTRICT')`,
		Clone: clone,
		Stamp: stamp,
	}
	*private.Of(&d) = sqljob.Builtin{
		FilledQuery: filledQuery, UnfilledQuery: unfilledQuery, Insert: insert, OtherKey: isOtherKey, CountsUpserts: true, Swap: swap, Editing: editing(),
	}
	return d
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// fold lowers only ASCII, as SQLite does.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

func says(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

// stamp is a table's place in the schema and its definition, since SQLite keeps no id.
func stamp(ctx context.Context, c sqldb.Conn, table string) (string, error) {
	rows, err := c.Query(ctx, "SELECT rowid, sql FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE", table)
	if len(rows) == 0 {
		return "", err
	}
	return fmt.Sprintf("%s.%x", rows[0][0], crc32.ChecksumIEEE([]byte(rows[0][1]))), err
}

// lock holds a transaction on an empty database beside the file. That is a lock
// which ends with the process, on every system.
func lock(path, name string) (unlock func(), err error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	path += "-" + name[:24] + ".lock"
	c, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err = c.Exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"); err == nil {
		return func() { _, _ = os.Remove(path), c.Close() }, nil // a file that is left does no harm
	}
	_ = c.Close()
	if errors.Is(err, sqlite3.BUSY) {
		return nil, nil
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}
