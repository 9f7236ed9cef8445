package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func structFunctions() table {
	return table{
		".,struct_extract": {2, 2, bindField},
		sql.StructLiteral:  {2, unlimited, bindStruct},
		"row":              {1, unlimited, bindRow},
	}
}

func isNested(x *node) bool { return vector.KindOf(x.typ).Nested() }

// markAs notes what a field says of its values beyond their type.
func (n *node) markAs(field arrow.Field) {
	n.uuid, n.json, n.foreign = format.IsUUID(format.TypeOf(field)), format.IsJSON(field), foreignPart(field.Type)
}

// fieldFor returns a field for the values of some nodes of one type, with the marks that they share.
func fieldFor(name string, values ...*node) arrow.Field {
	field := arrow.Field{Name: name, Type: values[0].typ, Nullable: true}
	switch {
	case allOf(values, func(n *node) bool { return n.json }):
		return format.JSONField(name)
	case allOf(values, func(n *node) bool { return n.uuid }):
		field.Metadata = format.UUIDMetadata()
	}
	return field
}

// allOf reports whether some values are not NULL, and a test holds for all of those.
func allOf(values []*node, holds func(*node) bool) bool {
	return slices.ContainsFunc(values, holds) && !slices.ContainsFunc(values, func(n *node) bool { return !n.isNull() && !holds(n) })
}

// newPart completes a call that gives a part of a nested value, of which field tells.
func newPart(n node, field arrow.Field, compute Kernel) *node {
	if field.Type.ID() == arrow.NULL {
		return constant(n.source, arrow.Null, nil)
	}
	n.typ = vector.ValueType(field.Type)
	n.markAs(field)
	return newScalar(n, compute)
}

func bindField(e *sql.Expr, args []*node) (*node, error) {
	x := args[0]
	if x.foreign != nil && x.foreign.ID() != arrow.STRUCT {
		return admit(nil, x)
	}
	if x.json && isTextLiteral(args[1]) {
		return extractJSON(e, x, memberPath(args[1].text()), false), nil
	}
	if x.typ.ID() == arrow.MAP {
		return bindLookup(e, args)
	}
	index, err := e.ResolveField(x.typ)
	if err != nil {
		return nil, err
	}
	return fieldOf(e, x, index), nil
}

func fieldOf(e *sql.Expr, x *node, index int) *node {
	field := cmp.Or(x.foreign, x.typ).(*arrow.StructType).Field(index)
	n := node{source: e, name: fmt.Sprint("field ", index), args: []*node{x}}
	return newPart(n, field, func(_ *Step, args []*vector.Vector) *vector.Vector { return args[0].Children[index] })
}

// bindStruct takes each field's name and then its value.
func bindStruct(e *sql.Expr, args []*node) (*node, error) {
	var fields []arrow.Field
	var values []*node
	for ; len(args) > 1; args = args[2:] {
		name, err := constantText(args[0], "the name of a field")
		if err != nil {
			return nil, err
		}
		if fieldNamed(fields, name) >= 0 {
			return nil, args[0].source.Errorf("the field %q is given twice", name)
		}
		fields, values = append(fields, fieldFor(name, args[1])), append(values, args[1])
	}
	return newStruct(e, arrow.StructOf(fields...), values, constant(e, boolean, true)), nil
}

func fieldNamed(fields []arrow.Field, name string) int {
	if exact := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}

func bindRow(e *sql.Expr, args []*node) (*node, error) {
	fields := make([]arrow.Field, len(args))
	for i, arg := range args {
		fields[i] = fieldFor(rowField(i), arg)
	}
	return newStruct(e, arrow.StructOf(fields...), args, constant(e, boolean, true)), nil
}

// rowField names the fields of (a, b, ...), since those of Arrow need names.
func rowField(index int) string { return "v" + strconv.Itoa(index+1) }

func isRow(fields []arrow.Field) bool {
	for i, field := range fields {
		if field.Name != rowField(i) {
			return false
		}
	}
	return true
}

// newStruct makes structs of values, which are NULL where another node is.
func newStruct(e *sql.Expr, t arrow.DataType, values []*node, whole *node) *node {
	n := node{source: e, name: callName("struct", format.TypeName(t)), typ: t, args: append([]*node{whole}, values...)}
	n.run = func(s *Step) *vector.Vector {
		args := s.flatArgs()
		out := s.buffer.Fields(t, s.rows(), len(values))
		out.Valid = args[0].Valid
		copy(out.Children, args[1:])
		return out
	}
	return newCall(n)
}

// flatArgs evaluates all arguments of a call that need not be NULL where they are.
func (s *Step) flatArgs() []*vector.Vector {
	for i, arg := range s.args {
		s.operands[i] = arg.flat()
		s.inherit(arg)
	}
	return s.operands
}
