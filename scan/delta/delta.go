// Package delta reads Delta Lake tables for package scan.
//
// A table is Parquet files, and a log in the folder _delta_log that says which of them count. Each
// commit is a file of actions, which add or remove data files or set the schema. A checkpoint has
// the actions that were in force at one commit, so that the earlier ones can expire:
//
//	00000000000000000010.checkpoint.parquet   protocol, metaData, add a, add b
//	00000000000000000011.json                 add c
//	00000000000000000012.json                 remove a, add a with a deletion vector
//
// docs/lakes.md says what is supported.
package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

// Kind finds Delta Lake tables by their logs.
var Kind = scan.FeedKind{Mark: logFolder, Open: open}

// A feed is a table whose log has been listed. Its versions are the number of a commit and that
// commit's fingerprint, as in 12-5f3a09c1, since a copy of a table has its id but may go another way.
type feed struct {
	*log
	now  int64
	head header // at now
}

func open(ctx context.Context, path string, options scan.FeedOptions) (scan.Feed, error) {
	l, err := listLog(ctx, path, options)
	if err != nil {
		return nil, err
	}
	f := &feed{log: l, now: l.newest}
	if options.At != nil {
		f.now = *options.At
	}
	if f.now < 0 || f.now > l.newest {
		return nil, fmt.Errorf("the table has no version %d; its newest is %d", f.now, l.newest)
	} else if f.head, err = l.headerAt(ctx, f.now); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *feed) ID() string { return "delta:" + f.head.metadata.ID }

func (f *feed) Close() error {
	f.forget()
	return nil
}

func (f *feed) Read(ctx context.Context, from, to string) (_ *scan.Snapshot, err error) {
	defer f.forget()
	last, head := f.now, f.head
	if to == "" {
		to, err = f.versionOf(ctx, last)
	} else if last, err = f.commitOf(ctx, to); err == nil && last != f.now {
		head, err = f.headerAt(ctx, last)
	}
	if err != nil {
		return nil, expiredAsRewritten(err, from)
	}
	table, err := newTable(f.log, head.metadata)
	if err != nil {
		return nil, err
	}
	var added []*add
	if from == "" {
		added, err = f.filesAt(ctx, last)
	} else {
		var first int64
		if first, err = f.commitOf(ctx, from); err == nil && first == last {
			to = from
		} else if err == nil {
			added, err = f.filesAfter(ctx, first, last)
		}
	}
	if err != nil {
		return nil, expiredAsRewritten(err, from)
	}
	snapshot := &scan.Snapshot{Version: to, Schema: table.Schema(), Files: make([]scan.FeedFile, len(added))}
	for i, file := range added {
		if snapshot.Files[i], err = table.fileOf(file); err != nil {
			return nil, lake.Blame(file.Path, err)
		}
	}
	return snapshot, nil
}

// expiredAsRewritten is for a reader of changes, who may still be able to read the whole table.
func expiredAsRewritten(err error, from string) error {
	if missing, ok := errors.AsType[missingCommit](err); ok && from != "" {
		return lake.Rewritten("commit %d is no longer in the table's log", int64(missing))
	}
	return err
}

func (f *feed) versionOf(ctx context.Context, commit int64) (string, error) {
	fingerprint, err := f.fingerprint(ctx, commit)
	return strings.TrimSuffix(fmt.Sprint(commit, "-", fingerprint), "-"), err
}

// commitOf returns the number of a version, if that is of this log's history.
func (f *feed) commitOf(ctx context.Context, version string) (int64, error) {
	number, stated, _ := strings.Cut(version, "-")
	commit, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return 0, lake.Rewritten("%q is no version of a Delta Lake table", version)
	} else if commit > f.newest {
		return 0, lake.Rewritten("commit %d was read before, but the table's log now ends at commit %d", commit, f.newest)
	}
	actual, err := f.fingerprint(ctx, commit)
	if stated != "" && actual != "" && stated != actual {
		return 0, lake.Rewritten("commit %d is not the one that was read before, so the table has another history", commit)
	}
	return commit, err
}

// filesAt replays the log. The order of the files does not depend on which checkpoints there are.
func (l *log) filesAt(ctx context.Context, version int64) ([]*add, error) {
	base, err := l.checkpointFor(version)
	if err != nil {
		return nil, err
	}
	live := make(map[string]*add)
	apply := func(_ int64, a *actions) error {
		for _, gone := range a.removed {
			if file := live[gone.Path]; file != nil && file.DeletionVector.id() == gone.DeletionVector.id() {
				delete(live, gone.Path)
				l.listed -= file.memory()
			}
		}
		for _, file := range a.added {
			live[file.Path] = file
		}
		return l.checkRoom(a.added)
	}
	l.listed = 0
	if err := l.readCheckpoint(ctx, base, withFiles, apply); err != nil {
		return nil, err
	} else if err := l.readCommits(ctx, base.version+1, version, withFiles, apply); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(live), func(a, b *add) int {
		return cmp.Or(cmp.Compare(a.ModificationTime, b.ModificationTime), strings.Compare(a.Path, b.Path))
	}), nil
}
