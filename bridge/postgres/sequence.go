package postgres

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/vector"
)

// A sequence numbers a column that is loaded, and so has to get past the loaded values.
type sequence struct {
	name         string // quoted
	column       int    // of the schema
	least, limit int64
	descends     bool
}

// sequencesSQL finds those of identity columns, and of defaults that only take the next value.
// They may belong to the table behind a view, or to the parent of a partition.
const sequencesSQL = familySQL + routeSQL + `SELECT DISTINCT attname, seqrelid::regclass, seqmin, seqmax, seqincrement < 0,
		pg_catalog.has_sequence_privilege(seqrelid, 'SELECT') AND pg_catalog.has_sequence_privilege(seqrelid, 'UPDATE')
	FROM pg_catalog.pg_attribute, pg_catalog.pg_sequence
	WHERE attrelid IN (TABLE route UNION SELECT relid::oid FROM route, pg_catalog.pg_partition_ancestors(id)) AND seqrelid IN (
		SELECT objid FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::regclass AND refclassid = classid
		AND deptype = 'i' AND refobjid = attrelid AND refobjsubid = attnum
		UNION ALL
		SELECT refobjid FROM pg_catalog.pg_attrdef d JOIN pg_catalog.pg_depend ON objid = d.oid
		WHERE classid = 'pg_catalog.pg_attrdef'::regclass AND refclassid = 'pg_catalog.pg_class'::regclass
		AND adrelid = attrelid AND adnum = attnum AND pg_catalog.pg_get_expr(adbin, adrelid) ~ '^[(]?nextval[(].*::regclass[)]([)]::[a-z]+)?$')`

func (s *session) findSequences(ctx context.Context) error {
	rows, err := s.Query(ctx, sequencesSQL, s.Table.Quoted)
	for _, row := range rows {
		q := sequence{name: row[1], column: slices.Index(s.Names, quote(row[0])), descends: row[4] == "t"}
		q.least, _ = strconv.ParseInt(row[2], 10, 64)
		q.limit, _ = strconv.ParseInt(row[3], 10, 64)
		if q.column >= 0 && row[5] == "t" {
			s.sequences = append(s.sequences, q)
		} else if q.column >= 0 {
			s.notify(fmt.Sprintf("the sequence %q will not move past the values loaded into column %q, "+
				"since this role lacks SELECT or UPDATE on it", q.name, row[0]))
		}
	}
	return err
}

// A span is the least and the greatest of some values. It is empty if low > high.
type span struct{ low, high int64 }

func emptySpans(n int) []span { return slices.Repeat([]span{{math.MaxInt64, math.MinInt64}}, n) }

func (s *span) cover(other span) { s.low, s.high = min(s.low, other.low), max(s.high, other.high) }

// A spanEncoder leaves in each packet's Body a []span, of the values that each sequence could give.
type spanEncoder struct {
	bridge.Encoder
	sequences []sequence
	flattened vector.Buffer
}

func (e *spanEncoder) Encode(p *bridge.Packet, batch *vector.Batch) error {
	if p.Rows == 0 {
		p.Body = emptySpans(len(e.sequences))
	}
	if err := e.Encoder.Encode(p, batch); err != nil {
		return err
	}
	for i, q := range e.sequences {
		v, seen := e.flattened.Flatten(batch.Columns[q.column]), &p.Body.([]span)[i]
		for row := range v.Len {
			if n, ok := integerAt(v, row); ok && q.least <= n && n <= q.limit {
				seen.cover(span{n, n})
			}
		}
	}
	return nil
}

func integerAt(v *vector.Vector, row int) (int64, bool) {
	switch {
	case v.IsNull(row):
		return 0, false
	case v.Type.ID() == arrow.STRING:
		n, err := strconv.ParseInt(string(v.Bytes(row)), 10, 64)
		return n, err == nil
	case value.IsNumeric(v.Type):
		return value.Integer(v, row)
	default:
		return 0, false
	}
}

// Commit moves the sequences on first, so that no kill leaves them behind. The lock keeps
// another load from moving one between the look and the change.
func (s *session) Commit(ctx context.Context) error {
	spans := s.spans
	s.spans = nil
	for i, seen := range spans {
		q, last, behind := s.sequences[i], seen.high, "<="
		if q.descends {
			last, behind = seen.low, ">="
		}
		if seen.low > seen.high {
			continue
		}
		if _, err := s.Exec(ctx, "SELECT pg_catalog.pg_advisory_xact_lock("+lockKey+")", q.name); err != nil {
			return err
		}
		sql := fmt.Sprintf("SELECT pg_catalog.setval($1::text::regclass, $2::bigint) FROM %s WHERE last_value %s $2::bigint", q.name, behind)
		if _, err := s.Exec(ctx, sql, q.name, last); err != nil {
			return fmt.Errorf("moving the sequence %q on: %w", q.name, err)
		}
	}
	return s.conn.Commit(ctx)
}

func (s *session) Rollback(ctx context.Context) error {
	s.spans = nil
	return s.conn.Rollback(ctx)
}
