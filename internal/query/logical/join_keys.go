package logical

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// mirrored has the comparisons that a join can do by itself, as they are with their operands swapped.
var mirrored = map[string]string{"=": "=", sql.IsNotDistinct: sql.IsNotDistinct, "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// LiftKeys returns a join in which each equality of the two inputs in the Condition is a key, before
// any that it had. If it has an AsOf without an Operator, the first inequality becomes that.
//
// An operand that is computed, or has to be cast as the comparison would, becomes one more column of
// its input. next is the first id that is free, and is advanced.
func LiftKeys(j *Join, next *ColumnID) *Join {
	if j.Condition == nil {
		return j
	}
	lifted, left, right := *j, newKeySide(j.Left, next), newKeySide(j.Right, next)
	var keys []JoinKey
	var rest []*sql.Expr
	for _, term := range sql.Chain("and", []*sql.Expr{j.Condition, sql.Lit(true)}).Args {
		if term.Kind == sql.KindLiteral && term.Value == true {
			continue
		}
		operator, x, y := comparison(term, left, right)
		switch {
		case operator == "=", operator == sql.IsNotDistinct:
			keys = append(keys, JoinKey{left.column(x), right.column(y), operator != "="})
		case operator != "" && lifted.AsOf != nil && lifted.AsOf.Operator == "":
			lifted.AsOf = &AsOf{left.column(x), right.column(y), operator}
		default:
			rest = append(rest, term)
		}
	}
	lifted.Left, lifted.Right = left.node(), right.node()
	lifted.Keys, lifted.Condition = slices.Concat(keys, j.Keys), nil
	if rest != nil {
		lifted.Condition = sql.Chain("and", rest)
	}
	return &lifted
}

// comparison reads a term as "x operator y", with an operand of each side and both of one type.
// operator is "" if it is no such thing.
func comparison(term *sql.Expr, left, right *keySide) (operator string, x, y *sql.Expr) {
	if term.Kind != sql.KindCall || mirrored[term.Name] == "" || len(term.Args) != 2 {
		return "", nil, nil
	}
	operator, x, y = term.Name, term.Args[0], term.Args[1]
	if !left.has(x) {
		operator, x, y = mirrored[operator], y, x
	}
	a, b := left.typeOf(x), right.typeOf(y)
	if a == nil || b == nil {
		return "", nil, nil
	}
	t := comparedAs(a, b)
	if t == nil || t.ID() == arrow.NULL || vector.KindOf(t).Nested() {
		return "", nil, nil
	} else if interval.Is(t) {
		return operator, lengthOf(castTo(x, a, t)), lengthOf(castTo(y, b, t))
	}
	return operator, castTo(x, a, t), castTo(y, b, t)
}

// comparedAs returns the type in which values of two types are compared, or nil.
func comparedAs(a, b arrow.DataType) arrow.DataType {
	if t := commonType(a, b); t != nil {
		return t
	}
	switch {
	case a.ID() == arrow.STRING: // as only an equality allows
		return b
	case b.ID() == arrow.STRING:
		return a
	case a.ID() == arrow.BOOL:
		return commonType(arrow.PrimitiveTypes.Uint8, b)
	case b.ID() == arrow.BOOL:
		return commonType(a, arrow.PrimitiveTypes.Uint8)
	default:
		return nil
	}
}

// commonType returns the type that values of two types both convert to, or nil.
func commonType(a, b arrow.DataType) arrow.DataType {
	if arrow.TypeEqual(a, b) || b.ID() == arrow.NULL {
		return a
	} else if a.ID() == arrow.NULL {
		return b
	}
	both := []Column{{0, arrow.Field{Type: a}}, {1, arrow.Field{Type: b}}}
	bound, err := NewLayout(both, nil).Bind(sql.Call("coalesce", both[0].Ref(), both[1].Ref()))
	if err != nil {
		return nil
	}
	return bound.Type()
}

func castTo(e *sql.Expr, from, to arrow.DataType) *sql.Expr {
	if arrow.TypeEqual(from, to) {
		return e
	}
	return sql.Cast(e, to)
}

// A keySide is an input of a join, and the keys that are computed of it.
type keySide struct {
	input    Node
	layout   Layout
	computed []Item
	next     *ColumnID
}

func newKeySide(input Node, next *ColumnID) *keySide {
	return &keySide{input: input, layout: NewLayout(input.Columns(), nil), next: next}
}

// has reports whether e reads this side, and nothing else.
func (s *keySide) has(e *sql.Expr) bool {
	ids := ColumnsOf(e)
	return ids != nil && !slices.ContainsFunc(ids, func(id ColumnID) bool { _, ok := s.layout.positions[id]; return !ok })
}

// typeOf returns nil unless e is a value of this side.
func (s *keySide) typeOf(e *sql.Expr) arrow.DataType {
	if !s.has(e) {
		return nil
	}
	bound, err := s.layout.Bind(e)
	if err != nil {
		return nil
	}
	return bound.Type()
}

func (s *keySide) column(e *sql.Expr) ColumnID {
	if e.Kind == sql.KindColumn {
		return ColumnID(e.Index)
	}
	id := *s.next
	*s.next++
	s.computed = append(s.computed, Item{Column{id, arrow.Field{Name: e.String(), Type: s.typeOf(e), Nullable: true}}, e})
	return id
}

func (s *keySide) node() Node {
	if s.computed == nil {
		return s.input
	}
	return &Project{Input: s.input, Items: append(Keep(s.input.Columns()...), s.computed...)}
}
