package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/cenkalti/backoff/v5"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

// AskTable has the first CSV file that is opened ask for the table's types. Other formats
// cost no connection. Only sluice's own targets can be asked before the rows' schema is known.
func AskTable(ctx context.Context, s *query.Settings, syntax *sql.Query, schema *arrow.Schema) {
	if s.Into == nil || s.Into.Check() != nil {
		return
	} else if _, ok := s.Into.Target.(twin.Teller); !ok && schema == nil {
		return
	}
	to, file := *s.Into, s.File
	s.Told, s.Bind.KeepsNulls = true, true
	table := sync.OnceValues(func() ([]twin.Twin, error) { return kindsOf(ctx, to, file, schema) })
	s.Bind.FillsText = func(output string) bool {
		columns, _ := table() // opening the file has told of an error
		return slices.ContainsFunc(columns, func(t twin.Twin) bool { return t.Kind == twin.Text && strings.EqualFold(t.Into, output) })
	}
	s.TwinsOf = func(source *sql.Source) func() ([]string, error) {
		return sync.OnceValues(func() (names []string, _ error) {
			columns, err := table()
			for _, t := range twinsFor(syntax, source, file, columns, to.DeleteIf) {
				names = append(names, t.Name())
			}
			return names, err
		})
	}
	if sources := syntax.Sources(); len(sources) > 0 {
		s.File.Twins = s.TwinsOf(sources[0])
	}
}

// kindsOf has a twin for each of the table's columns, with only Into and Kind.
func kindsOf(ctx context.Context, to bridge.Destination, file scan.FileOptions, schema *arrow.Schema) (table []twin.Twin, _ error) {
	columns, err := columnsOf(ctx, to, schema)
	if err != nil {
		return nil, &query.TableError{Table: to.Table, Err: cmp.Or(ctx.Err(), err)}
	}
	kindOf := twin.Standard
	if target, ok := to.Target.(twin.Teller); ok {
		kindOf = target.TwinKind
	}
	for _, column := range columns {
		table = append(table, twin.Twin{Into: column.Name, Kind: kindOf(column.Type).For(to.Create, file.Text.Dump)})
	}
	return table, nil
}

// twinsFor leaves out the columns that the user has declared. deleteIf, if not empty, is read as a boolean.
func twinsFor(syntax *sql.Query, source *sql.Source, file scan.FileOptions, table []twin.Twin, deleteIf string) []twin.Twin {
	var names []string
	for _, column := range table {
		names = append(names, column.Into)
	}
	if deleteIf != "" {
		table = slices.DeleteFunc(slices.Clone(table), func(t twin.Twin) bool { return strings.EqualFold(t.Into, deleteIf) })
		table = append(table, twin.Twin{Into: deleteIf, Kind: twin.Bool})
	}
	var declared []arrow.Field
	if file.Columns != nil {
		declared = file.Columns.Fields()
	}
	twins := slices.DeleteFunc(logical.Twins(syntax, source, table), func(t twin.Twin) bool {
		return slices.ContainsFunc(declared, func(f arrow.Field) bool { return f.Type.ID() != arrow.NULL && strings.EqualFold(f.Name, t.Of) })
	})
	isForeign := func(f arrow.Field) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, f.Name) })
	}
	// A list of all columns names them in its own order.
	if logical.TakesNames(syntax, names) && len(declared) < len(names) && !slices.ContainsFunc(declared, isForeign) {
		twins = append(twins, twin.Naming(names))
	}
	return twins
}

// columnsOf changes nothing. A table that the load would create has no columns yet.
func columnsOf(ctx context.Context, to bridge.Destination, schema *arrow.Schema) ([]bridge.Column, error) {
	const patience = 2 * time.Second // as for a load's first connection
	promise := to.Target.Promise()
	if promise.Keyed { // a store of keys and values has no columns to tell of
		return nil, nil
	}
	request := bridge.Request{
		Schema: arrow.NewSchema(nil, nil), Table: to.Table, Create: to.Create, Mode: bridge.Append, DryRun: true,
		ProgressTable: to.ProgressTable,
	}
	if _, ok := to.Target.(twin.Teller); !ok { // it may expect all of the load's request
		request.Schema, request.Mode = schema, cmp.Or(to.Mode, bridge.Append)
		for _, name := range to.Key {
			column, err := sql.Col(name).Resolve(schema)
			if err != nil {
				return nil, nil //nolint:nilerr // the load has its own words for this
			}
			request.Key = append(request.Key, column)
		}
	}
	return backoff.Retry(ctx, func() (columns []bridge.Column, _ error) {
		session, err := to.Target.Connect(ctx, request)
		if err == nil {
			defer session.Close()
			columns, err = session.Columns(ctx)
		}
		if err != nil && (promise.Transient == nil || !promise.Transient(err)) {
			err = backoff.Permanent(err)
		}
		return columns, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(patience/10)), backoff.WithMaxElapsedTime(patience))
}

