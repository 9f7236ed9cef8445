package sqljob

import (
	"context"
	"errors"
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
	if err := j.Begin(ctx); err != nil {
		return 0, err
	}
	empty := func() error { return j.empty(ctx) }
	fill := func() (err error) {
		rows, err = j.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) %s SELECT %[2]s FROM %[4]s",
			j.Table.Quoted, strings.Join(j.Names, ", "), j.Overriding, j.Staged.Quoted))
		return err
	}
	if err := j.Swap(ctx, empty, fill); err != nil {
		return 0, err
	} else if err := j.ForgetDeleted(ctx); err != nil {
		return 0, err
	}
	return rows, j.forgetOthers(ctx)
}

func (j *Job) empty(ctx context.Context) error {
	if _, err := j.Exec(ctx, "DELETE FROM "+j.Table.Quoted); err != nil {
		return err
	}
	left, err := j.Count(ctx, 1)
	if left > 0 {
		return errors.New("some are still there after DELETE; a trigger or a rule may keep them")
	}
	return err
}

// InOrder runs steps until one fails.
func InOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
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
