package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/wording"
)

var errIrregular = errors.New("not a regular file: it is a pipe, a device, or a link that is broken or circular")

// A finder lists the files that a path names.
type finder struct {
	store      Store
	parallel   int
	budget     int64 // that the list must fit; 0 for none
	partitions *partitions
	glob       *glob            // nil if every file is wanted
	withholds  func(Entry) bool // may be nil
	listings   *sync.Map        // may be nil

	withheld []string
	top      string // the folder above any partitions
	sources  []*source
	listed   int64 // the memory that those take
	ignored  int
	pruned   []folder
	refusal  error // the first that a folder had, to explain why nothing matched
}

// A folder is one that may hold wanted files.
type folder struct {
	path    string
	within  string // its path below the root of the search
	labels  []label
	wanted  bool  // whether all in it is
	refusal error // if it belongs to a table that is more than its files
}

// find sets f.sources to the files at a path, in the order of their paths.
func (f *finder) find(ctx context.Context, whole string, look lookup) error {
	entry, err := look()
	if errors.Is(err, fs.ErrNotExist) && isGlob(whole) {
		entry.IsFolder = true
		entry.Path, f.glob, err = splitGlob(ctx, f.store, whole)
	}
	if err != nil {
		return errorAt(whole, "", err)
	}
	root := folder{path: entry.Path, wanted: f.glob == nil}
	if !entry.IsFolder {
		root.path = parentOf(entry.Path)
	}
	top, err := f.partitions.enclosing(&root, func(folder string) ([]arrow.Field, error) { return recordedKeys(ctx, f.store, cmp.Or(folder, ".")) })
	if err != nil {
		return err
	}
	f.top = top
	if !entry.IsFolder {
		f.add(entry, root.labels)
		return nil
	}
	root.refusal = refusalAbove(ctx, f.store, top, root.path)
	if err := f.search(ctx, root); err != nil {
		return err
	}
	if len(f.sources) == 0 {
		return cmp.Or(f.refusal, errorAt(whole, "", f.nothingFound()))
	}
	return nil
}

// findAll is find for several paths, whose files come in their order.
func (f *finder) findAll(ctx context.Context, paths []string, stores map[string]Store) (err error) {
	var all []*source
	var ignored int
	f.partitions.filter = nil
	for _, whole := range paths {
		var within string
		if f.store, within, err = storeOf(whole, stores); err != nil {
			return err
		}
		f.sources, f.glob, f.ignored = nil, nil, 0
		if err := f.find(ctx, within, func() (Entry, error) { return f.store.Stat(ctx, within) }); err != nil {
			return err
		}
		all, ignored = append(all, f.sources...), ignored+f.ignored
	}
	f.sources, f.ignored = all, ignored
	return nil
}

func (f *finder) nothingFound() error {
	what := "the folder has no data file"
	if f.glob != nil {
		what = "no file matches"
	}
	if f.ignored > 0 {
		what += fmt.Sprintf(" (hidden or empty, and skipped: %d)", f.ignored)
	}
	return noFiles(what)
}

// noFiles is an [ErrEmpty] in other words.
type noFiles string

func (e noFiles) Error() string { return string(e) }

func (noFiles) Is(target error) bool { return target == ErrEmpty }

func (f *finder) search(ctx context.Context, root folder) error {
	// A folder may have been ruled out by a type that a later one proved too narrow.
	for again := true; again; again = f.partitions.misjudged {
		f.sources, f.pruned, f.ignored = nil, nil, 0
		f.listed, f.withheld = 0, nil
		f.partitions.restart()
		if err := f.walk(ctx, root, true); err != nil {
			return err
		}
		if err := f.borrowSchema(ctx); err != nil {
			return err
		}
		if err := f.survey(ctx); err != nil {
			return err
		}
	}
	slices.SortFunc(f.sources, func(a, b *source) int { return strings.Compare(a.entry.Path, b.entry.Path) })
	return nil
}

// borrowSchema finds a file if all were ruled out. The last tends to be the newest.
func (f *finder) borrowSchema(ctx context.Context) error {
	slices.SortFunc(f.pruned, func(a, b folder) int { return strings.Compare(b.path, a.path) })
	for i := 0; len(f.sources) == 0 && i < len(f.pruned); i++ {
		if err := f.walk(ctx, f.pruned[i], false); err != nil {
			return err
		}
		if n := len(f.sources); n > 0 {
			f.sources = f.sources[n-1:]
			f.sources[0].ruledOut = true
		}
	}
	return nil
}

