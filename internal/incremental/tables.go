package incremental

import (
	"cmp"
	"path/filepath"
	"slices"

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

// columns leaves out the names of keys, which are only the planner's way to spell them.
func (t *table) columns() []column {
	columns := describe(t.schema.Fields())
	for i := range t.keys {
		columns[i].Name = ""
	}
	return columns
}

// Check returns an error unless the stored states are what the update would make of
// the old files today. reads lists the table's columns that the query uses.
func (f *Folder) Check(u *Update, reads []arrow.Field) error {
	old := &f.base
	if old.Runs == 0 {
		return nil
	}
	// A type may decide which rows a filter keeps, so even a state without groups depends on it.
	const advice = " (--columns settles a type for all runs)"
	for i, now := range describe(reads) {
		switch {
		case len(reads) != len(old.Reads) || now.Name != old.Reads[i].Name:
			return f.mismatch("the new files have columns that change what the query means")
		case storedType(old.Reads[i].Type, vector.ValueType(reads[i].Type)) == nil:
			return f.mismatch("the new files turn column %q from %s into %s"+advice, now.Name, old.Reads[i].Type, now.Type)
		}
	}
	suits := slices.EqualFunc(old.Tables, u.tables, func(stored storedTable, t *table) bool {
		columns := t.columns()
		for i := range min(len(columns), len(stored.Columns)) {
			if storedType(stored.Columns[i].Type, t.types[i]) != nil {
				columns[i].Type = stored.Columns[i].Type
			}
		}
		return slices.Equal(columns, stored.Columns)
	})
	if !suits {
		return f.mismatch("the types in the new files change the form of an aggregate" + advice)
	}
	return nil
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
	file, err := f.open(filepath.Base(stored.File), 0)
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
