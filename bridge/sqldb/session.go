package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/private"
)

// statementBytes bounds an INSERT of long rows, since servers refuse very long statements.
const statementBytes = 1 << 20

type session struct {
	*conn
	sqljob.Job
	request      bridge.Request
	unlock, done func()

	isImagined bool     // whether the table is only what a dry run would create
	into       string   // the table that takes the rows, quoted
	sent, key  []string // the columns of a packet and of the key, quoted
	verb       string   // that starts an INSERT
	upsert     string   // that ends one, unless the rows are changes
	kept       []string // the columns, quoted, for which an upsert sends what the table has
	noBulk     *sql.Tx  // the transaction in which Bulk has failed, as it would for most parts of that packet
}

var (
	_ bridge.Ledger = (*session)(nil)
	_ bridge.Stager = (*session)(nil)
)

func newSession(c *conn, request bridge.Request, done func()) *session {
	name := func(bare string) sqljob.Name { return sqljob.Name{Bare: bare, Quoted: c.dialect.Quote(bare)} }
	identity := request.Table
	if c.dialect.Fold != nil {
		identity = c.dialect.Fold(identity)
	}
	s := &session{conn: c, request: request, done: done, verb: "INSERT", Job: sqljob.Job{
		Conn: c, Table: name(request.Table), Identity: identity, Staged: name(sqljob.StageName(identity)),
		Deleted: name(sqljob.DeletedName(identity)), Beside: name, Quote: c.dialect.Quote,
		Progress: name(cmp.Or(request.ProgressTable, sqljob.ProgressTable)),
		Mark:     c.dialect.Placeholder, LongText: cmp.Or(c.dialect.LongText, "text"), Builtin: *private.Of(c.dialect),
	}}
	s.Swap = s.swap
	return s
}

func (s *session) refuseCascade(ctx context.Context) error {
	if s.dialect.CascadeQuery == "" {
		return nil
	}
	return s.RefuseCascade(ctx, s.dialect.CascadeQuery, s.Table.Bare)
}

// swap looks again for a cascade, which may have come during the load.
func (s *session) swap(ctx context.Context, empty, fill func() error) error {
	if err := s.refuseCascade(ctx); err != nil {
		return err
	} else if s.Builtin.Swap != nil {
		return s.Builtin.Swap(ctx, &s.Job, empty, fill)
	}
	return sqljob.InOrder(empty, fill)
}

func (s *session) Columns(ctx context.Context) ([]bridge.Column, error) {
	columns, err := s.describe(ctx)
	if len(columns) > 0 || err != nil {
		return columns, err
	} else if !s.request.Create {
		return nil, sqljob.ErrMissing
	}
	columns = s.columnsFor(s.request.Schema.Fields(), s.request.Key)
	s.isImagined = s.request.DryRun
	if s.isImagined {
		return columns, nil
	}
	if err := s.Create(ctx, columns, s.request.Key); err != nil {
		return nil, err
	}
	return s.describe(ctx)
}

func (s *session) columnsFor(fields []arrow.Field, key []int) (columns []bridge.Column) {
	for i, field := range fields {
		columns = append(columns, bridge.Column{Name: field.Name, Type: s.dialect.ColumnType(format.TypeOf(field), slices.Contains(key, i))})
	}
	return columns
}

func (s *session) AddColumns(ctx context.Context, fields []arrow.Field) ([]bridge.Column, error) {
	return s.Add(ctx, s.columnsFor(fields, nil), s.request.DryRun, func() ([]bridge.Column, error) { return s.describe(ctx) })
}

func (s *session) describe(ctx context.Context) (columns []bridge.Column, err error) {
	rows, err := s.Query(ctx, s.dialect.ColumnsQuery, s.Table.Bare)
	for _, row := range rows {
		columns = append(columns, bridge.Column{Name: row[0], Type: row[1]})
	}
	return columns, err
}

func (s *session) Bind(ctx context.Context, columns []bridge.Column) (_ func() bridge.Encoder, err error) {
	newEncoder, err := s.encoders(ctx, columns)
	if err != nil {
		return nil, err
	}
	d, names := s.dialect, make([]string, len(columns))
	for i, column := range columns {
		names[i], s.Names = column.Name, append(s.Names, d.Quote(column.Name))
	}
	s.into, s.sent, s.key = s.Table.Quoted, s.Names, sqljob.Pick(s.Names, s.request.Key)
	switch {
	case s.request.Mode == bridge.Upsert && d.Upsert == nil:
		err = errors.New("this target cannot upsert")
	case s.request.Mode == bridge.Upsert:
		s.upsert = " " + d.Upsert(s.Names, s.key)
	case s.request.Mode == bridge.Replace:
		s.into, err = s.Staged.Quoted, cmp.Or(s.BindPart(ctx, s.request, columns), s.refuseCascade(ctx))
	}
	if err == nil && d.Check != nil && !s.isImagined {
		err = d.Check(ctx, s.conn, s.request, names)
	}
	if err == nil {
		err = s.bindUnfilled(ctx, names)
	}
	if err == nil && s.Builtin.Insert != nil && s.request.Mode != bridge.Append {
		s.verb, err = s.Builtin.Insert(ctx, s.conn, s.Table.Bare)
	}
	if err == nil {
		err = s.BindChanges(ctx, s.request, columns)
	}
	if err != nil {
		return nil, err
	}
	if s.Changes != nil {
		s.into, s.sent, s.upsert = s.Changes.Packet.Quoted, s.Changes.Names, ""
	}
	return newEncoder, nil
}

