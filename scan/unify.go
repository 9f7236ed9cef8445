package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// A column is one of a table, or a field inside one. It stands for the fields of
// that name in all the table's layouts.
type column struct {
	field    arrow.Field
	parent   *column
	children []*column

	// By layout:
	places []int            // among the fields of the layout or the parent; -1 if absent
	types  []arrow.DataType // nil if absent

	conflict *conflict // in it or a child; field then has the first layout's type

	isNarrowed   bool // whether it is its parent, a list, with only the field of the items that places has
	isPath       bool // whether its value is the path of the file
	outvotesVoid bool // whether its type is that of the layouts with values alone
}

// A conflict is two layouts in which a column has types that no one type holds.
type conflict struct {
	column *column
	a, b   int
}

// unify matches the fields of each layout by name, and orders them as first met.
// Case matters only for names that differ in nothing else within one layout.
func unify(parent *column, layouts [][]arrow.Field, guessed bool) (columns []*column) {
	type name struct {
		folded, exact string
		repeat        int
	}
	cased := casedNames(layouts)
	byName := make(map[name]*column)
	for l, fields := range layouts {
		repeats := make(map[name]int, len(fields))
		for place, field := range fields {
			n := name{folded: strings.ToLower(field.Name)}
			if cased[n.folded] {
				n.exact = field.Name
			}
			repeats[n]++
			n.repeat = repeats[n]
			c := byName[n]
			if c == nil {
				c = &column{field: field, parent: parent, types: make([]arrow.DataType, len(layouts))}
				c.places = slices.Repeat([]int{-1}, len(layouts))
				byName[n], columns = c, append(columns, c)
			}
			c.places[l], c.types[l] = place, field.Type
			c.field.Nullable = c.field.Nullable || field.Nullable
		}
	}
	for _, c := range columns {
		c.field.Nullable = c.field.Nullable || slices.Contains(c.places, -1)
		c.settle(guessed)
	}
	return columns
}

func casedNames(layouts [][]arrow.Field) map[string]bool {
	cased := make(map[string]bool)
	for _, fields := range layouts {
		spellings := make(map[string]string, len(fields))
		for _, field := range fields {
			folded := strings.ToLower(field.Name)
			if other, seen := spellings[folded]; seen && other != field.Name {
				cased[folded] = true
			}
			spellings[folded] = field.Name
		}
	}
	return cased
}

// holds reports whether a layout has any values for the column.
func (c *column) holds(layout int) bool {
	return c.types[layout] != nil && c.types[layout].ID() != arrow.NULL
}

// settle finds the column's type. Where types were guessed from text, text holds all.
func (c *column) settle(guessed bool) {
	var types []arrow.DataType // the different ones
	var owners []int           // the first layout of each
	for l, t := range c.types {
		if c.holds(l) && !slices.ContainsFunc(types, func(other arrow.DataType) bool { return sameValues(t, other) }) {
			types, owners = append(types, t), append(owners, l)
		}
	}
	if len(types) == 0 {
		if guessed {
			c.field.Type = arrow.BinaryTypes.String
		}
		return
	}
	c.field.Type = types[0]
	switch common := commonType(types...); {
	case common == nil && guessed:
		c.field.Type = arrow.BinaryTypes.String
	case common == nil:
		c.conflict = &conflict{c, owners[0], owners[1]}
		for i, t := range types {
			if j := slices.IndexFunc(types[:i], func(u arrow.DataType) bool { return commonType(t, u) == nil }); j >= 0 {
				c.conflict.a, c.conflict.b = owners[j], owners[i]
				break
			}
		}
	case isContainer(common):
		c.unifyChildren()
		if len(types) > 1 && c.conflict == nil {
			c.field.Type = containerOf(common, c.children)
		}
	case len(types) > 1:
		c.field.Type, c.field.Metadata = common, arrow.Metadata{}
	}
}

// overruleVoid settles a column anew, without the layouts in which it is void. A file's stated type
// yields only in a conflict, and its NULLs are then never read. A guessed type always yields.
func (c *column) overruleVoid(layouts []*layout, guessed bool) {
	if !guessed && c.conflict == nil {
		return
	}
	types := slices.Clone(c.types)
	for _, l := range layouts {
		if place := c.places[l.index]; place >= 0 && place < len(l.stored) && l.void[place] {
			c.types[l.index] = arrow.Null
		}
	}
	hasValues := func(t arrow.DataType) bool { return t != nil && t.ID() != arrow.NULL }
	c.outvotesVoid = slices.ContainsFunc(c.types, hasValues)
	if first := slices.IndexFunc(types, hasValues); !c.outvotesVoid && first >= 0 {
		c.types[first] = types[first]
	}
	c.conflict, c.children, c.field.Nullable = nil, nil, true
	c.settle(guessed)
	if guessed {
		c.types = types
	}
}

func (c *column) unifyChildren() {
	layouts := make([][]arrow.Field, len(c.types))
	for l, t := range c.types {
		if !c.holds(l) {
			continue
		}
		nested, ok := t.(arrow.NestedType) // as it is, if possible, to keep its null types
		if !ok {
			nested = vector.ValueType(t).(arrow.NestedType)
		}
		layouts[l] = nested.Fields()
		if nested.ID() != arrow.STRUCT {
			layouts[l][0].Name = "item"
		}
	}
	c.children = unify(c, layouts, false)
	for _, child := range c.children {
		c.conflict = cmp.Or(c.conflict, child.conflict)
	}
}

func containerOf(like arrow.DataType, children []*column) arrow.DataType {
	switch like.ID() {
	case arrow.STRUCT:
		return arrow.StructOf(fieldsOf(children)...)
	case arrow.MAP:
		entry := children[0].field.Type.(*arrow.StructType)
		return arrow.MapOf(entry.Field(0).Type, entry.Field(1).Type)
	default:
		return arrow.ListOfField(children[0].field)
	}
}

func fieldsOf(columns []*column) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = c.field
	}
	return fields
}

// name returns the column's name, after those of any that it lies in.
func (c *column) name() string {
	if c.parent == nil {
		return c.field.Name
	}
	return c.parent.name() + "." + c.field.Name
}

// Check returns an error if the table's files disagree about a column's type.
// Schema lists such a column with the type that it first has, and scans refuse it.
func (t *Table) Check(column int) error {
	if column < 0 || column >= len(t.columns) {
		return &Error{Path: t.path, Err: fmt.Errorf("there is no column %d", column)}
	}
	c := t.columns[column].conflict
	if c == nil {
		return nil
	}
	return &Error{Path: t.path, Err: fmt.Errorf("column %q is %s but %s, and no type holds both",
		c.column.name(), t.describeType(c.column, c.a), t.describeType(c.column, c.b))}
}
