package sluice_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// The table remembers the file, so the second load finds nothing to do.
func ExampleLoad() {
	path, remove := exampleFile()
	defer remove()
	ctx, database := context.Background(), filepath.Join(filepath.Dir(path), "shop.db")

	target, err := sqlite.New(database) // or postgres.New(url), mysql.New(url), ...
	if err != nil {
		panic(err)
	}
	to := sluice.Destination{Target: target, Table: "sales", Create: true}
	for range 2 {
		report, err := sluice.Load(ctx, "SELECT region, qty FROM ?", to, sluice.Params(path))
		if err != nil {
			panic(err)
		}
		fmt.Println(report.RowsLoaded, "rows loaded")
	}
	// Output:
	// 4 rows loaded
	// 0 rows loaded
}

// A slice is the list of IN, and a result of one column needs no struct.
func ExampleParams() {
	path, remove := exampleFile()
	defer remove()
	ctx := context.Background()

	regions := []string{"north", "east"}
	result, err := sluice.Query(ctx, "SELECT sum(qty) FROM ? WHERE region IN (?)", sluice.Params(path, regions))
	if err != nil {
		panic(err)
	}
	defer result.Close()
	for qty, err := range sluice.Rows[int64](ctx, result) {
		fmt.Println(qty, err)
	}
	// Output: 55 <nil>
}

// The program's own rows stream through a query, and join a file.
func ExampleSourceSeq() {
	path, remove := exampleFile()
	defer remove()
	ctx := context.Background()

	type refund struct {
		Region string
		Items  int
	}
	refunds := func(yield func(refund, error) bool) { // as from a cursor, or the pages of an API
		for _, row := range []refund{{"south", 1}, {"west", 9}, {"south", 2}} {
			if !yield(row, nil) {
				return
			}
		}
	}
	result, err := sluice.Query(ctx,
		"SELECT sum(items) FROM refunds WHERE region IN (SELECT region FROM sales)",
		sluice.SourceSeq("refunds", refunds), sluice.Source("sales", path))
	if err != nil {
		panic(err)
	}
	defer result.Close()
	for items, err := range sluice.Rows[int](ctx, result) {
		fmt.Println(items, err)
	}
	// Output: 3 <nil>
}

// A function of one query looks up what the program has loaded for this run.
func ExampleFunction() {
	path, remove := exampleFile()
	defer remove()
	ctx := context.Background()

	managers := map[string]string{"north": "Ann", "south": "Bob"}
	manager := sluice.Function("manager", "2026-01-31", expr.Scalar{
		Args:   []arrow.DataType{arrow.BinaryTypes.String},
		Result: arrow.BinaryTypes.String,
		Compute: func(s *expr.Step, args []*vector.Vector) *vector.Vector {
			return s.Text(func(dst []byte, row int) []byte {
				name, ok := managers[string(args[0].Bytes(row))]
				if !ok {
					s.SetNull(row)
				}
				return append(dst, name...)
			})
		},
	})
	result, err := sluice.Query(ctx, "SELECT region, manager(region) AS manager FROM ?", sluice.Params(path), manager)
	if err != nil {
		panic(err)
	}
	defer result.Close()
	if _, err := result.Write(ctx, os.Stdout, bridge.CSV); err != nil {
		panic(err)
	}
	// Output:
	// region,manager
	// north,Ann
	// south,Bob
	// north,Ann
	// east,
}
