package openmldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"path"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/sluice/sluice/internal/wire"
)

const zooKeeperSession = 10 * time.Second

// askZooKeeper finds a table and its leaders' real addresses.
func (s *session) askZooKeeper(ctx context.Context) (l *listing, err error) {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	// Closing the client does not end its wait for a server's greeting, but closing the socket does.
	dial := func(network, address string, timeout time.Duration) (net.Conn, error) {
		socket, err := (&net.Dialer{Timeout: timeout}).DialContext(limited, network, address)
		if err == nil {
			context.AfterFunc(limited, func() { socket.Close() })
		}
		return socket, err
	}
	conn, events, err := zk.Connect(s.zooKeepers, zooKeeperSession, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	var expired error
	if err == nil {
		stop := context.AfterFunc(limited, conn.Close)
		l, err = s.readZooKeeper(conn)
		stop()
		conn.Close()
		expired = limited.Err()
		cancel()
		for range events { //nolint:revive // they end when the client's goroutines do
		}
	}
	if err == nil {
		return l, nil
	}
	if expired != nil || errors.Is(err, zk.ErrNoServer) || errors.Is(err, zk.ErrConnectionClosed) {
		err = unreached{cmp.Or(expired, err)}
	}
	return nil, fmt.Errorf("ZooKeeper at %s: %w", strings.Join(s.zooKeepers, ","), err)
}

func (s *session) readZooKeeper(conn *zk.Conn) (*listing, error) {
	if s.zooKeeperCert != "" {
		if err := conn.AddAuth("digest", []byte(s.zooKeeperCert)); err != nil {
			return nil, err
		}
	}
	folder := path.Join(s.zooKeeperRoot, "table/db_table_data")
	ids, _, err := conn.Children(folder)
	switch {
	case errors.Is(err, zk.ErrNoNode):
		return nil, fmt.Errorf("there are no tables under %q; is zkPath the cluster's zk_root_path?", s.zooKeeperRoot)
	case errors.Is(err, zk.ErrNoAuth):
		return nil, fmt.Errorf("zkCert must be the cluster's zk_cert: %w", err)
	case err != nil:
		return nil, err
	}
	var infos []wire.Message
	for _, id := range ids {
		if data, _, err := conn.Get(folder + "/" + id); err == nil {
			infos = append(infos, wire.Parse(data))
		} else if !errors.Is(err, zk.ErrNoNode) { // else it was dropped just now
			return nil, err
		}
	}
	l, err := findTable(infos, s.database, s.request.Table)
	if err != nil {
		return nil, err
	}
	addresses := make(map[string]string)
	for i, name := range l.leaders {
		if addresses[name] == "" {
			if addresses[name], err = s.resolve(conn, name); err != nil {
				return nil, err
			}
		}
		l.leaders[i] = addresses[name]
	}
	return l, nil
}

// resolve returns the address of an endpoint, which may be an alias.
func (s *session) resolve(conn *zk.Conn, endpoint string) (string, error) {
	for _, folder := range []string{"map/sdkendpoints", "map/names"} {
		data, _, err := conn.Get(path.Join(s.zooKeeperRoot, folder, endpoint))
		if err != nil && !errors.Is(err, zk.ErrNoNode) || len(data) > 0 {
			return string(data), err
		}
	}
	return endpoint, nil
}
