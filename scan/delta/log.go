package delta

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

const (
	logFolder     = "_delta_log"
	versionDigits = 20
)

// A log is the listing of a table's _delta_log. That has all that _last_checkpoint could tell.
type log struct {
	options     scan.FeedOptions
	store       scan.Store
	root        string     // of the table as the store takes it, with a last slash
	place       lake.Place // of root
	commits     map[int64]scan.Entry
	checkpoints []checkpoint // the whole ones, in order
	newest      int64
	listed      int64 // the memory of the files that a reading has so far

	mu       sync.Mutex
	contents map[string][]byte // of small files, since the header and the files come from the same ones
	kept     int64
	entries  sync.Map // of files of deletion vectors, which many data files may share
}

type checkpoint struct {
	version int64 // -1 before the first commit
	parts   []scan.Entry
}

func listLog(ctx context.Context, folder string, options scan.FeedOptions) (_ *log, err error) {
	l := &log{options: options, commits: make(map[int64]scan.Entry), newest: -1}
	if l.store, l.root, err = options.StoreOf(folder); err != nil {
		return nil, err
	} else if !strings.HasSuffix(l.root, "/") {
		l.root += "/"
	}
	l.place = lake.PlaceOf(l.root)
	entries, err := l.store.List(ctx, l.root+logFolder)
	if err != nil {
		return nil, lake.Blame(l.root+logFolder, err)
	}
	slices.SortFunc(entries, func(a, b scan.Entry) int { return strings.Compare(a.Path, b.Path) })
	parts := make(map[[2]int64][]scan.Entry) // by version and count
	for _, entry := range entries {
		name := strings.Split(path.Base(entry.Path), ".")
		version, err := strconv.ParseUint(name[0], 10, 63)
		if err != nil || len(name[0]) != versionDigits || len(name) < 2 || entry.IsFolder {
			continue
		}
		key := [2]int64{int64(version), partsOfCheckpoint(name[1:])}
		switch {
		case len(name) == 2 && name[1] == "json":
			l.commits[key[0]], l.newest = entry, key[0]
		case key[1] > 0 && entry.Size > 0:
			parts[key] = append(parts[key], entry)
			if int64(len(parts[key])) == key[1] {
				l.checkpoints, l.newest = append(l.checkpoints, checkpoint{key[0], parts[key]}), key[0]
			}
		}
	}
	if l.newest < 0 {
		return nil, errors.New("this is a Delta Lake table whose _delta_log has no commit yet")
	}
	return l, nil
}

// partsOfCheckpoint returns how many files a checkpoint has, by what follows the version in the
// name of one: checkpoint.parquet, checkpoint.UUID.json or checkpoint.PART.PARTS.parquet. It is 0 for other files.
func partsOfCheckpoint(name []string) int64 {
	switch extension := name[len(name)-1]; {
	case name[0] != "checkpoint" || extension != "parquet" && (extension != "json" || len(name) != 3):
		return 0
	case len(name) <= 3:
		return 1
	default:
		parts, _ := strconv.ParseInt(strings.Join(name[2:len(name)-1], "."), 10, 64)
		return parts
	}
}

// A missingCommit is the number of one that is needed.
type missingCommit int64

func (m missingCommit) Error() string {
	return fmt.Sprintf("commit %d is missing from the table's log, or has expired, and no checkpoint stands in for it", int64(m))
}

// checkpointFor returns the one from which to replay the log up to a version.
func (l *log) checkpointFor(version int64) (checkpoint, error) {
	base := checkpoint{version: -1}
	for _, c := range l.checkpoints {
		if c.version <= version {
			base = c
		}
	}
	_, err := l.commitsIn(base.version+1, version)
	return base, err
}

func (l *log) commitsIn(first, last int64) (entries []scan.Entry, _ error) {
	for commit := last; commit >= first; commit-- {
		entry, ok := l.commits[commit]
		if !ok {
			return nil, missingCommit(commit)
		}
		entries = append(entries, entry)
	}
	slices.Reverse(entries)
	return entries, nil
}

// A visitor gets the actions of one file of the log.
type visitor func(commit int64, a *actions) error

func (l *log) readCommits(ctx context.Context, first, last int64, wanted detail, visit visitor) error {
	entries, err := l.commitsIn(first, last)
	if err != nil {
		return err
	}
	return inOrder(ctx, entries, l.reader(wanted), func(i int, a *actions) error { return visit(first+int64(i), a) })
}

