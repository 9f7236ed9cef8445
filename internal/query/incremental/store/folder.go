// Package store keeps, in a folder, the files that a query has read and the
// partial states of its groups, so that a later run reads only new files.
//
// Each table of an [agg.Partial] is a few segments: immutable files of rows in the
// order of their keys' stable hash, with an index and Bloom filters. An [Update]
// reduces the new rows to a delta, and merges that with the newest segments, if they
// are not much larger, into a new one. In the others it only looks keys up. So a run
// costs what its new rows do, plus their share of a logarithmic number of rewrites.
//
// A manifest names the files and the segments, and renaming it is the commit. Before
// any row gets out, a run also records its files as pending, for its successor if it
// fails. docs/state.md has the rules, and docs/formats.md the format.
package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/internal/stable"
	"github.com/sluice/sluice/internal/wholefile"
	"github.com/sluice/sluice/internal/wording"
)

// The names start with an underscore, so that a table whose folder holds them skips them.
const (
	prefix        = "_sluice-"
	lockName      = prefix + "lock"
	manifestName  = prefix + "manifest"
	nextName      = prefix + "next"
	pendingName   = prefix + "pending"
	segmentPrefix = prefix + "segment-"
)

var (
	// ErrBusy reports a folder that another run has.
	ErrBusy = errors.New("another run is using it")
	// ErrMismatch reports a state that does not suit the query or the files.
	ErrMismatch = errors.New("the state cannot go on")
)

// Folder is a state that this process has locked.
type Folder struct {
	path string // absolute
	lock *flock.Flock
	job  Job

	scratch string // takes all that a dry run writes; otherwise empty

	base    manifest  // what the next run starts from
	before  *manifest // the stored one, if base is that of a run that only got as far as its output file
	doubted *manifest // that of a run whose output may have appeared, for [Folder.Confirm]
	pending *pending
	untidy  bool // whether Close leaves all files as they are

	mu    sync.Mutex
	files []*segmentFile // that are open
}

// Open locks a folder, which it makes if it is missing, and checks that it reads files as the job does.
func Open(path string, job Job) (*Folder, error) { return new(Folder).start(path, job) }

// OpenDry is [Open] for a dry run, which leaves the folder as it is, even if it is missing.
func OpenDry(path string, job Job, tempDir string) (*Folder, error) {
	scratch, err := os.MkdirTemp(tempDir, "sluice-")
	if err != nil {
		return nil, err
	}
	f, err := (&Folder{scratch: scratch}).start(path, job)
	if err != nil {
		_ = os.RemoveAll(scratch)
	}
	return f, err
}

func (f *Folder) start(path string, job Job) (_ *Folder, err error) {
	f.job = Job{Query: job.Query, Recipe: digest(job.Recipe), Settings: digest(job.Settings)}
	if f.path, err = filepath.Abs(path); err == nil {
		err = f.claim()
	}
	if err != nil {
		return nil, fmt.Errorf("the state folder %s: %w", path, err)
	}
	if err := f.load(); err != nil {
		_ = f.lock.Close()
		return nil, err
	}
	return f, nil
}

func digest(text string) string { return fmt.Sprintf("%016x", stable.Sum([]byte(text))) }

func (f *Folder) at(name string) string { return filepath.Join(f.path, name) }

func (f *Folder) atNew(name string) string { return filepath.Join(cmp.Or(f.scratch, f.path), name) }

func (f *Folder) claim() error {
	entries, err := os.ReadDir(f.path)
	if os.IsNotExist(err) {
		err = os.MkdirAll(cmp.Or(f.scratch, f.path), 0o777)
	}
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == lockName || e.Name() == manifestName }) {
		for _, entry := range entries {
			if name := entry.Name(); name[0] != '.' && name != "lost+found" { // which a new volume has
				return fmt.Errorf("it holds %q and no state; name a new or empty folder", name)
			}
		}
		if err := wholefile.SyncFolder(filepath.Dir(cmp.Or(f.scratch, f.path))); err != nil {
			return err
		}
	}
	lock := f.at(lockName)
	if _, err := os.Stat(lock); err != nil {
		lock = f.atNew(lockName)
	}
	f.lock = flock.New(lock, flock.SetPermissions(0o666))
	if ok, err := f.lock.TryLock(); err != nil || ok {
		return err
	}
	return ErrBusy
}

