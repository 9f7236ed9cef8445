package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// Bound is an expression with its names and types resolved against a schema. It
// is immutable.
type Bound struct{ root *node }

// Bind resolves e against a schema. Its error is an [*Error].
func Bind(e Expr, schema *arrow.Schema) (*Bound, error) {
	root, err := bind(nil, sql.Tree(e), schema, 0)
	if err != nil {
		return nil, err
	}
	if familyOf(root.typ) == nulls && !isReference(sql.Tree(e)) {
		root = constant(sql.Tree(e), integer, nil)
	}
	return &Bound{root}, nil
}

// isReference reports whether e only names a column, or a field of one.
func isReference(e *sql.Expr) bool {
	return e.Kind == sql.KindColumn || e.Kind == sql.KindCall && e.Name == "."
}

// Type returns the type of the result, which is never a dictionary type.
func (b *Bound) Type() arrow.DataType { return b.root.typ }

// column returns the position of the column, if the expression is nothing more.
func (b *Bound) column() (int, bool) {
	if b.root.kind != sql.KindColumn {
		return 0, false
	}
	return b.root.columns[0], true
}

// Key returns a text that two expressions on one schema share only if they
// compute the same. Spelling, such as the case of names, does not affect it. Its form may
// change, so it is not for storing.
func (b *Bound) Key() string { return b.root.key() }

// bind binds an argument of a call, or a whole expression if that is nil.
func bind(call, e *sql.Expr, schema *arrow.Schema, depth int) (*node, error) {
	n, err := bindNode(e, schema, depth)
	if err != nil {
		return nil, err
	}
	return admit(call, n)
}

func bindNode(e *sql.Expr, schema *arrow.Schema, depth int) (*node, error) {
	switch {
	case e == nil:
		return nil, &Error{Message: "an expression is nil"}
	case depth > sql.MaxDepth:
		return nil, e.Errorf("%s", sql.TooDeep())
	case e.Kind == sql.KindColumn:
		return bindColumn(e, schema)
	case e.Kind == sql.KindLiteral && e.Type == nil:
		if err, failed := e.Value.(error); failed { // of a driver.Valuer
			return nil, e.Errorf("the value cannot be read: %v", err)
		}
		return nil, e.Errorf("the %T %s cannot be a literal", e.Value, lex.Shorten(e.String()))
	case e.Kind == sql.KindLiteral:
		return constant(e, e.Type, e.Value), nil
	}
	f, err := findFunction(e)
	if err != nil {
		return nil, err
	}
	args := make([]*node, len(e.Args))
	for i, arg := range e.Args {
		if args[i], err = bind(e, arg, schema, depth+1); err != nil {
			return nil, err
		}
	}
	return f.bind(e, args)
}

func bindColumn(e *sql.Expr, schema *arrow.Schema) (*node, error) {
	index, err := e.Resolve(schema)
	if err != nil {
		return nil, err
	}
	field := schema.Field(index)
	if field.Type.ID() == arrow.NULL { // like the literal, it takes the type of what it meets
		return constant(e, arrow.Null, nil), nil
	}
	t := vector.ValueType(field.Type)
	if vector.KindOf(t) == vector.Unsupported {
		return nil, e.Errorf("column %q has the type %s, which is not supported",
			field.Name, lex.Shorten(format.TypeName(t)))
	}
	if err := nested.CheckKeys(t); err != nil {
		return nil, e.Errorf("column %q: %v", field.Name, err)
	}
	n := &node{kind: sql.KindColumn, source: e, typ: t, columns: []int{index}, keepsNull: true}
	n.markAs(field)
	return n, nil
}
