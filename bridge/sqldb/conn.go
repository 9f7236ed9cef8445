package sqldb

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/internal/private"
)

// A conn is a [sqljob.Conn].
type conn struct {
	dialect *Dialect
	sql     *sql.Conn
	tx      *sql.Tx
}

type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (c *conn) runner() runner {
	if c.tx != nil {
		return c.tx
	}
	return c.sql
}

func affected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	rows, _ := result.RowsAffected() // which some drivers refuse for statements that change no rows
	return rows, nil
}

func (c *conn) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	return affected(c.runner().ExecContext(ctx, sql, args...))
}

func (c *conn) Query(ctx context.Context, query string, args ...any) (all [][]string, err error) {
	rows, err := c.runner().QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, places := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		places[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(places...); err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = value.String
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// Begin leaves it to the loader when to roll back.
func (c *conn) Begin(ctx context.Context) (err error) {
	if c.tx == nil {
		c.tx, err = c.sql.BeginTx(context.WithoutCancel(ctx), nil)
	}
	return err
}

func (c *conn) end(how func(*sql.Tx) error) error {
	tx := c.tx
	c.tx = nil
	if tx == nil {
		return nil
	}
	return how(tx)
}

func (c *conn) Commit(context.Context) error { return c.end((*sql.Tx).Commit) }

// Rollback also finds out whether the connection still works.
func (c *conn) Rollback(ctx context.Context) error {
	if err := c.end((*sql.Tx).Rollback); err != nil {
		return err
	}
	if usable := private.Of(c.dialect).Usable; usable != nil {
		return usable(ctx, c)
	}
	_, err := c.Query(ctx, "SELECT 1")
	return err
}

func (c *conn) Exists(ctx context.Context, table sqljob.Name) (bool, error) {
	columns, err := c.Query(ctx, c.dialect.ColumnsQuery, table.Bare)
	return len(columns) > 0, err
}

func (c *conn) Clone(ctx context.Context, from, to sqljob.Name) error {
	if c.dialect.Clone != nil {
		return c.dialect.Clone(ctx, c, from.Bare, to.Bare)
	}
	_, err := c.Exec(ctx, fmt.Sprintf("CREATE TABLE %s AS SELECT * FROM %s WHERE 1 = 0", to.Quoted, from.Quoted))
	return err
}

func (c *conn) Transient(err error) bool { return c.dialect.isTransient(err) }