func (f *Folder) load() error {
	if err := f.recall(); err != nil {
		return err
	} else if stored, ok := f.storedJob(); ok && stored.Settings != f.job.Settings {
		return f.mismatch("%s", wording.Of("the flags for reading files have changed"))
	}
	return nil
}

// recall reads the folder's records.
func (f *Folder) recall() error {
	var next manifest
	var run pending
	_, err := recall(f.at(manifestName), &f.base, &f.base.fileSet)
	hasNext, nextErr := recall(f.at(nextName), &next, &next.fileSet)
	hasRun, runErr := recall(f.at(pendingName), &run, &run.fileSet)
	if err := errors.Join(err, nextErr, runErr); err != nil {
		return err
	}
	if hasRun && run.After == f.base.Runs {
		f.pending = &run
	}
	if hasNext && next.Runs == f.base.Runs+1 && next.Output.appeared() {
		f.before, f.base = new(f.base), next
	} else if hasNext && next.Runs == f.base.Runs+1 && next.Output != nil && next.Output.Mark != "" {
		f.doubted = &next
	}
	return nil
}

// storedJob returns the job that the state is bound to, if any.
func (f *Folder) storedJob() (_ Job, ok bool) {
	if f.base.Runs == 0 && f.pending != nil {
		return f.pending.Job, f.pending.Load
	}
	return f.base.Job, f.base.Runs > 0
}

// CheckQuery checks that the state is for the job's query. describe gives the recipe and the
// meaning of a query, with this run's parameters and files.
func (f *Folder) CheckQuery(describe func(query string) (recipe, meaning string)) error {
	_, meaning := describe(f.job.Query)
	f.job.Meaning = digest(meaning)
	stored, ok := f.storedJob()
	if !ok || stored.Meaning == f.job.Meaning {
		return nil
	}
	// Version 1 stored no meaning, and new files may have changed which columns the names match.
	if recipe, now := describe(stored.Query); digest(recipe) == stored.Recipe && now == meaning {
		return nil
	}
	return f.mismatch("the query or its parameters have changed; it is for: %s", stored.Query)
}

// CheckLookups checks that the state was made with lookups of that sum.
func (f *Folder) CheckLookups(sum string) error {
	f.job.Lookups = sum
	if stored, ok := f.storedJob(); ok && stored.Lookups != sum {
		return f.mismatch("a lookup has changed, so the earlier rows would come out otherwise")
	}
	return nil
}

func (f *Folder) mismatch(format string, args ...any) error {
	return fmt.Errorf("%w: %s; undo that, or start over with a state folder other than %s, and replace all that the old one has written",
		ErrMismatch, fmt.Sprintf(format, args...), f.path)
}

// create makes a segment file, which Close removes unless a manifest has come to name it.
func (f *Folder) create() (*segmentFile, error) {
	return f.open(f.atNew(segmentPrefix+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL)
}

func (f *Folder) open(path string, flags int) (*segmentFile, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.lock.Locked() {
		return nil, errClosed
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return nil, fmt.Errorf("opening a file of the state: %w", err)
	}
	f.files = append(f.files, &segmentFile{File: file})
	return f.files[len(f.files)-1], nil
}

var errClosed = errors.New("the state folder is closed")

// Close removes what no manifest names, and unlocks the folder.
func (f *Folder) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.lock.Locked() {
		return nil
	}
	for _, file := range f.files {
		_ = file.Close() // those that matter were synced
	}
	if f.scratch != "" {
		return errors.Join(f.lock.Close(), os.RemoveAll(f.scratch))
	} else if !f.untidy {
		f.sweep()
	}
	return f.lock.Close()
}

// sweep leaves to the next one whatever it cannot remove.
func (f *Folder) sweep() {
	named := make(map[string]bool)
	for _, m := range []*manifest{&f.base, f.before} {
		for i := 0; m != nil && i < len(m.Tables); i++ {
			for _, s := range m.Tables[i].Segments {
				named[s.File] = true
			}
		}
	}
	entries, _ := os.ReadDir(f.path)
	synced := sync.OnceValue(func() error { return wholefile.SyncFolder(f.path) }) // lest an older manifest come back
	for _, entry := range entries {
		name := entry.Name()
		unused := strings.HasPrefix(name, segmentPrefix) && !named[name] || strings.HasPrefix(name, wholefile.DraftPrefix) ||
			name == nextName && f.before == nil || name == pendingName && f.pending == nil
		if unused && synced() == nil {
			_ = os.Remove(f.at(name))
		}
	}
}
