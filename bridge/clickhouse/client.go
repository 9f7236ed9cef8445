package clickhouse

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge/internal/web"
	"github.com/sluice/sluice/internal/lazy"
)

// A client runs statements.
type client struct {
	*target
	parameters url.Values // the settings, for statements that change something
	takesToken bool       // as servers do from 22.2 on
}

const tokenSetting = "insert_deduplication_token"

// ownSettings keep the server from changing rows, and from replying before it has them.
func ownSettings() map[string]string {
	return map[string]string{
		"async_insert": "0", "distributed_foreground_insert": "1", "insert_distributed_sync": "1",
		"insert_deduplicate": "1", "deduplicate_insert": "enable", "materialized_views_ignore_errors": "0",
		"input_format_native_allow_types_conversion": "0", "input_format_skip_unknown_fields": "0",
		"flatten_nested": "0", // or a table that is made could have other columns than were asked for
	}
}

func refuseOwnSettings(settings map[string]*string) error {
	for name := range settings {
		if ownSettings()[name] != "" || name == tokenSetting {
			return fmt.Errorf("the URL cannot change the setting %s, with which rows could be lost, changed or doubled", name)
		}
	}
	return nil
}

// chooseSettings leaves out those that the server lacks, and so would refuse.
func (c *client) chooseSettings(ctx context.Context) error {
	wanted := ownSettings()
	for name, text := range c.settings {
		wanted[name] = *text
	}
	known, err := c.names(ctx, "settings", append(slices.Sorted(maps.Keys(wanted)), tokenSetting))
	if err != nil {
		return err
	}
	c.parameters, c.takesToken = url.Values{}, slices.Contains(known, tokenSetting)
	for name, text := range wanted {
		if slices.Contains(known, name) {
			c.parameters.Set(name, text)
		} else if c.settings[name] != nil {
			return fmt.Errorf("the server has no setting %s", name)
		}
	}
	return nil
}

// deduplicating returns the parameters of an INSERT that goes by a token, or by nothing
// if that is "". Left to itself, the server would drop a second packet with equal rows.
func (c *client) deduplicating(token string) url.Values {
	parameters := maps.Clone(c.parameters)
	if token != "" {
		parameters.Set(tokenSetting, token)
		return parameters
	}
	for name, off := range map[string]string{"insert_deduplicate": "0", "deduplicate_insert": "disable"} {
		if parameters.Has(name) {
			parameters.Set(name, off)
		}
	}
	return parameters
}

// names returns those of some names that a system table lists.
func (c *client) names(ctx context.Context, table string, names []string) (known []string, _ error) {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, quoteText(name))
	}
	rows, err := ask[struct{ Name string }](ctx, c, "SELECT name FROM system.%s WHERE name IN (%s)", table, strings.Join(quoted, ", "))
	for _, row := range rows {
		known = append(known, row.Name)
	}
	return known, err
}

// ask returns the rows of a query.
func ask[Row any](ctx context.Context, c *client, format string, arguments ...any) (rows []Row, _ error) {
	a, err := c.post(ctx, web.AskTime, url.Values{}, fmt.Appendf(nil, format+" FORMAT JSONEachRow", arguments...))
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(a.Body) {
		var row Row
		if json.Unmarshal(line, &row) != nil {
			return nil, c.refusal(a)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// askValue returns the text of a query's one column, which is named value, or "" if it has no row.
func (c *client) askValue(ctx context.Context, format string, arguments ...any) (string, error) {
	rows, err := ask[struct{ Value string }](ctx, c, format, arguments...)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0].Value, nil
}

// askNumber is askValue for an integer.
func (c *client) askNumber(ctx context.Context, format string, arguments ...any) (int64, error) {
	text, err := c.askValue(ctx, format, arguments...)
	n, _ := strconv.ParseInt(text, 10, 64)
	return n, err
}

// run runs a statement that gives no rows.
func (c *client) run(ctx context.Context, format string, arguments ...any) error {
	_, err := c.change(ctx, maps.Clone(c.parameters), fmt.Appendf(nil, format, arguments...))
	return err
}

// change makes a request that succeeds without a word.
func (c *client) change(ctx context.Context, parameters url.Values, body ...[]byte) (web.Answer, error) {
	a, err := c.post(ctx, c.timeout, parameters, body...)
	if err == nil && len(a.Body) > 0 {
		err = c.refusal(a)
	}
	return a, err
}

func (c *client) post(ctx context.Context, limit time.Duration, parameters url.Values, body ...[]byte) (web.Answer, error) {
	parameters.Set("wait_end_of_query", "1") // or else an error may follow the status 200
	header := http.Header{"User-Agent": {"sluice"}}
	a, err := c.Exchange(ctx, limit, http.MethodPost, c.server.String()+"/?"+parameters.Encode(), header, body...)
	if err == nil && a.Code != http.StatusOK {
		err = c.refusal(a)
	}
	return a, err
}

// An exception is an error of the server's own.
type exception struct {
	code int
	text string
}

func (e *exception) Error() string { return e.text }

// The codes of exceptions that need more than a message.
const (
	unknownTable       = 60
	tooManyParts       = 252
	violatedConstraint = 469
	accessDenied       = 497
)

// codeOf returns 0 for an error that is no exception.
func codeOf(err error) int {
	if e, ok := errors.AsType[*exception](err); ok {
		return e.code
	}
	return 0
}

var exceptionCode = lazy.Regexp(`Code: (\d+)`)

// refusal is the error for an answer that tells of no success.
func (c *client) refusal(a web.Answer) error {
	match := exceptionCode().FindSubmatch(a.Body)
	if match == nil {
		return c.Unexpected(a)
	}
	e := &exception{text: c.Safe(string(a.Body))}
	e.code, _ = strconv.Atoi(string(match[1]))
	switch e.code {
	case tooManyParts:
		if strings.Contains(e.text, "max_partitions_per_insert_block") {
			return fmt.Errorf("sort the rows by the table's partition key with ORDER BY, or add "+
				"setting.max_partitions_per_insert_block=N to the URL: %w", e)
		}
		return web.Transient(e)
	case 159, 202, 241, 439, 473, 745, // overload: of time, queries, memory, threads, locks or the processor
		216,      // an earlier try is still running
		236, 394, // a shutdown
		203, 209, 210, 279, 499, // the server's own connections
		225, 242, 285, 286, 319, 999: // Keeper, or a quorum
		return web.Transient(e)
	default:
		return e
	}
}

// isRefusedAtOnce reports whether an INSERT gets an exception before it writes anything.
func isRefusedAtOnce(code int) bool {
	switch code {
	case unknownTable, 81, 16, 53, // the table, its database or its columns have changed
		accessDenied, 192, 193, 194, 195, 516, 164, 452, // the user may not do it, or not with these settings
		202, tooManyParts, violatedConstraint:
		return true
	default:
		return false
	}
}
