//go:build integration

package hdfs

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

const (
	blockSize   = 1 << 20
	listingPage = 100
	nodes       = "org.apache.hadoop.hdfs.server."
)

// A hadoop is a real cluster on loopback: the name service "lake", which has the
// name nodes 0 and 1, and one data node. It lasts until its test ends.
type hadoop struct {
	t         *testing.T
	folder    string
	settings  []any
	addresses [2]string // in the order in which the client tries them
	nameNodes [2]*exec.Cmd
}

// startHadoop returns a cluster whose name node 1 is active, and 0 on standby.
func startHadoop(t *testing.T) *hadoop {
	if os.Getenv("SLUICE_HDFS") == "" {
		t.Fatal("SLUICE_HDFS must name the folder that scan/hdfs/environment.sh prints")
	}
	h := &hadoop{t: t, folder: t.TempDir()}
	free := freeAddresses(4)
	h.addresses = [2]string{min(free[0], free[1]), max(free[0], free[1])}
	h.settings = []any{
		"fs.defaultFS", "hdfs://lake", "dfs.nameservices", "lake", "dfs.ha.namenodes.lake", "0,1",
		"dfs.namenode.rpc-address.lake.0", h.addresses[0], "dfs.namenode.http-address.lake.0", free[2],
		"dfs.namenode.rpc-address.lake.1", h.addresses[1], "dfs.namenode.http-address.lake.1", free[3],
		"dfs.datanode.address", "127.0.0.1:0", "dfs.datanode.http.address", "127.0.0.1:0",
		"dfs.datanode.ipc.address", "127.0.0.1:0", "dfs.datanode.hostname", "127.0.0.1",
		"dfs.ha.namenode.id", "${node}", "hadoop.tmp.dir", h.folder + "/node-${node}",
		"dfs.namenode.shared.edits.dir", "file://" + h.folder + "/edits", "dfs.ha.fencing.methods", "shell(true)",
		"dfs.webhdfs.enabled", false, "dfs.replication", 1, "dfs.blocksize", blockSize, "dfs.ls.limit", listingPage,
		"dfs.heartbeat.interval", 1, "dfs.namenode.safemode.extension", 0, "dfs.namenode.resource.du.reserved", 0,
	}
	writeConfiguration(h.folder, h.settings...)
	h.write("hdfs-site.xml", string(must(os.ReadFile(filepath.Join(h.folder, "core-site.xml"))))) // which overrides HDFS's defaults
	// The jar lacks the nodes' web folders.
	for _, name := range []string{"hdfs", "datanode", "static"} {
		h.write("webapps/"+name+"/WEB-INF/web.xml", "<web-app/>")
	}
	h.write("log4j.properties", "log4j.rootLogger=WARN,out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n"+
		"log4j.appender.out.layout=org.apache.log4j.SimpleLayout\n")
	t.Cleanup(func() {
		if logged, _ := os.ReadFile(filepath.Join(h.folder, "log")); t.Failed() {
			t.Logf("the end of the nodes' log:\n%s", logged[max(len(logged)-4000, 0):])
		}
	})

	if err := h.java(0, nodes+"namenode.NameNode", "-format").Wait(); err != nil {
		t.Fatalf("formatting: %v", err)
	}
	must(0, os.CopyFS(filepath.Join(h.folder, "node-1"), os.DirFS(filepath.Join(h.folder, "node-0"))))
	h.start(0)
	h.start(1)
	h.java(2, nodes+"datanode.DataNode")
	h.activate(1)
	h.await("the data node", func() error {
		client := h.client()
		defer client.Close()
		if space, err := client.StatFs(); err != nil || space.Capacity == 0 {
			return fmt.Errorf("no space yet: %w", err)
		}
		return client.Chmod("/", 0o777)
	})
	return h
}

func freeAddresses(n int) (addresses []string) {
	for range n {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func (h *hadoop) write(name, text string) {
	path := filepath.Join(h.folder, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(text), 0o600))
}

// java starts a class of Hadoop's, as the superuser "hadoop".
func (h *hadoop) java(node int, arguments ...string) *exec.Cmd {
	home := os.Getenv("SLUICE_HDFS")
	classPath := strings.Join([]string{h.folder, filepath.Join(home, "pyspark/jars/*")}, string(os.PathListSeparator))
	command := exec.Command(filepath.Join(home, "bin/java"), append([]string{
		"-Xmx256m", "-Xverify:none", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", classPath,
		"-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir=" + h.folder, fmt.Sprint("-Dnode=", node),
	}, arguments...)...)
	log := must(os.OpenFile(filepath.Join(h.folder, "log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	defer log.Close()
	command.Dir, command.Stdout, command.Stderr = h.folder, log, log
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HADOOP_USER_NAME=hadoop"}
	must(0, command.Start())
	h.t.Cleanup(func() { kill(command) })
	return command
}

func kill(command *exec.Cmd) { _, _ = command.Process.Kill(), command.Wait() }

// start starts a name node, on standby.
func (h *hadoop) start(node int) { h.nameNodes[node] = h.java(node, nodes+"namenode.NameNode") }

func (h *hadoop) activate(node int) {
	h.await("a name node", func() error {
		return h.java(node, "org.apache.hadoop.hdfs.tools.DFSHAAdmin", "-Dipc.client.connect.max.retries=0",
			"-transitionToActive", "--forceactive", fmt.Sprint(node)).Wait()
	})
}

func (h *hadoop) await(what string, try func() error) {
	deadline := time.Now().Add(time.Minute)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			h.t.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// client returns one of the superuser's.
func (h *hadoop) client() *hdfs.Client {
	return must(hdfs.NewClient(hdfs.ClientOptions{Addresses: h.addresses[:], User: "hadoop"}))
}
