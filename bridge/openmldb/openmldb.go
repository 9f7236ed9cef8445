// Package openmldb loads OpenMLDB's online tables, by talking to their tablets.
//
// An empty table takes BulkLoad: the importer encodes the rows, divides them between
// partitions and builds each partition's index, and the tablet only links them in. The
// tablet trusts what it gets, and nothing can be sent twice, so all rows are checked and
// held back before the first part goes. Any other table takes Put, a row at a time.
//
// [New] makes the target for [bridge.Load]. [NewEncoder] makes BulkLoad's parts for a
// program that sends them itself. docs/openmldb.md has the rules.
package openmldb

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	neturl "net/url"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/parameter"
)

// The values of the URL's method.
const (
	byChoice = "auto"
	byBulk   = "bulk"
	byPut    = "put"
)

type target struct {
	database   string
	nameServer string // or else
	zooKeepers []string

	zooKeeperRoot, zooKeeperCert string
	login                        string
	method                       string
	partBytes                    int
	timeout                      time.Duration
}

// No message repeats a part of the URL, since a password that lacks its escapes can end
// up in any.
var errURL = errors.New("the URL must be openmldb://user:password@nameserver:port/database or " +
	"openmldb://user:password@/database?zk=host:port, with any @ / ? # & % in its parts percent-encoded")

// New returns the database at a URL as a target, without connecting:
//
//	openmldb://user:password@nameserver:7527/database
//	openmldb://user:password@/database?zk=host:2181,other:2181&zkPath=/openmldb
//
// The user and the password are optional, and OPENMLDB_PASSWORD may hold the latter. The
// other parameters are zkCert, method (auto, bulk or put), partSize and timeout.
func New(url string) (bridge.Target, error) {
	u, err := neturl.Parse(url)
	if err != nil || u.Scheme != "openmldb" || strings.Contains(url, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, errURL
	}
	password, ok := u.User.Password()
	if !ok {
		password = os.Getenv("OPENMLDB_PASSWORD")
	}
	t := &target{
		database: strings.TrimPrefix(u.Path, "/"), nameServer: u.Host, zooKeeperRoot: "/openmldb",
		login:  fmt.Sprintf("u%s:1%x", cmp.Or(u.User.Username(), "root"), sha256.Sum256([]byte(password))),
		method: byChoice, partBytes: defaultPartBytes, timeout: time.Minute,
	}
	err = parameter.Read(u.RawQuery, map[string]parameter.Rule{
		"zk":       {Set: func(text string) bool { t.zooKeepers = strings.Split(text, ","); return true }},
		"zkPath":   {Set: func(text string) bool { t.zooKeeperRoot = path.Join("/", text); return true }},
		"zkCert":   parameter.Text(&t.zooKeeperCert),
		"method":   parameter.OneOf(&t.method, byChoice, byBulk, byPut),
		"partSize": {Wanted: "a size from 256B to 63MiB", Set: t.setPartBytes},
		"timeout":  parameter.Duration(&t.timeout, time.Millisecond, 72),
	})
	if err != nil {
		return nil, err
	}
	if t.database == "" || strings.Contains(t.database, "/") || (t.nameServer == "") == (t.zooKeepers == nil) ||
		t.nameServer != "" && lacksPort(t.nameServer) || slices.ContainsFunc(t.zooKeepers, lacksPort) {
		return nil, errURL
	}
	return t, nil
}

func lacksPort(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	_, err := strconv.ParseUint(port, 10, 16)
	return host == "" || err != nil
}

func (t *target) setPartBytes(text string) bool {
	size, err := humanize.ParseBytes(text)
	t.partBytes = int(size)
	return err == nil && minPartBytes <= size && size <= maxPartBytes
}
