package delta

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan/internal/lake"
)

// An appended file is one that a commit has added with new rows.
type appended struct {
	*add
	commit int64
}

// filesAfter returns what the commits after first, up to last, have appended. Compactions
// are passed over, so a file may no longer be one of the table's.
func (l *log) filesAfter(ctx context.Context, first, last int64) (added []*add, err error) {
	if last < first {
		return nil, lake.Rewritten("commit %d comes before commit %d, which was read already", last, first)
	}
	var files []appended
	seen, compacted := make(map[string]bool), make(map[string]bool)
	var before []lake.Field
	l.listed = 0
	err = l.readCommits(ctx, first+1, last, withFiles, func(commit int64, a *actions) error {
		if a.protocol != nil {
			if err := a.protocol.check(); err != nil {
				return err
			}
		}
		for _, gone := range a.removed {
			if gone.changesData() {
				return lake.Rewritten("commit %d deleted or updated rows", commit)
			}
			compacted[gone.Path] = true
		}
		for _, file := range a.added {
			if file.changesData() && !seen[file.Path] {
				files = append(files, appended{file, commit})
			}
			seen[file.Path] = true
		}
		if a.metadata != nil {
			if err := l.checkColumns(ctx, first, &before, commit, a.metadata); err != nil {
				return err
			}
		}
		return l.checkRoom(a.added)
	})
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		added = append(added, file.add)
	}
	if last == l.newest { // or else any may have been compacted since
		files = slices.DeleteFunc(files, func(file appended) bool { return !compacted[file.Path] })
	}
	return added, l.checkPresent(ctx, files)
}

// checkColumns refuses a commit that gives the name of a column of commit first to another,
// since the rows that were read then have other values now. before keeps those columns.
func (l *log) checkColumns(ctx context.Context, first int64, before *[]lake.Field, commit int64, changed *metadata) error {
	if *before == nil {
		head, err := l.headerAt(ctx, first)
		if err != nil {
			return err
		} else if *before, err = head.metadata.fields(); err != nil {
			return err
		}
	}
	after, err := changed.fields()
	if name, ok := lake.Reassigned(*before, after, false); ok {
		return lake.Rewritten("commit %d gave the name %q to another column", commit, name)
	}
	return err
}

func (l *log) checkPresent(ctx context.Context, files []appended) error {
	return work.Each(ctx, len(files), lake.RequestsAtOnce, func(ctx context.Context, i int) error {
		_, _, err := l.stat(ctx, files[i].Path)
		if errors.Is(err, fs.ErrNotExist) {
			return lake.Rewritten("the files that commit %d appended have since been vacuumed", files[i].commit)
		}
		return err
	})
}
