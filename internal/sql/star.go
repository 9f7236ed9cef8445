package sql

// star reads what follows a *. Each column that REPLACE or RENAME changes is left out of the
// star and becomes an item after it, so that only the order of the columns needs care:
//
//   - REPLACE (a + 1 AS a) RENAME (b AS c)
//   - EXCLUDE (a, b), a + 1 AS a (in place of a), b AS c (in place of b)
func (p *parser) star(table *Expr) []Item {
	star := Item{Table: table, Exclude: modifier(p, "EXCLUDE", p.column)}
	changes := modifier(p, "REPLACE", p.replacement)
	changes = append(changes, modifier(p, "RENAME", func() Item { return p.renaming(table) })...)
	for _, change := range changes {
		star.Exclude = append(star.Exclude, change.InPlaceOf)
	}
	star.Changes = len(changes)
	switch {
	case p.Is("EXCLUDE"), p.Is("REPLACE"), p.Is("RENAME"):
		p.fail(p.Start, "a star takes EXCLUDE, REPLACE and RENAME once each, in that order")
	case p.Is("LIKE"), p.Is("ILIKE"), p.Is("SIMILAR"), p.Is("GLOB"), p.Is("NOT"):
		p.fail(p.Start, "choosing columns by a pattern is not supported; name them, or use * EXCLUDE")
	}
	return append([]Item{star}, changes...)
}

// modifier reads one element, or several in parentheses, if a keyword is next.
func modifier[T any](p *parser, keyword string, element func() T) []T {
	switch {
	case !p.Accept(keyword):
		return nil
	case !p.Accept("("):
		return []T{element()}
	}
	defer p.expect(")")
	return list(p, element)
}

func (p *parser) replacement() Item {
	e := p.expr(0)
	p.expect("AS")
	at := p.Token
	name := p.name()
	return Item{Expr: e, Alias: name, InPlaceOf: p.place(at, Col(name))}
}

func (p *parser) renaming(table *Expr) Item {
	at := p.Token
	column := p.column()
	p.expect("AS")
	item := Item{Expr: column, Alias: p.name(), InPlaceOf: column}
	if table != nil && column.Kind == KindColumn {
		item.Expr = p.place(at, Call(".", table, Lit(column.Name)))
	}
	return item
}
