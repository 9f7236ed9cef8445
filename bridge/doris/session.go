package doris

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/web"
	"github.com/sluice/sluice/internal/lazy"
)

type session struct {
	bridge.NoTransactions
	client
	request bridge.Request
	notice  string
	header  http.Header
	attempt string
}

func (s *session) Bind(_ context.Context, columns []bridge.Column) (func() bridge.Encoder, error) {
	layout, header, err := layoutOf(s.request.Schema, columns, s.zone)
	if err != nil {
		return nil, err
	}
	s.header = header
	maps.Copy(s.header, s.extraHeader)
	s.header.Set("timeout", strconv.Itoa(int(s.timeout.Seconds())))
	return layout.NewEncoder, nil
}

// Inspect knows nothing: the front end tells no table's identity, and its count of rows lags.
func (*session) Inspect(context.Context) (bridge.Standing, error) { return bridge.Standing{}, nil }

func (s *session) Join(_ context.Context, job bridge.Job) error {
	s.attempt = job.Attempt
	if s.notice != "" {
		job.Notify(s.notice)
	}
	return nil
}

func (*session) Close() {}

// label names the packet that ends with a row. A job that has loaded it never comes
// to that row again. Unfinished jobs rely on this form.
func (s *session) label(last int64) string { return fmt.Sprintf("sluice_%s_%d", s.attempt, last) }

func (s *session) Send(ctx context.Context, p *bridge.Packet) (int64, error) {
	var loaded bool
	var err error
	if age := time.Since(p.Doubted); !p.Doubted.IsZero() && (age < 0 || age >= s.labelLife) {
		loaded, err = s.recall(ctx, p)
	}
	if err == nil && !loaded {
		err = s.load(ctx, p)
	}
	if err != nil {
		return 0, err
	}
	return int64(p.Rows), nil
}

// recall finds out what became of a packet whose label the server may have forgotten.
// Labels are forgotten in order, so if the one before is known, none since is lost.
func (s *session) recall(ctx context.Context, p *bridge.Packet) (loaded bool, err error) {
	state, err := s.state(ctx, s.label(p.Last))
	loaded = isCommitted(state)
	if state == unknown && p.First > 1 {
		state, err = s.state(ctx, s.label(p.First-1))
	}
	if err == nil && (state == unknown || state == "") {
		err = fmt.Errorf("they were sent at %s without a reply, and the server may have forgotten their label %s, so %w",
			p.Doubted.UTC().Format(time.RFC3339), s.label(p.Last), bridge.ErrInDoubt)
	}
	return loaded, err
}

const unknown = "UNKNOWN"

func isCommitted(state string) bool { return state == "VISIBLE" || state == "COMMITTED" }

// state returns that of a label's transaction, or "" if the server does not say.
func (s *session) state(ctx context.Context, label string) (string, error) {
	a, err := s.get(ctx, s.path("get_load_state")+"?label="+url.QueryEscape(label))
	if err == nil && a.IsBusy() {
		err = s.unexpected(a)
	}
	var reply struct{ Data, State string } // of Doris, and of StarRocks
	_ = json.Unmarshal(a.Body, &reply)     // which leaves them empty if it fails
	switch state := cmp.Or(reply.State, reply.Data); state {
	case unknown, "PREPARE", "PREPARED", "PRECOMMITTED", "COMMITTED", "VISIBLE", "ABORTED":
		return state, err
	default:
		return "", err
	}
}

// A result is a back end's reply to a load, or a front end's refusal.
type result struct {
	Status, ExistingJobStatus string
	Label                     string
	GroupCommit               bool
	Message, Msg              string
	FirstErrorMsg, ErrorURL   string

	NumberLoadedRows, NumberFilteredRows, NumberUnselectedRows int
}

var (
	// Not every release counts the rows that it refuses.
	badData = lazy.Regexp(`DATA_QUALITY_ERROR|too many filtered rows|unqualified data`)
	// StarRocks may say this under the status Fail.
	labelUsed = lazy.Regexp(`Label \[.*\] has already been used`)
	// These tell of a server that is overloaded or restarting. StarRocks gives no codes.
	passing = lazy.Regexp(`(?i)timeout|timed out|too.many.(version|task|tablet version)|-235\b|running txns|` +
		`mem(ory)?.limit|memory.*exceed.*limit|shutting down|(retry|try again) later|` +
		`no (available )?backend|no alive|not ready|not master|rpc|connection re(fused|set)|service.unavailable`)
)

