package expr

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr/internal/printf"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// bindFormat makes a string of each field of the format, and joins those.
func bindFormat(e *sql.Expr, args []*node) (*node, error) {
	if args[0].isNull() {
		return constant(e, varchar, nil), nil
	}
	text, err := constantText(args[0], "the format")
	if err != nil {
		return nil, err
	} else if err := refuseNested(e, args); err != nil {
		return nil, err
	}
	values := args[1:]
	fields, rest, err := printf.Parse(text, e.Name == "format", len(values))
	if err != nil {
		return nil, args[0].source.Errorf("%v", err)
	}
	for i := range values { // one that is not written still makes the result NULL
		if !slices.ContainsFunc(fields, func(f printf.Field) bool { return f.Arg == i }) {
			fields = append(fields, printf.Field{Arg: i, Verb: 's'})
			values[i] = convert(e, values[i], varchar)
		}
	}
	var parts []*node
	for _, f := range fields {
		part := formatField(e, f, values[f.Arg])
		if part == nil {
			return nil, values[f.Arg].source.Errorf("%s cannot write %s as %s; cast it", e.Name, typeName(values[f.Arg].typ), lex.Shorten(f.Spelling))
		}
		parts = append(parts, constant(e, varchar, []byte(f.Before)), part)
	}
	parts = append(parts, constant(e, varchar, []byte(rest)))
	return newScalar(node{source: e, name: "format", typ: varchar, args: parts, costly: true}, join), nil
}

// formatField returns nil if the field is not for values of x's type.
func formatField(e *sql.Expr, f printf.Field, x *node) *node {
	isVerb := func(verbs string) bool { return strings.IndexByte(verbs, f.Verb) >= 0 }
	isHugeNumeral := x.typ == hugeInteger && isVerb("d")
	var write func(dst []byte, v *vector.Vector, row int) []byte
	switch family := familyOf(x.typ); {
	case x.isNull():
		return constant(e, varchar, nil)
	case family == integers && isVerb("c"):
		x, _ = takes(integer).gives(varchar, character).or("is no character").call(e, x)
		f.Verb = 's'
		return formatField(e, f, x)
	case x.typ.ID() == arrow.UINT64 && isVerb("dxXob"):
		write = func(dst []byte, v *vector.Vector, row int) []byte { return f.AppendUint(dst, valuesOf[uint64](v)[row]) }
	case (isWhole(x.typ) || family == booleans) && isVerb("dxXob") && !isHugeNumeral:
		x, write = convert(e, x, bigint), func(dst []byte, v *vector.Vector, row int) []byte { return f.AppendInt(dst, valuesOf[int64](v)[row]) }
	case family.numeric() && isVerb("fFeEgG"):
		x, write = cast(x, double), func(dst []byte, v *vector.Vector, row int) []byte {
			return f.AppendFloat(dst, valuesOf[float64](v)[row])
		}
	case family.numeric() && f.Verb == 0 && f.Precision < 0, isHugeNumeral:
		if !isWhole(x.typ) {
			x = cast(x, double)
		}
		x, write = convert(e, x, varchar), func(dst []byte, v *vector.Vector, row int) []byte { return f.AppendNumeral(dst, v.Bytes(row)) }
	case isVerb("s") || f.Verb == 0 && !family.numeric():
		x, write = convert(e, x, varchar), func(dst []byte, v *vector.Vector, row int) []byte { return f.AppendText(dst, v.Bytes(row)) }
	default:
		return nil
	}
	n := node{source: e, name: callName("field", f), typ: varchar, args: []*node{x}, costly: true}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.Text(func(dst []byte, row int) []byte { return write(dst, args[0], row) })
	})
}
