package sql

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

// Over is the name of a window function's call. Its Args are all its expressions, so that
// whatever walks or rewrites a tree meets them, and its [Window] says which is which.
const Over = "over window"

// Window describes the Args of a call of [Over]: the function's own, the keys of PARTITION BY,
// those of ORDER BY, and the offsets of the frame.
type Window struct {
	Function        string
	Args, Partition int     // how many
	Order           []Order // without their Expr
	IgnoreNulls     bool
	Unit            string // ROWS, RANGE or GROUPS; or "" without a frame
	Start, End      Bound

	base *Expr // the named window that this one extends, until the statement has been read
}

// Bound is a kind of end of a frame.
type Bound uint8

// The bounds, in their order.
const (
	UnboundedPreceding Bound = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

func (b Bound) String() string {
	return [...]string{"UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW", "FOLLOWING", "UNBOUNDED FOLLOWING"}[b]
}

// HasOffset reports whether the bound takes an expression.
func (b Bound) HasOffset() bool { return b == Preceding || b == Following }

// WindowParts returns the Args of a call of [Over] by their roles.
func (e *Expr) WindowParts() (args, partition, order, offsets []*Expr) {
	a, b := e.Window.Args, e.Window.Args+e.Window.Partition
	c := b + len(e.Window.Order)
	return e.Args[:a:a], e.Args[a:b:b], e.Args[b:c:c], e.Args[c:]
}

// RowNumber is row_number() OVER (PARTITION BY partition ORDER BY order), at e's place in the text.
func (e *Expr) RowNumber(partition []*Expr, order []Order) *Expr {
	call := Call(Over, slices.Clone(partition)...)
	call.Window = &Window{Function: "row_number", Partition: len(partition), End: CurrentRow}
	call.addOrder(order)
	call.text, call.offset = e.text, e.offset
	return call
}

func (e *Expr) addOrder(order []Order) {
	for _, key := range order {
		e.Args = append(e.Args, key.Expr)
		key.Expr = nil
		e.Window.Order = append(e.Window.Order, key)
	}
}

// nullTreatment reads IGNORE NULLS or RESPECT NULLS, if one is next.
func (p *parser) nullTreatment() (ignores bool) {
	if !p.Is("IGNORE") && !p.Is("RESPECT") || !p.Peek().Is("NULLS") {
		return false
	}
	ignores = p.Take().Is("IGNORE")
	p.Take()
	return ignores
}

// over reads what makes a call a window function's, if that is next.
func (p *parser) over(name lex.Token, call *Expr, ignoresNulls bool) *Expr {
	ignoresNulls = p.nullTreatment() || ignoresNulls
	switch {
	case !p.Is("OVER") && ignoresNulls:
		return p.fail(name.Start, "IGNORE NULLS needs OVER")
	case !p.Is("OVER"):
		return p.place(name, call)
	case call.CallsOwn():
		return p.fail(name.Start, name.Text+" is neither a window function nor an aggregate, and cannot take OVER")
	case len(p.blocks) == 0:
		return p.fail(p.Start, "window functions are not supported outside a query")
	}
	if _, order := call.SplitOrder(); order != nil {
		return p.fail(name.Start, "ORDER BY inside a window function's parentheses is not supported")
	}
	p.Take()
	e := &Expr{Window: &Window{End: CurrentRow}}
	if p.Is("(") {
		e = p.window()
	} else {
		e.Window.base = p.windowName()
	}
	w := e.Window
	w.Function, w.Args, w.IgnoreNulls = call.Name, len(call.Args), ignoresNulls
	call.Name, call.Args, call.Window = Over, append(call.Args, e.Args...), w
	return p.place(name, call)
}

func (p *parser) windowName() *Expr {
	at := p.Token
	return p.place(at, Col(p.name()))
}

// window reads a window in parentheses, as a call without a function.
func (p *parser) window() *Expr {
	p.expect("(")
	e := Call(Over)
	e.Window = &Window{End: CurrentRow}
	if p.IsName() && !p.Peek().Is("BY") && !p.atFrame() {
		e.Window.base = p.windowName()
	}
	if p.Accept("PARTITION") {
		p.expect("BY")
		e.Args = list(p, func() *Expr { return p.expr(0) })
		e.Window.Partition = len(e.Args)
	}
	if p.Accept("ORDER") {
		p.expect("BY")
		e.addOrder(list(p, func() Order { return p.direction(p.expr(0)) }))
	}
	if p.atFrame() {
		p.frame(e)
	}
	p.expect(")")
	return e
}

func (p *parser) atFrame() bool { return p.Is("ROWS") || p.Is("RANGE") || p.Is("GROUPS") }

func (p *parser) frame(e *Expr) {
	at, w := p.Take(), e.Window
	w.Unit = strings.ToUpper(at.Text)
	hasEnd := p.Accept("BETWEEN")
	w.Start = p.bound(e)
	if hasEnd {
		p.expect("AND")
		w.End = p.bound(e)
	}
	if w.Start > w.End || w.Start == UnboundedFollowing || w.End == UnboundedPreceding {
		p.fail(at.Start, "a frame cannot start at "+w.Start.String()+" and end at "+w.End.String())
	}
	if p.Is("EXCLUDE") {
		p.fail(p.Start, "EXCLUDE in a frame is not supported")
	}
}

func (p *parser) bound(e *Expr) Bound {
	if p.Is("CURRENT") && p.Peek().Is("ROW") {
		p.Seek(p.Peek().End)
		return CurrentRow
	}
	before, after := UnboundedPreceding, UnboundedFollowing
	if !p.Accept("UNBOUNDED") {
		before, after = Preceding, Following
		e.Args = append(e.Args, p.expr(levelAnd))
	}
	if p.Accept("PRECEDING") {
		return before
	}
	if !p.Accept("FOLLOWING") {
		p.fail(p.Start, p.Unexpected("PRECEDING or FOLLOWING"))
	}
	return after
}

// windowClauses reads WINDOW and QUALIFY.
func (p *parser) windowClauses(s *Query) {
	for more := p.Accept("WINDOW"); more; more = p.Accept(",") {
		name := p.windowName()
		p.expect("AS")
		e := p.window()
		p.extend(e, s.windows)
		if s.windows == nil {
			s.windows = map[string]*Expr{}
		} else if s.windows[strings.ToLower(name.Name)] != nil {
			p.fail(name.offset, "WINDOW defines "+lex.Shorten(lex.Quote(name.Name))+" twice")
		}
		s.windows[strings.ToLower(name.Name)] = e
	}
	s.Qualify = p.clause("QUALIFY")
}

// spellOutWindows replaces the names of windows, which may be used before they are defined.
func (p *parser) spellOutWindows(blocks []*Query) {
	for _, s := range blocks {
		exprs := append([]*Expr{s.Qualify}, s.DistinctOn...)
		for _, item := range s.Items {
			exprs = append(exprs, item.Expr)
		}
		for _, key := range s.OrderBy {
			exprs = append(exprs, key.Expr)
		}
		for i := 0; i < len(exprs); i++ {
			if e := exprs[i]; e != nil {
				exprs = append(append(exprs, e.Filter), e.Args...)
				p.extend(e, s.windows)
			}
		}
	}
}

// extend adds to a window what it takes from a named one.
func (p *parser) extend(e *Expr, named map[string]*Expr) {
	w := e.Window
	if w == nil || w.base == nil {
		return
	}
	name, base := lex.Shorten(lex.Quote(w.base.Name)), named[strings.ToLower(w.base.Name)]
	if base == nil {
		p.fail(w.base.offset, "no WINDOW clause defines "+name)
		return
	}
	args, partition, order, offsets := e.WindowParts()
	_, basePartition, baseOrder, baseOffsets := base.WindowParts()
	b := base.Window
	if w.Partition > 0 && b.Partition > 0 || w.Order != nil && b.Order != nil || w.Unit != "" && b.Unit != "" {
		p.fail(w.base.offset, "a window can add clauses to "+name+", but not replace one")
		return
	}
	e.Args = slices.Concat(args, partition, basePartition, order, baseOrder, offsets, baseOffsets)
	w.Partition, w.Order, w.base = w.Partition+b.Partition, slices.Concat(w.Order, b.Order), nil
	if b.Unit != "" {
		w.Unit, w.Start, w.End = b.Unit, b.Start, b.End
	}
}

// window prints a call of [Over].
func (p *printer) window(e *Expr) {
	w := e.Window
	args, partition, order, offsets := e.WindowParts()
	opening, closing := lex.Quote(w.Function)+"(", ")"
	if e.Distinct {
		opening += "DISTINCT "
	}
	if w.IgnoreNulls {
		closing = " IGNORE NULLS)"
	}
	p.list(opening, args, ", ", closing)
	if e.Filter != nil {
		p.list(" FILTER (WHERE ", []*Expr{e.Filter}, "", ")")
	}
	p.WriteString(" OVER (")
	space := ""
	if len(partition) > 0 {
		p.list("PARTITION BY ", partition, ", ", "")
		space = " "
	}
	before := space + "ORDER BY "
	for i, key := range w.Order {
		p.list(before, order[i:i+1], "", key.spelling)
		before, space = ", ", " "
	}
	if w.Unit != "" && (w.Unit != "RANGE" || w.Start != UnboundedPreceding || w.End != CurrentRow) {
		before = space + w.Unit + " BETWEEN "
		for _, bound := range []Bound{w.Start, w.End} {
			if bound.HasOffset() {
				p.list(before, offsets[:1], "", " ")
				before, offsets = "", offsets[1:]
			}
			p.WriteString(before + bound.String())
			before = " AND "
		}
	}
	p.WriteString(")")
}
