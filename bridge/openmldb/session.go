package openmldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/wording"
)

func (t *target) Promise() bridge.Promise {
	cluster := cmp.Or(t.nameServer, strings.Join(slices.Sorted(slices.Values(t.zooKeepers)), ",")+t.zooKeeperRoot)
	return bridge.Promise{Address: "openmldb:" + cluster + "/" + t.database, Writers: 1, Transient: mayPass}
}

func (t *target) Connect(_ context.Context, request bridge.Request) (bridge.Session, error) {
	if request.Mode != bridge.Append {
		return nil, wording.Errorf("OpenMLDB takes only --mode append, not %s", request.Mode)
	}
	return &session{target: t, request: request, client: &client{login: t.login, timeout: t.timeout, idle: map[string][]*connection{}}}, nil
}

// A session is a [bridge.Holder], which holds its rows back if it takes BulkLoad.
type session struct {
	*target
	bridge.NoTransactions
	request   bridge.Request
	client    *client
	table     *survey
	putReason string // why BulkLoad will not do, or ""
	plan      *plan
	job       bridge.Job

	held   *Encoder
	putter putter
}

func (s *session) Columns(ctx context.Context) (columns []bridge.Column, err error) {
	if s.table, err = s.survey(ctx); err != nil {
		return nil, err
	}
	s.putReason = s.table.hazard
	if s.request.Chunked {
		s.putReason = cmp.Or(s.putReason, wording.Of("BulkLoad cannot stop at --limit or go on from --token"))
	}
	for _, c := range slices.Concat(s.table.Columns, s.table.added) {
		columns = append(columns, bridge.Column{Name: c.Name, Type: c.Type.String()})
	}
	return columns, nil
}

func (s *session) Bind(_ context.Context, columns []bridge.Column) (_ func() bridge.Encoder, err error) {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	if err := s.table.refuseAdded(names, "leave it out of the query, or make the table anew"); err != nil {
		return nil, err
	}
	if s.plan, err = newPlan(s.table.Table, s.request.Schema, names, s.partBytes); err != nil {
		return nil, err
	} else if s.Holds() {
		return s.plan.newDivider, s.table.checkInnerIndexes()
	}
	table := s.table.listing
	return func() bridge.Encoder { return &putEncoder{codec: s.plan.newCodec(), listing: table} }, nil
}

func (s *session) Holds() bool { return s.putReason == "" && s.method != byPut }

func (s *session) Inspect(context.Context) (bridge.Standing, error) {
	return bridge.Standing{Stamp: fmt.Sprint(s.table.ID), Empty: s.table.isEmpty()}, nil
}

// Join refuses only now, so that a job which is finished says so instead.
func (s *session) Join(_ context.Context, job bridge.Job) error {
	switch s.job = job; {
	case s.method == byBulk && s.putReason != "":
		return fmt.Errorf("method=bulk is refused: %s", s.putReason)
	case s.method == byChoice && s.table.wreck != "" && job.Done == 0:
		return fmt.Errorf("%s, as after a BulkLoad that broke off, whose rows another load would double on the replicas; "+
			"drop the table and create it again, or, if it was only truncated or its rows have expired, "+
			"say method=bulk or method=put in the URL", s.table.wreck)
	case s.Holds():
		tablets := len(slices.Compact(slices.Sorted(slices.Values(s.table.leaders))))
		s.held = s.plan.newEncoder(s.request.Schema, Options{
			Memory: job.Memory, TempDir: job.TempDir, Workers: cmp.Or(job.Connections, max(job.Workers, tablets)),
		})
	case s.method == byChoice:
		job.Notify("loading by Put, a row at a time, since " + s.putReason)
	}
	return nil
}

func (s *session) Send(ctx context.Context, p *bridge.Packet) (int64, error) {
	if s.held == nil {
		return s.putRows(ctx, p)
	} else if err := s.held.keep(p); err != nil {
		return 0, err
	}
	return int64(p.Rows), nil
}

// refresh finds the leaders anew, for a table that must not have changed.
func (s *session) refresh(ctx context.Context) error {
	s.client.hangUp()
	now, err := s.survey(ctx)
	if err != nil {
		return err
	} else if !reflect.DeepEqual(now.Table, s.table.Table) {
		return errors.New("the table was altered or made anew during the load")
	}
	s.table = now
	return nil
}

func (s *session) Close() {
	s.client.hangUp()
	if s.held != nil {
		s.held.Close()
	}
}