// AsTable runs load with the types of its table for the columns of CSV files. It changes
// the settings, and calls reopen, where the query was opened otherwise.
//
// A job that began with inferred types, before the table existed or under an earlier
// release, may only be able to go on with those.
func AsTable(ctx context.Context, q *query.Query, s *query.Settings, to bridge.Destination,
	reopen func() error, load func() (bridge.Report, error),
) (report bridge.Report, err error) {
	isTold := s.Told && s.Into.Table == to.Table && to.Target != nil &&
		s.Into.Target.Promise().Address == to.Target.Promise().Address
	isPiped := slices.ContainsFunc(q.ListedFiles(), isPipe)
	switch {
	case isTold || !slices.ContainsFunc(q.Tables, guessesTypes) || to.Check() != nil:
	case isPiped:
		err = RefuseRewriting(ctx, q, to)
	default:
		s.Into = &to
		AskTable(ctx, s, q.Syntax, q.Schema())
		err = reopen()
	}
	if err != nil {
		return report, err
	} else if err := RefuseTextVersions(q, to); err != nil {
		return report, err
	}
	report, err = load()
	if !errors.Is(err, inventory.ErrUnlike) || to.Again || isPiped || !slices.ContainsFunc(q.Tables, hasTwins) {
		return report, err
	}
	s.Bind.FillsText = nil
	s.Told, s.File.Twins = false, func() ([]string, error) { return nil, nil }
	if reopen() != nil {
		return report, err
	}
	return load()
}

func guessesTypes(t query.Table) bool { return t.Format().GuessesTypes }

func hasTwins(t query.Table) bool { return slices.ContainsFunc(t.Schema().Fields(), twin.Is) }

// RefuseTextVersions is for versions in CSV that a text column takes as they are written, and then puts in a wrong order.
func RefuseTextVersions(q *query.Query, to bridge.Destination) error {
	teller, _ := to.Target.(twin.Teller)
	ordersTimes := teller != nil && teller.TwinKind("TEXT") == twin.Dated // as SQLite does, which has no type for them
	for _, table := range q.Tables {
		for _, field := range table.Schema().Fields() {
			t, _ := twin.Parse(field.Name)
			inferred, _ := table.Schema().FieldsByName(t.Of)
			if t.Kind != twin.Text && t.Kind != twin.Dated || !strings.EqualFold(t.Into, to.NewestBy) || len(inferred) == 0 {
				continue
			}
			switch own := inferred[0].Type; {
			case arrow.IsInteger(own.ID()) || arrow.IsFloating(own.ID()):
				return wording.Errorf("--newest-by: column %q holds text, in which 10 would be older than 9; load the versions into a column "+
					"of numbers or, if all have one length, declare %q as text with --columns", t.Into, t.Of)
			case own.ID() == arrow.TIMESTAMP && own.(*arrow.TimestampType).TimeZone != "" && !ordersTimes:
				return wording.Errorf("--newest-by: column %q holds text, in which times with offsets lose their order; load the versions into a "+
					"column of timestamps or, if all have one length and offset, declare %q as text with --columns", t.Into, t.Of)
			}
		}
	}
	return nil
}

// RefuseRewriting is for CSV that cannot be opened again. It fails if some column would not
// reach the table as it is written.
func RefuseRewriting(ctx context.Context, q *query.Query, to bridge.Destination) error {
	var twins []twin.Twin
	for _, t := range q.Tables {
		if guessesTypes(t) && to.Check() == nil {
			table, err := kindsOf(ctx, to, t.Settings.File, q.Schema())
			if err != nil {
				return err
			}
			twins = append(twins, twinsFor(q.Syntax, t.Source, t.Settings.File, table, to.DeleteIf)...)
		}
	}
	for _, t := range twins {
		for _, field := range q.Schema().Fields() {
			id := field.Type.ID()
			keeps := id == arrow.STRING || id == arrow.INT64 || id == arrow.NULL
			if strings.EqualFold(field.Name, t.Into) && (t.Kind == twin.Text && !keeps || t.Kind == twin.Bytea && id != arrow.BINARY) {
				return fmt.Errorf("column %q was not read as the table's type, and may not reach it as it is written; "+
					"pass the option Into along with the query, or declare the column with Columns", field.Name)
			}
		}
	}
	return nil
}
