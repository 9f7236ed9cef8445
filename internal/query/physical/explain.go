package physical

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Explain describes the tree, and how much of each table its filter rules out. With
// Analyze, it first does the run, and adds what each operator has done.
func (r *Run) Explain(ctx context.Context) (string, error) {
	if err := r.survey(ctx); err != nil {
		return "", err
	}
	var columns []string
	for _, field := range r.Result.Schema().Fields() {
		columns = append(columns, field.Name+" "+format.TypeName(field.Type))
	}
	return "output " + format.Printable(strings.Join(columns, ", ")) + "\n" + logical.Format(r.Tree, func(n logical.Node) (notes []string) {
		if s := r.scans[n]; s != nil {
			notes = append(notes, describeScan(n.(*logical.Scan).Table, s.Stats()))
		}
		if r.probes[n] != nil {
			notes = append(notes, r.describeProbe(n))
		}
		return notes
	}), nil
}

func (r *Run) survey(ctx context.Context) error {
	if r.Analyze {
		return work.Recruit(ctx, work.Threads(r.Workers), func(ctx context.Context, _ int) error {
			return vector.Drain(ctx, r.Result, func(*vector.Batch) error { return nil })
		})
	}
	for _, s := range r.scans {
		if err := s.Survey(ctx); err != nil {
			return err
		}
	}
	return nil
}

// describeScan says how much of the table is left to read.
func describeScan(table *scan.Table, s scan.Stats) string {
	f := table.Format()
	var parts []string
	count := func(shown bool, all, pruned int64, what string) {
		if shown {
			parts = append(parts, fmt.Sprintf("%d of %d %ss", all-pruned, all, what))
		}
	}
	count(s.Files != 1 || s.FilesPruned > 0 && f.Open == nil, int64(s.Files), int64(s.FilesPruned), "file")
	count(f.Open != nil, int64(s.Groups), int64(s.GroupsPruned), f.GroupName)
	count(s.Pages > 0, int64(s.Pages), int64(s.PagesPruned), "indexed page")
	count(f.Open != nil, s.Rows, s.RowsPruned, "row")
	text := f.Name
	if len(parts) > 0 {
		text += ": " + strings.Join(parts, ", ")
	}
	if s.FoldersPruned > 0 {
		text += fmt.Sprintf("; folders ruled out: %d", s.FoldersPruned)
	}
	if s.Ignored > 0 {
		text += fmt.Sprintf("; hidden or empty: %d", s.Ignored)
	}
	return text
}
