package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// Scalar is a function for arguments of given types. It is NULL where an argument
// is. Its result must depend on nothing but a row's arguments, since it may be
// computed only once for constants or for each entry of a dictionary, and also for
// values that no row has.
type Scalar struct {
	// Args are converted to these types: a number to another kind of number that
	// keeps its fraction, a date or a timestamp to a timestamp, and a quoted text or
	// NULL to any.
	Args    []arrow.DataType
	Result  arrow.DataType
	Compute Kernel
	// Fault ends the sentence that reports a row that Compute fails, such as
	// "finds no such country".
	Fault string
}

// Register adds a scalar function for all later queries, in one form or several. A
// call takes the form that has its arguments' types, or else the first that they
// convert to. Names match without regard to case. The function takes the place of a
// built-in one of its name. Register panics if the program has registered the name before,
// if sluice itself relies on it, as on cast and count, or if a form is incomplete.
func Register(name string, forms ...Scalar) {
	f, err := ownFunction(name, forms)
	if err != nil {
		panic("expr: " + err.Error())
	}
	name = strings.ToLower(name)
	names.Claim(name)
	functionsMu.Lock()
	defer functionsMu.Unlock()
	functions()[name] = f
}

// ownFunction checks the forms of a program's function.
func ownFunction(name string, forms []Scalar) (function, error) {
	incomplete := func(f Scalar) bool {
		return f.Compute == nil || slices.ContainsFunc(append([]arrow.DataType{f.Result}, f.Args...),
			func(t arrow.DataType) bool { return t == nil || vector.KindOf(t) == vector.Unsupported })
	}
	if len(forms) == 0 || slices.ContainsFunc(forms, incomplete) {
		return function{}, fmt.Errorf("the function %s needs a kernel, and types that vectors can hold", name)
	}
	forms = slices.Clone(forms)
	for i := range forms {
		forms[i].Fault = cmp.Or(forms[i].Fault, "has no value")
	}
	return typed(forms...), nil
}

// typed makes a function of its forms.
func typed(forms ...Scalar) function {
	f := function{least: unlimited}
	for _, form := range forms {
		f.least, f.most = min(f.least, len(form.Args)), max(f.most, len(form.Args))
	}
	f.bind = func(e *sql.Expr, args []*node) (*node, error) {
		for _, suits := range []func(*node, arrow.DataType) bool{hasType, converts} {
			for _, form := range forms {
				if slices.EqualFunc(args, form.Args, suits) {
					return form.call(e, args...)
				}
			}
		}
		return nil, refuse(e, args)
	}
	return f
}

// takes starts a form, and gives completes it.
func takes(args ...arrow.DataType) Scalar { return Scalar{Args: args} }

func (f Scalar) gives(result arrow.DataType, compute Kernel) Scalar {
	f.Result, f.Compute = result, compute
	return f
}

func (f Scalar) or(fault string) Scalar {
	f.Fault = fault
	return f
}

func (f Scalar) call(e *sql.Expr, args ...*node) (*node, error) {
	args, err := coerce(e, args, f.Args...)
	if err != nil {
		return nil, err
	}
	n := node{source: e, name: callName("scalar", e.Name), typ: f.Result, args: args, costly: true}
	if f.Fault != "" {
		n.fault = says(f.Fault)
	}
	return newScalar(n, f.Compute), nil
}

func hasType(x *node, t arrow.DataType) bool { return arrow.TypeEqual(x.typ, t) }

// converts reports whether x may be an argument of type t without a cast.
func converts(x *node, t arrow.DataType) bool {
	switch from, to := familyOf(x.typ), familyOf(t); {
	case hasType(x, t), from == nulls, isTextLiteral(x) && to != others:
		return true
	case from.numeric() && to.numeric():
		return to == floats || from != floats && scaleOf(x.typ) <= scaleOf(t)
	case t.ID() == arrow.BINARY:
		return x.typ.ID() == arrow.FIXED_SIZE_BINARY
	default:
		return from == to && (to == clocks || t.ID() == arrow.TIMESTAMP)
	}
}

// coerce converts arguments to the types, of which there may be more.
func coerce(e *sql.Expr, args []*node, types ...arrow.DataType) ([]*node, error) {
	converted := make([]*node, len(args))
	for i, arg := range args {
		if !converts(arg, types[i]) {
			return nil, refuse(e, args)
		}
		converted[i] = convert(arg.source, arg, types[i])
		if isTextLiteral(arg) && !converted[i].isConstant() {
			return nil, arg.source.Errorf("%s", sql.NotA(arg.text(), types[i]))
		}
	}
	return converted, nil
}

// refuse says that a function does not take arguments of such types.
func refuse(e *sql.Expr, args []*node) error {
	types := make([]string, len(args))
	for i, arg := range args {
		types[i] = typeName(arg.typ)
	}
	name := e.Name
	if sql.IsSyntax(name) {
		name = strings.ToUpper(name)
	}
	return e.Errorf("cannot apply %s to %s", name, lex.Shorten(cmp.Or(strings.Join(types, " and "), "nothing")))
}

// constantText returns an argument that must be a quoted text.
func constantText(x *node, what string) (string, error) {
	if !isTextLiteral(x) {
		return "", x.source.Errorf("%s must be a constant text", what)
	}
	return x.text(), nil
}

// text returns a constant string.
func (n *node) text() string { return string(n.value.([]byte)) }

// each makes a kernel of a function of one value of fixed width.
func each[In, Out any](compute func(In) Out) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		dst := valuesOf[Out](out)
		for row, value := range valuesOf[In](args[0])[:len(dst)] {
			dst[row] = compute(value)
		}
		return out
	}
}

// eachChecked is each for a function that may have no result.
func eachChecked[In, Out any](compute func(In) (Out, bool)) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		dst := valuesOf[Out](out)
		for row, value := range valuesOf[In](args[0])[:len(dst)] {
			var ok bool
			if dst[row], ok = compute(value); !ok {
				s.Fail(row)
			}
		}
		return out
	}
}

// eachPair is eachChecked for two values.
func eachPair[X, Y, Out any](compute func(X, Y) (Out, bool)) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		dst := valuesOf[Out](out)
		x, y := valuesOf[X](args[0])[:len(dst)], valuesOf[Y](args[1])[:len(dst)]
		for row := range dst {
			var ok bool
			if dst[row], ok = compute(x[row], y[row]); !ok {
				s.Fail(row)
			}
		}
		return out
	}
}

// test returns a vector of booleans. It calls holds for each row that has no NULL argument.
func (s *Step) test(holds func(row int) bool) *vector.Vector {
	out := s.Result()
	fillBits(out.Bits(), out.Len, func(row int) bool { return !s.isNull(row) && holds(row) })
	return out
}
