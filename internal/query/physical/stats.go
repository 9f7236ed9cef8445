package physical

import (
	"iter"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/scan"
)

// Scans yields each scan of the run, with its table.
func (r *Run) Scans() iter.Seq2[*scan.Table, Scan] {
	return func(yield func(*scan.Table, Scan) bool) {
		for n, s := range r.scans {
			if !yield(n.(*logical.Scan).Table, s) {
				return
			}
		}
	}
}

// Stats counts what the run has read so far, of all its tables.
func (r *Run) Stats() (all scan.Stats) {
	for _, one := range r.scans {
		s := one.Stats()
		all = scan.Stats{
			Ignored: all.Ignored + s.Ignored, FoldersPruned: all.FoldersPruned + s.FoldersPruned, Bytes: all.Bytes + s.Bytes,
			Files: all.Files + s.Files, FilesPruned: all.FilesPruned + s.FilesPruned,
			Groups: all.Groups + s.Groups, GroupsPruned: all.GroupsPruned + s.GroupsPruned,
			Pages: all.Pages + s.Pages, PagesPruned: all.PagesPruned + s.PagesPruned,
			Rows: all.Rows + s.Rows, RowsPruned: all.RowsPruned + s.RowsPruned,
			RowsRead: all.RowsRead + s.RowsRead, RowsKept: all.RowsKept + s.RowsKept,
		}
	}
	return all
}

// Done estimates the share of its input that the run has read, or returns 0. Each table counts by its bytes.
func (r *Run) Done() float64 {
	var done, all float64
	for table, s := range r.Scans() {
		bytes := 1.0
		if len(r.scans) > 1 {
			for _, file := range table.Files() {
				bytes += float64(max(file.Size, 0))
			}
		}
		done, all = done+s.Done()*bytes, all+bytes
	}
	return done / max(all, 1)
}

// Filtered counts the rows of the input that WHERE has dropped so far.
func (r *Run) Filtered(stats scan.Stats) int64 {
	return stats.RowsRead - stats.RowsKept + r.filtered.Load()
}
