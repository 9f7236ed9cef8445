package sluice_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sluice/sluice"
)

// Each run reads only the files that are new, and gives the groups that they change.
func ExampleState() {
	folder, err := os.MkdirTemp("", "sales")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	type total struct {
		Region    string
		Qty       int
		Customers int
	}
	update := func(ctx context.Context) error {
		result, err := sluice.Query(ctx, `SELECT region, sum(qty) AS qty, count(DISTINCT customer) AS customers
			FROM '*.csv' GROUP BY region ORDER BY region`,
			sluice.FS(os.DirFS(folder)), sluice.State(filepath.Join(folder, "state")))
		if err != nil {
			return err
		}
		defer result.Close()
		for row, err := range sluice.Rows[total](ctx, result) {
			if err != nil {
				return err
			}
			fmt.Printf("  %+v\n", row)
		}
		return nil // the loop has come to its end, so the state has advanced
	}

	for hour, rows := range []string{"north,ann,2\nsouth,bob,5\n", "north,ann,1\nnorth,eve,4\n"} {
		name := fmt.Sprintf("hour-%d.csv", hour)
		fmt.Println("after", name)
		if err = os.WriteFile(filepath.Join(folder, name), []byte("region,customer,qty\n"+rows), 0o644); err == nil {
			err = update(context.Background())
		}
		if err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// after hour-0.csv
	//   {Region:north Qty:2 Customers:1}
	//   {Region:south Qty:5 Customers:1}
	// after hour-1.csv
	//   {Region:north Qty:7 Customers:2}
}
