package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/internal/wholefile"
	"github.com/sluice/sluice/internal/wording"
)

// A journal makes a [Ledger] of a direct session, by keeping each record in a local file.
// A change takes effect at once.
type journal struct {
	Direct
	folder, address, table string
	formerKey              string            // of the record that version 1 had for the command
	lock                   *flock.Flock      // the job's, once it is asked for
	seen                   map[string]string // each record's State, as this session last read or wrote it
}

// An entry is what a journal's file holds, sealed.
type entry struct {
	State string `json:"state"`
	Files string `json:"files"`
}

const journalExtension = ".progress"

// adopt returns the session to use in place of a direct one.
func (l *loader) adopt(s Direct) (Session, error) {
	l.direct = s
	if l.ProgressTable != "" {
		return nil, wording.New("this target has no progress table; --progress-dir says where its progress is kept")
	} else if l.NoProgress || l.DryRun || l.job.nameless {
		return s, nil
	}
	j, err := newJournal(s, &l.Destination)
	if err != nil {
		return nil, err
	}
	j.formerKey = l.job.formerKey
	return j, journalError(os.MkdirAll(j.folder, 0o700))
}

func newJournal(s Direct, to *Destination) (j *journal, err error) {
	j = &journal{Direct: s, folder: to.ProgressDir, address: to.Target.Promise().Address, table: to.Table, seen: make(map[string]string)}
	if j.folder == "" {
		j.folder, err = stateFolder()
	}
	return j, journalError(err)
}

func (j *journal) name(key string) string {
	return filepath.Join(j.folder, hashTexts(j.address, j.table, key))
}

func (j *journal) path(key string) string { return j.name(key) + journalExtension }

func stateFolder() (string, error) {
	if folder := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(folder) {
		return filepath.Join(folder, "sluice"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "sluice"), err
}

func journalError(err error) error {
	if err == nil {
		return nil
	}
	return permanent{wording.Errorf("keeping the job's progress: %w; name another folder with --progress-dir, "+
		"or do without resuming with --no-progress", err)}
}

func (j *journal) Lock(_ context.Context, key string) (bool, error) {
	if j.lock == nil {
		j.lock = flock.New(j.name(key) + ".lock")
	}
	ok, err := j.lock.TryLock()
	return ok, journalError(err)
}

func (j *journal) Close() {
	j.Direct.Close()
	if j.lock != nil {
		_ = j.lock.Close() // the end of the process also unlocks
	}
}

func (*journal) Prepare(context.Context) error { return nil }

func readEntry(path string) (Record, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, nil
	} else if err != nil {
		return Record{}, journalError(err)
	}
	word := cmp.Or(strings.TrimSpace(string(text)), "empty")
	e, err := unseal[entry](word)
	if err != nil {
		e.State = word // which the loader finds unreadable for the same reason
	}
	return Record{State: e.State, Files: e.Files}, nil
}

func (j *journal) Recall(_ context.Context, key string) (Record, error) {
	record, err := readEntry(j.path(key))
	j.seen[key] = record.State
	return record, err
}

// Record goes by what the session has seen of the record, since no change is ever undone.
func (j *journal) Record(_ context.Context, key, _ string, next Record) (bool, error) {
	lock := flock.New(j.name(historyKey) + ".lock")
	if err := lock.Lock(); err != nil {
		return false, journalError(err)
	}
	defer lock.Close()
	old, err := readEntry(j.path(key))
	if err != nil || old.State != j.seen[key] {
		return false, err
	}
	if next.State == "" {
		err = os.Remove(j.path(key))
	} else {
		err = wholefile.Write(j.path(key), func(w io.Writer) error {
			_, err := fmt.Fprintln(w, seal(entry{next.State, cmp.Or(next.Files, old.Files)}))
			return err
		}, nil)
	}
	if err == nil {
		j.seen[key] = next.State
	}
	return err == nil, journalError(err)
}

// Records returns those of all tables, by their files, since version 1 has not told them apart.
func (j *journal) Records(context.Context) (map[string]Record, error) {
	files, err := os.ReadDir(j.folder)
	records := make(map[string]Record)
	for _, file := range files {
		path := filepath.Join(j.folder, file.Name())
		if filepath.Ext(path) != journalExtension || path == j.path(j.formerKey) {
			continue
		}
		if records[path], err = readEntry(path); err != nil {
			return nil, err
		}
	}
	return records, journalError(err)
}

func (j *journal) Stamp(ctx context.Context) (string, error) {
	standing, err := j.Inspect(ctx)
	return standing.Stamp, err
}

// Count knows only whether the table is empty.
func (j *journal) Count(ctx context.Context, limit int64) (int64, error) {
	standing, err := j.Inspect(ctx)
	if standing.Empty {
		return 0, err
	}
	return limit, err
}
