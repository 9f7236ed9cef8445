package logical

// BadRows carries the bad rows of tolerant nodes past those that cannot pass them on. One
// without a Release holds them back, for the one at the root to give.
type BadRows struct {
	Input   Node
	Most    int64 // that the whole tree may hold
	Release Release
}

// Release says when the bad rows that were held back come.
type Release uint8

// The bad rows come after all others. With ReleaseEarly, those that are known before the first row come first.
const (
	ReleaseEarly Release = iota + 1
	ReleaseLate
)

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
	if b.Release != 0 {
		return "release", "bad rows"
	}
	return "hold", "bad rows"
}
