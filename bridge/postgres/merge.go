package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
)

// A packet goes through a temporary table if COPY cannot put its rows in their place: in an
// upsert, into a view and under row-level security. The table lasts for one transaction,
// since a pooler may give the next to another session.
var packetTable = nameIn("pg_temp", "sluice_packet")

const rowOrder = `"sluice row"`

func (s *session) makePacketTable(ctx context.Context) error {
	if err := s.Begin(ctx); err != nil {
		return err
	} else if ok, err := s.Exists(ctx, packetTable); ok || err != nil {
		return err
	}
	return s.pg.Exec(ctx, s.packetSQL).Close()
}

// packetTableSQL reads nothing of the table, which a role that appends may have no right to.
func (s *session) packetTableSQL(attributes []attribute) string {
	columns := []string{rowOrder + " bigserial"}
	for _, a := range attributes {
		if slices.Contains(s.Names, quote(a.name)) {
			columns = append(columns, quote(a.name)+" "+a.declared+a.collation)
		}
	}
	return fmt.Sprintf("CREATE TEMP TABLE %s (%s) ON COMMIT DROP", packetTable.Quoted, strings.Join(columns, ", "))
}

// merge moves the rows on from the packet's table. It counts those that it has given the table, and those
// that the table has dropped.
func (s *session) merge(ctx context.Context, copied int64) (given, dropped int64, err error) {
	result := s.run(ctx, s.mergeSQL, nil)
	switch {
	case s.request.Mode != bridge.Upsert:
		return copied, copied - result.CommandTag.RowsAffected(), result.Err
	case state(result.Err) == "21000", result.Err == nil && string(result.Rows[0][1]) == "t": // a row was met twice, or by another key
		return 0, 0, &bridge.RowError{Err: sqljob.ErrOtherKey}
	case result.Err != nil:
		return 0, 0, result.Err
	}
	var merged int64
	_, err = fmt.Sscan(string(result.Rows[0][0]), &given, &merged)
	return given, given - merged, err
}

func (s *session) appendSQL() string {
	return fmt.Sprintf(`WITH packet AS (DELETE FROM %s RETURNING *)
		INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[3]s FROM packet ORDER BY %s`,
		packetTable.Quoted, s.Table.Quoted, strings.Join(s.Names, ", "), rowOrder)
}

// upsertSQL gives how many rows were to be merged and how many were, and whether one has met a row of another key.
// That shows as a key that is stored but was not sent, since an update leaves the key alone.
func (s *session) upsertSQL(attributes []attribute) string {
	key, names := sqljob.Pick(s.Names, s.request.Key), strings.Join(s.Names, ", ")
	var exact, stored, matches []string
	var isLoose, updatesFirst bool
	for _, a := range attributes {
		name := quote(a.name)
		updatesFirst = updatesFirst || a.isChecked && !slices.Contains(s.Names, name)
		if !slices.Contains(key, name) {
			continue
		}
		stored, matches = append(stored, "t."+name), append(matches, "t."+name+" = latest."+name)
		if a.isLoose {
			isLoose, name = true, name+`::text COLLATE "C"`
		}
		exact = append(exact, name)
	}
	set := func(source string) string {
		if len(key) == len(s.Names) {
			source = "t"
		}
		value := source + ".%[1]s"
		if s.Edits.HasVersion { // another transaction may have stored a newer one since this statement began
			value = "CASE WHEN " + strings.ReplaceAll(s.Changes.IsNewer("t", source), "%", "%%") + " THEN t.%[1]s ELSE " + value + " END"
		}
		return sqljob.Assignments(s.Names, key, value)
	}
	match, returning := strings.Join(matches, " AND "), "RETURNING "+strings.Join(stored, ", ")
	// An INSERT checks the row that it would add before it finds that there is one to update.
	updated, onlyNew, merged := "", "", "TABLE inserted"
	if updatesFirst {
		updated = fmt.Sprintf("updated AS (UPDATE %s t SET %s FROM latest WHERE %s %s),", s.Table.Quoted, set("latest"), match, returning)
		onlyNew = fmt.Sprintf("WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)", s.Table.Quoted, match)
		merged += " UNION ALL TABLE updated"
	}
	keys, otherKey := strings.Join(exact, ", "), "false"
	if isLoose {
		otherKey = fmt.Sprintf("EXISTS (SELECT %s FROM merged EXCEPT SELECT %[1]s FROM latest) OR "+
			"EXISTS (SELECT FROM latest GROUP BY %s HAVING count(*) > 1)", keys, strings.Join(key, ", "))
	}
	latest := fmt.Sprintf(`packet AS (DELETE FROM %s RETURNING *),
		latest AS (SELECT DISTINCT ON (%s) %s FROM packet ORDER BY %[2]s, %[4]s DESC)`, packetTable.Quoted, keys, names, rowOrder)
	if s.Changes != nil {
		latest = fmt.Sprintf("latest AS (SELECT c.%s %s)", strings.Join(s.Names, ", c."), s.Changes.Current())
	}
	return fmt.Sprintf(`WITH %s, %s
		inserted AS (INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT * FROM latest %s
			ON CONFLICT (%s) DO UPDATE SET %s %s),
		merged AS (%s)
		SELECT (SELECT count(*) FROM latest) || ' ' || (SELECT count(*) FROM merged), %s`,
		latest, updated, s.Table.Quoted, names, onlyNew,
		strings.Join(key, ", "), set("excluded"), returning, merged, otherKey)
}

// checkUpsert has the server plan the upsert, which it refuses for a key that no index has.
func (s *session) checkUpsert(ctx context.Context) error {
	err := s.makePacketTable(ctx)
	if err == nil {
		_, err = s.Exec(ctx, "EXPLAIN "+s.mergeSQL)
	}
	if state(err) == "42P10" {
		err = sqljob.NoKey(sqljob.Pick(s.Names, s.request.Key))
	}
	return errors.Join(err, s.Rollback(ctx))
}

// checkKey is checkUpsert for a dry run, which makes no table and needs no right to write.
func (s *session) checkKey(ctx context.Context) error {
	key := sqljob.Pick(s.Names, s.request.Key)
	_, err := s.Exec(ctx, fmt.Sprintf("EXPLAIN INSERT INTO %s DEFAULT VALUES ON CONFLICT (%s) DO NOTHING", s.Table.Quoted, strings.Join(key, ", ")))
	switch state(err) {
	case "42P10":
		return sqljob.NoKey(key)
	case "42501":
		return nil
	default:
		return err
	}
}
