package expr

import (
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func bitFunctions() table {
	return table{"&,|,xor,<<,>>": {2, 2, bindBits}, "~": {1, 1, bindBits}}
}

func bindBits(e *sql.Expr, args []*node) (*node, error) {
	x, y := readNumber(args[0]), readNumber(args[len(args)-1])
	x, y = adapt(x, y.typ), adapt(y, x.typ)
	t := commonType(x.typ, y.typ)
	if t == nil || familyOf(t) != integers {
		return nil, refuse(e, args)
	}
	n := node{source: e, name: e.Name, typ: t, args: []*node{cast(x, t), cast(y, t)}}
	if e.Name == "<<" {
		n.fault = says("has a negative operand, or overflows " + typeName(t))
	}
	return newScalar(n, kernelsOf[vector.KindOf(t)].bits(e.Name)), nil
}

func bitsOf[T kernel.Integer](operator string) Kernel {
	width := uint64(8 * mem.SizeOf[T]())
	switch operator {
	case "&":
		return eachPair(func(x, y T) (T, bool) { return x & y, true })
	case "|":
		return eachPair(func(x, y T) (T, bool) { return x | y, true })
	case "xor":
		return eachPair(func(x, y T) (T, bool) { return x ^ y, true })
	case "<<":
		return eachPair(func(x, y T) (T, bool) {
			shifted := x << uint64(y)
			return shifted, x >= 0 && y >= 0 && shifted>>uint64(y) == x
		})
	case ">>":
		return eachPair(func(x, y T) (T, bool) { return x >> uint64(y) * T(kernel.Bit(uint64(y) < width)), true })
	default:
		return each(func(x T) T { return ^x })
	}
}
