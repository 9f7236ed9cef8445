package sluice_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

func TestANameThatIsRegisteredOrReliedOnCannotBeTaken(t *testing.T) {
	scalar := expr.Scalar{Result: arrow.PrimitiveTypes.Int8, Compute: func(s *expr.Step, _ []*vector.Vector) *vector.Vector {
		return s.Result()
	}}
	for _, name := range []string{"BIT_OR", "avg", "cast", "+"} {
		for _, register := range []func(){
			func() { agg.Register(name, agg.Lookup("sum")) },
			func() { expr.Register(name, scalar) },
		} {
			func() {
				defer func() {
					if got := fmt.Sprint(recover()); !strings.Contains(got, "already a function "+strings.ToLower(name)) {
						t.Errorf("registering %s: got %s, want word that the name is taken", name, got)
					}
				}()
				register()
			}()
		}
	}
	if agg.Lookup("cast") != nil {
		t.Error("cast has become an aggregate")
	}
}

func TestARegisteredAggregateWorksOverWindowsAndGroupingSets(t *testing.T) {
	const rows = "(SELECT range::int AS n FROM range(100))"
	for query, want := range map[string]string{
		"SELECT bit_or(n) FILTER (WHERE n % 2 = 0) OVER (ORDER BY n ROWS 35 PRECEDING) AS bits FROM " + rows + " QUALIFY n IN (3, 60, 99) ORDER BY n": "[bits 2 62 126]",
		"SELECT bit_or(n) AS bits FROM " + rows + " WHERE n IN (1, 2, 4) GROUP BY ROLLUP (n % 2) ORDER BY 1":                                          "[bits 1 6 7]",
	} {
		if got, err := linesOf(t.Context(), query); fmt.Sprint(got) != want {
			t.Errorf("%s: got %v and %v, want %s", query, got, err, want)
		}
	}
}