func (s *session) load(ctx context.Context, p *bridge.Packet) error {
	label := s.label(p.Last)
	s.header.Set("label", label)
	a, err := s.do(ctx, s.timeout+web.AskTime, http.MethodPut, s.path(s.request.Table, "_stream_load"), s.header, p.Data)
	var r result
	switch {
	case err != nil:
	case a.Code != http.StatusOK:
		err = s.unexpected(a)
	case json.Unmarshal(a.Body, &r) != nil:
		err = web.Transient(s.unexpected(a))
	case r.Status == "Success" || r.Status == "Publish Timeout": // which is committed, though not yet visible
		return s.checkCommit(r, label, p.Rows)
	case r.Status == "Label Already Exists" || r.Status == "Fail" && labelUsed().MatchString(r.Message):
		return s.taken(ctx, r, label)
	case r.Status == "Fail" && (r.NumberFilteredRows > 0 || badData().MatchString(r.Message)):
		return &bridge.RowError{Err: s.failure(r)}
	case r.Status == "Fail" || r.Status == "FAILED":
		if a.Sent || !p.Doubted.IsZero() { // a commit can fail for the back end and yet happen, as can an earlier try
			state, _ := s.state(ctx, label)
			if isCommitted(state) {
				return nil
			}
			a.Sent = a.Sent && state != "ABORTED"
		}
		if err = s.failure(r); passing().MatchString(r.Message + r.Msg) {
			err = web.Transient(err)
		}
	default:
		err = s.unexpected(a)
	}
	if !a.Sent {
		return &bridge.StateError{Err: err}
	}
	return err
}

func (s *session) checkCommit(r result, label string, rows int) error {
	if r.GroupCommit || r.Label != "" && r.Label != label {
		return fmt.Errorf("the server took the rows under its own label %q, so it cannot tell a packet that comes twice; "+
			"turn off its group commit, and delete any rows that are doubled, since %w", s.Safe(r.Label), bridge.ErrInDoubt)
	}
	if r.NumberLoadedRows == rows && r.NumberFilteredRows == 0 && r.NumberUnselectedRows == 0 {
		return nil
	}
	return fmt.Errorf("the server committed %d of %d rows, filtered %d and left out %d%s; "+
		"add the missing ones or delete the others, since %w",
		r.NumberLoadedRows, rows, r.NumberFilteredRows, r.NumberUnselectedRows, s.details(r), bridge.ErrInDoubt)
}

// taken interprets the reply to a label that is in use. Not every release tells by what.
func (s *session) taken(ctx context.Context, r result, label string) (err error) {
	state := r.ExistingJobStatus
	if state == "" {
		if state, err = s.state(ctx, label); err != nil {
			return err
		}
	}
	switch state {
	case "FINISHED", "VISIBLE", "COMMITTED":
		return nil
	case "RUNNING", "PREPARE":
		return web.Transient(fmt.Errorf("an earlier try of %s is still running", label))
	case "ABORTED":
		return web.Transient(fmt.Errorf("an earlier try of %s has only now failed", label))
	case "PRECOMMITTED", "PREPARED":
		return fmt.Errorf("another program has prepared a transaction under the label %s; commit or abort that first", label)
	default:
		return fmt.Errorf("the label %s belongs to a load whose state is %q", label, s.Safe(state))
	}
}

func (s *session) failure(r result) error {
	return errors.New(s.Safe(cmp.Or(r.Message, r.Msg, r.Status)) + s.details(r))
}

func (s *session) details(r result) (text string) {
	if r.FirstErrorMsg != "" {
		text = ": " + s.Safe(r.FirstErrorMsg)
	}
	if r.ErrorURL != "" {
		text += " (see " + s.Safe(r.ErrorURL) + ")"
	}
	return text
}
