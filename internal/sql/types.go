package sql

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/vector"
)

// ParseColumns reads names and types, as in "id bigint, price decimal(12,2)". The
// types are those of CAST. Its error is an [*Error].
func ParseColumns(text string) (*arrow.Schema, error) {
	p := newParser(text, nil)
	fields := p.fields()
	if err := p.finish("a comma"); err != nil {
		return nil, err
	}
	return arrow.NewSchema(fields, nil), nil
}

func (p *parser) fields() (fields []arrow.Field) {
	seen := map[string]bool{}
	for more := true; more; more = p.Accept(",") && p.Kind != lex.End {
		if p.Kind != lex.Word && p.Kind != lex.Quoted || p.Text == "" {
			p.fail(p.Start, p.Unexpected("a name"))
		} else if seen[p.Text] {
			p.fail(p.Start, fmt.Sprintf("the name %q is given twice", lex.Shorten(p.Text)))
		}
		seen[p.Text] = true
		fields = append(fields, p.field(p.Take().Text))
	}
	return fields
}

// HugeInteger stands where DuckDB has HUGEINT. Only its address tells it from a decimal.
var HugeInteger = decimalType(vector.MaxDecimal, 0)

func decimalType(precision, scale int) arrow.DataType {
	return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
}

// typeNames maps a type's names, of which DuckDB prints the first, to the type. As
// in DuckDB and PostgreSQL, int8 counts bytes.
var typeNames = map[string]arrow.DataType{
	"boolean bool logical":               arrow.FixedWidthTypes.Boolean,
	"tinyint int1":                       arrow.PrimitiveTypes.Int8,
	"smallint int2 short int16":          arrow.PrimitiveTypes.Int16,
	"integer int int4 signed int32":      arrow.PrimitiveTypes.Int32,
	"bigint int8 long int64":             arrow.PrimitiveTypes.Int64,
	"hugeint int128":                     HugeInteger,
	"utinyint uint8":                     arrow.PrimitiveTypes.Uint8,
	"usmallint uint16":                   arrow.PrimitiveTypes.Uint16,
	"uinteger uint32":                    arrow.PrimitiveTypes.Uint32,
	"ubigint uint64":                     arrow.PrimitiveTypes.Uint64,
	"float real float4 float32 float16":  arrow.PrimitiveTypes.Float32,
	"double float8 float64":              arrow.PrimitiveTypes.Float64,
	"decimal numeric dec":                decimalType(18, 3),
	"varchar char character text string": arrow.BinaryTypes.String,
	"blob bytea binary varbinary":        arrow.BinaryTypes.Binary,
	"date":                               arrow.FixedWidthTypes.Date32,
	"time":                               arrow.FixedWidthTypes.Time64us,
	"interval":                           arrow.FixedWidthTypes.MonthDayNanoInterval,
	"time_ns":                            arrow.FixedWidthTypes.Time64ns,
	"timestamp datetime timestamp_us":    &arrow.TimestampType{Unit: arrow.Microsecond},
	"timestamp_s":                        &arrow.TimestampType{Unit: arrow.Second},
	"timestamp_ms":                       &arrow.TimestampType{Unit: arrow.Millisecond},
	"timestamp_ns":                       &arrow.TimestampType{Unit: arrow.Nanosecond},
	"timestamptz":                        arrow.FixedWidthTypes.Timestamp_us,
	"timestamptz_ns":                     arrow.FixedWidthTypes.Timestamp_ns,
}

// dataType reads a type, and also returns it as DuckDB would print it.
func (p *parser) dataType() (t arrow.DataType, spelling string) {
	start := p.Start
	p.depth++
	if p.depth > MaxDepth {
		p.fail(start, TooDeep())
	}
	if p.Is("json") && p.Peek().Is("[") {
		p.Seek(p.Peek().End)
		p.expect("]")
		t, spelling = arrow.ListOfField(format.JSONField("item")), `"json"[]`
	} else if t = p.nestedType(); t == nil {
		t, spelling = p.plainType()
	} else {
		spelling = strings.TrimSpace(p.Source[start:p.Start])
	}
	for depth := p.depth; p.Accept("["); depth++ {
		if p.Kind == lex.Number {
			p.fail(p.Start, "lists of a fixed size are not supported; leave the size out")
		}
		p.expect("]")
		if depth > MaxDepth {
			p.fail(start, TooDeep())
		}
		t, spelling = arrow.ListOf(t), spelling+"[]"
	}
	p.depth--
	return t, spelling
}

