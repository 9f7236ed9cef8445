package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/internal/format"
)

// parseURL keeps every part of a password out of its errors, and refuses URLs in
// which a part could pass for the host or database that later errors name.
func parseURL(url string) (*pgconn.Config, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("a PostgreSQL URL starts with postgres://")
	}
	misplaced := errors.New("the PostgreSQL URL is malformed or ambiguous; " +
		"in names and passwords write @ as %40, / as %2F, ? as %3F, # as %23, & as %26 and % as %25")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if strings.ContainsAny(rest[:at], "@/?#") {
			return nil, misplaced
		}
		rest = rest[at+1:]
	}
	config, err := pgconn.ParseConfig(url)
	if err == nil {
		return config, nil
	}
	// Report the fault only if it shows without the secrets.
	public := regexp.MustCompile(`(?is)[?&][^=&]*password.*`).ReplaceAllString(rest, "")
	if _, err := pgconn.ParseConfig(scheme + "://" + public); err != nil {
		if _, cause, ok := strings.Cut(err.Error(), "`: "); ok { // what comes before repeats the URL
			return nil, fmt.Errorf("the PostgreSQL URL: %s", cause)
		}
	}
	return nil, misplaced
}

// parseTable takes a name apart. It may have no schema.
func parseTable(text string) (schema, bare string, err error) {
	const part = `("(?:[^"]|"")+"|[^."][^.]*)`
	match := regexp.MustCompile(`^(?:` + part + `\.)?` + part + `$`).FindStringSubmatch(text)
	if match == nil {
		return "", "", fmt.Errorf("%q is neither a table's name nor schema.table", text)
	}
	for i, part := range match[1:] {
		if part == "" {
			continue
		} else if part[0] == '"' {
			match[1+i] = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		}
		if err := checkName(match[1+i]); err != nil {
			return "", "", err
		}
	}
	return match[1], match[2], nil
}

func nameIn(schema, bare string) sqljob.Name {
	if schema == "" {
		return sqljob.Name{Bare: bare, Quoted: quote(bare)}
	}
	return sqljob.Name{Bare: bare, Quoted: quote(schema) + "." + quote(bare)}
}

// checkName refuses names that the server would cut short.
func checkName(name string) error {
	const longest = 63
	switch {
	case len(name) > longest:
		return fmt.Errorf("the name %q is longer than PostgreSQL's %d bytes", name, longest)
	case name == "" || strings.ContainsRune(name, 0):
		return fmt.Errorf("PostgreSQL does not allow the name %q", name)
	default:
		return nil
	}
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// columnsFor returns the columns of a new table.
func columnsFor(schema *arrow.Schema) (columns []bridge.Column) {
	for _, field := range schema.Fields() {
		columns = append(columns, bridge.Column{Name: field.Name, Type: typeFor(format.TypeOf(field))})
	}
	return columns
}

// typeFor returns the narrowest column type for the values of t.
func typeFor(t arrow.DataType) string {
	switch t.ID() {
	case arrow.BOOL:
		return "boolean"
	case arrow.INT8, arrow.INT16, arrow.UINT8:
		return "smallint"
	case arrow.INT32, arrow.UINT16:
		return "integer"
	case arrow.INT64, arrow.UINT32:
		return "bigint"
	case arrow.UINT64:
		return "numeric(20,0)"
	case arrow.FLOAT16, arrow.FLOAT32:
		return "real"
	case arrow.FLOAT64:
		return "double precision"
	case arrow.DECIMAL128:
		d := t.(*arrow.Decimal128Type)
		return fmt.Sprintf("numeric(%d,%d)", d.Precision, d.Scale)
	case arrow.DATE32:
		return "date"
	case arrow.TIME32, arrow.TIME64:
		return "time without time zone"
	case arrow.TIMESTAMP:
		if t.(*arrow.TimestampType).TimeZone != "" {
			return "timestamp with time zone"
		}
		return "timestamp without time zone"
	case arrow.INTERVAL_MONTH_DAY_NANO:
		return "interval"
	case arrow.STRING, arrow.NULL:
		return "text"
	case arrow.LIST, arrow.MAP, arrow.STRUCT, arrow.SPARSE_UNION:
		return "jsonb"
	default:
		if format.IsUUID(t) {
			return "uuid"
		}
		return "bytea"
	}
}
