package expr

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

const uuidBytes = 16

func bindCastToUUID(e *sql.Expr, args []*node) (*node, error) {
	x := args[0]
	if f := familyOf(x.typ); f != texts && f != nulls {
		return nil, e.Errorf("cannot cast %s to uuid", typeName(x.typ))
	} else if x.json {
		x = jsonText(e, x)
	}
	t := &arrow.FixedSizeBinaryType{ByteWidth: uuidBytes}
	n := newScalar(node{source: e, name: "uuid", typ: t, args: []*node{x}, costly: true, fault: says("finds no valid uuid")}, readUUIDs)
	if e.Name != sql.CastToUUID {
		n = forgive(e, n, x)
	}
	n.uuid = true
	return n, nil
}

// keepingUUIDs wraps a function that chooses among its arguments, so that a choice among UUIDs is one.
func (f function) keepingUUIDs() function {
	bind := f.bind
	f.bind = func(e *sql.Expr, args []*node) (*node, error) {
		choices := slices.DeleteFunc(slices.Clone(args), func(arg *node) bool { return familyOf(arg.typ) != texts })
		n, err := bind(e, args)
		if err != nil || n.typ.ID() != arrow.FIXED_SIZE_BINARY || !allOf(choices, func(arg *node) bool { return arg.uuid }) {
			return n, err
		}
		marked := *n
		marked.uuid = true
		return &marked, nil
	}
	return f
}

func readUUIDs(s *Step, args []*vector.Vector) *vector.Vector {
	v := args[0]
	return s.Text(func(dst []byte, row int) []byte {
		var id [uuidBytes]byte
		text := v.Bytes(row)
		ok := len(text) == copy(id[:], text) && len(text) == uuidBytes
		if v.Type.ID() == arrow.STRING {
			id, ok = parse.UUID(text)
		}
		if !ok {
			s.Fail(row)
		}
		return append(dst, id[:]...)
	})
}
