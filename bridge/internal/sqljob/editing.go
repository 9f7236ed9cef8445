package sqljob

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/edit"
)

// Editing is what differs between the databases that can apply changes and replace a part.
type Editing struct {
	// Describe tells more of some columns of a table, which a dry run may only imagine.
	Describe func(ctx context.Context, c Conn, table Name, columns []bridge.Column) ([]Column, error)
	// AddedType, if not nil, gives the type of a new column where a table may not take the usual one.
	AddedType func(ctx context.Context, c Conn, table Name, usual string) (string, error)
	// Bytewise is a format that makes an expression compare byte by byte.
	Bytewise string
	// Literal writes a text as a constant.
	Literal func(text string) string
	// UTC ends the text of a timestamp that has a zone.
	UTC string
	// SelfCascadeQuery, if not empty, takes a table and names it if deleting some of its rows can change others.
	SelfCascadeQuery string
	// Temporary is a format that makes a table of a name and some columns, unless the session has it.
	// One of them is [RowColumn].
	Temporary string
	// DeleteJoined is a format that deletes the rows t of a table that meet a row c of another. It takes
	// both tables, the condition, the key of t, and that key without "t.".
	DeleteJoined string
	// Settings are statements that ready a session for changes.
	Settings []string
	// Lock, if not nil, has a transaction wait for the others that change the table, unless neither
	// deletes. Its statements must then see all that has committed, so that [Job.TakeTurn] can check
	// a packet. And its upsert must leave out the rows that are older than the table's, even while another
	// transaction writes those. Without Lock, the server has to keep transactions apart by itself.
	Lock func(ctx context.Context) error
}

// Escape writes a text as a constant, for a server that reads backslashes in it.
func Escape(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}

// Column is a loaded column, as statements of sluice's own have to know it.
type Column struct {
	// Declared is a type that takes the column's values and NULL, and compares them alike.
	Declared string
	// Exact, if the column has a collation, is a type for its values under [Editing.Bytewise].
	Exact string
	// Order, if not empty, is a format that makes its values compare as versions.
	Order                       string
	IsText, IsNumber, IsFloat32 bool
	IsTime                      bool // whether it is text that takes only dates or times, each in one spelling
}

// Edit implements the loader's editor.
func (j *Job) Edit(request edit.Request) bool {
	j.Edits = request
	if request.Part != nil {
		j.Staged = j.Beside(StageName(j.Identity + "\x00" + request.Part.Identity()))
	}
	return j.Builtin.Editing != nil
}

// Outcome implements the loader's editor.
func (j *Job) Outcome() edit.Outcome { return j.outcome }

// Add adds columns to the table, unless somebody else does so meanwhile. describe lists those that it has.
func (j *Job) Add(ctx context.Context, added []bridge.Column, dryRun bool, describe func() ([]bridge.Column, error)) ([]bridge.Column, error) {
	if dryRun {
		columns, err := describe()
		return append(columns, added...), err
	}
	for _, column := range added {
		err := j.add(ctx, column)
		if err == nil {
			continue
		}
		if now, _ := describe(); !slices.ContainsFunc(now, func(c bridge.Column) bool { return c.Name == column.Name }) {
			return nil, fmt.Errorf("column %q: %w", column.Name, err)
		}
	}
	return describe()
}

// exact returns a column's value, such as t.id, as an expression that no collation applies to.
func (j *Job) exact(column Column, value string) string {
	if column.Exact == "" {
		return value
	}
	return fmt.Sprintf(j.Builtin.Editing.Bytewise, value)
}

// Create makes the table, unless it exists. A former table of that name may have left its deleted keys.
func (j *Job) Create(ctx context.Context, columns []bridge.Column, key []int) error {
	left, err := j.Exists(ctx, j.Deleted)
	if err != nil {
		return err
	} else if exists, err := j.Exists(ctx, j.Table); exists || err != nil {
		return err
	}
	if left {
		if _, err := j.Exec(ctx, "DROP TABLE IF EXISTS "+j.Deleted.Quoted); err != nil {
			return j.blameDeleted(err)
		}
	}
	return j.Ensure(ctx, j.Table, createTable(j.Table, columns, key, j.Quote), len(key) > 0)
}

func (j *Job) add(ctx context.Context, column bridge.Column) (err error) {
	if e := j.Builtin.Editing; e != nil && e.AddedType != nil {
		if column.Type, err = e.AddedType(ctx, j.Conn, j.Table, column.Type); err != nil {
			return err
		}
	}
	_, err = j.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", j.Table.Quoted, j.Quote(column.Name), column.Type))
	return err
}
