// Package logical turns a parsed SELECT into a tree that says what it computes, and not how.
//
//	SELECT region, sum(price * qty) AS revenue FROM 'sales' WHERE qty > 0 GROUP BY region
//
//	project region, sum((price * qty)) AS revenue
//	  aggregate sum((price * qty)) by region
//	    project region, (price * qty)
//	      filter (qty > 0)
//	        scan sales: region, day, price, qty, mode
//
// A column has one [ColumnID] in the whole tree, and keeps it where a node passes it on.
// Expressions are the parser's, with such an id as each column's Index. So a node can be
// moved or wrapped without renumbering anything; only package physical knows positions.
//
// Nodes never change once they are made. A pass or a rewrite makes new ones, and shares the rest.
package logical

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
)

// ColumnID tells a column from all others of a query.
type ColumnID int

// Column is one of a node's columns.
type Column struct {
	ID ColumnID
	arrow.Field
}

// Node is an operator of the tree.
type Node interface {
	Inputs() []Node
	// WithInputs returns a copy of the node that has other inputs, with the same columns.
	WithInputs(inputs []Node) Node
	// Columns lists those that it gives. No id comes twice.
	Columns() []Column
	// Uses lists the columns of its inputs that it reads itself.
	Uses() []ColumnID
	Properties() Properties
	// Describe names the operator, and says what it does.
	Describe() (name, detail string)
}

// Properties is what is proven of a node's rows. The zero value proves nothing, so a
// rewrite refuses a new operator until that claims what it needs.
type Properties struct {
	// RowByRow means that the rows of some files are a share of the rows of all.
	RowByRow bool
	// Streams means that each row also comes as it is read, so that a place in the scan is one here.
	Streams bool
	// Repeatable means that every run gives the rows in the same order.
	Repeatable bool
	// Key has columns in which no two rows agree, if HasKey is set.
	Key    []ColumnID
	HasKey bool
	// Blocks means that this node itself is a pipeline breaker: it reads all its input before it gives a row.
	Blocks bool
}

// IDs returns those of some columns.
func IDs(columns []Column) []ColumnID {
	ids := make([]ColumnID, len(columns))
	for i, column := range columns {
		ids[i] = column.ID
	}
	return ids
}

// Position returns the place of a column among some, or -1.
func Position(columns []Column, id ColumnID) int {
	return slices.IndexFunc(columns, func(column Column) bool { return column.ID == id })
}

// MapInputs returns n with each input replaced, or n itself if none has changed.
func MapInputs(n Node, replace func(Node) Node) Node {
	inputs := slices.Clone(n.Inputs())
	for i, input := range inputs {
		inputs[i] = replace(input)
	}
	if slices.Equal(inputs, n.Inputs()) {
		return n
	}
	return n.WithInputs(inputs)
}

// Transform replaces each node of a tree, its inputs first.
func Transform(n Node, replace func(Node) Node) Node {
	return replace(MapInputs(n, func(input Node) Node { return Transform(input, replace) }))
}

// Replace returns a tree in which one node stands in for another.
func Replace(tree, old, next Node) Node {
	if tree == old {
		return next
	}
	return MapInputs(tree, func(input Node) Node { return Replace(input, old, next) })
}

// Nodes lists a tree, each node before its inputs.
func Nodes(tree Node) []Node {
	nodes := []Node{tree}
	for _, input := range tree.Inputs() {
		nodes = append(nodes, Nodes(input)...)
	}
	return nodes
}

// Find returns the first of a tree's [Nodes] that is a T.
func Find[T Node](tree Node) (found T, ok bool) {
	for _, n := range Nodes(tree) {
		if found, ok = n.(T); ok {
			break
		}
	}
	return found, ok
}

// NewID returns an id that no column of a tree has.
func NewID(tree Node) (id ColumnID) {
	for _, n := range Nodes(tree) {
		columns := n.Columns()
		if s, ok := n.(*Scan); ok {
			columns = slices.Concat(columns, s.All)
		}
		for _, column := range columns {
			id = max(id, column.ID+1)
		}
	}
	return id
}

// Format writes a tree, a node a line, with each input below its consumer. notes, if not
// nil, gives further lines for a node.
func Format(tree Node, notes func(Node) []string) string {
	var text strings.Builder
	var write func(n Node, indent string)
	write = func(n Node, indent string) {
		name, detail := n.Describe()
		text.WriteString(indent + strings.TrimSpace(name+" "+format.Printable(detail)) + "\n")
		if notes != nil {
			for _, note := range notes(n) {
				text.WriteString(indent + "  | " + format.Printable(note) + "\n")
			}
		}
		for _, input := range n.Inputs() {
			write(input, indent+"  ")
		}
	}
	write(tree, "")
	return text.String()
}

func list[T any](items []T, describe func(T) string) string {
	if len(items) == 0 {
		return "nothing"
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = describe(item)
	}
	return strings.Join(texts, ", ")
}

// nameOf returns the name of one of a node's columns.
func nameOf(n Node, id ColumnID) string {
	columns := n.Columns()
	return columns[Position(columns, id)].Name
}
