package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan/internal/lake"
)

// A schema's types are parsed when they are needed, so that one which has been dropped refuses nothing.
type schema struct {
	ID     int     `json:"schema-id"`
	Fields []field `json:"fields"`
}

type field struct {
	ID       int32           `json:"id"`
	Name     string          `json:"name"`
	Required bool            `json:"required"`
	Type     json.RawMessage `json:"type"`
	Default  json.RawMessage `json:"initial-default"`
}

type nestedType struct {
	Kind      string          `json:"type"`
	Fields    []field         `json:"fields"`
	ElementID int32           `json:"element-id"`
	Element   json.RawMessage `json:"element"`
	KeyID     int32           `json:"key-id"`
	Key       json.RawMessage `json:"key"`
	ValueID   int32           `json:"value-id"`
	Value     json.RawMessage `json:"value"`
}

// A nameMapping has, by field id, the names that fields have in files without ids.
type nameMapping map[int32][]string

func parseNameMapping(text string) (nameMapping, error) {
	type mapped struct {
		ID     *int32   `json:"field-id"`
		Names  []string `json:"names"`
		Fields []mapped `json:"fields"`
	}
	if text == "" {
		return nil, nil
	}
	var all []mapped
	if err := json.Unmarshal([]byte(text), &all); err != nil {
		return nil, fmt.Errorf("the property schema.name-mapping.default is damaged: %w", err)
	}
	names := nameMapping{}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Fields...)
		if all[i].ID != nil {
			names[*all[i].ID] = all[i].Names
		}
	}
	return names, nil
}

// columns converts a schema.
func (n nameMapping) columns(s *schema) ([]lake.Field, error) {
	columns := make([]lake.Field, len(s.Fields))
	for i, f := range s.Fields {
		var err error
		if columns[i], err = n.convert(f, 0); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return columns, nil
}

func (n nameMapping) convert(f field, depth int) (converted lake.Field, err error) {
	var name string
	if json.Unmarshal(f.Type, &name) == nil {
		converted.Field, err = primitive(name)
	} else {
		converted, err = n.convertNested(f.Type, depth+1)
	}
	if err != nil {
		return converted, err
	}
	converted.ID, converted.Name, converted.Nullable, converted.Names = f.ID, f.Name, !f.Required, n[f.ID]
	if converted.Default, err = fromJSON(&converted, f.Default); err != nil {
		return converted, fmt.Errorf("the default of %q: %w", f.Name, err)
	}
	return converted, nil
}

func (n nameMapping) convertNested(text json.RawMessage, depth int) (lake.Field, error) {
	var t nestedType
	if depth > lake.MaxDepth {
		return lake.Field{}, lake.ErrTooDeep
	} else if err := json.Unmarshal(text, &t); err != nil {
		return lake.Field{}, fmt.Errorf("its type is damaged: %w", err)
	}
	switch t.Kind {
	case "struct":
	case "list":
		t.Fields = []field{{ID: t.ElementID, Name: "element", Type: t.Element}}
	case "map":
		t.Fields = []field{{ID: t.KeyID, Name: "key", Type: t.Key, Required: true}, {ID: t.ValueID, Name: "value", Type: t.Value}}
	default:
		return lake.Field{}, lake.Unsupported(t.Kind)
	}
	children := make([]lake.Field, len(t.Fields))
	for i, f := range t.Fields {
		var err error
		if children[i], err = n.convert(f, depth); err != nil {
			return lake.Field{}, err
		}
	}
	switch t.Kind {
	case "list":
		return lake.ListOf(children[0]), nil
	case "map":
		return lake.MapOf(children[0], children[1]), nil
	default:
		return lake.StructOf(children...), nil
	}
}

func primitive(name string) (f arrow.Field, err error) {
	const longestFixed = 1 << 20
	var size int
	_, notFixed := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "fixed[%d]", &size)
	switch f.Type = simpleType(name); {
	case f.Type != nil:
	case name == "uuid":
		f.Type, f.Metadata = &arrow.FixedSizeBinaryType{ByteWidth: 16}, format.UUIDMetadata()
	case notFixed == nil && 0 < size && size <= longestFixed:
		f.Type = &arrow.FixedSizeBinaryType{ByteWidth: size}
	default:
		f.Type, err = lake.Decimal(name)
	}
	return f, err
}

func simpleType(name string) arrow.DataType {
	switch name {
	case "unknown":
		return arrow.Null
	case "boolean":
		return arrow.FixedWidthTypes.Boolean
	case "int":
		return arrow.PrimitiveTypes.Int32
	case "long":
		return arrow.PrimitiveTypes.Int64
	case "float":
		return arrow.PrimitiveTypes.Float32
	case "double":
		return arrow.PrimitiveTypes.Float64
	case "date":
		return arrow.FixedWidthTypes.Date32
	case "time":
		return arrow.FixedWidthTypes.Time64us
	case "timestamp":
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case "timestamptz":
		return arrow.FixedWidthTypes.Timestamp_us
	case "timestamp_ns":
		return &arrow.TimestampType{Unit: arrow.Nanosecond}
	case "timestamptz_ns":
		return arrow.FixedWidthTypes.Timestamp_ns
	case "string":
		return arrow.BinaryTypes.String
	case "binary":
		return arrow.BinaryTypes.Binary
	default:
		return nil
	}
}

// wayTo returns a field after the structs that hold it, or nil. Those in lists and maps are not found.
func wayTo(fields []field, id int32, depth int) []field {
	for _, f := range fields {
		if f.ID == id {
			return []field{f}
		}
		var t nestedType
		if f.isNested() && depth < lake.MaxDepth && json.Unmarshal(f.Type, &t) == nil {
			if rest := wayTo(t.Fields, id, depth+1); rest != nil {
				return append([]field{f}, rest...)
			}
		}
	}
	return nil
}

func (f field) isNested() bool { return len(f.Type) > 0 && f.Type[0] == '{' }

// errNoField is for an id that names no field by which rows can be partitioned or deleted.
var errNoField = errors.New("no schema of the table has it")

// alone returns a column that has one primitive field and nothing else, though the field may since
// have been dropped: the field itself, or the structs around it. The first schema that has it counts.
func (n nameMapping) alone(schemas []schema, id int32) (column lake.Field, err error) {
	for _, s := range schemas {
		way := wayTo(s.Fields, id, 0)
		if way == nil || way[len(way)-1].isNested() {
			continue
		}
		column, err = n.convert(way[len(way)-1], 0)
		for _, around := range slices.Backward(way[:len(way)-1]) {
			if err != nil {
				break
			}
			inner := column
			column = lake.StructOf(inner)
			column.ID, column.Name, column.Names = around.ID, around.Name, n[around.ID]
			if !isNull(around.Default) {
				column.Default = []any{inner.Default}
			}
		}
		column.Nullable = true
		return column, err
	}
	return column, errNoField
}

// leafOf returns the primitive field of a column that alone has made.
func leafOf(column *lake.Field) *lake.Field {
	for len(column.Children) > 0 {
		column = &column.Children[0]
	}
	return column
}
