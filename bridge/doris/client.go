package doris

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/format"
)

const (
	// maxRedirects allows for one to https, one to the leading front end and one to a back end.
	maxRedirects = 3
	maxReply     = 16 << 20
	// askTime is for a request without rows, and is added to a load's time.
	askTime = 30 * time.Second
)

// A client makes requests of a front end and of the servers that this names.
type client struct {
	*target
	// An [http.Client] would drop the login at a redirect, and put the password that the
	// redirect holds into its errors.
	transport *http.Transport
}

func newClient(t *target) client {
	return client{t, &http.Transport{
		DialContext:           (&net.Dialer{Timeout: askTime}).DialContext,
		ExpectContinueTimeout: time.Second,
		DisableKeepAlives:     true, // a stale connection would put a packet in doubt
	}}
}

// An answer is the last reply to a request.
type answer struct {
	code     int
	body     []byte
	location string
	sent     bool // whether any of the request's body may have reached that server
}

// path returns the place of a resource under the database.
func (c client) path(names ...string) string {
	path := "/api/" + url.PathEscape(c.database)
	for _, name := range names {
		path += "/" + url.PathEscape(name)
	}
	return path
}

func (c client) get(ctx context.Context, path string) (answer, error) {
	return c.do(ctx, askTime, http.MethodGet, path, http.Header{}, nil)
}

// do follows redirects. The answer's field sent holds even with an error.
func (c client) do(ctx context.Context, limit time.Duration, method, path string, header http.Header, body []byte) (answer, error) {
	address := c.frontEnd.String() + path
	for range 1 + maxRedirects {
		a, err := c.exchange(ctx, limit, method, address, header, body)
		if err != nil {
			return a, c.fault(err)
		} else if a.location == "" {
			return a, nil
		}
		if address, err = c.follow(method, address, a.location); err != nil {
			return answer{}, err
		}
	}
	return answer{}, fmt.Errorf("the server redirects more than %d times", maxRedirects)
}

func (c client) exchange(ctx context.Context, limit time.Duration, method, address string, header http.Header, body []byte) (a answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return a, err
	}
	request.Header = header.Clone()
	request.SetBasicAuth(c.user, c.password)
	if len(body) > 0 {
		lent := &loan{rest: bytes.NewReader(body)}
		request.Body, request.ContentLength = io.NopCloser(lent), int64(len(body))
		defer func() { a.sent = lent.end() }()
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return a, fmt.Errorf("%s: %w", request.URL.Host, err)
	}
	defer response.Body.Close()
	a.code = response.StatusCode
	if isRedirect(a.code, method) {
		a.location = response.Header.Get("Location")
		return a, nil
	}
	a.body, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	return a, err
}

// isRedirect leaves out the codes after which HTTP would turn a load into a GET.
func isRedirect(code int, method string) bool {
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
	mu   sync.Mutex
	rest *bytes.Reader // nil once it has ended
}

func (l *loan) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rest == nil {
		return 0, io.ErrClosedPipe
	}
	return l.rest.Read(p)
}

func (l *loan) end() (touched bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	touched, l.rest = int64(l.rest.Len()) < l.rest.Size(), nil
	return touched
}

// pattern compiles on first use, so that other commands start no later.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// login matches the user and password in a redirect, where Doris leaves them unescaped.
var login = pattern(`(?s)^(https?://).*@([^@/]*/)`)

// follow returns where a redirect leads, without its login.
func (c client) follow(method, from, location string) (string, error) {
	// The names and the query that come after the host may hold an @ too.
	end := len(location)
	if api := strings.LastIndex(location, "/api/"); api >= 0 {
		end = api + 1
	}
	base, _ := url.Parse(from) // as a request has done
	to, err := base.Parse(login().ReplaceAllString(location[:end], "$1$2") + location[end:])
	switch {
	case err != nil || to.Scheme != "http" && to.Scheme != "https":
		return "", errors.New("the server redirects to something that is no HTTP address")
	case c.plainBackEnds && method == http.MethodPut:
		if cmp.Or(to.Port(), "443") != c.frontEnd.Port() {
			to.Scheme = "http" // older front ends name a back end's plain port with their own scheme
		}
	case base.Scheme == "https" && to.Scheme != "https":
		return "", fmt.Errorf("the server redirects from https to http://%s, which would show the password and the rows; %s",
			to.Host, plainAdvice)
	}
	to.User = nil
	return to.String(), nil
}

const plainAdvice = "if only the front end has TLS, name its HTTPS port and allow plain HTTP to back ends with tls=frontend"

// fault returns the error for a failed exchange.
func (c client) fault(err error) error {
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	if safe := c.safe(err.Error()); safe != err.Error() { // as when it quotes a broken header
		err = errors.New(safe)
	}
	switch {
	case distrusted:
		return err
	case plain:
		return fmt.Errorf("%w; %s", err, plainAdvice)
	default:
		return transient{err}
	}
}

var loginInText = pattern(`://\S*@`)

// safe makes a server's text fit for a message.
func (c client) safe(text string) string {
	const longest = 1000
	if len(c.password) > 3 { // a shorter one would show by the gaps that it left
		text = strings.ReplaceAll(text, c.password, "…")
	}
	text = loginInText().ReplaceAllString(strings.TrimSpace(text), "://")
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	return format.Printable(text)
}

// unexpected is the error for an answer that is not the protocol's.
func (c client) unexpected(a answer) error {
	err := fmt.Errorf("the server answered %d %s: %s", a.code, http.StatusText(a.code), c.safe(string(a.body)))
	switch {
	case a.isBusy():
		return transient{err}
	case isRedirect(a.code, http.MethodGet):
		return fmt.Errorf("%w; %s", err, plainAdvice)
	default:
		return err
	}
}

func (a answer) isBusy() bool {
	return a.code >= 500 && a.code != http.StatusNotImplemented || a.code == http.StatusTooManyRequests || a.code == http.StatusRequestTimeout
}
