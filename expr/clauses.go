package expr

import (
	"cmp"

	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/vector"
)

// Where is [Filter] for a condition as text, such as "qty > ?", and the values of
// its parameters.
func Where(s vector.Stream, condition string, values ...any) (vector.Stream, error) {
	e, err := Parse(condition, values...)
	if err != nil {
		return nil, err
	}
	predicate, err := BindPredicate(e, s.Schema())
	if err != nil {
		return nil, err
	}
	return Filter(s, predicate), nil
}

// Select is [Project] for a list as text, such as "region, price * qty AS revenue",
// and the values of its parameters.
func Select(s vector.Stream, list string, values ...any) (vector.Stream, error) {
	var names []string
	var exprs []*Bound
	p := newParser(list, 0, NewParams(values...))
	for more := true; more; more = p.Accept(",") {
		e := p.expr(0)
		name := e.String()
		if p.Accept("AS") {
			if p.Kind != lex.Word && p.Kind != lex.Quoted {
				p.fail(p.Start, p.Unexpected("a name"))
			}
			name = p.Take().Text
		} else if e.Kind == KindColumn {
			name = e.Name
		}
		bound, err := Bind(e, s.Schema())
		if err = cmp.Or(p.err, err); err != nil {
			return nil, err
		}
		names, exprs = append(names, name), append(exprs, bound)
	}
	if p.Kind != lex.End {
		p.fail(p.Start, p.Unexpected("a comma"))
	}
	if err := cmp.Or(p.err, p.params.CheckUsed()); err != nil {
		return nil, err
	}
	return Project(s, names, exprs), nil
}
