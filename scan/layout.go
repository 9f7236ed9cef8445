package scan

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/twin"
)

// A layout is the columns that some files of a table have in common: their own,
// and then the keys of their partitions.
type layout struct {
	index  int     // among the table's, in the order of their first files
	first  *source // that has it
	schema *arrow.Schema
	fields []arrow.Field
	stored []int // for each field that is no key, its position in schema
}

// layouts lets the files that are alike share one layout.
type layouts struct {
	mu    sync.Mutex
	known map[string]*layout
}

func (ls *layouts) of(schema *arrow.Schema, labels []label, declared *arrow.Schema) *layout {
	var name []byte
	for i := range schema.NumFields() {
		field := schema.Field(i)
		name = strconv.AppendBool(append(append(name, field.Name...), 0), field.Nullable)
		name = append(append(name, field.Type.String()...), 0) // its Fingerprint leaves out a binary's width
	}
	for _, l := range labels {
		name = append(append(name, '='), l.key.name...)
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.known[string(name)]
	if l == nil {
		l = newLayout(schema, labels, declared)
		ls.known[string(name)] = l
	}
	return l
}

func newLayout(schema *arrow.Schema, labels []label, declared *arrow.Schema) *layout {
	l := &layout{schema: schema}
	fields := schema.Fields()
	if declared != nil && isNameless(fields) {
		for i := range min(len(fields), declared.NumFields()) {
			fields[i].Name = declared.Field(i).Name
		}
	}
	for i, field := range fields {
		// As in Hive, Spark and DuckDB, a folder's value overrides the file's.
		name := field.Name
		if t, ok := twin.Parse(name); ok {
			name = t.Of
		}
		if !slices.ContainsFunc(labels, func(l label) bool { return strings.EqualFold(l.key.name, name) }) {
			l.fields, l.stored = append(l.fields, field), append(l.stored, i)
		}
	}
	for _, label := range labels {
		l.fields = append(l.fields, label.key.field())
	}
	return l
}

func (l *layout) isAllText() bool {
	return !slices.ContainsFunc(l.fields[:len(l.stored)], func(f arrow.Field) bool {
		return f.Type.ID() != arrow.STRING && f.Type.ID() != arrow.NULL && !twin.Is(f)
	})
}

// redeclare returns the columns to declare to the layout's files, whose types were
// guessed. Those in which other files have text are read as text, since a cast
// would not restore how their values were written.
func (l *layout) redeclare(columns []*column, declared *arrow.Schema) *arrow.Schema {
	fields := l.schema.Fields()
	var texts []arrow.Field
	for _, c := range columns {
		place := c.places[l.index]
		if c.holds(l.index) && place < len(l.stored) && c.converts(l.index) && c.field.Type.ID() == arrow.STRING && !twin.Is(c.field) {
			fields[l.stored[place]].Type, c.types[l.index] = c.field.Type, c.field.Type
			texts = append(texts, fields[l.stored[place]])
		}
	}
	if len(texts) == 0 {
		return declared
	}
	if l.schema = arrow.NewSchema(fields, nil); declared != nil {
		texts = append(texts, declared.Fields()...)
	}
	return arrow.NewSchema(texts, nil)
}

// isNameless reports whether fields are called _col0, _col1 and so on, as old
// versions of Hive wrote them.
func isNameless(fields []arrow.Field) bool {
	for _, field := range fields {
		digits, ok := strings.CutPrefix(field.Name, "_col")
		if _, err := strconv.ParseUint(digits, 10, 32); !ok || err != nil {
			return false
		}
	}
	return true
}