// nestedType reads struct(name type, ...), map(type, type) or list(type), with
// round or angle brackets, or else returns nil.
func (p *parser) nestedType() (t arrow.DataType) {
	if !p.Is("struct") && !p.Is("map") && !p.Is("list") {
		return nil
	}
	kind, end := p.Take(), ">"
	if !p.Accept("<") {
		p.expect("(")
		end = ")"
	}
	switch {
	case kind.Is("list"):
		t = arrow.ListOfField(p.field("item"))
	case kind.Is("map"):
		key := p.field("key")
		p.expect(",")
		value := p.field("value")
		t = arrow.MapOfWithMetadata(key.Type, key.Metadata, value.Type, value.Metadata)
	default:
		t = arrow.StructOf(p.fields()...)
	}
	p.expect(end)
	return t
}

// field reads the type of a field.
func (p *parser) field(name string) arrow.Field {
	if p.Is("json") && !p.Peek().Is("[") {
		p.Take()
		return format.JSONField(name)
	}
	field := arrow.Field{Name: name, Nullable: true}
	if p.Accept("uuid") {
		field.Type, field.Metadata = &arrow.FixedSizeBinaryType{ByteWidth: 16}, format.UUIDMetadata()
	} else {
		field.Type, _ = p.dataType()
	}
	return field
}

func (p *parser) plainType() (t arrow.DataType, spelling string) {
	if p.Kind != lex.Word {
		p.fail(p.Start, p.Unexpected("a type"))
		return arrow.BinaryTypes.String, ""
	}
	at := p.Take()
	name, t := findType(at.Text)
	if slices.ContainsFunc(unsupportedTypes, at.Is) {
		p.fail(at.Start, "the type "+at.Text+" is not supported")
	}
	if t == nil {
		known := strings.Fields(strings.Join(slices.Sorted(maps.Keys(typeNames)), " "))
		p.fail(at.Start, fmt.Sprintf("unknown type %q%s", lex.Shorten(at.Text), Suggest(at.Text, known, false)))
		return arrow.BinaryTypes.String, ""
	}
	spelling = at.Text
	if lex.IsKeyword(at.Text) && !at.Is("text") && !at.Is("binary") &&
		(!at.Is("double") || p.Accept("precision")) {
		spelling = strings.ToUpper(name)
	}
	if name == "varchar" {
		p.Accept("varying")
	}
	if sizes := p.typeSizes(); sizes != nil {
		spelling += strings.NewReplacer("[", "(", " ", ", ", "]", ")").Replace(fmt.Sprint(sizes))
		t = sizedType(name, sizes)
		if t == nil {
			p.fail(at.Start, "there is no type "+lex.Shorten(spelling))
			return arrow.BinaryTypes.String, ""
		}
	}
	if name == "timestamp" && (p.Is("with") || p.Is("without")) {
		if p.Take().Is("with") {
			t = &arrow.TimestampType{Unit: t.(*arrow.TimestampType).Unit, TimeZone: "UTC"}
			spelling += " WITH TIME ZONE"
		}
		p.expect("TIME")
		p.expect("ZONE")
	}
	return t, spelling
}

// findType returns the main name of a type, and the type or nil.
func findType(word string) (string, arrow.DataType) {
	for list, t := range typeNames {
		if names := strings.Fields(list); slices.Contains(names, strings.ToLower(word)) {
			return names[0], t
		}
	}
	return "", nil
}

func (p *parser) typeSizes() (sizes []int) {
	if !p.Accept("(") {
		return nil
	}
	for more := true; more; more = p.Accept(",") {
		size, err := strconv.Atoi(p.Text)
		if err != nil || p.Kind != lex.Number {
			p.fail(p.Start, p.Unexpected("a whole number"))
		}
		p.Take()
		sizes = append(sizes, size)
	}
	p.expect(")")
	return sizes
}

// sizedType returns nil if the named type does not come in such a size.
func sizedType(name string, sizes []int) arrow.DataType {
	const float32Bits, float64Bits, nanosecondDigits = 24, 53, 9
	size := sizes[0]
	if name == "decimal" && len(sizes) <= 2 {
		if scale := append(sizes, 0)[1]; 1 <= size && size <= vector.MaxDecimal && scale <= size {
			return decimalType(size, scale)
		}
	}
	switch {
	case len(sizes) > 1:
		return nil
	case name == "varchar":
		return arrow.BinaryTypes.String
	case name == "blob" && 0 < size && size <= math.MaxInt32:
		return &arrow.FixedSizeBinaryType{ByteWidth: size}
	case name == "float" && size <= float32Bits:
		return arrow.PrimitiveTypes.Float32
	case name == "float" && size <= float64Bits:
		return arrow.PrimitiveTypes.Float64
	case name == "timestamp" && size <= nanosecondDigits:
		return &arrow.TimestampType{Unit: arrow.TimeUnit((size + 2) / 3)}
	case name == "timestamptz" && size <= nanosecondDigits:
		return &arrow.TimestampType{Unit: arrow.TimeUnit((size + 2) / 3), TimeZone: "UTC"}
	}
	return nil
}
