package voldemort

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding/ianaindex"
)

// A serializer is how a store writes its keys or its values.
type serializer struct {
	kind    string // identity, string or json
	charset string // of a string; "" is UTF-8
	prefix  string // of json: the schema's version
	schema  jsonType
}

// A jsonType is a type of Voldemort's "json" format, which is binary.
type jsonType struct {
	name   string     // such as int32, list or object
	fields []string   // of an object, in the order of their bytes
	inner  []jsonType // of those, or the one of a list's items
}

type serializerXML struct {
	Type        string    `xml:"type"`
	Compression *struct{} `xml:"compression"`
	Schemas     []struct {
		Version string `xml:"version,attr"`
		Text    string `xml:",chardata"`
	} `xml:"schema-info"`
}

func parseSerializer(x serializerXML) (s serializer, err error) {
	if x.Compression != nil {
		return s, errors.New("compression is not supported")
	}
	latest, text := -1, ""
	for _, schema := range x.Schemas {
		version, prefix := 0, ""
		if schema.Version != "none" {
			if version, err = strconv.Atoi(cmp.Or(schema.Version, "0")); err != nil {
				return s, fmt.Errorf("%q is no version of a schema", schema.Version)
			}
			prefix = string([]byte{byte(version)})
		}
		if version > latest {
			latest, text, s.prefix = version, strings.TrimSpace(schema.Text), prefix
		}
	}
	switch s.kind = strings.TrimSpace(x.Type); s.kind {
	case "identity":
		s.prefix = ""
	case "string":
		s.prefix = ""
		s.charset, err = parseCharset(text)
	case "json":
		var schema any
		if err = json.Unmarshal([]byte(doubleQuoted(text)), &schema); err == nil {
			s.schema, err = parseType(schema)
		}
		if err != nil {
			err = fmt.Errorf("schema %q: %w", text, err)
		}
	default:
		err = fmt.Errorf("serializer %q is not supported, only identity, string and json", s.kind)
	}
	return s, err
}

// parseCharset leaves out the charsets that have variants, since a key in other bytes
// than Java's would never be found.
func parseCharset(name string) (string, error) {
	if slices.Contains([]string{"", "UTF8", "UTF-8"}, strings.ToUpper(name)) {
		return "", nil
	}
	if charset, _ := ianaindex.MIME.Encoding(name); charset != nil {
		standard, _ := ianaindex.MIME.Name(charset)
		for _, family := range []string{"US-ASCII", "ISO-8859-", "windows-125", "UTF-16"} {
			if strings.HasPrefix(standard, family) {
				return standard, nil
			}
		}
	}
	return "", fmt.Errorf("charset %q is not supported", name)
}

// doubleQuoted makes JSON of a schema, whose strings may have single quotes.
func doubleQuoted(schema string) string {
	requote := strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, `"`, `\"`)
	return regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`).ReplaceAllStringFunc(schema, func(s string) string {
		return `"` + requote.Replace(s[1:len(s)-1]) + `"`
	})
}

func parseType(schema any) (t jsonType, err error) {
	var inner []any
	switch schema := schema.(type) {
	case string:
		if _, ok := nulls[schema]; ok && schema != "list" && schema != "object" {
			t.name = schema
		}
	case []any:
		inner = schema
		if len(inner) == 1 {
			t.name = "list"
		}
	case map[string]any:
		t.name, t.fields = "object", slices.SortedFunc(maps.Keys(schema), compareAsJava)
		for _, field := range t.fields {
			inner = append(inner, schema[field])
		}
	}
	if t.name == "" {
		return t, fmt.Errorf("%q is no type", fmt.Sprint(schema))
	}
	t.inner = make([]jsonType, len(inner))
	for i := 0; i < len(inner) && err == nil; i++ {
		t.inner[i], err = parseType(inner[i])
	}
	return t, err
}

func compareAsJava(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

func (t jsonType) String() string {
	switch t.name {
	case "list":
		return "[" + t.inner[0].String() + "]"
	case "object":
		members := make([]string, len(t.fields))
		for i, field := range t.fields {
			members[i] = strconv.Quote(field) + ": " + t.inner[i].String()
		}
		return "{" + strings.Join(members, ", ") + "}"
	default:
		return t.name
	}
}

func (s serializer) String() string {
	if s.kind == "json" {
		return s.schema.String()
	}
	return s.kind
}
