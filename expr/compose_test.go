package expr_test

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/sluice/sluice/expr"
)

// TestComposedScenariosAgreeWithSingleRows puts the scenarios of a table in the place
// of its columns, and into branches. A row alone takes no shortcut that a batch can.
func TestComposedScenariosAgreeWithSingleRows(t *testing.T) {
	var tables []*table
	textsOf := map[*table][]string{}
	scenarios(func(in *table, text, _, _ string) {
		textsOf[in] = append(textsOf[in], text)
		if len(textsOf[in]) == 1 && in.Len > 1 {
			tables = append(tables, in)
		}
	})
	random, word, checked := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`\w+`), 0
	for checked < 1000 {
		in := tables[random.IntN(len(tables))]
		pick := func() string { return "(" + textsOf[in][random.IntN(len(textsOf[in]))] + ")" }
		compose := func() string {
			return word.ReplaceAllStringFunc(pick(), func(name string) string {
				if in.schema().HasField(name) && random.IntN(2) == 0 {
					return pick()
				}
				return name
			})
		}
		text := "try(CASE WHEN md5(" + compose() + "::text) < '8' THEN " + compose() + "::text" +
			" ELSE coalesce(" + compose() + "::text, " + compose() + "::text) END)"
		e, err := expr.Parse(text)
		var bound *expr.Bound
		if err == nil {
			bound, err = expr.Bind(e, in.schema())
		}
		if want, ok := rowByRow(bound, in); err == nil && ok {
			checked++
			rows := cycle(in.Len, in.Len)
			requireRows(t, expr.NewEvaluator(bound), remake(take(&in.Batch, rows), in.Len, soil), text, want...)
			requireRows(t, expr.NewEvaluator(bound), allCoded(&in.Batch, rows, manyRows), text, want...)
		}
	}
}

func rowByRow(bound *expr.Bound, in *table) (values []string, ok bool) {
	if bound == nil {
		return nil, false
	}
	e := expr.NewEvaluator(bound)
	for row := range uint32(in.Len) {
		out, err := e.Eval(take(&in.Batch, []uint32{row}))
		if err != nil {
			return nil, false
		}
		values = append(values, texts(out.Columns[0])...)
	}
	return values, true
}
