// Package postgres loads PostgreSQL with COPY.
//
// [New] makes the target for [bridge.Load]. [NewEncoder] makes the same packets
// for a program that sends them itself.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/call"
)

// New returns the database at a postgres:// URL as a target, without connecting.
// libpq's environment variables and password file fill in what the URL leaves out.
//
// A table's name is taken as written, case included, and may follow a schema and
// a dot. Double quotes go around a name that itself has a dot.
func New(url string) (bridge.Target, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	if err := applyClientParameters(config); err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 30 * time.Second
	}
	return target{config}, nil
}

type target struct{ config *pgconn.Config }

func (t target) Promise() bridge.Promise {
	address := fmt.Sprintf("%s:%d/%s", t.config.Host, t.config.Port, t.config.Database)
	return bridge.Promise{Address: address, Writers: 64, Transient: isTransient}
}

func (t target) Connect(ctx context.Context, request bridge.Request) (bridge.Session, error) {
	c, err := t.dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn{c}, request: request, notify: request.Notify}
	if s.notify == nil {
		s.notify = func(string) {}
	}
	if err = t.meet(ctx, s); err == nil {
		err = s.findTables(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (t target) dial(ctx context.Context) (*pgconn.PgConn, error) {
	c, err := pgconn.ConnectConfig(ctx, t.config.Copy())
	if err != nil {
		return nil, connectError{err}
	}
	return c, nil
}

// meet finds out what is at the other end. A pooler greets with a process id of its own.
func (t target) meet(ctx context.Context, s *session) error {
	if s.pg.ParameterStatus("crdb_version") != "" {
		return errors.New("CockroachDB is not supported: it lacks statements that a load needs, such as SET CONSTRAINTS")
	}
	process, err := s.value(ctx, "SELECT pg_catalog.pg_backend_pid()")
	if err != nil {
		return err
	} else if process != fmt.Sprint(s.pg.PID()) {
		s.pooler = t.dial
		return nil
	}
	return t.keepAlive(ctx, s.pg)
}

// keepAlive has the server free a dead machine's locks in 90 seconds, not in two hours.
// A server may lack these settings.
func (t target) keepAlive(ctx context.Context, c *pgconn.PgConn) error {
	var statements string
	for name, value := range map[string]int{"tcp_keepalives_idle": 60, "tcp_keepalives_interval": 10, "tcp_keepalives_count": 3} {
		if t.config.RuntimeParams[name] == "" {
			statements += fmt.Sprintf("SET %s = %d;", name, value)
		}
	}
	if err := c.Exec(ctx, statements).Close(); state(err) == "" || c.IsClosed() {
		return err
	}
	return nil
}

// A connectError has pgx's line for each try on one line, without repeats.
type connectError struct{ error }

func (e connectError) Error() string {
	lines := slices.Compact(strings.Split(e.error.Error(), "\n\t"))
	if state(e.error) != "" { // the server has answered a try without TLS
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasSuffix(line, "server refused TLS connection") })
	}
	return strings.Join(lines, " ")
}

func (e connectError) Unwrap() error { return e.error }

// state returns an error's SQLSTATE, or "".
func state(err error) string {
	if fault, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fault.Code
	}
	return ""
}

func isTransient(err error) bool {
	code := state(err)
	if code == "" {
		return call.IsBroken(err) || pgconn.SafeToRetry(err)
	}
	return strings.HasPrefix(code, "08") && code != "08P01" || slices.Contains([]string{
		"25P03", "25P04", // a transaction was idle, or open, for too long
		"40001", "40P01", // a conflict, a deadlock
		"53300", "55P03", // too many connections, a lock not had in time
		"57P01", "57P02", "57P03", "57P05", // the server stops, crashed, starts or ends an idle session
	}, code)
}

// isRefusal reports whether an error is about some row: bad data, a constraint, a
// view's check, a value too large for an index, a trigger's exception, or a policy.
func isRefusal(err error) bool {
	fault, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(fault.Code, "22") || strings.HasPrefix(fault.Code, "23") ||
		slices.Contains([]string{"44000", "54000", "P0001"}, fault.Code) || fault.Routine == "ExecWithCheckOptions")
}
