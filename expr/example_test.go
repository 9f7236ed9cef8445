package expr_test

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

func Example() {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "mode", Type: arrow.BinaryTypes.String},
		{Name: "qty", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	}, nil)
	rows := `[{"mode": "AIR", "qty": 12}, {"mode": "SHIP", "qty": 30}, {"mode": "RAIL", "qty": null}]`
	record, _, _ := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	defer record.Release()
	batch, _ := vector.FromRecord(record)

	// A condition from text.
	condition, _ := expr.Parse("mode IN ('AIR', 'RAIL') AND qty > 10")
	predicate, _ := expr.BindPredicate(condition, schema)
	kept, _ := predicate.NewTester().Test(batch)
	fmt.Println(kept.Count(), "row kept")

	// A value from constructors.
	doubled, _ := expr.Bind(expr.Mul(expr.Col("qty"), expr.Lit(2)), schema)
	result, _ := expr.NewEvaluator(doubled).Eval(batch)
	column, _ := result.Columns[0].ToArrow()
	defer column.Release()
	fmt.Println(column)

	misspelt, _ := expr.Parse("1 + qtty")
	_, err := expr.Bind(misspelt, schema)
	fmt.Println(err)
	// Output:
	// 1 row kept
	// [24 60 (null)]
	// unknown column "qtty"; did you mean "qty"? (line 1, column 5)
	//   1 + qtty
	//       ^
}

func ExampleRegister() {
	// domain(email) is what follows the @, and NULL if there is none.
	expr.Register("domain", expr.Scalar{
		Args:   []arrow.DataType{arrow.BinaryTypes.String},
		Result: arrow.BinaryTypes.String,
		Compute: func(s *expr.Step, args []*vector.Vector) *vector.Vector {
			return s.Text(func(dst []byte, row int) []byte {
				_, domain, found := bytes.Cut(args[0].Bytes(row), []byte("@"))
				if !found {
					s.SetNull(row)
				}
				return append(dst, domain...)
			})
		},
	})

	// Any query may now call it, as this expression does.
	schema, _ := expr.ParseColumns("email text")
	rows := `[{"email": "sales@Example.com"}, {"email": "none"}, {"email": null}]`
	record, _, _ := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	defer record.Release()
	batch, _ := vector.FromRecord(record)

	e, _ := expr.Parse("lower(domain(email))")
	bound, _ := expr.Bind(e, schema)
	result, _ := expr.NewEvaluator(bound).Eval(batch)
	column, _ := result.Columns[0].ToArrow()
	defer column.Release()
	fmt.Println(column)
	// Output: ["example.com" (null) (null)]
}

// A reader of your own can rule out rows by their statistics, as package scan does.
func ExamplePredicate_Judge() {
	schema, _ := expr.ParseColumns("qty bigint")
	predicate, _ := expr.BindPredicate(expr.Gt(expr.Col("qty"), expr.Lit(10)), schema)
	for _, least := range []int64{0, 8, 20} {
		verdict := predicate.Judge(func(int) expr.Bounds { return expr.Bounds{Min: least, Max: least + 5, NoNulls: true} })
		fmt.Println(verdict == expr.KeepsNone, verdict == expr.KeepsAll)
	}
	// Output:
	// true false
	// false false
	// false true
}
