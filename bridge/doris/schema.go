package doris

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/wording"
)

// A description is what a front end tells of a table.
type description struct {
	KeysType   string
	Properties []property
	Exception  string
}

// A property describes a column. Only the latest Doris gives its whole type.
type property struct {
	Name, Type       string
	Precision, Scale string
	Whole            *struct {
		SQL           string
		Length, Scale int
	} `json:"type_desc"`
}

// Columns asks for the table's schema. Without one, it takes the rows' word for it.
func (s *session) Columns(ctx context.Context) (columns []bridge.Column, err error) {
	if !s.readsSchema {
		return ownColumns(s.request.Schema), nil
	}
	table, err := s.describe(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range table.Properties {
		columns = append(columns, bridge.Column{Name: p.Name, Type: s.typeOf(p)})
	}
	switch {
	case columns == nil && s.isBackEnd(ctx):
		return nil, errors.New("the server is a back end, which gives no schema and could drop columns or round values " +
			"unnoticed; name a front end's HTTP port, or else add schema=false to the URL to load without checking values")
	case columns == nil:
		s.notice = "the server gives no schema, so only its strict mode checks the values; nothing checks that the " +
			"table has these columns, or that they keep every digit"
		return ownColumns(s.request.Schema), ctx.Err()
	case table.KeysType == "": // as from StarRocks
		s.notice = "the server does not tell the table's model; one that merges rows by their keys may show fewer than are loaded"
	case table.KeysType != "DUP_KEYS":
		s.notice = "the table merges rows that have the same key, so it may show fewer than are loaded"
	}
	return columns, nil
}

// isBackEnd reports whether the server tells its health as a back end of Doris or StarRocks does.
func (s *session) isBackEnd(ctx context.Context) bool {
	const limit = 3 * time.Second
	a, err := s.do(ctx, limit, http.MethodGet, "/api/health", http.Header{}, nil)
	var health map[string]string // since a struct would take the Status of a load too
	return err == nil && json.Unmarshal(a.Body, &health) == nil && health["msg"] != "" &&
		(health["status"] == "OK" || health["status"] == "Server is not available")
}

// describe returns a zero description if the server has no such service.
func (s *session) describe(ctx context.Context) (table description, err error) {
	a, err := s.get(ctx, s.path(s.request.Table, "_schema"))
	if err != nil {
		return table, err
	}
	var reply struct { // Doris wraps the description, and StarRocks does not
		description
		Code int
		Data json.RawMessage
	}
	var refusal string
	if json.Unmarshal(a.Body, &reply) == nil && json.Unmarshal(reply.Data, &reply.description) != nil && reply.Code != 0 {
		refusal = cmp.Or(strings.Trim(string(reply.Data), `"`), string(a.Body))
	}
	refusal = s.Safe(cmp.Or(reply.Exception, refusal))
	switch denied := cmp.Or(reply.Code, a.Code); {
	case denied == http.StatusUnauthorized || denied == http.StatusForbidden:
		return table, fmt.Errorf("user %q may not read the table's schema: %s; check the password, and grant SELECT on the "+
			"table, or else add schema=false to the URL to load without checking values", s.User, cmp.Or(refusal, s.Safe(string(a.Body))))
	case a.IsBusy():
		return table, s.unexpected(a)
	case refusal != "" && s.request.Create:
		return table, wording.Errorf("%s; --create cannot choose a table's model, partitions and buckets, so make it first", refusal)
	case refusal != "":
		return table, errors.New(refusal)
	case a.Code == http.StatusNotFound || a.Code == http.StatusMethodNotAllowed || a.Code == http.StatusNotImplemented:
		return table, nil
	case a.Code != http.StatusOK || len(reply.Properties) == 0:
		return table, fmt.Errorf("asked for the table's schema, %w; add schema=false to the URL to load without checking values",
			s.unexpected(a))
	default:
		return reply.description, nil
	}
}

// typeOf returns a column's type as [NewEncoder] takes it.
func (s *session) typeOf(p property) string {
	switch name := strings.ToLower(p.Type); {
	case strings.HasPrefix(name, "decimal"):
		return fmt.Sprintf("decimal(%s,%s)", p.Precision, p.Scale)
	case p.Whole != nil && name == "variant" && p.Whole.SQL != "":
		return p.Whole.SQL
	case p.Whole != nil && p.Whole.Length > 0:
		return fmt.Sprintf("%s(%d)", name, p.Whole.Length)
	case name != "datetime" && name != "datetimev2" && name != "timestamptz":
		return name
	case p.Whole != nil:
		return fmt.Sprintf("%s(%d)", name, p.Whole.Scale)
	case s.datetimeScale >= 0:
		return fmt.Sprintf("%s(%d)", name, s.datetimeScale)
	case s.starRocks:
		return fmt.Sprintf("%s(%d)", name, maxTimeScale)
	case name == "datetime": // the first version, which has no fractions
		return name
	default:
		return name + unknownScale
	}
}
