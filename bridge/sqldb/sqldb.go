// Package sqldb loads any database/sql handle with INSERTs of many rows each. It
// serves databases that have no bulk path. They need transactions with savepoints.
package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/call"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/internal/private"
)

// Dialect is what differs between databases. Tables are passed by their bare names.
type Dialect struct {
	// Quote returns a table's or column's name as an identifier.
	Quote func(name string) string
	// Placeholder returns the mark of a statement's nth parameter, from 1.
	Placeholder func(n int) string
	// Parameters is how many a statement should have at most.
	Parameters int
	// ColumnsQuery takes a table as its one parameter. It gives the name and type of
	// each column, and no rows if the table is missing.
	ColumnsQuery string
	// ColumnType returns the type of a new column for values of type t.
	ColumnType func(t arrow.DataType, isKey bool) string
	// Converter returns the conversion for a column, or nil if there is none. It
	// must refuse every value that the database would change. See [Plain].
	Converter func(from arrow.DataType, to bridge.Column) Converter

	// The rest is optional.

	// Address is as for [bridge.Promise].
	Address string
	// Fold gives one name for all that mean the same table.
	Fold func(table string) string
	// Writers is how many connections may insert at once; the default is 1.
	Writers int
	// LongText is the type for text of any length; the default is "text".
	LongText string
	// Refused reports whether an error is about a row. Without it there are no rejects.
	Refused func(error) bool
	// Transient adds to the faults that are retried, which broken connections are.
	Transient func(error) bool
	// Check may refuse a table that exists, given the request and the columns to fill.
	Check func(ctx context.Context, c Conn, request bridge.Request, columns []string) error
	// Upsert returns the clause that makes an INSERT into columns update the rows
	// that have its keys. Both lists are quoted.
	Upsert func(columns, key []string) string
	// Stamp returns a text that changes when a table is made anew.
	Stamp func(ctx context.Context, c Conn, table string) (string, error)
	// CascadeQuery takes a table, and gives the others whose rows change when its own
	// are deleted. Such a table is not replaced.
	CascadeQuery string
	// Clone makes an empty table with the constraints of another. Without it, a row
	// that breaks one fails a replacement at its end.
	Clone func(ctx context.Context, c Conn, from, to string) error
	// Lock tries to take a lock that lasts until unlock is called or the connection
	// ends; unlock is nil if somebody else has it. Without Lock, a second copy
	// of a job takes over and the first stops.
	Lock func(ctx context.Context, c Conn, name string) (unlock func(), err error)
	// Bulk is a faster way to add rows, whose values follow each other. If ok is
	// false, its work is undone and they are inserted. The names are quoted.
	Bulk func(ctx context.Context, c Conn, table string, columns []string, values []any) (ok bool, err error)

	privateDialect
}

type privateDialect = private.Part[sqljob.Builtin]

// Conn is a session's connection, within its transaction if it has one.
type Conn interface {
	// Exec returns the number of rows that a statement has changed.
	Exec(ctx context.Context, sql string, args ...any) (int64, error)
	// Query returns rows as text, with "" for NULL.
	Query(ctx context.Context, sql string, args ...any) ([][]string, error)
}

// New returns db as a target. The caller closes db after the load.
func New(db *sql.DB, dialect Dialect) bridge.Target {
	if most := db.Stats().MaxOpenConnections; most > 0 {
		dialect.Writers = min(dialect.Writers, most)
	}
	return &target{dialect, func(bridge.Request) (*sql.DB, func(), error) { return db, func() {}, nil }}
}

// Opening returns a target that opens a handle for each of its connections, and
// calls done when it has finished with that.
func Opening(dialect Dialect, open func(bridge.Request) (db *sql.DB, done func(), err error)) bridge.Target {
	return &target{dialect, open}
}

type target struct {
	Dialect
	open func(bridge.Request) (*sql.DB, func(), error)
}

func (t *target) Promise() bridge.Promise {
	return bridge.Promise{Address: t.Address, Writers: t.Writers, Transient: t.isTransient}
}

func (d *Dialect) isTransient(err error) bool {
	return errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) || call.IsBroken(err) ||
		d.Transient != nil && d.Transient(err)
}

func (t *target) Connect(ctx context.Context, request bridge.Request) (bridge.Session, error) {
	db, done, err := t.open(request)
	if err != nil {
		return nil, err
	}
	c, err := db.Conn(ctx)
	if err != nil {
		done()
		return nil, err
	}
	return newSession(&conn{dialect: &t.Dialect, sql: c}, request, done), nil
}
