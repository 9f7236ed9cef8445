package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/lazy"
)

type session struct {
	bridge.NoTransactions
	client
	request bridge.Request
	table   table    // without a name if a dry run has not created it
	columns []column // all that it has
	loaded  []bridge.Column
	attempt string

	sink   table  // which takes the packets: the table, or its stage
	window window // of the sink
	mark   string // from before the first try of the packet in doubt
}

func (s *session) Bind(ctx context.Context, columns []bridge.Column) (func() bridge.Encoder, error) {
	zone, err := s.askValue(ctx, "SELECT timezone() AS value")
	if err != nil {
		return nil, err
	}
	encoder, err := newEncoder(s.request.Schema, columns, zone)
	switch s.loaded = columns; {
	case err != nil || s.table.Name == "":
	case s.request.Mode == bridge.Replace:
		err = s.checkReplaceable(ctx)
	default:
		err = s.aim(ctx, s.table)
	}
	return func() bridge.Encoder { return encoder }, err
}

func (s *session) aim(ctx context.Context, sink table) (err error) {
	s.sink = sink
	s.window, err = s.windowOf(ctx, sink)
	return err
}

func (s *session) Join(_ context.Context, job bridge.Job) error {
	s.attempt = job.Attempt
	if s.window.lack != "" {
		job.Notify("a lost reply will stop the job, since " + s.window.lack)
	}
	if s.table.mergesRows() {
		job.Notify("the table merges rows that have the same key, so it may show fewer than are loaded")
	}
	return nil
}

func (*session) Close() {}

func (s *session) Send(ctx context.Context, p *bridge.Packet) (int64, error) {
	var err error
	switch {
	case s.sink.Name == "":
		err = &bridge.StateError{Err: errors.New("this replacement has already finished; run it without a token")}
	case p.Doubted.IsZero():
		err = s.insert(ctx, p)
	default:
		err = s.insertAgain(ctx, p)
	}
	if err != nil {
		return 0, err
	}
	return int64(p.Rows), nil
}

// token names a packet. Unfinished jobs rely on this form.
func (s *session) token(p *bridge.Packet) string {
	return fmt.Sprintf("sluice_%s_%d_%d", s.attempt, p.First, p.Last)
}

var violatingRow = lazy.Regexp(`is violated at row (\d+)`)

func (s *session) insert(ctx context.Context, p *bridge.Packet) error {
	var names []string
	for _, c := range s.loaded {
		names = append(names, quoteName(c.Name))
	}
	token := s.token(p)
	if s.window.lack != "" { // it would settle nothing, and a view's table could take two blocks for one by it
		token = ""
	}
	parameters := s.deduplicating(token)
	parameters.Set("query", fmt.Sprintf("INSERT INTO %s (%s) FORMAT Native", s.qualified(s.sink.Name), strings.Join(names, ", ")))
	parameters.Set("query_id", s.token(p)) // so that two tries never run at once
	a, err := s.change(ctx, parameters, p.Body.(*block).pieces()...)
	// A view can refuse rows that the table has taken.
	isRefused := isRefusedAtOnce(codeOf(err)) && len(s.sink.Views) == 0
	switch {
	case isRefused && codeOf(err) == violatedConstraint:
		bad := &bridge.RowError{Err: err}
		if match := violatingRow().FindStringSubmatch(err.Error()); match != nil {
			bad.Row, _ = strconv.ParseInt(match[1], 10, 64)
		}
		return bad
	case isRefused || err != nil && !a.Sent:
		return &bridge.StateError{Err: err}
	default:
		return err
	}
}
