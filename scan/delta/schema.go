package delta

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/scan/internal/lake"
)

// mapping is how the table's columns are found in its files: by "name" or "id" as the schema gives
// those, or by "none" but their own names.
func (m *metadata) mapping() string {
	return strings.ToLower(cmp.Or(m.Configuration["delta.columnMapping.mode"], "none"))
}

// fields returns the table's columns. Each has one of Names, which the log's other parts use too.
func (m *metadata) fields() ([]lake.Field, error) {
	mode := m.mapping()
	if mode != "none" && mode != "name" && mode != "id" {
		return nil, fmt.Errorf("the table's column mapping mode %q is not supported", mode)
	}
	row, err := parseType(json.RawMessage(m.SchemaString), mode != "none", 0)
	if err == nil && (row.Type.ID() != arrow.STRUCT || len(row.Children) == 0) {
		err = errors.New("it has no columns")
	}
	if err == nil {
		err = nested.CheckKeys(row.Type)
	}
	if err != nil {
		return nil, fmt.Errorf("the table's schema: %w", err)
	}
	return row.Children, nil
}

type nestedType struct {
	Type   string `json:"type"`
	Fields []struct {
		Name     string          `json:"name"`
		Type     json.RawMessage `json:"type"`
		Nullable *bool           `json:"nullable"`
		Metadata struct {
			ID           *int32 `json:"delta.columnMapping.id"`
			PhysicalName string `json:"delta.columnMapping.physicalName"`
		} `json:"metadata"`
	} `json:"fields"`
	ElementType json.RawMessage `json:"elementType"`
	KeyType     json.RawMessage `json:"keyType"`
	ValueType   json.RawMessage `json:"valueType"`
	SQLType     json.RawMessage `json:"sqlType"`
}

func parseType(text json.RawMessage, isMapped bool, depth int) (lake.Field, error) {
	var name string
	var t nestedType
	if depth > lake.MaxDepth {
		return lake.Field{}, lake.ErrTooDeep
	} else if json.Unmarshal(text, &name) == nil {
		flat, err := flatType(name)
		return lake.Field{Field: arrow.Field{Type: flat, Nullable: true}}, err
	} else if err := json.Unmarshal(text, &t); err != nil {
		return lake.Field{}, fmt.Errorf("a type is damaged: %w", err)
	}
	var failure error
	inner := func(text json.RawMessage) lake.Field {
		field, err := parseType(text, isMapped, depth+1)
		if err != nil {
			failure, field.Type = cmp.Or(failure, err), arrow.Null
		}
		return field
	}
	var parsed lake.Field
	switch t.Type {
	case "array":
		parsed = lake.ListOf(inner(t.ElementType))
	case "map":
		parsed = lake.MapOf(inner(t.KeyType), inner(t.ValueType))
	case "udt":
		parsed = inner(t.SQLType)
	case "struct":
		fields := make([]lake.Field, len(t.Fields))
		for i, stated := range t.Fields {
			field := inner(stated.Type)
			if failure != nil && depth == 0 {
				return field, fmt.Errorf("column %q: %w", stated.Name, failure)
			}
			field.Name, field.Nullable = stated.Name, stated.Nullable == nil || *stated.Nullable
			field.Names, field.ID = []string{stated.Name}, *cmp.Or(stated.Metadata.ID, new(int32(-1)))
			if isMapped {
				field.Names[0] = cmp.Or(stated.Metadata.PhysicalName, stated.Name)
			}
			fields[i] = field
		}
		parsed = lake.StructOf(fields...)
	default:
		failure = lake.Unsupported(t.Type)
	}
	return parsed, failure
}

func flatType(name string) (arrow.DataType, error) {
	switch kind, _, _ := strings.Cut(name, "("); kind {
	case "boolean":
		return arrow.FixedWidthTypes.Boolean, nil
	case "byte":
		return arrow.PrimitiveTypes.Int8, nil
	case "short":
		return arrow.PrimitiveTypes.Int16, nil
	case "integer":
		return arrow.PrimitiveTypes.Int32, nil
	case "long":
		return arrow.PrimitiveTypes.Int64, nil
	case "float":
		return arrow.PrimitiveTypes.Float32, nil
	case "double":
		return arrow.PrimitiveTypes.Float64, nil
	case "string", "varchar", "char":
		return arrow.BinaryTypes.String, nil
	case "binary":
		return arrow.BinaryTypes.Binary, nil
	case "date":
		return arrow.PrimitiveTypes.Date32, nil
	case "timestamp":
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, nil
	case "timestamp_ntz":
		return &arrow.TimestampType{Unit: arrow.Microsecond}, nil
	case "void":
		return arrow.Null, nil
	case "variant":
		return nil, fmt.Errorf("it needs the reader feature variantType: %w", lake.Unsupported(name))
	default:
		return lake.Decimal(name)
	}
}
