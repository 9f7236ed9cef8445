package optimize

import (
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query/logical"
)

var metadataAggregateFor = map[string]pushdown.MetadataAggregate{"min": pushdown.Extremes, "max": pushdown.Extremes, "count": pushdown.Counts}

// metadataAggregates lets footers stand in for the columns of which an aggregation without
// keys takes only min, max and count.
func metadataAggregates(tree logical.Node, _ Options) logical.Node {
	return rewriteEach(tree, func(a *logical.Aggregate) logical.Node {
		project, scan, ok := projectedScan(a.Input)
		if !ok || len(a.Keys) > 0 {
			return nil
		}
		summaries := make(map[int]pushdown.MetadataAggregate)
		decoded := &logical.Aggregate{}
		for _, call := range a.Calls {
			if column, ok := summarized(call, project); ok {
				position := logical.Position(scan.All, column)
				summaries[position] = max(summaries[position], metadataAggregateFor[call.Function])
			} else {
				decoded.Calls = append(decoded.Calls, call)
			}
		}
		columns := project.Columns()
		for _, input := range decoded.Uses() {
			for _, column := range logical.ColumnsOf(project.Items[logical.Position(columns, input)].Expr) {
				delete(summaries, logical.Position(scan.All, column))
			}
		}
		if len(summaries) == 0 {
			return nil
		}
		summarizing := *scan
		summarizing.Pushdown.MetadataAggregates = summaries
		return logical.Replace(a, scan, &summarizing)
	})
}

// summarized returns the scan's column whose summary answers a call.
func summarized(call logical.Call, input *logical.Project) (_ logical.ColumnID, ok bool) {
	if metadataAggregateFor[call.Function] == 0 || call.Distinct || call.Filter != nil || len(call.Args) != 1 || call.Constants != nil {
		return 0, false
	}
	return input.Source(call.Args[0])
}
