package clickhouse

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/lazy"
	"github.com/sluice/sluice/internal/wording"
)

// A table is a row of system.tables. Old servers leave some fields empty.
type table struct {
	Name, UUID, Engine string
	Clauses            string      `json:"engine_full"` // from the engine's name to its settings
	Definition         string      `json:"create_table_query"`
	Rows               json.Number `json:"total_rows"`
	Views              []string    `json:"dependencies_table"` // the materialized ones that its inserts feed
}

// stamp is "" in a database that gives its tables no identity.
func (t table) stamp() string {
	if strings.Trim(t.UUID, "0-") == "" {
		return ""
	}
	return t.UUID
}

func (t table) isMergeTree() bool { return strings.HasSuffix(t.Engine, "MergeTree") }

// isShared reports whether several servers have the table.
func (t table) isShared() bool {
	return strings.HasPrefix(t.Engine, "Replicated") || strings.HasPrefix(t.Engine, "Shared")
}

// storesRows is false for engines that pass them on, such as Distributed and Null.
func (t table) storesRows() bool {
	return t.isMergeTree() || strings.HasSuffix(t.Engine, "Log") || t.Engine == "Memory"
}

func (t table) mergesRows() bool {
	return t.isMergeTree() && !slices.Contains([]string{"MergeTree", "ReplicatedMergeTree", "SharedMergeTree"}, t.Engine)
}

// keepsCount reports whether the table has just as many rows as it has taken.
func (t table) keepsCount() bool {
	return t.storesRows() && !t.mergesRows() && !strings.Contains(t.Clauses, " TTL ")
}

var numericSetting = lazy.Regexp(`(?: SETTINGS|,) (\w+) = '?(\d+)`)

// setting returns one that the table has of its own.
func (t table) setting(name string) (n int64, ok bool) {
	for _, match := range numericSetting().FindAllStringSubmatch(t.Clauses, -1) {
		if match[1] == name {
			n, err := strconv.ParseInt(match[2], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}

func (c *client) qualified(name string) string { return quoteName(c.database) + "." + quoteName(name) }

// tables returns those of the database that meet a condition.
func (c *client) tables(ctx context.Context, condition string) ([]table, error) {
	return ask[table](ctx, c, "SELECT * FROM system.tables WHERE database = %s AND (%s)", quoteText(c.database), condition)
}

// describe gives a table without a name if there is none such.
func (c *client) describe(ctx context.Context, name string) (table, error) {
	tables, err := c.tables(ctx, "name = "+quoteText(name))
	if len(tables) == 0 {
		return table{}, err
	}
	return tables[0], nil
}

// count goes by the server's own note if it has one, which needs no privilege and
// includes the rows that a policy hides.
func (c *client) count(ctx context.Context, t table) (int64, error) {
	if t.Rows != "" {
		return t.Rows.Int64()
	}
	return c.askNumber(ctx, "SELECT toString(count()) AS value FROM %s", c.qualified(t.Name))
}

// A column is a row of system.columns.
type column struct {
	Name, Type   string
	DefaultKind  string      `json:"default_kind"`
	Default      string      `json:"default_expression"`
	IsPartitions json.Number `json:"is_in_partition_key"`
}

// Columns leaves out those that the server computes.
func (s *session) Columns(ctx context.Context) (columns []bridge.Column, err error) {
	s.table, err = s.describe(ctx, s.request.Table)
	switch {
	case err != nil:
		return nil, err
	case s.table.Name == "" && s.request.Create:
		if columns, err = s.create(ctx); err != nil || s.request.DryRun {
			return columns, err
		} else if s.table, err = s.describe(ctx, s.request.Table); err != nil {
			return nil, err
		}
	case s.table.Name == "":
		return nil, wording.Errorf("database %q has no such table, or user %q may not see it; --create makes it", s.database, s.User)
	}
	s.columns, err = ask[column](ctx, &s.client, "SELECT * FROM system.columns WHERE database = %s AND table = %s",
		quoteText(s.database), quoteText(s.request.Table))
	columns = nil
	for _, c := range s.columns {
		if c.DefaultKind != "MATERIALIZED" && c.DefaultKind != "ALIAS" {
			columns = append(columns, bridge.Column{Name: c.Name, Type: c.Type})
		}
	}
	return columns, err
}

// define returns the columns that keep a schema's values, and their SQL.
func (s *session) define(ctx context.Context, schema *arrow.Schema) (columns []bridge.Column, definitions []string, _ error) {
	recent, err := s.names(ctx, "data_type_families", []string{"Bool", "Date32", "DateTime64", "Map"})
	columns = ownColumns(schema, func(name string) bool { return slices.Contains(recent, name) })
	for _, c := range columns {
		definitions = append(definitions, quoteName(c.Name)+" "+c.Type)
	}
	return columns, definitions, err
}

// create makes a table that keeps tokens, unless this is a dry run.
func (s *session) create(ctx context.Context) ([]bridge.Column, error) {
	columns, definitions, err := s.define(ctx, s.request.Schema)
	if err != nil || s.request.DryRun {
		return columns, err
	}
	settings := ""
	if s.takesToken {
		settings = fmt.Sprintf(" SETTINGS %s = %d", windowSetting, ownWindow)
	}
	return columns, s.run(ctx, "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = MergeTree ORDER BY tuple()%s",
		s.qualified(s.request.Table), strings.Join(definitions, ", "), settings)
}

// AddColumns is for --add-columns. A dry run only imagines them.
func (s *session) AddColumns(ctx context.Context, fields []arrow.Field) ([]bridge.Column, error) {
	if !s.table.storesRows() {
		return nil, fmt.Errorf("a table of the engine %s passes its rows on, so add them wherever those go", s.Safe(s.table.Engine))
	}
	imagined, definitions, err := s.define(ctx, arrow.NewSchema(fields, nil))
	if err == nil && !s.request.DryRun {
		imagined = nil
		err = s.run(ctx, "ALTER TABLE %s ADD COLUMN %s", s.qualified(s.table.Name), strings.Join(definitions, ", ADD COLUMN "))
	}
	if err != nil {
		return nil, err
	}
	columns, err := s.Columns(ctx)
	return append(columns, imagined...), err
}

// Inspect calls no table empty that passes its rows on.
func (s *session) Inspect(ctx context.Context) (bridge.Standing, error) {
	t, err := s.describe(ctx, s.request.Table)
	standing := bridge.Standing{Stamp: t.stamp()}
	if err != nil || !t.storesRows() {
		return standing, err
	}
	rows, err := s.count(ctx, t)
	standing.Empty = rows == 0 && err == nil
	if codeOf(err) == accessDenied {
		return standing, nil
	}
	return standing, err
}
