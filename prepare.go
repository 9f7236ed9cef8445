package sluice

import (
	"context"
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// prepare opens the files of a query, and plans its first run.
func prepare(ctx context.Context, query *sql.Select, s settings) (*Result, error) {
	s.keepStoredTwins(query)
	table, err := open(ctx, query.From, s)
	if err == nil && s.plan.NoPruning && table.Partial() && s.table.Choose == nil {
		table, err = unpruned(ctx, table, s)
	}
	if err != nil {
		return nil, blameTable(err)
	}
	first, options, err := planWithin(ctx, query, table, s.plan)
	if err == nil {
		err = checkDrift(ctx, query, s, table, first)
	}
	if err == nil {
		return &Result{query: query, table: table, options: options, settings: s, latest: first}, nil
	}
	_ = table.Close()
	if errors.As(err, new(*expr.Error)) && table.Partial() {
		// The folders that were left out may have the column or the type that is missing.
		s.table.Filter = nil
		return prepare(ctx, query, s)
	}
	return nil, err
}

// unpruned exchanges a table for one that has the folders that were ruled out too,
// unless those would change its columns and so the answer.
func unpruned(ctx context.Context, partial *scan.Table, s settings) (*scan.Table, error) {
	s.table.Filter = nil
	whole, err := open(ctx, partial.Path(), s)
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

func open(ctx context.Context, path string, s settings) (*scan.Table, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.table.Formats, s.table.File, s.table.Workers = formats, s.file, s.plan.Workers
	return scan.Open(ctx, path, s.table)
}
