//go:build integration

package s3_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/testserver/s3test"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/s3"
)

const root = "s3://" + s3test.Bucket + "/"

func storeAt(t testing.TB, endpoint string) *s3.Store {
	store := s3.New(s3.Config{Endpoint: endpoint, AccessKeyID: s3test.AccessKeyID, SecretAccessKey: s3test.SecretAccessKey})
	t.Cleanup(func() { store.Close() })
	return store
}

func TestSeaweedFS(t *testing.T) {
	server, content := s3test.Start(t), make([]byte, 9<<20)
	must(rand.NewChaCha8([32]byte{}).Read(content))
	server.Put(t, "big", content)
	for name, test := range map[string]func(*testing.T, *s3test.Server, []byte){
		"names": testNames, "pages": testPages, "faults": testFaults, "change": testChange, "refusals": testRefusals,
		"writes": testWrites,
	} {
		t.Run(name, func(t *testing.T) { test(t, server, content) })
	}
}

func testNames(t *testing.T, server *s3test.Server, _ []byte) {
	const odd = "t/k=a+b %2F é&?#/part 0"
	server.Put(t, odd, []byte("odd"))
	server.Put(t, "t2", []byte("beside"))
	for _, marker := range []string{"t/", "t/empty/", "t/k=1_$folder$", "t/_SUCCESS"} {
		server.Put(t, marker, nil)
	}
	store := storeAt(t, server.URL)
	for path, isFolder := range map[string]bool{
		root: true, root[:len(root)-1]: true, root + "t": true, root + "t/": true, root + "t/_SUCCESS": false, root + odd: false,
	} {
		if entry, err := store.Stat(t.Context(), path); err != nil || entry.IsFolder != isFolder {
			t.Errorf("%s: got %+v, %v, want a folder: %v", path, entry, err, isFolder)
		}
	}
	var listed []string
	for _, entry := range must(store.List(t.Context(), root+"t")) {
		listed = append(listed, fmt.Sprint(strings.TrimPrefix(entry.Path, root), " ", entry.IsFolder))
	}
	slices.Sort(listed)
	if !slices.Equal(listed, []string{"t/_SUCCESS false", "t/empty true", "t/k=a+b %2F é&?# true"}) {
		t.Errorf("listed %q", listed)
	}
	files := must(store.List(t.Context(), root+strings.TrimSuffix(odd, "/part 0")))
	if got := must(readWhole(t, store, files[0])); string(got) != "odd" || files[0] != must(store.Stat(t.Context(), root+odd)) {
		t.Errorf("read %q of %+v", got, files)
	}
}

func testPages(t *testing.T, server *s3test.Server, _ []byte) {
	const files = 1100
	var uploads errgroup.Group
	uploads.SetLimit(8)
	for i := range files {
		uploads.Go(func() error { server.Put(t, fmt.Sprint("many/", i), nil); return nil })
	}
	must(0, uploads.Wait())
	var pages atomic.Int32
	store := storeAt(t, server.Proxy(t, func(server http.Handler, w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Has("continuation-token") {
			pages.Add(1)
		}
		server.ServeHTTP(w, r)
	}))
	if got := must(store.List(t.Context(), root+"many")); len(got) != files || pages.Load() == 0 {
		t.Errorf("listed %d files, with %d further pages", len(got), pages.Load())
	}
}

// A cutter ends the connection after some bytes of the body.
type cutter struct {
	http.ResponseWriter
	left int
}

func (c *cutter) Write(data []byte) (int, error) {
	n, err := c.ResponseWriter.Write(data[:min(len(data), c.left)])
	c.left -= n
	if n < len(data) {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func testFaults(t *testing.T, server *s3test.Server, content []byte) {
	var requests, limit atomic.Int64
	limit.Store(700_001)
	store := storeAt(t, server.Proxy(t, func(server http.Handler, w http.ResponseWriter, r *http.Request) {
		switch n := requests.Add(1); {
		case r.Header.Get("Range") == "":
			server.ServeHTTP(w, r)
		case n == 4 || n == 9:
			http.Error(w, "busy", http.StatusServiceUnavailable)
		case n == 6:
			panic(http.ErrAbortHandler)
		default:
			server.ServeHTTP(&cutter{w, int(limit.Load())}, r)
		}
	}))
	file := must(store.Stat(t.Context(), root+"big"))
	if got, err := readWhole(t, store, file); err != nil || !bytes.Equal(got, content) {
		t.Errorf("read %d bytes, %v", len(got), err)
	}
	limit.Store(0)
	s3.SetPatience(store, 100*time.Millisecond)
	if _, err := readWhole(t, store, file); !strings.Contains(fmt.Sprint(err), "broke off at byte 0") {
		t.Errorf("with every body cut: %v", err)
	}
}

func testChange(t *testing.T, server *s3test.Server, content []byte) {
	server.Put(t, "changing", content)
	// The object is replaced between a cut body and the request for its rest.
	var replaced atomic.Bool
	store := storeAt(t, server.Proxy(t, func(next http.Handler, w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			w = &cutter{w, 1000}
		} else if strings.HasPrefix(r.Header.Get("Range"), "bytes=1000-") && !replaced.Swap(true) {
			server.Put(t, "changing", append([]byte{^content[0]}, content[1:]...))
		}
		next.ServeHTTP(w, r)
	}))
	if _, err := readWhole(t, store, must(store.Stat(t.Context(), root+"changing"))); !errors.Is(err, scan.ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
}

func testRefusals(t *testing.T, server *s3test.Server, _ []byte) {
	for _, path := range []string{root + "bi", root + "big/", root + "no/such", "s3://nowhere", "s3://nowhere/key"} {
		if _, err := storeAt(t, server.URL).Stat(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, want ErrNotExist", path, err)
		}
	}
	if _, err := storeAt(t, server.URL).List(t.Context(), root+"no"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("listing a missing folder: %v", err)
	}
	stranger := s3.New(s3.Config{Endpoint: server.URL, AccessKeyID: s3test.AccessKeyID, SecretAccessKey: "wrong"})
	defer stranger.Close()
	_, err := stranger.Stat(t.Context(), root+"big")
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "SignatureDoesNotMatch") {
		t.Errorf("with a wrong key: %v", err)
	}
}
