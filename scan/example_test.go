package scan_test

import (
	"context"
	"fmt"
	"testing/fstest"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/csv"
	"github.com/sluice/sluice/vector"
)

var sales = scan.FS(fstest.MapFS{
	"sales/year=2020/a.csv": {Data: []byte("item,qty\nbolt,7\nnut,12\n")},
	"sales/year=2021/a.csv": {Data: []byte("item,qty,note\nwasher,30,late\n")},
})

func Example() {
	ctx := context.Background()
	table, err := scan.Open(ctx, "sales", scan.Options{Formats: []scan.Format{csv.Format}, Stores: map[string]scan.Store{"": sales}})
	if err != nil {
		panic(err)
	}
	defer table.Close()
	many, err := expr.BindPredicate(expr.Gt(expr.Col("qty"), expr.Lit(10)), table.Schema())
	if err != nil {
		panic(err)
	}
	items, err := table.Scan(scan.Request{Columns: []int{0}, Filter: many})
	if err != nil {
		panic(err)
	}
	err = vector.Drain(ctx, items, func(b *vector.Batch) error {
		for row := range b.Len {
			fmt.Printf("%s\n", b.Columns[0].Scalar(row))
		}
		return nil
	})
	fmt.Println(items.Stats().RowsRead, "rows read:", err)
	// Output:
	// nut
	// washer
	// 3 rows read: <nil>
}

// With the outline of a whole table, some of its files have the same columns as all.
func ExampleTable_Outline() {
	ctx := context.Background()
	options := scan.Options{Formats: []scan.Format{csv.Format}, Stores: map[string]scan.Store{"": sales}}
	whole, err := scan.Open(ctx, "sales", options)
	if err != nil {
		panic(err)
	}
	defer whole.Close()
	if options.Outline, err = whole.Outline(); err != nil {
		panic(err)
	}
	options.Files = whole.Files()[:1]
	part, err := scan.Open(ctx, "sales", options)
	if err != nil {
		panic(err)
	}
	defer part.Close()
	for _, field := range part.Schema().Fields() {
		fmt.Println(field.Name)
	}
	// Output:
	// item
	// qty
	// note
	// year
}
