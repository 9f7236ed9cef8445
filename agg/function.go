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

var (
	registered   = map[string]Function{} // the program's own
	registeredMu sync.RWMutex
)

var functions = map[string]Function{
	"any_value":             unary(anyValue),
	"approx_count_distinct": unary(approxCountDistinct),
	"arg_max":               argExtreme(true),
	"arg_max_null":          argExtremeOrNull(true),
	"arg_min":               argExtreme(false),
	"arg_min_null":          argExtremeOrNull(false),
	"avg":                   unary(avg),
	"bool_and":              ofBools(minimum),
	"bool_or":               ofBools(maximum),
	"corr":                  corr,
	"count":                 count,
	"count_if":              ofBools(sum),
	"covar_pop":             covarPop,
	"covar_samp":            covarSamp,
	"max":                   unary(maximum),
	"max_by":                argExtreme(true),
	"mean":                  unary(avg),
	"median":                unary(median),
	"min":                   unary(minimum),
	"min_by":                argExtreme(false),
	"mode":                  unary(mode),
	"stddev":                spread{sample: true, root: true}.function(),
	"stddev_pop":            spread{root: true}.function(),
	"stddev_samp":           spread{sample: true, root: true}.function(),
	"sum":                   unary(sum),
	"var_pop":               spread{}.function(),
	"var_samp":              spread{sample: true}.function(),
	"variance":              spread{sample: true}.function(),
}

const (
	andSeparator = ", and perhaps a constant separator"
	andFraction  = "a value and a constant fraction"
	andCount     = "a value, and perhaps a constant count"
	byAndCount   = "a value, what to choose it by, and perhaps a constant count"
)

// forms has the functions that take constants or an order.
var forms = map[string]form{
	"any_value":       ordered("", 0, first(valuedRows)),
	"approx_quantile": withConstant(andFraction, 1, quantiles(false, quantile.approximate)),
	"arg_max":         withConstant(byAndCount, 2, bestOf(true)),
	"arg_min":         withConstant(byAndCount, 2, bestOf(false)),
	"array_agg":       ordered("", 0, list),
	"first":           ordered("", 0, first(wholeRows)),
	"group_concat":    ordered(andSeparator, 1, stringAgg),
	"last":            ordered("", 0, last),
	"list":            ordered("", 0, list),
	"listagg":         ordered(andSeparator, 1, stringAgg),
	"max":             withConstant(andCount, 1, bestOf(true)),
	"max_by":          withConstant(byAndCount, 2, bestOf(true)),
	"min":             withConstant(andCount, 1, bestOf(false)),
	"min_by":          withConstant(byAndCount, 2, bestOf(false)),
	"quantile":        withConstant(andFraction, 1, quantiles(false, quantile.recipe)),
	"quantile_cont":   withConstant(andFraction, 1, quantiles(true, quantile.recipe)),
	"quantile_disc":   withConstant(andFraction, 1, quantiles(false, quantile.recipe)),
	"string_agg":      ordered(andSeparator, 1, stringAgg),
}

func init() {
	for name, f := range forms {
		if functions[name] == nil {
			f.isOnly = true
			forms[name] = f
			functions[name] = func(args []arrow.DataType) (Recipe, error) {
				return f.bind(signature{args: args, arguments: len(args)})
			}
		}
	}
}

// Register adds an aggregate function for all later queries. Names match without
// regard to case. The function takes the place of a built-in one of its name. Register panics
// if the program has registered the name before, or if sluice itself relies on it, as on count.
func Register(name string, f Function) {
	name = strings.ToLower(name)
	names.Claim(name)
	registeredMu.Lock()
	defer registeredMu.Unlock()
	registered[name] = f
}

// Functions lists the names of the aggregate functions.
func Functions() []string {
	registeredMu.RLock()
	defer registeredMu.RUnlock()
	builtIn := slices.DeleteFunc(slices.Collect(maps.Keys(functions)), func(name string) bool { return names.BuiltIn(name) == "" })
	all := slices.AppendSeq(builtIn, maps.Keys(registered))
	slices.Sort(all)
	return all
}

// Lookup returns the aggregate function of a name, or nil.
func Lookup(name string) Function {
	registeredMu.RLock()
	defer registeredMu.RUnlock()
	name = strings.ToLower(name)
	if f := functions[names.BuiltIn(name)]; f != nil {
		return f
	}
	return registered[name]
}

// keepsValues reports whether any strings or bytes that a function gives are values of its first argument.
func keepsValues(name string) bool {
	return !slices.Contains([]string{"", "group_concat", "listagg", "string_agg"}, names.BuiltIn(strings.ToLower(name)))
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
