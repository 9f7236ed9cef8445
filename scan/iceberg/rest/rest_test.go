package rest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/iceberg/rest"
	"github.com/sluice/sluice/scan/s3"
)

const (
	secret = "s3cr3t/+ word"
	table  = `{"metadata": {"format-version": 2, "table-uuid": "u", "location": "s3://b/t", "current-snapshot-id": null,
		"schemas": [{"fields": [{"id": 1, "name": "n", "type": "int"}]}]}}`
)

// A server is a catalogue that has any table.
type server struct {
	url      string
	requests []string
	settings string
	// intercept may answer in its stead.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func serve(t *testing.T) *server {
	s := &server{settings: "{}"}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests = append(s.requests, strings.TrimSpace(r.RequestURI+" "+r.Header.Get("Authorization")))
		switch {
		case s.intercept != nil && s.intercept(w, r):
		case strings.HasSuffix(r.URL.Path, "/v1/config"):
			fmt.Fprint(w, s.settings)
		default:
			fmt.Fprint(w, table)
		}
	}))
	t.Cleanup(listener.Close)
	s.url = "iceberg+" + listener.URL
	return s
}

func open(t *testing.T, kind scan.FeedKind, path string) error {
	opened, err := scan.Open(t.Context(), path, scan.Options{Feeds: []scan.FeedKind{kind}})
	if err != nil {
		return err
	} else if span := opened.Span(); span.Feed != "iceberg:u" || opened.Schema().Field(0).Name != "n" {
		t.Errorf("got %+v with %v", span, opened.Schema())
	}
	return opened.Close()
}

func (s *server) want(t *testing.T, err error, requests ...string) {
	t.Helper()
	if err != nil || !slices.Equal(s.requests, requests) {
		t.Errorf("got %v after %q, want %q", err, s.requests, requests)
	}
	s.requests = nil
}

func TestRoutes(t *testing.T) {
	for _, c := range []struct{ path, settings, config, load string }{
		{"/db.t", "{}", "/v1/config", "/v1/namespaces/db/tables/t"},
		{"/api/x/a.b.t%2E1%20%2F", "{}", "/api/x/v1/config", "/api/x/v1/namespaces/a%1Fb/tables/t.1%20%2F"},
		{"/a.b.t?prefix=p", `{"overrides": {"namespace-separator": "%2E"}}`, "/v1/config", "/v1/p/namespaces/a%2Eb/tables/t"},
		{"/db.t?warehouse=arn:a/b", `{"defaults": {"prefix": "d"}, "overrides": {"prefix": "arn%3Aa%2Fb", "uri": "http://127.0.0.1:1"}}`,
			"/v1/config?warehouse=arn%3Aa%2Fb", "/v1/arn%3Aa%2Fb/namespaces/db/tables/t"},
	} {
		s, kind := serve(t), rest.Kind(rest.Config{})
		s.settings = c.settings
		s.want(t, open(t, kind, s.url+c.path), c.config, c.load)
		s.want(t, open(t, kind, s.url+c.path), c.load)
	}
}

func TestBearerToken(t *testing.T) {
	t.Setenv("ICEBERG_TOKEN", "abc\n")
	s := serve(t)
	s.want(t, open(t, rest.Kind(rest.FromEnvironment()), s.url+"/db.t"), "/v1/config Bearer abc", "/v1/namespaces/db/tables/t Bearer abc")
}

func TestOAuthGetsANewTokenWhenOneIsRefused(t *testing.T) {
	t.Setenv("ICEBERG_CLIENT_ID", "me")
	t.Setenv("ICEBERG_CLIENT_SECRET", secret)
	t.Setenv("ICEBERG_SCOPE", "all")
	s, valid := serve(t), "one"
	s.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.PostFormValue("client_id") == "me" && r.PostFormValue("client_secret") == secret &&
			r.PostFormValue("scope") == "all" && r.PostFormValue("grant_type") == "client_credentials":
			fmt.Fprintf(w, `{"access_token": %q}`, valid)
		case r.Header.Get("Authorization") != "Bearer "+valid:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			return false
		}
		return true
	}
	const load = "/v1/namespaces/db/tables/t Bearer "
	kind := rest.Kind(rest.FromEnvironment())
	s.want(t, open(t, kind, s.url+"/db.t"), "/v1/oauth/tokens", "/v1/config Bearer one", load+"one")
	valid = "two"
	s.want(t, open(t, kind, s.url+"/db.t"), load+"one", "/v1/oauth/tokens", load+"two")

	t.Setenv("ICEBERG_TOKEN_URL", strings.TrimPrefix(s.url, "iceberg+")+"/realm/token")
	s.want(t, open(t, rest.Kind(rest.FromEnvironment()), s.url+"/db.t"), "/realm/token", "/v1/config Bearer two", load+"two")
}

