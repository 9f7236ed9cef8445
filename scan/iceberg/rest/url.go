package rest

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

const (
	secureScheme = "iceberg"
	plainScheme  = "iceberg+http"
)

// An address is what a URL says of a catalogue.
type address struct {
	base              string // the URL up to /v1
	warehouse, prefix string
	service           string // to sign for, if any
}

func isURL(path string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(path), "://")
	return found && (scheme == secureScheme || scheme == plainScheme)
}

// parseURL also returns the names of the table's namespaces and its own. Its errors repeat nothing of the URL.
func parseURL(text string) (a address, names []string, err error) {
	errForm := errors.New("name a table of a catalogue as in iceberg://host:port/path/namespace.table?warehouse=name")
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Path == "" || strings.Contains(text, "#") {
		return a, nil, errForm
	}
	parameters, err := url.ParseQuery(u.RawQuery)
	a = address{warehouse: parameters.Get("warehouse"), prefix: parameters.Get("prefix"), service: parameters.Get("sigv4")}
	for _, known := range []string{"warehouse", "prefix", "sigv4"} {
		parameters.Del(known)
	}
	if err != nil || len(parameters) > 0 || u.User != nil {
		return a, nil, errors.New("the URL takes no login, and only the parameters warehouse, prefix and sigv4; " +
			"set ICEBERG_TOKEN, or ICEBERG_CLIENT_ID and ICEBERG_CLIENT_SECRET")
	}
	// The path as it was written, in which %2E is a dot within a name.
	path, _, _ := strings.Cut(text[len(u.Scheme+"://"):], "?")
	last := strings.LastIndexByte(path, '/')
	names = strings.Split(path[last+1:], ".")
	for i := range names {
		names[i], _ = url.PathUnescape(names[i]) // Parse has checked it
	}
	if len(names) < 2 || slices.Contains(names, "") {
		return a, nil, errForm
	}
	a.base = "https://" + path[:last]
	if u.Scheme == plainScheme {
		a.base = "http://" + path[:last]
	}
	return a, names, nil
}
