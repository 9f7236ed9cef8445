// Package scan turns a path into a stream of filtered batches.
//
// A [Table] is the files that a path names in a [Store], of any [Format], under one
// schema. A scan of it first judges the filter against each group's statistics, and
// drops the groups that cannot match and the conditions that must. Workers then
// claim splits of what is left, and narrow those by page indexes and Bloom filters.
// For each batch they decode the filter's columns first, and the others only for
// the rows that survive.
//
// docs/sources.md gives the rules for folders, partitions and schemas.
package scan

import (
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/vector"
)

// Table is some files and their common schema. Any number of scans may read it at
// once, unless it is a pipe.
type Table struct {
	privateTable
	// decoders has those of closed cursors, whose memory a later run can use. Tables share
	// none, since old values may show under NULLs.
	decoders *sync.Pool

	path     string
	top      string // the folder above any partitions
	keys     []*key
	parallel int // how many files to open at once
	found    Stats
	sources  []*source
	layouts  []*layout
	columns  []*column
	schema   *arrow.Schema
	json     *jsontype.Field // the row, if the files are JSON
	book     *guess.Book
	feed     Feed // nil for plain files
	span     Span
	ranks    []int  // of the sources among the feed's files, if a filter may have left some out
	offsets  string // the name of a feed's column of them, or ""
}

type privateTable = private.Part[planner]

// A planner has the methods of a [Table] that only sluice's query layer calls.
type planner struct{}

// Schema lists the columns of all the files, and then the partition keys.
func (t *Table) Schema() *arrow.Schema { return t.schema }

// Path returns the path that the table was opened with.
func (t *Table) Path() string { return t.path }

// Format returns the format of the table's first file.
func (t *Table) Format() Format { return *t.layouts[0].first.format }

// Files lists the table's files in row order. A pipe has a negative size.
func (t *Table) Files() []Entry {
	files := make([]Entry, len(t.sources))
	for i, s := range t.sources {
		files[i] = s.entry
	}
	return files
}

// Subset returns a view of the table that has its columns, and some of its [Table.Files]
// in the given order. Only the table itself has to be closed.
func (planner) Subset(t *Table, files []int) *Table {
	view := new(*t)
	view.sources, view.ranks = make([]*source, len(files)), nil
	for i, file := range files {
		view.sources[i] = t.sources[file]
		if t.ranks != nil {
			view.ranks = append(view.ranks, t.ranks[file])
		}
	}
	return view
}

// Rows counts the table's rows, if footers do so for all its files.
func (t *Table) Rows() (rows int64, ok bool) {
	for _, source := range t.sources {
		if source.isSequence() {
			return 0, false
		}
		for _, group := range source.groups {
			rows += group.Rows
		}
	}
	return rows, true
}

// Partial reports whether [Options.Filter] has left out any folder.
func (t *Table) Partial() bool { return t.found.FoldersPruned > 0 }

// Member returns a view of the table in which a field of a struct column is a column
// too, and its position. ok is false if there is no such field, or if a file
// cannot read it without its siblings. Closing a view closes the table.
func (t *Table) Member(parent int, name string) (view *Table, position int, ok bool) {
	of := t.columns[parent]
	if vector.KindOf(vector.ValueType(of.field.Type)) != vector.Struct {
		return nil, 0, false
	}
	place, err := sql.Col(name).Resolve(arrow.NewSchema(fieldsOf(of.children), nil))
	if err != nil || t.json == nil && slices.ContainsFunc(t.sources, func(s *source) bool { return !s.hasMembers }) {
		return nil, 0, false
	}
	member := of.children[place]
	position = slices.Index(t.columns, member)
	if position >= 0 {
		return t, position, true
	}
	field := member.field
	field.Name, field.Nullable = member.name(), true
	view = new(*t)
	view.columns = append(slices.Clip(t.columns), member)
	view.schema = arrow.NewSchema(append(t.schema.Fields(), field), nil)
	return view, len(t.columns), true
}

// WithPaths returns a view of the table that has one more column, with the path of each row's file.
func (planner) WithPaths(t *Table, name string) *Table {
	paths := &column{field: arrow.Field{Name: name, Type: arrow.BinaryTypes.String}, isPath: true}
	for _, l := range t.layouts {
		paths.places, paths.types = append(paths.places, len(l.fields)), append(paths.types, paths.field.Type)
	}
	view := new(*t)
	view.columns = append(slices.Clip(t.columns), paths)
	view.schema = arrow.NewSchema(append(t.schema.Fields(), paths.field), nil)
	return view
}

// Close releases the files. Scans that are still running fail.
func (t *Table) Close() error {
	for _, s := range t.sources {
		s.close()
		if s.interrupt != nil {
			s.interrupt()
		}
		s.dropUnread()
	}
	if t.feed != nil {
		return t.feed.Close()
	}
	return nil
}

// describeType says which type a column has in a layout, and where.
func (t *Table) describeType(c *column, layout int) string {
	place, name := wording.Of("--columns"), format.TypeName(c.types[layout])
	if layout < len(t.layouts) {
		place = t.layouts[layout].first.entry.Path
	}
	if timed, ok := c.types[layout].(arrow.TemporalWithUnit); ok {
		name += "(" + timed.TimeUnit().String() + ")"
	}
	return name + " in " + place
}

// whyWider names a file for whose sake a layout's values are converted.
func (t *Table) whyWider(c *column, layout int) string {
	other := layout
	for l := range c.types {
		if c.holds(l) && !sameValues(c.types[l], c.types[layout]) && (other == layout || !c.converts(l)) {
			other = l
		}
	}
	return fmt.Sprintf("it is %s, and a value here does not fit their common type", t.describeType(c, other))
}
