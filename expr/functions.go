package expr

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/sql"
)

// A function takes from least to most arguments. Its bind checks their types,
// converts them, and makes the call, usually with [newScalar]. Constants,
// dictionaries, NULLs and rows that fail are then taken care of. One whose types
// are fixed is made by [typed].
type function struct {
	least, most int
	bind        func(e *sql.Expr, args []*node) (*node, error)
}

const unlimited = math.MaxInt

// A table lists functions, each under its names, which commas part.
type table map[string]function

func operators() table {
	return table{
		"and":                           {1, unlimited, bindAnd},
		"or":                            {1, unlimited, bindOr},
		"not":                           {1, 1, bindNot},
		"is null,is not null":           {1, 1, bindNullTest},
		"=,!=,<,<=,>,>=":                {2, 2, bindComparison},
		"in":                            {1, unlimited, bindIn},
		"between":                       {3, 3, bindBetween},
		"+,-":                           {1, 2, bindArithmetic},
		"*,/,%":                         {2, 2, bindArithmetic},
		"cast,try_cast":                 {1, 1, bindCast},
		"cast to uuid,try_cast to uuid": {1, 1, bindCastToUUID},
		"typeof":                        {1, 1, bindTypeOf},
		"try":                           {1, 1, bindTry},
	}
}

var (
	functionsMu sync.RWMutex
	functions   = sync.OnceValue(func() map[string]function {
		all := map[string]function{}
		for _, t := range []table{
			operators(), conditionals(), numberFunctions(), sliceFunctions(), textFunctions(), likeFunctions(),
			regexpFunctions(), partFunctions(), momentFunctions(), layoutFunctions(),
			listFunctions(), searchFunctions(), splitFunctions(), mapFunctions(), structFunctions(), keyFunctions(), jsonFunctions(),
			bitFunctions(), angleFunctions(), codeFunctions(), spanFunctions(),
		} {
			for names, f := range t {
				for name := range strings.SplitSeq(names, ",") {
					all[name] = f
				}
			}
		}
		return all
	})
)

// Functions lists the names of the scalar functions.
func Functions() []string {
	functionsMu.RLock()
	defer functionsMu.RUnlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(functions())), sql.IsSyntax)
}

func findFunction(e *sql.Expr) (function, error) {
	functionsMu.RLock()
	f, known := functions()[e.Name]
	functionsMu.RUnlock()
	if own, isOwn := e.Value.(*sql.Function); isOwn {
		var err error
		if f, err = ownFunction(own.Name, own.Forms.([]Scalar)); err != nil {
			return f, e.Errorf("%v", err)
		}
		known = true
	}
	_, order := e.SplitOrder()
	switch {
	case !known:
		return f, e.UnknownFunction(Functions())
	case e.Star || e.Distinct || e.Filter != nil:
		return f, e.Errorf("%s is not an aggregate, so it takes no *, DISTINCT or FILTER", e.Name)
	case order != nil:
		return f, e.Errorf("%s is not an aggregate, so it takes no ORDER BY", e.Name)
	case len(e.Args) < f.least || len(e.Args) > f.most:
		return f, e.Errorf("%s cannot take %d arguments", e.Name, len(e.Args))
	}
	return f, nil
}
