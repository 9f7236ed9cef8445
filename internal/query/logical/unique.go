package logical

import (
	"slices"

	"github.com/sluice/sluice/internal/sql"
)

// Unique gives the rows of its input, but fails at one that repeats a key without NULLs.
type Unique struct {
	Input Node
	Key   []ColumnID
	Rank  ColumnID // which numbers the rows of each key from 1
	// Fault makes the error of the key's values, which it gets as a JSON object.
	Fault func(key string) error
}

// RequireUnique returns a tree with the same rows in the same order, which fails before the
// first of them if two have one key. The tree's order has to be repeatable. No id from freeID on is in use.
func RequireUnique(tree Node, key []Column, freeID ColumnID, fault func(key string) error) (Node, error) {
	w := &windowing{binder: newBinder(nil, Options{}), tree: tree}
	w.nextID = freeID
	var partition []*sql.Expr
	for _, column := range key {
		partition = append(partition, column.Ref())
	}
	number, rank := []*sql.Expr{partition[0].RowNumber(nil, nil)}, []*sql.Expr{partition[0].RowNumber(partition, nil)}
	if err := w.compute(number); err != nil {
		return nil, err
	}
	w.ties = ColumnsOf(number[0])
	if err := w.compute(rank); err != nil {
		return nil, err
	}
	unique := &Unique{Input: w.tree, Key: IDs(key), Rank: ColumnsOf(rank[0])[0], Fault: fault}
	ordered := &Sort{Input: unique, Keys: []SortKey{{Column: w.ties[0]}}, Range: AllRows}
	return &Project{Input: ordered, Items: Keep(tree.Columns()...)}, nil
}

// Inputs implements [Node].
func (u *Unique) Inputs() []Node { return []Node{u.Input} }

// WithInputs implements [Node].
func (u *Unique) WithInputs(inputs []Node) Node { return &Unique{inputs[0], u.Key, u.Rank, u.Fault} }

// Columns implements [Node].
func (u *Unique) Columns() []Column { return u.Input.Columns() }

// Uses implements [Node].
func (u *Unique) Uses() []ColumnID { return append(slices.Clip(u.Key), u.Rank) }

// Properties implements [Node].
func (u *Unique) Properties() Properties { return PassedOn(u.Input) }

// Describe implements [Node].
func (u *Unique) Describe() (name, detail string) {
	return "unique", list(u.Key, func(key ColumnID) string { return nameOf(u.Input, key) })
}
