package sqljob

import (
	"context"
	"fmt"
	"strings"
)

// Stage implements [bridge.Stager].
func (j *Job) Stage(ctx context.Context) (int64, error) {
	ok, err := j.Exists(ctx, j.Staged)
	if ok {
		return j.count(ctx, j.Staged.Quoted)
	} else if err == nil {
		err = j.Clone(ctx, j.Table, j.Staged)
	}
	if err != nil {
		return 0, fmt.Errorf("making the stage %s: %w", j.Staged.Quoted, err)
	}
	return 0, nil
}

// Publish implements [bridge.Stager]. To delete and insert, rather than to truncate
// or rename, keeps what depends on the table, and the old rows for every snapshot
// that has them.
func (j *Job) Publish(ctx context.Context) (rows int64, err error) {
	names := strings.Join(j.Names, ", ")
	if err := j.Begin(ctx); err != nil {
		return 0, err
	}
	for _, sql := range []string{
		j.Exclude, "DELETE FROM " + j.Table.Quoted,
		fmt.Sprintf("INSERT INTO %s (%s) %s SELECT %[2]s FROM %[4]s", j.Table.Quoted, names, j.Overriding, j.Staged.Quoted),
	} {
		if sql == "" {
			continue
		} else if rows, err = j.Exec(ctx, sql); err != nil {
			return 0, err
		}
	}
	return rows, j.forgetOthers(ctx)
}

// Unstage implements [bridge.Stager].
func (j *Job) Unstage(ctx context.Context) error {
	_, err := j.Exec(ctx, "DROP TABLE IF EXISTS "+j.Staged.Quoted)
	return err
}

// RefuseCascade fails if a query names a table whose rows would change with the
// deletion of those that they refer to.
func (j *Job) RefuseCascade(ctx context.Context, query string, args ...any) error {
	rows, err := j.Query(ctx, query, args...)
	if len(rows) > 0 {
		return fmt.Errorf("to replace its rows would delete or change rows of table %q, which refer to them; "+
			"use --mode upsert", rows[0][0])
	}
	return err
}
