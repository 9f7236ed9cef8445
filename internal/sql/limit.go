package sql

// limits reads LIMIT, or the FETCH that stands for it, and OFFSET, in either order.
func (p *parser) limits(s *Query) {
	s.Offset = p.skipped()
	switch {
	case p.Accept("FETCH"):
		s.Limit = p.fetch()
	case p.Accept("LIMIT") && !p.Accept("ALL"):
		s.Limit = p.expr(0)
	}
	if s.Offset == nil {
		s.Offset = p.skipped()
	}
}

func (p *parser) skipped() *Expr {
	count := p.clause("OFFSET")
	if count != nil {
		p.acceptRows()
	}
	return count
}

func (p *parser) acceptRows() bool { return p.Accept("ROWS") || p.Accept("ROW") }

func (p *parser) atFetch() bool {
	return p.Is("FETCH") && (p.Peek().Is("FIRST") || p.Peek().Is("NEXT"))
}

// fetch reads FIRST n ROWS ONLY.
func (p *parser) fetch() *Expr {
	count := p.place(p.Token, Lit(1))
	if !p.Accept("NEXT") {
		p.expect("FIRST")
	}
	if !p.acceptRows() {
		count = p.expr(0)
		if !p.acceptRows() {
			p.expect("ROWS")
		}
	}
	if p.Is("WITH") {
		p.fail(p.Start, "WITH TIES is not supported; use QUALIFY rank() OVER (ORDER BY ...) <= n")
	}
	p.expect("ONLY")
	return count
}
