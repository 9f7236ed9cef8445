package bridge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/wording"
)

// A widener is a session that can add columns to its table.
type widener interface {
	// AddColumns adds a column for each field, and then is as Columns. A dry run only imagines them.
	AddColumns(ctx context.Context, fields []arrow.Field) ([]Column, error)
}

// widener returns nil for a session that is none, even under its journal.
func (l *loader) widener(s Session) widener {
	if l.direct != nil {
		s = l.direct
	}
	w, _ := s.(widener)
	return w
}

// findColumns returns the table's column for each that is loaded. It adds those that are missing, if it may.
func (l *loader) findColumns(ctx context.Context, s Session) ([]Column, error) {
	table, err := s.Columns(ctx)
	if err != nil {
		return nil, err
	}
	var missing []arrow.Field
	var names []string
	for i, field := range l.request.Schema.Fields() {
		if slices.ContainsFunc(table, func(c Column) bool { return strings.EqualFold(c.Name, field.Name) }) {
			continue
		} else if slices.Contains(l.request.Key, i) { // which needs an index too
			return matchColumns(l.request.Schema, table)
		}
		missing, names = append(missing, field), append(names, `"`+strings.ReplaceAll(field.Name, `"`, `""`)+`"`)
	}
	canAdd := l.widener(s) != nil
	if missing != nil && l.AddColumns && canAdd {
		if table, err = l.addColumns(ctx, s, missing); err != nil {
			return nil, err
		}
		missing = nil
	}
	columns, err := matchColumns(l.request.Schema, table)
	if err == nil || missing == nil {
		return columns, err
	}
	advice := fmt.Sprintf("leave out what it lacks with SELECT * EXCLUDE (%s)", strings.Join(names, ", "))
	if canAdd {
		advice = wording.Of("pass --add-columns, or ") + advice
	}
	return nil, fmt.Errorf("%w; %s", err, advice)
}

// addColumns keeps the history from taking the table for one that was rewritten. Not every database
// can alter a table in a transaction, so the history is told before, and gets the new stamp after.
func (l *loader) addColumns(ctx context.Context, s Session, fields []arrow.Field) ([]Column, error) {
	note := func(change func(h *history, stamp string)) error {
		e, isEditor := s.(editor)
		if !l.recorded || !isEditor { // a direct session's stamp stays as it is
			return nil
		} else if err := e.Prepare(ctx); err != nil {
			return err
		}
		stamp, err := e.Stamp(ctx)
		if err == nil {
			err = amendHistory(ctx, e, func(h *history) error { change(h, stamp); return nil })
		}
		if err != nil {
			return err
		}
		return e.Commit(ctx)
	}
	if err := note(func(h *history, stamp string) { h.Altering = !h.wasRewritten(stamp) }); err != nil {
		return nil, err
	}
	table, err := l.widener(s).AddColumns(ctx, fields)
	noted := note(func(h *history, stamp string) {
		if h.Altering {
			h.Stamp, h.Altering = stamp, false
		}
	})
	if err != nil {
		return nil, wording.Errorf("--add-columns: %w", err)
	}
	verb := "added"
	if l.DryRun {
		verb = "would add"
	}
	for _, field := range fields {
		l.notice(fmt.Sprintf("%s column %q to table %q", verb, field.Name, l.Table))
	}
	return table, noted
}

// matchColumns returns the table's column for each of the schema's.
func matchColumns(schema *arrow.Schema, table []Column) ([]Column, error) {
	names := make([]string, len(table))
	for i, column := range table {
		names[i] = column.Name
	}
	var matched []Column
	for _, field := range schema.Fields() {
		i, err := value.FindName(field.Name, names)
		if err != nil {
			return nil, fmt.Errorf("the table %w", err)
		}
		if other := slices.Index(matched, table[i]); other >= 0 {
			return nil, fmt.Errorf("both %q and %q would fill column %q", schema.Field(other).Name, field.Name, names[i])
		}
		matched = append(matched, table[i])
	}
	return matched, nil
}
