package voldemorttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

var schemas sync.Map // parsed, by their text

// Decode reads a key or a value as a client does, and prints it. The serializer is
// [Identity], [String] or from [JSON], with names in ASCII.
func Decode(serializer, data string) (string, error) {
	schema, isJSON := strings.CutPrefix(strings.TrimSuffix(serializer, "</schema-info>"), "<type>json</type><schema-info>")
	if serializer == String && !utf8.ValidString(data) {
		return "", errors.New("it is not UTF-8")
	} else if !isJSON {
		return data, nil
	}
	parsed, ok := schemas.Load(schema)
	if !ok {
		if err := json.Unmarshal([]byte(schema), &parsed); err != nil {
			return "", err
		}
		schemas.Store(schema, parsed)
	}
	r := reader{rest: data}
	version, value := r.integer(1), r.value(parsed)
	if r.failed || version != 0 || r.rest != "" {
		return "", errors.New("it does not follow " + schema)
	}
	return value, nil
}

// Rows returns what clients get, with keys and values as [Decode] prints them.
func (c *Cluster) Rows(store string) map[string]string {
	c.t.Helper()
	definition, _ := c.store(store)
	rows := make(map[string]string)
	for key, v := range c.Read(store) {
		key, keyErr := Decode(definition.Key, key)
		value, valueErr := Decode(definition.Value, v.Value)
		if err := errors.Join(keyErr, valueErr); err != nil {
			c.t.Fatal(err)
		}
		rows[key] = value
	}
	return rows
}

type reader struct {
	rest   string
	failed bool
}

func (r *reader) take(n int) (taken string) {
	r.failed = r.failed || n > len(r.rest)
	if !r.failed {
		taken, r.rest = r.rest[:n], r.rest[n:]
	}
	return taken
}

func (r *reader) integer(size int) (n int64) {
	for _, b := range []byte(r.take(size)) {
		n = n<<8 | int64(b)
	}
	return n << (64 - 8*size) >> (64 - 8*size)
}

// length is -1 for NULL.
func (r *reader) length() int {
	n := r.integer(2)
	if n < -1 {
		n = n&0x3fff<<16 | r.integer(2)&0xffff
	}
	return int(n)
}

func (r *reader) value(schema any) string {
	var parts []string
	switch schema := schema.(type) {
	case map[string]any:
		if r.integer(1) == -1 {
			return "null"
		}
		for _, name := range slices.Sorted(maps.Keys(schema)) {
			parts = append(parts, name+":"+r.value(schema[name]))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case []any:
		n := r.length()
		if n < 0 {
			return "null"
		}
		for len(parts) < n && !r.failed {
			parts = append(parts, r.value(schema[0]))
		}
		return "[" + strings.Join(parts, " ") + "]"
	default:
		if value := r.scalar(schema.(string)); value != nil {
			return fmt.Sprint(value)
		}
		return "null"
	}
}

func (r *reader) scalar(name string) any {
	switch name {
	case "string", "bytes":
		if n := r.length(); n >= 0 {
			text := r.take(n)
			r.failed = r.failed || name == "string" && !utf8.ValidString(text)
			return text
		}
	case "boolean":
		if n := r.integer(1); n >= 0 {
			return n > 0
		}
	case "float32":
		if bits := r.integer(4); bits != 1 {
			return math.Float32frombits(uint32(bits))
		}
	case "float64":
		if bits := r.integer(8); bits != 1 {
			return math.Float64frombits(uint64(bits))
		}
	case "date":
		if n := r.integer(8); n != math.MinInt64 {
			return time.UnixMilli(n).UTC().Format(time.RFC3339Nano)
		}
	default:
		bits, _ := strconv.Atoi(strings.TrimPrefix(name, "int"))
		if n := r.integer(bits / 8); n != -1<<(bits-1) {
			return n
		}
	}
	return nil
}
