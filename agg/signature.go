package agg

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// A signature is all of a call that its recipe depends on.
type signature struct {
	args      []arrow.DataType // of the arguments, and then of the keys that are not among those
	marks     arrow.Metadata   // of the first argument
	arguments int
	constants []any
	order     ranking
	inOrder   bool // as in a Spec
}

// listing returns the order in which to give all values, or nil for that in which they came.
func (s signature) listing() ranking {
	if s.inOrder {
		return nil
	}
	return s.order.total()
}

// A form is a way to call a built-in function with constants or an order.
type form struct {
	usage                  string
	arguments, least, most int // the latter two of constants
	isOrdered              bool
	isOnly                 bool // whether the function has no other form
	recipe                 func(signature) (Recipe, error)
}

func ordered(usage string, constants int, recipe func(signature) (Recipe, error)) form {
	return form{usage: "a value" + usage, arguments: 1, most: constants, isOrdered: true, recipe: recipe}
}

func withConstant(usage string, arguments int, recipe func(signature) (Recipe, error)) form {
	return form{usage: usage, arguments: arguments, least: 1, most: 1, recipe: recipe}
}

func (f form) bind(s signature) (Recipe, error) {
	switch {
	case s.arguments != f.arguments || len(s.constants) < f.least || len(s.constants) > f.most:
		return Recipe{}, errors.New("takes " + f.usage)
	case len(s.order) > 0 && !f.isOrdered:
		return Recipe{}, errTakesNoOrder
	case vector.KindOf(s.args[0]) == vector.Unsupported:
		return Recipe{}, fmt.Errorf("cannot take values of type %s", format.TypeName(s.args[0]))
	}
	return f.recipe(s)
}

var errTakesNoOrder = errors.New("takes no ORDER BY; list, string_agg, first, last and any_value do")

// signatureOf also returns the columns of the signature's args.
func signatureOf(input *arrow.Schema, call Call) (s signature, columns []int, err error) {
	s.arguments, s.constants, columns = len(call.Args), call.Constants, slices.Clone(call.Args)
	for _, key := range call.Order {
		if !slices.Contains(columns, key.Column) {
			columns = append(columns, key.Column)
		}
		s.order = append(s.order, sorting.Key{Column: slices.Index(columns, key.Column), Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	if call.Distinct && len(columns) > len(call.Args) {
		return s, nil, fmt.Errorf("%s with DISTINCT can be ordered only by its argument", call.Function)
	}
	if s.args, err = typesOf(input, columns); err != nil {
		return s, nil, err
	}
	if len(call.Args) > 0 {
		s.marks = input.Field(call.Args[0]).Metadata
	}
	for _, key := range s.order {
		if err := mustBeFlat(s.args[key.Column]); err != nil {
			return s, nil, fmt.Errorf("the ORDER BY of %s %w", call.Function, err)
		}
	}
	return s, columns, nil
}

func (s signature) resolve(name string) (r Recipe, err error) {
	function := Lookup(name)
	form, hasForm := forms[names.BuiltIn(strings.ToLower(name))]
	switch {
	case function == nil:
		return r, fmt.Errorf("there is no aggregate function %q", name)
	case len(s.constants)+len(s.order) == 0 && !form.isOnly:
		r, err = function(s.args)
	case hasForm:
		r, err = form.bind(s)
	case len(s.order) > 0:
		err = errTakesNoOrder
	default:
		err = errors.New("takes no constants")
	}
	if err != nil {
		return Recipe{}, fmt.Errorf("%s %w", name, err)
	}
	return r, nil
}

// number returns the only constant, if it is a number.
func (s signature) number() (float64, bool) { return asNumber(s.constants[0]) }

func asNumber(constant any) (_ float64, ok bool) {
	switch n := constant.(type) {
	case int:
		return float64(n), true
	case int64:
		return float64(n), true
	case float64:
		return n, true
	default:
		return 0, false
	}
}
