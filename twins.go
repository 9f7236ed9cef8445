package sluice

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
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/scan"
)

// Into tells [Query] or [NewPlan] which table the rows are for, so that a CSV column that
// goes there unchanged is read as the table's type. docs/types.md has the rules.
//
// [Load] needs no telling, and [Result.Load] opens the files again by itself. But a pipe
// cannot be opened again, and a file that only the table makes plain fails before that.
func Into(to Destination) Option { return func(s *settings) { s.into = &to } }

// askTable has the first CSV file that is opened ask for the table's types. Other formats
// cost no connection. Only sluice's own targets can be asked before the rows' schema is known.
func (s *settings) askTable(ctx context.Context, query *sql.Select, schema *arrow.Schema) {
	if s.into == nil || s.into.Check() != nil {
		return
	} else if _, ok := s.into.Target.(twin.Teller); !ok && schema == nil {
		return
	}
	to, file := *s.into, s.file
	s.told, s.plan.KeepsNulls = true, true
	s.file.Twins = sync.OnceValues(func() (names []string, _ error) {
		twins, err := twinsFor(ctx, query, file, to, schema)
		for _, t := range twins {
			names = append(names, t.Name())
		}
		return names, err
	})
}

// keepStoredTwins has a state's groups go on with the reading that they began with,
// which is in its outline.
func (s *settings) keepStoredTwins(query *sql.Select) {
	if s.table.Outline != nil && s.state.on && plan.Groups(query) {
		s.file.Twins = nil
	}
}

// twinsFor leaves out the columns that the user has declared.
func twinsFor(ctx context.Context, query *sql.Select, file scan.FileOptions, to Destination, schema *arrow.Schema,
) ([]twin.Twin, error) {
	columns, err := columnsOf(ctx, to, schema)
	if err != nil {
		return nil, &tableError{to.Table, cmp.Or(ctx.Err(), err)}
	}
	kindOf := twin.Standard
	if target, ok := to.Target.(twin.Teller); ok {
		kindOf = target.TwinKind
	}
	var table []twin.Twin
	var names []string
	for _, column := range columns {
		table = append(table, twin.Twin{Into: column.Name, Kind: kindOf(column.Type).For(to.Create, file.Text.Dump)})
		names = append(names, column.Name)
	}
	var declared []arrow.Field
	if file.Columns != nil {
		declared = file.Columns.Fields()
	}
	twins := slices.DeleteFunc(plan.Twins(query, table), func(t twin.Twin) bool {
		return slices.ContainsFunc(declared, func(f arrow.Field) bool { return f.Type.ID() != arrow.NULL && strings.EqualFold(f.Name, t.Of) })
	})
	isForeign := func(f arrow.Field) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, f.Name) })
	}
	// A list of all columns names them in its own order.
	if plan.TakesNames(query, names) && len(declared) < len(names) && !slices.ContainsFunc(declared, isForeign) {
		twins = append(twins, twin.Naming(names))
	}
	return twins, nil
}

// columnsOf changes nothing. A table that the load would create has no columns yet.
func columnsOf(ctx context.Context, to Destination, schema *arrow.Schema) ([]bridge.Column, error) {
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

// A tableError is the table's fault, though it comes up while a file is opened.
type tableError struct {
	table string
	err   error
}

func (e *tableError) Error() string { return fmt.Sprintf("loading table %q: %v", e.table, e.err) }

func (e *tableError) Unwrap() error { return e.err }

// blameTable takes the file's name off a tableError.
func blameTable(err error) error {
	if fault, ok := errors.AsType[*tableError](err); ok {
		return fault
	}
	return err
}

// readAsTable opens a result's CSV files again with the types of a table that Query was not told of.
func (r *Result) readAsTable(ctx context.Context, to Destination) error {
	s := r.settings
	isTold := s.told && s.into.Table == to.Table && to.Target != nil &&
		s.into.Target.Promise().Address == to.Target.Promise().Address
	if isTold || !r.table.Format().GuessesTypes || to.Check() != nil {
		return nil
	} else if r.isPiped() {
		return r.refuseRewriting(ctx, to)
	}
	s.into = &to
	s.askTable(ctx, r.query, r.Schema())
	return r.reopenWith(ctx, s)
}

// reopenWith opens the files again, with the twins of other settings.
func (r *Result) reopenWith(ctx context.Context, s settings) error {
	if r.settings = s; r.state != nil {
		r.state.settings.file.Twins = s.file.Twins
		return r.reopen(ctx, nil)
	}
	r.settings.file.Notify = nil // the first opening has told
	return r.openAll(ctx)
}

// loadAsTable runs load with the table's types. A job that began with inferred ones, before the
// table existed or under an earlier release, may only be able to go on with those.
func (r *Result) loadAsTable(ctx context.Context, to Destination, load func() (bridge.Report, error)) (bridge.Report, error) {
	if err := r.readAsTable(ctx, to); err != nil {
		return bridge.Report{}, err
	}
	report, err := load()
	if !errors.Is(err, inventory.ErrUnlike) || r.settings.answered(to).Again || r.isPiped() ||
		!slices.ContainsFunc(r.table.Schema().Fields(), twin.Is) {
		return report, err
	}
	s := r.settings
	s.told, s.file.Twins = false, func() ([]string, error) { return nil, nil }
	if r.reopenWith(ctx, s) != nil {
		return report, err
	}
	return load()
}

func (r *Result) isPiped() bool {
	return slices.ContainsFunc(r.table.Files(), func(file scan.Entry) bool { return file.Size < 0 })
}

// refuseRewriting is for CSV that cannot be opened again. It fails if some column would not
// reach the table as it is written.
func (r *Result) refuseRewriting(ctx context.Context, to Destination) error {
	if !r.table.Format().GuessesTypes || to.Check() != nil {
		return nil
	}
	twins, err := twinsFor(ctx, r.query, r.file, to, r.Schema())
	for _, t := range twins {
		for _, field := range r.Schema().Fields() {
			id := field.Type.ID()
			keeps := id == arrow.STRING || id == arrow.INT64 || id == arrow.NULL
			if strings.EqualFold(field.Name, t.Into) && (t.Kind == twin.Text && !keeps || t.Kind == twin.Bytea && id != arrow.BINARY) {
				return fmt.Errorf("column %q was not read as the table's type, and may not reach it as it is written; "+
					"pass the option Into along with the query, or declare the column with Columns", field.Name)
			}
		}
	}
	return err
}
