package sluice_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

// exampleFile writes a small Parquet file of sales.
func exampleFile() (path string, remove func()) {
	folder := must(os.MkdirTemp("", "sluice"))
	path = filepath.Join(folder, "sales.parquet")
	if err := parquet.WriteFile(path, sales); err != nil {
		log.Fatal(err)
	}
	return path, func() { _ = os.RemoveAll(folder) }
}

func Example() {
	path, remove := exampleFile()
	defer remove()

	ctx := context.Background()
	result, err := sluice.Query(ctx, "SELECT region, sum(price * qty) AS revenue FROM ? GROUP BY region", sluice.Params(path))
	if err != nil {
		panic(err)
	}
	defer result.Close()

	type total struct {
		Region  string
		Revenue bridge.Decimal
	}
	for row, err := range sluice.Rows[total](ctx, result) {
		if err != nil {
			panic(err)
		}
		fmt.Println(row.Region, row.Revenue)
	}
	// Unordered output:
	// north 406.00
	// south 12.75
	// east 2.97
}

func ExampleResult_Write() {
	path, remove := exampleFile()
	defer remove()

	ctx := context.Background()
	result, err := sluice.Query(ctx, "SELECT region, price FROM ? WHERE mode = ?", sluice.Params(path, "AIR"))
	if err != nil {
		panic(err)
	}
	defer result.Close()
	if _, err := result.Write(ctx, os.Stdout, bridge.CSV); err != nil {
		panic(err)
	}
	// Output:
	// region,price
	// north,10.50
	// east,0.99
}
