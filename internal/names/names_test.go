package names_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// What is registered lasts, so these have a test binary of their own.
func init() {
	for _, name := range []string{"MEDIAN", "first", "reverse", "lag"} {
		agg.Register(name, agg.Lookup("sum"))
	}
	agg.Register("string_agg", agg.Lookup("arg_max"))
	seven := func(args ...arrow.DataType) expr.Scalar {
		return expr.Scalar{Args: args, Result: arrow.PrimitiveTypes.Int64, Compute: func(s *expr.Step, _ []*vector.Vector) *vector.Vector {
			out := s.Result()
			for row := range out.Len {
				vector.Values[int64](out)[row] = 7
			}
			return out
		}}
	}
	expr.Register("hex", seven(arrow.PrimitiveTypes.Int64))
	expr.Register("mode", seven(arrow.PrimitiveTypes.Int64))
	expr.Register("now", seven())
}

func TestAProgramsFunctionTakesThePlaceOfABuiltInOne(t *testing.T) {
	for call, want := range map[string]string{
		"median(n)":          "6",
		"first(n)":           "6",
		"first(n) OVER ()":   "6",
		"lag(n) OVER ()":     "6",
		"reverse(n)":         "6",
		"string_agg(-n, n)":  "-3",
		"hex(n)":             "7",
		"mode(n)":            "7",
		"now()":              "7",
		"quantile(n, 0.5)":   "1",
		"last(n ORDER BY n)": "3",
	} {
		result, err := sluice.Query(t.Context(), "SELECT "+call+" AS x FROM range(4) AS t(n) LIMIT 1")
		if err != nil {
			t.Errorf("%s: %v", call, err)
			continue
		}
		var got strings.Builder
		if _, err := result.Write(t.Context(), &got, bridge.JSONLines); err != nil || got.String() != `{"x":`+want+"}\n" {
			t.Errorf("%s gives %s and %v, want %s", call, &got, err, want)
		}
	}
}
