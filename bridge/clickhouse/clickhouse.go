// Package clickhouse loads tables of ClickHouse, with Native blocks over HTTP.
//
// Native is columnar, so vectors go much as they are, and the data is never rows. The
// server hardly checks what it gets that way, so each value is first checked against
// its column's type.
//
// Each packet is one INSERT of one block, under a deduplication token that stands for the
// job and the packet's rows. A table that keeps tokens takes it only once, so a packet
// whose reply was lost can be sent again. docs/clickhouse.md has the rules.
package clickhouse

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/parameter"
	"github.com/sluice/sluice/bridge/internal/web"
	"github.com/sluice/sluice/internal/lazy"
)

// packetBytes is larger than usual, since each packet leaves the server parts to merge.
const packetBytes = 16 << 20

type target struct {
	web.Client
	server   url.URL // with only a scheme and a host
	database string
	timeout  time.Duration
	settings map[string]*string // the user's
}

// New returns the database at a clickhouse:// URL as a target, without connecting. The
// URL names the server's HTTP port, as in clickhouse://user:password@host:8123/database.
// CLICKHOUSE_PASSWORD has the password if the URL has none. docs/clickhouse.md lists the
// parameters.
func New(address string) (bridge.Target, error) {
	u, ok := web.ParseURL(address, "clickhouse")
	if !ok {
		return nil, errors.New("a ClickHouse URL is clickhouse://user:password@host:port/database; " + web.Escapes)
	}
	t := &target{
		Client:   web.NewClient(u, "default", os.Getenv("CLICKHOUSE_PASSWORD"), "name the server's HTTPS port, or add tls=false to the URL"),
		database: cmp.Or(strings.TrimPrefix(u.Path, "/"), "default"), timeout: 10 * time.Minute, settings: make(map[string]*string),
	}
	query := u.Query()
	secure := u.Port() == "8443" || u.Port() == "443" || query.Has("tls_ca")
	rules := map[string]parameter.Rule{
		"tls":     parameter.Bool(&secure),
		"tls_ca":  {Wanted: "the path of a PEM file with certificates", Set: t.trust},
		"timeout": parameter.Duration(&t.timeout, time.Second, 72),
	}
	for key := range query {
		if match := settingParameter().FindStringSubmatch(key); match != nil {
			t.settings[match[1]] = new(string)
			rules[key] = parameter.Text(t.settings[match[1]])
		}
	}
	if err := cmp.Or(refuseOwnSettings(t.settings), parameter.Read(u.RawQuery, rules)); err != nil {
		return nil, err
	}
	t.server = url.URL{Scheme: "http", Host: web.Host(u, "8123")}
	if secure {
		t.server = url.URL{Scheme: "https", Host: web.Host(u, "8443")}
	}
	return t, nil
}

var settingParameter = lazy.Regexp(`^setting\.(\w+)$`)

func (t *target) trust(path string) bool {
	certificates, err := os.ReadFile(path)
	authorities := x509.NewCertPool()
	t.Transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	return err == nil && authorities.AppendCertsFromPEM(certificates)
}

func (t *target) Promise() bridge.Promise {
	return bridge.Promise{
		Address: "clickhouse://" + t.server.Host + "/" + t.database, Writers: 1, PacketBytes: packetBytes, Transient: web.IsTransient,
	}
}

func (t *target) Connect(ctx context.Context, request bridge.Request) (bridge.Session, error) {
	if request.Mode == bridge.Upsert {
		return nil, errors.New("ClickHouse has no upsert; append to a ReplacingMergeTree, and read that with FINAL")
	}
	s := &session{client: client{target: t}, request: request}
	if err := s.chooseSettings(ctx); err != nil {
		return nil, err
	}
	return s, nil
}
