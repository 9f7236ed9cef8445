package clickhouse

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/vector"
)

// A columnType is a type's text, taken apart one level deep: Map(String, Array(Int8))
// has the name Map and the arguments String and Array(Int8).
type columnType struct {
	text, name string
	arguments  []string
}

func parseType(text string) columnType {
	text = strings.TrimSpace(text)
	name, rest, _ := strings.Cut(text, "(")
	t, start, depth := columnType{text: text, name: name}, 0, 0
	for i := 0; i < len(rest); i++ {
		switch c := rest[i]; {
		case c == '\'' || c == '`':
			_, after := unquote(rest[i:])
			i = len(rest) - len(after) - 1
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case c == ')' || c == ',' && depth == 0:
			t.arguments = append(t.arguments, strings.TrimSpace(rest[start:i]))
			start = i + 1
		}
	}
	if name == "SimpleAggregateFunction" { // which is stored as its values are
		return t.inner(1)
	}
	return t
}

// argument returns "" for one that is missing.
func (t columnType) argument(i int) string {
	if i >= len(t.arguments) {
		return ""
	}
	return t.arguments[i]
}

func (t columnType) inner(i int) columnType { return parseType(t.argument(i)) }

func (t columnType) number(i int) int {
	n, _ := strconv.Atoi(t.argument(i))
	return n
}

// width returns the bytes of a type whose name ends in its bits, or 0.
func (t columnType) width() int {
	bits, _ := strconv.Atoi(strings.TrimLeftFunc(t.name, unicode.IsLetter))
	return bits / 8
}

// unwrap returns the T of wrapper(T), or else t.
func (t columnType) unwrap(wrapper string) (_ columnType, ok bool) {
	if t.name != wrapper {
		return t, false
	}
	return t.inner(0), true
}

// values returns the T of LowCardinality(Nullable(T)), with either wrapper or none.
func (t columnType) values() columnType {
	t, _ = t.unwrap("LowCardinality")
	t, _ = t.unwrap("Nullable")
	return t
}

// field returns one of a tuple's. Its name may be "".
func (t columnType) field(i int) (name string, _ columnType) {
	text := t.argument(i)
	if strings.HasPrefix(text, "`") {
		name, text = unquote(text)
	} else if word, rest, ok := strings.Cut(text, " "); ok && !strings.Contains(word, "(") {
		name, text = word, rest
	}
	return name, parseType(text)
}

// misfit is the cause for a value that the type cannot hold.
func (t columnType) misfit() error { return fmt.Errorf("does not fit %s", format.Printable(t.text)) }

// The characters that follow a backslash in quotes, and those that they stand for.
const escapeLetters, escaped = "0bfnrt", "\x00\b\f\n\r\t"

// unquote reads the string or the name that a text starts with.
func unquote(text string) (content, rest string) {
	var read []byte
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return string(read), text[i+1:]
		} else if c == '\\' && i+1 < len(text) {
			i++
			c = text[i]
			if letter := strings.IndexByte(escapeLetters, c); letter >= 0 {
				c = escaped[letter]
			}
		}
		read = append(read, c)
	}
	return string(read), ""
}

func quote(text, mark string) string {
	return mark + strings.NewReplacer(`\`, `\\`, mark, `\`+mark, "\x00", `\0`, "\n", `\n`).Replace(text) + mark
}

func quoteName(name string) string { return quote(name, "`") }

func quoteText(text string) string { return quote(text, "'") }

// ownType returns the type that keeps a field's values, of those that a server has.
func ownType(field arrow.Field, has func(typeName string) bool) string {
	pairs, _ := field.Type.(*arrow.MapType)
	fields, _ := field.Type.(*arrow.StructType)
	switch {
	case !has("Map") && (pairs != nil || fields != nil): // such a server would split a list of tuples into columns
		return "Nullable(String)"
	case pairs != nil && !vector.KindOf(pairs.KeyType()).Nested():
		return fmt.Sprintf("Map(%s, %s)", scalarType(format.TypeOf(pairs.KeyField()), has), ownType(pairs.ItemField(), has))
	case vector.KindOf(field.Type) == vector.List:
		return "Array(" + ownType(field.Type.(arrow.NestedType).Fields()[0], has) + ")"
	case fields != nil && len(fields.Fields()) > 0:
		var elements []string
		for _, field := range fields.Fields() {
			elements = append(elements, quoteName(field.Name)+" "+ownType(field, has))
		}
		return "Tuple(" + strings.Join(elements, ", ") + ")"
	default:
		return "Nullable(" + scalarType(format.TypeOf(field), has) + ")"
	}
}

func scalarType(t arrow.DataType, has func(typeName string) bool) string {
	either := func(recent, old string) string {
		if has(parseType(recent).name) {
			return recent
		}
		return old
	}
	switch t := t.(type) {
	case *arrow.BooleanType:
		return either("Bool", "UInt8")
	case *arrow.Decimal128Type:
		return fmt.Sprintf("Decimal(%d, %d)", t.Precision, t.Scale)
	case *arrow.Date32Type:
		return either("Date32", "Date")
	case *arrow.TimestampType:
		return either(fmt.Sprintf("DateTime64(%d, 'UTC')", digitsOf(t.Unit)), "DateTime('UTC')")
	case *format.UUIDType:
		return "UUID"
	}
	switch bits := strconv.Itoa(8 * vector.KindOf(t).Width()); {
	case arrow.IsSignedInteger(t.ID()):
		return "Int" + bits
	case arrow.IsUnsignedInteger(t.ID()):
		return "UInt" + bits
	case value.IsFloat(t):
		return "Float" + bits
	default:
		return "String"
	}
}

var _ twin.Teller = (*target)(nil)

// TwinKind says how to read CSV for a column. A DateTime takes times with an offset and
// without, which only inference tells apart.
func (*target) TwinKind(columnType string) twin.Kind {
	switch parseType(columnType).values().name {
	case "Bool":
		return twin.Bool
	case "Int8", "UInt8":
		return twin.Flag
	case "Int16", "UInt16", "Int32", "UInt32", "Int64":
		return twin.Integer
	case "UInt64", "Int128", "UInt128", "Int256", "UInt256", "Decimal":
		return twin.Decimal
	case "Float32":
		return twin.Numeral
	case "Float64":
		return twin.Double
	case "Date", "Date32":
		return twin.Date
	case "DateTime", "DateTime64":
		return twin.Inferred
	case "String":
		return twin.Dated
	default:
		return twin.Text
	}
}
