package sluice

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental"
	"github.com/sluice/sluice/internal/query/load"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/csv"
	"github.com/sluice/sluice/scan/delta"
	"github.com/sluice/sluice/scan/iceberg"
	"github.com/sluice/sluice/scan/ipc"
	"github.com/sluice/sluice/scan/json"
	"github.com/sluice/sluice/scan/orc"
	"github.com/sluice/sluice/scan/parquet"
)

var formats = []scan.Format{parquet.Format, orc.Format, ipc.Format, json.Format, csv.Format}

var feeds = []scan.FeedKind{delta.Kind, iceberg.Kind}

// Query checks a SELECT against the files that it names, and reads no rows yet.
// The caller closes the result.
func Query(ctx context.Context, query string, options ...Option) (*Result, error) {
	s := settingsOf(options)
	statement, err := s.parse(ctx, query)
	if err != nil {
		return nil, err
	}
	if !s.state.on {
		q, err := load.Prepare(ctx, statement, s.Settings)
		if err != nil {
			return nil, err
		}
		return &Result{query: q}, nil
	}
	state, err := incremental.Open(ctx, statement, s.Settings, s.state.Options)
	if err != nil {
		return nil, err
	}
	return &Result{query: state.Query, state: state}, nil
}

// parse also checks the options, and completes them for the statement.
func (s *settings) parse(ctx context.Context, text string) (statement query.Statement, err error) {
	if s.state != (stateSettings{}) && !s.state.on {
		return statement, query.Refusal("%s", wording.Either("--emit all needs --state", "sluice.EmitAll and sluice.ManualCommit need sluice.State"))
	} else if slices.ContainsFunc(s.Functions, func(f *sql.Function) bool { return f.Version == "" }) {
		return statement, query.Refusal(`a Function needs a version; one that never changes can have "1"`)
	} else if err := s.Rejects.Check(); err != nil {
		return statement, err
	} else if err := s.arrangeParams(text); err != nil {
		return statement, err
	} else if statement, err = query.Parse(text, &s.Settings); err != nil {
		return statement, err
	}
	s.Bind.Now = cmp.Or(s.Bind.Now, time.Now())
	load.AskTable(ctx, &s.Settings, statement.Syntax, nil)
	return statement, nil
}

// arrangeParams gives the values that have names their places.
func (s *settings) arrangeParams(text string) (err error) {
	if s.named != nil && s.Params != nil {
		return query.Refusal("Param and Params cannot be mixed")
	} else if s.named != nil {
		s.Params, err = query.ArrangeParams(text, s.named)
	}
	return err
}

// Explain describes the tree of operators that runs a query, and how much of the files its
// filter rules out. The text is for people, and its form may change.
func Explain(ctx context.Context, query string, options ...Option) (string, error) {
	result, err := Query(ctx, query, options...)
	if err != nil {
		return "", err
	}
	defer result.Close()
	return result.query.Latest().Explain(ctx)
}

// Schema returns the columns of the file, the folder, the glob or the lake table at path.
func Schema(ctx context.Context, path string, options ...Option) (*arrow.Schema, error) {
	table, err := query.OpenForSchema(ctx, path, settingsOf(options).Settings)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	for column := range table.Schema().NumFields() {
		if err := table.Check(column); err != nil {
			return nil, err
		}
	}
	return table.Schema(), nil
}
