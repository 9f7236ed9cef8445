package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/bridge/internal/sqljob"
)

// A conn is a [sqljob.Conn].
type conn struct{ pg *pgconn.PgConn }

func (c conn) run(ctx context.Context, sql string, args []any) *pgconn.Result {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = fmt.Append([]byte{}, arg)
	}
	return c.pg.ExecParams(ctx, sql, values, nil, nil, nil).Read()
}

func (c conn) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	result := c.run(ctx, sql, args)
	return result.CommandTag.RowsAffected(), result.Err
}

func (c conn) Query(ctx context.Context, sql string, args ...any) (rows [][]string, err error) {
	result := c.run(ctx, sql, args)
	if result.Err != nil {
		return nil, result.Err
	}
	for _, values := range result.Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// value runs a query that gives one value.
func (c conn) value(ctx context.Context, sql string, args ...any) (string, error) {
	rows, err := c.Query(ctx, sql, args...)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

const (
	idle   = 'I'
	failed = 'E'
)

// Begin has a deferred constraint fail with the packet, where its row can be found.
// The time limit frees the locks of a client that has vanished.
func (c conn) Begin(ctx context.Context) error {
	if c.pg.TxStatus() != idle {
		return nil
	}
	return c.pg.Exec(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; "+
		"SET LOCAL idle_in_transaction_session_timeout = '5min'").Close()
}

func (c conn) Commit(ctx context.Context) error {
	if c.pg.TxStatus() == failed { // COMMIT would succeed in rolling back
		return errors.New("the transaction has failed")
	}
	return c.pg.Exec(ctx, "COMMIT").Close()
}

func (c conn) Rollback(ctx context.Context) error { return c.pg.Exec(ctx, "ROLLBACK").Close() }

func (c conn) Exists(ctx context.Context, table sqljob.Name) (bool, error) {
	found, err := c.value(ctx, "SELECT pg_catalog.to_regclass($1)", table.Quoted)
	return found != "", err
}

func (conn) Transient(err error) bool { return isTransient(err) }

func (c conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = c.pg.Close(ctx) // the server rolls back however the connection ends
	select {
	case <-c.pg.CleanupDone():
	case <-ctx.Done():
	}
}
