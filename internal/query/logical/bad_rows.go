package logical

// BadRows carries the bad rows of tolerant nodes past those that block. One that does not
// Release holds them back. The one that does, at the root, gives them before any other row.
type BadRows struct {
	Input   Node
	Most    int64 // that the whole tree may hold
	Release bool
}

// Inputs implements [Node].
func (b *BadRows) Inputs() []Node { return []Node{b.Input} }

// WithInputs implements [Node].
func (b *BadRows) WithInputs(inputs []Node) Node { return &BadRows{inputs[0], b.Most, b.Release} }

// Columns implements [Node].
func (b *BadRows) Columns() []Column { return b.Input.Columns() }

// Uses implements [Node].
func (*BadRows) Uses() []ColumnID { return nil }

// Properties implements [Node].
func (b *BadRows) Properties() Properties { return PassedOn(b.Input) }

// Describe implements [Node].
func (b *BadRows) Describe() (name, detail string) {
	if b.Release {
		return "release", "bad rows"
	}
	return "hold", "bad rows"
}
