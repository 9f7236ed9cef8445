package optimize

import (
	"cmp"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/vector"
)

// batchesPerRow is the batches that a table must have for each row of a top-N, or else
// those rows lie in nearly every page.
const batchesPerRow = 4

// lateMaterialize has a top-N find its rows by their keys alone, and then fetch the other
// columns. In one pass it would decode a page of every column for each row that is among
// the best for a while.
func lateMaterialize(tree logical.Node, options Options) logical.Node {
	return rewriteEach(tree, func(top *logical.Sort) logical.Node {
		project, scan, ok := projectedScan(top.Input)
		if !ok || top.Range.Limit <= 0 {
			return nil
		}
		rows, counted := scan.Table.Rows()
		if !counted || top.Range.Limit > rows/int64(batchesPerRow*cmp.Or(max(options.BatchRows, 0), vector.BatchRows)) {
			return nil
		}
		sorted := top.Uses()
		keys := &logical.Project{Items: slices.DeleteFunc(slices.Clone(project.Items), func(item logical.Item) bool {
			return !slices.Contains(sorted, item.ID)
		})}
		inKeys := keys.Uses()
		if !slices.ContainsFunc(project.Uses(), func(id logical.ColumnID) bool { return !slices.Contains(inKeys, id) }) {
			return nil
		}
		number := logical.Column{ID: logical.NewID(tree), Field: arrow.Field{Name: "row number", Type: arrow.PrimitiveTypes.Int64}}
		first, second := *scan, *scan
		first.RowNumber, second.Filter = &number, nil
		keys.Input, keys.Items = &first, append(keys.Items, logical.Keep(number)...)
		fetch := &logical.Fetch{Input: top.WithInputs([]logical.Node{keys}), RowNumber: number.ID, From: &second}
		return &logical.Sort{Input: project.WithInputs([]logical.Node{fetch}), Keys: top.Keys, Range: logical.AllRows}
	})
}
