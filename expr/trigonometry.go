package expr

import (
	"math"

	"github.com/sluice/sluice/internal/sql"
)

func angleFunctions() table {
	t := table{
		"pi":    {0, 0, func(e *sql.Expr, _ []*node) (*node, error) { return constant(e, double, math.Pi), nil }},
		"atan2": typed(takes(double, double).gives(double, eachPair(func(y, x float64) (float64, bool) { return math.Atan2(y, x), true }))),
	}
	for name, f := range map[string]func(float64) float64{
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"degrees": func(x float64) float64 { return x * (180 / math.Pi) },
		"radians": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		t[name] = typed(takes(double).gives(double, each(f)))
	}
	return t
}
