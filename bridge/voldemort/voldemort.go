// Package voldemort loads a read-write store of a Voldemort cluster, by streaming each
// row to the admin port of every node that holds its key.
//
// [New] makes the target for [bridge.Load]. [ParseStore] and [NewEncoder] make the same
// streams for a program that sends them itself.
//
// A node acknowledges the entries that it drops, so a load does not go by its reply. It
// finds a job's repeated keys before it sends any, gives the job a clock that wins over
// what was written before, and reads back what it has sent. That clock is the same in
// each run of the job, which makes it harmless to send rows again, as it does to a
// node that may have lost some in a crash.
package voldemort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/call"
	"github.com/sluice/sluice/bridge/internal/parameter"
	"github.com/sluice/sluice/internal/wording"
)

const defaultPort = "6667"

// New returns the cluster at voldemort://host:port as a target, without connecting. The
// port is any node's admin port, and a load's table is the store. The parameters are:
//
//	node     the node id in the values' vector clock (default 32767)
//	version  the version in it (default: the job's start, in Unix milliseconds)
//	verify   auto (the default) reads entries back if the server can; or true, or false
//	timeout  how long a node may stall (default 1m)
//
// docs/voldemort.md has the rules.
func New(url string) (bridge.Target, error) {
	t := target{node: maxNode, verify: "auto", timeout: time.Minute}
	if err := t.parse(url); err != nil {
		return nil, err
	}
	return t, nil
}

type target struct {
	address string
	node    int
	version int64 // 0 for the job's start
	verify  string
	timeout time.Duration
}

func (t *target) parse(text string) error {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "voldemort" || u.Hostname() == "" || u.Fragment != "":
		return errors.New("a Voldemort URL is voldemort://host:port, with a node's admin port")
	case u.User != nil:
		return errors.New("a Voldemort URL has no user or password")
	case strings.Trim(u.Path, "/") != "":
		return wording.New("a Voldemort URL has no path; --table names the store")
	}
	t.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort))
	return parameter.Read(u.RawQuery, map[string]parameter.Rule{
		"node":    parameter.Number(&t.node, 0, maxNode),
		"version": parameter.Number(&t.version, 1, math.MaxInt64),
		"verify":  parameter.OneOf(&t.verify, "auto", "true", "false"),
		"timeout": parameter.Duration(&t.timeout, time.Millisecond, 72),
	})
}

func (t target) Promise() bridge.Promise {
	// A push with another clock is another job.
	address := fmt.Sprintf("voldemort://%s/%d:%d", t.address, t.node, t.version)
	return bridge.Promise{Address: address, Writers: 1, Transient: isTransient, Idempotent: true, Keyed: true}
}

func isTransient(err error) bool {
	if fault, ok := errors.AsType[*serverError](err); ok {
		return fault.code == codeQuota
	}
	return call.IsBroken(err)
}

func (t target) Connect(ctx context.Context, request bridge.Request) (bridge.Session, error) {
	s := &session{target: t, request: request}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}
