package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/internal/wording"
)

type session struct {
	conn
	sqljob.Job
	request bridge.Request
	notify  func(notice string)
	// pooler, if the connection is to one, opens another. That then holds the job's lock.
	pooler func(context.Context) (*pgconn.PgConn, error)
	locker conn

	columns []bridge.Column // that are loaded
	into    sqljob.Name     // what COPY fills
	shape   [][]string      // of that, when it last had the columns
	copySQL string
	// If that is the packet's table, these make it and move the rows on.
	packetSQL, mergeSQL string

	sequences []sequence
	spans     []span // of the values in this transaction, for each sequence
}

var (
	_ bridge.Ledger = (*session)(nil)
	_ bridge.Stager = (*session)(nil)
)

// schemaSQL gives the schema that a table is in, or else the one it would be made in.
const schemaSQL = `SELECT coalesce((SELECT nspname FROM pg_catalog.pg_class c
	JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE c.oid = pg_catalog.to_regclass($1)), current_schema())`

// findTables names the table with its schema, and those that go beside it.
func (s *session) findTables(ctx context.Context) error {
	schema, bare, err := parseTable(s.request.Table)
	if err == nil && schema == "" {
		schema, err = s.value(ctx, schemaSQL, quote(bare))
	}
	if err != nil {
		return err
	}
	table := nameIn(schema, bare)
	s.Job = sqljob.Job{
		Conn: s.conn, Table: table, Identity: table.Quoted, Staged: nameIn(schema, sqljob.StageName(table.Quoted)),
		Mark: func(n int) string { return "$" + strconv.Itoa(n) }, LongText: "text",
		Deleted: nameIn(schema, sqljob.DeletedName(bare)), Beside: func(bare string) sqljob.Name { return nameIn(schema, bare) },
		Quote: quote, Builtin: sqljob.Builtin{Editing: s.editing()},
		Swap: s.swap, Overriding: "OVERRIDING SYSTEM VALUE",
	}
	other, bare, err := parseTable(cmp.Or(s.request.ProgressTable, sqljob.ProgressTable))
	s.Progress = nameIn(cmp.Or(other, schema), bare)
	return err
}

func (s *session) Columns(ctx context.Context) ([]bridge.Column, error) {
	switch ok, err := s.Exists(ctx, s.Table); {
	case err != nil:
		return nil, err
	case ok:
		return s.describe(ctx, s.Table)
	case !s.request.Create:
		return nil, sqljob.ErrMissing
	}
	columns, err := newColumns(s.request.Schema)
	if err != nil || s.request.DryRun {
		return columns, err
	}
	if err := s.Create(ctx, columns, s.request.Key); err != nil {
		return nil, err
	}
	return s.describe(ctx, s.Table)
}

func newColumns(schema *arrow.Schema) ([]bridge.Column, error) {
	columns := columnsFor(schema)
	for _, column := range columns {
		if err := checkName(column.Name); err != nil {
			return nil, fmt.Errorf("%w; rename the column with AS", err)
		}
	}
	return columns, nil
}

func (s *session) AddColumns(ctx context.Context, fields []arrow.Field) ([]bridge.Column, error) {
	added, err := newColumns(arrow.NewSchema(fields, nil))
	if err != nil {
		return nil, err
	}
	return s.Add(ctx, added, s.request.DryRun, func() ([]bridge.Column, error) { return s.describe(ctx, s.Table) })
}

// columnsSQL lists a table's columns, with domains followed down to their bases.
const columnsSQL = `
WITH RECURSIVE c AS (
	SELECT attnum, attname, atttypid AS typid, atttypmod AS typmod FROM pg_catalog.pg_attribute
	WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT attnum, attname, typbasetype, typtypmod FROM c JOIN pg_catalog.pg_type t ON t.oid = typid
	WHERE typtype = 'd'
)
SELECT attname, CASE typtype WHEN 'e' THEN 'enum' ELSE pg_catalog.format_type(typid, typmod) END
FROM c JOIN pg_catalog.pg_type t ON t.oid = typid WHERE typtype <> 'd' ORDER BY attnum`

