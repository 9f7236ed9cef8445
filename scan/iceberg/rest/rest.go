// Package rest finds Iceberg tables through a REST catalogue.
//
//	catalog := rest.Kind(rest.Config{Token: token})
//	result, err := sluice.Query(ctx, "SELECT * FROM 'iceberg://catalog.example.com/shop.orders'",
//		sluice.Feeds(catalog), sluice.Store("s3", store))
//
// docs/iceberg.md describes the URL.
package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/iceberg"
)

// Config says who asks. With none of Token, ClientSecret and Sign, requests are anonymous.
type Config struct {
	// Token is a bearer token.
	Token string
	// ClientID and ClientSecret get one by OAuth, for Scope, which is "catalog" by default.
	// TokenURL is where, and is the catalogue's own /v1/oauth/tokens by default.
	ClientID, ClientSecret, Scope, TokenURL string
	// Sign signs a request for the service that a URL's parameter sigv4 names, as the Sign of an S3 store does.
	Sign func(request *http.Request, service string) error
}

// FromEnvironment returns what ICEBERG_TOKEN, ICEBERG_CLIENT_ID, ICEBERG_CLIENT_SECRET,
// ICEBERG_SCOPE and ICEBERG_TOKEN_URL say.
func FromEnvironment() Config {
	return Config{
		Token:    os.Getenv("ICEBERG_TOKEN"),
		ClientID: os.Getenv("ICEBERG_CLIENT_ID"), ClientSecret: os.Getenv("ICEBERG_CLIENT_SECRET"),
		Scope: os.Getenv("ICEBERG_SCOPE"), TokenURL: os.Getenv("ICEBERG_TOKEN_URL"),
	}
}

// Kind finds the tables whose paths start with iceberg:// or iceberg+http://. It remembers
// each catalogue's settings and token, so that a later look at a table takes one request.
func Kind(config Config) scan.FeedKind {
	var catalogs sync.Map // by their addresses
	return scan.FeedKind{Names: isURL, Open: func(ctx context.Context, path string, options scan.FeedOptions) (scan.Feed, error) {
		at, table, err := parseURL(path)
		if err != nil {
			return nil, &scan.Error{Path: "iceberg://", Err: err} // the rest may hold a secret
		}
		c, _ := catalogs.LoadOrStore(at, &catalog{client: client{Config: config, address: at}})
		return iceberg.FromCatalog(ctx, func(ctx context.Context) ([]byte, error) { return c.(*catalog).load(ctx, table) }, options)
	}}
}

// A catalog makes one request at a time.
type catalog struct {
	mu sync.Mutex
	client
	settings *settings // nil until it has been asked for them
}

// settings are what a catalogue tells its clients. One that sends them elsewhere is not followed.
type settings struct {
	Prefix    string `json:"prefix"`
	Separator string `json:"namespace-separator"`
}

// load returns the metadata of a table, whose name comes after those of its namespaces.
func (c *catalog) load(ctx context.Context, names []string) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.configure(ctx); err != nil {
		return nil, err
	}
	escaped := make([]string, len(names))
	for i, name := range names {
		escaped[i] = escape(name)
	}
	last := len(names) - 1
	route := "/namespaces/" + strings.Join(escaped[:last], c.settings.Separator) + "/tables/" + escaped[last]
	if c.settings.Prefix != "" {
		route = "/" + c.settings.Prefix + route
	}
	var answer struct {
		Metadata json.RawMessage `json:"metadata"`
	}
	if err := c.get(ctx, route, &answer); err != nil {
		return nil, err
	} else if answer.Metadata == nil {
		return nil, errors.New("the catalogue's answer has no metadata")
	}
	return answer.Metadata, nil
}

func (c *catalog) configure(ctx context.Context) error {
	if c.settings != nil {
		return nil
	}
	route := "/config"
	if c.warehouse != "" {
		route += "?warehouse=" + escape(c.warehouse)
	}
	var answer struct{ Defaults, Overrides settings }
	if err := c.get(ctx, route, &answer); err != nil {
		return fmt.Errorf("asking for the catalogue's settings: %w", err)
	}
	const unitSeparator = "%1F"
	c.settings = &settings{
		Prefix:    strings.Trim(cmp.Or(answer.Overrides.Prefix, escapePath(c.prefix), answer.Defaults.Prefix), "/"),
		Separator: cmp.Or(answer.Overrides.Separator, answer.Defaults.Separator, unitSeparator),
	}
	return nil
}

// escape leaves only what every server, and a signature, take as it is.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func escapePath(text string) string { return strings.ReplaceAll(escape(text), "%2F", "/") }
