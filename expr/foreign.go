package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
)

// foreignPart returns t if it has a foreign type within it, and else nil.
func foreignPart(t arrow.DataType) arrow.DataType {
	if format.FindForeign(t) == nil {
		return nil
	}
	return t
}

// admit refuses a value of a foreign type, unless the call that takes it only picks
// one of its fields, or casts its text. call is nil for a whole expression.
func admit(call *sql.Expr, x *node) (*node, error) {
	if x.foreign == nil || call != nil && (call.Name == "." || call.Name == "struct_extract" || call.Name == sql.Subscript && x.foreign.ID() == arrow.STRUCT) {
		return x, nil
	}
	t := format.FindForeign(x.foreign)
	if t.HasText && call != nil && (call.Name == "cast" || call.Name == "try_cast") {
		text := *x
		text.foreign = nil
		return &text, nil
	}
	name := lex.Shorten(x.source.String())
	remedy := "leave it out, as with * EXCLUDE"
	switch {
	case t.HasText:
		remedy = wording.Sprintf("cast it, as in %s::string, or give it a type with --columns", name)
	case t.Stored != nil:
		remedy += wording.Sprintf(", or declare it in --columns to get the %s that it is stored as", typeName(t.Stored))
	}
	return nil, x.source.Errorf("column %s has the type %s, which is not supported; %s", name, typeName(x.foreign), remedy)
}
