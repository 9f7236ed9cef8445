package rowwise

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/sql"
)

// A node is a typed expression. It keeps no state, so goroutines share it.
type node struct {
	typ  Type
	eval func(row []Value) (Value, error)

	constant *Value // nil unless the value is the same in all rows
	literal  bool   // as written, so that its type yields to the other operand's
}

// A scope returns the node for an expression that the row holds ready, or nil.
type scope func(e *sql.Expr) (*node, error)

func compile(e *sql.Expr, find scope) (*node, error) {
	if n, err := find(e); n != nil || err != nil {
		return n, err
	}
	if e.Kind == sql.KindLiteral {
		return literalNode(e), nil
	}
	f, ok := functions[e.Name]
	if e.Name == "cast" || e.Name == "try_cast" {
		f.least, f.most, ok = 1, 1, true
		f.bind = func(args []*node) (*node, error) { return cast(args[0], TypeOf(e.Type), e.Name == "try_cast") }
	}
	if !ok || e.Star || e.Distinct || e.Filter != nil || len(e.Args) < f.least || f.most >= 0 && len(e.Args) > f.most {
		return nil, fmt.Errorf("%s is not supported here", e)
	}
	args, err := compileAll(e.Args, find)
	if err != nil {
		return nil, err
	}
	n, err := f.bind(args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e, err)
	}
	return folded(n, args...), nil
}

func compileAll(exprs []*sql.Expr, find scope) (nodes []*node, err error) {
	nodes = make([]*node, len(exprs))
	for i, e := range exprs {
		if nodes[i], err = compile(e, find); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func evalAll(dst []Value, nodes []*node, row []Value) (err error) {
	for i, n := range nodes {
		if dst[i], err = n.eval(row); err != nil {
			return err
		}
	}
	return nil
}

// folded computes n once if its arguments are constant. A failure waits for a row.
func folded(n *node, args ...*node) *node {
	for _, arg := range args {
		if arg.constant == nil {
			return n
		}
	}
	if v, err := n.eval(nil); err == nil {
		return constantNode(n.typ, v)
	}
	return n
}

func constantNode(t Type, v Value) *node {
	return &node{typ: t, constant: &v, eval: func([]Value) (Value, error) { return v, nil }}
}

func literalNode(e *sql.Expr) *node {
	n := constantNode(TypeOf(e.Type), ValueOf(e.Value))
	n.literal = true
	if n.typ == decimal(maxDigits, 0) {
		n.typ = hugeint
	}
	return n
}

func isQuoted(x *node) bool { return x.literal && x.typ == varchar }

func constantText(x *node) (string, error) {
	if !isQuoted(x) {
		return "", errors.New("a quoted text is needed")
	}
	return x.constant.text(), nil
}

func slotNode(t Type, slot int) *node {
	return &node{typ: t, eval: func(row []Value) (Value, error) { return row[slot], nil }}
}

// unary applies f unless x is NULL.
func unary(t Type, x *node, f func(Value) (Value, error)) *node {
	return &node{typ: t, eval: func(row []Value) (Value, error) {
		v, err := x.eval(row)
		if err != nil || v.IsNull() {
			return Value{}, err
		}
		return f(v)
	}}
}

// dyadic applies f unless x or y is NULL.
func dyadic(t Type, x, y *node, f func(a, b Value) (Value, error)) *node {
	return &node{typ: t, eval: func(row []Value) (Value, error) {
		a, err := x.eval(row)
		if err != nil {
			return Value{}, err
		}
		b, err := y.eval(row)
		if err != nil || a.IsNull() || b.IsNull() {
			return Value{}, err
		}
		return f(a, b)
	}}
}

// variadic applies f to all arguments, NULL or not.
func variadic(t Type, args []*node, f func([]Value) (Value, error)) *node {
	return &node{typ: t, eval: func(row []Value) (Value, error) {
		values := make([]Value, len(args))
		if err := evalAll(values, args, row); err != nil {
			return Value{}, err
		}
		return f(values)
	}}
}

// strict applies f unless an argument is NULL.
func strict(t Type, args []*node, f func([]Value) (Value, error)) *node {
	return variadic(t, args, func(values []Value) (Value, error) {
		if slices.ContainsFunc(values, Value.IsNull) {
			return Value{}, nil
		}
		return f(values)
	})
}
