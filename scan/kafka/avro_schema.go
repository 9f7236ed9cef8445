package kafka

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/twmb/avro"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/vector"
)

// An avroType is a part of a writer's schema.
type avroType struct {
	shape arrow.DataType
	parts int // of the shape, at all depths
	// write turns the next value into JSON that reads back as the shape, with nothing lost.
	write func(*transcoder)
}

// A type that uses another twice, which does likewise, and so on, stays JSON text past this.
const mostParts = 1 << 14

// A compiler knows the named types so far.
type compiler struct {
	named   map[string]*avroType
	unknown string // a name that is none of those
}

func compile(root *avro.SchemaNode) (*avroType, error) {
	c := compiler{named: map[string]*avroType{}}
	t := c.compile(root, "")
	if c.unknown != "" {
		return nil, fmt.Errorf("the type %q is not defined", c.unknown)
	}
	return t, nil
}

func (c *compiler) compile(n *avro.SchemaNode, namespace string) *avroType {
	t := &avroType{shape: jsontype.Mixed, parts: 1} // which is what a record finds that has itself inside
	if n.Type == "record" || n.Type == "error" || n.Type == "enum" || n.Type == "fixed" {
		name := qualify(n.Name, n.Namespace)
		c.named[name], namespace = t, name[:max(strings.LastIndexByte(name, '.'), 0)]
	}
	inner := func(n *avro.SchemaNode) *avroType {
		part := c.compile(n, namespace)
		t.parts += part.parts
		return part
	}
	switch n.Type {
	case "record", "error":
		t.shape, t.write = recordOf(n.Fields, inner)
	case "union":
		t.shape, t.write = unionOf(n.Branches, inner)
	case "array":
		item := inner(n.Items)
		t.shape, t.write = arrow.ListOf(item.shape), func(x *transcoder) { x.blocks("[]", item) }
	case "map":
		value := inner(n.Values)
		t.shape, t.write = arrow.MapOf(arrow.BinaryTypes.String, value.shape), func(x *transcoder) { x.blocks("{}", value) }
	case "enum":
		t.shape, t.write = arrow.BinaryTypes.String, func(x *transcoder) {
			if i, ok := x.index(len(n.Symbols)); ok {
				x.text = format.JSONString(x.text, []byte(n.Symbols[i]))
			}
		}
	case "null":
		t.shape, t.write = arrow.Null, func(x *transcoder) { x.text = append(x.text, "null"...) }
	case "boolean":
		t.shape, t.write = arrow.FixedWidthTypes.Boolean, func(x *transcoder) { x.text = strconv.AppendBool(x.text, x.word(1) != 0) }
	case "float":
		t.shape, t.write = arrow.PrimitiveTypes.Float32, (*transcoder).float
	case "double":
		t.shape, t.write = arrow.PrimitiveTypes.Float64, (*transcoder).double
	case "string":
		t.shape, t.write = arrow.BinaryTypes.String, (*transcoder).string
	case "int", "long":
		t.shape, t.write = integerOf(n)
	case "bytes", "fixed":
		t.shape, t.write = bytesOf(n)
	default:
		for _, name := range []string{qualify(n.Type, namespace), n.Type} {
			if named := c.named[name]; named != nil {
				return named
			}
		}
		c.unknown = n.Type
	}
	if t.parts > mostParts {
		t.shape, t.parts = jsontype.Mixed, 1
	}
	return t
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func recordOf(of []avro.SchemaField, compile func(*avro.SchemaNode) *avroType) (arrow.DataType, func(*transcoder)) {
	fields, keys, types := make([]arrow.Field, len(of)), make([]string, len(of)), make([]*avroType, len(of))
	for i := range of {
		keys[i], types[i] = ","[:min(i, 1)]+format.JSONKey(of[i].Name), compile(&of[i].Type)
		fields[i] = arrow.Field{Name: of[i].Name, Type: types[i].shape, Nullable: true}
	}
	return arrow.StructOf(fields...), func(x *transcoder) {
		x.text = append(x.text, '{')
		for i, t := range types {
			x.text = append(x.text, keys[i]...)
			x.value(t)
		}
		x.text = append(x.text, '}')
	}
}

// unionOf has the shape of its one branch that is not null. With more it stays JSON text.
func unionOf(of []avro.SchemaNode, compile func(*avro.SchemaNode) *avroType) (shape arrow.DataType, _ func(*transcoder)) {
	branches := make([]*avroType, len(of))
	shape = arrow.Null
	for i := range of {
		branches[i] = compile(&of[i])
		if shape.ID() == arrow.NULL {
			shape = branches[i].shape
		} else if of[i].Type != "null" {
			shape = jsontype.Mixed
		}
	}
	return shape, func(x *transcoder) {
		if i, ok := x.index(len(branches)); ok {
			x.value(branches[i])
		}
	}
}

// integerOf ignores a logical type that does not suit its type, as the specification asks.
func integerOf(n *avro.SchemaNode) (arrow.DataType, func(*transcoder)) {
	quoted := func(spell func(dst []byte, ticks int64) []byte) func(*transcoder) {
		return func(x *transcoder) { x.text = append(spell(append(x.text, '"'), x.long()), '"') }
	}
	kind, unitName, _ := strings.Cut(strings.Replace(n.LogicalType, "local-", "local_", 1), "-")
	unit, isTimed := map[string]arrow.TimeUnit{"millis": arrow.Millisecond, "micros": arrow.Microsecond, "nanos": arrow.Nanosecond}[unitName]
	switch isLong := n.Type == "long"; {
	case n.LogicalType == "date" && !isLong:
		return arrow.FixedWidthTypes.Date32, func(x *transcoder) { x.text = append(format.Date(append(x.text, '"'), x.int()), '"') }
	case n.LogicalType == "time-millis" && !isLong, n.LogicalType == "time-micros" && isLong:
		return arrow.FixedWidthTypes.Time64us, quoted(func(dst []byte, ticks int64) []byte { return format.Time(dst, ticks, unit) })
	case isTimed && isLong && (kind == "timestamp" || kind == "local_timestamp"):
		t := &arrow.TimestampType{Unit: max(unit, arrow.Microsecond)}
		if kind == "timestamp" {
			t.TimeZone = "UTC"
		}
		return t, quoted(func(dst []byte, ticks int64) []byte { return format.Timestamp(dst, ticks, unit, t.TimeZone != "") })
	case isLong:
		return arrow.PrimitiveTypes.Int64, func(x *transcoder) { x.text = format.Int(x.text, x.long()) }
	default:
		return arrow.PrimitiveTypes.Int32, func(x *transcoder) { x.text = format.Int(x.text, int64(x.int())) }
	}
}

func bytesOf(n *avro.SchemaNode) (arrow.DataType, func(*transcoder)) {
	const uuidBytes = 16
	read := (*transcoder).bytes
	if n.Type == "fixed" {
		read = func(x *transcoder) []byte { return x.take(int64(n.Size)) }
	}
	switch {
	case n.LogicalType == "decimal" && n.Precision > 0 && n.Precision <= format.MaxLongDecimal:
		shape := jsontype.Mixed
		if n.Precision <= vector.MaxDecimal {
			shape = &arrow.Decimal128Type{Precision: int32(n.Precision), Scale: int32(n.Scale)}
		}
		return shape, func(x *transcoder) { x.decimal(read(x), n.Precision, n.Scale) }
	case n.LogicalType == "uuid" && n.Size == uuidBytes:
		return arrow.BinaryTypes.String, func(x *transcoder) {
			x.text = append(x.text, '"')
			for _, size := range [...]int64{4, 2, 2, 2, 6} {
				x.text = append(hex.AppendEncode(x.text, x.take(size)), '-')
			}
			x.text[len(x.text)-1] = '"'
		}
	default:
		return arrow.BinaryTypes.Binary, func(x *transcoder) { x.binary(read(x)) }
	}
}
