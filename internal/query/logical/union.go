package logical

import "slices"

// Union gives the rows of each input in turn: UNION ALL.
type Union struct {
	Branches []Node
	Output   []Column
	// Sources has, for each branch, its column for each of Output, which has the same type.
	Sources [][]ColumnID
}

// Inputs implements [Node].
func (u *Union) Inputs() []Node { return u.Branches }

// WithInputs implements [Node].
func (u *Union) WithInputs(inputs []Node) Node { return &Union{inputs, u.Output, u.Sources} }

// Columns implements [Node].
func (u *Union) Columns() []Column { return u.Output }

// Uses implements [Node].
func (u *Union) Uses() []ColumnID { return slices.Concat(u.Sources...) }

// Properties implements [Node].
func (u *Union) Properties() Properties {
	all := Properties{RowByRow: true, Repeatable: true}
	for _, branch := range u.Branches {
		p := branch.Properties()
		all.RowByRow, all.Repeatable = all.RowByRow && p.RowByRow, all.Repeatable && p.Repeatable
	}
	return all
}

// Describe implements [Node].
func (u *Union) Describe() (name, detail string) {
	return "union", list(u.Output, func(c Column) string { return c.Name })
}

// Only returns a copy that gives only the columns that are needed.
func (u *Union) Only(needed map[ColumnID]bool) *Union {
	only := &Union{Branches: u.Branches, Sources: make([][]ColumnID, len(u.Sources))}
	for i, column := range u.Output {
		if !needed[column.ID] {
			continue
		}
		only.Output = append(only.Output, column)
		for branch, sources := range u.Sources {
			only.Sources[branch] = append(only.Sources[branch], sources[i])
		}
	}
	return only
}

// Repeat gives each row as often as one of its columns says, which is an int64 above 0.
type Repeat struct {
	Input Node
	Times ColumnID
}

// Inputs implements [Node].
func (r *Repeat) Inputs() []Node { return []Node{r.Input} }

// WithInputs implements [Node].
func (r *Repeat) WithInputs(inputs []Node) Node { return &Repeat{inputs[0], r.Times} }

// Columns implements [Node].
func (r *Repeat) Columns() []Column { return r.Input.Columns() }

// Uses implements [Node].
func (r *Repeat) Uses() []ColumnID { return []ColumnID{r.Times} }

// Properties implements [Node].
func (*Repeat) Properties() Properties { return Properties{} }

// Describe implements [Node].
func (r *Repeat) Describe() (name, detail string) { return "repeat", "by " + nameOf(r.Input, r.Times) }
