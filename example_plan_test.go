package sluice_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sluice/sluice"
)

// Each turn of the two loops could run on a machine of its own, given the plan as JSON.
func ExamplePlan() {
	path, remove := exampleFile()
	defer remove()

	ctx := context.Background()
	query := "SELECT region, avg(qty), count(DISTINCT mode) FROM '" + path + "' GROUP BY region"
	plan := must(sluice.NewPlan(ctx, query, sluice.Cut{SplitRows: 2, Divisions: 2}))

	pieces := make([][]sluice.Piece, plan.Divisions())
	for split := range plan.Splits() {
		var files []io.Writer
		for division := range plan.Divisions() {
			file := must(os.CreateTemp(filepath.Dir(path), "piece"))
			defer file.Close()
			files, pieces[division] = append(files, file), append(pieces[division], sluice.PieceFile(file.Name()))
		}
		must(plan.Partial(ctx, split, split+1, files))
	}

	for division := range plan.Divisions() {
		rows := must(plan.Merge(ctx, division, pieces[division]))
		defer rows.Close()
		for row, err := range sluice.Rows[[]any](ctx, rows.Result) {
			fmt.Println(must(row, err)...)
		}
	}
	// Unordered output:
	// north 26 1
	// south 3 1
	// east 3 1
}
