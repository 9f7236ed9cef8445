package query

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Open opens the table at a path.
func Open(ctx context.Context, path string, s Settings) (*scan.Table, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.Table.File, s.Table.Workers = s.File, s.Workers
	s.Table.File.Memory = s.Memory
	if s.NoPruning {
		s.Table.Feeds = editSnapshots(s.Table.Feeds, dropBounds)
	}
	return scan.Open(ctx, path, s.Table)
}

// List is [scan.List] for a source of a statement.
func List(ctx context.Context, source *sql.Source, s Settings, before scan.Contents) (scan.Contents, error) {
	if err := s.forSource(source); err != nil {
		return scan.Contents{}, err
	}
	s.Table.File, s.Table.Workers = s.File, s.Workers
	return scan.List(ctx, source.Paths[0], s.Table, before)
}

// TableError is the fault of a load's table, though it comes up while a file is opened.
type TableError struct {
	Table string
	Err   error
}

func (e *TableError) Error() string { return fmt.Sprintf("loading table %q: %v", e.Table, e.Err) }

func (e *TableError) Unwrap() error { return e.Err }

// blameTable takes the file's name off a TableError.
func blameTable(err error) error {
	if fault, ok := errors.AsType[*TableError](err); ok {
		return fault
	}
	return err
}

// unpruned exchanges a table for one that has the folders that were ruled out too,
// unless those would change its columns and so the answer.
func unpruned(ctx context.Context, partial *scan.Table, s Settings) (*scan.Table, error) {
	s.Table.Filter = nil
	whole, err := Open(ctx, partial.Path(), s)
	if err == nil && !sameColumns(whole, partial) {
		return partial, whole.Close()
	}
	_ = partial.Close()
	return whole, err
}

// sameColumns reports whether two tables agree in their columns' names, types and conflicts.
func sameColumns(a, b *scan.Table) bool {
	same := a.Schema().NumFields() == b.Schema().NumFields()
	for i := 0; same && i < a.Schema().NumFields(); i++ {
		x, y := a.Schema().Field(i), b.Schema().Field(i)
		same = x.Name == y.Name && arrow.TypeEqual(vector.ValueType(x.Type), vector.ValueType(y.Type)) &&
			(a.Check(i) == nil) == (b.Check(i) == nil)
	}
	return same
}
