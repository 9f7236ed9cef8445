// Command demo generates the tutorial's files, filters and aggregates their sales into
// a SQLite table through the library, and prints that table and the speed.
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver" // to read the table back

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/bridge/sqlite"
)

func main() {
	rows := flag.Int("rows", dataset.DemoRows, "the number of sales to generate")
	folder := flag.String("folder", "demo", "the folder for the generated files")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *folder, *rows); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, folder string, rows int) error {
	scratch, err := os.MkdirTemp("", "sluice-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	database := filepath.Join(scratch, "sales.db")

	fmt.Fprintf(out, "Generating %d sales in %s...\n\n", rows, folder)
	sales, err := dataset.Demo(folder, rows)
	if err != nil {
		return err
	}
	query := dataset.Revenue(sales)
	fmt.Fprintf(out, "%s\n\n", query)

	target, err := sqlite.New(database)
	if err != nil {
		return err
	}
	start := time.Now()
	report, err := sluice.Load(ctx, query, sluice.Destination{Target: target, Table: "revenue", Create: true})
	if err != nil {
		return err
	}
	elapsed := time.Since(start)

	if err := printRevenue(ctx, out, database); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nRead %d rows and loaded %d into SQLite in %v: %.0f million rows a second on %d cores.\n",
		rows, report.RowsLoaded, elapsed.Round(time.Millisecond), float64(rows)/1e6/elapsed.Seconds(), runtime.GOMAXPROCS(0))
	fmt.Fprintf(out, "The files stay in %s, for docs/tutorial.md.\n", folder)
	return nil
}

func printRevenue(ctx context.Context, out io.Writer, database string) error {
	db, err := sql.Open("sqlite3", database)
	if err != nil {
		return err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, "SELECT region, CAST(revenue AS TEXT) FROM revenue ORDER BY region")
	if err != nil {
		return err
	}
	defer rows.Close()
	const line = "%-12s %16s\n"
	fmt.Fprintf(out, line, "region", "revenue")
	for rows.Next() {
		var region, revenue string
		if err := rows.Scan(&region, &revenue); err != nil {
			return err
		}
		fmt.Fprintf(out, line, region, revenue)
	}
	return rows.Err()
}
