package expr

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func bindField(e *sql.Expr, args []*node) (*node, error) {
	x := args[0]
	if x.foreign != nil && x.foreign.ID() != arrow.STRUCT {
		return admit(nil, x)
	}
	index, err := e.ResolveField(x.typ)
	if err != nil {
		return nil, err
	}
	field := cmp.Or(x.foreign, x.typ).(*arrow.StructType).Field(index)
	if field.Type.ID() == arrow.NULL {
		return constant(e, arrow.Null, nil), nil
	}
	n := node{source: e, name: fmt.Sprint("field ", index), typ: vector.ValueType(field.Type), args: args[:1]}
	n.uuid, n.foreign = format.IsUUID(format.TypeOf(field)), foreignPart(field.Type)
	return newScalar(n, func(_ *Step, args []*vector.Vector) *vector.Vector { return args[0].Children[index] }), nil
}
