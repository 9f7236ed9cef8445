// Package sqljob holds what the sessions of all SQL targets share: transactions,
// the progress table, the stage of a replacement and the applying of changes.
package sqljob

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/minio/highwayhash"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/internal/wording"
)

// ProgressTable is the usual name of the progress table.
const ProgressTable = "sluice_progress"

// ErrMissing is the error for a table that may not be created.
var ErrMissing = wording.New("it does not exist; --create makes it")

// Conn is a connection whose statements mark their parameters as Job.Mark says.
type Conn interface {
	// Exec returns the number of rows that a statement has changed.
	Exec(ctx context.Context, sql string, args ...any) (int64, error)
	// Query returns rows as text, with "" for NULL.
	Query(ctx context.Context, sql string, args ...any) ([][]string, error)
	// Begin starts a transaction unless there is one.
	Begin(ctx context.Context) error
	// Exists reports whether there is a table of a name.
	Exists(ctx context.Context, table Name) (bool, error)
	// Clone makes an empty table that refuses the rows which another would.
	Clone(ctx context.Context, from, to Name) error
	// Transient is as for [bridge.Promise].
	Transient(err error) bool
}

// Name is a table's name.
type Name struct {
	Bare   string
	Quoted string // for SQL, perhaps with a schema
}

// Job is most of a [bridge.Ledger] and all of a [bridge.Stager].
type Job struct {
	Conn
	Table, Progress Name
	Staged, Deleted Name
	// Beside names a table of sluice's own that goes with Table.
	Beside func(bare string) Name
	// Identity is the same for all ways to write the table's name.
	Identity string
	Names    []string // of the columns that are loaded, quoted
	Quote    func(name string) string
	Mark     func(n int) string
	LongText string // the type of a column for text of any length
	// Swap calls the two steps of a replacement, with what the database needs around them.
	Swap func(ctx context.Context, empty, fill func() error) error
	// Builtin has the steps that only some databases need for a new table.
	Builtin Builtin
	// Overriding lets an INSERT fill a column that the database would.
	Overriding string

	Edits   edit.Request    // once Edit has been called
	Changes *Changes        // once BindChanges has been called, if the rows are such
	lengths *versionLengths // if their versions are strings in a text column

	part    *part // once BindPart has been called, if a part is replaced
	outcome edit.Outcome

	job   string // once Recall has named it
	depth int    // of the calls of Atomically that are under way
}

func hash(text string) string {
	return fmt.Sprintf("%016x", highwayhash.Sum64([]byte(text), []byte("sluice names of jobs and stages.")))
}

// StageName returns the bare name of a table's stage.
func StageName(identity string) string { return "sluice_stage_" + hash(identity) }

// Key returns what stands for a job on the table among those on all tables.
func (j *Job) Key(job string) string { return hash(j.Identity) + job }

// statement fills in the progress table's name for @, and the marks for ?.
func (j *Job) statement(template string) string {
	parts := strings.Split(template, "?")
	for n := 1; n < len(parts); n++ {
		parts[n] = j.Mark(n) + parts[n]
	}
	return strings.Replace(strings.Join(parts, ""), " @ ", " "+j.Progress.Quoted+" ", 1)
}

// Atomically runs send in the transaction, and undoes its work if it gives a
// [*bridge.RowError].
func (j *Job) Atomically(ctx context.Context, send func() (int64, error)) (rows int64, err error) {
	if err := j.Begin(ctx); err != nil {
		return 0, err
	}
	savepoint := "SAVEPOINT sluice" + strings.Repeat("_", j.depth) // MySQL keeps only one of a name
	j.depth++
	defer func() { j.depth-- }()
	if _, err := j.Exec(ctx, savepoint); err != nil {
		return 0, err
	}
	rows, err = send()
	refusal, refused := errors.AsType[*bridge.RowError](err)
	if refused {
		if _, err := j.Exec(ctx, "ROLLBACK TO "+savepoint); err != nil {
			return 0, fmt.Errorf("%s; and then: %w", refusal.Err.Error(), err)
		}
	} else if err != nil {
		return 0, err
	}
	if _, err := j.Exec(ctx, "RELEASE "+savepoint); err != nil {
		return 0, err
	}
	return rows, err
}

// Ensure runs a statement that makes a table, unless that exists or somebody else
// makes it meanwhile. Asking first spares a role that may not create tables an error.
func (j *Job) Ensure(ctx context.Context, table Name, create string, hasKey bool) error {
	ok, err := j.Exists(ctx, table)
	if !ok && err == nil && j.Builtin.Complete != nil {
		create, err = j.Builtin.Complete(ctx, j.Conn, create, hasKey)
	}
	if ok || err != nil {
		return err
	}
	if _, err = j.Exec(ctx, create); err != nil {
		if ok, _ := j.Exists(ctx, table); ok {
			return nil
		}
	}
	return err
}

// ensureProgress makes the progress table if it is missing, and sees that it has transactions.
func (j *Job) ensureProgress(ctx context.Context) error {
	create := j.statement("CREATE TABLE @ (job varchar(64) NOT NULL PRIMARY KEY, target text NOT NULL, " +
		"loaded bigint NOT NULL, state text NOT NULL, files " + j.LongText + " NOT NULL)")
	if err := j.Ensure(ctx, j.Progress, create, true); err != nil || j.Builtin.Mend == nil {
		return j.advise(err, "have its owner run `"+create+"` and")
	}
	return j.Builtin.Mend(ctx, j.Conn, j.Progress.Bare)
}

func (j *Job) advise(err error, first string) error {
	if err == nil || j.Transient(err) {
		return err
	}
	return wording.Errorf("the progress table %s: %w; either %s grant SELECT, INSERT, UPDATE and DELETE on it, "+
		"or name another with --progress-table, or do without resuming with --no-progress", j.Progress.Quoted, err, first)
}