// walk lists one level of folders after another, so that all values of a
// partition key are known, and with them its type, before any is judged.
func (f *finder) walk(ctx context.Context, root folder, prune bool) error {
	for level := []folder{root}; len(level) > 0; {
		below, err := f.descend(ctx, level)
		if err != nil {
			return err
		}
		level = slices.DeleteFunc(below, func(candidate folder) bool {
			ruledOut := prune && f.partitions.rulesOut(candidate.labels)
			if ruledOut {
				f.pruned = append(f.pruned, candidate)
			}
			return ruledOut
		})
	}
	return nil
}

// survey lists the folders that were ruled out, as far down as their names could
// change the type of a key. So that type is the same with any filter.
func (f *finder) survey(ctx context.Context) (err error) {
	aside := finder{store: f.store, parallel: f.parallel, partitions: f.partitions, glob: f.glob}
	for level := slices.Clone(f.pruned); len(level) > 0 && err == nil; {
		level = slices.DeleteFunc(level, func(dir folder) bool { return !f.partitions.mayChangeBelow(dir.labels) })
		level, err = aside.descend(ctx, level)
	}
	return err
}

// descend takes the files in some folders, and returns the folders in them.
func (f *finder) descend(ctx context.Context, level []folder) (below []folder, _ error) {
	listings := make([][]Entry, len(level))
	err := each(ctx, len(level), f.parallel, func(ctx context.Context, i int) (err error) {
		listings[i], err = f.list(ctx, &level[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, entries := range listings {
		listings[i] = nil // so that its memory can go
		f.refusal = cmp.Or(f.refusal, level[i].refusal)
		for _, entry := range entries {
			if below, err = f.consider(&level[i], entry, below); err != nil {
				return nil, err
			}
		}
	}
	return below, nil
}

func (f *finder) list(ctx context.Context, dir *folder) ([]Entry, error) {
	entries, err := f.entriesOf(ctx, dir.path)
	if err != nil && (dir.within != "" || f.glob == nil || !errors.Is(err, fs.ErrNotExist)) {
		return nil, cmp.Or(ctx.Err(), errorAt(dir.path, "", err))
	}
	if dir.refusal == nil {
		dir.refusal = refusalOf(ctx, f.store, dir.path, entries)
	}
	if dir.wanted && dir.refusal != nil {
		return nil, dir.refusal
	}
	return entries, nil
}

// entriesOf gives them in the order of their paths.
func (f *finder) entriesOf(ctx context.Context, folder string) ([]Entry, error) {
	if f.listings != nil {
		if kept, ok := f.listings.Load(folder); ok {
			return kept.([]Entry), nil
		}
	}
	entries, err := f.store.List(ctx, folder)
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	if f.listings != nil && err == nil {
		f.listings.Store(folder, entries)
	}
	return entries, err
}

// consider takes a file, appends a folder to those still to be listed, or skips either.
func (f *finder) consider(dir *folder, entry Entry, folders []folder) (_ []folder, err error) {
	name := path.Base(entry.Path)
	within := strings.TrimPrefix(dir.within+"/"+name, "/")
	wanted := dir.wanted || f.glob.matches(within)
	switch {
	case !wanted && (!entry.IsFolder || !f.glob.leadsInto(within)):
	case isHidden(name, entry.IsFolder) && !f.glob.spells(name):
		f.ignored++
	case !entry.IsFolder && entry.Size >= 0 && dir.refusal == nil && f.withholds != nil && f.withholds(entry):
		f.withheld = append(f.withheld, entry.Path)
	case !entry.IsFolder && entry.Size == 0:
		f.ignored++
	case entry.IsFolder:
		child := folder{path: entry.Path, within: within, wanted: wanted}
		child.refusal = cmp.Or(dir.refusal, acidRefusal(entry.Path))
		child.labels, err = f.partitions.label(dir.labels, entry.Path)
		folders = append(folders, child)
	case dir.refusal != nil:
		err = dir.refusal
	case entry.Size < 0:
		err = errorAt(entry.Path, "", errIrregular)
	default:
		f.add(entry, dir.labels)
		err = f.checkRoom(entry)
	}
	return folders, err
}

// checkRoom refuses more files than the budget can keep a list of.
func (f *finder) checkRoom(added Entry) error {
	f.listed += listedSize(added)
	if f.budget <= 0 || f.listed <= max(f.budget/4*3, memory.Trivial) {
		return nil
	}
	return wording.Errorf("the list of the first %d files already fills the memory; raise --memory by about %d bytes for each further file",
		len(f.sources), 4*listedSize(added)/3)
}

func (f *finder) add(file Entry, labels []label) {
	f.sources = append(f.sources, &source{handle: handle{store: f.store, entry: file}, labels: labels})
}

// isHidden knows markers, checksums, staging folders and copies under way.
func isHidden(name string, isFolder bool) bool {
	return name[0] == '.' || name[0] == '_' && (!isFolder || !strings.Contains(name, "=")) ||
		strings.HasSuffix(name, "._COPYING_")
}
