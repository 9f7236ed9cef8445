// Package doris loads tables of Apache Doris and StarRocks by Stream Load.
//
// Each packet is one request and one transaction, under a label that stands for the
// job and the packet's rows. The server takes a label only once, so a packet whose
// reply was lost can be sent again, for as long as the server remembers labels.
//
// Rows go as lines of JSON, which both systems read alike and convert to the columns'
// types. Even their strict mode rounds numbers and times without a word, so each value
// is first checked against the table's schema. docs/doris.md has the rules.
package doris

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // so that nothing depends on the host

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/parameter"
)

// packetBytes is larger than usual, since each load leaves the server files to compact.
const packetBytes = 8 << 20

type target struct {
	starRocks      bool
	frontEnd       url.URL // with only a scheme and a host
	database       string
	user, password string
	plainBackEnds  bool        // whether loads may leave https at the front end's redirect
	extraHeader    http.Header // of each load

	zone          *time.Location
	timeout       time.Duration
	labelLife     time.Duration
	datetimeScale int // or -1
	readsSchema   bool
}

// New returns the database at a doris:// or starrocks:// URL as a target, without
// connecting. The URL names a front end's HTTP port, as in
// doris://user:password@host:8030/database. DORIS_PASSWORD has the password if the
// URL has none. docs/doris.md lists the parameters.
func New(address string) (bridge.Target, error) {
	// The errors repeat nothing of the URL, and no part of a password can pass for the host.
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "doris" && u.Scheme != "starrocks" || u.Hostname() == "" || len(u.Path) < 2 ||
		strings.Contains(u.EscapedPath()[1:], "/") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") ||
		strings.Contains(address, "#") {
		return nil, errors.New("a Doris URL is doris://user:password@host:port/database, or the same with starrocks://; " +
			"in names and passwords write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25")
	}
	password, _ := u.User.Password()
	t := &target{
		starRocks: u.Scheme == "starrocks", database: u.Path[1:],
		frontEnd: url.URL{Scheme: "http", Host: net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), "8030"))},
		user:     cmp.Or(u.User.Username(), "root"), password: cmp.Or(password, os.Getenv("DORIS_PASSWORD")),
		zone: time.UTC, timeout: defaultTimeout, labelLife: time.Minute, datetimeScale: -1, readsSchema: true,
	}
	if t.starRocks { // which keeps half as many labels
		t.labelLife /= 2
	}
	secure := "false"
	rules := map[string]parameter.Rule{
		"tls":            parameter.OneOf(&secure, "true", "false", "frontend"),
		"schema":         parameter.Bool(&t.readsSchema),
		"timezone":       {Wanted: "a name such as Asia/Shanghai", Set: t.setZone},
		"timeout":        parameter.Duration(&t.timeout, time.Second, 72),
		"label_life":     parameter.Duration(&t.labelLife, 0, 9999),
		"datetime_scale": parameter.Number(&t.datetimeScale, 0, maxTimeScale),
	}
	if t.extraHeader, err = allowHeaders(u.Query(), rules); err != nil {
		return nil, err
	} else if err := parameter.Read(u.RawQuery, rules); err != nil {
		return nil, err
	}
	if secure != "false" {
		t.frontEnd.Scheme = "https"
	}
	t.plainBackEnds = secure == "frontend"
	return t, nil
}

func (t *target) setZone(name string) bool {
	var err error
	t.zone, err = time.LoadLocation(name)
	return err == nil && name != "Local"
}

func (t *target) Promise() bridge.Promise {
	return bridge.Promise{
		Address: "doris://" + t.frontEnd.Host + "/" + t.database, Writers: 1, PacketBytes: packetBytes,
		Transient: func(err error) bool { _, ok := errors.AsType[transient](err); return ok },
	}
}

func (t *target) Connect(_ context.Context, request bridge.Request) (bridge.Session, error) {
	if request.Mode == bridge.Upsert {
		return nil, errors.New("in Doris and StarRocks the table's model decides what a repeated key does; " +
			"to upsert, append to a table that has a UNIQUE KEY or PRIMARY KEY")
	}
	for _, name := range []string{t.database, request.Table} {
		if name == "." || name == ".." { // which no escape keeps from meaning a folder
			return nil, fmt.Errorf("%q cannot name a database or a table", name)
		}
	}
	return &session{client: newClient(t), request: request}, nil
}

// A transient fault may pass.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }
