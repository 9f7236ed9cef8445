package sql

import (
	"slices"
	"strings"
)

// Function is a scalar function that a program has given to one query. It is the Value of its calls.
type Function struct {
	Name    string // in lower case
	Version string
	Forms   any // a []expr.Scalar
}

// CallsOwn reports whether e calls a [Function].
func (e *Expr) CallsOwn() bool {
	_, isOwn := e.Value.(*Function)
	return isOwn
}

// ownFunction returns nil unless a name is that of one of the program's functions.
func (p *parser) ownFunction(name string) *Function {
	for _, f := range slices.Backward(p.functions) {
		if strings.EqualFold(f.Name, name) {
			return f
		}
	}
	return nil
}

// newCall gives a call of the program's function a name such as "rate()", so that nothing takes
// it for a built-in one.
func (p *parser) newCall(name string) *Expr {
	e := Call(name)
	if f := p.ownFunction(name); f != nil {
		e.Name, e.Value = f.Name+"()", f
		if !slices.Contains(p.called, f) {
			p.called = append(p.called, f)
		}
	}
	return e
}
