package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

// A dailyTotal is the importer's own type. Its fields take the columns of their names.
type dailyTotal struct {
	Day     time.Time
	Region  *string // nil for NULL
	Orders  int
	Revenue bridge.Decimal
}

func importTotals(ctx context.Context, folder string, since time.Time) (totals []dailyTotal, err error) {
	result, err := sluice.Query(ctx, `
		SELECT day, region, count(*) AS orders, sum(price::decimal(12,2) * qty) AS revenue
		FROM ? WHERE day >= ? GROUP BY ALL ORDER BY day, region`,
		sluice.Params(folder, since), sluice.Memory(256<<20))
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for total, err := range sluice.Rows[dailyTotal](ctx, result) {
		if err != nil {
			return nil, err
		}
		totals = append(totals, total)
	}
	return totals, nil
}

// An importer aggregates a folder of partitions into its own structs.
func Example_importer() {
	folder, err := os.MkdirTemp("", "o'brien")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	for day, rows := range map[string]string{
		"2026-01-30": "north,1,9.99\n",
		"2026-01-31": "north,2,10.50\nsouth,3,4.25\nnorth,1,7.00\n",
		"2026-02-01": ",4,0.99\n",
	} {
		partition := filepath.Join(folder, "day="+day)
		err := errors.Join(os.Mkdir(partition, 0o700),
			os.WriteFile(filepath.Join(partition, "sales.csv"), []byte("region,qty,price\n"+rows), 0o600))
		if err != nil {
			panic(err)
		}
	}

	totals, err := importTotals(context.Background(), folder, time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC))
	if err != nil {
		panic(err)
	}
	for _, t := range totals {
		region := "(none)"
		if t.Region != nil {
			region = *t.Region
		}
		fmt.Println(t.Day.Format(time.DateOnly), region, t.Orders, t.Revenue)
	}
	// Output:
	// 2026-01-31 north 2 28.00
	// 2026-01-31 south 1 12.75
	// 2026-02-01 (none) 1 3.96
}
