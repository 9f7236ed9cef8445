package doris

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sluice/sluice/bridge/internal/parameter"
	"github.com/sluice/sluice/internal/lazy"
)

// loadHeader returns the header of a load of some columns, which are quoted.
func loadHeader(columns []string, zone *time.Location) http.Header {
	header := http.Header{}
	for name, text := range map[string]string{
		"Expect": "100-continue", "format": "json", "columns": strings.Join(columns, ","),
		"read_json_by_line": "true",     // for Doris
		"ignore_json_size":  "true",     // for StarRocks
		"group_commit":      "off_mode", // or a table's property may have Doris ignore the label
		"strict_mode":       "true", "max_filter_ratio": "0",
		"timezone": zone.String(), "timeout": strconv.Itoa(int(defaultTimeout.Seconds())),
	} {
		header.Set(name, text)
	}
	return header
}

// reservedHeaders, like those of [loadHeader], decide how the body is read, which of
// its rows are added, or under what label they commit.
var reservedHeaders = []string{
	"authorization", "host", "content-length", "content-encoding", "transfer-encoding",
	"jsonpaths", "json_root", "strip_outer_array", "compress_type", "compression", "hidden_columns", "sql",
	"where", "merge_type", "delete", "negative",
	"label", "two_phase_commit", "enable_merge_commit",
}

var headerParameter = lazy.Regexp(`^header\.([-\w.]+)$`)

// allowHeaders adds a rule for each header.NAME in a URL, and returns the header that those fill.
func allowHeaders(query url.Values, rules map[string]parameter.Rule) (http.Header, error) {
	header, own := http.Header{}, loadHeader(nil, time.UTC)
	for key := range query {
		match := headerParameter().FindStringSubmatch(key)
		if match == nil {
			continue
		}
		name := strings.ToLower(match[1])
		if own.Values(name) != nil || slices.Contains(reservedHeaders, name) {
			return nil, fmt.Errorf("the URL cannot set the header %s, with which rows could be lost, changed or doubled", name)
		}
		rules[key] = parameter.Rule{Wanted: "one line of text, given once", Set: func(text string) bool {
			header.Add(name, text)
			return len(header.Values(name)) == 1 && !strings.ContainsFunc(text, unicode.IsControl)
		}}
	}
	return header, nil
}
