//go:build integration

package hdfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/remote"
	"github.com/sluice/sluice/scan"
)

// A lake is a cluster whose file /t/big has some content of several blocks.
type lake struct {
	*hadoop
	admin   *hdfs.Client
	content []byte
}

func TestHadoop(t *testing.T) {
	l := &lake{hadoop: startHadoop(t), content: make([]byte, 5*blockSize+123)}
	l.admin = l.client()
	defer l.admin.Close()
	must(rand.NewChaCha8([32]byte{}).Read(l.content))
	l.put("/t/big", l.content)
	configure(t, l.settings...)
	t.Run("names", l.testNames)
	t.Run("pages", l.testPages)
	t.Run("blocks", l.testBlocks)
	t.Run("denied", l.testDenied)
	t.Run("open for writing", l.testOpenForWriting)
	t.Run("change", l.testChange)
	t.Run("writes", l.testWrites)
	t.Run("failover and restart", l.testFailoverAndRestart)
}

func (l *lake) create(name string) *hdfs.FileWriter {
	must(0, l.admin.MkdirAll(path.Dir(name), 0o755))
	return must(l.admin.Create(name))
}

func (l *lake) finish(w *hdfs.FileWriter, data []byte) {
	if len(data) > 0 { // else the library would begin a block that it cannot finish
		must(w.Write(data))
	}
	l.await("a file's last block", w.Close)
}

// put starts over if the name node has not yet heard of a block, since the library cannot go on from there.
func (l *lake) put(name string, data []byte) {
	l.await("a file's blocks", func() error {
		w := l.create(name)
		if len(data) > 0 {
			if _, err := w.Write(data); err != nil {
				return errors.Join(err, l.admin.Remove(name))
			}
		}
		l.finish(w, nil)
		return nil
	})
}

func storeFor(t *testing.T, store *Store) *Store {
	t.Cleanup(func() { store.Close() })
	return store
}

// dialing returns a store whose connections to the data node come from dial.
func (l *lake) dialing(t *testing.T, dial func(address string) (net.Conn, error)) *Store {
	return storeFor(t, New(func(string) (hdfs.ClientOptions, error) {
		return hdfs.ClientOptions{
			Addresses: l.addresses[:], User: "tester",
			DatanodeDialFunc: func(_ context.Context, _, address string) (net.Conn, error) { return dial(address) },
		}, nil
	}))
}

func openPath(t *testing.T, store *Store, path string) scan.Object {
	object := must(store.Open(t.Context(), must(store.Stat(t.Context(), path))))
	t.Cleanup(func() { object.Close() })
	return object
}

func (l *lake) check(object scan.Object, at, length int) error {
	got := make([]byte, length)
	if err := scan.ReadAt(object, got, int64(at)); err != nil {
		return err
	}
	if !bytes.Equal(got, l.content[at:][:length]) {
		return fmt.Errorf("%d bytes at %d are wrong", length, at)
	}
	return nil
}

func (l *lake) testNames(t *testing.T) {
	l.put("/t/k=a%20b é/small", []byte("abc"))
	l.put("/t/k=a%20b é/void", nil)
	giveTokens(t, [2]string{"YARN_AM_RM_TOKEN", ""}) // as in any container of YARN
	store := storeFor(t, FromEnvironment())
	for folder, want := range map[string]string{
		"hdfs:///":                        "hdfs:///t true 0;",
		"hdfs://lake":                     "hdfs://lake/t true 0;",
		"hdfs://" + l.addresses[1] + "/.": "hdfs://" + l.addresses[1] + "/./t true 0;",
		"hdfs:///t/":                      "hdfs:///t/big false 5243003;hdfs:///t/k=a%20b é true 0;",
		"hdfs:////t/k=a%20b é/":           "hdfs:////t/k=a%20b é/small false 3;hdfs:////t/k=a%20b é/void false 0;",
	} {
		var got string
		for _, entry := range must(store.List(t.Context(), folder)) {
			got += fmt.Sprint(entry.Path, " ", entry.IsFolder, " ", entry.Size, ";")
			if entry != must(store.Stat(t.Context(), entry.Path)) {
				t.Errorf("%+v is not as Stat has it", entry)
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", folder, got, want)
		}
	}
	if _, err := store.Stat(t.Context(), "hdfs:///none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want ErrNotExist", err)
	}
	if _, err := store.List(t.Context(), "hdfs:///t/big"); err == nil || strings.Contains(err.Error(), "tried") {
		t.Errorf("listing a file: %v", err)
	}
}

func (l *lake) testPages(t *testing.T) {
	const folders = 2*listingPage + 50
	for i := range folders {
		must(0, l.admin.MkdirAll(fmt.Sprint("/many/", i), 0o755))
	}
	seen := make(map[string]bool)
	entries := must(storeFor(t, FromEnvironment()).List(t.Context(), "hdfs:///many"))
	for _, entry := range entries {
		seen[entry.Path] = true
	}
	if len(entries) != folders || len(seen) != folders {
		t.Errorf("listed %d entries, of which %d differ", len(entries), len(seen))
	}
}

// A cutConn ends after some bytes.
type cutConn struct {
	net.Conn
	rest io.Reader
}

func (c cutConn) Read(dst []byte) (int, error) { return c.rest.Read(dst) }

