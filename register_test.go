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

func TestScalarAndAggregateFunctionsCannotShareAName(t *testing.T) {
	scalar := expr.Scalar{Result: arrow.PrimitiveTypes.Int8, Compute: func(s *expr.Step, _ []*vector.Vector) *vector.Vector {
		return s.Result()
	}}
	for _, name := range []string{"ABS", "avg", "cast"} {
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
	if agg.Lookup("abs") != nil {
		t.Error("abs has become an aggregate")
	}
}