func (s *session) describe(ctx context.Context, table sqljob.Name) (columns []bridge.Column, err error) {
	rows, err := s.Query(ctx, columnsSQL, table.Quoted)
	for _, row := range rows {
		columns = append(columns, bridge.Column{Name: row[0], Type: row[1]})
	}
	return columns, err
}

func (s *session) Bind(ctx context.Context, columns []bridge.Column) (func() bridge.Encoder, error) {
	layout, form, err := layoutOf(s.Sent(s.request.Schema, columns))
	if err != nil {
		return nil, err
	}
	s.columns, s.into = columns, s.Table
	for _, column := range columns {
		s.Names = append(s.Names, quote(column.Name))
	}
	attributes, err := s.attributes(ctx)
	if err == nil {
		err = s.checkAttributes(attributes)
	}
	if err == nil {
		err = s.chooseRoute(ctx, attributes)
	}
	if err == nil {
		err = s.findSequences(ctx)
	}
	if err != nil {
		return nil, err
	}
	sent, newEncoder := s.Names, layout.NewEncoder
	if s.Changes != nil {
		sent = s.Changes.Names
	}
	s.copySQL = fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT %s)", s.into.Quoted, strings.Join(sent, ", "), form)
	if sequences := s.sequences; sequences != nil {
		newEncoder = func() bridge.Encoder { return &spanEncoder{Encoder: layout.NewEncoder(), sequences: sequences} }
	}
	return s.Encoders(s.request, newEncoder), nil
}

// checkAttributes refuses a load of which no row could succeed.
func (s *session) checkAttributes(attributes []attribute) error {
	var lacking []string
	for _, a := range attributes {
		if isLoaded := slices.Contains(s.Names, quote(a.name)); isLoaded && a.isGenerated {
			return sqljob.Generated(a.name)
		} else if !isLoaded && a.isRequired && s.request.Mode != bridge.Upsert {
			lacking = append(lacking, a.name)
		}
	}
	return sqljob.Require(lacking)
}

// chooseRoute decides what COPY fills.
func (s *session) chooseRoute(ctx context.Context, attributes []attribute) error {
	switch {
	case s.request.Mode == bridge.Replace:
		s.into = s.Staged
		return cmp.Or(s.BindPart(ctx, s.request, s.columns), s.checkReplace(ctx))
	case s.Edits.HasChanges() && attributes != nil:
		if err := sqljob.InOrder(func() error { return s.checkKey(ctx) }, func() error { return s.BindChanges(ctx, s.request, s.columns) }); err != nil {
			return err
		}
		s.into, s.mergeSQL = s.Changes.Packet, s.upsertSQL(attributes)
		return nil
	case s.request.DryRun && s.request.Mode == bridge.Upsert && attributes != nil:
		return s.checkKey(ctx)
	case s.request.DryRun:
		return nil
	case s.request.Mode == bridge.Upsert:
		s.into, s.packetSQL, s.mergeSQL = packetTable, s.packetTableSQL(attributes), s.upsertSQL(attributes)
		return s.checkUpsert(ctx)
	}
	refuses, err := s.refusesCopy(ctx)
	if refuses {
		s.into, s.packetSQL, s.mergeSQL = packetTable, s.packetTableSQL(attributes), s.appendSQL()
	}
	return err
}

func (s *session) Send(ctx context.Context, p *bridge.Packet) (int64, error) {
	if s.packetSQL != "" {
		if err := s.makePacketTable(ctx); err != nil {
			return 0, err
		}
	}
	rows, err := s.Atomically(ctx, func() (int64, error) {
		rows, err := s.take(ctx, p)
		if isRefusal(err) && state(err) != "22P03" { // that is a misfit of types, not of a row
			return 0, s.blame(err)
		}
		return rows, err
	})
	if spans, ok := p.Body.([]span); ok && err == nil && len(spans) == len(s.sequences) {
		if s.spans == nil {
			s.spans = emptySpans(len(spans))
		}
		for i, seen := range spans {
			s.spans[i].cover(seen)
		}
	}
	return rows, err
}

