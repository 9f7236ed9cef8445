package logical

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/query/window"
	"github.com/sluice/sluice/vector"
)

// Window gives each row of its input, with functions of the rows of its partition.
type Window struct {
	Input     Node
	Partition []ColumnID
	Order     []SortKey
	// Ties numbers the rows as they came, if other windows have reordered them since; or it is empty.
	Ties  []ColumnID
	Calls []WindowCall
	// Top is set if a filter above drops all rows that it does not cover.
	Top window.Top
}

// WindowCall is as a [window.Call].
type WindowCall struct {
	Call
	N           int
	IgnoreNulls bool
	Start, End  window.Bound[ColumnID]
}

// IsRanking reports whether the call numbers rows by those before them alone.
func (c WindowCall) IsRanking() bool {
	return c.Function == window.RowNumber || c.Function == window.Rank || c.Function == window.DenseRank
}

// OnlyRanks reports whether all calls are rankings.
func (w *Window) OnlyRanks() bool {
	return !slices.ContainsFunc(w.Calls, func(c WindowCall) bool { return !c.IsRanking() })
}

// PartitionKeys returns columns of the input such that rows which differ in any have no effect on each
// other's results. So whole partitions may be dropped below the node, or computed apart.
func (w *Window) PartitionKeys() []ColumnID { return w.Partition }

// Inputs implements [Node].
func (w *Window) Inputs() []Node { return []Node{w.Input} }

// WithInputs implements [Node].
func (w *Window) WithInputs(inputs []Node) Node {
	next := *w
	next.Input = inputs[0]
	return &next
}

// Columns implements [Node].
func (w *Window) Columns() []Column {
	columns := slices.Clone(w.Input.Columns())
	for _, call := range w.Calls {
		columns = append(columns, call.Column)
	}
	return columns
}

// Uses implements [Node].
func (w *Window) Uses() []ColumnID {
	ids := slices.Concat(w.Partition, w.Ties)
	for _, key := range w.Order {
		ids = append(ids, key.Column)
	}
	for _, call := range w.Calls {
		ids = append(ids, call.uses()...)
		for _, bound := range []window.Bound[ColumnID]{call.Start, call.End} {
			if bound.Unit == window.Values {
				ids = append(ids, bound.Key, bound.Edge)
			}
		}
	}
	return ids
}

// Properties implements [Node]. The rows come in another order than they went in.
func (w *Window) Properties() Properties {
	p := w.Input.Properties()
	return Properties{Repeatable: p.Repeatable, Key: p.Key, HasKey: p.HasKey, Blocks: true}
}

// TieBreakers returns the columns that order peers, before the order of the input does. Where
// that order is chance, such as that of groups, the values decide.
func (w *Window) TieBreakers() []ColumnID {
	if len(w.Ties) > 0 || w.Input.Properties().Repeatable || sortBelow(w.Input) != nil {
		return w.Ties
	}
	return Distinguishing(w.Input)
}

// Distinguishing returns the columns that tell a node's rows apart, as far as they can be sorted by.
func Distinguishing(n Node) []ColumnID {
	if p := n.Properties(); p.HasKey {
		return p.Key
	}
	return IDs(slices.DeleteFunc(slices.Clone(n.Columns()), func(c Column) bool { return !isSortable(c) }))
}

func isSortable(c Column) bool {
	kind := vector.KindOf(c.Type)
	return kind != vector.Unsupported && !kind.Nested()
}

// sortBelow returns the sort whose order a node's rows have, or nil.
func sortBelow(n Node) *Sort {
	switch n := n.(type) {
	case *Sort:
		return n
	case *Project, *Filter, *Limit, *BadRows:
		return sortBelow(n.Inputs()[0])
	default:
		return nil
	}
}

// Describe implements [Node].
func (w *Window) Describe() (name, detail string) {
	detail = list(w.Calls, func(call WindowCall) string { return call.Name })
	if w.Top.N > 0 {
		detail += fmt.Sprintf("; holds the top %d of each partition", w.Top.N)
	}
	return "window", detail
}
