package sqljob

import (
	"context"
	"errors"
)

// ErrOtherKey is the cause for a row of an upsert that would overwrite a row of another key.
var ErrOtherKey = errors.New("the table takes its key for another row's, though they differ, as in case, accents or " +
	"spaces at the end; make such keys equal in the query, or give the column an exact collation")

// Builtin is what sluice's own dialects add to a sqldb.Dialect. Every field is optional,
// and tables are passed by their bare names.
type Builtin struct {
	// FilledQuery takes a table, and gives the columns in which the database would put
	// something else for a NULL, such as the next number. A NULL there is a bad row.
	FilledQuery string
	// UnfilledQuery takes a table. It gives each column that has no default and for which
	// a NULL may be refused, and then 1 if it always is.
	UnfilledQuery string
	// Insert returns the words with which a replacement or an upsert starts to add rows.
	Insert func(ctx context.Context, c Conn, table string) (string, error)
	// OtherKey reports whether an upsert has failed with what [ErrOtherKey] says.
	OtherKey func(error) bool
	// CountsUpserts means that an upsert counts each of its rows as one change.
	CountsUpserts bool
	// Swap is for [Job.Swap].
	Swap func(ctx context.Context, j *Job, empty, fill func() error) error
	// Complete adds what the server needs to a statement that makes a table.
	Complete func(ctx context.Context, c Conn, create string, hasKey bool) (string, error)
	// Mend makes a progress table transactional.
	Mend func(ctx context.Context, c Conn, table string) error
	// Editing is for a database that can apply changes and replace a part of a table.
	Editing *Editing
	// Usable fails if a connection that has rolled back had better be replaced.
	Usable func(ctx context.Context, c Conn) error
}
