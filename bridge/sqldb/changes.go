package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
)

// sendChanges is Send for rows that have versions or delete.
func (s *session) sendChanges(ctx context.Context, p *bridge.Packet) (int64, error) {
	fill := func() (int64, error) { return s.add(ctx, p) }
	upsert := func(rows int64) (sqljob.Upserted, error) {
		taken, err := s.Exec(ctx, s.winnersSQL())
		if !s.Builtin.CountsUpserts {
			taken = rows
		}
		return sqljob.Upserted{Dropped: rows - taken}, s.blameUpsert(err)
	}
	return s.Atomically(ctx, func() (int64, error) {
		rows, err := s.Changes.Apply(ctx, fill, upsert)
		return rows, s.blame(err)
	})
}

// winnersSQL upserts a packet's winners. They get other names, since the clause's have to mean the table's columns.
func (s *session) winnersSQL() string {
	names, joined := slices.Concat(s.Names, s.kept), ""
	if len(s.kept) > 0 {
		joined = fmt.Sprintf("LEFT JOIN %s t ON %s", s.Table.Quoted, s.Changes.Meets())
	}
	values := make([]string, len(names))
	for i, name := range names {
		row := "c"
		if i >= len(s.Names) {
			row = "t"
		}
		values[i] = fmt.Sprintf("%s.%s AS sluice_%d", row, name, i)
	}
	return fmt.Sprintf("%s INTO %s (%s) SELECT * FROM (SELECT %s %s) AS winners WHERE TRUE %s", s.verb, s.Table.Quoted,
		strings.Join(names, ", "), strings.Join(values, ", "), s.Changes.Upserts(joined), s.dialect.Upsert(s.Names, s.key))
}
