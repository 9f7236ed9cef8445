package logical

import "slices"

// With gives the rows of its Body, in which each [Reuse] of its ID gives those of its Query.
// That is computed once, and held until the run ends. All Withs are at the top of a tree.
type With struct {
	Body, Query Node
	ID          int
	Name        string
}

// Inputs implements [Node].
func (w *With) Inputs() []Node { return []Node{w.Body, w.Query} }

// WithInputs implements [Node].
func (w *With) WithInputs(inputs []Node) Node { return &With{inputs[0], inputs[1], w.ID, w.Name} }

// Columns implements [Node].
func (w *With) Columns() []Column { return w.Body.Columns() }

// Uses implements [Node].
func (w *With) Uses() (ids []ColumnID) {
	for _, n := range Nodes(w.Body) {
		if reuse, ok := n.(*Reuse); ok && reuse.ID == w.ID {
			for _, item := range reuse.Items {
				ids = append(ids, item.Of)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Properties implements [Node].
func (w *With) Properties() Properties {
	body := w.Body.Properties()
	return Properties{RowByRow: body.RowByRow, Key: body.Key, HasKey: body.HasKey, Blocks: true}
}

// Describe implements [Node].
func (w *With) Describe() (name, detail string) { return "with", w.Name }

// Reuse gives the rows of a [With]'s query.
type Reuse struct {
	ID    int
	Name  string
	Items []Reused
}

// Reused is a column of a [Reuse], and the query's that it is.
type Reused struct {
	Column
	Of ColumnID
}

// Inputs implements [Node].
func (*Reuse) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (r *Reuse) WithInputs([]Node) Node { return r }

// Columns implements [Node].
func (r *Reuse) Columns() (columns []Column) {
	for _, item := range r.Items {
		columns = append(columns, item.Column)
	}
	return columns
}

// Uses implements [Node].
func (*Reuse) Uses() []ColumnID { return nil }

// Properties implements [Node].
func (*Reuse) Properties() Properties { return Properties{} }

// Describe implements [Node].
func (r *Reuse) Describe() (name, detail string) {
	return "reuse", r.Name + ": " + list(r.Items, func(item Reused) string { return item.Name })
}

// Only returns a copy that gives only the columns that are needed.
func (r *Reuse) Only(needed map[ColumnID]bool) *Reuse {
	return &Reuse{r.ID, r.Name, slices.DeleteFunc(slices.Clone(r.Items), func(item Reused) bool { return !needed[item.ID] })}
}
