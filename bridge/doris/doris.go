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
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"
	_ "time/tzdata" // so that nothing depends on the host

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/parameter"
	"github.com/sluice/sluice/bridge/internal/web"
)

// packetBytes is larger than usual, since each load leaves the server files to compact.
const packetBytes = 8 << 20

type target struct {
	web.Client
	starRocks     bool
	frontEnd      url.URL // with only a scheme and a host
	database      string
	plainBackEnds bool        // whether loads may leave https at the front end's redirect
	extraHeader   http.Header // of each load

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
	u, ok := web.ParseURL(address, "doris", "starrocks")
	if !ok || len(u.Path) < 2 {
		return nil, errors.New("a Doris URL is doris://user:password@host:port/database, or the same with starrocks://; " + web.Escapes)
	}
	t := &target{
		Client:    web.NewClient(u, "root", os.Getenv("DORIS_PASSWORD"), plainAdvice),
		starRocks: u.Scheme == "starrocks", database: u.Path[1:], frontEnd: url.URL{Scheme: "http", Host: web.Host(u, "8030")},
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
	var err error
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
		Transient: web.IsTransient,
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
	return &session{client: client{t}, request: request}, nil
}
