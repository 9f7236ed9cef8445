package postgres

import (
	"context"
	"slices"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
)

func (s *session) editing() *sqljob.Editing {
	return &sqljob.Editing{
		Describe:     s.describeLoaded,
		Bytewise:     `%s::text COLLATE "C"`,
		Temporary:    "CREATE TEMP TABLE IF NOT EXISTS %s (%s) ON COMMIT DROP",
		DeleteJoined: "DELETE FROM %[1]s t USING %[2]s c WHERE %[3]s",
		Literal:      func(text string) string { return "E" + sqljob.Escape(text) },
		UTC:          "+00",
		SelfCascadeQuery: familySQL + `SELECT conrelid::regclass FROM pg_catalog.pg_constraint
			WHERE confrelid IN (TABLE family) AND confdeltype IN ('c', 'n', 'd')`,
		Lock: s.lockChanges,
	}
}

// describeLoaded takes a domain's base type, since the domain may refuse the NULLs of a deletion.
func (s *session) describeLoaded(ctx context.Context, _ sqljob.Conn, _ sqljob.Name, loaded []bridge.Column) ([]sqljob.Column, error) {
	attributes, err := s.attributes(ctx)
	columns := make([]sqljob.Column, len(loaded))
	for i, column := range loaded {
		var a attribute
		if at := slices.IndexFunc(attributes, func(a attribute) bool { return a.name == column.Name }); at >= 0 {
			a = attributes[at]
		}
		columns[i] = sqljob.Column{
			Declared: column.Type + a.collation, IsText: a.collation != "",
			IsNumber: target{}.TwinKind(column.Type).IsNumber(), IsFloat32: column.Type == "real",
		}
		if column.Type == "enum" {
			columns[i].Declared = a.declared
		}
		if column.Type == "enum" || a.collation != "" {
			columns[i].Exact = `text COLLATE "C"`
		}
	}
	return columns, err
}

func (s *session) lockChanges(ctx context.Context) error {
	lock := "pg_advisory_xact_lock_shared"
	if s.Edits.Deletes {
		lock = "pg_advisory_xact_lock"
	}
	if err := s.Begin(ctx); err != nil {
		return err
	}
	_, err := s.Exec(ctx, "SELECT pg_catalog."+lock+"("+lockKey+")", s.Key("changes"))
	return err
}

// applyChanges does without compiling, which takes longer than it saves on a packet.
func (s *session) applyChanges(ctx context.Context, fill func() (int64, error)) (int64, error) {
	if _, err := s.Exec(ctx, "SET LOCAL jit = off"); err != nil {
		return 0, err
	}
	return s.Changes.Apply(ctx, fill, func(rows int64) (sqljob.Upserted, error) {
		given, dropped, err := s.merge(ctx, rows)
		return sqljob.Upserted{Older: rows - given, Dropped: dropped}, err
	})
}
