package agg

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// list gives all values, NULLs too.
func list(s signature) (Recipe, error) {
	result := arrow.ListOf(s.args[0])
	return Recipe{
		Result: result,
		Parts:  []Part{collect(s.args, wholeRows)},
		Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
			lists, r := parts[0][0], rankItems(s.listing(), parts[0])
			rows := make([]uint32, 0, lists.Ends[lists.Len-1]-lists.Starts[0])
			out, offsets := dst.Lists(result, lists.Len, nil)
			out.Valid, offsets[0] = lists.Valid, 0
			for i, start := range lists.Starts {
				rows = append(rows, r.sort(start, lists.Ends[i])...)
				offsets[i+1] = uint32(len(rows))
			}
			out.Children[0] = new(vector.Buffer).Take(lists.Children[0], rows)
			return out, nil
		},
	}, nil
}

// stringAgg joins the texts of the values. A separator that is NULL makes the result so.
func stringAgg(s signature) (Recipe, error) {
	separator, isText := ",", true
	if len(s.constants) > 0 {
		separator, isText = s.constants[0].(string)
		if !isText && s.constants[0] != nil {
			return Recipe{}, errors.New("takes a text as its separator")
		}
	}
	write := format.For(format.TypeOf(arrow.Field{Type: s.args[0], Metadata: s.marks}))
	return Recipe{
		Result: arrow.BinaryTypes.String,
		Parts:  []Part{collect(s.args, valuedRows)},
		Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
			lists, r := parts[0][0], rankItems(s.listing(), parts[0])
			if !isText {
				return dst.Nulls(arrow.BinaryTypes.String, lists.Len), nil
			}
			out, offsets := dst.Offsets(arrow.BinaryTypes.String, lists.Len, nil)
			out.Valid, offsets[0] = lists.Valid, 0
			for i, start := range lists.Starts {
				for at, row := range r.sort(start, lists.Ends[i]) {
					if at > 0 {
						out.Data = append(out.Data, separator...)
					}
					out.Data = write(out.Data, lists.Children[0], int(row))
					if len(out.Data) > math.MaxInt32 {
						return nil, vector.ErrTooLarge
					}
				}
				offsets[i+1] = uint32(len(out.Data))
			}
			return out, nil
		},
	}, mustBeFlat(s.args[0])
}

var errNoOrder = errors.New("needs an ORDER BY inside its parentheses, since the rows of a group have no order; " +
	"any_value takes whichever row comes first")

// first gives the value in the first of some rows.
func first(rows rowChoice) func(signature) (Recipe, error) {
	return func(s signature) (Recipe, error) {
		if len(s.order) == 0 {
			return Recipe{}, errNoOrder
		}
		return Recipe{
			Result: s.args[0],
			Parts:  []Part{collectTop(s.args, rows, s.order.total(), 1)},
			Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
				return pickItems(dst, parts[0][0], func(from, _ uint32) uint32 { return from }), nil
			},
		}, nil
	}
}

func last(s signature) (Recipe, error) {
	if len(s.order) > 0 {
		s.order = s.order.total().reversed()
	}
	return first(wholeRows)(s)
}

// bestOf lists the first argument in the rows where the last is best, as max(x, n) does.
func bestOf(greatest bool) func(signature) (Recipe, error) {
	const most = 1_000_000
	return func(s signature) (Recipe, error) {
		n, _ := s.number()
		if n < 1 || n >= most || n != math.Trunc(n) {
			return Recipe{}, fmt.Errorf("takes a whole number of values from 1 to %d", most-1)
		}
		by := len(s.args) - 1
		order := ranking{sorting.Key{Column: by, Descending: greatest}}.total()
		return Recipe{Result: arrow.ListOf(s.args[0]), Parts: []Part{collectTop(s.args, presentRows, order, int(n))}}, mustBeFlat(s.args[by])
	}
}

// pickItems returns one item of each list in a state, chosen from its range. An empty list gives NULL.
func pickItems(dst *vector.Buffer, lists *vector.Vector, choose func(from, to uint32) uint32) *vector.Vector {
	rows := make([]uint32, 0, lists.Len)
	for i, start := range lists.Starts {
		if !lists.IsNull(i) {
			rows = append(rows, choose(start, lists.Ends[i]))
		}
	}
	return spreadOver(dst, new(vector.Buffer).Take(lists.Children[0], rows), lists)
}

// spreadOver gives values, in turn, to the groups whose state is not NULL.
func spreadOver(dst *vector.Buffer, values, state *vector.Vector) *vector.Vector {
	switch values.Len {
	case state.Len:
		return values
	case 0:
		return dst.Nulls(values.Type, state.Len)
	default:
		return dst.Expand(values, state.Valid, state.Len)
	}
}
