// Package sluice filters and aggregates Parquet, ORC, CSV and Arrow files as column
// vectors, and converts the result once: to Go values, Arrow records, a file or a
// database's bulk-load packets.
//
// [Query] takes one SELECT over one path and returns a [Result], which [Rows],
// [Result.Records], [Result.Write] and [Result.Load] run on all cores. With a [State]
// it reads only new files, and a [Plan] spreads it over many machines. The stages
// can also be used alone: see the packages scan, expr, agg and bridge.
//
// A fault in a query is an [*expr.Error], one in a file a [*scan.Error], and a
// row that cannot be converted a [*bridge.RowError]. A worker's panic is an error too.
package sluice

import (
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/csv"
	"github.com/sluice/sluice/scan/ipc"
	"github.com/sluice/sluice/scan/orc"
	"github.com/sluice/sluice/scan/parquet"
)

var formats = []scan.Format{parquet.Format, orc.Format, ipc.Format, csv.Format}

// Query checks a SELECT against the files that it names, and reads no rows yet.
// The caller closes the result.
func Query(ctx context.Context, query string, options ...Option) (*Result, error) {
	s := settingsOf(options)
	if err := s.rejects.check(); err != nil {
		return nil, &expr.Error{Message: err.Error()}
	}
	parsed, err := sql.Parse(query, s.params...)
	if err != nil {
		return nil, err
	}
	s.table.Filter = parsed.Where
	s.askTable(ctx, parsed, nil)
	var result *Result
	if s.state == (stateSettings{}) {
		result, err = prepareForAppend(ctx, parsed, query, s)
	} else {
		result, err = prepareWithState(ctx, parsed, query, s)
	}
	if err == nil {
		result.text, result.params, result.file = query, s.params, s.file
		result.rejects = s.rejects
	}
	return result, err
}

// Explain describes how a query would run, and how much of the file its filter
// rules out. The text is for people, and its form may change.
func Explain(ctx context.Context, query string, options ...Option) (string, error) {
	result, err := Query(ctx, query, options...)
	if err != nil {
		return "", err
	}
	defer result.Close()
	if err := result.latest.Scan.Survey(ctx); err != nil {
		return "", err
	}
	return result.latest.String(), nil
}

// Schema returns the columns of the file, the folder or the glob at path.
func Schema(ctx context.Context, path string, options ...Option) (*arrow.Schema, error) {
	table, err := open(ctx, path, settingsOf(options))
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