var errNoBulk = errors.New("the rows have to be inserted")

func (s *session) Send(ctx context.Context, p *bridge.Packet) (int64, error) {
	if s.Changes != nil {
		return s.sendChanges(ctx, p)
	}
	return s.add(ctx, p)
}

// add puts a packet's rows into the table that takes them, all or none.
func (s *session) add(ctx context.Context, p *bridge.Packet) (int64, error) {
	values := (*p.Body.(*[]any))[:p.Rows*len(s.sent)]
	if s.dialect.Bulk != nil && s.upsert == "" && (s.tx == nil || s.tx != s.noBulk) {
		rows, err := s.Atomically(ctx, func() (int64, error) {
			ok, err := s.dialect.Bulk(ctx, s.conn, s.into, s.sent, values)
			if err == nil && !ok || s.isRefusal(err) {
				return 0, &bridge.RowError{Err: errNoBulk}
			}
			return int64(p.Rows), err
		})
		if !errors.Is(err, errNoBulk) {
			return rows, err
		}
		s.noBulk = s.tx
	}
	most := max(min(s.dialect.Parameters/s.width(), p.Rows/(1+p.Size()/statementBytes)), 1)
	return s.Atomically(ctx, func() (int64, error) { return s.insert(ctx, s.withKeys(values), most) })
}

func (s *session) isRefusal(err error) bool {
	return err != nil && s.dialect.Refused != nil && s.dialect.Refused(err)
}

// blame makes a [*bridge.RowError] of a refusal.
func (s *session) blame(err error) error {
	if s.isRefusal(err) && !errors.As(err, new(*bridge.RowError)) {
		return &bridge.RowError{Err: err}
	}
	return err
}

func (s *session) blameUpsert(err error) error {
	if otherKey := s.Builtin.OtherKey; err != nil && otherKey != nil && otherKey(err) {
		return &bridge.RowError{Err: sqljob.ErrOtherKey}
	}
	return err
}

// insert runs statements of at most so many rows.
func (s *session) insert(ctx context.Context, values []any, most int) (rows int64, err error) {
	width := s.width()
	var full *sql.Stmt
	if len(values) >= 2*most*width {
		prepared, err := s.tx.PrepareContext(ctx, s.insertSQL(most))
		if err != nil {
			return 0, err
		}
		defer prepared.Close()
		full = prepared
	}
	for values := range slices.Chunk(values, most*width) {
		var inserted int64
		if n := len(values) / width; n == most && full != nil {
			inserted, err = affected(full.ExecContext(ctx, values...))
		} else {
			inserted, err = s.Exec(ctx, s.insertSQL(n), values...)
		}
		if s.upsert != "" {
			err = s.blameUpsert(err)
		}
		if err != nil {
			return 0, s.blame(err)
		}
		if s.upsert != "" && !s.Builtin.CountsUpserts { // databases count updated rows each in their own way
			inserted = int64(len(values) / width)
		}
		rows += inserted
	}
	return rows, nil
}

func (s *session) insertSQL(rows int) string {
	kept := s.keptInValues()
	tuples, cells, marks := make([]string, rows), make([]string, len(s.sent)+len(kept)), 0
	mark := func() string {
		marks++
		return s.Mark(marks)
	}
	for row := range tuples {
		for i := range s.sent {
			cells[i] = mark()
		}
		for i, column := range kept {
			cells[len(s.sent)+i] = s.keptValue(column, mark)
		}
		tuples[row] = "(" + strings.Join(cells, ",") + ")"
	}
	return fmt.Sprintf("%s INTO %s (%s) VALUES %s%s",
		s.verb, s.into, strings.Join(slices.Concat(s.sent, kept), ", "), strings.Join(tuples, ","), s.upsert)
}

func (s *session) Lock(ctx context.Context, job string) (ok bool, err error) {
	if s.dialect.Lock == nil || s.unlock != nil {
		return true, nil
	}
	s.unlock, err = s.dialect.Lock(ctx, s.conn, s.Key(job))
	return s.unlock != nil, err
}

func (s *session) Stamp(ctx context.Context) (string, error) {
	if s.dialect.Stamp == nil {
		return "", nil
	}
	return s.dialect.Stamp(ctx, s.conn, s.Table.Bare)
}

// Close ignores errors: a transaction that cannot be rolled back has ended.
func (s *session) Close() {
	_ = s.end((*sql.Tx).Rollback)
	if s.unlock != nil {
		s.unlock()
	}
	_ = s.sql.Close()
	s.done()
}
