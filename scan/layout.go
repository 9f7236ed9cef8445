package scan

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/scan/internal/guess"
)

// A layout is the columns that some files of a table have in common: their own,
// and then the keys of their partitions.
type layout struct {
	index  int     // among the table's, in the order of their first files
	first  *source // that has it
	schema *arrow.Schema
	fields []arrow.Field
	stored []int // for each field that is no key, its position in schema

	book  *guess.Book // of the table
	void  []bool      // for each of those, whether no file has shown a value of it
	lends bool        // whether it is of a file that was ruled out, and only has a say in types
}

// layouts lets the files that are alike share one layout.
type layouts struct {
	mu    sync.Mutex
	known map[string]*layout
}

func (ls *layouts) of(s *source, schema *arrow.Schema, declared *arrow.Schema) *layout {
	var name []byte
	for i := range schema.NumFields() {
		field := schema.Field(i)
		name = strconv.AppendBool(append(append(name, field.Name...), 0), field.Nullable)
		name = append(append(name, field.Type.String()...), 0) // its Fingerprint leaves out a binary's width
		name = strconv.AppendBool(name, guess.Is(field))
	}
	for _, l := range s.labels {
		name = append(append(name, '='), l.key.name...)
	}
	void := make([]bool, schema.NumFields())
	for column := range void {
		void[column] = s.isVoid(schema, column)
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.known[string(name)]
	if l == nil {
		l = newLayout(schema, s.labels, declared)
		ls.known[string(name)] = l
	}
	for place, column := range l.stored {
		l.void[place] = l.void[place] && void[column]
	}
	return l
}

// isVoid reports whether a file's footer or sample shows no value of a column.
func (s *source) isVoid(schema *arrow.Schema, column int) bool {
	for i, group := range s.groups {
		if group.Rows > 0 && !s.file.Bounds(i, column).AllNulls {
			return false
		}
	}
	if p := s.unread.Load(); p != nil {
		if counter, ok := p.Sequence.(guess.NullCounter); ok {
			return counter.IsVoid(column)
		}
	}
	return !s.isSequence() || guess.Is(schema.Field(column))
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
			if guess.Is(field) {
				field.Metadata = arrow.Metadata{}
			}
			l.fields, l.stored, l.void = append(l.fields, field), append(l.stored, i), append(l.void, true)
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
// would not restore how their values were written. Void ones get the others' type.
func (l *layout) redeclare(columns []*column, declared *arrow.Schema) *arrow.Schema {
	fields := l.schema.Fields()
	var changed []arrow.Field
	for _, c := range columns {
		place, isText := c.places[l.index], c.field.Type.ID() == arrow.STRING
		if c.holds(l.index) && place < len(l.stored) && !twin.Is(c.field) &&
			(isText && c.converts(l.index) || l.void[place] && c.outvotesVoid) {
			field := &fields[l.stored[place]]
			field.Type, c.types[l.index] = c.field.Type, c.field.Type
			changed = append(changed, guess.Mark(*field))
		}
	}
	if len(changed) == 0 {
		return declared
	}
	l.schema = arrow.NewSchema(fields, nil)
	for i := 0; declared != nil && i < declared.NumFields(); i++ {
		if l.has(declared.Field(i).Name) { // or else the list could pass for one that renames all
			changed = append(changed, declared.Field(i))
		}
	}
	return arrow.NewSchema(changed, nil)
}

func (l *layout) has(name string) bool { return indexOf(l.schema.Fields(), name) >= 0 }

func indexOf(fields []arrow.Field, name string) int {
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}

// numbered counts the columns of a CSV file that are called column0, column1 and so on, if all are.
func (l *layout) numbered() (n int) {
	for _, field := range l.schema.Fields() {
		if field.Name == "column"+strconv.Itoa(n) {
			n++
		} else if !twin.Is(field) {
			return 0
		}
	}
	return n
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
