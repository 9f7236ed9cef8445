// Package s3test starts a real S3 server for tests, and a proxy that makes it slow or faulty.
package s3test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// What the server knows.
const (
	AccessKeyID     = "s3test"
	SecretAccessKey = "s3test-Secret"
	Bucket          = "lake"
)

// Server is a SeaweedFS whose listeners are all on loopback.
type Server struct {
	URL string
	// CatalogURL is that of its REST catalogue of Iceberg tables, which wants requests signed for S3.
	CatalogURL string

	client *minio.Client
	shell  []string // the arguments by which weed shell finds it
}

// Start runs a server with one empty bucket, in a temporary folder, until the test
// ends. The test fails if the program weed is not on PATH.
func Start(t testing.TB) *Server {
	t.Helper()
	folder := t.TempDir()
	identities, logPath := filepath.Join(folder, "s3.json"), filepath.Join(folder, "log")
	must(t, os.WriteFile(identities, fmt.Appendf(nil, `{"identities": [{"name": "test", "actions": ["Admin"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, AccessKeyID, SecretAccessKey), 0o600))
	arguments := []string{
		"-logtostderr", "server", "-dir=" + folder, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=8192", "-volume.max=16", "-volume.minFreeSpace=0",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=" + identities, "-s3.iam=false",
		"-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	ports := freePorts(t, 9)
	arguments = append(arguments, fmt.Sprint("-s3.port.iceberg=", ports[8]))
	for i, part := range []string{"s3", "filer", "volume", "master"} {
		arguments = append(arguments, fmt.Sprintf("-%s.port=%d", part, ports[i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[4+i]))
	}
	log, err := os.Create(logPath)
	must(t, err)
	defer log.Close()
	weed := exec.Command("weed", arguments...)
	weed.Dir, weed.Stderr = folder, log
	// One volume is enough, and it is slow to make more just after it starts.
	weed.Env = []string{"HOME=" + folder, "TMPDIR=" + folder, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	if err := weed.Start(); err != nil {
		t.Fatalf("SeaweedFS is not installed: %v", err)
	}
	t.Cleanup(func() {
		_, _ = weed.Process.Kill(), weed.Wait()
		if t.Failed() {
			logged, _ := os.ReadFile(logPath)
			t.Logf("the end of the server's log:\n%s", logged[max(len(logged)-4000, 0):])
		}
		for _, port := range ports { // it leaves sockets where no flag can move them
			sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-grpc-%d.sock", port))
			for _, socket := range sockets {
				must(t, os.Remove(socket))
			}
		}
	})

	host := fmt.Sprint("127.0.0.1:", ports[0])
	s := &Server{URL: "http://" + host, CatalogURL: fmt.Sprint("http://127.0.0.1:", ports[8])}
	s.shell = []string{"shell", fmt.Sprintf("-master=127.0.0.1:%d.%d", ports[3], ports[7]), fmt.Sprintf("-filer=127.0.0.1:%d.%d", ports[1], ports[5])}
	s.client, err = minio.New(host, &minio.Options{
		Creds: credentials.NewStaticV4(AccessKeyID, SecretAccessKey, ""), Region: "us-east-1",
	})
	must(t, err)
	for deadline := time.Now().Add(time.Minute); s.prepare(t.Context()) != nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("SeaweedFS did not start: %v", s.prepare(t.Context()))
		}
	}
	return s
}

// prepare succeeds once the bucket takes writes.
func (s *Server) prepare(ctx context.Context) error {
	_ = s.client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{}) // an earlier try may have made it
	if err := s.put(ctx, "probe", make([]byte, 1<<20)); err != nil {
		return err
	}
	return s.client.RemoveObject(ctx, Bucket, "probe", minio.RemoveObjectOptions{})
}

func (s *Server) put(ctx context.Context, key string, data []byte) error {
	options := minio.PutObjectOptions{DisableMultipart: true}
	_, err := s.client.PutObject(ctx, Bucket, key, bytes.NewReader(data), int64(len(data)), options)
	return err
}

// Put stores an object in the bucket.
func (s *Server) Put(t testing.TB, key string, data []byte) {
	t.Helper()
	must(t, s.put(t.Context(), key, data))
}

// MakeWarehouse makes a bucket for the catalogue's tables.
func (s *Server) MakeWarehouse(t testing.TB, name string) {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "weed", s.shell...)
	shell.Dir = t.TempDir()
	shell.Env, shell.Stdin = []string{"HOME=" + shell.Dir}, strings.NewReader("s3tables.bucket -create -account 000000000000 -name "+name+"\n")
	if said, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
}

// Proxy returns the URL of a loopback proxy whose requests go through handle, which
// may pass them on to server.
func (s *Server) Proxy(t testing.TB, handle func(server http.Handler, w http.ResponseWriter, r *http.Request)) string {
	target, err := url.Parse(s.URL)
	must(t, err)
	server := httputil.NewSingleHostReverseProxy(target)
	server.Transport = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	server.BufferPool = new(buffers)
	server.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(server, w, r) }))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// buffers are large, so that the proxy takes little of the time that a benchmark measures.
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 512<<10)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put(&buffer) }

func freePorts(t testing.TB, n int) (ports []int) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
