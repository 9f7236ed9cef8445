//go:build integration

package openmldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/sluice/sluice/bridge"
	standin "github.com/sluice/sluice/internal/testserver/openmldbtest"
)

const cert = "ann:hush"

// startZooKeeper runs Debian's ZooKeeper, or the one that ZOOKEEPER_CLASSPATH names, on loopback.
func startZooKeeper(t *testing.T) (address string, conn *zk.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address, folder := listener.Addr().String(), t.TempDir()
	must(t, listener.Close())
	settings := fmt.Sprintf("dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%d\nadmin.enableServer=false\nforceSync=no\npreAllocSize=64\n",
		folder, listener.Addr().(*net.TCPAddr).Port)
	must(t, os.WriteFile(filepath.Join(folder, "zoo.cfg"), []byte(settings), 0o600))
	server := exec.Command("java", "-cp", cmp.Or(os.Getenv("ZOOKEEPER_CLASSPATH"), "/usr/share/java/zookeeper.jar"),
		"-Xmx64m", "-XX:TieredStopAtLevel=1", "org.apache.zookeeper.server.ZooKeeperServerMain", filepath.Join(folder, "zoo.cfg"))
	var output strings.Builder
	server.Stdout, server.Stderr = &output, &output
	must(t, server.Start())
	ended := make(chan struct{})
	go func() { _ = server.Wait(); close(ended) }()
	t.Cleanup(func() { _ = server.Process.Kill(); <-ended })

	conn, events, err := zk.Connect([]string{address}, time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	t.Cleanup(conn.Close)
	for deadline := time.After(time.Minute); conn.State() != zk.StateHasSession; {
		select {
		case <-events:
		case <-ended:
			t.Fatalf("ZooKeeper did not start: %s", &output)
		case <-deadline:
			t.Fatal("ZooKeeper does not answer")
		}
	}
	must(t, conn.AddAuth("digest", []byte(cert)))
	return address, conn
}

func TestZooKeeper(t *testing.T) {
	address, conn := startZooKeeper(t)
	var create func(node string, data []byte, acl []zk.ACL)
	create = func(node string, data []byte, acl []zk.ACL) {
		if node != "/" {
			create(path.Dir(node), nil, acl)
			if _, err := conn.Create(node, data, 0, acl); !errors.Is(err, zk.ErrNodeExists) {
				must(t, err)
			}
		}
	}
	// publish lists a job's tables under a root, with one tablet behind each kind of alias.
	publish := func(j *job, root string, acl []zk.ACL, ids ...int) {
		for _, id := range ids {
			create(fmt.Sprint(root, "/table/db_table_data/", id), j.Info(id, [2]string{"first", "second"}), acl)
		}
		create(root+"/map/sdkendpoints/first", []byte(j.Tablets[0]), acl)
		create(root+"/map/names/first", []byte("inside"), acl)
		create(root+"/map/names/second", []byte(j.Tablets[1]), acl)
	}
	open, url := zk.WorldACL(zk.PermAll), "openmldb:///shop?zk="+address
	table, namesake, aggregate := cards(), cards(), cards()
	table.Indexes = slices.Insert(table.Indexes, 1, standin.Index{Key: []string{"n"}, Deleted: true})
	namesake.Database, namesake.ID = "other", 4
	aggregate.Database, aggregate.ID, aggregate.Base = preAggregates, 6, 4

	t.Run("aliases and a dropped index", func(t *testing.T) {
		j := newJob(t, "", 500, table, namesake, aggregate)
		publish(j, "/openmldb", open, 4, 5, 6)
		j.aim(url)
		j.finish(table)
		same(t, "calls", fmt.Sprint(j.Calls("Put"), j.Calls("ShowTable")), "0 0")
		j.aim("openmldb:///other?zk=" + address)
		wantText(t, j.finish(namesake).Notices, "pre-aggregation")
	})
	t.Run("plain endpoints behind a login", func(t *testing.T) {
		j := newJob(t, "", 10, table)
		create("/a/b/table/db_table_data/5", j.Info(5, j.Tablets), zk.DigestACL(zk.PermAll, "ann", "hush"))
		j.aim(url + "&zkPath=/a/b&zkCert=ann:hush2")
		_, err := j.run()
		wantText(t, err, "zkCert")
		same(t, "the secret shows", strings.Contains(err.Error(), "hush"), false)
		j.aim(url + "&zkPath=/a/b&zkCert=" + cert)
		j.finish(table)
	})
	t.Run("wrong root or table", func(t *testing.T) {
		j := newJob(t, "", 10)
		j.aim(url + "&zkPath=/nowhere")
		_, err := j.run()
		wantText(t, err, "zk_root_path")
		j.Table = "absent"
		j.aim(url)
		_, err = j.run()
		wantText(t, err, `no table "absent"`)
	})
	t.Run("a server that never answers", func(t *testing.T) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer silent.Close()
		j := newJob(t, "", 10)
		j.aim("openmldb:///shop?zk=" + silent.Addr().String())
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err = bridge.Load(ctx, j.source(), j.Destination)
		same(t, "cancelled", errors.Is(err, context.DeadlineExceeded), true)
	})
}