func (l *lake) testBlocks(t *testing.T) {
	var limit atomic.Int64
	store := l.dialing(t, func(address string) (net.Conn, error) {
		conn, err := net.Dial("tcp", address)
		return cutConn{conn, io.LimitReader(conn, limit.Load())}, err
	})
	for _, cutAfter := range []int64{2 * blockSize, 400_001} {
		limit.Store(cutAfter)
		object := openPath(t, store, "hdfs:///t/big")
		var readers sync.WaitGroup
		for seed := range uint64(8) {
			readers.Go(func() {
				r := rand.New(rand.NewPCG(seed, 0))
				for range 8 {
					if err := l.check(object, r.IntN(4*blockSize+123), r.IntN(blockSize)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		readers.Wait()
		object.Close()
	}
	limit.Store(0)
	store.pool.Patience = remote.Patience(100 * time.Millisecond)
	if err := l.check(openPath(t, store, "hdfs:///t/big"), 1, blockSize); !strings.Contains(fmt.Sprint(err), "broke off at byte 1") {
		t.Errorf("with every connection cut: %v", err)
	}
}

func (l *lake) testDenied(t *testing.T) {
	l.put("/denied/file", []byte("abc"))
	must(0, l.admin.Chmod("/denied/file", 0o600))
	store := storeFor(t, FromEnvironment())
	err := l.check(openPath(t, store, "hdfs:///denied/file"), 0, 3)
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "user=tester, access=READ") || strings.Contains(err.Error(), "\n") {
		t.Errorf("reading: %v", err)
	}
	must(0, l.admin.Chmod("/denied", 0o700))
	if _, err := store.List(t.Context(), "hdfs:///denied"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("listing: %v", err)
	}
}

func (l *lake) testOpenForWriting(t *testing.T) {
	store := storeFor(t, FromEnvironment())
	query := func(from string) error {
		result, err := sluice.Query(t.Context(), "SELECT min(n) FROM '"+from+"'", sluice.Store("hdfs", store))
		if err == nil {
			err = result.Close()
		}
		return err
	}
	for name, c := range map[string]struct {
		rows  int
		flush func(*hdfs.FileWriter) error
	}{
		"flushed": {3, (*hdfs.FileWriter).Flush}, "synced": {3, (*hdfs.FileWriter).Hsync}, "long": {150_000, (*hdfs.FileWriter).Flush},
	} {
		l.put("/"+name+"/closed.csv", []byte("n\n1000000000\n"))
		w := l.create("/" + name + "/open.csv")
		must(w.Write([]byte("n\n" + strings.Repeat("1000000000\n", c.rows))))
		must(0, c.flush(w))
		for _, from := range []string{"hdfs:///" + name, "hdfs:///" + name + "/open.csv"} {
			if err := query(from); !errors.Is(err, errBeingWritten) || !strings.Contains(err.Error(), "open.csv") {
				t.Errorf("%s: got %v, want word that open.csv is being written", from, err)
			}
		}
		if err := query("hdfs:///" + name + "/c*.csv"); err != nil {
			t.Errorf("beside the %s file: %v", name, err)
		}
		l.finish(w, nil)
		if err := query("hdfs:///" + name); err != nil {
			t.Errorf("once the %s file is closed: %v", name, err)
		}
	}
}

func (l *lake) testChange(t *testing.T) {
	other := bytes.Repeat([]byte{'x'}, len(l.content))
	for how, change := range map[string]func(name string){
		"replaced": func(name string) {
			before := must(l.admin.Stat(name)).ModTime()
			l.put(name+".new", other)
			must(0, l.admin.Chtimes(name+".new", before, before))
			must(0, l.admin.Rename(name+".new", name))
		},
		"appended":  func(name string) { l.finish(must(l.admin.Append(name)), []byte("more")) },
		"truncated": func(name string) { must(l.admin.Truncate(name, 4*blockSize+5)) },
		"refilled": func(name string) {
			must(l.admin.Truncate(name, 2*blockSize))
			l.finish(must(l.admin.Append(name)), other[2*blockSize:])
		},
	} {
		for _, when := range []string{"before", "between", "during"} {
			name := "/changing/" + how + "-" + when
			l.put(name, l.content)
			var armed atomic.Bool
			object := openPath(t, l.dialing(t, func(address string) (net.Conn, error) {
				if armed.Swap(false) {
					change(name)
				}
				return net.Dial("tcp", address)
			}), "hdfs://"+name)
			if when != "before" {
				must(0, l.check(object, 1, blockSize))
			}
			armed.Store(when == "during")
			if when != "during" {
				change(name)
			}
			if n, err := object.ReadAt(make([]byte, blockSize), 3*blockSize); n != 0 || !errors.Is(err, scan.ErrChanged) {
				t.Errorf("%s: got %d bytes, %v, want none and ErrChanged", name, n, err)
			}
		}
	}
}

func (l *lake) testFailoverAndRestart(t *testing.T) {
	store := storeFor(t, FromEnvironment())
	for _, active := range []int{1, 0} {
		object := openPath(t, store, "hdfs:///t/big")
		must(0, l.check(object, 1, blockSize))
		kill(l.nameNodes[active])
		var waiting errgroup.Group
		waiting.Go(func() error { return l.check(object, 2*blockSize, 3*blockSize) })
		waiting.Go(func() error { return l.check(openPath(t, store, "hdfs:///t/big"), 0, len(l.content)) })
		waiting.Go(func() error { _, err := store.List(t.Context(), "hdfs:///many"); return err })
		if active == 0 {
			l.start(0)
		}
		l.activate(0)
		if err := waiting.Wait(); err != nil {
			t.Errorf("after name node %d was killed: %v", active, err)
		}
	}
}
