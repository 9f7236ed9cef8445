package sqljob

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/wording"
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
	if j.part != nil {
		if outside, err := j.hasRows(ctx, j.Staged, j.part.sql+" IS NOT TRUE"); err != nil {
			return 0, err
		} else if outside {
			return 0, wording.New("as the table stores them, some new rows are outside the condition of --replace-where")
		}
	}
	empty := func() error { return j.empty(ctx) }
	fill := func() (err error) {
		rows, err = j.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) %s SELECT %[2]s FROM %[4]s",
			j.Table.Quoted, strings.Join(j.Names, ", "), j.Overriding, j.Staged.Quoted))
		return err
	}
	if err := j.Swap(ctx, empty, fill); err != nil || j.part != nil {
		return rows, err
	} else if err := j.ForgetDeleted(ctx); err != nil {
		return 0, err
	}
	return rows, j.forgetOthers(ctx)
}

func (j *Job) hasRows(ctx context.Context, table Name, condition string) (bool, error) {
	rows, err := j.Query(ctx, "SELECT 1 FROM "+table.Quoted+" WHERE "+condition+" LIMIT 1")
	return len(rows) > 0, err
}

func (j *Job) empty(ctx context.Context) (err error) {
	statement := "DELETE FROM " + j.Table.Quoted
	if j.part != nil { // SQLite is faster without any condition
		statement += " WHERE " + j.part.sql
	}
	if j.outcome.Deleted, err = j.Exec(ctx, statement); err != nil {
		return err
	}
	left, err := j.hasRows(ctx, j.Table, j.Replaced())
	if left {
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

// RefuseCascade fails if a query, which takes the table, names one whose rows would change with the
// deletion of those that they refer to. That may be the table itself, if only a part is replaced.
func (j *Job) RefuseCascade(ctx context.Context, query, table string) error {
	rows, err := j.Query(ctx, query, table)
	if len(rows) == 0 && err == nil && j.Edits.Part != nil && j.Builtin.Editing.SelfCascadeQuery != "" {
		rows, err = j.Query(ctx, j.Builtin.Editing.SelfCascadeQuery, table)
	}
	if len(rows) > 0 {
		return wording.Errorf("to replace its rows would delete or change rows of table %q, which refer to them; "+
			"use --mode upsert", rows[0][0])
	}
	return err
}
