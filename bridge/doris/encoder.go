package doris

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
)

const defaultTimeout = 10 * time.Minute

// NewEncoder returns an encoder of batches with the given schema. The Data of each
// packet is the whole body of one PUT to /api/DATABASE/TABLE/_stream_load, which needs
// the header that is returned, a login and a label.
//
// columns has the table's column for each of the schema's, with its type as DESC
// prints it, such as "decimal(12,2)". Nil stands for columns of the schema's names that
// keep every value. Timestamps that have a zone are written as the time in zone, or in
// UTC if that is nil.
func NewEncoder(schema *arrow.Schema, columns []bridge.Column, zone *time.Location) (bridge.Encoder, http.Header, error) {
	schema = value.InVectors(schema)
	if columns == nil {
		columns = ownColumns(schema)
	}
	layout, header, err := layoutOf(schema, columns, cmp.Or(zone, time.UTC))
	if err != nil {
		return nil, nil, err
	}
	return layout.NewEncoder(), header, nil
}

// ownColumns stands in for a table that is not known.
func ownColumns(schema *arrow.Schema) (columns []bridge.Column) {
	for _, field := range schema.Fields() {
		columns = append(columns, bridge.Column{Name: field.Name, Type: ownType(format.TypeOf(field))})
	}
	return columns
}

func layoutOf(schema *arrow.Schema, columns []bridge.Column, zone *time.Location) (*bridge.Layout, http.Header, error) {
	if len(columns) != schema.NumFields() || len(columns) == 0 {
		return nil, nil, fmt.Errorf("cannot encode %d columns for %d", schema.NumFields(), len(columns))
	}
	layout, names, opening := new(bridge.Layout), make([]string, len(columns)), "{"
	for i, field := range schema.Fields() {
		name := columns[i].Name
		if err := checkName(name); err != nil {
			return nil, nil, err
		}
		cell := bridge.Cell{Column: field.Name, Null: "null", Prefix: opening + format.JSONKey(name)}
		cell.Append = parseType(columns[i].Type).writer(format.TypeOf(field), zone)
		if cell.Append == nil {
			return nil, nil, value.Inconvertible(field, format.Printable(columns[i].Type))
		}
		layout.Cells, names[i], opening = append(layout.Cells, cell), "`"+strings.ReplaceAll(name, "`", "``")+"`", ","
	}
	layout.Cells[len(columns)-1].Suffix = "}\n"
	return layout, loadHeader(names, zone), value.CheckDistinct(schema)
}

func checkName(name string) error {
	switch lower := strings.ToLower(name); {
	case name == "" || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("column %q: a header cannot hold this name", name)
	case lower == "__op" || strings.HasPrefix(lower, "__doris_"):
		return fmt.Errorf("column %q: the server would take it for an order, such as to delete the row", name)
	default:
		return nil
	}
}
