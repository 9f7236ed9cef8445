package s3

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/remote"
)

func SetPatience(s *Store, patience time.Duration) { s.pool.Patience = remote.Patience(patience) }

// Intercept gives all of a store's requests, for any host, to a server on loopback. No name is looked up.
func Intercept(t *testing.T, s *Store, handle http.HandlerFunc) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	dial := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	s.transport.DialContext, s.transport.DialTLSContext = dial, dial
	s.transport.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
}