func (l *log) readCheckpoint(ctx context.Context, c checkpoint, wanted detail, visit visitor) error {
	var sidecars []string
	take := func(_ int, a *actions) error {
		sidecars, a.removed = append(sidecars, a.sidecars...), nil // which only tell what to vacuum
		return visit(c.version, a)
	}
	read := l.reader(wanted)
	if err := inOrder(ctx, c.parts, read, take); err != nil {
		return err
	}
	return inOrder(ctx, sidecars, func(ctx context.Context, path string) (*actions, error) {
		entry, err := l.store.Stat(ctx, path)
		if err != nil {
			return nil, lake.Blame(path, err)
		}
		return read(ctx, entry)
	}, take)
}

// A header says how to read a table's files.
type header struct {
	protocol *protocol
	metadata *metadata
}

var errComplete = errors.New("the header is complete")

// headerAt reads the log backwards from a version until it has a header, and checks that.
func (l *log) headerAt(ctx context.Context, version int64) (h header, err error) {
	base, err := l.checkpointFor(version)
	if err != nil {
		return h, err
	}
	entries, _ := l.commitsIn(base.version+1, version)
	slices.Reverse(entries)
	err = inOrder(ctx, append(entries, base.parts...), l.reader(headerOnly), func(_ int, a *actions) error {
		h = header{cmp.Or(h.protocol, a.protocol), cmp.Or(h.metadata, a.metadata)}
		if h.protocol != nil && h.metadata != nil {
			return errComplete
		}
		return nil
	})
	if errors.Is(err, errComplete) {
		return h, h.protocol.check()
	}
	return h, cmp.Or(err, fmt.Errorf("the table's log has no protocol or no metaData up to commit %d", version))
}

// fingerprint tells a commit from another of its number. It is empty if the commit has expired.
func (l *log) fingerprint(ctx context.Context, commit int64) (fingerprint string, _ error) {
	const enough = 64 << 10 // for a time, or the random names of files
	entry, ok := l.commits[commit]
	if !ok {
		return "", nil
	}
	err := l.withFile(ctx, entry, func(r io.ReaderAt) error {
		start := make([]byte, min(entry.Size, enough))
		err := scan.ReadAt(r, start, 0)
		fingerprint = fmt.Sprintf("%08x", uint32(xxh3.HashSeed(start, uint64(entry.Size))))
		return err
	})
	return fingerprint, err
}

// withFile lends a file of the log to use, and names it in any error.
func (l *log) withFile(ctx context.Context, entry scan.Entry, use func(io.ReaderAt) error) (err error) {
	const small, mostKept = 1 << 20, 8 << 20
	defer func() { err = lake.Blame(entry.Path, err) }()
	if entry.Size <= 0 {
		return errors.New("the file is empty")
	} else if entry.Size > small {
		object, err := l.store.Open(ctx, entry)
		if err != nil {
			return err
		}
		defer object.Close()
		return use(object)
	}
	l.mu.Lock()
	content := l.contents[entry.Path]
	l.mu.Unlock()
	if content != nil {
		return use(bytes.NewReader(content))
	} else if content, err = lake.ReadRange(ctx, l.store, entry, 0, entry.Size); err != nil {
		return err
	}
	l.mu.Lock()
	if l.contents == nil {
		l.contents = make(map[string][]byte)
	}
	if l.kept+entry.Size <= mostKept {
		l.contents[entry.Path] = content
		l.kept += entry.Size
	}
	l.mu.Unlock()
	return use(bytes.NewReader(content))
}

func (l *log) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.contents, l.kept = nil, 0
}

// checkRoom counts more files, and refuses a list that the budget cannot keep.
func (l *log) checkRoom(added []*add) error {
	for _, file := range added {
		l.listed += file.memory()
	}
	return memory.Check(l.options.File.Memory, "the table's list of files", l.listed)
}

// inOrder fetches some items at a time, and visits their results in order.
func inOrder[T, R any](ctx context.Context, items []T, fetch func(context.Context, T) (R, error), visit func(i int, result R) error) error {
	for start := 0; start < len(items); start += lake.RequestsAtOnce {
		some := items[start:min(start+lake.RequestsAtOnce, len(items))]
		results, errs := make([]R, len(some)), make([]error, len(some))
		err := work.Run(ctx, len(some), func(ctx context.Context, i int) error {
			results[i], errs[i] = fetch(ctx, some[i])
			return ctx.Err()
		})
		for i := 0; err == nil && i < len(some); i++ {
			if err = errs[i]; err == nil {
				err = visit(start+i, results[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
