// Package clickhousetest starts ClickHouse for tests: on loopback, in temporary folders,
// until the test ends. A test fails if .ci/servers has not installed its server.
package clickhousetest

import (
	"cmp"
	_ "embed" // for the front
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Password is that of every server's user.
const Password = "clickhousetest-Secret"

// Server has an empty database, for sluice to load and a test to look at.
type Server struct {
	Host string // with the port
	// Restart kills the server, and waits until it is back.
	Restart func()
}

// URL names the server's database, which is shop.
func (s Server) URL() string { return "clickhouse://default:" + Password + "@" + s.Host + "/shop" }

const config = `<yandex>
<logger><level>error</level><console>1</console></logger>
<listen_host>127.0.0.1</listen_host><http_port>%s</http_port>
<path>./data/</path><tmp_path>./tmp/</tmp_path><mark_cache_size>5368709120</mark_cache_size><timezone>UTC</timezone>
<profiles><default><allow_experimental_low_cardinality_type>1</allow_experimental_low_cardinality_type></default></profiles>
<quotas><default/></quotas>
<users><default>
<password>%s</password><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
</default></users>
</yandex>`

// Debian starts a real server, of release 18.16.
func Debian(t testing.TB) Server {
	return start(t, func(folder, port string) *exec.Cmd {
		must(t, os.WriteFile(filepath.Join(folder, "config.xml"), fmt.Appendf(nil, config, port, Password), 0o600))
		return exec.Command(installed("clickhouse-server", "usr", "sbin", "clickhouse-server"), "--config-file=config.xml")
	})
}

//go:embed front.js
var front []byte

// Engine starts the engine of release 26.7, behind an HTTP front of our own.
func Engine(t testing.TB) Server {
	return start(t, func(folder, port string) *exec.Cmd {
		must(t, os.WriteFile(filepath.Join(folder, "front.js"), front, 0o600))
		command := exec.Command("node", "front.js", folder, port, Password)
		command.Env = append(os.Environ(), "TZ=UTC", "NODE_PATH="+installed("chdb-3.4.0", "node_modules"))
		return command
	})
}

func installed(path ...string) string {
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	return filepath.Join(cache, "sluice-ci", filepath.Join(path...))
}

func start(t testing.TB, newCommand func(folder, port string) *exec.Cmd) Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s, folder := Server{Host: listener.Addr().String()}, t.TempDir()
	must(t, listener.Close())
	_, port, _ := net.SplitHostPort(s.Host)
	stop := func() {}
	t.Cleanup(func() { stop() })
	s.Restart = func() {
		stop()
		var output strings.Builder
		command, ended := newCommand(folder, port), make(chan struct{})
		command.Dir, command.Stderr = folder, &output
		if err := command.Start(); err != nil {
			t.Fatalf("%v; .ci/servers installs it", err)
		}
		go func() { _ = command.Wait(); close(ended) }()
		stop = func() { _ = command.Process.Kill(); <-ended }
		if !s.await(ended) {
			stop()
			t.Fatalf("ClickHouse does not start; .ci/servers installs it\n%s", &output)
		}
	}
	s.Restart()
	return s
}

// await reports whether the server answers, before it ends or a long time is over.
func (s Server) await(ended <-chan struct{}) bool {
	for limit := time.After(2 * time.Minute); ; {
		select {
		case <-ended:
			return false
		case <-limit:
			return false
		case <-time.After(50 * time.Millisecond):
			if _, err := s.Try("CREATE DATABASE IF NOT EXISTS shop"); err == nil {
				return true
			}
		}
	}
}

// post gives the status 0 if there is no whole reply.
func (s Server) post(path string, header http.Header, body io.Reader) (status int, reply []byte) {
	request, _ := http.NewRequest(http.MethodPost, "http://"+s.Host+path, body) // which cannot fail for these
	request.Header = header
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	if reply, err = io.ReadAll(response.Body); err != nil {
		return 0, nil
	}
	return response.StatusCode, reply
}

func (s Server) ask(path string, body io.Reader) (string, error) {
	login := http.Request{Header: http.Header{}}
	login.SetBasicAuth("default", Password)
	status, reply := s.post(path, login.Header, body)
	if status != http.StatusOK {
		return "", fmt.Errorf("status %d: %s", status, reply)
	}
	return string(reply), nil
}

// Try runs a statement that may fail.
func (s Server) Try(statement string) (string, error) {
	return s.ask("/", strings.NewReader(statement))
}

// Insert sends Native blocks to a table.
func (s Server) Insert(t testing.TB, table string, blocks io.Reader) {
	t.Helper()
	_, err := s.ask("/?query="+url.QueryEscape("INSERT INTO "+table+" FORMAT Native"), blocks)
	must(t, err)
}

// Exec runs statements, one after another.
func (s Server) Exec(t testing.TB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		s.Query(t, statement)
	}
}

// Query returns rows as the server writes them, with | between cells and a line a row.
func (s Server) Query(t testing.TB, query string) string {
	t.Helper()
	text, err := s.Try(query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", "|")
}

// Want checks the result of a query.
func (s Server) Want(t testing.TB, query, want string) {
	t.Helper()
	if got := s.Query(t, query); got != want {
		t.Errorf("%s: got\n%s\nwant\n%s", query, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
