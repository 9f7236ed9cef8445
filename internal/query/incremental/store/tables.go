package store

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/vector"
)

// integers may grow from one run to the next, since that changes no value and no hash.
var integers = []arrow.DataType{
	arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
}

// storedType returns the type that has a name, if its values can be read as now, or nil.
func storedType(name string, now arrow.DataType) arrow.DataType {
	if name == now.String() {
		return now
	}
	named := func(name string) int {
		return slices.IndexFunc(integers, func(t arrow.DataType) bool { return t.String() == name })
	}
	if old := named(name); old >= 0 && old < named(now.String()) {
		return integers[old]
	}
	return nil
}

func describe(fields []arrow.Field) (columns []column) {
	for _, field := range fields {
		columns = append(columns, column{field.Name, vector.ValueType(field.Type).String()})
	}
	return columns
}

// columns are named by what they mean.
func (t *table) columns() []column {
	columns := describe(t.schema.Fields())
	for i := range columns {
		columns[i].Name = t.names[i]
	}
	return columns
}

// Name names the states, given the meaning of each column of the input.
func (u *Update) Name(input []string) {
	for i, names := range u.steps.Names(input) {
		u.tables[i].names = names
	}
}

// A Change is a column that the query reads, and that new files have added or retyped.
type Change struct {
	Column string
	From   string // the name of its old type, or "" if it is new
	To     arrow.DataType
}

// Within reports whether a column is another, or a field inside that.
func Within(column, other string) bool {
	return strings.HasPrefix(strings.ToLower(column)+".", strings.ToLower(other)+".")
}

// Check reports whether the stored states are what the update would make of the old
// files today. reads lists the table's columns that the query uses, in any order. Their
// types count even for a state without groups, since they decide what a filter keeps.
func (f *Folder) Check(u *Update, reads []arrow.Field) (suits bool, changes []Change) {
	old := &f.base
	if old.Runs == 0 {
		return true, nil
	}
	suits = slices.EqualFunc(old.Tables, u.tables, func(stored storedTable, t *table) bool {
		if len(stored.Columns) != len(t.names) {
			return false
		}
		for i, c := range stored.Columns {
			now := t.schema.Field(i)
			// Version 1 named a state by positions in the input, and a key not at all.
			isSame := c.Name == t.names[i] || old.Job.Meaning == "" && (c.Name == "" || c.Name == now.Name)
			if !isSame || storedType(c.Type, vector.ValueType(now.Type)) == nil {
				return false
			}
		}
		return true
	})
	for _, field := range reads {
		now := Change{Column: field.Name, To: vector.ValueType(field.Type)}
		if slices.Contains(old.Reads, column{now.Column, now.To.String()}) {
			continue
		} else if i := slices.IndexFunc(old.Reads, func(c column) bool { return c.Name == now.Column }); i >= 0 {
			now.From = old.Reads[i].Type
		} else if slices.ContainsFunc(old.Reads, func(c column) bool { return Within(c.Name, now.Column) != Within(now.Column, c.Name) }) {
			continue // whether a struct is read whole or by its fields depends on the run's files
		}
		suits, changes = suits && storedType(now.From, now.To) != nil, append(changes, now)
	}
	return suits, changes
}

// HasGroups reports whether any group is stored.
func (f *Folder) HasGroups() bool {
	return len(f.base.Tables) > 0 && len(f.base.Tables[0].Segments) > 0
}

// openSegments gives tables that have passed Check their stored rows.
func (f *Folder) openSegments(tables []*table) error {
	for i, stored := range f.base.Tables {
		for _, entry := range stored.Segments {
			s, err := f.openSegment(entry, tables[i].types)
			if err != nil {
				return err
			}
			tables[i].segments = append(tables[i].segments, s)
		}
	}
	return nil
}

func (f *Folder) openSegment(stored storedSegment, types []arrow.DataType) (*segment, error) {
	file, err := f.open(f.at(filepath.Base(stored.File)), 0)
	if err != nil {
		return nil, err
	}
	file.size.Store(stored.Size)
	s := &segment{file: file, types: slices.Clone(types), rows: stored.Rows, bytes: stored.Size, stored: &stored}
	for i := range min(len(stored.Types), len(types)) {
		s.types[i] = storedType(stored.Types[i], types[i])
	}
	if len(stored.Types) != len(types) || slices.Contains(s.types, nil) {
		return nil, file.blame(block.ErrDamaged)
	}
	return s, s.readIndex(stored.Index)
}

// store puts the table's new segment on disk, and describes all.
func (t *table) store() (storedTable, error) {
	table := storedTable{Columns: t.columns()}
	for _, s := range t.segments {
		if s.stored == nil {
			index, err := s.writeIndex()
			if err := cmp.Or(err, s.file.Sync()); err != nil {
				return table, err
			}
			s.stored = &storedSegment{File: filepath.Base(s.file.Name()), Rows: s.rows, Index: index, Size: s.file.size.Load()}
			for _, t := range s.types {
				s.stored.Types = append(s.stored.Types, t.String())
			}
		}
		table.Segments = append(table.Segments, *s.stored)
	}
	return table, nil
}
