package sqldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
)

// bindUnfilled deals with the columns that neither the rows nor a default fill.
func (s *session) bindUnfilled(ctx context.Context, loaded []string) error {
	query := s.Builtin.UnfilledQuery
	if query == "" {
		return nil
	}
	rows, err := s.Query(ctx, query, s.Table.Bare)
	var required []string
	for _, row := range rows {
		switch {
		case slices.Contains(loaded, row[0]):
		case s.request.Mode == bridge.Upsert:
			s.kept = append(s.kept, s.dialect.Quote(row[0]))
		case row[1] == "1":
			required = append(required, row[0])
		}
	}
	return errors.Join(err, sqljob.Require(required))
}

// keptValue returns the stored value of a kept column, or NULL for a new key. A database
// checks the row that it would insert before it finds that there is one to update.
// The inner query lets MySQL read the table that it writes.
func (s *session) keptValue(column string, mark func() string) string {
	var matches []string
	for _, key := range s.key {
		matches = append(matches, key+" = "+mark())
	}
	return fmt.Sprintf("(SELECT * FROM (SELECT %s FROM %s WHERE %s LIMIT 1) AS kept)",
		column, s.Table.Quoted, strings.Join(matches, " AND "))
}

// keptInValues returns the kept columns, unless the rows go to another table first.
func (s *session) keptInValues() []string {
	if s.upsert == "" {
		return nil
	}
	return s.kept
}

// width is the number of a row's arguments.
func (s *session) width() int { return len(s.sent) + len(s.keptInValues())*len(s.key) }

// withKeys follows each row's values with its key, once for each kept column.
func (s *session) withKeys(values []any) []any {
	if len(s.keptInValues()) == 0 {
		return values
	}
	all := make([]any, 0, len(values)/len(s.Names)*s.width())
	for row := range slices.Chunk(values, len(s.Names)) {
		all = append(all, row...)
		for range s.kept {
			for _, key := range s.request.Key {
				all = append(all, row[key])
			}
		}
	}
	return all
}