// take puts a packet's rows into their table, and counts those that it has not dropped.
func (s *session) take(ctx context.Context, p *bridge.Packet) (int64, error) {
	fill := func() (int64, error) {
		tag, err := s.pg.CopyFrom(ctx, bytes.NewReader(p.Data), s.copySQL)
		// Nothing locks the table between packets, and binary COPY would take the bits
		// of an integer for a real.
		if err == nil {
			err = s.checkColumns(ctx)
		}
		return tag.RowsAffected(), err
	}
	if s.Changes != nil {
		return s.applyChanges(ctx, fill)
	}
	rows, err := fill()
	if err != nil || s.mergeSQL == "" {
		return rows, err
	}
	_, dropped, err := s.merge(ctx, rows)
	return rows - dropped, err
}

// shapeSQL gives what changes with a table's columns, and is cheaper than columnsSQL.
const shapeSQL = "SELECT attname, atttypid, atttypmod FROM pg_catalog.pg_attribute WHERE attrelid = $1::text::regclass"

func (s *session) checkColumns(ctx context.Context) error {
	shape, err := s.Query(ctx, shapeSQL, s.into.Quoted)
	if err != nil || slices.EqualFunc(shape, s.shape, slices.Equal) {
		return err
	}
	now, err := s.describe(ctx, s.into)
	if err == nil && slices.ContainsFunc(s.columns, func(c bridge.Column) bool { return !slices.Contains(now, c) }) {
		return errors.New("the table's columns changed during the load")
	} else if err == nil {
		s.shape = shape
	}
	return err
}

// blame finds the row and the column that the server names, which it does only in
// prose. In other languages, the loader finds the row by itself.
func (s *session) blame(err error) error {
	refusal, _ := errors.AsType[*pgconn.PgError](err)
	_, place, _ := strings.Cut(refusal.Where, "COPY "+s.into.Bare+", line ")
	digits := len(place) - len(strings.TrimLeft(place, "0123456789"))
	bad := &bridge.RowError{Column: refusal.ColumnName, Err: err}
	bad.Row, _ = strconv.ParseInt(place[:digits], 10, 64)
	for _, column := range s.columns {
		if rest, ok := strings.CutPrefix(place[digits:], ", column "+column.Name); ok && (rest == "" || rest[0] == ':') {
			bad.Column = column.Name
		}
	}
	if refusal.Detail != "" {
		bad.Err = fmt.Errorf("%w: %s", err, refusal.Detail)
	}
	return bad
}

const lockKey = "pg_catalog.hashtext('sluice'), pg_catalog.hashtext($1)"

func (s *session) Lock(ctx context.Context, job string) (bool, error) {
	holder, try := s.conn, "pg_try_advisory_lock"
	if s.pooler != nil {
		if err := s.openLocker(ctx); err != nil {
			return false, err
		}
		holder, try = s.locker, "pg_try_advisory_xact_lock"
	}
	ok, err := holder.value(ctx, "SELECT pg_catalog."+try+"("+lockKey+")", s.Key(job))
	if state(err) == "0A000" { // the server has no such locks, and the record alone keeps copies apart
		return true, nil
	} else if err == nil && s.pooler != nil {
		// This ends the statement's portal, whose snapshot would hold up VACUUM.
		err = holder.pg.Exec(ctx, "SELECT").Close()
	}
	return ok == "t", err
}

// openLocker starts a transaction that lasts as long as the session. A pooler would pass a
// session's own lock on to its other clients.
func (s *session) openLocker(ctx context.Context) (err error) {
	if s.locker.pg != nil {
		return nil
	}
	if s.locker.pg, err = s.pooler(ctx); err != nil {
		return err
	}
	return s.locker.pg.Exec(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0").Close()
}

func (s *session) Prepare(ctx context.Context) error {
	if err := s.Job.Prepare(ctx); err != nil {
		return err
	}
	publication, err := s.publication(ctx, s.Progress.Quoted)
	if publication != "" {
		s.notify(wording.Sprintf("the publication %q includes the progress table %q, and a subscriber that lacks it will stop; "+
			"make it there too, or choose one that is not published with --progress-table", publication, s.Progress.Bare))
		s.notify = func(string) {} // Prepare may be called again
	}
	return err
}

func (s *session) Close() {
	s.conn.Close()
	if s.locker.pg != nil {
		s.locker.Close()
	}
}
