// Package web has what the targets that speak HTTP share.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lazy"
)

// AskTime is for a request without rows.
const AskTime = 30 * time.Second

const maxReply = 16 << 20

// Escapes ends the message for an address that [ParseURL] refuses.
const Escapes = "in names and passwords write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25"

// ParseURL reads scheme://user:password@host:port/database?parameters, in which no part
// of a password can pass for the host. It gives no error, which would repeat the URL.
func ParseURL(address string, schemes ...string) (_ *url.URL, ok bool) {
	u, err := url.Parse(address)
	return u, err == nil && slices.Contains(schemes, u.Scheme) && u.Hostname() != "" && strings.Count(u.EscapedPath(), "/") <= 1 &&
		!strings.Contains(u.EscapedPath()+u.RawQuery, "@") && !strings.Contains(address, "#")
}

// Host returns the host and port of a URL, in one spelling.
func Host(u *url.URL, defaultPort string) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort))
}

// Client makes requests under a login. It uses no proxy, and follows no redirect.
type Client struct {
	User, Password string
	// PlainAdvice says what to do about a server that does not speak TLS.
	PlainAdvice string
	// An [http.Client] would drop the login at a redirect, and put the password that the
	// redirect holds into its errors.
	Transport *http.Transport
}

// NewClient returns a client that logs in as a URL says, or else as the defaults do.
func NewClient(u *url.URL, user, password, plainAdvice string) Client {
	written, _ := u.User.Password()
	return Client{cmp.Or(u.User.Username(), user), cmp.Or(written, password), plainAdvice, &http.Transport{
		DialContext:           (&net.Dialer{Timeout: AskTime}).DialContext,
		ExpectContinueTimeout: time.Second,
		DisableKeepAlives:     true, // a stale connection would put a packet in doubt
	}}
}

// Answer is the reply to a request.
type Answer struct {
	Code     int
	Body     []byte
	Location string // of a redirect
	Sent     bool   // whether any of the request's body may have reached the server
}

// IsBusy reports whether the code tells of a server that may recover.
func (a Answer) IsBusy() bool {
	return a.Code >= 500 && a.Code != http.StatusNotImplemented || a.Code == http.StatusTooManyRequests || a.Code == http.StatusRequestTimeout
}

// Exchange sends a request, whose body is the pieces. The answer's field Sent holds even with an error.
func (c Client) Exchange(ctx context.Context, limit time.Duration, method, address string, header http.Header, pieces ...[]byte) (a Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return a, err
	}
	request.Header = header.Clone()
	request.SetBasicAuth(c.User, c.Password)
	for _, piece := range pieces {
		request.ContentLength += int64(len(piece))
	}
	if request.ContentLength > 0 {
		lent := &loan{rest: slices.Clone(pieces)}
		request.Body = io.NopCloser(lent)
		defer func() { a.Sent = lent.end() }()
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return a, c.fault(fmt.Errorf("%s: %w", request.URL.Host, err))
	}
	defer response.Body.Close()
	a.Code = response.StatusCode
	if IsRedirect(a.Code, method) {
		a.Location = response.Header.Get("Location")
	} else if a.Body, err = io.ReadAll(io.LimitReader(response.Body, maxReply)); err != nil {
		return a, c.fault(err)
	}
	return a, nil
}

// IsRedirect leaves out the codes after which HTTP would turn a load into a GET.
func IsRedirect(code int, method string) bool {
	switch code {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		return method == http.MethodGet
	default:
		return false
	}
}

// A loan lets the transport read a packet until the exchange is over, which it may
// outlast. The packet's memory is then reused.
type loan struct {
	mu             sync.Mutex
	rest           net.Buffers
	touched, ended bool
}

func (l *loan) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return 0, io.ErrClosedPipe
	}
	l.touched = true
	return l.rest.Read(p)
}

func (l *loan) end() (touched bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	return l.touched
}

// fault returns the error for a failed exchange.
func (c Client) fault(err error) error {
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	if safe := c.Safe(err.Error()); safe != err.Error() { // as when it quotes a broken header
		err = errors.New(safe)
	}
	switch {
	case distrusted:
		return err
	case plain:
		return fmt.Errorf("%w; %s", err, c.PlainAdvice)
	default:
		return Transient(err)
	}
}

// Unexpected is the error for an answer that is not the protocol's.
func (c Client) Unexpected(a Answer) error {
	err := fmt.Errorf("the server answered %d %s: %s", a.Code, http.StatusText(a.Code), c.Safe(string(a.Body)))
	if a.IsBusy() {
		return Transient(err)
	}
	return err
}

var loginInText = lazy.Regexp(`://\S*@`)

// Safe makes a server's text fit for a message.
func (c Client) Safe(text string) string {
	const longest = 1000
	if len(c.Password) > 3 { // a shorter one would show by the gaps that it left
		text = strings.ReplaceAll(text, c.Password, "…")
	}
	text = loginInText().ReplaceAllString(strings.TrimSpace(text), "://")
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	return format.Printable(text)
}

// Transient marks a fault as one that may pass.
func Transient(err error) error { return transient{err} }

// IsTransient reports whether a fault is so marked.
func IsTransient(err error) bool {
	_, ok := errors.AsType[transient](err)
	return ok
}

type transient struct{ error }

func (t transient) Unwrap() error { return t.error }