func TestSigning(t *testing.T) {
	s := serve(t)
	store := s3.New(s3.Config{Endpoint: "http://127.0.0.1:1", Region: "eu-west-1", AccessKeyID: "key", SecretAccessKey: secret})
	err := open(t, rest.Kind(rest.Config{Sign: store.Sign, Token: "unused"}), s.url+"/db.t?sigv4=glue")
	if err != nil || len(s.requests) != 2 || !strings.Contains(s.requests[1], "/eu-west-1/glue/aws4_request") {
		t.Errorf("got %v after %q", err, s.requests)
	}
}

func TestABusyCatalogueIsAskedAgain(t *testing.T) {
	s := serve(t)
	s.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
		if len(s.requests) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if len(s.requests) == 2 {
			panic(http.ErrAbortHandler)
		}
		return len(s.requests) == 1
	}
	s.want(t, open(t, rest.Kind(rest.Config{}), s.url+"/db.t"), "/v1/config", "/v1/config", "/v1/config", "/v1/namespaces/db/tables/t")
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	token, client := rest.Config{Token: secret}, rest.Config{ClientID: "me", ClientSecret: secret}
	for _, c := range []struct {
		config     rest.Config
		path       string
		code       int
		body, want string
	}{
		{token, "/db.t", 404, `{"error": {"message": "No such\u001b table"}}`, "404 Not Found: No such"},
		{token, "/db.t", 401, `{"error": {"message": "` + secret + ` is wrong"}}`, "401 Unauthorized: … is wrong"},
		{token, "/db.t", 307, "", "307 Temporary Redirect"},
		{token, "/db.t", 200, "<html>" + secret, "check the URL's path"},
		{token, "/db.t", 200, "{}", "has no metadata"},
		{token, "/db.t", 200, `{"metadata": {"format-version": 9}}`, "format version 9"},
		{client, "/db.t", 400, `{"error": "invalid_client", "error_description": "not s3cr3t%2F%2B+word"}`, "tokens answered 400 Bad Request: not …"},
		{client, "/db.t", 200, "{}", "gave none"},
		{rest.Config{}, "/db.t", 403, "", "set ICEBERG_TOKEN"},
		{rest.Config{Token: "s3cr3t\nb"}, "/db.t", 0, "", "ICEBERG_TOKEN"},
		{rest.Config{Token: "a", ClientSecret: secret}, "/db.t", 0, "", "set either"},
		{rest.Config{ClientSecret: "a", TokenURL: "s3cr3t"}, "/db.t", 0, "", "ICEBERG_TOKEN_URL is no URL"},
		{token, "/db.t?token=s3cr3t", 0, "", "only the parameters"},
		{token, "/db.t?sigv4=glue", 0, "", "needs a Config with Sign"},
		{token, "/s3cr3t", 0, "", "namespace.table"},
		{token, "/db..t", 0, "", "namespace.table"},
		{token, "/db.%s3cr3t", 0, "", "namespace.table"},
		{token, "?warehouse=a/b.c", 0, "", "namespace.table"},
	} {
		s := serve(t)
		s.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.code)
			fmt.Fprint(w, c.body)
			return true
		}
		wantError(t, open(t, rest.Kind(c.config), s.url+c.path), c.want)
	}
	url := serve(t).url + "/db.t"
	wantError(t, open(t, rest.Kind(token), strings.Replace(url, "+http", "", 1)), "write iceberg+http://")
	wantError(t, open(t, rest.Kind(token), strings.Replace(url, "//", "//s3cr3t@", 1)), "takes no login")
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if said := fmt.Sprint(err); !strings.Contains(said, words) || strings.Contains(said, "s3cr3t") || strings.Contains(said, "\x1b") {
		t.Errorf("got %q, want %q and no secret", said, words)
	}
}
