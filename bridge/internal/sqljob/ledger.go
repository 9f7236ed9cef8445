package sqljob

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/bridge"
)

// Prepare implements [bridge.Ledger].
func (j *Job) Prepare(ctx context.Context) error { return j.ensureProgress(ctx) }

// Records returns all that the table has, by their keys.
func (j *Job) Records(ctx context.Context) (map[string]bridge.Record, error) {
	records, err := j.records(ctx)
	return records, j.advise(err, "have its owner")
}

// Peek is Records for a reader that loads nothing, and so may come before the progress table does.
func (j *Job) Peek(ctx context.Context) (map[string]bridge.Record, error) {
	if ok, err := j.Exists(ctx, j.Progress); !ok || err != nil {
		return nil, err
	}
	return j.records(ctx)
}

func (j *Job) records(ctx context.Context) (map[string]bridge.Record, error) {
	rows, err := j.Query(ctx, j.statement("SELECT job, state, files, loaded FROM @ WHERE job LIKE ?"), j.Key("%"))
	records := make(map[string]bridge.Record)
	for _, row := range rows {
		records[strings.TrimPrefix(row[0], j.Key(""))] = recordOf(row[1:])
	}
	return records, err
}

func recordOf(row []string) bridge.Record {
	rows, _ := strconv.ParseInt(row[2], 10, 64)
	return bridge.Record{State: row[0], Files: row[1], Rows: rows}
}

// Recall implements [bridge.Ledger].
func (j *Job) Recall(ctx context.Context, job string) (record bridge.Record, err error) {
	j.job = j.Key(job)
	// This waits for a transaction whose client is gone, but which may still commit.
	if _, err := j.Exec(ctx, j.statement("UPDATE @ SET loaded = loaded WHERE job = ?"), j.job); err != nil {
		return record, j.advise(err, "have its owner")
	}
	rows, err := j.Query(ctx, j.statement("SELECT state, files, loaded FROM @ WHERE job = ?"), j.job)
	if len(rows) > 0 {
		record = recordOf(rows[0])
	}
	return record, err
}

// Record implements [bridge.Ledger].
func (j *Job) Record(ctx context.Context, job, old string, next bridge.Record) (bool, error) {
	if err := j.Begin(ctx); err != nil {
		return false, err
	}
	j.job = j.Key(job)
	const where = " WHERE job = ? AND state = ?"
	sql, args := "UPDATE @ SET loaded = ?, state = ?"+where, []any{next.Rows, next.State, j.job, old}
	switch {
	case old == "":
		sql = "INSERT INTO @ (job, target, loaded, state, files) VALUES (?, ?, ?, ?, ?)"
		args = []any{j.job, j.Identity, next.Rows, next.State, next.Files}
	case next.State == "":
		sql, args = "DELETE FROM @"+where, args[2:]
	case next.Files != "":
		sql, args = "UPDATE @ SET files = ?, loaded = ?, state = ?"+where, append([]any{next.Files}, args...)
	}
	changed, err := j.Exec(ctx, j.statement(sql), args...)
	return changed == 1, err
}

// Count implements [bridge.Ledger].
func (j *Job) Count(ctx context.Context, limit int64) (int64, error) {
	return j.count(ctx, fmt.Sprintf("(SELECT 1 AS one FROM %s LIMIT %d) AS head", j.Table.Quoted, limit))
}

func (j *Job) count(ctx context.Context, from string) (int64, error) {
	rows, err := j.Query(ctx, "SELECT count(*) FROM "+from)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}

// forgetOthers drops the records of the table's other jobs, whose rows a replacement has deleted.
func (j *Job) forgetOthers(ctx context.Context) error {
	forget := func() (int64, error) {
		return j.Exec(ctx, j.statement("DELETE FROM @ WHERE job LIKE ? AND job <> ?"), j.Key("%"), j.job)
	}
	if j.job != "" {
		_, err := forget()
		return err
	}
	// A load without progress may have no such table, or no right to it.
	_, err := j.Atomically(ctx, func() (int64, error) {
		rows, err := forget()
		if err != nil && !j.Transient(err) {
			err = &bridge.RowError{Err: err}
		}
		return rows, err
	})
	if errors.As(err, new(*bridge.RowError)) {
		return nil
	}
	return err
}
