package agg

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/vector"
)

// Function is an aggregate function. It returns its recipe for arguments of the
// given types, or an error that continues its name, as in "takes a number".
type Function func(args []arrow.DataType) (Recipe, error)

var functionsMu sync.RWMutex

var functions = map[string]Function{
	"any_value":    unary(anyValue),
	"arg_max":      argExtreme(true),
	"arg_max_null": argExtremeOrNull(true),
	"arg_min":      argExtreme(false),
	"arg_min_null": argExtremeOrNull(false),
	"avg":          unary(avg),
	"bool_and":     ofBools(minimum),
	"bool_or":      ofBools(maximum),
	"count":        count,
	"max":          unary(maximum),
	"max_by":       argExtreme(true),
	"min":          unary(minimum),
	"min_by":       argExtreme(false),
	"stddev":       spread{sample: true, root: true}.function(),
	"stddev_pop":   spread{root: true}.function(),
	"stddev_samp":  spread{sample: true, root: true}.function(),
	"sum":          unary(sum),
	"var_pop":      spread{}.function(),
	"var_samp":     spread{sample: true}.function(),
	"variance":     spread{sample: true}.function(),
}

func init() { names.Join(func(name string) bool { return Lookup(name) != nil }) }

// Register adds an aggregate function for all later queries. Names match without
// regard to case. It panics if an aggregate or a scalar function has the name.
func Register(name string, f Function) {
	name = strings.ToLower(name)
	names.Claim(name)
	functionsMu.Lock()
	defer functionsMu.Unlock()
	functions[name] = f
}

// Functions lists the names of the aggregate functions.
func Functions() []string {
	functionsMu.RLock()
	defer functionsMu.RUnlock()
	return slices.Sorted(maps.Keys(functions))
}

// Lookup returns the aggregate function of a name, or nil.
func Lookup(name string) Function {
	functionsMu.RLock()
	defer functionsMu.RUnlock()
	return functions[strings.ToLower(name)]
}

func resolve(name string, args []arrow.DataType) (Recipe, error) {
	function := Lookup(name)
	if function == nil {
		return Recipe{}, fmt.Errorf("there is no aggregate function %q", name)
	}
	r, err := function(args)
	if err != nil {
		return Recipe{}, fmt.Errorf("%s %w", name, err)
	}
	return r, nil
}

func unary(bind func(arrow.DataType) (Recipe, error)) Function {
	return func(args []arrow.DataType) (Recipe, error) {
		if len(args) != 1 {
			return Recipe{}, errors.New("takes one argument")
		}
		return bind(args[0])
	}
}

func mustBeFlat(types ...arrow.DataType) error {
	for _, t := range types {
		if kind := vector.KindOf(t); kind == vector.Unsupported || kind.Nested() {
			return fmt.Errorf("cannot take values of type %s", format.TypeName(t))
		}
	}
	return nil
}
