package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/remote"
)

const (
	requestTime   = 2 * time.Minute
	largestAnswer = 256 << 20
)

// A client makes a catalogue's requests under its login. It follows no redirect, which would take that elsewhere.
type client struct {
	Config
	address
	granted  string // the token that OAuth has given, which serves until it is refused
	answered bool   // whether the server ever has
}

// A refusal is an answer other than 200 OK.
type refusal struct {
	code int
	text string
}

func (r *refusal) Error() string { return r.text }

// get decodes the answer to a route below /v1.
func (c *client) get(ctx context.Context, route string, answer any) error {
	hadToken := c.granted != ""
	err := c.logIn(ctx)
	if err != nil {
		return err
	}
	err = c.exchange(ctx, "the catalogue", answer, func(ctx context.Context) (*http.Request, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+"/v1"+route, nil)
		if err != nil {
			return nil, err
		}
		return request, c.authorize(request)
	})
	const statusExpired = 419 // the protocol's own
	refused, _ := errors.AsType[*refusal](err)
	switch {
	case refused == nil || refused.code != http.StatusUnauthorized && refused.code != http.StatusForbidden && refused.code != statusExpired:
		return err
	case hadToken:
		c.granted = ""
		return c.get(ctx, route, answer)
	case c.Token == "" && c.ClientSecret == "" && c.service == "":
		return fmt.Errorf("%w; set ICEBERG_TOKEN, or ICEBERG_CLIENT_ID and ICEBERG_CLIENT_SECRET, or add sigv4=SERVICE to the URL", err)
	default:
		return err
	}
}

func (c *client) authorize(request *http.Request) error {
	switch token := strings.TrimSpace(cmp.Or(c.granted, c.Token)); {
	case c.service != "" && c.Sign == nil:
		return errors.New("sigv4 needs a Config with Sign")
	case c.service != "":
		return c.Sign(request, c.service)
	case strings.ContainsFunc(token, unicode.IsControl):
		return errors.New("the token has a line break or the like; check ICEBERG_TOKEN")
	case token != "":
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return nil
}

// logIn gets a token by OAuth's grant for client credentials, if one is needed.
func (c *client) logIn(ctx context.Context) error {
	switch {
	case c.service != "" || c.granted != "" || c.ClientID == "" && c.ClientSecret == "":
		return nil
	case c.Token != "":
		return errors.New("set either ICEBERG_TOKEN, or ICEBERG_CLIENT_ID and ICEBERG_CLIENT_SECRET")
	}
	form := url.Values{
		"grant_type": {"client_credentials"}, "scope": {cmp.Or(c.Scope, "catalog")},
		"client_id": {c.ClientID}, "client_secret": {c.ClientSecret},
	}
	var answer struct {
		Token string `json:"access_token"`
	}
	err := c.exchange(ctx, "the server of tokens", &answer, func(ctx context.Context) (*http.Request, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, cmp.Or(c.TokenURL, c.base+"/v1/oauth/tokens"), strings.NewReader(form.Encode()))
		if err != nil || request.URL.Host == "" {
			return nil, errors.New("ICEBERG_TOKEN_URL is no URL")
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		return request, nil
	})
	if err == nil && answer.Token == "" {
		return errors.New("the server of tokens gave none")
	}
	c.granted = answer.Token
	return err
}

// exchange repeats a request while it meets passing faults, and decodes the answer.
func (c *client) exchange(ctx context.Context, server string, answer any, newRequest func(context.Context) (*http.Request, error)) error {
	return remote.UsualPatience.Retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTime)
		defer cancel()
		request, err := newRequest(ctx)
		if err != nil {
			return err
		}
		request.Close = true // looks are far apart, and nothing would close an idle connection
		code, body, err := send(request)
		if err != nil {
			return c.fault(request, err)
		}
		c.answered = true
		switch {
		case len(body) > largestAnswer:
			return fmt.Errorf("%s answered with more than %d MiB", server, largestAnswer>>20)
		case code == http.StatusOK && json.Unmarshal(body, answer) != nil:
			return fmt.Errorf("%s did not answer with the JSON of Iceberg's REST protocol; check the URL's path", server)
		case code == http.StatusOK:
			return nil
		}
		err = &refusal{code, fmt.Sprintf("%s answered %d %s%s", server, code, http.StatusText(code), c.safe(request, reasonIn(body)))}
		if code >= http.StatusInternalServerError && code != http.StatusNotImplemented || code == http.StatusTooManyRequests {
			return remote.Passing(err)
		}
		return err
	})
}

func send(request *http.Request) (code int, body []byte, err error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, largestAnswer+1))
	return response.StatusCode, body, err
}

// fault returns the error for a request without an answer.
func (c *client) fault(request *http.Request, cause error) error {
	err := errors.New(c.safe(request, cause.Error()))
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	_, plain := errors.AsType[tls.RecordHeaderError](cause)
	switch {
	case plain:
		return fmt.Errorf("%w; for a catalogue without TLS, write %s://", err, plainScheme)
	case distrusted:
		return err
	case c.answered:
		return remote.Passing(err)
	default:
		return remote.Unreached(err)
	}
}

// reasonIn returns the message of a catalogue's or OAuth's error, after a colon, or "".
func reasonIn(body []byte) string {
	var answer struct {
		Error       any    `json:"error"`
		Description string `json:"error_description"`
		Message     string `json:"message"`
	}
	_ = json.Unmarshal(body, &answer) // a proxy's page says no more than its code
	details, _ := answer.Error.(map[string]any)
	message, _ := details["message"].(string)
	code, _ := answer.Error.(string)
	if reason := cmp.Or(message, answer.Description, answer.Message, code); reason != "" {
		return ": " + reason
	}
	return ""
}

// safe makes a server's text fit for a message. It may quote the request.
func (c *client) safe(request *http.Request, text string) string {
	for _, secret := range []string{c.Token, c.granted, c.ClientSecret, request.Header.Get("Authorization"), request.Header.Get("X-Amz-Security-Token")} {
		if secret = strings.TrimSpace(secret); secret != "" {
			text = strings.NewReplacer(secret, "…", url.QueryEscape(secret), "…").Replace(text)
		}
	}
	return format.Printable(fmt.Sprintf("%.500s", text))
}
