package doris

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge/internal/web"
	"github.com/sluice/sluice/internal/lazy"
)

// maxRedirects allows for one to https, one to the leading front end and one to a back end.
const maxRedirects = 3

// A client makes requests of a front end and of the servers that this names.
type client struct{ *target }

// path returns the place of a resource under the database.
func (c client) path(names ...string) string {
	path := "/api/" + url.PathEscape(c.database)
	for _, name := range names {
		path += "/" + url.PathEscape(name)
	}
	return path
}

func (c client) get(ctx context.Context, path string) (web.Answer, error) {
	return c.do(ctx, web.AskTime, http.MethodGet, path, http.Header{}, nil)
}

// do follows redirects. The answer's field Sent holds even with an error.
func (c client) do(ctx context.Context, limit time.Duration, method, path string, header http.Header, body []byte) (web.Answer, error) {
	address := c.frontEnd.String() + path
	for range 1 + maxRedirects {
		a, err := c.Exchange(ctx, limit, method, address, header, body)
		if err != nil {
			return a, err
		} else if a.Location == "" {
			return a, nil
		}
		if address, err = c.follow(method, address, a.Location); err != nil {
			return web.Answer{}, err
		}
	}
	return web.Answer{}, fmt.Errorf("the server redirects more than %d times", maxRedirects)
}

// login matches the user and password in a redirect, where Doris leaves them unescaped.
var login = lazy.Regexp(`(?s)^(https?://).*@([^@/]*/)`)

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

// unexpected is the error for an answer that is not the protocol's.
func (c client) unexpected(a web.Answer) error {
	if web.IsRedirect(a.Code, http.MethodGet) {
		return fmt.Errorf("%w; %s", c.Unexpected(a), plainAdvice)
	}
	return c.Unexpected(a)
}
