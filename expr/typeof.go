package expr

import (
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
)

func bindTypeOf(e *sql.Expr, args []*node) (*node, error) {
	return constant(e, varchar, []byte(spellType(fieldFor("", args[0])))), nil
}

// typeSpellings has DuckDB's names where they are not sluice's in upper case.
var typeSpellings = map[string]string{
	"null": `"NULL"`, "bool": "BOOLEAN", "string": "VARCHAR", "timestamptz": "TIMESTAMP WITH TIME ZONE",
	"int8": "TINYINT", "int16": "SMALLINT", "int32": "INTEGER", "int64": "BIGINT",
	"uint8": "UTINYINT", "uint16": "USMALLINT", "uint32": "UINTEGER", "uint64": "UBIGINT",
	"float16": "FLOAT", "float32": "FLOAT", "float64": "DOUBLE",
}

// spellType names a field's type as DuckDB does.
func spellType(field arrow.Field) string {
	if format.IsJSON(field) {
		return "JSON"
	} else if field.Type == hugeInteger {
		return "HUGEINT"
	}
	t := format.TypeOf(field)
	switch t := t.(type) {
	case *arrow.BinaryType, *arrow.FixedSizeBinaryType:
		return "BLOB"
	case *arrow.MapType:
		return "MAP(" + spellType(t.KeyField()) + ", " + spellType(t.ItemField()) + ")"
	case arrow.ListLikeType:
		return spellType(t.ElemField()) + "[]"
	case *arrow.StructType:
		var fields []string
		for _, field := range t.Fields() {
			fields = append(fields, lex.Quote(field.Name)+" "+spellType(field))
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	case arrow.TemporalWithUnit:
		if unit := t.TimeUnit(); !isZoned(t) && unit != arrow.Microsecond && t.ID() != arrow.TIME32 {
			return strings.ToUpper(typeName(t) + "_" + unit.String())
		}
	}
	if spelling, ok := typeSpellings[typeName(t)]; ok {
		return spelling
	}
	return strings.ToUpper(typeName(t))
}
