package clickhousetest

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// A Fault serves a request in a proxy's place. pass hands the request to the server, and
// returns the status and the body of its reply. A fault that writes nothing cuts the client off.
type Fault func(w http.ResponseWriter, pass func() (int, []byte))

// None passes the request and the reply on.
func None(w http.ResponseWriter, pass func() (int, []byte)) {
	if status, body := pass(); status != 0 {
		Reply(status, string(body))(w, nil)
	}
}

// LoseRequest keeps the request from the server.
func LoseRequest(http.ResponseWriter, func() (int, []byte)) {}

// LoseReply keeps the reply from the client.
func LoseReply(_ http.ResponseWriter, pass func() (int, []byte)) { pass() }

// Delay cuts the client off, and passes the request on late enough for the client to be back and asking.
func Delay(w http.ResponseWriter, pass func() (int, []byte)) {
	cut(w)
	time.Sleep(150 * time.Millisecond)
	pass()
}

// Reply answers without asking the server.
func Reply(status int, body string) Fault {
	return func(w http.ResponseWriter, _ func() (int, []byte)) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func cut(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		conn.Close()
	}
}

// A replier knows whether it has been used.
type replier struct {
	http.ResponseWriter
	used bool
}

func (r *replier) WriteHeader(status int) {
	r.used = true
	r.ResponseWriter.WriteHeader(status)
}

func (r *replier) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// Proxy returns the server as it is behind a proxy on loopback. That asks decide, from one
// goroutine at a time, about each statement.
func (s Server) Proxy(t testing.TB, decide func(statement string) Fault) Server {
	proxy := httptest.NewServer(s.Handler(decide))
	t.Cleanup(proxy.Close)
	return Server{Host: proxy.Listener.Addr().String(), Restart: s.Restart}
}

// Handler is the work of [Server.Proxy], for a test that wants TLS.
func (s Server) Handler(decide func(statement string) Fault) http.Handler {
	var deciding sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		deciding.Lock()
		fault := decide(cmp.Or(r.URL.Query().Get("query"), string(body)))
		deciding.Unlock()
		client := &replier{ResponseWriter: w}
		fault(client, func() (int, []byte) { return s.post(r.URL.RequestURI(), r.Header, bytes.NewReader(body)) })
		if !client.used {
			cut(w)
		}
	})
}
