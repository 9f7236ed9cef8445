package publish

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sluice/sluice/internal/hive"
	"github.com/sluice/sluice/internal/wording"
)

func receiptOf(work Place, division int) Place {
	return work.child(fmt.Sprintf("%s/division-%d.json", draftsName, division))
}

// Stage is one division's share of a run that [Folder.Commit] ends. It may be repeated, also
// at the same time: each try stages files of its own, and the last receipt counts.
func (f *Folder) Stage(ctx context.Context, division int, fill Fill) (rows int64, err error) {
	s, err := f.survey(ctx)
	if err != nil {
		return 0, err
	}
	staged, err := f.stage(s.work, division, fill)
	if err != nil {
		return 0, err
	}
	return staged.Record.Rows, receiptOf(s.work, division).putJSON(ctx, staged)
}

// Commit publishes what all divisions have staged. It does nothing if it has done that before.
func (f *Folder) Commit(ctx context.Context, divisions int) (rows int64, err error) {
	if record, err := f.committed(ctx); record != nil || err != nil {
		return cmp.Or(record, &f.Record).Rows, err
	}
	s, err := f.survey(ctx)
	if err != nil {
		return 0, err
	}
	receipts, numbers := make([]receipt, divisions), make([]int, divisions)
	for i := range numbers {
		numbers[i] = i
	}
	err = inParallel(numbers, func(i int) error { return f.readReceipt(ctx, s.work, i, &receipts[i]) })
	if err != nil {
		return 0, err
	}
	all := receipt{Record: f.Record}
	for _, r := range receipts {
		if r.Record.Rows > 0 {
			all.Files = append(all.Files, r.Files...)
			all.Record.Rows += r.Record.Rows
		}
	}
	if all.Record.Rows == 0 { // one file tells the columns
		all.Files = receipts[0].Files
	}
	return all.Record.Rows, f.commit(ctx, s.work, all)
}

// committed returns the folder's record if that is of this run, and nothing more is staged.
func (f *Folder) committed(ctx context.Context) (*hive.Record, error) {
	if has, err := f.Has(ctx, f.Record.Run); !has {
		return nil, err
	} else if staged, err := receiptOf(f.Place, 0).Exists(ctx); err != nil || staged && f.Overwrite {
		return nil, err
	}
	return f.record(ctx)
}

func (f *Folder) readReceipt(ctx context.Context, work Place, division int, r *receipt) error {
	isStrange := func(d draft) bool { return !fs.ValidPath(d.Path) || !fs.ValidPath(d.Name) }
	switch found, err := receiptOf(work, division).getJSON(ctx, r); {
	case err != nil:
		return err
	case !found || r.Record.Run != f.Record.Run || slices.ContainsFunc(r.Files, isStrange):
		return fmt.Errorf("division %d has no files for %s; run its merge, on a machine that shares the folder", division, f.Path)
	case r.Record.Extension != f.Record.Extension || !slices.Equal(r.Record.Keys, f.Record.Keys):
		return wording.Errorf("division %d was merged with another format or --partition-by; give all steps the same flags", division)
	default:
		return nil
	}
}
