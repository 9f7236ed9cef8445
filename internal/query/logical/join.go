package logical

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// JoinKind says which rows a [Join] gives.
type JoinKind uint8

// The kinds. Those up to FullJoin give the columns of both inputs, with NULLs for a side that has no match.
const (
	InnerJoin JoinKind = iota // without keys and a condition, a cross join
	LeftJoin
	RightJoin
	FullJoin
	// SingleJoin is a left join in which a second match is an error, as for a scalar subquery.
	SingleJoin
	// SemiJoin and AntiJoin give the left rows that have a match, or that have none.
	SemiJoin
	AntiJoin
	// MarkJoin gives each left row once, and whether it has a match, as for IN and EXISTS.
	MarkJoin
)

var joinNames = [...]string{"inner", "left", "right", "full", "single", "semi", "anti", "mark"}

// Join pairs the rows of two inputs. A pair matches if all keys are equal and the condition is TRUE.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Keys        []JoinKey
	Condition   *sql.Expr // on the columns of both; or nil
	// AsOf, for an inner or a left join, leaves each left row only the nearest of its matches.
	AsOf *AsOf
	// Mark is the last column of a MarkJoin.
	Mark *Column
	// In gives a MarkJoin or an AntiJoin the three-valued logic of IN on its last key. A row
	// without a match is unknown if some right row matches but for a NULL on either side of
	// that key. Its mark is then NULL, and an AntiJoin drops it.
	In bool

	// BuildsLeft has the hash table made of the left input, and not of the right.
	BuildsLeft bool
	// Ordered has the rows come in the left input's order, and a row's matches in the right
	// input's, whatever the workers and the memory. It rules out BuildsLeft.
	Ordered bool
	// Omitted has the columns of its inputs that it does not give, since nothing above needs them.
	Omitted []ColumnID
}

// JoinKey is a column of each input, both of one type.
type JoinKey struct {
	Left, Right ColumnID
	NullsEqual  bool // as for IS NOT DISTINCT FROM
}

// AsOf is a comparison of a left column with a right one of its type.
type AsOf struct {
	Left, Right ColumnID
	Operator    string // ">=", ">", "<=" or "<"
}

// Inputs implements [Node].
func (j *Join) Inputs() []Node { return []Node{j.Left, j.Right} }

// WithInputs implements [Node].
func (j *Join) WithInputs(inputs []Node) Node {
	next := *j
	next.Left, next.Right = inputs[0], inputs[1]
	return &next
}

// Columns implements [Node].
func (j *Join) Columns() []Column {
	if len(j.Omitted) == 0 {
		return j.allColumns()
	}
	return slices.DeleteFunc(slices.Clone(j.allColumns()), func(column Column) bool { return slices.Contains(j.Omitted, column.ID) })
}

// Only returns a join that omits the columns of its inputs that are not needed.
func (j *Join) Only(needed map[ColumnID]bool) *Join {
	next := *j
	next.Omitted = slices.DeleteFunc(IDs(j.allColumns()), func(id ColumnID) bool { return needed[id] })
	return &next
}

func (j *Join) allColumns() []Column {
	switch j.Kind {
	case SemiJoin, AntiJoin:
		return j.Left.Columns()
	case MarkJoin:
		return append(slices.Clip(j.Left.Columns()), *j.Mark)
	default:
		return slices.Concat(j.Left.Columns(), j.Right.Columns())
	}
}

// Uses implements [Node].
func (j *Join) Uses() []ColumnID {
	ids := ColumnsOf(j.Condition)
	for _, key := range j.Keys {
		ids = append(ids, key.Left, key.Right)
	}
	if j.AsOf != nil {
		ids = append(ids, j.AsOf.Left, j.AsOf.Right)
	}
	return ids
}

// Properties implements [Node].
func (j *Join) Properties() Properties {
	left, followsLeft := j.Left.Properties(), j.Kind != RightJoin && j.Kind != FullJoin
	return Properties{
		RowByRow: followsLeft && left.RowByRow, Repeatable: j.Ordered && left.Repeatable && j.Right.Properties().Repeatable,
	}
}

// Describe implements [Node].
func (j *Join) Describe() (name, detail string) {
	var terms []string
	for _, key := range j.Keys {
		operator := " = "
		if key.NullsEqual {
			operator = " IS NOT DISTINCT FROM "
		}
		terms = append(terms, nameOf(j.Left, key.Left)+operator+nameOf(j.Right, key.Right))
	}
	if j.AsOf != nil {
		terms = append(terms, "as of "+nameOf(j.Left, j.AsOf.Left)+" "+j.AsOf.Operator+" "+nameOf(j.Right, j.AsOf.Right))
	}
	if j.Condition != nil {
		terms = append(terms, j.Condition.String())
	}
	detail = strings.Join(terms, " AND ")
	if j.BuildsLeft {
		detail += "; builds the left"
	}
	return joinNames[j.Kind] + " join", detail
}
