package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

// The operations of snapshots that can be followed. Any other deletes or updates rows.
const (
	opAppend    = "append"
	opReplace   = "replace" // a compaction
	opOverwrite = "overwrite"
	opDelete    = "delete"
)

// filesSince returns the files that the commits after a version have added, up to a snapshot.
func (p *planner) filesSince(ctx context.Context, from string, to int64) ([]scan.FeedFile, error) {
	start, err := parseVersion(from)
	if err != nil {
		return nil, err
	} else if start.snapshot == noSnapshot {
		return p.allFiles(ctx, to)
	} else if err := p.checkColumnsSince(start.schema); err != nil {
		return nil, err
	}
	commits, err := p.commitsBetween(start.snapshot, to)
	if err != nil {
		return nil, err
	}
	lastCompaction := -1
	for i, s := range commits {
		switch {
		case s.isCompaction():
			lastCompaction = i
		case s.Summary.Operation == opReplace:
			return nil, lake.Rewritten("snapshot %d replaced files, and does not show that their rows are the same", s.ID)
		case !p.mayOnlyAdd(s):
			return nil, changedRows(s)
		}
	}
	var files []scan.FeedFile
	for i, s := range commits {
		if s.isCompaction() {
			continue
		}
		added, err := p.addedBy(ctx, s)
		if err == nil && i < lastCompaction {
			err = checkPresence(ctx, added)
		}
		if errors.Is(err, fs.ErrNotExist) && s.ID != to {
			return nil, lake.Rewritten("the files of snapshot %d have been removed", s.ID)
		} else if err != nil {
			return nil, err
		}
		files = append(files, added...)
	}
	return files, nil
}

func changedRows(s *snapshot) error {
	return lake.Rewritten("snapshot %d deleted or updated rows", s.ID)
}

// checkColumnsSince makes sure that the rows which were read with a schema still have those values.
func (p *planner) checkColumnsSince(schemaID int) error {
	if schemaID == p.schemas[0].ID {
		return nil
	}
	older := p.schema(schemaID)
	if older == nil {
		return lake.Rewritten("the columns have changed, and their schema %d has expired", schemaID)
	}
	columns, err := p.names.columns(older)
	if name, ok := lake.Reassigned(columns, p.columns, true); ok {
		return lake.Rewritten("column %q was replaced by another of that name", name)
	}
	return err
}

// commitsBetween returns the snapshots after one and up to another, the oldest first. The one may have expired.
func (p *planner) commitsBetween(from, to int64) (commits []*snapshot, err error) {
	for id := to; id != from; {
		s := p.snapshots[id]
		switch {
		case s != nil && len(commits) < len(p.snapshots): // or else they are in a circle
		case p.snapshots[from] == nil:
			return nil, lake.Rewritten("snapshot %d has expired, and what came after it cannot be told", from)
		case s == nil && id != noSnapshot:
			return nil, lake.Rewritten("snapshot %d has expired before it was read", id)
		default:
			return nil, lake.Rewritten("snapshot %d was rolled back or replaced, and the table is now at snapshot %d", from, to)
		}
		commits = append(commits, s)
		id = noSnapshot
		if s.Parent != nil {
			id = *s.Parent
		}
	}
	slices.Reverse(commits)
	return commits, nil
}

// isCompaction asks for counts too, since BigQuery calls its exports replacements and gives none.
func (s *snapshot) isCompaction() bool {
	_, hasTotal := count(s.Summary.TotalFiles)
	added, _ := count(s.Summary.AddedRows)
	deleted, hasDeleted := count(s.Summary.DeletedRows)
	return s.Summary.Operation == opReplace && (hasTotal || hasDeleted) && added <= deleted
}

// mayOnlyAdd is also true of a delete that matched no row, and of an overwrite that found
// nothing to replace, as that of a new partition does.
func (p *planner) mayOnlyAdd(s *snapshot) bool {
	parent := p.snapshots[*s.Parent]
	if s.Summary.Operation != opOverwrite && s.Summary.Operation != opDelete || parent == nil {
		return s.Summary.Operation == opAppend
	}
	before, hasBefore := count(parent.Summary.TotalFiles)
	after, hasAfter := count(s.Summary.TotalFiles)
	added, _ := count(s.Summary.AddedFiles)
	return hasBefore && hasAfter && after == before+added
}

// addedBy returns the files that a commit has added, if it did nothing else.
func (p *planner) addedBy(ctx context.Context, s *snapshot) ([]scan.FeedFile, error) {
	manifests, err := p.manifestsOf(ctx, s)
	if err != nil {
		return nil, err
	}
	isOlder := func(m *manifest) bool { return m.AddedBy != nil && *m.AddedBy != s.ID }
	// A manifest that the commit has merged also has the entries of earlier ones.
	files, err := p.readManifests(ctx, slices.DeleteFunc(slices.Clone(manifests), isOlder), func(e *entry) (bool, error) {
		switch {
		case e.Status == statusExisting || e.Snapshot == nil || *e.Snapshot != s.ID:
			return false, nil
		case e.Status == statusDeleted || e.File.Content != contentData:
			return false, changedRows(s)
		default:
			return true, nil
		}
	})
	if cause, ok := errors.AsType[*scan.Rewritten](err); ok {
		return nil, cause
	} else if added, _ := count(s.Summary.AddedFiles); err == nil && int64(len(files)) < added {
		return nil, lake.Rewritten("the manifests do not tell which files snapshot %d has added", s.ID)
	} else if err != nil || len(files) == 0 {
		return nil, err
	}
	// A file that was added with an old sequence number is subject to the deletes since then.
	manifests = slices.DeleteFunc(manifests, func(m *manifest) bool { return m.Content == contentData || m.Sequence < files[0].sequence })
	deletes, err := p.readManifests(ctx, manifests, isLive)
	if err != nil {
		return nil, err
	}
	return p.describe(append(files, deletes...))
}

func checkPresence(ctx context.Context, files []scan.FeedFile) error {
	return work.Each(ctx, len(files), lake.RequestsAtOnce, func(ctx context.Context, i int) error {
		_, err := files[i].Store.Stat(ctx, files[i].Path)
		return lake.Blame(files[i].Path, err)
	})
}
